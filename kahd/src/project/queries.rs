//! Questions about the project. None changes a task.

use std::collections::BTreeSet;
use std::rc::Rc;

use kah_proto::{
    Agent, ArtifactKind, ArtifactText, Change, Code, CodeChanges, HistoryPage, HistoryStart, Party,
    Refusal, Result, Selector, SlotStatus, State, TaskDetail, TaskList, TaskReply, TaskView,
};

use super::caller::Seat;
use super::{Caller, Project, in_background};
use crate::slot::Event;
use crate::store::Store;
use crate::workflow::{self, Artifact, FilesSeen, Task, Turn};

impl Project {
    /// `get_active_task`.
    pub(super) fn task_for_agent(
        self: &Rc<Self>,
        caller: &Caller,
        seat: &Seat,
        selector: &Selector,
    ) -> Result<TaskReply> {
        let selected = self.select(caller, selector)?;
        let connection = caller.connection;
        self.tell_slot(&seat.slot, Event::ReadTask(connection));
        let Some(task) = selected else {
            let mut reply = self.reply_without_task();
            reply.unread_messages = self.clear_handovers(&seat.slot, connection);
            return Ok(reply);
        };
        let mut reply = self.reply_to_agent(seat, connection, &task, true);
        reply.notice = self.notice_of_model(caller, &task, seat.agent);
        Ok(reply)
    }

    /// `task status`.
    pub(super) async fn task_for_user(
        self: Rc<Self>,
        caller: Rc<Caller>,
        selector: Selector,
    ) -> Result<TaskReply> {
        let Some(task) = self.select(&caller, &selector)? else {
            return Ok(self.reply_without_task());
        };
        let mut reply = self.reply_to_user(&task).await;
        reply.notice = self.notice_of_undo(&task);
        Ok(reply)
    }

    fn reply_without_task(&self) -> TaskReply {
        TaskReply {
            notice: self.tasks.borrow().elsewhere(),
            ..TaskReply::default()
        }
    }

    /// An implementer that takes over would otherwise learn of a wrong model only when it reports all its work.
    fn notice_of_model(&self, caller: &Caller, task: &Task, reader: Agent) -> Option<String> {
        let role = match task.turn()? {
            Turn::Agent(agent, role) if agent == reader => role,
            _ => return None,
        };
        let model = self.reported_model(caller)?;
        let refusal = workflow::model_may_act(task, role, &model).err()?;
        Some(format!("{} {}", refusal.message, refusal.hint))
    }

    pub(super) fn task_detail(
        self: &Rc<Self>,
        caller: &Caller,
        selector: &Selector,
    ) -> Result<Box<TaskDetail>> {
        let task = self.require_task(caller, selector)?;
        self.glance_at(&task.slot);
        let detail = self.with_slot(&task.slot, |slot| {
            let situation = slot.rules.situation(&task);
            if task.state().is_active() {
                workflow::detail(&task, situation, slot.rules.look())
            } else {
                workflow::detail(&task, situation, &FilesSeen::default())
            }
        });
        Ok(Box::new(detail))
    }

    /// With a `version`, a design section is the one that this version of the design had.
    pub(super) fn artifact(
        &self,
        caller: &Caller,
        selector: &Selector,
        kind: ArtifactKind,
        version: Option<u32>,
    ) -> Result<ArtifactText> {
        let task = self.require_task(caller, selector)?;
        let is_wanted = |found: &&Artifact| match version {
            _ if found.kind != kind => false,
            None => true,
            Some(wanted) if found.version == wanted => true,
            // A section carries over into later versions of the design.
            Some(wanted) => {
                kind.is_design() && (found.version..=task.design_version()).contains(&wanted)
            }
        };
        let Some(artifact) = task.artifacts().rfind(is_wanted) else {
            let mut what = format!("`{kind}`");
            if let Some(version) = version {
                what += &format!(" of version {version}");
            }
            return Err(Refusal::invalid(
                format!("Task {} has no {what}.", task.id),
                "`kahctl task status` lists its artifacts.",
            ));
        };
        let (text, intact) = self.store.artifact(&task.id, artifact);
        Ok(ArtifactText {
            artifact: artifact.view(&task.id),
            text,
            intact,
        })
    }

    pub(super) async fn list_tasks(self: Rc<Self>) -> Result<TaskList> {
        let active: Vec<_> = self.tasks.borrow().all_active().cloned().collect();
        let active = active.iter().map(|task| self.user_view(task)).collect();
        let store = self.store.clone();
        in_background(move || all_tasks(&store, active)).await
    }

    /// Empty before any implementation.
    pub(super) async fn code_changes(
        self: Rc<Self>,
        caller: Rc<Caller>,
        selector: Selector,
        with_diffs: bool,
    ) -> Result<CodeChanges> {
        let task = self.require_task(&caller, &selector)?;
        if task.state() == State::Implementing {
            let listing = self.observe(&task, move |o| o.code_changes_so_far(with_diffs));
            return listing.await;
        }
        let store = self.store.clone();
        in_background(move || match &task.implementation {
            Some(stored) => store.load_implementation(&task.id, stored, with_diffs),
            None if task.has_begun_work() => Err(Refusal::new(
                Code::StoreDamaged,
                "The record from before the implementation is lost, so kah cannot say what changed.",
                "Use `git diff` and `git log`.",
            )),
            None => Ok(CodeChanges::default()),
        })
        .await
    }

    /// Nothing counts as a change while the task is being implemented, or after its end.
    pub(super) async fn tree_changes(
        self: Rc<Self>,
        caller: Rc<Caller>,
        selector: Selector,
    ) -> Result<Vec<Change>> {
        let task = self.require_task(&caller, &selector)?;
        if !task.state().is_read_only() {
            return Ok(Vec::new());
        }
        let look = self.look(&task).await;
        look.failure.map_or(Ok(look.changes), Err)
    }

    /// The caller's slot first, then with `all` every other that has a session or a task.
    pub(super) async fn status(
        self: Rc<Self>,
        caller: Rc<Caller>,
        mut named: Option<String>,
        all: bool,
        is_quick: bool,
    ) -> Result<Vec<SlotStatus>> {
        // A status line shows the slot of the session that runs it.
        if named.is_none() {
            named = self.session_behind(&caller).map(|found| found.slot);
        }
        let first = self.slot_for(&caller, named.as_deref())?;
        let mut others = BTreeSet::new();
        if all {
            others = self.slots_in_use();
            others.remove(&first);
        }
        let mut statuses = Vec::new();
        for name in std::iter::once(first).chain(others) {
            if is_quick {
                self.glance_at(&name);
            } else {
                self.bring_up_to_date(&name).await;
            }
            statuses.push(self.slot_status(&name));
        }
        Ok(statuses)
    }

    fn slots_in_use(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for (name, _) in self.slots.borrow().sessions() {
            names.insert(name.to_owned());
        }
        for task in self.tasks.borrow().all_active() {
            names.insert(task.slot.clone());
        }
        names
    }

    fn slot_status(&self, name: &str) -> SlotStatus {
        let problems = self.problems(name);
        self.with_slot(name, |slot| {
            self.refresh_policy(slot);
            slot.rules.status(&self.root, problems)
        })
    }

    /// What cannot be read of the slot's log, the policy and the active tasks.
    pub(super) fn problems(&self, name: &str) -> Vec<Refusal> {
        let mut problems = Vec::new();
        problems.extend(self.with_slot(name, |slot| slot.conversation().err()));
        problems.extend(self.policy.read().err());
        problems.extend(self.tasks.borrow_mut().checked_active(name).err());
        problems
    }

    pub(super) fn history(
        self: &Rc<Self>,
        caller: &Caller,
        slot: Option<String>,
        start: HistoryStart,
    ) -> Result<HistoryPage> {
        let name = self.slot_for(caller, slot.as_deref())?;
        let has_news = self.with_slot(&name, |slot| slot.rules.has_message_for_user());
        if has_news && self.party_behind(caller) == Party::User {
            self.tell_slot(&name, Event::UserRead);
        }
        self.with_slot(&name, |slot| slot.conversation()?.history(start))
    }

    /// Waits until the project's revision is another than `seen`.
    pub(super) async fn next_revision(self: Rc<Self>, seen: Option<u64>) -> Result<u64> {
        let mut revisions = self.revision.subscribe();
        let changed = revisions.wait_for(|&revision| Some(revision) != seen).await;
        Ok(*changed.expect("the project has the sender"))
    }
}

/// Newest first.
fn all_tasks(store: &Store, active: Vec<TaskView>) -> Result<TaskList> {
    let mut ids = store.task_ids()?;
    ids.retain(|id| active.iter().all(|task| task.id != *id));
    let mut tasks = active;
    let mut problems = Vec::new();
    for id in ids {
        match store.load_task(&id) {
            Ok(Some(loaded)) => {
                let task = workflow::finished(loaded.task, loaded.sealed);
                let situation = workflow::situation(&task, &FilesSeen::default());
                tasks.extend(situation.map(|situation| workflow::user_view(&task, situation)));
            }
            Ok(None) => {}
            Err(mut damage) => {
                damage.hint += " If you no longer need the task, delete its folder.";
                problems.push(damage);
            }
        }
    }
    tasks.sort_by(|a, b| b.created_at.cmp(&a.created_at));
    Ok(TaskList { tasks, problems })
}
