//! Choosing prompts, counting them and reading them.

use std::collections::HashSet;
use std::io::{self, BufReader, Seek};
use std::ops::Range;

use jiff::Timestamp;
use kah_proto::{Agent, IoContext, Result};
use memchr::memmem::Finder;
use serde::Serialize;

use super::index::Entry;
use super::line::Line;
pub use super::line::fold;
use super::{History, Project, files};

pub struct Filter {
    pub project: Option<String>,
    pub agent: Option<Agent>,
    /// In milliseconds.
    pub times: Range<i64>,
    /// A prompt must hold each of these.
    pub texts: Vec<String>,
}

/// Ordered by time, then as archived.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub milliseconds: i64,
    agent: Agent,
    offset: u64,
    pub project: u32,
}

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
}

impl History {
    /// `visit` also gets the prompt's place in `projects`.
    fn scan(&self, filter: &Filter, mut visit: impl FnMut(Agent, usize, &Entry)) -> Result<()> {
        let part = fold(filter.project.as_deref().unwrap_or_default());
        let is_wanted = |project: &Project| {
            fold(if part.contains(['/', '\\']) {
                &project.path
            } else {
                &project.name
            })
            .contains(&part)
        };
        let wanted: Vec<_> = self.projects.iter().map(is_wanted).collect();
        let words: Vec<_> = filter
            .texts
            .iter()
            .map(|text| Finder::new(&fold(text)).into_owned())
            .collect();
        for (archive, places) in self
            .archives
            .iter()
            .filter(|(archive, _)| filter.agent.is_none_or(|agent| agent == archive.agent))
        {
            let scanned = archive.index.scan(&words, |entry| {
                let project = places[entry.project as usize];
                if wanted[project] && filter.times.contains(&entry.milliseconds) {
                    visit(archive.agent, project, entry);
                }
            });
            scanned.cannot(format_args!("read {}", archive.path.display()))?;
        }
        Ok(())
    }

    /// The busiest project first.
    pub fn summarise(&self, filter: &Filter) -> Result<Vec<Summary<'_>>> {
        let empty = |project| {
            (
                Summary {
                    project,
                    prompts: 0,
                    sessions: 0,
                    span: [i64::MAX, i64::MIN],
                },
                0,
                HashSet::new(),
            )
        };
        let mut all: Vec<_> = self.projects.iter().map(empty).collect();
        self.scan(filter, |_, project, entry| {
            let (summary, last_session, sessions) = &mut all[project];
            summary.prompts += 1;
            summary.span = [
                summary.span[0].min(entry.milliseconds),
                summary.span[1].max(entry.milliseconds),
            ];
            if entry.session != 0 && std::mem::replace(last_session, entry.session) != entry.session
            {
                summary.sessions += usize::from(sessions.insert(entry.session));
            }
        })?;
        let mut summaries: Vec<_> = all
            .into_iter()
            .map(|(summary, ..)| summary)
            .filter(|summary| summary.prompts > 0)
            .collect();
        summaries.sort_by_key(|summary| std::cmp::Reverse(summary.prompts));
        Ok(summaries)
    }

    /// Oldest first.
    pub fn find(&self, filter: &Filter) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        self.scan(filter, |agent, project, entry| {
            hits.push(Hit {
                milliseconds: entry.milliseconds,
                agent,
                offset: entry.offset,
                project: project as u32,
            });
        })?;
        hits.sort_unstable();
        Ok(hits)
    }

    pub fn read(&self, hits: &[Hit], mut visit: impl FnMut(Prompt) -> Result<()>) -> Result<()> {
        // Each with its position, so that neighbouring lines cost one read.
        let mut readers: Vec<_> = self
            .archives
            .iter()
            .map(|(archive, _)| (BufReader::with_capacity(4096, &archive.file), None))
            .collect();
        let mut raw = Vec::new();
        for hit in hits {
            let (reader, position) = &mut readers[hit.agent as usize];
            let moved = match *position {
                Some(position) => reader.seek_relative(hit.offset.wrapping_sub(position) as i64),
                None => reader.seek(io::SeekFrom::Start(hit.offset)).map(drop),
            };
            let line = moved
                .and_then(|()| files::read_line(reader, &mut raw))
                .and_then(|length| {
                    *position = Some(hit.offset + length);
                    let line = Line::parse(files::trimmed(&raw))
                        .filter(|line| line.time.as_millisecond() == hit.milliseconds);
                    line.ok_or_else(|| {
                        io::Error::other(
                            "it does not match its cache; delete the folder `cache` beside it",
                        )
                    })
                });
            let line = line.cannot(format_args!(
                "read {}",
                self.archives[hit.agent as usize].0.path.display()
            ))?;
            let (project, text) = (
                &self.projects[hit.project as usize],
                line.whole(|hash| self.pastes.body(hash)),
            );
            visit(Prompt {
                agent: hit.agent,
                project,
                session: &line.session,
                time: line.time,
                text: &text,
            })?;
        }
        Ok(())
    }
}
