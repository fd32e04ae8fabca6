//! One client's archive, and bringing it up to date. Only the archive itself says what has been copied, so a sync
//! that was killed, or a cache that was deleted, loses and repeats nothing.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use kah_proto::Agent;
use serde::Serialize;
use serde_json::json;

use super::files::{self, BUFFER_BYTES};
use super::index::Index;
use super::pastes::Pastes;
use super::source::{self, Cursor, Damage};
use crate::clients::{ProjectFinder, PromptHistory, PromptLine};

pub struct Archive {
    pub agent: Agent,
    pub path: PathBuf,
    pub file: File,
    pub index: Index,
    pub pastes: Pastes,
    pub is_named_in_exports: bool,
    /// For each project number of `index`, its position in the list of all archives' projects.
    pub project_indexes: Vec<usize>,
}

/// What a sync did for one client.
#[derive(Serialize)]
pub struct SyncReport {
    pub agent: Agent,
    pub history: String,
    pub history_found: bool,
    pub archive: String,
    pub new_prompts: u64,
    pub total_prompts: u64,
    pub damaged_in_history: Damage,
    pub damaged_in_archive: Damage,
}

impl Archive {
    pub fn sync(
        agent: Agent,
        mut history: PromptHistory,
        folder: &Path,
    ) -> io::Result<(Self, SyncReport)> {
        let mut archive = Self::open(agent, &history, folder)?;
        let before = archive.index.prompts;
        let cursor = archive.copy_from(&mut history)?;
        let history_found = cursor.is_some();
        let stamp = files::stamp(&archive.file.metadata()?);
        if stamp != archive.index.stamp {
            archive.file.sync_data()?;
            files::sync_parent(&archive.path)?;
        }
        archive.index.save(stamp, cursor.unwrap_or_default())?;
        let report = SyncReport {
            agent,
            history: history.file.display().to_string(),
            history_found,
            archive: archive.path.display().to_string(),
            new_prompts: archive.index.prompts - before,
            total_prompts: archive.index.prompts,
            damaged_in_history: archive.index.source.damage,
            damaged_in_archive: archive.index.damage,
        };
        Ok((archive, report))
    }

    /// Makes the index again if it does not match the archive, or if a paste has come that it lacks.
    fn open(agent: Agent, history: &PromptHistory, folder: &Path) -> io::Result<Self> {
        let path = folder.join(history.archive_name);
        let file = files::private().open(&path)?;
        let pastes = Pastes::new(history.paste_folder.clone(), folder);
        let cache = folder.join("cache").join(agent.name());
        let index = match Index::open(&cache, &files::stamp(&file.metadata()?)) {
            Some(index) if !pastes.keep_late(&index.awaited)? => index,
            _ => reindex(&file, &path, Index::create(&cache)?, &pastes)?,
        };
        Ok(Self {
            agent,
            path,
            file,
            index,
            pastes,
            is_named_in_exports: history.is_named_in_exports,
            project_indexes: Vec::new(),
        })
    }

    /// Appends the prompts that the archive lacks. Returns `None` if there is no history.
    fn copy_from(&mut self, history: &mut PromptHistory) -> io::Result<Option<Cursor>> {
        let mut offset = self.file.seek(SeekFrom::End(0))?;
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, &self.file);
        let mut known = KnownPrompts::new(&self.index);
        let from = self.index.source.clone();
        let cursor = source::read(&history.file, &from, |raw, line| {
            if !known.insert(&line, &mut self.index)? {
                return Ok(());
            }
            let completed = match &mut history.project_finder {
                Some(finder) if line.project.is_empty() => {
                    with_project(raw, &line.session, finder.as_mut())
                }
                _ => None,
            };
            let (raw, line) = if let Some(completed) = &completed
                && let Some(line) = PromptLine::parse(completed)
            {
                (&completed[..], line)
            } else {
                (raw, line)
            };
            self.index.add(&line, offset, &self.pastes)?;
            offset += raw.len() as u64 + 1;
            writer.write_all(raw)?;
            writer.write_all(b"\n")
        })?;
        writer.flush()?;
        Ok(cursor)
    }
}

/// The prompts in an archive, by time and key. A prompt that is newer than all of them cannot be there, so they are
/// read from the index only when an older one comes.
struct KnownPrompts {
    keys: HashSet<(i64, u64)>,
    /// The time of the newest prompt in the index, for as long as that has not been read.
    newest_unread: Option<i64>,
}

impl KnownPrompts {
    fn new(index: &Index) -> Self {
        Self {
            keys: HashSet::new(),
            newest_unread: index.newest,
        }
    }

    /// Returns whether the prompt is new.
    fn insert(&mut self, line: &PromptLine, index: &mut Index) -> io::Result<bool> {
        let time = line.time.as_millisecond();
        if self.newest_unread.is_some_and(|newest| time <= newest) {
            self.newest_unread = None;
            index.flush()?;
            index.scan(&[], |entry| {
                self.keys.insert((entry.milliseconds, entry.key));
            })?;
        }
        Ok(self.keys.insert((time, line.key)))
    }
}

/// The line with a `project` field added, if the project of its session can be found.
fn with_project(raw: &[u8], session: &str, finder: &mut dyn ProjectFinder) -> Option<Vec<u8>> {
    let project = json!(finder.project_of(session)?);
    let ending = format!(",\"project\":{project}}}");
    Some([raw.strip_suffix(b"}")?, ending.as_bytes()].concat())
}

/// Fills an empty index from the archive, and makes the archive end with a whole line.
fn reindex(mut file: &File, path: &Path, mut index: Index, pastes: &Pastes) -> io::Result<Index> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
    files::check_form(reader.fill_buf()?, path)?;
    let mut raw = Vec::new();
    let mut offset = 0;
    let mut number = 0;
    while let length @ 1.. = files::read_line(&mut reader, &mut raw)? {
        let is_whole = files::is_whole(&raw);
        number += 1;
        match PromptLine::parse(files::trimmed(&raw)) {
            Some(prompt) => index.add(&prompt, offset, pastes)?,
            None if !is_whole => {
                keep_torn_line(&raw, path)?;
                file.set_len(offset)?;
                break;
            }
            None if files::is_blank(&raw) => {}
            None => index.add_damaged(number),
        }
        if !is_whole {
            file.write_all(b"\n")?;
        }
        offset += length;
    }
    Ok(index)
}

/// A killed sync leaves half a line, which the history has whole. It is kept in case it was something else.
fn keep_torn_line(raw: &[u8], archive: &Path) -> io::Result<()> {
    let path = archive.with_file_name("torn-lines.txt");
    let mut file = files::private().append(true).open(path)?;
    file.write_all(&[raw, b"\n"].concat())?;
    file.sync_data()
}
