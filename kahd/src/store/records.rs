//! Records of the working tree, and the content that Git does not hold. They live in the task's folder under
//! `active/`, and go with it.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use kah_proto::{Code, IoContext, Refusal, Result, sha256_hex};

use super::tasks::{active_folder, with_format};
use super::{DiskFile, Open, Store, check_format, shown};
use crate::tree::{Snapshot, Source, Vault};

fn record_file(task: &str, id: &str) -> String {
    format!("{}/record-{id}.jsonl", active_folder(task))
}

/// A task's copied content. What one scan copies goes into one pack, so that it costs one sync.
pub struct Packs<'a> {
    store: &'a Store,
    task: &'a str,
    new_pack: u32,
    writer: Mutex<Option<PackWriter>>,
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
        let mut guard = self.writer.lock().map_err(|_| io::Error::other("another copy failed"))?;
        let writer = match guard.take() {
            Some(writer) => writer,
            None => PackWriter { file: BufWriter::new(self.store.create(&self.file(self.new_pack))?), length: 0 },
        };
        let writer = guard.insert(writer);
        let offset = writer.length;
        writer.file.write_all(content)?;
        writer.length += content.len() as u64;
        Ok(Source::Pack(self.new_pack, offset))
    }

    fn get(&self, pack: u32, offset: u64, size: u64) -> io::Result<Vec<u8>> {
        let mut file = self.store.disk.open(&self.file(pack), Open::Read)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut content = Vec::new();
        file.take(size).read_to_end(&mut content).map(|_| content)
    }
}

impl Store {
    pub fn packs<'a>(&'a self, task: &'a str) -> Packs<'a> {
        Packs { store: self, task, new_pack: rand::random(), writer: Mutex::new(None) }
    }

    /// Takes a record with `scan` and saves it. Its id is the hash of its file, which the task's seal then covers.
    pub fn save_record(&self, task: &str, scan: impl FnOnce(&Packs) -> Result<Snapshot>) -> Result<(String, Snapshot)> {
        let packs = self.packs(task);
        let pack_file = packs.file(packs.new_pack);
        let scanned = scan(&packs);
        let writer = packs.writer.into_inner().ok().flatten();
        let saved = scanned.and_then(|snapshot| {
            if let Some(PackWriter { mut file, .. }) = writer {
                file.flush()
                    .and_then(|()| file.get_mut().sync())
                    .cannot(format_args!("write {}", shown(&pack_file)))?;
            }
            let mut text = format!("{}\n", with_format(&snapshot.header)).into_bytes();
            for folder in &snapshot.folders {
                serde_json::to_writer(&mut text, &folder).expect("folders have only string keys");
                text.push(b'\n');
            }
            let id = sha256_hex(&text);
            self.write(&record_file(task, &id), &text)?;
            Ok((id, snapshot))
        });
        saved.inspect_err(|_| self.discard(&pack_file))
    }

    pub fn load_record(&self, task: &str, id: &str) -> Result<Snapshot> {
        let path = record_file(task, id);
        let lost = || {
            let message = "The record of the working tree is missing or damaged, so the tree cannot be checked.";
            Refusal::new(Code::StoreDamaged, message, "The user takes a new one with `kahctl task accept-changes`.")
        };
        let bytes = self.read(&path).ok().flatten().filter(|bytes| sha256_hex(bytes) == id).ok_or_else(lost)?;
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let header: serde_json::Value = serde_json::from_slice(lines.next().ok_or_else(lost)?).map_err(|_| lost())?;
        check_format(&path, header["format"].as_u64())?;
        let folders = lines.map(serde_json::from_slice::<(_, _)>).collect::<Result<_, _>>().map_err(|_| lost())?;
        Ok(Snapshot { header: serde_json::from_value(header).map_err(|_| lost())?, folders })
    }

    pub fn discard_record(&self, task: &str, id: &str) {
        self.discard(&record_file(task, id));
    }
}
