//! Pairing deleted files with added ones.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::contents::Contents;
use super::diff::LARGEST_DIFFED_FILE;
use super::{Snapshot, split};

/// Only this many files on each side are read to find a rename with edits.
const MOST_COMPARED: usize = 300;
const MOST_HOLDERS: usize = 10;

/// By new path, the old one. `added` should have the likeliest paths first.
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
    let mut holders = HashMap::<u64, Vec<usize>>::new();
    for (place, (_, lines)) in old_files.iter().enumerate() {
        for line in lines {
            holders.entry(*line).or_default().push(place);
        }
    }
    // A line that many files have, such as a closing brace, tells nothing and would make this slow.
    let is_telling = |line: &&u64| {
        holders
            .get(*line)
            .is_none_or(|places| places.len() <= MOST_HOLDERS)
    };
    let old_sizes: Vec<_> = old_files
        .iter()
        .map(|(_, lines)| lines.iter().filter(is_telling).count())
        .collect();
    let mut pairs = Vec::new();
    for (new_path, new_lines) in &new_files {
        let mut shared = vec![0; old_files.len()];
        let mut new_size = 0;
        for line in new_lines.iter().filter(is_telling) {
            new_size += 1;
            holders
                .get(line)
                .into_iter()
                .flatten()
                .for_each(|&place| shared[place] += 1);
        }
        for (place, (old_path, _)) in old_files.iter().enumerate() {
            let percent = 100 * shared[place] / old_sizes[place].max(new_size).max(1);
            if percent >= 50 {
                pairs.push((std::cmp::Reverse(percent), *old_path, *new_path));
            }
        }
    }
    pairs.sort_unstable();
    let mut paired = HashSet::new();
    for (_, old_path, new_path) in pairs {
        if !renames.contains_key(new_path) && paired.insert(old_path) {
            renames.insert(new_path.into(), old_path.into());
        }
    }
    renames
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
    let rename = |path: &&str| {
        Some((
            path.to_string(),
            by_content.get_mut(&after.sha256(path))?.pop()?.to_owned(),
        ))
    };
    added.iter().filter_map(rename).collect()
}

/// The hashes of the lines of each file that has any.
fn lines_of_each<'a>(
    contents: &mut Contents,
    snapshot: &Snapshot,
    paths: &[&'a str],
) -> Vec<(&'a str, HashSet<u64>)> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let is_small = |path: &&&str| {
        snapshot
            .file(path)
            .is_some_and(|file| file.size <= LARGEST_DIFFED_FILE)
    };
    let mut files = Vec::new();
    for path in paths.iter().filter(is_small).take(MOST_COMPARED) {
        let content = contents.of(snapshot, path).unwrap_or_default();
        let lines = content
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii)
            .filter(|line| !line.is_empty());
        let lines: HashSet<_> = lines.map(|line| hasher.hash_one(line)).collect();
        if !lines.is_empty() {
            files.push((*path, lines));
        }
    }
    files
}
