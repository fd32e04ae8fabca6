//! Who reads a text, and what that conversation has already. The models' time is the user's, so nothing is fetched
//! that can be quoted, and nothing is read twice.

use std::collections::BTreeSet;

use kah_proto::Agent;
use kah_proto::text::quoted;

use crate::workflow::{Artifact, Event, Task};

/// A shorter note was not cut, in any format of the task's file, even if it ends in an ellipsis.
const SHORTEST_EXCERPT_BYTES: usize = 2000;

pub struct Reader<'a> {
    pub agent: Agent,
    /// The project's folder.
    pub root: &'a str,
    /// The keys of all that its conversation has been given of this task, or has written.
    pub known: &'a BTreeSet<String>,
    /// It asked for its assignment, so it may have lost instructions that it was given.
    pub has_asked: bool,
    /// How much may be quoted. The rest is named by its file.
    pub quote_bytes: usize,
}

/// A text for an agent, and the keys of what it gives.
#[derive(Debug, Default)]
pub struct Told {
    pub text: String,
    pub keys: Vec<String>,
}

pub fn key_of(artifact: &Artifact) -> String {
    format!("{}-v{}", artifact.kind, artifact.version)
}

pub fn design_key(version: u32) -> String {
    format!("design-v{version}")
}

/// A text that is being put together.
pub struct Telling<'a> {
    pub task: &'a Task,
    pub reader: &'a Reader<'a>,
    /// Instructions were left out, because the reader has them.
    pub has_left_out: bool,
    bytes_left: usize,
    keys: Vec<String>,
}

impl<'a> Telling<'a> {
    pub fn new(task: &'a Task, reader: &'a Reader<'a>) -> Self {
        Self {
            task,
            reader,
            has_left_out: false,
            bytes_left: reader.quote_bytes,
            keys: Vec::new(),
        }
    }

    pub fn end(self, text: String) -> Told {
        let keys = self.keys;
        Told { text, keys }
    }

    /// From before this text.
    pub fn knew(&self, key: &str) -> bool {
        self.reader.known.contains(key)
    }

    /// By this text.
    pub fn has_given(&self, key: &str) -> bool {
        self.keys.iter().any(|given| given == key)
    }

    pub fn give(&mut self, key: String) {
        self.keys.push(key);
    }

    /// `text`, unless the conversation has it under this name.
    pub fn instruction(&mut self, name: &str, text: impl Into<String>) -> Option<String> {
        if self.knew(name) && !self.reader.has_asked {
            self.has_left_out = true;
            return None;
        }
        self.give(name.into());
        Some(text.into())
    }

    /// What `event` said, as a quotation, if it is whole and there is room.
    pub fn quotation(&mut self, event: &Event) -> Option<String> {
        let note = event.note.as_deref()?;
        if note.ends_with('…') && note.len() >= SHORTEST_EXCERPT_BYTES {
            return None;
        }
        let quotation = quoted(note);
        self.bytes_left = self.bytes_left.checked_sub(quotation.len())?;
        Some(quotation.trim_end().into())
    }
}
