//! Changing a file that belongs to the user: atomically, and with all else in it left byte for byte.

use std::io;
use std::path::{Path, PathBuf};

use kah_proto::files::{self, Access, Durability};
use kah_proto::home::Home;
use kah_proto::text::without_bom;
use kah_proto::{IoContext, Outcome, Refusal, Result};
use serde::Serialize;

use super::lines::carry_over;
use super::undo::{Original, Undo};

/// Takes a file's text, which is empty if there is no file, and returns the new text. An error says where the text
/// does not parse.
pub type Rewrite<'a> = Box<dyn Fn(&str) -> Result<String, String> + 'a>;

/// A change to one file that can be made and taken back. All edits are planned before any is written, so no two edits
/// of one command may have the same file.
pub struct Edit<'a> {
    pub path: PathBuf,
    /// Its note in `undo/` is named after `path` and this. It must never change, or earlier notes are not found.
    pub undo_key: &'static str,
    /// What the edit is for, in a few words for the user.
    pub purpose: &'static str,
    pub scope: Scope,
    pub add: Rewrite<'a>,
    /// If it leaves nothing of a project's file, the file is removed.
    pub remove: Rewrite<'a>,
}

/// Who relies on an edit, which decides whether `deinit` may take it back.
#[derive(Clone, PartialEq)]
pub enum Scope {
    /// This project alone.
    Project,
    /// All of the user's projects.
    User,
    /// All worktrees of the repository, in which it keeps the file `hidden` out of Git. It must come after the
    /// edits of that file.
    GitExclude { hidden: PathBuf },
}

/// An edit that is known to apply. Nothing is written until all of a command's edits are.
#[derive(Serialize)]
pub struct Planned {
    pub path: PathBuf,
    pub purpose: &'static str,
    pub outcome: Outcome,
    #[serde(skip)]
    scope: Scope,
    /// After a removal: the file has, byte for byte, what it had before `init`.
    #[serde(skip)]
    pub is_as_before: bool,
    /// `None` if there is to be no file.
    #[serde(skip)]
    text: Option<String>,
    #[serde(skip)]
    undo_path: PathBuf,
    /// The note to write, if the present one is not to stay.
    #[serde(skip)]
    undo: Option<Undo>,
}

impl Edit<'_> {
    pub fn plan_adding(&self, home: &Home) -> Result<Planned> {
        let before = self.read()?;
        let after = self.rewritten(&self.add, before.as_deref().unwrap_or_default())?;
        let outcome = match &before {
            None => Outcome::Created,
            Some(before) if *before == after => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
        };
        let original = match before {
            Some(text) if outcome == Outcome::Updated => self.without_ours(home, &text)?,
            other => other,
        };
        // Entries that are there without a note came with the project, in a committed file. They get a note that
        // changes nothing, so that `deinit` leaves them.
        let keeps_note = outcome == Outcome::Unchanged
            && (self.scope == Scope::User || self.undo_path(home).exists());
        let undo = if keeps_note {
            None
        } else {
            Some(Undo::new(original.as_deref(), &after))
        };
        Ok(Planned {
            undo,
            ..self.planned(home, outcome, Some(after))
        })
    }

    pub fn plan_removing(&self, home: &Home) -> Result<Planned> {
        let Some(before) = self.read()? else {
            return Ok(Planned {
                is_as_before: true,
                ..self.planned(home, Outcome::Unchanged, None)
            });
        };
        let after = self.without_ours(home, &before)?;
        let outcome = match &after {
            Some(after) if *after == before => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
            None => Outcome::Removed,
        };
        Ok(Planned {
            is_as_before: self.original(home, &before).is_some(),
            ..self.planned(home, outcome, after)
        })
    }

    fn planned(&self, home: &Home, outcome: Outcome, text: Option<String>) -> Planned {
        Planned {
            path: self.path.clone(),
            purpose: self.purpose,
            outcome,
            scope: self.scope.clone(),
            is_as_before: false,
            text,
            undo_path: self.undo_path(home),
            undo: None,
        }
    }

    fn undo_path(&self, home: &Home) -> PathBuf {
        Undo::path(home, &self.path, self.undo_key)
    }

    /// The file before the edit, if there is a note and `text` is still what was written.
    fn original(&self, home: &Home, text: &str) -> Option<Original> {
        Undo::read(&self.undo_path(home))?.original(text)
    }

    /// The file's text with the edit taken back, or `None` if the whole file is to go.
    fn without_ours(&self, home: &Home, text: &str) -> Result<Option<String>> {
        match self.original(home, text) {
            Some(Original::Text(original)) => Ok(Some(original)),
            // A link stays, so its target must stay too.
            Some(Original::Missing) if !self.path.is_symlink() => Ok(None),
            _ => {
                let rest = self.rewritten(&self.remove, text)?;
                let was_all_ours = rest.is_empty() && !text.is_empty();
                if was_all_ours && self.scope == Scope::Project && !self.path.is_symlink() {
                    return Ok(None);
                }
                Ok(Some(rest))
            }
        }
    }

    /// `None` if there is no file.
    fn read(&self) -> Result<Option<String>> {
        match std::fs::read_to_string(&self.path) {
            Ok(text) => Ok(Some(text)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(self.cannot_edit("it is not saved as UTF-8"))
            }
            Err(error) => Err(error).cannot(format_args!("read {}", self.path.display())),
        }
    }

    /// Applies `rewrite`, keeping the byte-order mark and the kind of line end.
    fn rewritten(&self, rewrite: &Rewrite, text: &str) -> Result<String> {
        let body = without_bom(text);
        let bom = &text[..text.len() - body.len()];
        let new = rewrite(body).map_err(|cause| self.cannot_edit(cause.trim()))?;
        Ok(bom.to_owned() + &carry_over(body, body, &new))
    }

    fn cannot_edit(&self, cause: &str) -> Refusal {
        Refusal::invalid(
            format!("{} cannot be edited: {cause}", self.path.display()),
            "No file was changed. Fix this one, then run the command again.",
        )
    }
}

impl Planned {
    fn check_writable(&self) -> Result<()> {
        if self.outcome == Outcome::Unchanged {
            return Ok(());
        }
        let mut folders = self.path.ancestors().skip(1);
        if let Some(nearest) = folders.find(|folder| folder.symlink_metadata().is_ok()) {
            tempfile::tempfile_in(nearest).cannot(format_args!("write {}", self.path.display()))?;
        }
        Ok(())
    }

    pub fn apply(&self, home: &Home) -> Result<()> {
        if let Some(undo) = &self.undo {
            home.create()?;
            let note = serde_json::json!(undo).to_string();
            replace(&self.undo_path, note.as_bytes()).cannot("note how to undo the edit")?;
        }
        if self.outcome == Outcome::Unchanged {
            return Ok(());
        }
        let written = match &self.text {
            Some(text) => replace(&self.path, text.as_bytes()),
            None => self.remove_file(),
        };
        written.cannot(format_args!("write {}", self.path.display()))
    }

    /// Also removes the folders that this leaves empty, up to a client's hidden folder in the project.
    fn remove_file(&self) -> io::Result<()> {
        std::fs::remove_file(&self.path)?;
        if self.scope == Scope::User {
            return Ok(());
        }
        let mut folders = self.path.ancestors().skip(1);
        if let Some(folder) = folders.next()
            && std::fs::remove_dir(folder).is_ok()
            && let Some(outer) = folders.next()
            && is_hidden(outer)
        {
            let _ = std::fs::remove_dir(outer);
        }
        Ok(())
    }

    /// Deletes the note, after a removal has been applied.
    pub fn forget(&self) {
        let _ = std::fs::remove_file(&self.undo_path);
    }
}

fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b".")
}

pub fn plan_adding(edits: &[Edit], home: &Home) -> Result<Vec<Planned>> {
    edits.iter().map(|edit| edit.plan_adding(home)).collect()
}

/// Lets a command fail before its first write, and not between two.
pub fn check_writable(files: &[Planned]) -> Result<()> {
    files.iter().try_for_each(Planned::check_writable)
}

/// Replaces a file of the user's in one step, and makes its folder if that is missing.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    files::replace(path, bytes, Access::AsBefore, Durability::OldOrNew)
}
