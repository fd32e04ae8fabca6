//! A name for each project that is its own, and safe as a folder's on any system.

use std::collections::{HashMap, HashSet};

use kah_proto::sha256_hex;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::line::fold;

const NAME_BYTES: usize = 200;

#[derive(Clone, Serialize)]
pub struct Project {
    #[serde(rename = "project")]
    pub name: String,
    /// Empty where the history names none.
    pub path: String,
}

/// Takes each archive's paths with the times of their first prompts. Returns the projects, and for each archive the
/// places of its paths among them. The oldest of a name keeps it plain, so that a new project moves no export.
pub fn name<'a>(archives: impl Iterator<Item = &'a [(String, i64)]> + Clone) -> (Vec<Project>, Vec<Vec<usize>>) {
    let tidy = |path: &str| -> String {
        Some(path.trim_end_matches(['/', '\\'])).filter(|rest| !rest.is_empty()).unwrap_or(path).nfc().collect()
    };
    let mut by_age: Vec<_> = archives.clone().flatten().map(|(path, first)| (first, tidy(path))).collect();
    by_age.sort();
    let (mut projects, mut places, mut taken) = (Vec::new(), HashMap::new(), HashSet::new());
    for (_, path) in by_age {
        places.entry(path).or_insert_with_key(|path| {
            let mut name = folder_name(path);
            while !taken.insert(fold(&name)) {
                name += &format!("-{}", &sha256_hex(path)[..6]);
            }
            projects.push(Project { name, path: path.clone() });
            projects.len() - 1
        });
    }
    (projects, archives.map(|paths| paths.iter().map(|(path, _)| places[&tidy(path)]).collect()).collect())
}

fn folder_name(path: &str) -> String {
    let last = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let name =
        last[..last.floor_char_boundary(NAME_BYTES)].replace(|c: char| c.is_control() || "<>:\"|?*".contains(c), "_");
    Some(name.trim_end_matches(['.', ' '])).filter(|name| !name.is_empty()).unwrap_or("unknown").into()
}
