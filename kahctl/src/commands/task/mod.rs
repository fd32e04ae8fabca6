//! `kahctl task …`

mod approve;
mod create;
mod decide;
mod diff;
mod edit;
mod export;
mod list;
mod log;
mod restore;
mod review;
mod show;
mod status;
mod verify;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use kah_proto::{
    Action, Code, Policy, Request, Result, Seen, Selector, Step, TaskList, TaskReply, limits,
};

use super::SlotOption;
use crate::daemon::Daemon;
use crate::output::{DIM, Format, Text, YELLOW, with_progress};
use crate::review::{Opened, UNVERIFIED};

#[derive(Subcommand)]
pub enum Command {
    /// Start a task; Claude is woken to design it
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
    /// Approve the design, and run its checks once; then Codex implements it
    Approve(approve::Arguments),
    /// Send the design, or the implementation, back
    RequestChanges {
        #[command(flatten)]
        target: Target,
        /// What must change
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
        /// Keep the approved design, and have Codex rework the code
        #[arg(long)]
        implementation: bool,
        /// Only if the design's hash starts with this
        #[arg(long, value_name = "PREFIX")]
        hash: Option<String>,
    },
    /// Accept the validated work and end the task
    Complete(decide::Complete),
    /// End the task without completing it; the working tree stays as it is
    Cancel {
        #[command(flatten)]
        target: Target,
        /// Why, for the history
        #[arg(long, allow_hyphen_values = true)]
        reason: Option<String>,
    },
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
    /// Edit a section of the design, which makes a new version for review
    Edit(edit::Arguments),
    /// Skip the review, or the implementation if you have done the work another way
    Skip {
        #[command(flatten)]
        target: Target,
        /// Why, for the history
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
    },
    /// Stop the agents' steps and wake-ups, and lift the hook, to work by hand
    Pause(Target),
    /// Go on with the present working tree and policy
    Resume(decide::Confirmed),
}

#[derive(Args, Clone)]
pub struct Target {
    /// A task's id or a unique prefix of it [default: the slot's active task]
    id: Option<String>,
    #[command(flatten)]
    slot: SlotOption,
}

impl Target {
    fn selector(&self) -> Selector {
        Selector {
            id: self.id.clone(),
            slot: self.slot.chosen(),
        }
    }

    /// For a command that asks or opens an editor first, which would be for nothing if the caller is an agent.
    fn open_as_user(&self, command: &str) -> Result<Opened> {
        let mut opened = self.open()?;
        opened.daemon.call::<()>(Request::RequireUser {
            command: format!("task {command}"),
            during_task: false,
        })?;
        Ok(opened)
    }

    fn open(&self) -> Result<Opened> {
        Opened::new(Daemon::here()?, self.selector())
    }

    /// For reading: with no active task in the slot, the one that ended last.
    fn open_or_last(&self) -> Result<Opened> {
        let opened = self.find_or_last()?;
        if opened.detail.task.unverified {
            Text::default()
                .styled(YELLOW, UNVERIFIED)
                .end()
                .print_to_stderr();
        }
        Ok(opened)
    }

    fn find_or_last(&self) -> Result<Opened> {
        let no_task = match self.open() {
            Err(refusal) if refusal.code == Code::NoTask && self.id.is_none() => refusal,
            opened => return opened,
        };
        let mut daemon = Daemon::here()?;
        let slot = self.slot.chosen().map_or_else(
            || {
                daemon
                    .call::<Policy>(Request::Policy)
                    .map(|policy| policy.default_slot)
            },
            |slot| limits::slot_name(&slot),
        )?;
        let last = daemon
            .call::<TaskList>(Request::ListTasks)?
            .tasks
            .into_iter()
            .find(|task| task.slot == slot)
            .ok_or(no_task)?;
        Text::default()
            .styled(
                DIM,
                format_args!(
                    "No task is active, so this is {}, which is {}.",
                    last.id, last.state
                ),
            )
            .end()
            .print_to_stderr();
        Opened::new(
            daemon,
            Selector {
                id: Some(last.id),
                slot: None,
            },
        )
    }
}

impl Opened {
    fn step(&mut self, action: Action, seen: Seen, format: Format) -> Result<ExitCode> {
        format.report(&self.take(action, seen)?, status::brief)
    }

    fn take(&mut self, action: Action, seen: Seen) -> Result<TaskReply> {
        let task = self.selector();
        take(
            &mut self.daemon,
            Step {
                task,
                action,
                seen,
                model: None,
            },
        )
    }
}

fn take(daemon: &mut Daemon, step: Step) -> Result<TaskReply> {
    if matches!(
        step.action,
        Action::Approve { .. }
            | Action::Complete { .. }
            | Action::AcceptChanges { .. }
            | Action::Resume
    ) {
        daemon.name_ignore_file()?;
    }
    with_progress("Checking the working tree", || {
        daemon.call(Request::Step(step))
    })
}

impl Command {
    pub fn run(self, format: Format) -> Result<ExitCode> {
        let (target, action, hash) = match self {
            Self::Create(arguments) => return create::run(arguments, format),
            Self::List => return list::run(format),
            Self::Status(target) => return status::run(&target, format),
            Self::Approve(arguments) => return approve::run(arguments, format),
            Self::Complete(arguments) => return decide::complete(arguments, format),
            Self::Resume(arguments) => return decide::resume(arguments, format),
            Self::Review(arguments) => return review::run(arguments, format),
            Self::Show(arguments) => return show::run(arguments, format),
            Self::Diff(arguments) => return diff::run(arguments, format),
            Self::Log(target) => return log::run(&target, format),
            Self::Export(arguments) => return export::run(arguments, format),
            Self::Verify(target) => return verify::run(&target, format),
            Self::Restore(arguments) => return restore::run(arguments, format),
            Self::Edit(arguments) => return edit::run(arguments, format),
            // Given an id, this also gives up a task that cannot be read.
            Self::Cancel { target, reason } if target.id.is_some() => {
                let cancel = Step {
                    task: target.selector(),
                    action: Action::Cancel { reason },
                    seen: Seen::default(),
                    model: None,
                };
                return format.report(&take(&mut Daemon::here()?, cancel)?, status::brief);
            }
            Self::Cancel { target, reason } => (target, Action::Cancel { reason }, None),
            Self::RequestChanges {
                target,
                reason,
                implementation,
                hash,
            } => (
                target,
                Action::RequestChanges {
                    reason,
                    implementation,
                },
                hash,
            ),
            Self::AcceptChanges {
                target,
                ignore,
                output,
            } => (
                target,
                Action::AcceptChanges {
                    ignore,
                    outputs: output,
                },
                None,
            ),
            Self::Skip { target, reason } => (target, Action::Skip { reason }, None),
            Self::Pause(target) => (target, Action::Pause, None),
        };
        target.open()?.step(
            action,
            Seen {
                hash,
                ..Seen::default()
            },
            format,
        )
    }
}
