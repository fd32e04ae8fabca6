//! Recorded content, and the difference between two records as a patch.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use kah_proto::ChangeKind;
use sha2::{Digest, Sha256};

use super::git::Blobs;
use super::{File, Kind, Snapshot, Source, Vault, folders_of, names};
use crate::store::{Confined, Open};

const LARGEST_DIFFED_FILE: u64 = 2 << 20;
/// Past this size the remaining files are only named.
const LARGEST_PATCH: usize = 24 << 20;

/// Fetches what a record kept.
pub struct Contents<'a> {
    root: &'a Path,
    blobs: Blobs<'a>,
    vault: &'a dyn Vault,
}

impl<'a> Contents<'a> {
    pub fn new(root: &'a Path, vault: &'a dyn Vault) -> Self {
        Self { root, blobs: Blobs::new(root), vault }
    }

    /// `None` unless the very bytes that were recorded are found.
    pub(super) fn of(&mut self, record: &Snapshot, path: &str, file: &File) -> Option<Vec<u8>> {
        let content = match &file.source {
            // The tree may still have it.
            Source::NotKept if file.kind == Kind::Link => names::under(self.root, path)
                .read_link()
                .ok()
                .map(|target| target.into_os_string().into_encoded_bytes()),
            Source::NotKept => {
                let (file_now, mut content) =
                    (Confined::at(self.root).and_then(|root| root.open_file(path, Open::Read)), Vec::new());
                file_now.and_then(|now| now.take(file.size).read_to_end(&mut content)).ok().map(|_| content)
            }
            Source::Pack(pack, offset) => self.vault.get(*pack, *offset, file.size).ok(),
            Source::Git(id) => {
                let mut folders = folders_of(path).rev();
                let checkout = folders.find(|folder| record.folders.get(*folder).is_some_and(|f| f.rules.repository));
                self.blobs.read(checkout.unwrap_or_default(), id)
            }
        };
        content.filter(|content| Sha256::digest(content)[..] == file.sha256)
    }

    /// An absent file is empty text. `None` for what cannot be shown as text.
    fn text(&mut self, record: &Snapshot, path: &str) -> Option<String> {
        let Some(file) = record.file(path) else { return Some(String::new()) };
        let content = (file.size <= LARGEST_DIFFED_FILE).then(|| self.of(record, path, file))??;
        (!content.contains(&0)).then(|| String::from_utf8_lossy(&content).into_owned())
    }
}

/// `changes` between two records, in the layout of `git diff`.
pub fn unified_diff(
    root: &Path,
    vault: &dyn Vault,
    [before, after]: [&Snapshot; 2],
    changes: &[(String, ChangeKind)],
) -> String {
    let mut contents = Contents::new(root, vault);
    let mut patch = String::new();
    for (path, change) in changes {
        let name = names::shown(path).replace('\n', "\\n");
        patch += &format!("diff --git a/{name} b/{name}\n");
        if *change == ChangeKind::Ignored {
            patch += &format!("Files a/{name} and b/{name} are not compared: a new rule ignores this path\n");
            continue;
        }
        let mode = |file: &File| if file.kind == Kind::Link { 0o120000 } else { 0o100000 | file.mode };
        let (old_mode, new_mode) = (before.file(path).map(mode), after.file(path).map(mode));
        match (old_mode, new_mode) {
            (None, Some(new)) => patch += &format!("new file mode {new:o}\n"),
            (Some(old), None) => patch += &format!("deleted file mode {old:o}\n"),
            (Some(old), Some(new)) if old != new => patch += &format!("old mode {old:o}\nnew mode {new:o}\n"),
            _ => {}
        }
        if *change == ChangeKind::Mode {
            continue;
        }
        let side = |mode: Option<u32>, prefix| mode.map_or("/dev/null".into(), |_| format!("{prefix}/{name}"));
        let (old_name, new_name) = (side(old_mode, 'a'), side(new_mode, 'b'));
        let texts = (patch.len() < LARGEST_PATCH).then(|| contents.text(before, path).zip(contents.text(after, path)));
        match texts.flatten() {
            Some((old, new)) => {
                let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
                patch += &diff.unified_diff().header(&old_name, &new_name).to_string();
            }
            None => patch += &format!("Files {old_name} and {new_name} differ: binary, large or no longer kept\n"),
        }
    }
    patch
}
