//! The subcommands of `kahctl task`.

mod approve;
mod assign;
mod cancel;
mod complete;
mod create;
mod diff;
mod edit;
mod export;
mod list;
mod log;
mod note;
mod prompt;
mod restore;
mod resume;
mod review;
mod show;
mod status;
mod step;
mod target;
mod verify;

use std::process::ExitCode;

use clap::Subcommand;
use kah_proto::{Action, Result, Seen};

use self::target::{Target, TargetAndKind, TargetToConfirm};
use crate::output::Format;

#[derive(Subcommand)]
pub enum Command {
    /// Start a task; the designer is woken
    Create(create::Arguments),
    /// List the tasks of all slots, newest first
    List,
    /// Show where a task stands, and what to do next
    Status(Target),
    /// See what waits for your decision, then approve it, request changes or leave
    Review(review::Arguments),
    /// Read an artifact, or the whole design
    Show(show::Arguments),
    /// Compare two versions of the design, or see how the code has changed
    Diff(diff::Arguments),
    /// List the task's events
    Log(Target),
    /// Write design, approval and evidence as one Markdown text for a pull request
    Export(export::Arguments),
    /// Approve the design, and run its checks once; then the implementer starts
    Approve(approve::Arguments),
    /// Add to the brief without a new design round; a working agent gets it at its next tool call
    #[command(override_usage = "kahctl task note [OPTIONS] [ID] <TEXT>")]
    Note(note::Arguments),
    /// Answer an agent's question, with a text or an option's number
    #[command(override_usage = "kahctl task answer [OPTIONS] [ID] <TEXT>")]
    Answer(note::Arguments),
    /// Send the design, or the implementation, back
    RequestChanges {
        #[command(flatten)]
        target: Target,
        /// What must change
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
        /// Keep the approved design, and have the implementer rework the code
        #[arg(long)]
        implementation: bool,
        /// Only if the design's hash starts with this
        #[arg(long, value_name = "PREFIX")]
        hash: Option<String>,
    },
    /// Accept the validated work and end the task
    Complete(complete::Arguments),
    /// End the task without completing it; the working tree stays as it is, unless you pass --restore
    Cancel(cancel::Arguments),
    /// Run the approved design's checks here, and store the results as evidence; exit 1 unless all pass
    Verify(Target),
    /// Undo changes made to the working tree in a read-only stage, keeping a safety copy
    Restore(restore::Arguments),
    /// Take the present working tree as the record that read-only stages compare with
    AcceptChanges {
        #[command(flatten)]
        target: Target,
        /// Also leave these paths out of this task's tree checks, unless the design plans them
        #[arg(long, value_name = "GLOB")]
        ignore: Vec<String>,
        /// These files are the checks' output, which each run may rewrite
        #[arg(long, value_name = "GLOB")]
        output: Vec<String>,
    },
    /// Edit a section of the design, which makes a new version for review; or the brief, for a new design
    Edit(TargetAndKind),
    /// Skip the review, or the implementation if you have done the work another way
    Skip {
        #[command(flatten)]
        target: Target,
        /// Why, for the history
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
    },
    /// Give a role to another agent; the approval and the work so far stay
    Assign(assign::Arguments),
    /// Stop the working agent and all wake-ups, to work by hand
    Pause(Target),
    /// Go on with the present working tree and policy
    Resume(TargetToConfirm),
}

impl Command {
    pub fn run(self, format: Format) -> Result<ExitCode> {
        match self {
            Self::Create(arguments) => create::run(arguments, format),
            Self::List => list::run(format),
            Self::Status(target) => status::run(&target, format),
            Self::Approve(arguments) => approve::run(arguments, format),
            Self::Note(arguments) => note::note(arguments, format),
            Self::Answer(arguments) => note::answer(arguments, format),
            Self::Complete(arguments) => complete::run(arguments, format),
            Self::Resume(arguments) => resume::run(arguments, format),
            Self::Review(arguments) => review::run(arguments, format),
            Self::Show(arguments) => show::run(arguments, format),
            Self::Diff(arguments) => diff::run(arguments, format),
            Self::Log(target) => log::run(&target, format),
            Self::Export(arguments) => export::run(arguments, format),
            Self::Verify(target) => verify::run(&target, format),
            Self::Restore(arguments) => restore::run(arguments, format),
            Self::Edit(arguments) => edit::run(arguments, format),
            Self::Assign(arguments) => assign::run(arguments, format),
            Self::Cancel(arguments) => cancel::run(arguments, format),
            Self::RequestChanges {
                target,
                reason,
                implementation,
                hash,
            } => {
                let action = Action::RequestChanges {
                    reason,
                    implementation,
                };
                let seen = step::seen_design(hash);
                step::run(&mut target.load()?, action, seen, format)
            }
            Self::AcceptChanges {
                target,
                ignore,
                output,
            } => {
                let action = Action::AcceptChanges {
                    ignore,
                    outputs: output,
                };
                simple_step(&target, action, format)
            }
            Self::Skip { target, reason } => simple_step(&target, Action::Skip { reason }, format),
            Self::Pause(target) => simple_step(&target, Action::Pause, format),
        }
    }
}

/// A step that shows nothing and asks nothing first.
fn simple_step(target: &Target, action: Action, format: Format) -> Result<ExitCode> {
    step::run(&mut target.load()?, action, Seen::default(), format)
}
