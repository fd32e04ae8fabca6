//! A Markdown file for each project and day.

use std::collections::{BTreeMap, btree_map};
use std::io::{self, Write};
use std::path::Path;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use kah_proto::text::fenced;
use kah_proto::{Agent, IoContext, Result};
use serde::Serialize;

use super::query::{Filter, Prompt};
use super::{History, files};
use crate::overwrite::{self, Exports};

/// Starts the third line of a file that has only some of its day's prompts.
const PARTIAL: &str = "Filtered export:";

#[derive(Default, Serialize)]
pub struct Exported {
    pub folder: String,
    pub prompts: usize,
    pub files: usize,
    /// How many are named `<day>.filtered.md`, because a full export has the plain name.
    pub beside_full_exports: usize,
}

struct Writer<'a> {
    folder: &'a Path,
    /// What the files say of the filter, if it can leave out some of a day's prompts.
    partial: Option<String>,
    force: bool,
    exports: Exports,
    report: Exported,
}

pub fn export(history: &History, filter: &Filter, folder: &Path, force: bool) -> Result<Exported> {
    let (hits, zone) = (history.find(filter)?, TimeZone::system());
    let conditions: Vec<_> = filter
        .texts
        .iter()
        .map(|text| format!("{text:?}"))
        .chain(filter.agent.map(|agent| agent.to_string()))
        .collect();
    let partial =
        (!conditions.is_empty()).then(|| format!("{PARTIAL} {}\n\n", conditions.join(", ")));
    let report = Exported {
        folder: folder.display().to_string(),
        prompts: hits.len(),
        ..Exported::default()
    };
    let exports = Exports::noted_in(history.folder.join("cache").join("exported"));
    let mut writer = Writer {
        folder,
        partial,
        force,
        exports,
        report,
    };
    let mut open = BTreeMap::<(Date, String), String>::new();
    history.read(&hits, |prompt| {
        let time = zone.to_datetime(prompt.time);
        // A clock that is set back can return to the day before, but no further.
        while let Some(finished) = open.first_entry().filter(|first| {
            first
                .key()
                .0
                .tomorrow()
                .is_ok_and(|next| next < time.date())
        }) {
            writer.write(finished)?;
        }
        *open
            .entry((time.date(), prompt.project.name.clone()))
            .or_default() += &section(&prompt, time);
        Ok(())
    })?;
    while let Some(finished) = open.first_entry() {
        writer.write(finished)?;
    }
    Ok(writer.report)
}

fn section(prompt: &Prompt, time: jiff::civil::DateTime) -> String {
    let session: String = prompt
        .session
        .chars()
        .filter(|c| c.is_alphanumeric() || *c == '-')
        .take(8)
        .collect();
    let session = if session.is_empty() {
        "unknown"
    } else {
        &session
    };
    let agent = if prompt.agent == Agent::Claude {
        String::new()
    } else {
        format!(" | {}", prompt.agent)
    };
    // Prose stays prose. What a viewer could take for a heading, a tag or an image is fenced.
    let is_prose = !prompt.text.contains(['\n', '\r', '<', '['])
        && !prompt.text.trim_start().starts_with(['#', '`', '~']);
    let text = if is_prose {
        format!("{}\n", prompt.text)
    } else {
        fenced("", prompt.text)
    };
    format!(
        "## {:02}:{:02} | session: {session}{agent}\n{text}\n",
        time.hour(),
        time.minute()
    )
}

impl Writer<'_> {
    fn write(&mut self, day: btree_map::OccupiedEntry<(Date, String), String>) -> Result<()> {
        let ((date, project), sections) = day.remove_entry();
        let title = format!("# {project} -- {date}\n\n");
        let text = [
            &title,
            self.partial.as_deref().unwrap_or_default(),
            &sections,
        ]
        .concat();
        let mut path = self.folder.join(project).join(format!("{date}.md"));
        let mut present = content_of(&path)?;
        let is_full_export = |text: &Vec<u8>| {
            !text.is_empty() && !text.starts_with([&title, PARTIAL].concat().as_bytes())
        };
        if self.partial.is_some() && present.as_ref().is_some_and(is_full_export) {
            path.set_extension("filtered.md");
            present = content_of(&path)?;
            self.report.beside_full_exports += 1;
        }
        self.report.files += 1;
        match &present {
            // An unchanged file keeps its time.
            Some(present) if present == text.as_bytes() => return Ok(()),
            Some(present) if !self.force && !self.exports.may_replace(present, text.as_bytes()) => {
                return Err(overwrite::refusal(&path));
            }
            _ => {}
        }
        self.exports.note(text.as_bytes());
        save(&path, text.as_bytes(), present.is_some())
            .cannot(format_args!("write {}", path.display()))
    }
}

/// `None` if there is no such file.
fn content_of(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read
            .map(Some)
            .cannot(format_args!("read {}", path.display())),
    }
}

/// Nothing is synced: the archive can give it all again.
fn save(path: &Path, text: &[u8], exists: bool) -> io::Result<()> {
    if exists {
        std::fs::remove_file(path)?;
    }
    let create = || files::private().create_new(true).open(path);
    let mut file = match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => path
            .parent()
            .map_or(Ok(()), files::create_folder)
            .and_then(|()| create())?,
        created => created?,
    };
    file.write_all(text)
}
