//! Which function serves which request.

use std::rc::Rc;

use kah_proto::{DeliveryOutcome, Request};

use super::payloads::Files;
use super::steps::StepCall;
use super::{Answer, Caller, Project};

impl Project {
    /// Returns as soon as the connection's next call may start. The answer may come later.
    pub async fn handle(self: &Rc<Self>, caller: &Rc<Caller>, request: Request, answer: Answer) {
        if is_worth_a_look_at_git(&request) {
            self.store.repair_protection(self.root());
        }
        if is_work(&request)
            && let Err(refusal) = self.require_in_sight(caller)
        {
            return answer.refuse(refusal);
        }
        let id = answer.request_id();
        let project = self.clone();
        match request {
            Request::Init(init) => answer.give(self.init(caller, &init)),
            Request::Deinit {
                shares_exclude_file,
            } => answer.give(self.deinit(caller, shares_exclude_file)),
            Request::UseIgnoreFile(path) => answer.give(self.use_ignore_file(caller, path)),
            Request::Policy => answer.give(self.policy.read()),
            Request::RequireUser {
                command,
                during_task: true,
            } => answer.give(self.require_user_during_task(caller, &command)),
            Request::DaemonInfo | Request::Projects | Request::RequireUser { .. } => {
                answer.give(self.daemon.answer(&request, caller.pid, &caller.marks));
            }

            // Sessions.
            Request::Join(join) => answer.give(self.join(caller, *join)),
            Request::JoinSlot { slot } => answer.give(self.join_slot(caller, &slot)),
            Request::Describe { targets, subagent } => self.describe(caller, targets, subagent),
            Request::Health => answer.give(self.health(caller)),
            Request::Hook(report) => answer.later(project.hook(caller.clone(), id, report)),
            Request::Woke { number, result } => self.shims.answered(number, result),
            Request::Wake { slot, agent } => answer.give(self.wake_now(caller, slot, agent)),

            // Messages.
            Request::Send {
                to,
                text,
                attachments,
                ignore_file,
            } => {
                let files = Files {
                    paths: attachments,
                    ignore_file,
                };
                self.send_as_agent(to, text, files, answer).await;
            }
            Request::UserSend { slot, to, text } => self.send_as_user(slot, to, text, answer).await,
            Request::Receive {
                max_messages,
                wait_ms,
            } => self.receive(max_messages, wait_ms, answer).await,
            Request::CancelWait { number } => self.cancel_receive(caller, number),
            Request::Settle(receipt, outcome) => {
                self.settle(caller, &receipt, outcome);
                if outcome == DeliveryOutcome::Returned {
                    answer.give(Ok(()));
                }
            }
            Request::Reset => answer.give(self.reset(caller, id)),

            // Steps.
            Request::CreateTask(new) => answer.later(project.create_task(caller.clone(), id, new)),
            Request::BeginVerify(task) => answer.later(project.begin_verify(caller.clone(), task)),
            Request::Step(step) if step.action.restores() => {
                answer.later(project.restore(StepCall::new(caller, id, step)));
            }
            Request::Step(step) => answer.later(project.step(StepCall::new(caller, id, step))),

            // Questions.
            Request::Status {
                slot,
                all,
                is_quick,
            } => answer.later(project.status(caller.clone(), slot, all, is_quick)),
            Request::History { slot, start } => answer.give(self.history(caller, slot, start)),
            Request::Watch { seen } => answer.unless_closed(project.next_revision(seen)),
            Request::Task(task) => match caller.seat() {
                Some(seat) => answer.give(self.task_for_agent(caller, &seat, &task)),
                None => answer.later(project.task_for_user(caller.clone(), task)),
            },
            Request::TaskDetail(task) => answer.give(self.task_detail(caller, &task)),
            Request::ListTasks => answer.later(project.list_tasks()),
            Request::Artifact {
                task,
                kind,
                version,
            } => answer.give(self.artifact(caller, &task, kind, version)),
            Request::TreeChanges(task) => answer.later(project.tree_changes(caller.clone(), task)),
            Request::CodeChanges { task, diffs } => {
                answer.later(project.code_changes(caller.clone(), task, diffs));
            }
        }
    }
}

/// What only a conversation that the user can see may do.
fn is_work(request: &Request) -> bool {
    matches!(
        request,
        Request::Send { .. }
            | Request::Receive { .. }
            | Request::Reset
            | Request::CreateTask(_)
            | Request::Step(_)
            | Request::Task(_)
    )
}

/// The line that keeps `git clean` out of `.bridge/` is checked now and then, but not for each message or hook.
fn is_worth_a_look_at_git(request: &Request) -> bool {
    matches!(
        request,
        Request::Status { .. }
            | Request::Step(_)
            | Request::Task(_)
            | Request::ListTasks
            | Request::Health
    )
}
