//! Reading file content from Git. A record need not copy what a commit already holds.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{ObjectFormat, ObjectType, OdbLookupFlags, Oid, Repository};

use super::{open, path_in};
use crate::tree::{join, names};

/// Reads blobs, and opens each repository only once. In each method, `start` names a repository by
/// the path in the project where it starts.
pub struct Blobs<'a> {
    root: &'a Path,
    opened: BTreeMap<String, Option<Opened>>,
}

struct Opened {
    repository: Repository,
    /// The path of `start` in the repository. It is empty unless the project is only a part of it.
    start_path: String,
}

/// A blob of the commit that is checked out.
pub struct Committed {
    pub id: Oid,
    format: ObjectFormat,
}

impl<'a> Blobs<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            opened: BTreeMap::new(),
        }
    }

    fn open(&mut self, start: &str) -> Option<&Opened> {
        let opened = self.opened.entry(start.into()).or_insert_with(|| {
            let repository = open(self.root, start)?;
            let start_path = path_in(&repository, &names::under(self.root, start))?;
            Some(Opened {
                repository,
                start_path,
            })
        });
        opened.as_ref()
    }

    pub fn read(&mut self, start: &str, id: &str) -> Option<Vec<u8>> {
        let repository = &self.open(start)?.repository;
        let id = Oid::from_str_ext(id, repository.object_format()).ok()?;
        let blob = repository.find_blob(id).ok()?;
        Some(blob.content().to_vec())
    }

    /// The blobs that HEAD has in `folder`, by name. Staged blobs are not used, because Git may
    /// delete them later.
    pub fn committed_in(
        &mut self,
        start: &str,
        folder: &str,
    ) -> Option<BTreeMap<String, Committed>> {
        let opened = self.open(start)?;
        let repository = &opened.repository;
        let below_start = folder[start.len()..].trim_start_matches('/');
        let path = join(&opened.start_path, below_start);
        let mut tree = repository.head().ok()?.peel_to_tree().ok()?;
        for part in path.split('/').filter(|part| !part.is_empty()) {
            let id = tree.get_name_bytes(&names::to_bytes(part))?.id();
            tree = repository.find_tree(id).ok()?;
        }
        let objects = repository.odb().ok()?;
        let format = repository.object_format();
        let mut blobs = BTreeMap::new();
        for entry in &tree {
            let id = entry.id();
            // A partial clone lacks some of its blobs.
            if objects.exists_ext(id, OdbLookupFlags::NO_REFRESH) {
                let name = names::from_bytes(entry.name_bytes());
                blobs.insert(name, Committed { id, format });
            }
        }
        Some(blobs)
    }
}

impl Committed {
    /// Whether the blob has exactly this content.
    pub fn is(&self, content: &[u8]) -> bool {
        let id = Oid::hash_object_ext(ObjectType::Blob, content, self.format);
        id.is_ok_and(|id| id == self.id)
    }
}
