//! One owner for each project, on a thread of its own. A change is decided, persisted, applied in memory and then
//! answered. Work that can take long, such as a scan of the tree, runs on another thread.

mod before;
mod caller;
mod conversation;
mod create;
#[cfg(test)]
mod faults;
mod hooks;
mod messages;
mod notices;
mod observe;
mod payloads;
mod queries;
mod replies;
mod restore;
mod rollback;
mod sessions;
mod setup;
mod status;
mod steps;
mod tasks;
mod verify;
mod waking;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use kah_proto::process::Process;
use kah_proto::{
    Action, Agent, Code, DeliveryOutcome, Policy, Refusal, Request, Result, Step, WakeTargets,
    limits,
};
use tokio::sync::{Mutex, watch};

pub use caller::{Answer, Caller};
use conversation::Conversation;

use crate::agents::Sessions;
use crate::server::Daemon;
use crate::store::{Claim, Store};

pub struct Project {
    root: String,
    daemon: Arc<Daemon>,
    store: Arc<Store>,
    claim: Claim,
    /// The last policy that parsed, so that a slip in the file does not stop the conversation.
    last_policy: RefCell<Option<Policy>>,
    sessions: RefCell<Sessions>,
    /// By connection.
    shims: RefCell<HashMap<u64, Rc<Caller>>>,
    /// Shims of the last daemon that have not joined this one yet.
    expected_shims: RefCell<Vec<(Agent, Process)>>,
    opened_at: Instant,
    /// The newest desktop and pane of any session, for telling the user when no session is left.
    last_targets: RefCell<WakeTargets>,
    attention: RefCell<HashMap<String, waking::Attention>>,
    shim_wakes: RefCell<waking::ShimWakes>,
    conversations: RefCell<HashMap<String, Conversation>>,
    tasks: RefCell<tasks::Tasks>,
    /// Steps look at the tree between deciding and committing, so they go one at a time.
    stepping: Mutex<()>,
    /// Counts changes, for clients that show the project live.
    revision: watch::Sender<u64>,
}

impl Project {
    pub fn open(root: String, daemon: Arc<Daemon>, store: Store, claim: Claim) -> Result<Rc<Self>> {
        let expected_shims = RefCell::new(daemon.registry().live_shims(&root));
        let project = Rc::new(Self {
            root,
            daemon,
            store: Arc::new(store),
            claim,
            last_policy: RefCell::default(),
            sessions: RefCell::default(),
            shims: RefCell::default(),
            expected_shims,
            opened_at: Instant::now(),
            last_targets: RefCell::default(),
            attention: RefCell::default(),
            shim_wakes: RefCell::default(),
            conversations: RefCell::default(),
            tasks: RefCell::default(),
            stepping: Mutex::new(()),
            // A restarted daemon must not repeat a revision that a client has seen.
            revision: watch::Sender::new(now() as u64),
        });
        project.load_tasks()?;
        project.store.protect_from_git(project.root());
        Ok(project)
    }

    /// False once the project's folder has been moved, deleted or replaced.
    pub fn is_in_place(&self) -> bool {
        self.claim.holds()
    }

    /// Returns as soon as the connection's next call may start. The answer may come later.
    pub async fn handle(self: &Rc<Self>, caller: &Rc<Caller>, request: Request, answer: Answer) {
        if matches!(
            request,
            Request::Status { .. }
                | Request::Step(_)
                | Request::Task(_)
                | Request::ListTasks
                | Request::Health
        ) {
            self.store.repair_protection(self.root());
        }
        match request {
            Request::Init(init) => answer.give(self.init(caller, &init)),
            Request::Deinit {
                shares_exclude_file,
            } => answer.give(self.deinit(caller, shares_exclude_file)),
            Request::Policy => answer.give(self.policy()),

            Request::Join(join) => answer.give(self.join(caller, *join)),
            Request::JoinSlot { slot } => answer.give(self.join_slot(caller, &slot)),
            Request::Describe { targets, subagent } => self.describe(caller, *targets, subagent),
            Request::Woke { number, result } => self.shim_woke(number, result),
            Request::Hook(report) => answer.later(self.clone().hook(caller.clone(), report)),
            Request::Status { slot, all } => answer.give(self.status(caller, slot.as_deref(), all)),
            Request::Wake { slot, agent } => {
                answer.give(self.wake_now(caller, slot.as_deref(), agent))
            }
            Request::RequireUser {
                command,
                during_task: true,
            } => answer.give(self.require_user_during_task(caller, &command)),
            Request::Health => answer.give(self.health(caller)),

            Request::Send {
                text,
                attachments,
                ignore_file,
            } => {
                let files = payloads::Files {
                    paths: attachments,
                    ignore_file,
                };
                self.send_as_agent(caller, text, files, answer).await;
            }
            Request::UserSend { slot, to, text } => {
                self.send_as_user(caller, slot, to, text, answer).await
            }
            Request::Receive {
                max_messages,
                wait_ms,
            } => self.receive(caller, max_messages, wait_ms, answer).await,
            Request::CancelWait { number } => self.abandon(caller, number),
            Request::Settle(receipt, outcome) => {
                self.settle(caller, &receipt, outcome);
                if outcome == DeliveryOutcome::Returned {
                    answer.give(Ok(()));
                }
            }
            Request::Reset => {
                let request = answer.request();
                answer.give(self.reset(caller, request));
            }
            Request::History { slot, start } => answer.give(self.history(caller, slot, start)),
            Request::Watch { seen } => {
                let mut revisions = self.revision.subscribe();
                answer.unless_closed(async move {
                    Ok(revisions
                        .wait_for(|&revision| Some(revision) != seen)
                        .await
                        .map_or(0, |revision| *revision))
                });
            }

            Request::UseIgnoreFile(path) => answer.give(self.use_ignore_file(caller, path)),
            Request::CreateTask(new) => {
                let request = answer.request();
                answer.later(self.clone().create_task(caller.clone(), request, new));
            }
            Request::BeginVerify(selector) => {
                answer.later(self.clone().begin_verify(caller.clone(), selector))
            }
            Request::Step(Step {
                task,
                action: Action::Restore { paths },
                seen,
                ..
            }) => {
                let request = answer.request();
                answer.later(
                    self.clone()
                        .restore(caller.clone(), request, task, paths, seen),
                );
            }
            Request::Step(step) => {
                let request = answer.request();
                answer.later(self.clone().step(
                    caller.clone(),
                    self.session_of(caller).ok(),
                    request,
                    step,
                ));
            }
            Request::Task(selector) => answer.give(self.task(caller, &selector)),
            Request::TaskDetail(selector) => answer.give(self.task_detail(caller, &selector)),
            Request::Artifact {
                task,
                kind,
                version,
            } => answer.give(self.artifact(caller, &task, kind, version)),
            Request::CodeChanges { task, diffs } => {
                answer.later(self.clone().code_changes(caller.clone(), task, diffs))
            }
            Request::ListTasks => answer.later(self.clone().list_tasks()),
            Request::TreeChanges(selector) => {
                answer.later(self.clone().tree_changes(caller.clone(), selector))
            }

            Request::DaemonInfo | Request::Projects | Request::RequireUser { .. } => {
                answer.give(self.daemon.answer(&request, caller.pid, &caller.marks))
            }
        }
    }

    /// Commits what is staged and syncs what is not, before the project is let go.
    pub fn finish_writes(self: &Rc<Self>) {
        let slots: Vec<_> = self.conversations.borrow().keys().cloned().collect();
        slots.iter().for_each(|slot| self.flush(slot));
        self.conversations
            .borrow_mut()
            .values_mut()
            .for_each(Conversation::sync);
    }

    fn root(&self) -> &Path {
        Path::new(&self.root)
    }

    /// People edit the file by hand, so it is read each time that it matters.
    fn policy(&self) -> Result<Policy> {
        self.store
            .policy()
            .inspect(|policy| *self.last_policy.borrow_mut() = Some(policy.clone()))
    }

    fn last_good_policy(&self) -> Result<Policy> {
        let of_a_task = || {
            self.tasks
                .borrow()
                .all_active()
                .next()
                .map(|task| task.policy.clone())
        };
        self.policy().or_else(|mistake| {
            self.last_policy
                .borrow()
                .clone()
                .or_else(of_a_task)
                .ok_or(mistake)
        })
    }

    /// The slot that a request means: the one it names, else its session's, else the project's default.
    fn slot_for(&self, caller: &Caller, named: Option<&str>) -> Result<String> {
        match (named, self.sessions.borrow().get(caller.connection)) {
            (Some(name), _) => limits::slot_name(name),
            (None, Some(session)) => Ok(session.slot.clone()),
            (None, None) => Ok(self.last_good_policy()?.default_slot),
        }
    }

    /// Something in `slot` has changed.
    fn changed(self: &Rc<Self>, slot: &str) {
        self.attend(slot);
        self.revision.send_modify(|revision| *revision += 1);
    }
}

/// Microseconds since the epoch.
fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

/// Runs `work` where it delays no message or hook.
async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|failure| {
            let hint =
                "Try again. If it fails again, report it with the output of `kahctl daemon logs`.";
            Err(Refusal::new(
                Code::Io,
                format!("The daemon failed at this: {failure}."),
                hint,
            ))
        })
}
