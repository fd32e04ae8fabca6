//! The run of the checks that follows an approval. It shows which of them tell the work from its absence.

use std::path::PathBuf;
use std::time::Duration;

use kah_proto::{
    Action, CheckOutcome, CheckRun, Criterion, Request, Result, Seen, Step, TaskReply,
};

use crate::checks::Runner;
use crate::output::with_progress;
use crate::review::Opened;

impl Opened {
    /// For a task that this process has just approved with `check_before`. `run_one` runs a criterion's command. The
    /// daemon is told of the end however that comes, because the implementer waits for it.
    pub fn check_before(
        &mut self,
        bash: PathBuf,
        mut run_one: impl FnMut(&Runner, &Criterion, &str) -> Result<CheckRun>,
    ) -> Result<TaskReply> {
        let limit = Duration::from_secs(self.detail.policy.check_timeout_s.into());
        let runner = Runner {
            bash,
            root: self.daemon.project().into(),
            limit,
        };
        let mut run = runner.new_run();
        let mut failure = None;
        for criterion in &self.detail.criteria {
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
        let step = Step {
            task: self.selector(),
            action: Action::CheckBefore(run),
            seen: Seen::default(),
            model: None,
        };
        let mut reply: TaskReply = with_progress("Undoing what the checks changed", || {
            self.daemon.call(Request::Step(step))
        })?;
        reply.notice = failure
            .into_iter()
            .chain(reply.notice)
            .reduce(|first, second| format!("{first}\n{second}"));
        Ok(reply)
    }
}
