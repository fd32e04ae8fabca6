//! Changing a file that belongs to the user: atomically, and with all else in it left byte for byte.

use std::io;
use std::path::{Path, PathBuf};

use kah_proto::files::{self, Access, Durability};
use kah_proto::home::Home;
use kah_proto::text::without_bom;
use kah_proto::{IoContext, Outcome, Refusal, Result, sha256_hex};
use serde::{Deserialize, Serialize};

/// Takes a file's text, which is empty if there is no file. Fails with the place where the text does not parse.
pub type Rewrite<'a> = Box<dyn Fn(&str) -> Result<String, String> + 'a>;

pub struct Edit<'a> {
    pub path: PathBuf,
    /// What the edit is for, in a few words. Its note in `undo/` is named after this too.
    pub purpose: &'static str,
    /// Shared by all of the user's projects.
    pub per_user: bool,
    pub add: Rewrite<'a>,
    pub remove: Rewrite<'a>,
}

/// An edit that is known to apply. Nothing is written until all of a command's edits are.
#[derive(Serialize)]
pub struct Planned {
    pub path: PathBuf,
    pub purpose: &'static str,
    pub outcome: Outcome,
    /// After a removal: the file has, byte for byte, what it had before `init`.
    #[serde(skip)]
    pub is_as_before: bool,
    #[serde(skip)]
    per_user: bool,
    #[serde(skip)]
    text: Option<String>,
    #[serde(skip)]
    undo: Option<Undo>,
}

/// How to get back the exact bytes from before `init`, for as long as nobody else has changed the file.
#[derive(Serialize, Deserialize)]
struct Undo {
    format: u32,
    written_sha256: String,
    /// The bytes from `start` to `end` stand where `replaced` stood.
    start: usize,
    end: usize,
    /// `None` if there was no file.
    replaced: Option<String>,
}

impl Undo {
    fn new(original: Option<&str>, written: &str) -> Self {
        let old = original.unwrap_or_default();
        let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
            pairs
                .take_while(|(old, new)| old == new)
                .map(|(old, _)| old.len_utf8())
                .sum()
        };
        let start = shared(&mut old.chars().zip(written.chars()));
        let tail = shared(
            &mut old[start..]
                .chars()
                .rev()
                .zip(written[start..].chars().rev()),
        );
        let replaced = original.map(|old| old[start..old.len() - tail].to_owned());
        Self {
            format: 1,
            written_sha256: sha256_hex(written),
            start,
            end: written.len() - tail,
            replaced,
        }
    }

    /// One file can have two edits, which are undone separately.
    fn file(home: &Home, edited: &Path, purpose: &str) -> PathBuf {
        let name = sha256_hex([edited.as_os_str().as_encoded_bytes(), purpose.as_bytes()].concat());
        home.folder()
            .join("undo")
            .join(format!("{}.json", &name[..16]))
    }

    /// The outer `None` if `text` is no longer what was written; the inner one if there was no file.
    fn original(home: &Home, edit: &Edit, text: &str) -> Option<Option<String>> {
        let undo: Self = serde_json::from_slice(
            &std::fs::read(Self::file(home, &edit.path, edit.purpose)).ok()?,
        )
        .ok()?;
        let (head, tail) = (text.get(..undo.start)?, text.get(undo.end..)?);
        (undo.written_sha256 == sha256_hex(text))
            .then(|| undo.replaced.map(|middle| [head, &middle, tail].concat()))
    }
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
        // Entries that came with the project, in a committed file, are not for `deinit` to take out.
        let keep_undo = outcome == Outcome::Unchanged
            && (self.per_user || Undo::file(home, &self.path, self.purpose).exists());
        let undo = (!keep_undo).then(|| Undo::new(original.as_deref(), &after));
        Ok(Planned {
            path: self.path.clone(),
            purpose: self.purpose,
            outcome,
            is_as_before: false,
            per_user: self.per_user,
            text: Some(after),
            undo,
        })
    }

    pub fn plan_removing(&self, home: &Home) -> Result<Planned> {
        let before = self.read()?;
        let after = before
            .as_ref()
            .map(|text| self.without_ours(home, text))
            .transpose()?
            .flatten();
        let outcome = match &after {
            _ if after == before => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
            None => Outcome::Removed,
        };
        Ok(Planned {
            path: self.path.clone(),
            purpose: self.purpose,
            outcome,
            is_as_before: before
                .as_ref()
                .is_none_or(|text| Undo::original(home, self, text).is_some()),
            per_user: self.per_user,
            text: after,
            undo: None,
        })
    }

    fn without_ours(&self, home: &Home, text: &str) -> Result<Option<String>> {
        // A link stays, so its target cannot simply go.
        Undo::original(home, self, text)
            .filter(|original| original.is_some() || !self.path.is_symlink())
            .map_or_else(|| self.rewritten(&self.remove, text).map(Some), Ok)
    }

    fn read(&self) -> Result<Option<String>> {
        match std::fs::read_to_string(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(self.unparsed("it is not saved as UTF-8"))
            }
            read => read
                .map(Some)
                .cannot(format_args!("read {}", self.path.display())),
        }
    }

    fn rewritten(&self, rewrite: &Rewrite, text: &str) -> Result<String> {
        let body = without_bom(text);
        let new = rewrite(body).map_err(|cause| self.unparsed(cause.trim()))?;
        Ok(text[..text.len() - body.len()].to_owned() + &carry_over(body, body, &new))
    }

    fn unparsed(&self, cause: &str) -> Refusal {
        let hint = "No file was changed. Mend this one, then run the command again.";
        Refusal::invalid(
            format!("{} cannot be edited: {cause}", self.path.display()),
            hint,
        )
    }
}

/// Applies to `original` the change from `before` to `after`, where `before` is `original` as some library writes it
/// out: with the same number of lines, but perhaps other line ends or another order.
pub fn carry_over(original: &str, before: &str, after: &str) -> String {
    let lines = |text| -> Vec<&str> { str::split_inclusive(text, '\n').collect() };
    let (before, after) = (before.replace("\r\n", "\n"), after.replace("\r\n", "\n"));
    let (kept, old, new) = (lines(original), lines(&before), lines(&after));
    let line_end = if original.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut text = String::new();
    for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
        let part = match operation.tag() {
            similar::DiffTag::Equal if kept.len() == old.len() => {
                kept[operation.old_range()].concat()
            }
            _ => new[operation.new_range()].concat().replace('\n', line_end),
        };
        // The original's last line may have had no end.
        text += if text.is_empty() || text.ends_with('\n') || part.is_empty() {
            ""
        } else {
            line_end
        };
        text += &part;
    }
    text
}

impl Planned {
    /// So that a command fails before its first write, not between two.
    pub fn check_writable(&self) -> Result<()> {
        let nearest = self
            .path
            .ancestors()
            .skip(1)
            .find(|folder| folder.symlink_metadata().is_ok());
        let tried = nearest
            .filter(|_| self.outcome != Outcome::Unchanged)
            .map(tempfile::tempfile_in)
            .transpose();
        tried
            .map(drop)
            .cannot(format_args!("write {}", self.path.display()))
    }

    pub fn apply(&self, home: &Home) -> Result<()> {
        let undo_file = Undo::file(home, &self.path, self.purpose);
        if let Some(undo) = &self.undo {
            home.create()?;
            replace(&undo_file, serde_json::json!(undo).to_string().as_bytes())
                .cannot("note how to undo the edit")?;
        }
        match (&self.text, self.outcome) {
            (_, Outcome::Unchanged) => Ok(()),
            (Some(text), _) => replace(&self.path, text.as_bytes()),
            // A client's own folder stays, even empty.
            (None, _) => std::fs::remove_file(&self.path).map(|()| {
                drop(
                    self.path
                        .parent()
                        .filter(|_| !self.per_user)
                        .map(std::fs::remove_dir),
                )
            }),
        }
        .cannot(format_args!("write {}", self.path.display()))
    }

    /// After a removal has been applied.
    pub fn forget(&self, home: &Home) {
        let _ = std::fs::remove_file(Undo::file(home, &self.path, self.purpose));
    }
}

/// Replaces a file of the user's in one step, and makes its folder if that is missing.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    files::replace(path, bytes, Access::AsBefore, Durability::OldOrNew)
}
