//! A Markdown file for each project and day.

use std::collections::{BTreeMap, btree_map};
use std::io::{self, Write};
use std::path::Path;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use kah_proto::text::fenced;
use kah_proto::{IoContext, Result};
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
    let hits = history.find(filter)?;
    let zone = TimeZone::system();
    let report = Exported {
        folder: folder.display().to_string(),
        prompts: hits.len(),
        ..Exported::default()
    };
    let exports = Exports::noted_in(history.folder.join("cache").join("exported"));
    let mut writer = Writer {
        folder,
        partial: partial_notice(filter),
        force,
        exports,
        report,
    };
    // The text so far of each day and project whose file is not written yet.
    let mut open = BTreeMap::<(Date, String), String>::new();
    history.read(&hits, |prompt| {
        let time = zone.to_datetime(prompt.time);
        while let Some(oldest) = open.first_entry()
            && is_finished(oldest.key().0, time.date())
        {
            writer.write(oldest)?;
        }
        let key = (time.date(), prompt.project.name.clone());
        *open.entry(key).or_default() += &section(&prompt, time);
        Ok(())
    })?;
    while let Some(finished) = open.first_entry() {
        writer.write(finished)?;
    }
    Ok(writer.report)
}

/// `None` if the filter takes whole days of whole projects.
fn partial_notice(filter: &Filter) -> Option<String> {
    let mut conditions = Vec::new();
    for text in &filter.texts {
        conditions.push(format!("{text:?}"));
    }
    if let Some(agent) = filter.agent {
        conditions.push(agent.to_string());
    }
    if conditions.is_empty() {
        return None;
    }
    Some(format!("{PARTIAL} {}\n\n", conditions.join(", ")))
}

/// Whether no more prompts of `day` can come. A clock that is set back can return to the day before, but no further.
fn is_finished(day: Date, today: Date) -> bool {
    day.tomorrow().is_ok_and(|next| next < today)
}

/// One prompt with its heading.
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
    let agent = if prompt.is_named_in_exports {
        format!(" | {}", prompt.agent)
    } else {
        String::new()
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
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            files::create_folder(path.parent().ok_or(error)?)?;
            create()?
        }
        created => created?,
    };
    file.write_all(text)
}
