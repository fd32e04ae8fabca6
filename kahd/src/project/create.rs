//! Creating a task, with its first record of the tree.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use kah_proto::text::some_of;
use kah_proto::{Code, NewTask, Refusal, Result, TaskReply};

use super::{Caller, Project, in_background};
use crate::ids;
use crate::mailbox::RequestId;
use crate::tree::Snapshot;
use crate::workflow::{self, Facts, NewRecord, Role, Task};

impl Project {
    pub(super) async fn create_task(
        self: Rc<Self>,
        caller: Rc<Caller>,
        request: RequestId,
        new: NewTask,
    ) -> Result<TaskReply> {
        let _one_at_a_time = self.stepping.lock().await;
        let policy = self.workflow_policy()?;
        let slot = self.slot_for(&caller, new.slot.as_deref())?;
        let mut facts = Facts {
            now: jiff::Timestamp::now(),
            request: request.to_string(),
            policy,
            ..Facts::default()
        };
        match self.active_task(&slot)? {
            Some(task) if task.has_request(&facts.request) => {
                return Ok(self.reply(&task, Role::User));
            }
            Some(task) => {
                let message = format!(
                    "Slot `{slot}` already has the active task {} (`{}`).",
                    task.id, task.state
                );
                let hint =
                    "Finish it, cancel it with `kahctl task cancel`, or use another `--slot`.";
                return Err(Refusal::new(Code::TaskActive, message, hint));
            }
            None => {}
        }
        let id = ids::random("task_");
        // Bad input is refused before the tree is read.
        let draft = workflow::create(id.clone(), slot.clone(), new.clone(), &facts)?.task;

        let created = self
            .first_record(&caller, draft)
            .await
            .and_then(|(record, snapshot)| {
                let record_id = record.id.clone();
                facts.tree.new_record = Some(record);
                let task = self.commit(
                    workflow::create(id.clone(), slot.clone(), new, &facts)?,
                    None,
                )?;
                self.tasks
                    .borrow_mut()
                    .records
                    .insert(id.clone(), (record_id, snapshot.clone()));
                Ok((task, snapshot))
            });
        let (task, snapshot) = created.inspect_err(|_| self.store.retire(&id))?;
        let notices = [
            notice_of_large_files(&snapshot, &task),
            self.notice_for_new_task(&slot),
        ];
        let notice = notices
            .into_iter()
            .flatten()
            .reduce(|first, second| format!("{first}\n{second}"));
        Ok(TaskReply {
            notice,
            ..self.reply(&task, Role::User)
        })
    }

    /// It stops if the caller goes, as after Ctrl-C.
    async fn first_record(
        &self,
        caller: &Caller,
        task: Task,
    ) -> Result<(NewRecord, Arc<Snapshot>)> {
        let mut observer = self.observer(Arc::new(task));
        let stop = observer.workspace.stop.clone();
        let mut recording = std::pin::pin!(in_background(move || {
            let task = observer.task.clone();
            let record =
                observer.take_record(observer.afresh(&Snapshot::default(), &task)?, &task)?;
            Ok((record, observer.into_record().unwrap_or_default().1))
        }));
        tokio::select! {
            biased;
            () = caller.has_gone() => {
                stop.store(true, Ordering::Relaxed);
                // Its files can be cleared away only once it has stopped writing them.
                let _ = recording.await;
                Err(Refusal::new(Code::Declined, "No task was created.", "Run `kahctl task create` again."))
            }
            recorded = &mut recording => recorded,
        }
    }
}

fn notice_of_large_files(record: &Snapshot, task: &Task) -> Option<String> {
    let places = record.bytes_not_kept();
    if places.is_empty() {
        return None;
    }
    let largest = some_of(
        places
            .iter()
            .map(|(path, bytes)| format!("{path} ({} MiB)", bytes.div_ceil(1 << 20))),
        3,
    );
    Some(format!(
        "kah copies at most {} MiB of the tree (`max_record_mib`), and no file over 64 MiB. It will notice a change in \
         the rest, but cannot show or undo it: {largest}. To leave a folder out altogether, add it to `ignore` in \
         .bridge/workflow.json or to .gitignore.",
        task.policy.max_record_mib
    ))
}
