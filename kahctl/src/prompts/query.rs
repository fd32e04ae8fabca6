//! Choosing prompts, counting them and reading them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::ops::Range;

use jiff::Timestamp;
use kah_proto::{Agent, IoContext, Result};
use memchr::memmem::Finder;
use serde::Serialize;

use super::index::Entry;
use super::{History, Project, files, fold};
use crate::clients::PromptLine;

/// Which prompts a command is about.
pub struct Filter {
    /// A part of the project's name, or of its path if this has a slash.
    pub project: Option<String>,
    pub agent: Option<Agent>,
    /// In milliseconds.
    pub times: Range<i64>,
    /// A prompt must hold each of these.
    pub texts: Vec<String>,
}

/// Where a matching prompt is. Hits are ordered by time, then as archived.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub milliseconds: i64,
    /// A position in the list of archives.
    archive: u32,
    offset: u64,
    project: u32,
}

/// The matching prompts of one project.
pub struct Summary<'a> {
    pub project: &'a Project,
    pub prompts: u64,
    pub sessions: usize,
    /// The times of the first and last prompt.
    pub span: [i64; 2],
}

#[derive(Serialize)]
pub struct Prompt<'a> {
    pub agent: Agent,
    #[serde(flatten)]
    pub project: &'a Project,
    pub session: &'a str,
    pub time: Timestamp,
    /// With its pastes in place.
    pub text: &'a str,
    #[serde(skip)]
    pub is_named_in_exports: bool,
}

impl Filter {
    fn allows_project(&self, project: &Project) -> bool {
        let Some(part) = &self.project else {
            return true;
        };
        let whole = if part.contains(['/', '\\']) {
            &project.path
        } else {
            &project.name
        };
        fold(whole).contains(&fold(part))
    }
}

/// Counts the prompts of one project.
struct Tally<'a> {
    summary: Summary<'a>,
    sessions: HashSet<u64>,
    /// Most prompts are of the same session as the one before, which saves a look in `sessions`.
    last_session: u64,
}

impl<'a> Tally<'a> {
    fn new(project: &'a Project) -> Self {
        let summary = Summary {
            project,
            prompts: 0,
            sessions: 0,
            span: [i64::MAX, i64::MIN],
        };
        Self {
            summary,
            sessions: HashSet::new(),
            last_session: 0,
        }
    }

    fn add(&mut self, entry: &Entry) {
        self.summary.prompts += 1;
        let [first, last] = self.summary.span;
        self.summary.span = [first.min(entry.milliseconds), last.max(entry.milliseconds)];
        if entry.session != 0 && entry.session != self.last_session {
            self.last_session = entry.session;
            self.sessions.insert(entry.session);
            self.summary.sessions = self.sessions.len();
        }
    }
}

/// Reads the lines of one archive. It knows its position, so that neighbouring lines cost one read.
struct LineReader<'a> {
    reader: BufReader<&'a File>,
    position: Option<u64>,
    raw: Vec<u8>,
}

impl<'a> LineReader<'a> {
    fn new(file: &'a File) -> Self {
        Self {
            reader: BufReader::with_capacity(4096, file),
            position: None,
            raw: Vec::new(),
        }
    }

    fn read(&mut self, hit: &Hit) -> io::Result<PromptLine<'_>> {
        if let Some(position) = self.position {
            let distance = hit.offset.wrapping_sub(position) as i64;
            self.reader.seek_relative(distance)?;
        } else {
            self.reader.seek(io::SeekFrom::Start(hit.offset))?;
        }
        let length = files::read_line(&mut self.reader, &mut self.raw)?;
        self.position = Some(hit.offset + length);
        match PromptLine::parse(files::trimmed(&self.raw)) {
            Some(line) if line.time.as_millisecond() == hit.milliseconds => Ok(line),
            _ => Err(io::Error::other(
                "it does not match its cache; delete the folder `cache` beside it",
            )),
        }
    }
}

impl History {
    fn scan(&self, filter: &Filter, mut visit: impl FnMut(Hit, &Entry)) -> Result<()> {
        let mut is_wanted = Vec::new();
        for project in &self.projects {
            is_wanted.push(filter.allows_project(project));
        }
        let mut words = Vec::new();
        for text in &filter.texts {
            words.push(Finder::new(&fold(text)).into_owned());
        }
        for (number, archive) in self.archives.iter().enumerate() {
            if filter.agent.is_some_and(|agent| agent != archive.agent) {
                continue;
            }
            let scanned = archive.index.scan(&words, |entry| {
                let project = archive.project_indexes[entry.project as usize];
                if is_wanted[project] && filter.times.contains(&entry.milliseconds) {
                    let hit = Hit {
                        milliseconds: entry.milliseconds,
                        archive: number as u32,
                        offset: entry.offset,
                        project: project as u32,
                    };
                    visit(hit, entry);
                }
            });
            scanned.cannot(format_args!("read {}", archive.path.display()))?;
        }
        Ok(())
    }

    /// The busiest project first.
    pub fn summarise(&self, filter: &Filter) -> Result<Vec<Summary<'_>>> {
        let mut tallies: Vec<_> = self.projects.iter().map(Tally::new).collect();
        self.scan(filter, |hit, entry| {
            tallies[hit.project as usize].add(entry)
        })?;
        let mut summaries: Vec<_> = tallies.into_iter().map(|tally| tally.summary).collect();
        summaries.retain(|summary| summary.prompts > 0);
        summaries.sort_by_key(|summary| std::cmp::Reverse(summary.prompts));
        Ok(summaries)
    }

    /// Oldest first.
    pub fn find(&self, filter: &Filter) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        self.scan(filter, |hit, _| hits.push(hit))?;
        hits.sort_unstable();
        Ok(hits)
    }

    pub fn read(&self, hits: &[Hit], mut visit: impl FnMut(Prompt) -> Result<()>) -> Result<()> {
        let mut readers = Vec::new();
        for archive in &self.archives {
            readers.push(LineReader::new(&archive.file));
        }
        for hit in hits {
            let archive = &self.archives[hit.archive as usize];
            let line = readers[hit.archive as usize]
                .read(hit)
                .cannot(format_args!("read {}", archive.path.display()))?;
            visit(Prompt {
                agent: archive.agent,
                project: &self.projects[hit.project as usize],
                session: &line.session,
                time: line.time,
                text: &line.whole(|hash| archive.pastes.body(hash)),
                is_named_in_exports: archive.is_named_in_exports,
            })?;
        }
        Ok(())
    }
}
