//! The run of the checks right after an approval, before any work is done.
//! A check that passes already cannot show that the work was done.

use std::path::PathBuf;
use std::time::Duration;

use kah_proto::{Action, CheckOutcome, CheckRun, Criterion, Result, Seen, TaskReply};

use crate::checks::Runner;
use crate::output::with_progress;
use crate::review::{LoadedTask, step_request};

/// Runs the checks of a task that this process has just approved with `check_before`.
/// `run_one` runs one criterion's command.
///
/// The daemon is told when the run ends, also after an error or an interruption,
/// because the implementer waits for that.
pub fn run_checks(
    loaded: &mut LoadedTask,
    bash: PathBuf,
    mut run_one: impl FnMut(&Runner, &Criterion, &str) -> Result<CheckRun>,
) -> Result<TaskReply> {
    let runner = Runner {
        bash,
        root: loaded.daemon.project().into(),
        timeout: Duration::from_secs(loaded.detail.policy.check_timeout_s.into()),
    };
    let mut run = runner.new_run();
    let mut failure = None;
    for criterion in &loaded.detail.criteria {
        let Some(command) = &criterion.check else {
            continue;
        };
        match run_one(&runner, criterion, command) {
            Ok(check) if check.outcome == CheckOutcome::Interrupted => break,
            Ok(check) => run.checks.push(check),
            Err(refusal) => {
                failure = Some(refusal.message);
                break;
            }
        }
    }

    let request = step_request(loaded.selector(), Action::CheckBefore(run), Seen::default());
    let mut reply: TaskReply = with_progress("Undoing what the checks changed", || {
        loaded.daemon.call(request)
    })?;
    if let Some(failure) = failure {
        prepend_notice(&mut reply, &failure);
    }
    Ok(reply)
}

/// Makes `line` the first line of the reply's notice.
pub fn prepend_notice(reply: &mut TaskReply, line: &str) {
    reply.notice = match &reply.notice {
        Some(notice) => Some(format!("{line}\n{notice}")),
        None => Some(line.to_owned()),
    };
}
