//! The `.bridge/` that the first release wrote, on a disk that fails.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kah_proto::{Agent, Cast, EventKind, Party, State, Tally, ValidationVerdict};
use serde_json::{Value, json};

use crate::slot::mailbox::{LogEntry, Mailbox, Outgoing};
use crate::store::simulated::{Fault, Simulated, Survives};
use crate::store::{Secret, Store};
use crate::workflow::tests::fixtures::{action, good_facts, step};
use crate::workflow::{self, Task, TreeFacts};

const ACTIVE: &str = "task_equzphgn9mbg";
const TASK_FILE: &str = "tasks/task_equzphgn9mbg/task.json";
const LOG_FILE: &str = "slots/default-37a8eec1/conversation-1.jsonl";
const CODEX: Agent = Agent::named("codex");

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/format-1")
}

fn store_on(disk: &Simulated) -> Store {
    let text = std::fs::read_to_string(fixture().join("kah-home/secret")).unwrap();
    let mut secret = Secret([0; 32]);
    hex::decode_to_slice(text.trim(), &mut secret.0).unwrap();
    Store::new(Box::new(disk.clone()), secret)
}

fn stored(path: &str) -> Vec<u8> {
    std::fs::read(fixture().join("bridge").join(path)).unwrap()
}

/// The fixture, after `edit` has had the text of the active task's file.
fn disk_with(edit: fn(String) -> String) -> Simulated {
    let disk = Simulated::new(None);
    let store = store_on(&disk);
    let bridge = fixture().join("bridge");
    for entry in ignore::WalkBuilder::new(&bridge)
        .standard_filters(false)
        .build()
    {
        let file = entry.unwrap().into_path();
        if file.is_file() {
            let path = file.strip_prefix(&bridge).unwrap().to_str().unwrap();
            store
                .write(&path.replace('\\', "/"), &stored(path))
                .unwrap();
        }
    }
    let text = edit(String::from_utf8(stored(TASK_FILE)).unwrap());
    store.write(TASK_FILE, text.as_bytes()).unwrap();
    disk.after_restart(Survives::Everything)
}

/// Runs `write` with each kind of fault at each of its operations, and gives `check` all that a power cut could leave.
fn at_every_fault(start: &Simulated, write: impl Fn(&Store), check: impl Fn(&Store, &str)) {
    let untroubled = start.after_restart(Survives::Everything);
    write(&store_on(&untroubled));
    assert!(untroubled.operations() >= 4);
    for fault in [
        Fault::Crash,
        Fault::DiskFull,
        Fault::IoError,
        Fault::ShortWrite,
    ] {
        for at in 1..=untroubled.operations() + 1 {
            let disk = start.after_restart(Survives::Everything);
            disk.fail_at(at, fault);
            write(&store_on(&disk));
            for survives in [Survives::Everything, Survives::Nothing, Survives::Half] {
                let case = format!("{fault:?} at {at}, {survives:?} survives");
                check(&store_on(&disk.after_restart(survives)), &case);
            }
        }
    }
}

fn load(store: &Store) -> (Task, bool) {
    let loaded = store.load_task(ACTIVE).unwrap().unwrap();
    (loaded.task, loaded.sealed)
}

#[test]
fn a_task_keeps_its_approval_and_its_hash_wherever_its_first_new_write_is_cut_off() {
    let disk = disk_with(|text| text);
    let (old, _) = load(&store_on(&disk));
    let stored: Value = serde_json::from_slice(&stored(TASK_FILE)).unwrap();
    assert_eq!(
        old.design_hash(),
        stored["approval"]["design_hash"].as_str()
    );
    assert!(old.stage.work().is_some());

    let rework = action("rework", &old);
    let next = step(
        &old,
        Party::User,
        &rework,
        &good_facts(&old),
        &TreeFacts::default(),
    );
    let next = next.unwrap();
    assert_eq!(next.task.stage.work(), old.stage.work());
    at_every_fault(
        &disk,
        |store| drop(store.commit(&next, Some(&old))),
        |store, case| {
            let (task, is_sealed) = load(store);
            assert!(is_sealed, "{case}");
            assert!(task == old || task == next.task, "{case}: {task:?}");
            let is_intact = |artifact| store.artifact(ACTIVE, artifact).1;
            assert!(task.artifacts().all(is_intact), "{case}");
        },
    );
}

#[test]
fn a_task_whose_old_seal_fails_gains_no_approval_wherever_the_write_is_cut_off() {
    let disk = disk_with(|text| text.replace("\"title\": \"second\"", "\"title\": \"edited\""));
    let distrust = |store: &Store| {
        let (task, is_sealed) = load(store);
        assert!(!is_sealed);
        let section = |kind| Some(store.artifact(ACTIVE, task.newest(kind)?).0);
        let next = workflow::distrust(task.clone(), section, &good_facts(&task));
        let _ = store.write_task(&next.task);
    };
    at_every_fault(&disk, distrust, |store, case| {
        let (task, is_sealed) = load(store);
        assert_eq!(task.stage.work(), None, "{case}");
        assert_eq!(task.state(), State::AwaitingApproval, "{case}");
        let last_event = &task.events.last().unwrap().kind;
        let says_so = matches!(last_event, EventKind::SealFailed { .. });
        assert_eq!(is_sealed, says_so, "{case}");
    });
}

#[test]
fn a_log_keeps_its_bytes_and_what_is_unread_wherever_its_first_new_write_is_cut_off() {
    let disk = disk_with(|text| text);
    let unread = |mailbox: &Mailbox| Vec::from_iter(mailbox.available(CODEX));
    let (_, old) = store_on(&disk).open_log("default").unwrap().unwrap();
    assert!(!unread(&old).is_empty());

    let newcomer = Agent::named("newcomer");
    let append = |store: &Store| {
        let Ok(Some((mut log, mut mailbox))) = store.open_log("default") else {
            return;
        };
        let message = Outgoing::new("new".into(), Party::User, vec![newcomer.into()], "".into());
        let message = Arc::new(message.at(mailbox.last_turn() + 1, String::new()));
        let _ = log.append(&mut mailbox, vec![LogEntry::Message(message)], true);
    };
    at_every_fault(&disk, append, |store, case| {
        let (_, mailbox) = store.open_log("default").unwrap().unwrap();
        assert_eq!(unread(&mailbox), unread(&old), "{case}");
        assert_eq!(
            mailbox.has_unread_speech(CODEX),
            old.has_unread_speech(CODEX)
        );
        let bytes = store.read(LOG_FILE).unwrap().unwrap();
        let added = bytes.strip_prefix(&*stored(LOG_FILE)).expect(case);
        assert!(added.is_empty() || added.starts_with(b"{\"checkpoint\":{\"format\":2,"));
    });
}

#[test]
fn the_old_checkpoint_says_whose_speech_is_unread() {
    let line = json!({"checkpoint": {
        "format": 1, "slot": "s", "conversation": 1, "last_turn": 9, "handover": null, "requests": [],
        "unread": {"claude": [[8, 80]], "codex": [[9, 90]]}, "last_speech": [2, 9],
    }});
    let mut mailbox = Mailbox::default();
    mailbox.apply(
        super::checkpoint_from_format_1(line.to_string().as_bytes()).unwrap(),
        0,
    );
    assert!(mailbox.has_unread_speech(CODEX));
    assert!(!mailbox.has_unread_speech(Agent::named("claude")));
}

#[test]
fn old_events_get_the_fields_that_their_notes_held() {
    let (task, _) = load(&store_on(&disk_with(|text| text)));
    assert_eq!(task.cast, Cast::default());
    let verdict = ValidationVerdict::Pass;
    assert_eq!(task.events[8].kind, EventKind::SubmitValidation { verdict });
    let one_of_one = Tally { passed: 1, run: 1 };
    assert!(
        matches!(task.events[7].kind, EventKind::Verify { checks, .. } if checks == one_of_one)
    );

    let void_run = "1 of 2 checks passed. The run is void, because it changed a, b and 3 more.";
    let restored = "Restored 2 paths: a, b\nSafety copy: KAH_HOME/restored/x";
    let mut task = json!({"events": [
        {"action": "submit_design_review", "objection": true},
        {"action": "approve", "from": "awaiting_user_decision", "note": "Overruled.\nAccepted 12 changed paths: a"},
        {"action": "request-changes", "to": "implementing"},
        {"action": "edit", "artifacts": [{"kind": "risks"}]},
        {"action": "verify", "note": void_run},
        {"action": "restore", "note": restored},
        {"action": "complete", "note": "Completed by override: why"},
    ]});
    super::task_from_format_1(&mut task);
    let kinds: Vec<EventKind> = serde_json::from_value(task["events"].take()).unwrap();
    let paths = |count: usize| json!({"count": count, "first": []});
    assert_eq!(
        json!(kinds),
        json!([
            {"action": "submit_design_review", "verdict": "request_changes"},
            {"action": "approve", "overruled_review": true, "accepted": paths(12)},
            {"action": "request-changes", "implementation": true},
            {"action": "edit", "section": "risks"},
            {"action": "verify", "checks": {"passed": 1, "run": 2}, "kept_changing": paths(5)},
            {"action": "restore", "undone": {"paths": paths(2), "safety_copy": "restored/x"}},
            {"action": "complete", "overridden": true},
        ])
    );
}
