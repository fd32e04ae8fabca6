//! Pairing deleted files with added ones.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::contents::Contents;
use super::diff::LARGEST_DIFFED_FILE;
use super::{Snapshot, split};

/// Only this many files on each side are read to find a rename with edits.
const MOST_COMPARED: usize = 300;
/// A line that more files have, such as a closing brace, tells nothing and would make this slow.
const MOST_HOLDERS: usize = 10;

/// Two files are a rename if they share at least this part of their lines.
const LEAST_PERCENT_SHARED: usize = 50;

/// A file's path, and the hashes of its lines.
type Lines<'a> = (&'a str, HashSet<u64>);

/// Maps the new path of each renamed file to its old one. `added` should have the likeliest paths first.
pub fn find(
    contents: &mut Contents,
    before: &Snapshot,
    after: &Snapshot,
    mut deleted: Vec<&str>,
    mut added: Vec<&str>,
) -> HashMap<String, String> {
    // All empty files are alike.
    deleted.retain(|path| {
        before.file(path).is_some_and(|file| file.size > 0) && !before.is_private(path)
    });
    if deleted.is_empty() {
        return HashMap::new();
    }
    let mut renames = unchanged(before, after, &deleted, &added);
    let taken: HashSet<_> = renames.values().cloned().collect();
    deleted.retain(|path| !taken.contains(*path));
    added.retain(|path| !renames.contains_key(*path));
    if deleted.is_empty() || added.is_empty() {
        return renames;
    }

    // A moved file mostly keeps its name.
    let deleted_names: HashSet<_> = deleted.iter().map(|path| split(path).1).collect();
    added.sort_by_key(|path| !deleted_names.contains(split(path).1));
    let old_files = lines_of_each(contents, before, &deleted);
    let new_files = lines_of_each(contents, after, &added);
    let mut paired = HashSet::new();
    for (old_path, new_path) in similar_pairs(&old_files, &new_files) {
        if !renames.contains_key(new_path) && paired.insert(old_path) {
            renames.insert(new_path.into(), old_path.into());
        }
    }
    renames
}

/// The old and new paths of files that share enough lines. The most similar pair comes first.
fn similar_pairs<'a>(old_files: &[Lines<'a>], new_files: &[Lines<'a>]) -> Vec<(&'a str, &'a str)> {
    // For each line, the indexes of the old files that have it.
    let mut holders = HashMap::<u64, Vec<usize>>::new();
    for (index, (_, lines)) in old_files.iter().enumerate() {
        for line in lines {
            holders.entry(*line).or_default().push(index);
        }
    }
    let holders_of = |line: &u64| holders.get(line).map_or(&[][..], Vec::as_slice);
    let is_rare = |line: &&u64| holders_of(line).len() <= MOST_HOLDERS;
    let mut old_sizes = Vec::new();
    for (_, lines) in old_files {
        old_sizes.push(lines.iter().filter(is_rare).count());
    }

    let mut pairs = Vec::new();
    for (new_path, new_lines) in new_files {
        let mut shared = vec![0; old_files.len()];
        let mut new_size = 0;
        for line in new_lines.iter().filter(is_rare) {
            new_size += 1;
            for &index in holders_of(line) {
                shared[index] += 1;
            }
        }
        for (index, (old_path, _)) in old_files.iter().enumerate() {
            let size = old_sizes[index].max(new_size).max(1);
            let percent = 100 * shared[index] / size;
            if percent >= LEAST_PERCENT_SHARED {
                pairs.push((std::cmp::Reverse(percent), *old_path, *new_path));
            }
        }
    }
    pairs.sort_unstable();
    pairs.into_iter().map(|(_, old, new)| (old, new)).collect()
}

/// The renames that left the content as it was.
fn unchanged(
    before: &Snapshot,
    after: &Snapshot,
    deleted: &[&str],
    added: &[&str],
) -> HashMap<String, String> {
    let mut by_content = HashMap::<_, Vec<&str>>::new();
    for path in deleted.iter().rev() {
        by_content
            .entry(before.sha256(path))
            .or_default()
            .push(path);
    }
    let mut renames = HashMap::new();
    for new_path in added {
        if let Some(old_paths) = by_content.get_mut(&after.sha256(new_path))
            && let Some(old_path) = old_paths.pop()
        {
            renames.insert(new_path.to_string(), old_path.to_owned());
        }
    }
    renames
}

/// The hashes of the lines of each file that has any.
fn lines_of_each<'a>(
    contents: &mut Contents,
    snapshot: &Snapshot,
    paths: &[&'a str],
) -> Vec<Lines<'a>> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let is_small = |path: &&&str| {
        snapshot
            .file(path)
            .is_some_and(|file| file.size <= LARGEST_DIFFED_FILE)
    };
    let mut files = Vec::new();
    for path in paths.iter().filter(is_small).take(MOST_COMPARED) {
        let content = contents.of(snapshot, path).unwrap_or_default();
        let mut lines = HashSet::new();
        for line in content.split(|&byte| byte == b'\n') {
            let line = line.trim_ascii();
            if !line.is_empty() {
                lines.insert(hasher.hash_one(line));
            }
        }
        if !lines.is_empty() {
            files.push((*path, lines));
        }
    }
    files
}
