//! Records of the working tree, and the content that Git does not hold. They live in the task's folder under
//! `active/`, and go with it.
//!
//! A record's file has one line of JSON for the header, and then one for each folder. A *pack* is
//! the content of many files, one after the other. The record has each file's offset and size.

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
    fn create_pack(&self) -> io::Result<PackWriter> {
        let file = self.store.create(&self.file(self.new_pack))?;
        Ok(PackWriter {
            file: BufWriter::with_capacity(WRITE_BUFFER_BYTES, file),
            length: 0,
        })
    }

    /// Waits until the new pack is on the disk, if anything was copied.
    fn finish(self) -> io::Result<()> {
        if let Ok(Some(mut writer)) = self.writer.into_inner() {
            writer.file.flush()?;
            writer.file.get_mut().sync()?;
        }
        Ok(())
    }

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
            None => self.create_pack()?,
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
        file.take(size).read_to_end(&mut content)?;
        Ok(content)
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
        // The pack comes first, so that no record on the disk names content that is missing.
        let save = || {
            keep(snapshot, &packs)?;
            let finished = packs.finish();
            finished.cannot(format_args!("write {}", shown(&pack_file)))?;
            self.write_record(task, snapshot)
        };
        let saved = save();
        if saved.is_err() {
            self.discard(&pack_file);
        }
        saved
    }

    fn write_record(&self, task: &str, snapshot: &Snapshot) -> Result<String> {
        let header = format::RECORD.stamped(&snapshot.header);
        let mut text = format!("{header}\n").into_bytes();
        for folder in &snapshot.folders {
            serde_json::to_writer(&mut text, &folder).expect("folders have only string keys");
            text.push(b'\n');
        }
        let id = sha256_hex(&text);
        self.write(&record_file(task, &id), &text)?;
        Ok(id)
    }

    /// Refuses a file that was changed: its hash must be `id`.
    pub fn load_record(&self, task: &str, id: &str) -> Result<Snapshot> {
        let path = record_file(task, id);
        let bytes = match self.read(&path) {
            Ok(Some(bytes)) if sha256_hex(&bytes) == id => bytes,
            _ => return Err(record_lost()),
        };
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let header: serde_json::Value = parse_line(lines.next().unwrap_or_default())?;
        let number = format::RECORD.check(&path, header["format"].as_u64())?;
        let mut record = Snapshot {
            header: serde_json::from_value(header).map_err(|_| record_lost())?,
            folders: lines.map(parse_line::<(_, _)>).collect::<Result<_>>()?,
        };
        if number == 1 {
            migration::record_from_format_1(&mut record);
        }
        Ok(record)
    }

    /// Removes the records that `task` does not name, and all packs but those in `used`.
    pub fn discard_unused(&self, task: &Task, used: &BTreeSet<u32>) {
        let packs = self.packs(&task.id);
        let mut wanted = BTreeSet::new();
        for pack in used {
            wanted.insert(packs.file(*pack));
        }
        wanted.insert(record_file(&task.id, &task.record));
        if let Some(baseline) = &task.baseline {
            wanted.insert(record_file(&task.id, baseline));
        }
        let folder = active_folder(&task.id);
        for name in self.list(&folder).unwrap_or_default() {
            let path = format!("{folder}/{name}");
            let is_record_data = name.starts_with("record-") || name.starts_with("content-");
            if is_record_data && !wanted.contains(&path) {
                self.discard(&path);
            }
        }
    }

    pub fn discard_record(&self, task: &str, id: &str) {
        self.discard(&record_file(task, id));
    }
}

fn parse_line<T: serde::de::DeserializeOwned>(line: &[u8]) -> Result<T> {
    serde_json::from_slice(line).map_err(|_| record_lost())
}

fn record_lost() -> Refusal {
    Refusal::new(
        Code::StoreDamaged,
        "The record of the working tree is missing or damaged, so the tree cannot be checked.",
        "The user takes a new one with `kahctl task accept-changes`.",
    )
}
