use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use kah_proto::text::some_of;
use kah_proto::{
    Action, ArtifactKind, CheckOutcome, CheckPlan, CheckRun, Code, Refusal, Request, Result, Seen, Selector, Step,
    TaskDetail, TaskReply,
};
use serde_json::json;

use super::Target;
use crate::checks;
use crate::client::Client;
use crate::output::{BOLD, CYAN, DIM, Format, GREEN, RED, Text, with_progress};

/// How much of a failed check's output is shown.
const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let mut client = Client::here()?;
    let plan: CheckPlan =
        with_progress("Checking the working tree", || client.call(Request::BeginVerify(target.selector())))?;
    let interruption = crate::interrupt::defer();
    let show = |text: &mut Text| (!format.json).then(|| text.print_if_read());
    let mut runs = Vec::new();
    for criterion in &plan.criteria {
        let mut text = Text::default();
        text.styled(BOLD, &criterion.id).plain(" ");
        let Some(command) = &criterion.check else {
            show(text.styled(DIM, "has no check: it is judged by the model only").end());
            continue;
        };
        show(text.styled(CYAN, format_args!("$ {command}")).end());
        let limit = Duration::from_secs(plan.timeout_s.into());
        let run = with_progress("Running", || {
            checks::run(Path::new(client.project()), &criterion.id, command, limit, &interruption)
        })?;
        show(&mut describe(&run));
        runs.push(run);
    }

    drop(interruption);
    let task = Selector { id: Some(plan.task), slot: None };
    let (action, seen) =
        (Action::Verify { tree_hash: plan.tree_hash, runs }, Seen { hash: Some(plan.design_hash), ..Seen::default() });
    let storing = Request::Step(Step { task: task.clone(), action, seen, model: None });
    let reply: TaskReply = with_progress("Checking the working tree", || client.call(storing))?;
    let detail: Box<TaskDetail> = client.call(Request::TaskDetail(task))?;
    let stored = detail.task.artifacts.iter().find(|artifact| artifact.kind == ArtifactKind::Verification);
    let stored = stored.map(|artifact| artifact.path.as_str()).unwrap_or_default();
    format.report(&json!({"task": reply.task, "verification": detail.evidence}), |_, text| {
        text.line(format_args!("The run is stored in {stored}"));
    })?;

    let Some(evidence) = &detail.evidence else { return Ok(ExitCode::SUCCESS) };
    if let Some(first) = evidence.changed.first() {
        return Err(Refusal::new(
            Code::TreeChanged,
            format!("The run is void, because these files changed during it: {}.", some_of(&evidence.changed, 10)),
            format!(
                "If the checks are meant to write them, the user leaves them out with `kahctl task accept-changes \
                 --ignore GLOB`, such as `--ignore {}`. If not, the user undoes the changes with `kahctl task restore`. \
                 Then run `kahctl task verify` again.",
                crate::shell::quoted(first)
            ),
        ));
    }
    let failed: Vec<_> = evidence.checks.iter().filter(|run| run.outcome != CheckOutcome::Passed).collect();
    if failed.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let hint = match failed.iter().any(|run| run.outcome == CheckOutcome::TimedOut) {
        true => {
            "The limit is `check_timeout_s` in workflow.json; the user applies a new one with `kahctl task pause`, then `resume`."
        }
        false => "The stored run has their output. Until a run passes, `pass` and `complete` are refused.",
    };
    let failed = some_of(failed.iter().map(|run| format!("{} ({})", run.id, run.outcome)), 20);
    Err(Refusal::new(Code::CheckFailed, format!("These checks did not pass: {failed}."), hint))
}

fn describe(run: &CheckRun) -> Text {
    let mut text = Text::default();
    if run.outcome == CheckOutcome::Passed {
        return text.styled(GREEN, format_args!("  ✓ {}", run.summary())).end().clone();
    }
    let lines: Vec<_> = kah_proto::text::tail(&run.output, SHOWN_BYTES).lines().collect();
    for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
        text.styled(DIM, "  │ ").line(line);
    }
    text.styled(RED, format_args!("  ✗ {}", run.summary())).end().clone()
}
