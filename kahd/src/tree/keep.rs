//! Making a snapshot restorable: finding its content in Git, and copying what fits in the budget.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use kah_proto::{IoContext, Result};
use rayon::prelude::*;

use super::contents::{open_folder, read_now, with_other_line_ends};
use super::git::{Blobs, Committed};
use super::{
    File, Kind, LARGEST_COPY, Snapshot, Source, Vault, Workspace, background_threads, join, names,
};
use crate::globs::Globs;

/// By folder, the places of some of its files.
type Chosen = BTreeMap<String, Vec<usize>>;
/// A folder, and where the content of some of its files is.
type Sources = (String, Vec<(usize, Source)>);

impl Workspace {
    /// Copies at most `budget` bytes: planned files first, then the smallest. The rest stays only hashed.
    pub fn keep_content(
        &self,
        snapshot: &mut Snapshot,
        vault: &dyn Vault,
        budget: u64,
    ) -> Result<()> {
        let planned = Globs::new(&snapshot.header.planned)?;
        let threads = background_threads()?;

        let in_git = threads.install(|| {
            let find = |blobs: &mut Blobs, (folder, places)| {
                self.find_in_git(blobs, snapshot, folder, places)
            };
            by_folder(snapshot.keepable())
                .into_par_iter()
                .map_init(|| Blobs::new(&self.root), find)
                .collect()
        });
        snapshot
            .note_sources(in_git)
            .cannot("compare the tree with Git")?;

        let copied = threads.install(|| {
            let copy = |(folder, places)| self.copy(snapshot, vault, folder, places);
            snapshot
                .within_budget(&planned, budget)
                .into_par_iter()
                .map(copy)
                .collect()
        });
        snapshot
            .note_sources(copied)
            .cannot("copy the files that Git does not hold")
    }

    fn find_in_git(
        &self,
        blobs: &mut Blobs,
        snapshot: &Snapshot,
        folder: String,
        places: Vec<usize>,
    ) -> io::Result<Sources> {
        let files = &snapshot.folders[&folder].files;
        let inside = join(&folder, "file");
        let committed = blobs.committed_in(snapshot.repository_of(&inside), &folder);
        let (Some(committed), Ok(directory)) = (committed, open_folder(&self.root, &folder)) else {
            return Ok((folder, Vec::new()));
        };
        let mut sources = Vec::new();
        for place in places {
            self.go_on()?;
            let Some(blob) = committed.get(&files[place].name) else {
                continue;
            };
            if read_now(&directory, &files[place])
                .is_some_and(|content| can_be_had_from(blob, &content))
            {
                sources.push((place, Source::Git(blob.id.to_string().into())));
            }
        }
        Ok((folder, sources))
    }

    fn copy(
        &self,
        snapshot: &Snapshot,
        vault: &dyn Vault,
        folder: String,
        places: Vec<usize>,
    ) -> io::Result<Sources> {
        let files = &snapshot.folders[&folder].files;
        let Ok(directory) = open_folder(&self.root, &folder) else {
            return Ok((folder, Vec::new()));
        };
        let mut sources = Vec::new();
        for place in places {
            self.go_on()?;
            if let Some(content) = read_now(&directory, &files[place]) {
                sources.push((place, vault.put(&content)?));
            }
        }
        Ok((folder, sources))
    }
}

/// Mixed line ends do not survive the way there and back, so such a file is copied.
fn can_be_had_from(blob: &Committed, content: &[u8]) -> bool {
    if blob.is(content) {
        return true;
    }
    let converted = with_other_line_ends(content);
    blob.is(&converted) && with_other_line_ends(&converted) == content
}

impl Snapshot {
    /// The files that are not known to be in Git and may be copied, each with its folder and its place in that.
    fn keepable(&self) -> impl Iterator<Item = (&String, usize, &File)> {
        let all = self.folders.iter().flat_map(|(path, folder)| {
            folder
                .files
                .iter()
                .enumerate()
                .map(move |(place, file)| (path, place, file))
        });
        all.filter(|(folder, _, file)| {
            let is_wanted = !matches!(file.source, Source::Git(_)) && file.kind != Kind::Unreadable;
            is_wanted && file.size <= LARGEST_COPY && !self.is_private(&join(folder, &file.name))
        })
    }

    /// What an earlier record copied takes its share of the budget too.
    fn within_budget(&self, planned: &Globs, budget: u64) -> Chosen {
        let mut files: Vec<_> = self.keepable().collect();
        files.sort_by_cached_key(|(folder, _, file)| {
            (!planned.matches(&join(folder, &file.name)), file.size)
        });
        let mut left = budget;
        files.retain(|(_, _, file)| {
            let fits = file.size <= left;
            if fits {
                left -= file.size;
            }
            fits
        });
        by_folder(
            files
                .into_iter()
                .filter(|(_, _, file)| file.source == Source::NotKept),
        )
    }

    fn note_sources(&mut self, found: io::Result<Vec<Sources>>) -> io::Result<()> {
        for (path, sources) in found? {
            let folder = self
                .folders
                .get_mut(&path)
                .expect("the folders were chosen from this snapshot");
            for (place, source) in sources {
                Arc::make_mut(folder).files[place].source = source;
            }
        }
        Ok(())
    }

    /// For each name at the top of the project, how many bytes at or below it were only hashed. Largest first.
    pub fn bytes_not_kept(&self) -> Vec<(String, u64)> {
        let mut totals = BTreeMap::<String, u64>::new();
        for (folder, file) in self
            .files()
            .filter(|(_, file)| file.source == Source::NotKept)
        {
            let top = match folder.split('/').next() {
                Some("") | None => file.name.clone(),
                Some(top) => format!("{top}/"),
            };
            if file.size > 0 && !self.is_private(&join(folder, &file.name)) {
                *totals.entry(names::shown(&top)).or_default() += file.size;
            }
        }
        let mut totals = Vec::from_iter(totals);
        totals.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
        totals
    }
}

fn by_folder<'a>(files: impl Iterator<Item = (&'a String, usize, &'a File)>) -> Chosen {
    let mut chosen = Chosen::new();
    for (folder, place, _) in files {
        chosen.entry(folder.clone()).or_default().push(place);
    }
    chosen
}
