//! Approving a design, and the run of its checks that follows.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use kah_proto::{Action, Choice, Code, Request, Result, Seen, State, TaskReply};

use super::decide::Confirmed;
use crate::checks::find_bash;
use crate::output::{
    BOLD, DIM, Format, Text, YELLOW, clean, confirm, is_interactive, with_progress,
};
use crate::review::Opened;
use crate::terminal::checks::{flags, line_before_the_work};
use crate::terminal::task::{changed_tree, criteria, heading};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Confirmed,
    /// Only if the design's hash starts with this
    #[arg(long, value_name = "PREFIX")]
    hash: Option<String>,
    /// Also accept changes made to the working tree since it was recorded
    #[arg(long)]
    accept_changes: bool,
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
    let Arguments {
        common,
        hash,
        mut accept_changes,
        before,
    } = arguments;
    let mut seen = Seen {
        hash,
        ..Seen::default()
    };
    let mut opened = common.target.open_as_user("approve")?;
    let task = opened.detail.task.clone();
    // In any other state there is nothing to ask, and the daemon says why.
    if common.should_ask() && opened.detail.choices.contains(&Choice::Approve) {
        let changes = with_progress("Checking the working tree", || opened.tree_changes())
            .or_else(|refusal| {
                if accept_changes {
                    Ok(vec![])
                } else {
                    Err(refusal)
                }
            })?;
        let mut text = Text::default();
        heading(&task, &mut text);
        task.artifacts
            .iter()
            .for_each(|artifact| _ = text.field("", &artifact.path));
        criteria(&opened.detail, &mut text);
        if task.state == State::AwaitingUserDecision {
            text.end()
                .styled(
                    YELLOW,
                    "The review rejected this design. Approving overrules it.",
                )
                .end();
        }
        before.announce(&opened, &mut text);
        changed_tree(&changes, &mut text).end().print_to_stderr();
        let also = if changes.is_empty() {
            "Approve"
        } else {
            "Accept these changes and approve"
        };
        confirm(&format!(
            "{also} version {} of the design?",
            task.design_version
        ))?;
        accept_changes |= !changes.is_empty();
        seen = Seen {
            hash: seen.hash.or(task.design_hash),
            changes: Some(changes),
            tree_hash: None,
        };
    }
    approve(&mut opened, accept_changes, seen, before, format)
}

impl BeforeOptions {
    /// The bash to run the checks in, or else what to tell the user of why they are not run.
    fn decide(self, opened: &Opened) -> Result<PathBuf, Option<String>> {
        let reason = if !opened.detail.can_check_before {
            let is_turned_off = self.before && !opened.detail.policy.check_before;
            return Err(is_turned_off.then(|| not_run("the policy's `check_before` is false")));
        } else if self.no_before {
            "you passed --no-before".into()
        } else if !self.before && !is_interactive() {
            "without a terminal that needs --before".into()
        } else {
            match find_bash() {
                Ok(bash) => return Ok(bash),
                Err(refusal) => format!("bash is missing. {}", refusal.hint.trim_end_matches('.')),
            }
        };
        Err(Some(not_run(&reason)))
    }

    pub fn announce(self, opened: &Opened, text: &mut Text) {
        if self.decide(opened).is_ok() {
            text.end().line("Once you approve, these checks run here. What changes in the tree meanwhile is undone.");
        }
    }
}

fn not_run(reason: &str) -> String {
    format!("The approval stands. The checks were not run before the work: {reason}.")
}

pub fn approve(
    opened: &mut Opened,
    accept_changes: bool,
    seen: Seen,
    options: BeforeOptions,
    format: Format,
) -> Result<ExitCode> {
    let bash = options.decide(opened);
    let mut reply = opened.take(
        Action::Approve {
            accept_changes,
            check_before: bash.is_ok(),
        },
        seen,
    )?;
    match bash {
        Ok(bash) => {
            // From here on, Ctrl-C must end only the run.
            let interruption = crate::interrupt::defer();
            opened.refresh()?;
            if opened.detail.is_checking_before {
                reply = check_before(opened, bash, &|| interruption.has_come(), format)?;
            } else {
                reply.notice = Some(not_run(
                    "another slot is implementing in this tree, or kahd cannot see this process",
                ));
            }
        }
        Err(notice) => reply.notice = notice,
    }
    format.report(&reply, |reply, text| {
        super::status::brief(reply, text);
        if opened.detail.before.is_some() {
            flags(&opened.detail.flags, text);
        }
    })
}

fn check_before(
    opened: &mut Opened,
    bash: PathBuf,
    is_interrupted: &dyn Fn() -> bool,
    format: Format,
) -> Result<TaskReply> {
    format.show(
        Text::default()
            .styled(BOLD, "Approved. The checks before the work:")
            .styled(
                DIM,
                " (Ctrl-C skips them. Edit nothing meanwhile: it would be undone.)",
            )
            .end(),
    );
    let ended = opened.check_before(bash, |runner, criterion, command| {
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
                ..opened.daemon.call(Request::Task(opened.selector()))?
            }
        }
        ended => ended?,
    };
    if is_interrupted() {
        let undone = reply
            .notice
            .map(|notice| format!("\n{notice}"))
            .unwrap_or_default();
        reply.notice = Some(format!(
            "The approval stands. The run before the work was skipped.{undone}"
        ));
    }
    opened.refresh()?;
    Ok(reply)
}
