//! A disk in memory, for tests. It fails on request, and knows what has been synced.

use std::collections::BTreeMap;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use super::disk::Identity;
use super::{Disk, DiskFile, Open, parent};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The operation does nothing.
    DiskFull,
    /// It reports an error, having done its work.
    IoError,
    /// A write takes half of its bytes, and the next fails.
    ShortWrite,
    /// This and every later operation does nothing, as when the process has died.
    Crash,
}

/// What a power cut leaves of all that was not synced.
#[derive(Clone, Copy, Debug)]
pub enum Survives {
    Everything,
    Nothing,
    /// The folders are up to date, and a file has half of what was appended, then zeros.
    Half,
}

/// A file's bytes, or a folder's names, each with the index of its node.
#[derive(Clone, Default)]
struct Content {
    bytes: Vec<u8>,
    entries: BTreeMap<String, usize>,
}

/// A file or a folder, as programs see it now and as it was last synced.
#[derive(Clone, Default)]
struct Node {
    now: Content,
    synced: Content,
}

#[derive(Default)]
struct State {
    /// The first is the top folder.
    nodes: Vec<Node>,
    /// How many writing operations there have been.
    operations: usize,
    fault: Option<(usize, Fault)>,
}

#[derive(Clone)]
pub struct Simulated(Arc<Mutex<State>>);

struct File {
    disk: Simulated,
    node: usize,
    position: u64,
}

impl State {
    fn find(&self, path: &str) -> io::Result<usize> {
        let mut node = 0;
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let entries = &self.nodes[node].now.entries;
            node = *entries.get(name).ok_or(ErrorKind::NotFound)?;
        }
        Ok(node)
    }

    /// The names in the folder that holds `path`, and the last part of `path`.
    fn entry(&mut self, path: &str) -> io::Result<(&mut BTreeMap<String, usize>, String)> {
        let folder = self.find(parent(path))?;
        Ok((
            &mut self.nodes[folder].now.entries,
            path.rsplit('/').next().unwrap().into(),
        ))
    }

    fn create(&mut self, path: &str) -> io::Result<usize> {
        if self.find(path).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let node = self.nodes.len();
        let (folder, name) = self.entry(path)?;
        folder.insert(name, node);
        self.nodes.push(Node::default());
        Ok(node)
    }

    fn take(&mut self, path: &str) -> io::Result<usize> {
        let (folder, name) = self.entry(path)?;
        folder.remove(&name).ok_or(ErrorKind::NotFound.into())
    }

    fn sync(&mut self, node: usize) -> io::Result<()> {
        self.nodes[node].synced = self.nodes[node].now.clone();
        Ok(())
    }
}

impl Simulated {
    /// With `fault` at the writing operation of that number.
    pub fn new(fault: Option<(usize, Fault)>) -> Self {
        Self(Arc::new(Mutex::new(State {
            nodes: vec![Node::default()],
            operations: 0,
            fault,
        })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// The same fault, for a disk that has content already.
    pub fn fail_at(&self, operation: usize, fault: Fault) {
        self.state().fault = Some((operation, fault));
    }

    pub fn operations(&self) -> usize {
        self.state().operations
    }

    /// A new disk with what a power cut would leave of this one.
    pub fn after_restart(&self, survives: Survives) -> Self {
        let left = |Node { now, synced }: &Node| {
            let mut left = if let Survives::Nothing = survives {
                synced.clone()
            } else {
                now.clone()
            };
            if matches!(survives, Survives::Half) && now.bytes.len() > synced.bytes.len() {
                left.bytes[synced.bytes.len().midpoint(now.bytes.len())..].fill(0);
            }
            Node {
                now: left.clone(),
                synced: left,
            }
        };
        Self(Arc::new(Mutex::new(State {
            nodes: self.state().nodes.iter().map(left).collect(),
            ..State::default()
        })))
    }

    /// Counts a writing operation, and runs it unless the fault says otherwise.
    fn write<T>(&self, work: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        let mut state = self.state();
        state.operations += 1;
        let number = state.operations;
        match state.fault {
            Some((at, Fault::IoError)) if number == at => {
                work(&mut state).and(Err(io::Error::other("I/O error")))
            }
            Some((at, Fault::DiskFull)) if number == at => Err(ErrorKind::StorageFull.into()),
            Some((at, Fault::ShortWrite)) if number == at + 1 => Err(ErrorKind::StorageFull.into()),
            Some((at, Fault::Crash)) if number >= at => Err(io::Error::other("crashed")),
            _ => work(&mut state),
        }
    }
}

impl Disk for Simulated {
    fn open(&self, path: &str, how: Open) -> io::Result<Box<dyn DiskFile>> {
        let node = match how {
            Open::Read => self.state().find(path),
            Open::Update => self.write(|state| state.find(path)),
            Open::CreateNew => self.write(|state| state.create(path)),
        };
        Ok(Box::new(File {
            disk: self.clone(),
            node: node?,
            position: 0,
        }))
    }

    fn identity(&self, path: &str) -> io::Result<Identity> {
        self.open(path, Open::Read)?.identity()
    }

    fn create_dir(&self, path: &str) -> io::Result<()> {
        self.write(|state| state.create(path).map(drop))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let state = self.state();
        Ok(state.nodes[state.find(path)?]
            .now
            .entries
            .keys()
            .cloned()
            .collect())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.write(|state| {
            let node = state.take(from)?;
            let (folder, name) = state.entry(to)?;
            folder.insert(name, node);
            Ok(())
        })
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.write(|state| state.take(path).map(drop))
    }

    fn sync_dir(&self, path: &str) -> io::Result<()> {
        self.write(|state| state.find(path).and_then(|node| state.sync(node)))
    }
}

impl Read for File {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let state = self.disk.state();
        let bytes = &state.nodes[self.node].now.bytes;
        let mut rest = bytes.get(self.position as usize..).unwrap_or_default();
        let length = rest.read(into)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.disk.write(|state| {
            let is_short = state.fault == Some((state.operations, Fault::ShortWrite));
            let mut file = Cursor::new(&mut state.nodes[self.node].now.bytes);
            file.set_position(self.position);
            let length = if is_short {
                bytes.len().div_ceil(2)
            } else {
                bytes.len()
            };
            file.write(&bytes[..length])
        })?;
        self.position += length as u64;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let state = self.disk.state();
        let mut file = Cursor::new(&state.nodes[self.node].now.bytes);
        file.set_position(self.position);
        self.position = file.seek(to)?;
        Ok(self.position)
    }
}

impl DiskFile for File {
    fn identity(&self) -> io::Result<Identity> {
        Ok(Identity {
            file: (0, self.node as u64),
            length: self.disk.state().nodes[self.node].now.bytes.len() as u64,
        })
    }

    fn sync(&mut self) -> io::Result<()> {
        self.disk.write(|state| state.sync(self.node))
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.disk.write(|state| {
            state.nodes[self.node].now.bytes.resize(length as usize, 0);
            Ok(())
        })
    }
}
