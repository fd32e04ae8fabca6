//! A Markdown file for each project and day.

use std::collections::{BTreeMap, btree_map};
use std::io::{self, Read, Write};
use std::path::Path;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use kah_proto::text::fenced;
use kah_proto::{Agent, IoContext, Result};
use serde::Serialize;

use super::query::{Filter, Prompt};
use super::{History, files};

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
    report: Exported,
}

pub fn export(history: &History, filter: &Filter, folder: &Path) -> Result<Exported> {
    let (hits, zone) = (history.find(filter)?, TimeZone::system());
    let conditions: Vec<_> = filter
        .texts
        .iter()
        .map(|text| format!("{text:?}"))
        .chain(filter.agent.map(|agent| agent.to_string()))
        .collect();
    let partial = (!conditions.is_empty()).then(|| format!("{PARTIAL} {}\n\n", conditions.join(", ")));
    let report = Exported { folder: folder.display().to_string(), prompts: hits.len(), ..Exported::default() };
    let mut writer = Writer { folder, partial, report };
    let mut open = BTreeMap::<(Date, String), String>::new();
    history.read(&hits, |prompt| {
        let time = zone.to_datetime(prompt.time);
        // A clock that is set back can return to the day before, but no further.
        while let Some(finished) =
            open.first_entry().filter(|first| first.key().0.tomorrow().is_ok_and(|next| next < time.date()))
        {
            writer.write(finished)?;
        }
        *open.entry((time.date(), prompt.project.name.clone())).or_default() += &section(&prompt, time);
        Ok(())
    })?;
    while let Some(finished) = open.first_entry() {
        writer.write(finished)?;
    }
    Ok(writer.report)
}

fn section(prompt: &Prompt, time: jiff::civil::DateTime) -> String {
    let session: String = prompt.session.chars().filter(|c| c.is_alphanumeric() || *c == '-').take(8).collect();
    let session = if session.is_empty() { "unknown" } else { &session };
    let agent = if prompt.agent == Agent::Claude { String::new() } else { format!(" | {}", prompt.agent) };
    // Prose stays prose. What a viewer could take for a heading, a tag or an image is fenced.
    let is_prose =
        !prompt.text.contains(['\n', '\r', '<', '[']) && !prompt.text.trim_start().starts_with(['#', '`', '~']);
    let text = if is_prose { format!("{}\n", prompt.text) } else { fenced("", prompt.text) };
    format!("## {:02}:{:02} | session: {session}{agent}\n{text}\n", time.hour(), time.minute())
}

impl Writer<'_> {
    fn write(&mut self, day: btree_map::OccupiedEntry<(Date, String), String>) -> Result<()> {
        let ((date, project), sections) = day.remove_entry();
        let title = format!("# {project} -- {date}\n\n");
        let text = [&title, self.partial.as_deref().unwrap_or_default(), &sections].concat();
        let mut path = self.folder.join(project).join(format!("{date}.md"));
        let mut write = || {
            let present = start_of(&path, title.len() + PARTIAL.len())?.filter(|start| !start.is_empty());
            if present.as_ref().is_some_and(|start| !start.starts_with(title.trim_end().as_bytes())) {
                return Err(io::Error::other(
                    "another file is there, which is no export; move it, or choose another --out",
                ));
            }
            if self.partial.is_some() && present.is_some_and(|start| !start.ends_with(PARTIAL.as_bytes())) {
                path.set_extension("filtered.md");
                self.report.beside_full_exports += 1;
            }
            save(&path, text.as_bytes())
        };
        self.report.files += write().map(|()| 1).cannot(format_args!("write {}", path.display()))?;
        Ok(())
    }
}

/// `None` if there is no such file.
fn start_of(path: &Path, length: usize) -> io::Result<Option<Vec<u8>>> {
    let mut start = Vec::with_capacity(length);
    match std::fs::File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened?.take(length as u64).read_to_end(&mut start).map(|_| Some(start)),
    }
}

/// An unchanged file keeps its time. Nothing is synced: the archive can give it all again.
fn save(path: &Path, text: &[u8]) -> io::Result<()> {
    let create = || files::private().create_new(true).open(path);
    match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            path.parent().map_or(Ok(()), files::create_folder).and_then(|()| create())
        }
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            if start_of(path, text.len() + 1)?.is_some_and(|present| present == text) {
                return Ok(());
            }
            std::fs::remove_file(path).and_then(|()| create())
        }
        created => created,
    }?
    .write_all(text)
}
