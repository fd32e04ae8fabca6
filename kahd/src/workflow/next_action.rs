//! The product's prompts. Each must be enough for a model whose context was just cleared: what to read, what was
//! objected to, what is forbidden, and which tool ends the step.

use kah_proto::text::{count, quoted, some_of};
use kah_proto::{ArtifactKind, BRIDGE_DIR, Party, State, TaskType, run_of};

use super::distrust::SEAL_FAILED;
use super::{Role, Task, evidence, flags, script_file};

const READ_ONLY: &str = "This stage is read-only. Do not create, edit, move or delete any file in the project, by tool \
or by shell: the tree is compared with a record, and a difference blocks the step. Put scratch files outside the project.";

const DISCOVER: &str = "Learn what the user needs before you design. Read the brief. Then read the code that the work \
will touch, its callers and its tests, and find out how the project builds, tests and names things. Note the file and \
line of each fact that you will rely on. If the brief leaves open something that would change the design, ask the user \
now; settle smaller points yourself and record them as assumptions.";

const DESIGN: &str = "Write a design that someone who has not seen this conversation can implement without guessing:
- `requirements`: the behaviour to deliver, with edge and error cases, what is out of scope, and your assumptions.
- `architecture`: components, data and interfaces, how they fit the present code, and the alternatives you rejected and why. Choose the simplest shape that meets the requirements.
- `implementation_plan`: small ordered steps, each naming its files.
- `acceptance_criteria`: one observable outcome each, together covering every requirement. Wherever a command can decide, give a `check`: a non-interactive command that exits 0 only if the criterion holds. Each check is also run before the work, where it should fail; set `guard` on a criterion that should hold then too, such as that the old tests pass.
- `test_plan`: the tests to add or change, and what each would catch.
- `risks`: what could break, lose data or surprise, with a mitigation for each.
- `repository_facts`: what you saw in the code, each with its `path` and `line`. Cite only what you opened.
- `planned_files`: globs for every file that will be added, changed or deleted.";

const REVIEW: &str = "You will have to implement this design, so find what is wrong with it now. Read the brief and \
every section. Open the cited files and check that the facts are true; do not take the design's word. Ask:
- Does it deliver all of the brief, and nothing that was not asked for?
- Which input, error, concurrent use, migration or security case does it miss?
- Could you implement each step without guessing? Is there a simpler way?
- Would each check fail on a wrong implementation and pass on a right one, and is it safe to run?
List your findings with the most serious first. For each give the place, the consequence and a fix, and say whether it \
blocks. Choose `request_changes` if any finding blocks; do not block on taste. If you choose `approve`, say what you checked.";

const IMPLEMENT: &str = "Implement the approved design: read all its sections, follow the plan, keep to the planned files \
and the project's conventions, and write the tests of the test plan. Run the project's tests and each criterion's check. \
Never weaken a test or a check to make it pass, and never edit `.bridge/`. Do not commit or push unless the brief says so. \
If the design proves wrong or impossible, do not improvise another: call `request_design_change` with the reason.

When you are done, call `report_implementation` with what you changed, the commands you ran and their real results, and \
everything that deviates, failed or is left undone. The work will be checked independently. The tree is read-only after \
that call, so stop any watcher or server that writes to it first.";

const VALIDATE: &str = "Find out whether the implementation really meets the design. The implementer's report is a claim, \
not evidence. Read the changed code itself, and look for missing cases, weakened or empty tests, hard-coded results and \
changes that nobody asked for.";

const VERIFY: &str = "Run `kahctl task verify` in the project with your shell tool, allowing it as long as the tests take. \
It runs the approved checks and stores their results; running them yourself does not count, and `pass` is refused unless all \
passed in the newest run. If you cannot run it, ask the user to, and stop.";

const JUDGE: &str = "End with `submit_validation`. In `criteria`, give every criterion `met` and `evidence`: what you ran \
or read, and what it showed. What you could not confirm is not met. Choose `pass` only if all are met. Otherwise choose \
`fail`, and say in `report` exactly what must change. Do not fix anything yourself.";

pub fn next_action(task: &Task, reader: Role, root: &str) -> String {
    let Some(turn) = task.turn() else {
        if task.unverified {
            return format!(
                "The task is marked {}, but its task.json was edited or comes from another machine.",
                task.state
            );
        }
        return format!("The task is {}. There is nothing more to do.", task.state);
    };
    if reader == Role::User {
        return for_user(task, turn);
    }
    if reader != turn {
        let why = if task.paused {
            "The user has paused the task".into()
        } else {
            format!("It is {}'s turn", turn.title())
        };
        return format!(
            "{why}. Say so in one line and end your turn. Do not poll, wait for messages, edit the project or run the \
             user's `kahctl task` commands: you will be woken when it is your turn."
        );
    }
    let mut parts = assignment(task);
    parts.insert(
        1,
        format!(
            "Read first (paths are relative to {root}):\n{}",
            reading_list(task)
        ),
    );
    parts.splice(2..2, objection(task));
    parts.extend(about_checks(task));
    if task
        .approval
        .as_ref()
        .is_some_and(|approval| approval.overruled_review)
    {
        parts.push(
            "The user approved this design although the review rejected it. The design holds, not the review.".into(),
        );
    }
    if task.state.is_read_only() {
        parts.push(READ_ONLY.into());
    }
    parts.push(
        "Write all that you submit, and what you tell the user, in the language of the brief."
            .into(),
    );
    parts.join("\n\n")
}

/// The first paragraph says what the step is.
fn assignment(task: &Task) -> Vec<String> {
    let version = task.design_version();
    let round = |used: u32, allowed: u32| match allowed.saturating_sub(used) {
        0 | 1 => "This is the last round: a rejection goes to the user.".to_owned(),
        _ => format!("This is round {} of {allowed}.", used + 1),
    };
    match task.state {
        State::Discovery => vec![
            match task.kind {
                TaskType::Greenfield => "You are the designer of something new. It is your turn: discovery.".into(),
                TaskType::ExistingChange => {
                    "You are the designer of a change to existing code. It is your turn: discovery.".into()
                }
            },
            DISCOVER.into(),
            "Then call `begin_design`, and go on with the `next_action` that it returns.".into(),
        ],
        State::DesignDraft if version == 0 => vec![
            "You are the designer. It is your turn: write the design. Do not implement it.".into(),
            DESIGN.into(),
            format!("End with `submit_design`. {} reviews it, then the user decides.", Role::Implementer.title()),
        ],
        State::DesignDraft => vec![
            format!(
                "You are the designer. It is your turn: revise version {version} of the design. Do not implement it."
            ),
            "Check each objection against the code. Mend what is right; where you disagree, say why in the section \
             concerned. Keep the sections consistent with each other."
                .into(),
            DESIGN.into(),
            "End with `submit_design`. Send each changed section whole; what you leave out carries over.".into(),
        ],
        State::AwaitingReview => vec![
            format!(
                "You are the reviewer. It is your turn: review version {version} of the design. Do not implement it. {}",
                round(task.review_rounds, task.policy.max_review_rounds)
            ),
            REVIEW.into(),
            format!("End with `submit_design_review`, with `design_version` {version}."),
        ],
        State::Approved => vec![
            format!("You are the implementer. The user approved version {version} of the design. It is your turn."),
            "Call `start_implementation` before you change anything, and go on with the `next_action` that it returns. \
             If the design cannot work, call `request_design_change` with the reason instead."
                .into(),
        ],
        State::Implementing => vec![
            format!("You are the implementer. It is your turn: implement version {version} of the design."),
            IMPLEMENT.into(),
        ],
        _ => vec![
            format!(
                "You are the validator. It is your turn: validate the implementation. {}",
                round(task.validation_rounds, task.policy.max_validation_rounds)
            ),
            if evidence::has_checks(task) { format!("{VALIDATE}\n\n{VERIFY}") } else { VALIDATE.into() },
            changed_files(task) + &results(task) + &warnings(task),
            format!("The criteria are: {}.", some_of(task.criteria().iter().map(|criterion| &criterion.id), 30)),
            JUDGE.into(),
        ],
    }
}

/// How checks run, for those who write, review or must pass them.
fn about_checks(task: &Task) -> Option<String> {
    let shell = format!(
        "Checks run in `bash -e -o pipefail`, in the project root, with no input, for at most {} s each. A line that \
         starts with `!`, or fails before an `&&`, counts only as the last line of its check.",
        task.policy.check_timeout_s
    );
    let script = format!("`bash {BRIDGE_DIR}/{}`", script_file(task));
    match task.state {
        State::DesignDraft => Some(format!(
            "{shell} A negated pipeline (`! a | b`) is refused."
        )),
        _ if !evidence::has_checks(task) => None,
        State::AwaitingReview => Some(format!(
            "{shell} Once you have read them, copy the project to a scratch folder and run {script} there: all but the \
             guards should fail, and for the right reason."
        )),
        State::Implementing => Some(format!(
            "{shell} Run them all with {script} in your own shell, and delete what they leave behind unless Git ignores it."
        )),
        _ => None,
    }
}

/// Each check before the work, and now if it has been run.
fn results(task: &Task) -> String {
    const NAMED_CHECKS: usize = 20;
    let Some(before) = task.run_before() else {
        return String::new();
    };
    let evidence = task
        .evidence
        .as_ref()
        .filter(|evidence| evidence.counts_for(task));
    let mut text =
        "\n\nThe checks before the work (`verify` shows each beside its new result):".to_owned();
    for criterion in task.criteria().iter().take(NAMED_CHECKS) {
        let Some(earlier) = run_of(&before.checks, criterion) else {
            continue;
        };
        text += &format!("\n- {}: {}", criterion.id, earlier.summary_with_last_line());
        if let Some(now) = evidence.and_then(|evidence| run_of(&evidence.run.checks, criterion)) {
            text += &format!(" → now {}", now.summary_with_last_line());
        }
    }
    text
}

fn warnings(task: &Task) -> String {
    let lines: String = flags::flags(task)
        .iter()
        .map(|flag| format!("\n- {}", flag.text))
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\n\nkah flags these. Look into each, and say what you found:{lines}")
    }
}

fn reading_list(task: &Task) -> String {
    let wanted = |kind: ArtifactKind| match kind {
        ArtifactKind::CodexReview => true,
        ArtifactKind::ImplementationReport | ArtifactKind::Verification => {
            task.state == State::AwaitingValidation
        }
        kind => kind == ArtifactKind::Brief || kind.is_design(),
    };
    let line = |artifact: &super::Artifact| {
        let revised = artifact.kind.is_design()
            && artifact.version > 1
            && artifact.version == task.design_version();
        format!(
            "- {}{}",
            artifact.path(&task.id),
            if revised {
                " (changed in this version)"
            } else {
                ""
            }
        )
    };
    task.current_artifacts()
        .filter(|artifact| wanted(artifact.kind))
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// The newest objection, unless an approval has settled it since.
fn objection(task: &Task) -> Option<String> {
    let since_approval = task
        .events
        .iter()
        .rev()
        .take_while(|event| event.action != "approve");
    let event = since_approval.into_iter().find(|event| event.objection)?;
    let who = if event.actor == Party::User {
        "The user".into()
    } else {
        format!("`{}`", event.actor)
    };
    let to_answer = matches!(task.state, State::DesignDraft | State::Implementing);
    Some(format!(
        "{who} objected (`{}`). {} The whole text is in {}. It begins:\n{}",
        event.action,
        if to_answer {
            "Answer every point."
        } else {
            "Check that every point has been answered."
        },
        event.artifacts.first()?.path(&task.id),
        quoted(event.note.as_deref()?).trim_end(),
    ))
}

fn changed_files(task: &Task) -> String {
    let Some(seen) = &task.implementation else {
        return "kah has lost its record from before the implementation, so ask Git what changed."
            .into();
    };
    if seen.file_count == 0 {
        return "kah saw no file change during the implementation.".into();
    }
    let mut text = format!(
        "kah itself saw {} change: {}. The diff is {BRIDGE_DIR}/{}, and the whole list {BRIDGE_DIR}/{}.",
        count(seen.file_count, "file"),
        first_of(&seen.files, seen.file_count),
        seen.file(&task.id, "diff"),
        seen.file(&task.id, "json"),
    );
    if seen.unplanned_count > 0 {
        let (number, first) = (
            seen.unplanned_count,
            some_of(&seen.unplanned, seen.unplanned.len()),
        );
        text += &format!(
            " Outside `planned_files`, so to be explained in your report ({number}): {first}."
        );
    }
    if seen.by_checks_count > 0 {
        text += &format!(
            " Written while the checks ran: {}.",
            first_of(&seen.by_checks, seen.by_checks_count)
        );
    }
    text
}

/// `first` are the first of `total` paths.
fn first_of(first: &[String], total: usize) -> String {
    let named = some_of(first, first.len());
    if total > first.len() {
        format!("{named} and {} more", total - first.len())
    } else {
        named
    }
}

fn for_user(task: &Task, turn: Role) -> String {
    let revise = "`kahctl task request-changes --reason …`";
    let rework = "`kahctl task request-changes --implementation --reason …`";
    match task.state {
        _ if task.paused => "The task is paused. Go on with `kahctl task resume`.".into(),
        _ if task.checking_before().is_some() => {
            format!(
                "The checks are running once before the work. {} starts when they end.",
                Role::Implementer.title()
            )
        }
        State::AwaitingApproval
            if task
                .events
                .last()
                .is_some_and(|event| event.action == SEAL_FAILED) =>
        {
            format!(
                "task.json was edited or comes from another machine, so any approval is void. Read the design and \
             workflow.json, then `kahctl task approve`, or send the design back with {revise}."
            )
        }
        State::AwaitingApproval => {
            format!(
                "Read the design with `kahctl task review`. Then `kahctl task approve`, or {revise}."
            )
        }
        State::AwaitingCompletionApproval => {
            format!(
                "Read the evidence with `kahctl task review`. Then `kahctl task complete`, or {rework}."
            )
        }
        State::AwaitingUserDecision if task.is_approved() => format!(
            "Validation failed in its last round. Send the work back with {rework}, or accept it with \
             `kahctl task complete --override --reason …`."
        ),
        State::AwaitingUserDecision => format!(
            "The review rejected the design in its last round. Send it back with {revise}, or overrule the review \
             with `kahctl task approve`."
        ),
        _ => format!("It is {}'s turn. Nothing is needed from you.", turn.title()),
    }
}
