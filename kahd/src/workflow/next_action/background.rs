//! The parts of an assignment that say what has happened so far.

use kah_proto::text::count;
use kah_proto::{ArtifactKind, BRIDGE_DIR, EventKind, Party, Role, State};

use super::reader::{Telling, design_key, key_of};
use super::work;
use crate::workflow::task::role_in;
use crate::workflow::{Event, Task, design_diff_file, design_file};

const NAMED_FILES: usize = 20;

/// The files that the rest of the assignment has not quoted or named. An agent that takes a role over also reads the
/// last report, which it did not write.
pub fn reading_list(telling: &mut Telling, is_takeover: bool) -> Option<String> {
    let task = telling.task;
    let is_validating = task.state() == State::AwaitingValidation;
    let mut list = ReadingList::default();
    for artifact in task.current_artifacts() {
        let is_wanted = match artifact.kind {
            ArtifactKind::Brief | ArtifactKind::DesignReview => true,
            ArtifactKind::ImplementationReport => is_validating || is_takeover,
            ArtifactKind::Verification => is_validating,
            _ => false,
        };
        if is_wanted {
            list.add(telling, key_of(artifact), artifact.path(&task.id));
        }
    }
    list.add_design(telling);

    let mut lines = Vec::new();
    if !list.new.is_empty() {
        let root = telling.reader.root;
        lines.push(format!("Read first (paths are relative to {root}):"));
        lines.extend(list.new.iter().map(|path| format!("- {path}")));
    }
    // Without hooks kah cannot tell that a conversation was cleared, but then the agent asks. And a validator must know
    // what to judge by.
    if !list.known.is_empty() && (telling.reader.has_asked || is_validating) {
        let paths = list.known.join(", ");
        lines.push(format!(
            "You have had these; open one only if you lost it: {paths}"
        ));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

#[derive(Default)]
struct ReadingList {
    new: Vec<String>,
    known: Vec<String>,
}

impl ReadingList {
    fn add(&mut self, telling: &mut Telling, key: String, path: String) {
        if telling.has_given(&key) {
            return;
        }
        if telling.knew(&key) {
            self.known.push(path);
        } else {
            self.new.push(path);
            telling.give(key);
        }
    }

    /// Whoever has read the version before reads only the difference.
    fn add_design(&mut self, telling: &mut Telling) {
        let task = telling.task;
        let Some(file) = design_file(task) else {
            return;
        };
        let version = task.design_version();
        let key = design_key(version);
        let mut path = format!("{BRIDGE_DIR}/{file}");
        if let Some(diff) = design_diff_file(task)
            && telling.knew(&design_key(version - 1))
            && !telling.knew(&key)
        {
            path = format!("{BRIDGE_DIR}/{diff} (what changed; the whole design is {path})");
        }
        self.add(telling, key, path);
    }
}

/// For an agent that was given `role` after another had begun in it, until it has ended a turn of its own.
pub fn takeover(task: &Task, role: Role) -> Option<String> {
    let assigns_the_role = |event: &Event| match event.kind {
        EventKind::Assign { role: assigned, .. } => assigned == role,
        _ => false,
    };
    let index = task.events.iter().rposition(assigns_the_role)?;
    let (earlier, since) = task.events.split_at(index);
    let is_step_in_role = |event: &Event| match role {
        Role::Implementer => event.to == State::Implementing,
        _ => event.actor != Party::User && event.from.and_then(role_in) == Some(role),
    };
    let had_begun = earlier.iter().any(is_step_in_role);
    let ends_a_turn = |event: &Event| {
        let was_its_turn = event.from.and_then(role_in) == Some(role);
        was_its_turn && role_in(event.to) != Some(role) && event.actor != Party::User
    };
    if !had_begun || since.iter().any(ends_a_turn) {
        return None;
    }
    let EventKind::Assign { previous, work, .. } = &since[0].kind else {
        return None;
    };

    let mut text = format!(
        "The user gave you this role in place of {}. You have not seen its conversation; all that has been \
         submitted is in the files below.",
        previous.title()
    );
    if role != Role::Implementer {
        return Some(text);
    }
    let so_far = match work.as_ref().map(|work| &work.changed) {
        Some(files) if files.count == 0 => return Some(text + " It had changed no file yet."),
        Some(files) => format!(
            "By then {} had changed: {}.",
            count(files.count, "file"),
            files.in_words(NAMED_FILES)
        ),
        None => work::changed_files(task),
    };
    text += &format!(
        " {so_far} That work is in the tree, and may stop in the middle of an edit. Read it, check it against the \
         design, and go on from there. Your report covers all of it."
    );
    Some(text)
}
