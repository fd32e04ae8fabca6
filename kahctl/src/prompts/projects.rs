//! A name for each project that is its own, and safe as a folder's on any system.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use kah_proto::sha256_hex;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{files, fold};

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

/// The projects of all archives.
pub struct Projects {
    list: Vec<Project>,
    /// How many of them are in the file.
    saved: usize,
    index_by_path: HashMap<String, usize>,
    /// The names in folded form, because some file systems ignore letter case.
    taken: HashSet<String>,
}

impl Projects {
    pub fn load(file: &Path) -> io::Result<Self> {
        let list = match std::fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => parse(&bytes?).ok_or_else(|| {
                io::Error::other(
                    "it is damaged or of a later version; deleting it names the projects again",
                )
            })?,
        };
        let paths = list.iter().map(|project| project.path.clone());
        Ok(Self {
            saved: list.len(),
            index_by_path: paths.zip(0..).collect(),
            taken: list.iter().map(|project| fold(&project.name)).collect(),
            list,
        })
    }

    /// The position of the project at `path` in the list. A new one is named and added.
    pub fn index_of(&mut self, path: &str) -> usize {
        let path: String = match path.trim_end_matches(['/', '\\']) {
            "" => path.nfc().collect(),
            trimmed => trimmed.nfc().collect(),
        };
        if let Some(&index) = self.index_by_path.get(&path) {
            return index;
        }
        let mut name = folder_name(&path, NAME_BYTES);
        while !self.taken.insert(fold(&name)) {
            name += &format!("-{}", &sha256_hex(&path)[..6]);
        }
        let index = self.list.len();
        self.index_by_path.insert(path.clone(), index);
        self.list.push(Project { name, path });
        index
    }

    /// Writes the file if there are new names, and returns the list.
    pub fn save(self, file: &Path) -> io::Result<Vec<Project>> {
        let names = Names {
            format: FORMAT,
            projects: self.list,
        };
        if names.projects.len() > self.saved {
            files::replace(file, &serde_json::to_vec_pretty(&names)?)?;
        }
        Ok(names.projects)
    }
}

/// `None` also if a name is not safe, since an export could then be written outside its folder.
fn parse(bytes: &[u8]) -> Option<Vec<Project>> {
    let names: Names = serde_json::from_slice(bytes).ok()?;
    let is_safe = |project: &Project| project.name == folder_name(&project.name, usize::MAX);
    if names.format != FORMAT || !names.projects.iter().all(is_safe) {
        return None;
    }
    Some(names.projects)
}

/// The last part of `path`, without the characters that some system forbids.
fn folder_name(path: &str, most_bytes: usize) -> String {
    let last = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let short = &last[..last.floor_char_boundary(most_bytes)];
    let safe = short.replace(|c: char| c.is_control() || "<>:\"|?*".contains(c), "_");
    match safe.trim_end_matches(['.', ' ']) {
        "" => "unknown".into(),
        name => name.into(),
    }
}
