//! A cache of one archive: a fixed-size entry for each prompt, and its text in the form that searches compare.
//! Whenever it is missing or out of step, it is made again from the archive.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use kah_proto::sha256_hex;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::files::{self, BUFFER_BYTES};
use super::line::{Line, fold};
use super::pastes::Pastes;
use super::source::{Cursor, Damage};

const FORMAT: u32 = 1;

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
        let state: State =
            serde_json::from_slice(&std::fs::read(path.with_extension("json")).ok()?).ok()?;
        let index = Self::with_files(path, state)
            .ok()
            .filter(|index| index.format == FORMAT && index.stamp == stamp)?;
        let length = |file: &BufWriter<File>| Some(file.get_ref().metadata().ok()?.len());
        let lengths = (length(&index.entries)?, length(&index.text)?);
        (lengths
            == (
                index.prompts.checked_mul(size_of::<Entry>() as u64)?,
                index.text_bytes,
            ))
            .then_some(index)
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
        let open = |extension| {
            Ok::<_, io::Error>(BufWriter::with_capacity(
                BUFFER_BYTES,
                files::private()
                    .append(true)
                    .open(path.with_extension(extension))?,
            ))
        };
        let numbers = state.projects.iter().cloned().zip(0..).collect();
        Ok(Self {
            saved: state.clone(),
            state,
            path: path.into(),
            numbers,
            entries: open("entries")?,
            text: open("text")?,
        })
    }

    /// Also keeps the line's pastes.
    pub fn add(&mut self, line: &Line, offset: u64, pastes: &Pastes) -> io::Result<()> {
        let (state, milliseconds, mut kept) = (&mut self.state, line.time.as_millisecond(), Ok(()));
        let text = fold(&line.whole(|hash| {
            kept = std::mem::replace(&mut kept, Ok(())).and(pastes.keep(hash).map(drop));
            let body = pastes.body(hash);
            state.awaited.extend(
                body.as_ref()
                    .is_none_or(|body| !sha256_hex(body).starts_with(hash))
                    .then(|| hash.into()),
            );
            body
        }));
        kept?;
        let project = self
            .numbers
            .get(&*line.project)
            .copied()
            .unwrap_or_else(|| {
                state.projects.push(line.project.to_string());
                *self
                    .numbers
                    .entry(line.project.to_string())
                    .or_insert(state.projects.len() as u32 - 1)
            });
        let session = if line.session.is_empty() {
            0
        } else {
            xxh3_64(line.session.as_bytes())
        };
        let text_bytes = text.len().try_into().map_err(io::Error::other)?;
        self.entries.write_all(bytemuck::bytes_of(&Entry {
            offset,
            milliseconds,
            key: line.key,
            session,
            project,
            text_bytes,
        }))?;
        self.text.write_all(text.as_bytes())?;
        (state.prompts, state.text_bytes) =
            (state.prompts + 1, state.text_bytes + text.len() as u64);
        state.newest = state.newest.max(Some(milliseconds));
        Ok(())
    }

    pub fn add_damaged(&mut self, line_number: u64) {
        self.state.damage.add(line_number);
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.entries.flush().and_then(|()| self.text.flush())
    }

    /// The archive must be on disk by now.
    pub fn save(&mut self, stamp: String, source: Cursor) -> io::Result<()> {
        (self.state.stamp, self.state.source) = (stamp, source);
        self.flush()?;
        if self.state.prompts != self.saved.prompts {
            self.entries
                .get_ref()
                .sync_data()
                .and_then(|()| self.text.get_ref().sync_data())?;
        }
        if self.state == self.saved {
            Ok(())
        } else {
            files::replace(
                &self.path.with_extension("json"),
                &serde_json::to_vec(&self.state)?,
            )
        }
    }

    /// Visits, in the archive's order, each entry whose text has all of the folded `words`.
    pub fn scan(&self, words: &[Finder], mut visit: impl FnMut(&Entry)) -> io::Result<()> {
        let (mut entries, mut text) = (
            self.entries.get_ref(),
            BufReader::with_capacity(BUFFER_BYTES, self.text.get_ref()),
        );
        entries.rewind().and_then(|()| text.rewind())?;
        let (mut block, mut straddling) = (
            vec![<Entry as bytemuck::Zeroable>::zeroed(); 2048],
            Vec::new(),
        );
        let has_words = |text: &[u8]| words.iter().all(|word| word.find(text).is_some());
        for start in (0..self.prompts).step_by(block.len()) {
            let block = &mut block[..(self.prompts - start).min(2048) as usize];
            entries.read_exact(bytemuck::cast_slice_mut(block))?;
            for entry in &*block {
                if entry.project as usize >= self.projects.len() {
                    return Err(io::Error::other(
                        "its cache is damaged; delete the folder `cache` beside it",
                    ));
                }
                let length = entry.text_bytes as usize;
                let matches = if words.is_empty() {
                    true
                } else if let Some(found) = text.fill_buf()?.get(..length).map(has_words) {
                    text.consume(length);
                    found
                } else {
                    straddling.clear();
                    text.by_ref()
                        .take(length as u64)
                        .read_to_end(&mut straddling)?;
                    has_words(&straddling)
                };
                if matches {
                    visit(entry);
                }
            }
        }
        Ok(())
    }
}
