//! A cache of one archive: a fixed-size entry for each prompt, and its text in the form that searches compare.
//! Whenever it is missing or out of step, it is made again from the archive.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use bytemuck::Zeroable;
use kah_proto::sha256_hex;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::files::{self, BUFFER_BYTES};
use super::fold;
use super::pastes::Pastes;
use super::source::{Cursor, Damage};
use crate::clients::PromptLine;

const FORMAT: u32 = 1;
/// How many entries a scan reads at a time.
const BLOCK_ENTRIES: usize = 2048;

/// One prompt in the `.entries` file. Its text follows that of the entry before it in the `.text` file.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Entry {
    /// Where its line starts in the archive.
    pub offset: u64,
    pub milliseconds: i64,
    pub key: u64,
    /// A hash of the id, or 0 where there is none.
    pub session: u64,
    pub project: u32,
    text_bytes: u32,
}

/// The content of the `.json` file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    format: u32,
    /// The archive's, when it was last indexed.
    pub stamp: String,
    pub prompts: u64,
    text_bytes: u64,
    pub newest: Option<i64>,
    pub projects: Vec<String>,
    /// Pastes that the archive names and does not have whole.
    pub awaited: BTreeSet<String>,
    pub damage: Damage,
    pub source: Cursor,
}

pub struct Index {
    state: State,
    saved: State,
    path: PathBuf,
    /// The position of each path in `state.projects`.
    numbers: HashMap<String, u32>,
    entries: BufWriter<File>,
    text: BufWriter<File>,
}

impl std::ops::Deref for Index {
    type Target = State;
    fn deref(&self) -> &State {
        &self.state
    }
}

impl Index {
    /// `None` unless it is whole, and of the archive with this `stamp`.
    pub fn open(path: &Path, stamp: &str) -> Option<Self> {
        let bytes = std::fs::read(path.with_extension("json")).ok()?;
        let state: State = serde_json::from_slice(&bytes).ok()?;
        if state.format != FORMAT || state.stamp != stamp {
            return None;
        }
        let index = Self::with_files(path, state).ok()?;
        let entry_bytes = index.prompts.checked_mul(size_of::<Entry>() as u64)?;
        if length(&index.entries)? != entry_bytes || length(&index.text)? != index.text_bytes {
            return None;
        }
        Some(index)
    }

    /// The old files are removed and not emptied, since another command may still be reading them.
    pub fn create(path: &Path) -> io::Result<Self> {
        for extension in ["json", "entries", "text"] {
            let _ = std::fs::remove_file(path.with_extension(extension));
        }
        Self::with_files(
            path,
            State {
                format: FORMAT,
                ..State::default()
            },
        )
    }

    fn with_files(path: &Path, state: State) -> io::Result<Self> {
        let numbers = state.projects.iter().cloned().zip(0..).collect();
        Ok(Self {
            saved: state.clone(),
            state,
            path: path.into(),
            numbers,
            entries: open_to_append(&path.with_extension("entries"))?,
            text: open_to_append(&path.with_extension("text"))?,
        })
    }

    /// Also keeps the line's pastes.
    pub fn add(&mut self, line: &PromptLine, offset: u64, pastes: &Pastes) -> io::Result<()> {
        let text = self.searched_text(line, pastes)?;
        let session = match &*line.session {
            "" => 0,
            id => xxh3_64(id.as_bytes()),
        };
        let entry = Entry {
            offset,
            milliseconds: line.time.as_millisecond(),
            key: line.key,
            session,
            project: self.project_number(&line.project),
            text_bytes: text.len().try_into().map_err(io::Error::other)?,
        };
        self.entries.write_all(bytemuck::bytes_of(&entry))?;
        self.text.write_all(text.as_bytes())?;
        self.state.prompts += 1;
        self.state.text_bytes += text.len() as u64;
        self.state.newest = self.state.newest.max(Some(entry.milliseconds));
        Ok(())
    }

    /// The folded prompt with its pastes. Each paste is copied to the archive, and noted if it is not whole yet.
    fn searched_text(&mut self, line: &PromptLine, pastes: &Pastes) -> io::Result<String> {
        let mut failure = None;
        let whole = line.whole(|hash| {
            if let Err(error) = pastes.keep(hash) {
                failure.get_or_insert(error);
            }
            let body = pastes.body(hash);
            let is_whole = body
                .as_ref()
                .is_some_and(|body| sha256_hex(body).starts_with(hash));
            if !is_whole {
                self.state.awaited.insert(hash.into());
            }
            body
        });
        match failure {
            Some(error) => Err(error),
            None => Ok(fold(&whole)),
        }
    }

    fn project_number(&mut self, path: &str) -> u32 {
        if let Some(&number) = self.numbers.get(path) {
            return number;
        }
        let number = self.state.projects.len() as u32;
        self.state.projects.push(path.into());
        self.numbers.insert(path.into(), number);
        number
    }

    pub fn add_damaged(&mut self, line_number: u64) {
        self.state.damage.add(line_number);
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.entries.flush()?;
        self.text.flush()
    }

    /// The archive must be on disk before this is called.
    pub fn save(&mut self, stamp: String, source: Cursor) -> io::Result<()> {
        self.state.stamp = stamp;
        self.state.source = source;
        self.flush()?;
        if self.state.prompts != self.saved.prompts {
            self.entries.get_ref().sync_data()?;
            self.text.get_ref().sync_data()?;
        }
        if self.state == self.saved {
            return Ok(());
        }
        let bytes = serde_json::to_vec(&self.state)?;
        files::replace(&self.path.with_extension("json"), &bytes)
    }

    /// Visits, in the archive's order, each entry whose text has all of the folded `words`.
    pub fn scan(&self, words: &[Finder], mut visit: impl FnMut(&Entry)) -> io::Result<()> {
        let mut entries = self.entries.get_ref();
        let mut text = BufReader::with_capacity(BUFFER_BYTES, self.text.get_ref());
        entries.rewind()?;
        text.rewind()?;
        let mut block = vec![Entry::zeroed(); BLOCK_ENTRIES];
        for start in (0..self.prompts).step_by(BLOCK_ENTRIES) {
            block.truncate((self.prompts - start) as usize);
            entries.read_exact(bytemuck::cast_slice_mut(&mut block))?;
            for entry in &block {
                if entry.project as usize >= self.projects.len() {
                    return Err(io::Error::other(
                        "its cache is damaged; delete the folder `cache` beside it",
                    ));
                }
                if words.is_empty() || next_text_has(words, &mut text, entry.text_bytes)? {
                    visit(entry);
                }
            }
        }
        Ok(())
    }
}

/// Reads `length` bytes, and returns whether they have all of the `words`.
fn next_text_has(words: &[Finder], reader: &mut impl BufRead, length: u32) -> io::Result<bool> {
    let has_words = |text: &[u8]| words.iter().all(|word| word.find(text).is_some());
    // Most texts lie inside the reader's buffer, and need no copy.
    if let Some(text) = reader.fill_buf()?.get(..length as usize) {
        let found = has_words(text);
        reader.consume(length as usize);
        return Ok(found);
    }
    let mut text = Vec::new();
    reader.take(length.into()).read_to_end(&mut text)?;
    Ok(has_words(&text))
}

fn open_to_append(path: &Path) -> io::Result<BufWriter<File>> {
    let file = files::private().append(true).open(path)?;
    Ok(BufWriter::with_capacity(BUFFER_BYTES, file))
}

fn length(file: &BufWriter<File>) -> Option<u64> {
    Some(file.get_ref().metadata().ok()?.len())
}
