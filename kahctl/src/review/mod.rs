//! What the user sees of a task when deciding on it. The terminal and the page
//! are two layouts of this.

mod authors;
pub mod lines;
pub mod markdown;
pub mod overview;
pub mod pull_request;
pub mod stages;
mod task;
mod versions;
mod words;

use kah_proto::{ArtifactKind, Cast, Criterion, Judgement, Role, TaskDetail};

pub use authors::title_with_author;
pub use task::{LoadedTask, by_id, step_request};

/// Shown with a task whose seal fails.
pub const UNVERIFIED: &str = "Unverified: this task's file was edited or comes from another machine, so nothing here is proven.";
/// Shown with a task whose tree has changed since its validation.
pub const STALE_VERDICT: &str = "The verdict is stale: the tree has changed since the validation.";

/// Git's mode for an ordinary file that is not executable.
const PLAIN_FILE_MODE: u32 = 0o100644;

/// The globs that exempt files from the check of the tree, each list with its label.
/// Empty lists are left out.
pub fn exemptions(detail: &TaskDetail) -> Vec<(&'static str, String)> {
    let mut lists = Vec::new();
    if !detail.ignore.is_empty() {
        lists.push(("Not checked, unless planned", detail.ignore.join(", ")));
    }
    if !detail.outputs.is_empty() {
        lists.push(("Output of the checks", detail.outputs.join(", ")));
    }
    lists
}

/// What the validator said about `criterion`, if anything.
pub fn judgement_of<'a>(detail: &'a TaskDetail, criterion: &Criterion) -> Option<&'a Judgement> {
    let mut judgements = detail.judgements.iter();
    judgements.find(|judgement| judgement.id == criterion.id)
}

/// For example "designer claude, reviewer codex, implementer codex, validator claude".
pub fn cast_in_words(cast: &Cast) -> String {
    let mut parts = Vec::new();
    for &role in Role::ALL {
        parts.push(format!("{role} {}", cast.agent(role)));
    }
    parts.join(", ")
}

/// For example "Test plan" for `test-plan`.
pub fn title_of(kind: ArtifactKind) -> String {
    // The kind has this name whichever agent reviews.
    if kind == ArtifactKind::DesignReview {
        return "Design review".into();
    }
    let words = kind.name().replace('-', " ");
    words[..1].to_uppercase() + &words[1..]
}

/// Removes a first heading that only repeats the artifact's title, which each view shows itself.
pub fn without_title(kind: ArtifactKind, text: &str) -> &str {
    let Some((first_line, rest)) = text.split_once('\n') else {
        return text;
    };
    let heading = first_line.trim_start_matches('#').trim();
    if first_line.starts_with('#') && heading.eq_ignore_ascii_case(&title_of(kind)) {
        rest.trim_start_matches(['\r', '\n'])
    } else {
        text
    }
}
