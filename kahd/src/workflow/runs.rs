//! What it means when a run of the checks writes to the tree. A file is known by its path and its content, never by
//! its folder or its time.

use std::collections::{BTreeMap, BTreeSet};

use kah_proto::{ChangeKind, Origin};

use super::file_kinds::is_source;
use crate::globs::Globs;

/// A file that changed during one run.
#[derive(Clone, Debug)]
pub struct Touched {
    pub path: String,
    pub change: ChangeKind,
    /// The user has set it aside.
    pub is_exempt: bool,
    /// Set if, when the run began, the file was as an earlier run had left it.
    pub origin: Option<Origin>,
    /// An earlier run made a file at this path.
    pub was_created_by_a_run: bool,
}

/// What the writes of a run, and of its repeat, come to.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// By path, for all that the run wrote and that may stay.
    pub origins: BTreeMap<String, Origin>,
    /// The paths where it made a file.
    pub created: BTreeSet<String>,
    /// Files that changed and may not stay. The run does not count if there are any.
    pub unsettled: Vec<String>,
}

/// The files that the checks may have tested with other content than they have now. If there is
/// one, the checks must run again.
pub fn reasons_to_repeat<'a>(run: &'a [Touched], outputs: &Globs) -> Vec<&'a Touched> {
    let is_reason = |file: &&Touched| match file.change {
        _ if file.is_exempt || file.is_output(outputs) => false,
        // Someone may have saved it just after the tests had been collected.
        ChangeKind::Added => is_source(&file.path),
        ChangeKind::Deleted => file.origin != Some(Origin::CreatedByChecks),
        _ => true,
    };
    run.iter().filter(is_reason).collect()
}

impl Touched {
    fn is_output(&self, outputs: &Globs) -> bool {
        self.origin == Some(Origin::Output) || outputs.matches(&self.path)
    }
}

/// Decides where each written file came from.
///
/// `last` is the run whose results are stored. `first` is the run that it repeats, or is empty.
/// `outputs` are the user's globs for output. Only they can make output of source code, or of a
/// file that `is_work` says belongs to the project.
pub fn outcome(
    first: &[Touched],
    last: &[Touched],
    outputs: &Globs,
    is_work: &dyn Fn(&str) -> bool,
) -> Outcome {
    let mut outcome = Outcome::default();
    for file in first {
        let origin = match file.change {
            _ if file.is_output(outputs) => Origin::Output,
            ChangeKind::Added => Origin::CreatedByChecks,
            _ => Origin::RewrittenByChecks,
        };
        outcome.note(file, origin);
    }
    let may_be_output = |path: &str| !is_source(path) && !is_work(path);
    for file in last {
        let earlier = outcome.origins.get(&file.path).copied();
        let is_from_a_run = file.was_created_by_a_run || outcome.created.contains(&file.path);
        let origin = if file.is_output(outputs) || earlier == Some(Origin::Output) {
            Origin::Output
        } else if file.change == ChangeKind::Added {
            Origin::CreatedByChecks
        } else if is_from_a_run && earlier.is_some() && may_be_output(&file.path) {
            // It has changed in two runs in a row.
            Origin::Output
        } else if file.origin == Some(Origin::CreatedByChecks)
            && (first.is_empty() || file.change == ChangeKind::Deleted)
        {
            Origin::CreatedByChecks
        } else if file.is_exempt {
            Origin::RewrittenByChecks
        } else {
            outcome.origins.remove(&file.path);
            outcome.unsettled.push(file.path.clone());
            continue;
        };
        outcome.note(file, origin);
    }
    outcome
}

impl Outcome {
    fn note(&mut self, file: &Touched, origin: Origin) {
        self.origins.insert(file.path.clone(), origin);
        if file.change == ChangeKind::Added {
            self.created.insert(file.path.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use ChangeKind::{Added, Modified};

    use super::*;

    fn touched(path: &str, change: ChangeKind) -> Touched {
        let path = path.into();
        Touched {
            path,
            change,
            is_exempt: false,
            origin: None,
            was_created_by_a_run: false,
        }
    }

    #[test]
    fn only_a_rewrite_or_new_source_calls_for_a_repeat() {
        let known_output = Touched {
            origin: Some(Origin::Output),
            ..touched("old.log", Modified)
        };
        let run = [
            touched("new.log", Added),
            touched("test_new.py", Added),
            touched("app.py", Modified),
            touched("coverage.xml", Modified),
            known_output,
        ];
        let outputs = Globs::new(&["coverage.xml".into()]).unwrap();
        let reasons: Vec<_> = reasons_to_repeat(&run, &outputs)
            .iter()
            .map(|file| file.path.as_str())
            .collect();
        assert_eq!(reasons, ["test_new.py", "app.py"]);
    }

    #[test]
    fn what_changes_twice_is_output_only_if_a_run_created_it() {
        let created = ["new.log", "new.py", "planned.txt"];
        let mut first = created.map(|path| touched(path, Added)).to_vec();
        first.extend([
            touched("tracked.log", Modified),
            touched("app.py", Modified),
        ]);
        let mut repeat = created.map(|path| touched(path, Modified)).to_vec();
        repeat.push(touched("tracked.log", Modified));
        let outcome = outcome(&first, &repeat, &Globs::new(&[]).unwrap(), &|path| {
            path == "planned.txt"
        });
        assert_eq!(outcome.unsettled, ["new.py", "planned.txt", "tracked.log"]);
        assert_eq!(
            Vec::from_iter(outcome.origins),
            [
                ("app.py".into(), Origin::RewrittenByChecks),
                ("new.log".into(), Origin::Output)
            ]
        );
    }
}
