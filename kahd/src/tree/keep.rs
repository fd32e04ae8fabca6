//! Making a snapshot restorable: finding its content in Git, and copying what fits in the budget.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use kah_proto::{IoContext, Result};
use rayon::prelude::*;

use super::contents::{read_now, with_other_line_ends};
use super::git::{Blobs, Committed};
use super::os::Directory;
use super::{
    File, Kind, LARGEST_COPY, Snapshot, Source, Vault, Workspace, background_threads, join, names,
};
use crate::globs::Globs;

/// By folder, the indexes of some of its files.
type Chosen = BTreeMap<String, Vec<usize>>;
/// A folder, and where the content of some of its files is.
type Sources = (String, Vec<(usize, Source)>);

/// A file whose content may be kept.
struct Candidate<'a> {
    folder: &'a str,
    /// In the folder's list of files.
    index: usize,
    file: &'a File,
}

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
            let find = |blobs: &mut Blobs, (folder, indexes)| {
                self.find_in_git(blobs, snapshot, folder, indexes)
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
            let copy = |(folder, indexes)| self.copy(snapshot, vault, folder, indexes);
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

    /// Finds those of the chosen files in `folder` that the checked-out commit holds.
    fn find_in_git(
        &self,
        blobs: &mut Blobs,
        snapshot: &Snapshot,
        folder: String,
        indexes: Vec<usize>,
    ) -> io::Result<Sources> {
        let files = &snapshot.folders[&folder].files;
        // `repository_of` takes the path of a file. Any name will do.
        let inside = join(&folder, "file");
        let committed = blobs.committed_in(snapshot.repository_of(&inside), &folder);
        let (Some(committed), Ok(directory)) = (committed, Directory::below(&self.root, &folder))
        else {
            return Ok((folder, Vec::new()));
        };
        let mut sources = Vec::new();
        for index in indexes {
            self.check_not_stopped()?;
            let Some(blob) = committed.get(&files[index].name) else {
                continue;
            };
            let Some(content) = read_now(&directory, &files[index]) else {
                continue;
            };
            if can_be_had_from(blob, &content) {
                sources.push((index, Source::Git(blob.id.to_string().into())));
            }
        }
        Ok((folder, sources))
    }

    /// Copies the chosen files in `folder` into `vault`.
    fn copy(
        &self,
        snapshot: &Snapshot,
        vault: &dyn Vault,
        folder: String,
        indexes: Vec<usize>,
    ) -> io::Result<Sources> {
        let files = &snapshot.folders[&folder].files;
        let Ok(directory) = Directory::below(&self.root, &folder) else {
            return Ok((folder, Vec::new()));
        };
        let mut sources = Vec::new();
        for index in indexes {
            self.check_not_stopped()?;
            if let Some(content) = read_now(&directory, &files[index]) {
                sources.push((index, vault.put(&content)?));
            }
        }
        Ok((folder, sources))
    }
}

/// Whether `content` can be made from `blob`. Mixed line ends cannot, so such a file is copied.
fn can_be_had_from(blob: &Committed, content: &[u8]) -> bool {
    if blob.is(content) {
        return true;
    }
    let converted = with_other_line_ends(content);
    blob.is(&converted) && with_other_line_ends(&converted) == content
}

impl Snapshot {
    /// The files that may be copied, and are not known to be in Git.
    fn keepable(&self) -> Vec<Candidate<'_>> {
        let mut candidates = Vec::new();
        for (folder, found) in &self.folders {
            for (index, file) in found.files.iter().enumerate() {
                let is_in_git = matches!(file.source, Source::Git(_));
                if is_in_git || file.kind == Kind::Unreadable || file.size > LARGEST_COPY {
                    continue;
                }
                if !self.is_private(&join(folder, &file.name)) {
                    candidates.push(Candidate {
                        folder,
                        index,
                        file,
                    });
                }
            }
        }
        candidates
    }

    /// The files to copy. What an earlier record copied takes its share of the budget too.
    fn within_budget(&self, planned: &Globs, budget: u64) -> Chosen {
        let mut candidates = self.keepable();
        candidates.sort_by_cached_key(|Candidate { folder, file, .. }| {
            let is_planned = planned.matches(&join(folder, &file.name));
            (!is_planned, file.size)
        });
        let mut left = budget;
        let mut to_copy = Vec::new();
        for candidate in candidates {
            if candidate.file.size > left {
                continue;
            }
            left -= candidate.file.size;
            if candidate.file.source == Source::NotKept {
                to_copy.push(candidate);
            }
        }
        by_folder(to_copy)
    }

    fn note_sources(&mut self, found: io::Result<Vec<Sources>>) -> io::Result<()> {
        for (path, sources) in found? {
            let folder = self
                .folders
                .get_mut(&path)
                .expect("the folders were chosen from this snapshot");
            for (index, source) in sources {
                Arc::make_mut(folder).files[index].source = source;
            }
        }
        Ok(())
    }

    /// For each name at the top of the project, how many bytes at or below it were only hashed. Largest first.
    pub fn bytes_not_kept(&self) -> Vec<(String, u64)> {
        let mut totals = BTreeMap::<String, u64>::new();
        for (folder, file) in self.files() {
            if file.source != Source::NotKept {
                continue;
            }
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

fn by_folder(candidates: Vec<Candidate>) -> Chosen {
    let mut chosen = Chosen::new();
    for Candidate { folder, index, .. } in candidates {
        chosen.entry(folder.into()).or_default().push(index);
    }
    chosen
}
