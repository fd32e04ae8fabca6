//! The fixed parts of what each role is told.

pub const READ_ONLY: &str = "This stage is read-only. Do not create, edit, move or delete any file in the project, by tool \
or by shell: the tree is compared with a record, and a difference blocks the step. Put scratch files outside the project.";

pub const DISCOVER: &str = "Learn what the user needs before you design. Read the brief. Then read the code that the work \
will touch, its callers and its tests, and find out how the project builds, tests and names things. Note the file and \
line of each fact that you will rely on. If the brief leaves open something that would change the design, ask the user \
now; settle smaller points yourself and record them as assumptions.";

pub const DESIGN: &str = "Write a design that someone who has not seen this conversation can implement without guessing:
- `requirements`: the behaviour to deliver, with edge and error cases, what is out of scope, and your assumptions.
- `architecture`: components, data and interfaces, how they fit the present code, and the alternatives you rejected and why. Choose the simplest shape that meets the requirements.
- `implementation_plan`: small ordered steps, each naming its files.
- `acceptance_criteria`: one observable outcome each, together covering every requirement. Wherever a command can decide, give a `check`: a non-interactive command that exits 0 only if the criterion holds. Each check is also run before the work, where it should fail; set `guard` on a criterion that should hold then too, such as that the old tests pass.
- `test_plan`: the tests to add or change, and what each would catch.
- `risks`: what could break, lose data or surprise, with a mitigation for each.
- `repository_facts`: what you saw in the code, each with its `path` and `line`. Cite only what you opened.
- `planned_files`: globs for every file that will be added, changed or deleted.";

pub const REVIEW: &str = "Find what is wrong with this design before anyone implements it. Read the brief and \
every section. Open the cited files and check that the facts are true; do not take the design's word. Ask:
- Does it deliver all of the brief, and nothing that was not asked for?
- Which input, error, concurrent use, migration or security case does it miss?
- Could you implement each step without guessing? Is there a simpler way?
- Would each check fail on a wrong implementation and pass on a right one, and is it safe to run?
List your findings with the most serious first. For each give the place, the consequence and a fix, and say whether it \
blocks. Choose `request_changes` if any finding blocks; do not block on taste. If you choose `approve`, say what you checked.";

pub const IMPLEMENT: &str = "Implement the approved design: read all its sections, follow the plan, keep to the planned files \
and the project's conventions, and write the tests of the test plan. Run the project's tests and each criterion's check. \
Never weaken a test or a check to make it pass, and never edit `.bridge/`. Do not commit or push unless the brief says so. \
If the design proves wrong or impossible, do not improvise another: call `request_design_change` with the reason.

When you are done, call `report_implementation` with what you changed, the commands you ran and their real results, and \
everything that deviates, failed or is left undone. The work will be checked independently. The tree is read-only after \
that call, so stop any watcher or server that writes to it first.";

pub const VALIDATE: &str = "Find out whether the implementation really meets the design. The implementer's report is a claim, \
not evidence. Read the changed code itself, and look for missing cases, weakened or empty tests, hard-coded results and \
changes that nobody asked for.";

pub const VERIFY: &str = "Run `kahctl task verify` in the project with your shell tool, allowing it as long as the tests take. \
It runs the approved checks and stores their results; running them yourself does not count, and `pass` is refused unless all \
passed in the newest run. If you cannot run it, ask the user to, and stop.";

pub const JUDGE: &str = "End with `submit_validation`. In `criteria`, give every criterion `met` and `evidence`: what you ran \
or read, and what it showed. What you could not confirm is not met. Choose `pass` only if all are met. Otherwise choose \
`fail`, and say in `report` exactly what must change. Do not fix anything yourself.";

pub const REVISE: &str = "Check each objection against the code. Fix what is right; where you disagree, say why in the \
section concerned. Keep the sections consistent with each other.";

pub const START: &str = "Call `start_implementation` before you change anything, and go on with the `next_action` that \
it returns. If the design cannot work, call `request_design_change` with the reason instead.";

pub const OWN_WORK: &str = "This is your own work, and the user is told so. Read it from its files as if someone else had \
made it, and look hardest at what you took for granted.";

pub const OVERRULED: &str = "The user approved this design although the review rejected it. The design holds, not the review.";

pub const LANGUAGE: &str =
    "Write all that you submit, and what you tell the user, in the language of the brief.";

pub const NOT_YOUR_TURN: &str = "Say so in one line and end your turn. Do not poll, wait for messages, edit the project \
or run the user's `kahctl task` commands: you will be woken when it is your turn.";
