//! `kahctl task approve`: shows the design, asks, and then runs its checks once.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use kah_proto::{Action, Change, Choice, Code, Request, Result, Seen, State, TaskReply};

use super::step;
use super::target::TargetToConfirm;
use crate::before::{self, prepend_notice};
use crate::checks::find_bash;
use crate::output::{
    BOLD, DIM, Format, Text, YELLOW, clean, confirm, is_interactive, with_progress,
};
use crate::review::LoadedTask;
use crate::terminal::checks::{flags, line_before_the_work};
use crate::terminal::task::{changed_tree, criteria, heading};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: TargetToConfirm,
    /// Only if the design's hash starts with this
    #[arg(long, value_name = "PREFIX")]
    hash: Option<String>,
    /// Also accept changes made to the working tree since it was recorded
    #[arg(long)]
    accept_changes: bool,
    /// Add this to the brief, without a new design round
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    #[command(flatten)]
    before: BeforeOptions,
}

#[derive(Args, Clone, Copy)]
pub struct BeforeOptions {
    /// Run the checks once before the work, also without a terminal
    #[arg(long, conflicts_with = "no_before")]
    before: bool,
    /// Do not run the checks before the work
    #[arg(long)]
    no_before: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut loaded = arguments.common.target.load_as_user("approve")?;
    let mut seen = step::seen_design(arguments.hash);
    let mut accept_changes = arguments.accept_changes;
    // In any other state there is nothing to ask, and the daemon says why.
    if arguments.common.should_ask() && loaded.has_choice(Choice::Approve) {
        let changes = match step::tree_changes(&mut loaded) {
            Ok(changes) => changes,
            Err(_) if accept_changes => Vec::new(),
            Err(refusal) => return Err(refusal),
        };
        show_and_confirm(&loaded, &changes, arguments.before)?;
        accept_changes |= !changes.is_empty();
        seen.hash = seen.hash.or(loaded.detail.task.design_hash.clone());
        seen.changes = Some(changes);
    }
    approve(
        &mut loaded,
        accept_changes,
        arguments.note,
        seen,
        arguments.before,
        format,
    )
}

fn show_and_confirm(loaded: &LoadedTask, changes: &[Change], before: BeforeOptions) -> Result<()> {
    let task = &loaded.detail.task;
    let mut text = Text::default();
    heading(task, &mut text);
    for artifact in &task.artifacts {
        text.field("", &artifact.path);
    }
    criteria(&loaded.detail, &mut text);
    if task.state == State::AwaitingUserDecision {
        text.end();
        text.styled_line(
            YELLOW,
            "The review rejected this design. Approving overrules it.",
        );
    }
    before.announce(loaded, &mut text);
    changed_tree(changes, &mut text);
    text.end().print_to_stderr();

    let verb = if changes.is_empty() {
        "Approve"
    } else {
        "Accept these changes and approve"
    };
    let version = task.design_version;
    confirm(&format!("{verb} version {version} of the design?"))
}

/// Whether the checks are run before the work.
enum BeforePlan {
    Run {
        bash: PathBuf,
    },
    /// `notice` says why, where the user may have expected a run.
    Skip {
        notice: Option<String>,
    },
}

impl BeforePlan {
    fn skip_because(reason: &str) -> Self {
        Self::Skip {
            notice: Some(not_run(reason)),
        }
    }
}

impl BeforeOptions {
    fn plan(self, loaded: &LoadedTask) -> BeforePlan {
        if !loaded.detail.can_check_before {
            if self.before && !loaded.detail.policy.check_before {
                return BeforePlan::skip_because("the policy's `check_before` is false");
            }
            return BeforePlan::Skip { notice: None };
        }
        if self.no_before {
            return BeforePlan::skip_because("you passed --no-before");
        }
        if !self.before && !is_interactive() {
            return BeforePlan::skip_because("without a terminal that needs --before");
        }
        match find_bash() {
            Ok(bash) => BeforePlan::Run { bash },
            Err(refusal) => {
                let hint = refusal.hint.trim_end_matches('.');
                BeforePlan::skip_because(&format!("bash is missing. {hint}"))
            }
        }
    }

    /// Warns the user if an approval will run the checks.
    pub fn announce(self, loaded: &LoadedTask, text: &mut Text) {
        if let BeforePlan::Run { .. } = self.plan(loaded) {
            text.end();
            text.line("Once you approve, these checks run here. What changes in the tree meanwhile is undone.");
        }
    }
}

fn not_run(reason: &str) -> String {
    format!("The approval stands. The checks were not run before the work: {reason}.")
}

/// Sends the approval, runs the checks if that is planned, and reports.
pub fn approve(
    loaded: &mut LoadedTask,
    accept_changes: bool,
    note: Option<String>,
    seen: Seen,
    options: BeforeOptions,
    format: Format,
) -> Result<ExitCode> {
    let plan = options.plan(loaded);
    let action = Action::Approve {
        accept_changes,
        check_before: matches!(plan, BeforePlan::Run { .. }),
        note,
    };
    let task = loaded.selector();
    let mut reply = step::send(&mut loaded.daemon, task, action, seen)?;
    match plan {
        BeforePlan::Run { bash } => {
            // From here on, Ctrl-C must end only the run.
            let interruption = crate::interrupt::defer();
            loaded.refresh()?;
            if loaded.detail.is_checking_before {
                reply = check_before(loaded, bash, &|| interruption.has_come(), format)?;
            } else {
                reply.notice = Some(not_run(
                    "another slot is implementing in this tree, or kahd cannot see this process",
                ));
            }
        }
        BeforePlan::Skip { notice } => reply.notice = notice,
    }
    format.report(&reply, |reply, text| {
        step::describe(reply, text);
        if loaded.detail.before.is_some() {
            flags(&loaded.detail.flags, text);
        }
    })
}

fn check_before(
    loaded: &mut LoadedTask,
    bash: PathBuf,
    is_interrupted: &dyn Fn() -> bool,
    format: Format,
) -> Result<TaskReply> {
    let mut text = Text::default();
    text.styled(BOLD, "Approved. The checks before the work:");
    text.styled_line(
        DIM,
        " (Ctrl-C skips them. Edit nothing meanwhile: it would be undone.)",
    );
    format.show(&text);
    let ended = before::run_checks(loaded, bash, |runner, criterion, command| {
        let label = format!("Running {}", clean(&criterion.id));
        let check = with_progress(&label, || {
            runner.run(&criterion.id, command, is_interrupted)
        })?;
        format.show(&line_before_the_work(&check, criterion));
        Ok(check)
    });
    format.show(Text::default().end());
    let mut reply = match ended {
        Err(refusal) if refusal.code == Code::WrongState => {
            let notice = "The task moved on while the checks ran. Their results were dropped, and nothing was undone.";
            TaskReply {
                notice: Some(notice.into()),
                ..loaded.daemon.call(Request::Task(loaded.selector()))?
            }
        }
        ended => ended?,
    };
    if is_interrupted() {
        let notice = "The approval stands. The run before the work was skipped.";
        prepend_notice(&mut reply, notice);
    }
    loaded.refresh()?;
    Ok(reply)
}
