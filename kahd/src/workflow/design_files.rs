//! The copies from which agents read a design: one file with every section, and one diff for a revision.
//!
//! The sections are what counts. The store makes these copies from them, and makes them again if they differ.

use std::time::Instant;

use kah_proto::{ArtifactKind, FileDiff, hunks, patch_text};

use super::{Artifact, Task, task_folder};

/// As Git writes the mode of a plain file.
const FILE_MODE: u32 = 0o100644;

/// The whole present design, relative to `.bridge/`. `None` until there is a design.
pub fn design_file(task: &Task) -> Option<String> {
    let version = task.design.as_ref()?.version;
    Some(format!("{}/design-v{version}.md", task_folder(&task.id)))
}

/// How the present design differs from the version before, relative to `.bridge/`. `None` for the first version.
pub fn design_diff_file(task: &Task) -> Option<String> {
    let version = task.design.as_ref()?.version;
    (version > 1).then(|| format!("{}/design-v{version}.diff", task_folder(&task.id)))
}

/// What those two files hold.
pub struct DesignTexts {
    pub whole: String,
    pub diff: String,
}

/// `read` gives a section's text only if that is intact. `None` unless all of the present design is. Past the
/// `deadline` the diff may not be the shortest.
pub fn design_texts(
    task: &Task,
    read: impl Fn(&Artifact) -> Option<String>,
    deadline: Instant,
) -> Option<DesignTexts> {
    let mut sections = Vec::new();
    for artifact in task.design_artifacts() {
        sections.push((artifact, read(artifact)?));
    }
    Some(DesignTexts {
        whole: whole_design(task, &sections),
        diff: revision(task, &sections, read, deadline),
    })
}

/// Sections have headings of any level, so a comment line marks where each begins.
fn whole_design(task: &Task, sections: &[(&Artifact, String)]) -> String {
    let mut whole = format!("# {}: design v{}\n", task.title, task.design_version());
    for (artifact, text) in sections {
        let kind = artifact.kind;
        whole += &format!("\n<!-- section: {kind} -->\n");
        if !text.starts_with("# ") {
            whole += &format!("# {}\n\n", heading(kind));
        }
        whole += text;
        if !text.ends_with('\n') {
            whole.push('\n');
        }
    }
    whole
}

/// "Test plan" for `test-plan`.
fn heading(kind: ArtifactKind) -> String {
    let mut words = kind.name().replace('-', " ");
    words[..1].make_ascii_uppercase();
    words
}

/// Each section is a file of the diff, so that every hunk stands under its section's name.
fn revision(
    task: &Task,
    sections: &[(&Artifact, String)],
    read: impl Fn(&Artifact) -> Option<String>,
    deadline: Instant,
) -> String {
    let version = task.design_version();
    let mut files = Vec::new();
    for (artifact, text) in sections {
        if artifact.version != version {
            continue;
        }
        let is_earlier = |old: &&Artifact| old.kind == artifact.kind && old.version < version;
        let earlier = task.artifacts().rfind(is_earlier);
        if earlier.is_some_and(|earlier| earlier.sha256 == artifact.sha256) {
            continue;
        }
        let old_text = earlier.and_then(&read);
        let mut file = FileDiff {
            path: format!("{}.md", artifact.kind),
            old_mode: old_text.is_some().then_some(FILE_MODE),
            new_mode: Some(FILE_MODE),
            ..FileDiff::default()
        };
        if earlier.is_some() && old_text.is_none() {
            let remark =
                "The version before was edited or removed, so this section is shown whole.";
            file.remarks.push(remark.into());
        }
        let old_text = with_last_line_end(old_text.unwrap_or_default());
        file.hunks = hunks(&old_text, &with_last_line_end(text.clone()), deadline);
        files.push(file);
    }
    if files.is_empty() {
        return format!("Version {version} has the same text as the version before.\n");
    }
    patch_text(&files)
}

/// Models seldom end a text with a line end, and the diff would remark on that each time.
fn with_last_line_end(mut text: String) -> String {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}
