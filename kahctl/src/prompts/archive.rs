//! One client's archive, and bringing it up to date. Only the archive itself says what has been copied, so a sync
//! that was killed, or a cache that was deleted, loses and repeats nothing.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use kah_proto::Agent;
use serde::Serialize;

use super::codex;
use super::files::{self, BUFFER_BYTES};
use super::index::Index;
use super::line::Line;
use super::pastes::Pastes;
use super::source::{self, Damage};

pub struct Archive {
    pub agent: Agent,
    pub path: PathBuf,
    pub file: File,
    pub index: Index,
}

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
        history: &Path,
        folder: &Path,
        pastes: &Pastes,
    ) -> io::Result<(Self, SyncReport)> {
        let path = folder.join(if agent == Agent::Claude {
            "archive.jsonl"
        } else {
            "codex-archive.jsonl"
        });
        let (file, cache) = (
            files::private().open(&path)?,
            folder.join("cache").join(agent.name()),
        );
        let index = match Index::open(&cache, &files::stamp(&file.metadata()?)) {
            Some(index) if !pastes.keep_late(&index.awaited)? => index,
            _ => reindex(&file, &path, Index::create(&cache)?, pastes)?,
        };
        let mut archive = Self {
            agent,
            path,
            file,
            index,
        };
        let before = archive.index.prompts;
        let cursor = archive.copy_from(history, pastes)?;
        let (history_found, cursor) = (cursor.is_some(), cursor.unwrap_or_default());
        let stamp = files::stamp(&archive.file.metadata()?);
        if stamp != archive.index.stamp {
            archive
                .file
                .sync_data()
                .and_then(|()| files::sync_parent(&archive.path))?;
        }
        archive.index.save(stamp, cursor)?;
        let report = SyncReport {
            agent,
            history: history.display().to_string(),
            history_found,
            archive: archive.path.display().to_string(),
            new_prompts: archive.index.prompts - before,
            total_prompts: archive.index.prompts,
            damaged_in_history: archive.index.source.damage,
            damaged_in_archive: archive.index.damage,
        };
        Ok((archive, report))
    }

    fn copy_from(&mut self, history: &Path, pastes: &Pastes) -> io::Result<Option<source::Cursor>> {
        let mut offset = self.file.seek(SeekFrom::End(0))?;
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, &self.file);
        let (index, mut sessions) = (&mut self.index, codex::Sessions::beside(history));
        // A prompt that is newer than all in the archive cannot be there, so its keys are read only for an older one.
        let (mut known, mut unread_up_to) = (HashSet::new(), index.newest);
        let cursor = source::read(history, &index.source.clone(), |raw, line| {
            if unread_up_to
                .take_if(|newest| line.time.as_millisecond() <= *newest)
                .is_some()
            {
                index.flush()?;
                index.scan(&[], |entry| {
                    _ = known.insert((entry.milliseconds, entry.key))
                })?;
            }
            if !known.insert((line.time.as_millisecond(), line.key)) {
                return Ok(());
            }
            let lacks_project = self.agent == Agent::Codex && line.project.is_empty();
            let placed = lacks_project
                .then(|| sessions.with_project(raw, &line.session))
                .flatten();
            let (raw, line) = placed
                .as_deref()
                .and_then(|placed| Some((placed, Line::parse(placed)?)))
                .unwrap_or((raw, line));
            index.add(&line, offset, pastes)?;
            offset += raw.len() as u64 + 1;
            writer.write_all(raw).and_then(|()| writer.write_all(b"\n"))
        })?;
        writer.flush().map(|()| cursor)
    }
}

fn reindex(mut file: &File, path: &Path, mut index: Index, pastes: &Pastes) -> io::Result<Index> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
    files::check_form(reader.fill_buf()?, path)?;
    let (mut raw, mut offset, mut number) = (Vec::new(), 0, 0);
    while let length @ 1.. = files::read_line(&mut reader, &mut raw)? {
        let (line, is_whole) = (
            files::trimmed(&raw),
            raw.last().is_none_or(|&end| end == b'\n'),
        );
        number += 1;
        match Line::parse(line) {
            Some(prompt) => index.add(&prompt, offset, pastes)?,
            // A killed sync left this, and the history has it whole. In case it was something else, it is kept.
            None if !is_whole => {
                let mut torn = files::private()
                    .append(true)
                    .open(path.with_file_name("torn-lines.txt"))?;
                torn.write_all(&[&raw[..], b"\n"].concat())
                    .and_then(|()| torn.sync_data())?;
                return file.set_len(offset).map(|()| index);
            }
            None if line.is_empty() && !raw.is_empty() => {}
            None => index.add_damaged(number),
        }
        if !is_whole {
            file.write_all(b"\n")?;
        }
        offset += length;
    }
    Ok(index)
}
