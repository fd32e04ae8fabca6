use std::process::ExitCode;
use std::time::Duration;

use kah_proto::text::{count, some_of};
use kah_proto::{
    Action, ArtifactKind, CheckOutcome, CheckPlan, Code, EvidenceView, Refusal, Request, Result,
    Run, Seen, Selector, Step, TaskDetail, TaskReply, run_of,
};
use serde_json::json;

use super::Target;
use crate::checks::{Runner, find_bash};
use crate::daemon::Daemon;
use crate::output::{BOLD, DIM, Format, Text, YELLOW, with_progress};
use crate::terminal::checks::{failure_output, flags, result_line};

/// A run and its repeat, and one more for a daemon that was restarted between them.
const MOST_RUNS: usize = 3;

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let mut daemon = Daemon::here()?;
    let plan: CheckPlan = with_progress("Checking the working tree", || {
        daemon.call(Request::BeginVerify(target.selector()))
    })?;
    let has_checks = plan
        .criteria
        .iter()
        .any(|criterion| criterion.check.is_some());
    let runner = Runner {
        bash: if has_checks {
            find_bash()?
        } else {
            "bash".into()
        },
        root: daemon.project().into(),
        limit: Duration::from_secs(plan.timeout_s.into()),
    };
    let task = Selector {
        id: Some(plan.task.clone()),
        slot: None,
    };
    let mut runs_left = MOST_RUNS;
    let reply: TaskReply = loop {
        let action = Action::Verify {
            tree_hash: plan.tree_hash.clone(),
            run: run_all(&runner, &plan, format)?,
        };
        let seen = Seen {
            hash: Some(plan.design_hash.clone()),
            ..Seen::default()
        };
        let storing = Request::Step(Step {
            task: task.clone(),
            action,
            seen,
            model: None,
        });
        runs_left -= 1;
        match with_progress("Checking the working tree", || daemon.call(storing)) {
            Err(refusal) if refusal.code == Code::RepeatNeeded && runs_left > 0 => {
                format.show(
                    Text::default()
                        .styled(YELLOW, format_args!("{refusal} They are run once more."))
                        .end(),
                );
            }
            stored => break stored?,
        }
    };

    let detail: Box<TaskDetail> = daemon.call(Request::TaskDetail(task))?;
    let report = json!({
        "task": reply.task,
        "verification": detail.evidence,
        "before": detail.before,
        "flags": detail.flags,
        "notice": reply.notice,
    });
    format.report(&report, |_, text| summarise(&reply, &detail, text))?;
    detail
        .evidence
        .as_ref()
        .map_or(Ok(()), require_passed)
        .map(|()| ExitCode::SUCCESS)
}

fn run_all(runner: &Runner, plan: &CheckPlan, format: Format) -> Result<Run> {
    let interruption = crate::interrupt::defer();
    let mut run = runner.new_run();
    for criterion in &plan.criteria {
        let mut text = Text::default();
        if let Some(command) = &criterion.check {
            let label = format!("Running {}", crate::output::clean(&criterion.id));
            let check = with_progress(&label, || {
                runner.run(&criterion.id, command, &|| interruption.has_come())
            })?;
            result_line(&check, run_of(&plan.before, criterion), &mut text);
            failure_output(&check, &mut text);
            run.checks.push(check);
        } else {
            text.plain("- ")
                .styled(BOLD, &criterion.id)
                .styled(DIM, " has no check: it is judged by the model only")
                .end();
        }
        format.show(&text);
    }
    Ok(run)
}

fn summarise(reply: &TaskReply, detail: &TaskDetail, text: &mut Text) {
    let checks = detail
        .evidence
        .as_ref()
        .map_or(&[][..], |evidence| &evidence.run.checks);
    let passed = checks
        .iter()
        .filter(|check| check.outcome == CheckOutcome::Passed)
        .count();
    let stored = detail
        .task
        .artifacts
        .iter()
        .find(|artifact| artifact.kind == ArtifactKind::Verification);
    text.styled(
        BOLD,
        format_args!("{passed} of {} passed.", count(checks.len(), "check")),
    );
    text.line(format_args!(
        " The run is stored in {}",
        stored.map_or("", |artifact| &artifact.path)
    ));
    if let Some(notice) = &reply.notice {
        text.line(notice);
    }
    if detail
        .events
        .last()
        .is_some_and(|event| event.from != Some(event.to))
    {
        text.styled(
            YELLOW,
            "The tree is no longer the one that was validated, so it is validated again.",
        )
        .end();
    }
    flags(&detail.flags, text);
}

fn require_passed(evidence: &EvidenceView) -> Result<()> {
    if let Some(hint) = &evidence.hint {
        let message = format!(
            "The run does not count, because it changed {}.",
            some_of(&evidence.changed, 10)
        );
        return Err(Refusal::new(Code::TreeChanged, message, hint));
    }
    let failed: Vec<_> = evidence
        .run
        .checks
        .iter()
        .filter(|run| run.outcome != CheckOutcome::Passed)
        .collect();
    if failed.is_empty() {
        return Ok(());
    }
    let hint = if failed
        .iter()
        .any(|run| run.outcome == CheckOutcome::TimedOut)
    {
        "The limit is `check_timeout_s` in workflow.json; the user applies a new one with `kahctl task pause`, then `resume`."
    } else {
        "The stored run has their output. Until a run passes, `pass` and `complete` are refused."
    };
    let failed = some_of(
        failed
            .iter()
            .map(|run| format!("{} ({})", run.id, run.outcome)),
        20,
    );
    Err(Refusal::new(
        Code::CheckFailed,
        format!("These checks did not pass: {failed}."),
        hint,
    ))
}
