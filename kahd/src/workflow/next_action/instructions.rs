//! The fixed parts of what each role is told.

pub const READ_ONLY: &str = "This stage is read-only: change no file in the project, by tool or by shell, or the step \
is refused. Files that Git ignores never count. Put scratch files outside the project.";

pub const DISCOVER: &str = "First read the code that the work will touch, its callers and its tests, and see how the \
project builds, tests and names things. Call `begin_design` along with your first reads; it needs no request of its own.";

pub const DESIGN: &str = "Write a design that a stranger to this conversation can implement without guessing:
- `requirements`: the behaviour, with edge and error cases, what is out of scope, and your assumptions.
- `architecture`: the simplest shape that fits the present code, and why you rejected the others.
- `implementation_plan`: small ordered steps, each naming its files.
- `acceptance_criteria`: one observable outcome each, covering every requirement. Wherever a command can decide, give a `check`. It is also run before the work, where it should fail, unless you set `guard`. Guards against regressions, such as that the old tests pass, are welcome.
- `test_plan` and `risks`: what each test would catch; what could break or surprise, with mitigations.
- `repository_facts`: what you rely on, with `path` and `line`. Cite only what you opened.
- `planned_files`: globs for every file that will change.
If an assumption could break a plain promise of the brief, call `ask_user` first. Settle smaller points yourself.";

pub const REVIEW: &str = "Find what is wrong with this design before anyone implements it. Open the cited files; do not \
take the design's word.
- Does it deliver all of the brief, and nothing else?
- Which input, error, concurrent use, migration or security case does it miss?
- Could you implement each step without guessing? Is there a simpler way?
- Would each check fail on a wrong implementation and pass on a right one, and is it safe to run?
List findings, the most serious first, each with place, consequence, fix, and whether it blocks. Choose \
`request_changes` only if one blocks. With `approve`, say what you checked; the implementer fixes or answers your \
minor findings.";

pub const IMPLEMENT: &str = "Follow the plan, keep to the planned files and the project's conventions, and write the \
tests of the test plan. Fix any minor findings of the last review, or answer them in your report. Run the project's tests. Never \
weaken a test or a check, and never edit `.bridge/`. Do not commit or push unless the brief says so. Files that Git \
ignores never count as changes. If the design cannot work, do not improvise: call `request_design_change`. For what \
only the user can decide, call `ask_user`.";

pub const REPORT: &str = "End with `report_implementation`: what you changed, the commands you ran with their real \
results, and all that deviates or is left undone. The tree is read-only after that, so first stop whatever writes to it.";

pub const VALIDATE: &str = "Find out whether the work really meets the brief and the design. The implementer's report \
is a claim, not evidence. Read the changed code, and look for missing cases, weakened or empty tests, hard-coded results \
and changes that nobody asked for.";

pub const VERIFY: &str = "Run `kahctl task verify` with your shell tool, allowing it as long as the tests take. Only \
its results count, and `pass` needs all checks passed. If you cannot run it, ask the user to, with `ask_user`.";

pub const JUDGE: &str = "End with `submit_validation`. In `criteria`, give each one `met` and `evidence`: what you ran \
or read, and what it showed. What you could not confirm is not met. Choose `pass` only if all are met. Otherwise choose \
`fail`, and say in `report` exactly what must change. Fix nothing yourself.";

pub const JUDGE_NOTES: &str = "Judge the work against all that the user has said, too. If it goes against any of that, \
choose `fail`, even where every criterion is met.";

pub const REVISE: &str = "Check each objection against the code. Fix what is right, minor findings too; where you \
disagree, say why in the section concerned. Keep the sections consistent with each other and with the brief.";

pub const START: &str = "Call `start_implementation` before you change anything. It can go along with your first reads.";

pub const OWN_WORK: &str = "This is your own work, and the user is told so. Read it from its files as if someone else had \
made it, and look hardest at what you took for granted.";

pub const OVERRULED: &str = "The user approved this design although the review rejected it. The design holds, not the review.";

pub const LANGUAGE: &str = "Write in the language of the brief.";

pub const LEFT_OUT: &str = "Your earlier instructions hold; `get_active_task` repeats them.";

pub const NOT_YOUR_TURN: &str = "Tell the user what matters, in a few lines at most, and end your turn. Do not poll or \
edit: you will be woken.";

pub const AFTER_ASKING: &str = "The task waits for the user's answer. Repeat the question in your reply, because they \
may answer here, and end your turn. Do not poll or go on: you will be woken with the answer.";
