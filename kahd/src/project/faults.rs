//! Every writing operation of a project's life fails in turn, in each way, and the power is cut around it. What was
//! acknowledged survives; the rest is whole or absent.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use kah_proto::{
    Agent, CastChoices, ChangeKind, DeliveryOutcome, HistoryStart, LoggedMessage, NewTask, Party,
    Receipt, Result, TaskType,
};

use super::conversation::Conversation;
use super::payloads::{self, Files};
use crate::slot::mailbox::{CallId, Outgoing, RequestId};
use crate::store::simulated::{Fault, Simulated, Survives};
use crate::store::{Disk, Open, Secret, Store};
use crate::tree::{Restore, Snapshot, Workspace};
use crate::workflow::tests::fixtures;
use crate::workflow::{self, Decision, Facts, NewRecord, Task, TreeFacts};

const SLOT: &str = "s";
const TASK: &str = "task_000000000000";
const READER: Agent = Agent::named("reader");
const LIFE: &str = "send create create attach read send step step reset send large send give-back step accept cancel send";
/// How many acts after a fault are each followed by a power cut. The last act always is.
const CHECKED_AFTER_FAULT: usize = 3;

fn store_on(disk: &Simulated) -> Arc<Store> {
    Arc::new(Store::new(Box::new(disk.clone()), Secret([0; 32])))
}

fn message(id: &str, text: String) -> Outgoing {
    Outgoing::new(id.into(), Party::User, vec![READER.into()], text)
}

/// Each message's id, and whether it has been read.
type Messages = Vec<(String, bool)>;

/// The first of each list is what has been acknowledged. The others are what it would be had a failed write landed.
struct Life<'a> {
    root: &'a Path,
    store: Arc<Store>,
    conversation: Conversation,
    messages: Vec<Messages>,
    tasks: Vec<Option<Task>>,
}

fn note<T>(possible: &mut Vec<T>, result: Result<()>, next: T) {
    if result.is_ok() {
        possible.clear();
    }
    possible.push(next);
}

impl Life<'_> {
    fn act(&mut self, number: u64, what: &str) {
        match what {
            "send" | "large" | "attach" => self.send(number, what),
            "read" => drop(self.read(number)),
            "give-back" => self.give_back(number),
            "reset" => {
                let reset = self.conversation.reset(RequestId(1, number));
                note(&mut self.messages, reset, Vec::new());
            }
            _ => self.step(what),
        }
    }

    fn send(&mut self, number: u64, what: &str) {
        let repeats = if what == "large" { 40_000 } else { 1 };
        let message = message(&format!("m{number}"), number.to_string().repeat(repeats));
        let mut next = self.messages[0].clone();
        next.push((message.id.clone(), false));

        let mut prepared = Ok(message.clone());
        if what == "attach" {
            let files = Files {
                paths: vec!["file".into()],
                ignore_file: None,
            };
            let workspace = Workspace::at(self.root);
            prepared = payloads::attach(&self.store, &workspace, &[], message, &files);
        }
        let posted = prepared.and_then(|message| self.conversation.post(vec![message]));
        note(&mut self.messages, posted, next);
    }

    /// A read mark is not acknowledged. Losing it only repeats the message.
    fn read(&mut self, number: u64) -> Option<(Receipt, Result<()>)> {
        let connection = 1;
        let call = CallId { connection, number };
        let receipt = self
            .conversation
            .hand_out(READER, call, 1)
            .unwrap()
            .receipt?;
        let marked = self.settle(&receipt, DeliveryOutcome::Written);
        let index = receipt.positions[0].turn as usize - 1;
        for messages in &mut self.messages {
            if let Some((_, is_read)) = messages.get_mut(index) {
                *is_read = true;
            }
        }
        Some((receipt, marked))
    }

    /// That a message is unread again is acknowledged.
    fn give_back(&mut self, number: u64) {
        let unread = self.messages[0].clone();
        if let Some((receipt, Ok(()))) = self.read(number) {
            let returned = self.settle(&receipt, DeliveryOutcome::Returned);
            note(&mut self.messages, returned, unread);
        }
    }

    fn settle(&mut self, receipt: &Receipt, outcome: DeliveryOutcome) -> Result<()> {
        self.conversation.settle(READER, 1, receipt, outcome)
    }

    fn step(&mut self, what: &str) {
        let before = self.tasks[0].clone();
        let decided = match (&before, what) {
            (None, "create") => self.create(),
            (None, _) | (Some(_), "create") => return,
            (Some(task), _) => self.decide(task, what),
        };
        if let Ok(decision) = decided {
            let committed = self.store.commit(&decision, before.as_ref());
            note(&mut self.tasks, committed, Some(decision.task));
        }
    }

    fn create(&self) -> Result<Decision> {
        let new = NewTask {
            kind: TaskType::Greenfield,
            title: "t".into(),
            brief: "b".into(),
            roles: CastChoices::default(),
            slot: None,
        };
        let created = workflow::create(TASK.into(), SLOT.into(), new, &Facts::default())?;
        Ok(workflow::with_first_record(created, self.take_record()?))
    }

    fn decide(&self, task: &Task, what: &str) -> Result<Decision> {
        let mut tree = TreeFacts::default();
        if what == "accept" {
            tree.new_record = Some(self.take_record()?);
        }
        let name = match what {
            "step" if task.events.len() == 1 => "begin",
            "step" => "design",
            other => other,
        };
        let action = fixtures::action(name, task);
        let actor = fixtures::usual_actor(task, &action);
        fixtures::step(task, actor, &action, &Facts::default(), &tree)
    }

    fn take_record(&self) -> Result<NewRecord> {
        let workspace = Workspace::at(self.root);
        let mut tree = workspace.afresh(&Snapshot::default(), Vec::new(), Vec::new())?;
        let id = self.store.save_record(TASK, &mut tree, |tree, packs| {
            workspace.keep_content(tree, packs, 100)
        })?;
        Ok(NewRecord {
            id,
            ..NewRecord::default()
        })
    }

    fn check_messages(&self, disk: &Simulated, case: &str) {
        let mut conversation = Conversation::open(store_on(disk), SLOT).expect(case);
        let found = conversation.history(HistoryStart::Beginning).expect(case);
        let found = found.messages;
        let is_same = |((id, is_read), found): (&(String, bool), &LoggedMessage)| {
            *id == found.message.id && (*is_read || !found.unread_by.is_empty())
        };
        let agrees = |wanted: &Messages| {
            wanted.len() == found.len() && wanted.iter().zip(&found).all(is_same)
        };
        assert!(
            self.messages.iter().any(agrees),
            "{case}: {} messages",
            found.len()
        );

        for attachment in found.iter().flat_map(|logged| &logged.message.attachments) {
            let path = attachment.path.trim_start_matches(".bridge/");
            let file = disk.open(path, Open::Read).expect(case);
            assert_eq!(std::io::read_to_string(file).unwrap(), "content", "{case}");
        }
    }

    fn check_task(&self, disk: &Simulated, case: &str) {
        let store = store_on(disk);
        let loaded = store.load_task(TASK).expect(case);
        assert!(loaded.as_ref().is_none_or(|loaded| loaded.sealed), "{case}");
        let task = loaded.map(|loaded| loaded.task);
        // A cancellation that cannot write `task.json` only removes the task's mark.
        let marks = store.active_task_ids().unwrap();
        let may_be_cancelled = self.tasks.iter().flatten().any(|t| !t.state().is_active());
        let is_cancelled = marks.is_empty() && may_be_cancelled;
        assert!(
            self.tasks.contains(&task) || is_cancelled,
            "{case}: {task:?}"
        );

        let Some(task) = task else {
            return;
        };
        let is_intact = |artifact| store.artifact(TASK, artifact).1;
        assert!(task.artifacts().all(is_intact), "{case}");
        if task.state().is_active() && !is_cancelled {
            assert_eq!(marks, [TASK], "{case}");
            let record = store.load_record(TASK, &task.record).expect(case);
            let empty = self.root.join("empty");
            let lost = vec![("file".into(), ChangeKind::Deleted)];
            let plan = Restore::plan(
                &empty,
                &record,
                &Snapshot::default(),
                &store.packs(TASK),
                lost,
            );
            assert_eq!(plan.unwrap().changes.len(), 1, "{case}");
        }
    }
}

/// Returns the disk as the life leaves it.
fn live(root: &Path, fault: Option<(usize, Fault)>) -> Simulated {
    let disk = Simulated::new(fault);
    let store = store_on(&disk);
    let mut life = Life {
        root,
        conversation: Conversation::open(store.clone(), SLOT).unwrap(),
        store,
        messages: vec![Vec::new()],
        tasks: vec![None],
    };
    let acts: Vec<_> = LIFE.split(' ').collect();
    let mut acts_since_fault = 0;
    for (index, what) in acts.iter().enumerate() {
        life.act(index as u64 + 10, what);
        match fault {
            Some((at, _)) if disk.operations() < at => continue,
            Some(_) => acts_since_fault += 1,
            None => {}
        }
        if acts_since_fault <= CHECKED_AFTER_FAULT || index + 1 == acts.len() {
            for survives in [Survives::Everything, Survives::Nothing, Survives::Half] {
                let case = format!("{fault:?}, after {what} ({index}), {survives:?} survives");
                let left = disk.after_restart(survives);
                life.check_messages(&left, &case);
                life.check_task(&left, &case);
            }
        }
        if matches!(fault, Some((_, Fault::Crash))) {
            break;
        }
    }
    disk
}

fn tree() -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("file"), "content").unwrap();
    std::fs::create_dir(root.path().join("empty")).unwrap();
    root
}

fn at_each_operation(fault: Fault) {
    let root = tree();
    let operations = live(root.path(), None).operations();
    assert!(operations > 100);
    for at in 1..=operations {
        live(root.path(), Some((at, fault)));
    }
}

#[test]
fn a_full_disk() {
    at_each_operation(Fault::DiskFull);
}

#[test]
fn an_io_error() {
    at_each_operation(Fault::IoError);
}

#[test]
fn a_short_write() {
    at_each_operation(Fault::ShortWrite);
}

#[test]
fn a_crash() {
    at_each_operation(Fault::Crash);
}

#[test]
fn fuzz_log_recovery() {
    let disk = live(tree().path(), None);
    let folder = format!("slots/{}", disk.list("slots").unwrap()[0]);
    disk.remove(&format!("{folder}/conversation-2.jsonl"))
        .unwrap();
    let path = format!("{folder}/conversation-1.jsonl");
    let bytes_on_disk = || {
        let mut bytes = Vec::new();
        let mut file = disk.open(&path, Open::Read).unwrap();
        file.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let store = store_on(&disk);
    kah_testkit::fuzz(&[bytes_on_disk()], 2000, |log| {
        let mut file = disk.open(&path, Open::Update).unwrap();
        file.truncate(0).unwrap();
        file.write_all(log).unwrap();
        let Ok(mut conversation) = Conversation::open(store.clone(), SLOT) else {
            return assert!(bytes_on_disk() == log, "a damaged log is left alone");
        };
        assert!(log.starts_with(&bytes_on_disk()));
        let _ = conversation.peek(READER, 10);

        // What is acknowledged after a recovery is there, and unread, after the next.
        conversation
            .post(vec![message("new", "new".into())])
            .unwrap();
        let mut reopened = Conversation::open(store.clone(), SLOT).unwrap();
        let last = &reopened.history(HistoryStart::Last(1)).unwrap().messages[0];
        assert_eq!(last.message.id, "new");
        assert_eq!(last.unread_by, [READER]);
        let _ = reopened.mailbox.successor(RequestId(1, 1));
    });
}
