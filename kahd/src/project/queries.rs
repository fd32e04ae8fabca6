//! Questions about tasks. None changes anything.

use std::rc::Rc;

use kah_proto::{
    ArtifactKind, ArtifactText, Change, Code, CodeChanges, Refusal, Result, Selector, State,
    TaskDetail, TaskList, TaskReply,
};

use super::{Caller, Project, in_background};
use crate::workflow::{self, Role, Task};

impl Project {
    pub(super) fn role_of(&self, caller: &Caller) -> Role {
        self.session_of(caller)
            .map_or(Role::User, |(agent, _)| Role::of(agent))
    }

    pub(super) fn reply(&self, task: &Task, reader: Role) -> TaskReply {
        TaskReply {
            task: Some(workflow::view(task, reader, &self.root)),
            notice: None,
        }
    }

    pub(super) fn task(self: &Rc<Self>, caller: &Caller, selector: &Selector) -> Result<TaskReply> {
        if let Ok((_, slot)) = self.session_of(caller) {
            self.called_in(caller, false);
            self.changed(&slot);
        }
        Ok(match self.select(caller, selector)? {
            Some(task) if task.state.is_active() && self.role_of(caller) == Role::User => {
                let blocked = self.attention(&task.slot).blocked.clone();
                TaskReply {
                    notice: blocked.or_else(|| self.notice_of_undo(&task)),
                    ..self.reply(&task, Role::User)
                }
            }
            Some(task) => {
                let role = self.role_of(caller);
                if role == Role::Designer && task.state == State::AwaitingValidation && !task.paused
                {
                    self.tasks
                        .borrow_mut()
                        .read_by_validator
                        .insert(task.id.clone(), task.events.len());
                }
                self.reply(&task, role)
            }
            None => TaskReply {
                task: None,
                notice: self.tasks_elsewhere(),
            },
        })
    }

    pub(super) fn task_detail(
        &self,
        caller: &Caller,
        selector: &Selector,
    ) -> Result<Box<TaskDetail>> {
        Ok(Box::new(workflow::detail(
            &*self.require_task(caller, selector)?,
            &self.root,
        )))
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
        let wanted = |found: u32| {
            version.is_none_or(|v| {
                found == v || (kind.is_design() && (found..=task.design_version()).contains(&v))
            })
        };
        let Some(artifact) = task
            .artifacts()
            .rfind(|artifact| artifact.kind == kind && wanted(artifact.version))
        else {
            let version = version
                .map(|version| format!(" of version {version}"))
                .unwrap_or_default();
            let message = format!("Task {} has no `{kind}`{version}.", task.id);
            return Err(Refusal::invalid(
                message,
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

    /// Newest first.
    pub(super) async fn list_tasks(self: Rc<Self>) -> Result<TaskList> {
        let active: Vec<_> = self.tasks.borrow().all_active().cloned().collect();
        let (store, root) = (self.store.clone(), self.root.clone());
        in_background(move || {
            let view = |task: &Task| workflow::view(task, Role::User, &root);
            let mut list = TaskList {
                tasks: active.iter().map(|task| view(task)).collect(),
                problems: Vec::new(),
            };
            for id in store
                .task_ids()?
                .iter()
                .filter(|&id| active.iter().all(|task| task.id != *id))
            {
                match store.load_task(id) {
                    Ok(loaded) => list.tasks.extend(
                        loaded.map(|loaded| view(&workflow::finished(loaded.task, loaded.sealed))),
                    ),
                    Err(damage) => list.problems.push(Refusal {
                        hint: format!(
                            "{} If you no longer need the task, delete its folder.",
                            damage.hint
                        ),
                        ..damage
                    }),
                }
            }
            list.tasks.sort_by(|a, b| b.created_at.cmp(&a.created_at));
            Ok(list)
        })
        .await
    }

    /// Empty before any implementation.
    pub(super) async fn code_changes(
        self: Rc<Self>,
        caller: Rc<Caller>,
        selector: Selector,
        with_diffs: bool,
    ) -> Result<CodeChanges> {
        let task = self.require_task(&caller, &selector)?;
        self.observe(task.clone(), move |observer| match &task.implementation {
            _ if task.state == State::Implementing => observer.code_changes_so_far(with_diffs),
            Some(seen) => observer.store.load_implementation(&task.id, seen, with_diffs),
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
        if !task.state.is_read_only() {
            return Ok(Vec::new());
        }
        self.observe(task, |observer| observer.changes()).await
    }
}
