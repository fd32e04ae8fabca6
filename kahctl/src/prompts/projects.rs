//! A name for each project that is its own, and safe as a folder's on any system.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use kah_proto::sha256_hex;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::files;
use super::line::fold;

const FORMAT: u32 = 1;
const NAME_BYTES: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    #[serde(rename = "project")]
    pub name: String,
    /// Empty where the history names none.
    pub path: String,
}

/// Names are saved once given, so that no later project takes over another's exports.
#[derive(Serialize, Deserialize)]
struct Names {
    format: u32,
    projects: Vec<Project>,
}

/// Takes each archive's paths. Returns the projects, and for each archive the places of its paths among them.
pub fn name<'a>(
    file: &Path,
    archives: impl Iterator<Item = &'a [String]>,
) -> io::Result<(Vec<Project>, Vec<Vec<usize>>)> {
    let mut projects = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => {
            let names = serde_json::from_slice::<Names>(&bytes?)
                .ok()
                .filter(|names| names.format == FORMAT);
            let names = names.filter(|names| {
                names
                    .projects
                    .iter()
                    .all(|project| project.name == folder_name(&project.name, usize::MAX))
            });
            names
                .ok_or_else(|| {
                    io::Error::other(
                        "it is damaged or of a later version; deleting it names the projects anew",
                    )
                })?
                .projects
        }
    };
    let mut places: HashMap<_, _> = projects
        .iter()
        .map(|project| project.path.clone())
        .zip(0..)
        .collect();
    let (mut taken, saved): (HashSet<_>, _) = (
        projects.iter().map(|project| fold(&project.name)).collect(),
        projects.len(),
    );
    let mut place_of = |path: &String| {
        let path = Some(path.trim_end_matches(['/', '\\']))
            .filter(|rest| !rest.is_empty())
            .unwrap_or(path);
        *places
            .entry(path.nfc().collect())
            .or_insert_with_key(|path: &String| {
                let mut name = folder_name(path, NAME_BYTES);
                while !taken.insert(fold(&name)) {
                    name += &format!("-{}", &sha256_hex(path)[..6]);
                }
                projects.push(Project {
                    name,
                    path: path.clone(),
                });
                projects.len() - 1
            })
    };
    let places = archives
        .map(|paths| paths.iter().map(&mut place_of).collect())
        .collect();
    if projects.len() > saved {
        files::replace(
            file,
            &serde_json::to_vec_pretty(&Names {
                format: FORMAT,
                projects: projects.clone(),
            })?,
        )?;
    }
    Ok((projects, places))
}

fn folder_name(path: &str, most_bytes: usize) -> String {
    let last = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = last[..last.floor_char_boundary(most_bytes)]
        .replace(|c: char| c.is_control() || "<>:\"|?*".contains(c), "_");
    Some(name.trim_end_matches(['.', ' ']))
        .filter(|name| !name.is_empty())
        .unwrap_or("unknown")
        .into()
}
