//! What the user is told. The texts are fixed: nothing that an agent wrote is in them.

use std::time::{Duration, Instant};

use kah_proto::{Agent, Code, Refusal, SENTENCE_TO_TYPE, State};

use super::Project;
use crate::agents::desktop;
use crate::workflow::{Role, Task};

impl Project {
    pub(super) fn tell(&self, slot: &str, what: &str) {
        let project = self
            .root()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(char::is_control, " ");
        let place = if slot == "default" {
            project
        } else {
            format!("{project} ({slot})")
        };
        let sessions = self.sessions.borrow();
        let pane = Agent::ALL
            .iter()
            .find_map(|&agent| sessions.holder(slot, agent)?.targets.pane.clone());
        let known = self.last_targets.borrow();
        let notifying = desktop::notify(
            known.desktop.clone(),
            pane.or(known.pane.clone()),
            format!("{place}: {what}"),
        );
        tokio::task::spawn_local(notifying);
    }

    /// Once for each subject, until the next step or prompt.
    pub(super) fn tell_once(&self, slot: &str, subject: &'static str, what: &str) {
        self.tell_at_most_every(Duration::MAX, slot, subject, what);
    }

    pub(super) fn tell_at_most_every(
        &self,
        interval: Duration,
        slot: &str,
        subject: &'static str,
        what: &str,
    ) {
        if self
            .attention(slot)
            .told
            .get(subject)
            .is_none_or(|told| told.elapsed() >= interval)
        {
            self.attention(slot).told.insert(subject, Instant::now());
            self.tell(slot, what);
        }
    }

    /// After an agent's step.
    pub(super) fn tell_of_turn(&self, task: &Task) {
        let what = match task.state {
            State::AwaitingApproval => "the design is ready for your approval",
            State::AwaitingCompletionApproval => "the work has passed validation",
            State::AwaitingUserDecision => "the agents need your decision",
            _ => return self.tell_if_absent(&task.slot),
        };
        self.tell(
            &task.slot,
            &format!("Your turn: {what}. Run `kahctl task review`."),
        );
    }

    /// After the refusal of a step of the agent whose turn it is.
    pub(super) fn tell_if_blocked(&self, task: &Task, role: Role, refusal: &Refusal) {
        let (cause, way_on) = match refusal.code {
            _ if task.turn() != Some(role) || role == Role::User => return,
            Code::TreeChanged => (
                "a changed working tree",
                "Unless it undoes the change, keep that with `kahctl task accept-changes` or undo it with `kahctl task restore`.",
            ),
            Code::ArtifactChanged => (
                "an edited design",
                "Put the text back, or adopt it with `kahctl task edit KIND`.",
            ),
            Code::WrongModel => (
                "its model",
                "Switch it with `/model`, then run `kahctl wake`.",
            ),
            Code::StoreDamaged => ("a lost record", "Run `kahctl task accept-changes`."),
            _ => return,
        };
        let what = format!("{} is blocked by {cause}.", role.title());
        self.attention(&task.slot).blocked = Some(format!("{what} {} {way_on}", refusal.message));
        self.tell_once(
            &task.slot,
            "blocked",
            &format!("{what} See `kahctl status`."),
        );
    }

    pub(super) fn agent_on_turn(&self, slot: &str) -> Option<Agent> {
        self.tasks
            .borrow()
            .active(slot)?
            .turn()
            .and_then(Role::agent)
    }

    pub(super) fn tell_if_absent(&self, slot: &str) {
        if let Some(agent) = self
            .agent_on_turn(slot)
            .filter(|&agent| self.sessions.borrow().holder(slot, agent).is_none())
        {
            self.tell_once(
                slot,
                "absent",
                &format!(
                    "It is {}'s turn, and it is not connected. Run `kahctl up`.",
                    agent.title()
                ),
            );
        }
    }

    /// What the user must do before anyone will work on a new task.
    pub(super) fn notice_for_new_task(&self, slot: &str) -> Option<String> {
        let holder = |agent| {
            self.sessions
                .borrow()
                .holder(slot, agent)
                .map(|holder| holder.connection)
        };
        let absent: Vec<_> = Agent::ALL
            .iter()
            .filter(|&&agent| holder(agent).is_none())
            .map(|a| a.title())
            .collect();
        let mut lines = Vec::new();
        if !absent.is_empty() {
            let is_default = self
                .last_good_policy()
                .is_ok_and(|policy| policy.default_slot == slot);
            let option = if is_default {
                String::new()
            } else {
                format!(" --slot {slot}")
            };
            lines.push(format!(
                "Slot `{slot}` has no {} session. Open both with `kahctl up{option}`.",
                absent.join(" or ")
            ));
        }
        let first = self.agent_on_turn(slot)?;
        if holder(first).is_none_or(|session| self.routes_of(session).is_empty()) {
            lines.push(format!(
                "If {} does not start by itself, type to it: {SENTENCE_TO_TYPE}",
                first.title()
            ));
        }
        Some(lines.join("\n")).filter(|notice| !notice.is_empty())
    }
}
