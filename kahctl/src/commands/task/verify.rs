//! `kahctl task verify`: runs the checks here, and has the daemon store the results.

use std::process::ExitCode;
use std::time::Duration;

use kah_proto::text::some_of;
use kah_proto::{
    Action, ArtifactKind, CheckOutcome, CheckPlan, Code, EvidenceView, Refusal, Request, Result,
    Run, Tally, TaskDetail, TaskReply, run_of,
};
use serde_json::json;

use super::step::{self, CHECKING_THE_TREE};
use super::target::Target;
use crate::checks::{Runner, find_bash};
use crate::daemon::Daemon;
use crate::output::{BOLD, DIM, Format, Text, YELLOW, with_progress};
use crate::review::by_id;
use crate::terminal::checks::{failure_output, flags, result_line};

/// A run and its repeat, and one more for a daemon that was restarted between them.
const MAX_RUNS: usize = 3;

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let mut daemon = Daemon::here()?;
    let plan: CheckPlan = with_progress(CHECKING_THE_TREE, || {
        daemon.call(Request::BeginVerify(target.selector()))
    })?;
    let reply = run_and_store(&mut daemon, &plan, format)?;

    let detail: Box<TaskDetail> = daemon.call(Request::TaskDetail(by_id(&plan.task)))?;
    let report = json!({
        "task": reply.task,
        "verification": detail.evidence,
        "before": detail.before,
        "flags": detail.flags,
        "notice": reply.notice,
    });
    format.print(&report, |_, text| summarise(&reply, &detail, text));
    if let Some(evidence) = &detail.evidence {
        require_passed(evidence)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs the checks again if the daemon asks for that.
fn run_and_store(daemon: &mut Daemon, plan: &CheckPlan, format: Format) -> Result<TaskReply> {
    let mut criteria = plan.criteria.iter();
    let has_checks = criteria.any(|criterion| criterion.check.is_some());
    // A design without checks can be verified on a machine without bash.
    let bash = if has_checks {
        find_bash()?
    } else {
        "bash".into()
    };
    let runner = Runner {
        bash,
        root: daemon.project().into(),
        timeout: Duration::from_secs(plan.timeout_s.into()),
    };
    let mut runs_left = MAX_RUNS;
    loop {
        runs_left -= 1;
        let action = Action::Verify {
            tree_hash: plan.tree_hash.clone(),
            run: run_all(&runner, plan, format)?,
        };
        let seen = step::seen_design(Some(plan.design_hash.clone()));
        match step::send(daemon, by_id(&plan.task), action, seen) {
            Err(refusal) if refusal.code == Code::RepeatNeeded && runs_left > 0 => {
                let remark = format!("{refusal} They are run once more.");
                format.show(Text::default().styled_line(YELLOW, remark));
            }
            stored => return stored,
        }
    }
}

/// Runs each check once, and shows its result as soon as it has ended.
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
            text.plain("- ").styled(BOLD, &criterion.id);
            text.styled_line(DIM, " has no check: it is judged by the model only");
        }
        format.show(&text);
    }
    Ok(run)
}

fn summarise(reply: &TaskReply, detail: &TaskDetail, text: &mut Text) {
    let tally = match &detail.evidence {
        Some(evidence) => evidence.run.tally(),
        None => Tally::default(),
    };
    text.styled(BOLD, format_args!("{tally}."));

    let mut artifacts = detail.task.artifacts.iter();
    let stored = artifacts.find(|artifact| artifact.kind == ArtifactKind::Verification);
    let path = stored.map_or("", |artifact| &artifact.path);
    text.line(format_args!(" The run is stored in {path}"));

    if let Some(notice) = &reply.notice {
        text.line(notice);
    }
    if let Some(event) = detail.events.last()
        && event.from != Some(event.to)
    {
        let remark = "The tree is no longer the one that was validated, so it is validated again.";
        text.styled_line(YELLOW, remark);
    }
    flags(&detail.flags, text);
}

/// Makes the command fail unless the run counts and all of its checks passed.
fn require_passed(evidence: &EvidenceView) -> Result<()> {
    if let Some(hint) = &evidence.hint {
        let changed = some_of(&evidence.changed, 10);
        let message = format!("The run does not count, because it changed {changed}.");
        return Err(Refusal::new(Code::TreeChanged, message, hint));
    }
    let mut failed = Vec::new();
    let mut hint =
        "The stored run has their output. Until a run passes, `pass` and `complete` are refused.";
    for check in &evidence.run.checks {
        if check.outcome != CheckOutcome::Passed {
            failed.push(format!("{} ({})", check.id, check.outcome));
        }
        if check.outcome == CheckOutcome::TimedOut {
            hint = "The limit is `check_timeout_s` in workflow.json; the user applies a new one by pausing and resuming the task.";
        }
    }
    if failed.is_empty() {
        return Ok(());
    }
    let message = format!("These checks did not pass: {}.", some_of(&failed, 20));
    Err(Refusal::new(Code::CheckFailed, message, hint))
}
