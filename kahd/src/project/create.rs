//! Creating a task, with its first record of the tree.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use kah_proto::text::some_of;
use kah_proto::{Code, NewTask, Refusal, Result, TaskReply};

use super::steps::as_notice;
use super::{Caller, Project, in_background};
use crate::ids;
use crate::observe::{LoadedRecord, Observer};
use crate::slot::mailbox::RequestId;
use crate::tree::Snapshot;
use crate::workflow::{self, Decision, Facts, NewRecord, Task, TreeUse};

impl Project {
    pub(super) async fn create_task(
        self: Rc<Self>,
        caller: Rc<Caller>,
        request: RequestId,
        new: NewTask,
    ) -> Result<TaskReply> {
        let policy = self.policy.read_for_tasks()?;
        // An agent may create a task, but must not choose who will judge it.
        if policy.roles.with(&new.roles) != policy.roles {
            self.require_user(&caller, "task create with roles of its own")?;
        }
        let slot = self.slot_for(&caller, new.slot.as_deref())?;
        let _slot_lock = self.lock_slot(&slot).await;
        let facts = Facts {
            now: jiff::Timestamp::now(),
            request: request.to_string(),
            policy,
            ..Facts::default()
        };
        let active = self.tasks.borrow_mut().checked_active(&slot)?;
        match active {
            Some(task) if task.has_request(&facts.request) => Ok(self.reply_to_user(&task).await),
            Some(task) => Err(slot_is_taken(&task)),
            None => {
                let id = ids::random("task_");
                let created = workflow::create(id.clone(), slot, new, &facts)?;
                let stored = self.record_and_commit(&caller, created).await;
                stored.inspect_err(|_| self.store.retire(&id))
            }
        }
    }

    async fn record_and_commit(
        self: &Rc<Self>,
        caller: &Caller,
        created: Decision,
    ) -> Result<TaskReply> {
        let _tree_lock = self.lock_tree(TreeUse::Shared).await;
        let (record, loaded) = self.first_record(caller, &created.task).await?;
        let task = self.commit(workflow::with_first_record(created, record), None, None)?;

        let mut lines = Vec::new();
        if let Some(loaded) = &loaded {
            lines.extend(notice_of_large_files(&loaded.snapshot, &task));
        }
        if let Some(scratch) = self.tasks.borrow_mut().scratch(&task) {
            scratch.record = loaded;
        }
        lines.extend(self.with_slot(&task.slot, |slot| {
            self.refresh_policy(slot);
            slot.rules.what_is_missing(&task.cast.agents())
        }));
        let mut reply = self.reply_to_user(&task).await;
        reply.notice = as_notice(lines);
        Ok(reply)
    }

    /// It stops if the caller goes, as after Ctrl-C.
    async fn first_record(
        &self,
        caller: &Caller,
        task: &Task,
    ) -> Result<(NewRecord, Option<LoadedRecord>)> {
        let workspace = self.workspace();
        let stop = workspace.stop.clone();
        let task = Arc::new(task.clone());
        let mut observer = Observer::new(self.store.clone(), workspace, task, None);
        let mut recording = std::pin::pin!(in_background(move || {
            Ok((observer.first_record()?, observer.into_loaded_record()))
        }));
        tokio::select! {
            biased;
            () = caller.has_gone() => {}
            recorded = &mut recording => return recorded,
        }
        stop.store(true, Ordering::Relaxed);
        // Its files can be cleared away only once it has stopped writing them.
        let _ = recording.await;
        let hint = "Run `kahctl task create` again.";
        Err(Refusal::new(Code::Declined, "No task was created.", hint))
    }
}

fn slot_is_taken(task: &Task) -> Refusal {
    let Task { slot, id, .. } = task;
    let state = task.state();
    Refusal::new(
        Code::TaskActive,
        format!("Slot `{slot}` already has the active task {id} (`{state}`)."),
        format!("Finish it, cancel it with `kahctl task cancel {id}`, or use another `--slot`."),
    )
}

fn notice_of_large_files(record: &Snapshot, task: &Task) -> Option<String> {
    let mut sizes = Vec::new();
    for (path, bytes) in record.bytes_not_kept() {
        sizes.push(format!("{path} ({} MiB)", bytes.div_ceil(1 << 20)));
    }
    if sizes.is_empty() {
        return None;
    }
    Some(format!(
        "kah copies at most {} MiB of the tree (`max_record_mib`), and no file over 64 MiB. It will notice a change in \
         the rest, but cannot show or undo it: {}. To leave a folder out altogether, add it to `ignore` in \
         .bridge/workflow.json or to .gitignore.",
        task.policy.max_record_mib,
        some_of(sizes, 3),
    ))
}
