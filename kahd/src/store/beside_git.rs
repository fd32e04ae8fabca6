//! `.bridge/` in a Git repository.
//!
//! `git clean -xfd` and `git stash -a` remove every ignored folder, unless it is a repository of
//! its own. So `.bridge/` gets a minimal `.git`, which is called the protection.
//!
//! But `git add -A` fails on such a repository, unless a rule outside it ignores it. So kah adds a
//! line to `info/exclude`, and keeps that `.git` only while the line works.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use kah_proto::{IoContext, Result};
use serde::{Deserialize, Serialize};

use super::{Store, damaged, format};
use crate::tree::{self, Workspace};

const SETTINGS_FILE: &str = "git.json";
const EXCLUDE_LINE: &str = ".bridge/";
const EXCLUDE_COMMENT: &str = "# kah's messages and tasks";

/// Tells our `.git` from one that the user made. Git needs the two folders, and tools that copy drop empty ones.
const OUR_MARK: &str = ".git/objects/kah";
const REFS_MARK: &str = ".git/refs/.kah";
const HEAD: &str = ".git/HEAD";
const WHY: &str = "This folder only keeps `git clean` and `git stash` out of .bridge/.\n";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    /// The user's global ignore file.
    ignore_file: Option<PathBuf>,
    /// After `deinit` nobody would repair the line, so there is no `.git` that needs it.
    unprotected: bool,
}

impl Store {
    fn git_settings(&self) -> Result<Settings> {
        let Some(json) = self.read_json(SETTINGS_FILE, format::GIT_SETTINGS)? else {
            return Ok(Settings::default());
        };
        serde_json::from_value(json).map_err(|error| damaged(SETTINGS_FILE, error))
    }

    fn change_git_settings(&self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let before = self.git_settings()?;
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(());
        }
        self.write(
            SETTINGS_FILE,
            format!("{:#}\n", format::GIT_SETTINGS.stamped(&after)).as_bytes(),
        )
    }

    /// The project's working tree, with the user's global ignore file.
    pub fn workspace(&self, root: &Path) -> Workspace {
        Workspace {
            ignore_file: self.git_settings().unwrap_or_default().ignore_file,
            ..Workspace::at(root)
        }
    }

    pub fn use_ignore_file(&self, path: String) -> Result<()> {
        self.change_git_settings(|settings| settings.ignore_file = Some(path.into()))
    }

    pub fn turn_protection_on(&self, root: &Path) -> Result<()> {
        self.change_git_settings(|settings| settings.unprotected = false)?;
        self.protect_from_git(root);
        Ok(())
    }

    pub fn turn_protection_off(&self, root: &Path, keep_line: bool) -> Result<()> {
        self.change_git_settings(|settings| settings.unprotected = true)?;
        self.remove_repository()?;
        match tree::exclude_file(root) {
            Some(file) if !keep_line => {
                remove_line(&file).cannot(format_args!("write {}", file.display()))
            }
            _ => Ok(()),
        }
    }

    /// Makes or repairs the protection. Without it kah still works, so a failure is only logged.
    pub fn protect_from_git(&self, root: &Path) {
        let settings = self.git_settings();
        if settings.is_ok_and(|settings| settings.unprotected) {
            return;
        }
        let _one_at_a_time = self
            .protecting
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let is_ignored = match tree::exclude_file(root) {
            Some(file) => self
                .have_git_ignore_bridge(root, &file)
                .cannot("have Git ignore .bridge/"),
            None => Ok(false),
        };
        let done = if is_ignored == Ok(true) {
            self.add_repository()
        } else {
            self.remove_repository()
        };
        if let Err(refusal) = is_ignored.and(done) {
            tracing::warn!(%refusal, "`git clean` can delete .bridge/");
        }
    }

    /// The same, but only if the line has gone. This reads one small file.
    pub fn repair_protection(&self, root: &Path) {
        let Some(file) = tree::exclude_file(root) else {
            return;
        };
        let text = std::fs::read(file).unwrap_or_default();
        if !has_line(&text) {
            self.protect_from_git(root);
        }
    }

    /// Adds the line, and returns whether Git then ignores `.bridge/`.
    fn have_git_ignore_bridge(&self, root: &Path, exclude_file: &Path) -> io::Result<bool> {
        add_line(exclude_file)?;
        // Only a rule that starts with `!` can undo the line. Without one, Git need not be loaded.
        let may_be_undone = root
            .ancestors()
            .any(|folder| may_have_negation(&folder.join(".gitignore")));
        if may_be_undone || may_have_negation(exclude_file) {
            self.workspace(root).ignores_bridge()
        } else {
            Ok(true)
        }
    }

    fn add_repository(&self) -> Result<()> {
        // HEAD comes last, since only with it does Git see a repository.
        if self.read(HEAD)?.is_none() {
            self.write(OUR_MARK, WHY.as_bytes())?;
            self.write(REFS_MARK, WHY.as_bytes())?;
            self.write(HEAD, b"ref: refs/heads/main\n")?;
        }
        Ok(())
    }

    fn remove_repository(&self) -> Result<()> {
        if self.list(".git/objects")? == ["kah"] {
            self.discard(".git");
        }
        Ok(())
    }
}

fn may_have_negation(file: &Path) -> bool {
    file.is_file() && std::fs::read(file).is_ok_and(|text| text.contains(&b'!'))
}

fn has_line(text: &[u8]) -> bool {
    text.split(|&byte| byte == b'\n')
        .any(|line| line.trim_ascii_end() == EXCLUDE_LINE.as_bytes())
}

fn add_line(file: &Path) -> io::Result<()> {
    let text = super::found(std::fs::read(file))?.unwrap_or_default();
    if has_line(&text) {
        return Ok(());
    }
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let line_end = if text.is_empty() || text.ends_with(b"\n") {
        ""
    } else {
        "\n"
    };
    let lines = format!("{line_end}{EXCLUDE_COMMENT}\n{EXCLUDE_LINE}\n");
    std::fs::OpenOptions::new()
        .append(true)
        .create(true)
        .open(file)?
        .write_all(lines.as_bytes())
}

/// A line without our comment is the user's own.
fn remove_line(file: &Path) -> io::Result<()> {
    let mut text = super::found(std::fs::read(file))?.unwrap_or_default();
    let lines = format!("{EXCLUDE_COMMENT}\n{EXCLUDE_LINE}\n");
    let Some(start) = memchr::memmem::find(&text, lines.as_bytes()) else {
        return Ok(());
    };
    text.drain(start..start + lines.len());
    std::fs::write(file, text)
}
