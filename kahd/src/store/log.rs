//! A conversation's append-only log, one JSON entry to a line.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use kah_proto::{Code, IoContext, LogPosition, Refusal, Result, sha256_hex};
use memchr::memmem;

use super::{DiskFile, Open, Store, format, migration, shown};
use crate::slot::mailbox::{LOG_FORMAT, LogEntry, Mailbox, StoredMessage};

const CHECKPOINT_LINE: &[u8] = b"\n{\"checkpoint\":";
const MESSAGE_LINE: &[u8] = b"\n{\"message\":";
/// The least that is appended between two checkpoints, and so about the most that opening a log reads.
const CHECKPOINT_INTERVAL: u64 = 64 * 1024;
const CHUNK: u64 = 64 * 1024;

pub struct Log {
    path: String,
    file: Box<dyn DiskFile>,
    identity: (u64, u64),
    length: u64,
    checkpoint_due: u64,
    /// Bytes of a failed append may follow `length`.
    ragged: bool,
    unsynced: bool,
}

/// Slot names can be too long for a file name, or differ only in case.
fn slot_folder(slot: &str) -> String {
    let readable: String = slot.chars().take(24).collect();
    format!("slots/{readable}-{}", &sha256_hex(slot)[..8])
}

fn log_path(slot: &str, conversation: u32) -> String {
    format!("{}/conversation-{conversation}.jsonl", slot_folder(slot))
}

fn line(entry: &LogEntry, into: &mut Vec<u8>) {
    serde_json::to_writer(&mut *into, entry).expect("entries have only string keys");
    into.push(b'\n');
}

impl Store {
    /// The number of the slot's present conversation. The lower ones are its archive.
    pub fn conversation_number(&self, slot: &str) -> Result<Option<u32>> {
        let number = |name: &String| {
            name.strip_prefix("conversation-")?
                .strip_suffix(".jsonl")?
                .parse()
                .ok()
        };
        Ok(self
            .list(&slot_folder(slot))?
            .iter()
            .filter_map(number)
            .max())
    }

    /// `None` where nothing has been said in the slot.
    pub fn open_log(&self, slot: &str) -> Result<Option<(Log, Mailbox)>> {
        let Some(conversation) = self.conversation_number(slot)? else {
            return Ok(None);
        };
        let mut log = self.attach(log_path(slot, conversation))?;
        let mailbox = log.recover(slot, conversation)?;
        // The last daemon may have died before the log's name was synced.
        self.disk
            .sync_dir(&slot_folder(slot))
            .cannot(format_args!("sync {}", shown(&log.path)))?;
        Ok(Some((log, mailbox)))
    }

    /// Starts the log of an empty conversation, which archives the slot's last one.
    pub fn create_log(&self, mailbox: &Mailbox) -> Result<Log> {
        let path = log_path(&mailbox.slot, mailbox.conversation);
        let mut first = Vec::new();
        line(&LogEntry::Checkpoint(mailbox.checkpoint()), &mut first);
        self.write(&path, &first)
            .and_then(|()| self.attach(path.clone()))
            .inspect_err(|_| self.undo(&path))
    }

    fn attach(&self, path: String) -> Result<Log> {
        let opening = format!("open {}", shown(&path));
        let file = self.disk.open(&path, Open::Update).cannot(&opening)?;
        let identity = file.identity().cannot(&opening)?;
        Ok(Log {
            path,
            file,
            identity: identity.file,
            length: identity.length,
            checkpoint_due: identity.length + CHECKPOINT_INTERVAL,
            ragged: false,
            unsynced: false,
        })
    }
}

impl Log {
    /// Replays from the last checkpoint. Nothing is trimmed unless all before it is sound.
    fn recover(&mut self, slot: &str, conversation: u32) -> Result<Mailbox> {
        let whole = self.length;
        let found = self.intact_length().and_then(|length| {
            self.length = length;
            self.last_line(CHECKPOINT_LINE, length, 1)
        });
        let start = found.cannot(format_args!("read {}", shown(&self.path)))?;
        let mut mailbox = Mailbox::default();
        let mut format_number = None;
        let mut checkpoint_bytes = 0;
        self.read_from(start, |entry, offset| {
            match &entry {
                LogEntry::Checkpoint(checkpoint) => format_number = Some(checkpoint.format),
                _ if checkpoint_bytes == 0 => checkpoint_bytes = offset - start,
                _ => {}
            }
            mailbox.apply(entry, offset);
            true
        })?;
        let Some(format_number) = format_number else {
            return Err(self.damaged(0, "its first record is missing"));
        };
        format::LOG.check(&self.path, Some(format_number.into()))?;
        if mailbox.slot != slot || mailbox.conversation != conversation {
            return Err(self.damaged(0, "it belongs to another conversation"));
        }
        // Later turns must be countable, and exact in any JSON reader.
        if mailbox.last_turn() >= 1 << 53 {
            return Err(self.damaged(start, "a turn is out of range"));
        }
        self.schedule_checkpoint(start, checkpoint_bytes);
        // A checkpoint names the format of all that follows it.
        if format_number != LOG_FORMAT {
            self.checkpoint_due = 0;
        }
        if self.length < whole {
            tracing::warn!(
                log = self.path,
                bytes = whole - self.length,
                "trimming a torn last record"
            );
            self.file
                .truncate(self.length)
                .cannot(format_args!("trim {}", shown(&self.path)))?;
        }
        // The last daemon may have died between a write and its sync, and nobody may read what could still be lost.
        self.file
            .sync()
            .cannot(format_args!("sync {}", shown(&self.path)))?;
        Ok(mailbox)
    }

    /// The length without a torn last entry: one with no line end, or with a hole left by a power cut.
    fn intact_length(&mut self) -> io::Result<u64> {
        let end = self.last_line(b"\n", self.length, 1)?;
        let start = self.last_line(b"\n", end.saturating_sub(1), 1)?;
        Ok(if self.bytes(start, end)?.contains(&0) {
            start
        } else {
            end
        })
    }

    /// Where the `nth` line from the end begins, among those that `marker` introduces before `end`; else 0.
    fn last_line(&mut self, marker: &[u8], mut end: u64, mut nth: usize) -> io::Result<u64> {
        loop {
            let start = end.saturating_sub(CHUNK);
            for found in memmem::rfind_iter(&self.bytes(start, end)?, marker) {
                if nth <= 1 {
                    return Ok(start + found as u64 + 1);
                }
                nth -= 1;
            }
            if start == 0 {
                return Ok(0);
            }
            end = start + marker.len() as u64 - 1;
        }
    }

    fn bytes(&mut self, start: u64, end: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (end - start) as usize];
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    /// Gives `visit` each entry from `offset` on, while it returns true. Returns the offset after the last one given.
    pub fn read_from(
        &mut self,
        mut offset: u64,
        mut visit: impl FnMut(LogEntry, u64) -> bool,
    ) -> Result<u64> {
        let reading = format!("read {}", shown(&self.path));
        self.file.seek(SeekFrom::Start(offset)).cannot(&reading)?;
        let mut lines = BufReader::new((&mut self.file).take(self.length.saturating_sub(offset)));
        let mut text = Vec::new();
        while lines.read_until(b'\n', &mut text).cannot(&reading)? > 0 {
            let entry = match serde_json::from_slice(&text) {
                Ok(entry) => entry,
                Err(error) => match migration::checkpoint_from_format_1(&text) {
                    Some(entry) => entry,
                    None => return Err(self.damaged(offset, error)),
                },
            };
            let at = offset;
            offset += text.len() as u64;
            text.clear();
            if !visit(entry, at) {
                break;
            }
        }
        Ok(offset)
    }

    pub fn message(&mut self, position: LogPosition) -> Result<Arc<StoredMessage>> {
        let mut first = None;
        self.read_from(position.offset, |entry, _| {
            first = Some(entry);
            false
        })?;
        match first {
            Some(LogEntry::Message(message)) if message.turn == position.turn => Ok(message),
            _ => Err(self.damaged(
                position.offset,
                format_args!("message {} is not where it was written", position.turn),
            )),
        }
    }

    /// The offset from which the last `count` messages follow.
    pub fn start_of_last(&mut self, count: usize) -> Result<u64> {
        if count == 0 {
            return Ok(self.length);
        }
        self.last_line(MESSAGE_LINE, self.length, count)
            .cannot(format_args!("read {}", shown(&self.path)))
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Whether a restarted daemon would read this very file, as this one has written it.
    pub fn is_in_place(&self, store: &Store) -> bool {
        let Ok(named) = store.disk.identity(&self.path) else {
            return false;
        };
        let has_our_length =
            named.length == self.length || (self.ragged && named.length > self.length);
        has_our_length && named.file == self.identity
    }

    /// Appends `entries`, all or none, and then applies them to `mailbox`. They are synced if `durable`.
    pub fn append(
        &mut self,
        mailbox: &mut Mailbox,
        entries: Vec<LogEntry>,
        durable: bool,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        if self.length >= self.checkpoint_due {
            line(&LogEntry::Checkpoint(mailbox.checkpoint()), &mut bytes);
        }
        let checkpoint_bytes = bytes.len() as u64;
        let mut offsets = Vec::with_capacity(entries.len());
        for entry in &entries {
            offsets.push(self.length + bytes.len() as u64);
            line(entry, &mut bytes);
        }
        if let Err(error) = self.write_at_end(&bytes, durable) {
            self.ragged = self.file.truncate(self.length).is_err();
            return Err(error).cannot(format_args!("write {}", shown(&self.path)));
        }
        if checkpoint_bytes > 0 {
            self.schedule_checkpoint(self.length, checkpoint_bytes);
        }
        self.length += bytes.len() as u64;
        for (entry, offset) in entries.into_iter().zip(offsets) {
            mailbox.apply(entry, offset);
        }
        Ok(())
    }

    fn write_at_end(&mut self, bytes: &[u8], durable: bool) -> io::Result<()> {
        if self.ragged {
            self.file.truncate(self.length)?;
            self.ragged = false;
        }
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file.write_all(bytes)?;
        self.unsynced = true;
        if durable { self.sync() } else { Ok(()) }
    }

    pub fn sync(&mut self) -> io::Result<()> {
        if self.unsynced {
            self.file.sync()?;
            self.unsynced = false;
        }
        Ok(())
    }

    /// A checkpoint grows with what is unread, so the interval does too.
    fn schedule_checkpoint(&mut self, last: u64, its_bytes: u64) {
        self.checkpoint_due = last + CHECKPOINT_INTERVAL.max(8 * its_bytes);
    }

    fn damaged(&self, offset: u64, cause: impl std::fmt::Display) -> Refusal {
        tracing::error!(log = self.path, offset, "the log is damaged");
        Refusal::new(
            Code::StoreDamaged,
            format!(
                "{} is damaged in the record at byte {offset}: {cause}.",
                shown(&self.path)
            ),
            "The file was left as it is. Put back a copy, or call `reset_session` to archive it and start anew.",
        )
    }
}
