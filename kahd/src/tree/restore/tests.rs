use std::cell::Cell;
use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::tree::{Restore, Snapshot, Source, Vault, Workspace, changes};

#[derive(Default)]
struct Memory(Mutex<Vec<Vec<u8>>>);

impl Vault for Memory {
    fn put(&self, content: &[u8]) -> io::Result<Source> {
        let mut all = self.0.lock().unwrap();
        all.push(content.into());
        Ok(Source::Pack(0, all.len() as u64 - 1))
    }

    fn get(&self, _: u32, index: u64, _: u64) -> io::Result<Vec<u8>> {
        Ok(self.0.lock().unwrap()[index as usize].clone())
    }
}

fn record_of(root: &Path, vault: &Memory) -> Snapshot {
    let workspace = Workspace::at(root);
    let mut record = workspace
        .afresh(&Snapshot::default(), vec![], vec![])
        .unwrap();
    workspace
        .keep_content(&mut record, vault, u64::MAX)
        .unwrap();
    record
}

/// By path: the mode, which is 0 for a link, and the content or target.
type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn files(root: &Path) -> Files {
    let (mut found, mut folders) = (Files::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in folder
            .read_dir()
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
        {
            let (metadata, relative) = (
                path.symlink_metadata().unwrap(),
                path.strip_prefix(root).unwrap().into(),
            );
            match path.read_link() {
                Ok(target) => {
                    drop(found.insert(relative, (0, target.as_os_str().as_bytes().into())))
                }
                _ if metadata.is_dir() => folders.push(path),
                _ => drop(found.insert(
                    relative,
                    (metadata.permissions().mode(), fs::read(path).unwrap()),
                )),
            }
        }
    }
    found
}

/// Few names, so that files, folders and links keep taking each other's places.
fn edit(root: &Path, outside: &Path, (kind, parts, content): &(u8, Vec<usize>, Vec<u8>)) {
    let names: [&[u8]; 3] = [b"a", "한 글".as_bytes(), b"\xff\n"];
    let mut path = root.to_owned();
    for &part in parts {
        if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let _ = fs::remove_file(&path);
            fs::create_dir(&path).unwrap();
        }
        path.push(std::ffi::OsStr::from_bytes(names[part]));
    }
    if *kind == 0 && path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return fs::set_permissions(
            path,
            fs::Permissions::from_mode(0o600 | content.len() as u32),
        )
        .unwrap();
    }
    let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    match kind {
        1 => {}
        2 => symlink(outside, path).unwrap(),
        3 => symlink(format!("../{}", content.len()), path).unwrap(),
        4 => fs::create_dir(path).unwrap(),
        _ => fs::write(path, content).unwrap(),
    }
}

fn edits() -> impl Strategy<Value = Vec<(u8, Vec<usize>, Vec<u8>)>> {
    use prop::collection::vec;
    vec(
        (0..9u8, vec(0..3usize, 1..4), vec(any::<u8>(), 0..64)),
        1..20,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn restore_gives_back_the_record_and_keeps_all_else(before in edits(), after in edits(), stops in prop::collection::vec(0..25usize, 0..3)) {
        let scratch = tempfile::tempdir().unwrap();
        let [root, outside] = ["root", "outside"].map(|name| scratch.path().join(name));
        [&root, &outside].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        before.iter().for_each(|change| edit(&root, &outside, change));
        let (vault, recorded) = (Memory::default(), files(&root));
        let record = record_of(&root, &vault);
        after.iter().for_each(|change| edit(&root, &outside, change));
        let edited = files(&root);

        let mut copies = Vec::new();
        for stop in stops.into_iter().chain([usize::MAX]) {
            let now = Workspace::at(&root).as_recorded(&record, None).unwrap();
            let plan = Restore::plan(&root, &record, &now, &vault, changes(&record, &now)).unwrap();
            prop_assert_eq!(&plan.skipped, &[]);
            let (safety, asked) = (scratch.path().join(format!("safety/{}", copies.len())), Cell::new(0));
            let go_on = || if asked.replace(asked.get() + 1) == stop { Err(io::Error::other("stopped")) } else { Ok(()) };
            let result = plan.run(&root, &record, &vault, &safety, &go_on);
            prop_assert_eq!(result.is_ok(), asked.get() <= stop, "{:?}", result);
            copies.push(files(&safety));
            let present = files(&root);
            for (path, file) in &edited {
                prop_assert!(copies.iter().chain([&present]).any(|kept| kept.get(path) == Some(file)), "{:?} is lost", path);
            }
        }
        prop_assert_eq!(files(&root), recorded);
        prop_assert_eq!(outside.read_dir().unwrap().count(), 0);
    }
}

#[test]
fn an_edit_made_after_the_safety_copy_is_not_replaced() {
    let scratch = tempfile::tempdir().unwrap();
    let (root, safety) = (scratch.path().join("root"), scratch.path().join("safety/1"));
    fs::create_dir(&root)
        .and_then(|()| fs::write(root.join("a"), "recorded"))
        .unwrap();
    let vault = Memory::default();
    let record = record_of(&root, &vault);
    fs::write(root.join("a"), "edited").unwrap();
    let now = Workspace::at(&root).as_recorded(&record, None).unwrap();
    let plan = Restore::plan(&root, &record, &now, &vault, changes(&record, &now)).unwrap();
    let edit_again = || {
        if safety.join("a").exists() {
            fs::write(root.join("a"), "later")
        } else {
            Ok(())
        }
    };
    assert!(
        plan.run(&root, &record, &vault, &safety, &edit_again)
            .unwrap_err()
            .message
            .contains("has changed")
    );
    assert_eq!(fs::read_to_string(root.join("a")).unwrap(), "later");
}
