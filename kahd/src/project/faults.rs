//! Every writing operation of a project's life fails in turn, in each way, and the power is cut around it. What was
//! acknowledged survives; the rest is whole or absent.

use std::io::{Read, Write};
use std::path::Path;

use kah_proto::{
    Action, Agent, DeliveryOutcome, Draft, HistoryStart, NewTask, Party, Result, TaskType,
};

use super::conversation::Conversation;
use super::payloads;
use crate::mailbox::{Outgoing, RequestId};
use crate::store::simulated::{Fault, Simulated, Survives};
use crate::store::{Disk, Open, Secret, Store};
use crate::tree::{Restore, Snapshot, Workspace};
use crate::workflow::{self, Facts, NewRecord, Role, Task};

const SLOT: &str = "s";
const TASK: &str = "task_000000000000";
const LIFE: [&str; 17] = [
    "send",
    "create",
    "create",
    "attach",
    "read",
    "send",
    "step",
    "step",
    "reset",
    "send",
    "large",
    "send",
    "give back",
    "step",
    "record",
    "cancel",
    "send",
];

fn store_on(disk: &Simulated) -> Store {
    Store::new(Box::new(disk.clone()), Secret([0; 32]))
}

/// A message, and whether it has been read.
type Messages = Vec<(String, bool)>;

/// The first of each list is what has been acknowledged. The others are what it would be had a failed write landed.
struct Run<'a> {
    root: &'a Path,
    store: Store,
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

impl Run<'_> {
    fn act(&mut self, number: u64, what: &str) {
        let (mut next, agent) = (self.messages[0].clone(), Agent::Codex);
        let result = match what {
            "send" | "large" | "attach" => {
                let text = number
                    .to_string()
                    .repeat(if what == "large" { 40_000 } else { 1 });
                let message = Outgoing::new(format!("m{number}"), Party::Claude, vec![agent], text);
                let files = payloads::Files {
                    paths: vec!["file".into()],
                    ignore_file: None,
                };
                next.push((message.id.clone(), false));
                let message = if what != "attach" {
                    Ok(message)
                } else {
                    payloads::attach(&self.store, &Workspace::at(self.root), &[], message, &files)
                };
                message.and_then(|message| self.conversation.post(&self.store, vec![message]))
            }
            "read" | "give back" => {
                let Some(receipt) = self
                    .conversation
                    .hand_out(agent, (1, number), 1)
                    .unwrap()
                    .receipt
                else {
                    return;
                };
                let read = self.conversation.settle(
                    &self.store,
                    agent,
                    1,
                    &receipt,
                    DeliveryOutcome::Written,
                );
                if what == "read" {
                    // A read mark is not acknowledged. Losing it only repeats the message.
                    let turn = receipt.places[0].turn as usize;
                    return self
                        .messages
                        .iter_mut()
                        .filter_map(|messages| messages.get_mut(turn - 1))
                        .for_each(|message| message.1 = true);
                }
                let mut lost = next.clone();
                lost[receipt.places[0].turn as usize - 1].1 = true;
                let returned = read.and_then(|()| {
                    self.conversation.settle(
                        &self.store,
                        agent,
                        1,
                        &receipt,
                        DeliveryOutcome::Returned,
                    )
                });
                next = if returned.is_ok() { next } else { lost };
                self.messages[0] = next.clone();
                returned
            }
            "reset" => {
                next.clear();
                self.conversation.reset(&self.store, RequestId(1, number))
            }
            _ => return self.step(what),
        };
        note(&mut self.messages, result, next);
    }

    fn step(&mut self, what: &str) {
        let (before, mut facts) = (self.tasks[0].clone(), Facts::default());
        if (what == "create") != before.is_none() {
            return;
        }
        if what == "create" || what == "record" {
            let workspace = Workspace::at(self.root);
            let mut tree = workspace
                .afresh(&Snapshot::default(), Vec::new(), Vec::new())
                .unwrap();
            let saved = self.store.save_record(TASK, &mut tree, |tree, packs| {
                workspace.keep_content(tree, packs, 100)
            });
            let Ok(id) = saved else { return };
            facts.tree.new_record = Some(NewRecord {
                id,
                ..NewRecord::default()
            });
        }
        let text = || Some("text".to_owned());
        let criteria = serde_json::from_str(r#"[{"id": "A", "text": "a"}]"#).ok();
        let draft = Draft {
            requirements: text(),
            architecture: text(),
            implementation_plan: text(),
            test_plan: text(),
            risks: text(),
            acceptance_criteria: criteria,
            ..Draft::default()
        };
        let decided = match (&before, what) {
            (None, _) => workflow::create(
                TASK.into(),
                SLOT.into(),
                NewTask {
                    kind: TaskType::Greenfield,
                    title: "t".into(),
                    brief: "b".into(),
                    slot: None,
                },
                &facts,
            ),
            (Some(task), "record") => workflow::decide(
                task,
                Role::User,
                Action::AcceptChanges {
                    ignore: Vec::new(),
                    outputs: Vec::new(),
                },
                &facts,
            ),
            (Some(task), "cancel") => {
                workflow::decide(task, Role::User, Action::Cancel { reason: None }, &facts)
            }
            (Some(task), _) if task.events.len() == 1 => {
                workflow::decide(task, Role::Designer, Action::BeginDesign, &facts)
            }
            (Some(task), _) => workflow::decide(
                task,
                Role::Designer,
                Action::SubmitDesign(draft.into()),
                &facts,
            ),
        };
        if let Ok(decision) = decided {
            note(
                &mut self.tasks,
                self.store.commit(&decision, before.as_ref()),
                Some(decision.task),
            );
        }
    }

    fn check(&self, disk: &Simulated, case: &str) {
        let store = store_on(disk);
        let mut conversation =
            Conversation::open(&store, SLOT).unwrap_or_else(|refusal| panic!("{case}: {refusal}"));
        let found = conversation
            .history(HistoryStart::Beginning)
            .unwrap()
            .messages;
        let agrees = |wanted: &Messages| {
            let same = |((id, is_read), found): (&(String, bool), &kah_proto::LoggedMessage)| {
                *id == found.message.id && (*is_read || !found.unread_by.is_empty())
            };
            wanted.len() == found.len() && wanted.iter().zip(&found).all(same)
        };
        assert!(
            self.messages.iter().any(agrees),
            "{case}: {} messages, for one of {:?}",
            found.len(),
            self.messages
        );
        for attachment in found.iter().flat_map(|logged| &logged.message.attachments) {
            let file = disk.open(attachment.path.trim_start_matches(".bridge/"), Open::Read);
            assert_eq!(
                file.and_then(std::io::read_to_string).ok().as_deref(),
                Some("content"),
                "{case}"
            );
        }

        let loaded = store
            .load_task(TASK)
            .unwrap_or_else(|refusal| panic!("{case}: {refusal}"));
        assert!(loaded.as_ref().is_none_or(|loaded| loaded.sealed), "{case}");
        let task = loaded.map(|loaded| loaded.task);
        // A cancellation that cannot write `task.json` only removes the task's mark.
        let has_no_mark = store.active_task_ids().unwrap().is_empty();
        let is_cancelled = has_no_mark
            && self
                .tasks
                .iter()
                .flatten()
                .any(|task| !task.state.is_active());
        assert!(
            self.tasks.contains(&task) || is_cancelled,
            "{case}: {task:?}"
        );
        assert!(
            task.iter()
                .flat_map(Task::artifacts)
                .all(|artifact| store.artifact(TASK, artifact).1),
            "{case}"
        );
        if let Some(task) = task.filter(|task| task.state.is_active() && !is_cancelled) {
            let record = store
                .load_record(TASK, &task.record)
                .unwrap_or_else(|refusal| panic!("{case}: {refusal}"));
            let plan = Restore::plan(
                &self.root.join("empty"),
                &record,
                &Snapshot::default(),
                &store.packs(TASK),
                vec![("file".into(), kah_proto::ChangeKind::Deleted)],
            );
            assert_eq!(
                (
                    plan.unwrap().changes.len(),
                    store.active_task_ids().unwrap().len()
                ),
                (1, 1),
                "{case}"
            );
        }
    }
}

/// Returns the disk as the life leaves it.
fn live(root: &Path, fault: Option<(usize, Fault)>) -> Simulated {
    let disk = Simulated::new(fault);
    let (store, mut checks_left) = (store_on(&disk), 3);
    let conversation = Conversation::open(&store, SLOT).unwrap();
    let mut run = Run {
        root,
        store,
        conversation,
        messages: vec![Vec::new()],
        tasks: vec![None],
    };
    for (number, what) in (10..).zip(LIFE) {
        run.act(number, what);
        let has_struck = fault.is_none_or(|(at, _)| disk.operations() >= at);
        if has_struck && (checks_left > 0 || number as usize == 9 + LIFE.len()) {
            checks_left -= i32::from(fault.is_some());
            for survives in [Survives::Everything, Survives::Nothing, Survives::Half] {
                run.check(
                    &disk.after_restart(survives),
                    &format!("{fault:?}, after {what} ({number}), {survives:?} survives"),
                );
            }
        }
        if has_struck && matches!(fault, Some((_, Fault::Crash))) {
            break;
        }
    }
    disk
}

fn tree() -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("file"), "content")
        .and_then(|()| std::fs::create_dir(root.path().join("empty")))
        .unwrap();
    root
}

fn at_each_operation(fault: Fault) {
    let root = tree();
    let operations = live(root.path(), None).operations();
    assert!(operations > 100);
    (1..=operations).for_each(|at| drop(live(root.path(), Some((at, fault)))));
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
    let path = format!(
        "slots/{}/conversation-1.jsonl",
        disk.list("slots").unwrap()[0]
    );
    disk.remove(&path.replace("-1.jsonl", "-2.jsonl")).unwrap();
    let bytes_on = |disk: &Simulated| {
        let mut bytes = Vec::new();
        disk.open(&path, Open::Read)
            .and_then(|mut file| file.read_to_end(&mut bytes))
            .map(|_| bytes)
            .unwrap()
    };
    let (log, store) = (bytes_on(&disk), store_on(&disk));
    kah_testkit::fuzz(&[log], 2000, |log| {
        disk.open(&path, Open::Update)
            .and_then(|mut file| file.truncate(0).and_then(|()| file.write_all(log)))
            .unwrap();
        let Ok(mut conversation) = Conversation::open(&store, SLOT) else {
            return assert!(bytes_on(&disk) == log, "a damaged log is left alone");
        };
        assert!(log.starts_with(&bytes_on(&disk)));
        let _ = conversation.hand_out(Agent::Codex, (1, 1), 10);
        // What is acknowledged after a recovery is there, and unread, after the next.
        conversation
            .post(
                &store,
                vec![Outgoing::new(
                    "new".into(),
                    Party::Codex,
                    vec![Agent::Claude],
                    "new".into(),
                )],
            )
            .unwrap();
        let mut reopened = Conversation::open(&store, SLOT).unwrap();
        let last = reopened
            .history(HistoryStart::Last(1))
            .unwrap()
            .messages
            .pop()
            .unwrap();
        assert_eq!(
            (last.message.id.as_str(), last.unread_by),
            ("new", vec![Agent::Claude])
        );
        let _ = reopened.mailbox.successor(RequestId(1, 1));
    });
}
