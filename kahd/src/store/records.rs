//! Records of the working tree, and the content that Git does not hold. They live in the task's folder under
//! `active/`, and go with it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use kah_proto::{Code, IoContext, Refusal, Result, sha256_hex};

use super::tasks::active_folder;
use super::{DiskFile, Open, Store, format, migration, shown};
use crate::tree::{Snapshot, Source, Vault};
use crate::workflow::Task;

const WRITE_BUFFER_BYTES: usize = 256 << 10;

fn record_file(task: &str, id: &str) -> String {
    format!("{}/record-{id}.jsonl", active_folder(task))
}

/// A task's copied content. What one scan copies goes into one pack, so that it costs one sync.
pub struct Packs<'a> {
    store: &'a Store,
    task: &'a str,
    new_pack: u32,
    writer: Mutex<Option<PackWriter>>,
    readers: Mutex<BTreeMap<u32, Box<dyn DiskFile>>>,
}

struct PackWriter {
    file: BufWriter<Box<dyn DiskFile>>,
    length: u64,
}

impl Packs<'_> {
    fn file(&self, pack: u32) -> String {
        format!("{}/content-{pack:08x}.pack", active_folder(self.task))
    }
}

impl Vault for Packs<'_> {
    fn put(&self, content: &[u8]) -> io::Result<Source> {
        let mut guard = self
            .writer
            .lock()
            .map_err(|_| io::Error::other("another copy failed"))?;
        let writer = match guard.take() {
            Some(writer) => writer,
            None => PackWriter {
                file: BufWriter::with_capacity(
                    WRITE_BUFFER_BYTES,
                    self.store.create(&self.file(self.new_pack))?,
                ),
                length: 0,
            },
        };
        let writer = guard.insert(writer);
        let offset = writer.length;
        writer.file.write_all(content)?;
        writer.length += content.len() as u64;
        Ok(Source::Pack(self.new_pack, offset))
    }

    fn get(&self, pack: u32, offset: u64, size: u64) -> io::Result<Vec<u8>> {
        let mut readers = self
            .readers
            .lock()
            .map_err(|_| io::Error::other("another read failed"))?;
        let file = match readers.entry(pack) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(place) => {
                place.insert(self.store.disk.open(&self.file(pack), Open::Read)?)
            }
        };
        file.seek(SeekFrom::Start(offset))?;
        let mut content = Vec::with_capacity(size as usize);
        file.take(size).read_to_end(&mut content).map(|_| content)
    }
}

impl Store {
    pub fn packs<'a>(&'a self, task: &'a str) -> Packs<'a> {
        Packs {
            store: self,
            task,
            new_pack: rand::random(),
            writer: Mutex::default(),
            readers: Mutex::default(),
        }
    }

    /// Saves `snapshot` once `keep` has copied its content. The id is the hash of its file, which the task's seal covers.
    pub fn save_record(
        &self,
        task: &str,
        snapshot: &mut Snapshot,
        keep: impl FnOnce(&mut Snapshot, &Packs) -> Result<()>,
    ) -> Result<String> {
        let packs = self.packs(task);
        let pack_file = packs.file(packs.new_pack);
        let kept = keep(snapshot, &packs);
        let writer = packs.writer.into_inner().ok().flatten();
        let saved = kept.and_then(|()| {
            if let Some(PackWriter { mut file, .. }) = writer {
                file.flush()
                    .and_then(|()| file.get_mut().sync())
                    .cannot(format_args!("write {}", shown(&pack_file)))?;
            }
            let mut text = format!("{}\n", format::RECORD.stamped(&snapshot.header)).into_bytes();
            for folder in &snapshot.folders {
                serde_json::to_writer(&mut text, &folder).expect("folders have only string keys");
                text.push(b'\n');
            }
            let id = sha256_hex(&text);
            self.write(&record_file(task, &id), &text)?;
            Ok(id)
        });
        saved.inspect_err(|_| self.discard(&pack_file))
    }

    pub fn load_record(&self, task: &str, id: &str) -> Result<Snapshot> {
        let path = record_file(task, id);
        let lost = || {
            let message = "The record of the working tree is missing or damaged, so the tree cannot be checked.";
            Refusal::new(
                Code::StoreDamaged,
                message,
                "The user takes a new one with `kahctl task accept-changes`.",
            )
        };
        let bytes = self
            .read(&path)
            .ok()
            .flatten()
            .filter(|bytes| sha256_hex(bytes) == id)
            .ok_or_else(lost)?;
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let header: serde_json::Value =
            serde_json::from_slice(lines.next().ok_or_else(lost)?).map_err(|_| lost())?;
        let number = format::RECORD.check(&path, header["format"].as_u64())?;
        let folders = lines
            .map(serde_json::from_slice::<(_, _)>)
            .collect::<Result<_, _>>()
            .map_err(|_| lost())?;
        let mut record = Snapshot {
            header: serde_json::from_value(header).map_err(|_| lost())?,
            folders,
        };
        if number == 1 {
            migration::record_from_format_1(&mut record);
        }
        Ok(record)
    }

    /// Removes the records that `task` does not name, and all packs but those in `used`.
    pub fn discard_unused(&self, task: &Task, used: &BTreeSet<u32>) {
        let packs = self.packs(&task.id);
        let records = [&task.record]
            .into_iter()
            .chain(&task.baseline)
            .map(|id| record_file(&task.id, id));
        let wanted: BTreeSet<_> = used
            .iter()
            .map(|pack| packs.file(*pack))
            .chain(records)
            .collect();
        let folder = active_folder(&task.id);
        for name in self.list(&folder).unwrap_or_default() {
            let path = format!("{folder}/{name}");
            if (name.starts_with("record-") || name.starts_with("content-"))
                && !wanted.contains(&path)
            {
                self.discard(&path);
            }
        }
    }

    pub fn discard_record(&self, task: &str, id: &str) {
        self.discard(&record_file(task, id));
    }
}
