//! Sessions coming and going.

use std::rc::Rc;
use std::time::Instant;

use kah_proto::process::Process;
use kah_proto::{Agent, FromDaemon, Health, Join, Result, WakeTargets, Waking, limits};

use super::caller::Seat;
use super::{Caller, Project};
use crate::daemon::Member;
use crate::slot::{Event, Session};

impl Project {
    pub(super) fn join(self: &Rc<Self>, caller: &Rc<Caller>, mut join: Join) -> Result<Health> {
        self.require_own_name(caller, &join)?;
        let mut slot = self.slot_for(caller, join.slot.as_deref())?;
        if join.memory.is_none() {
            slot = self.slot_of_window(join.targets.window).unwrap_or(slot);
        }
        let agent = join.agent;
        tracing::info!(project = self.root, slot, %agent, client = ?join.client.name, "joined");

        self.leave_slot(caller);
        self.shims.add(caller);
        caller.set_seat(Seat {
            agent,
            slot: slot.clone(),
        });
        // This comes first, or the session would be woken for messages that it has read.
        for (receipt, outcome) in std::mem::take(&mut join.unsettled) {
            self.settle(caller, &receipt, outcome);
        }
        let shim = Process::find(caller.pid).unwrap_or_default();
        self.slots.borrow_mut().has_rejoined(shim);
        let session = Session::new(caller.connection, shim, join, Instant::now());
        self.enter_slot(&slot, session);
        self.health(caller)
    }

    pub(super) fn join_slot(self: &Rc<Self>, caller: &Caller, slot: &str) -> Result<Health> {
        let slot = limits::slot_name(slot)?;
        self.move_to_slot(caller, &caller.require_seat()?, &slot);
        self.health(caller)
    }

    fn move_to_slot(self: &Rc<Self>, caller: &Caller, from: &Seat, slot: &str) {
        if slot == from.slot {
            return;
        }
        let Some(session) = self.session(&from.slot, caller.connection) else {
            return;
        };
        if let Some(window) = session.targets.window
            && !session.subagent
        {
            self.tell_slot(&from.slot, Event::WindowMoved(window));
        }
        self.leave_slot(caller);
        caller.set_seat(Seat {
            agent: from.agent,
            slot: slot.into(),
        });
        self.enter_slot(slot, session.for_another_slot());
    }

    fn enter_slot(self: &Rc<Self>, name: &str, session: Session) {
        self.register(name, &session);
        self.change_slot(name, |slot| {
            // What is unread there may wake the newcomer. `health_check` names a log that does not open.
            let _ = slot.conversation();
            slot.handle(Event::Joined(Box::new(session)));
        });
    }

    fn leave_slot(self: &Rc<Self>, caller: &Caller) {
        let Some(seat) = caller.seat() else {
            return;
        };
        self.change_slot(&seat.slot, |slot| {
            slot.waits.end(|call| call.connection == caller.connection);
            slot.handle(Event::Left(caller.connection));
        });
    }

    /// What the connection was handed and never confirmed is unread again.
    pub fn disconnected(self: &Rc<Self>, caller: &Caller) {
        let Some(Seat { agent, slot }) = caller.seat() else {
            return;
        };
        tracing::info!(project = self.root, slot, %agent, "left");
        self.shims.remove(caller.connection);
        self.leave_slot(caller);
        self.end_calls(caller, |call| call.connection == caller.connection);
    }

    /// Makes the session known beyond this slot and this daemon.
    fn register(&self, slot: &str, session: &Session) {
        let targets = &session.targets;
        self.daemon.register(Member {
            agent: session.agent,
            project: self.root.clone(),
            slot: Some(slot.into()),
            shim: session.shim,
            client: session.client.process,
            is_known_client: session.client.is_recognised(),
            hook_agent: session.client.hook_agent,
            thread: targets.thread.clone(),
            marks: session.client.marks.clone(),
        });
        let known = &mut self.slots.borrow_mut().last_targets;
        known.desktop = targets.desktop.clone().or(known.desktop.take());
        known.pane = targets.pane.clone().or(known.pane.take());
    }

    pub(super) fn register_again(&self, slot: &str, connection: u64) {
        if let Some(session) = self.session(slot, connection) {
            self.register(slot, &session);
        }
    }

    /// Moves a session that has just learned its window to the slot which that window is in.
    fn follow_window(self: &Rc<Self>, caller: &Caller, targets: &WakeTargets) {
        let Some(seat) = caller.seat() else {
            return;
        };
        let session = self.session(&seat.slot, caller.connection);
        if session.is_some_and(|session| session.targets.window.is_none())
            && let Some(slot) = self.slot_of_window(targets.window)
            && slot != seat.slot
        {
            self.move_to_slot(caller, &seat, &slot);
            self.shims
                .push(caller.connection, &FromDaemon::MovedTo(slot));
        }
    }

    /// The shim has learned more about its session.
    pub(super) fn describe(
        self: &Rc<Self>,
        caller: &Caller,
        targets: Box<WakeTargets>,
        subagent: bool,
    ) {
        self.follow_window(caller, &targets);
        let Some(seat) = caller.seat() else {
            return;
        };
        let connection = caller.connection;
        let has_closed = targets.window_has_closed;
        let event = Event::Described {
            connection,
            targets,
            subagent,
        };
        self.change_slot(&seat.slot, |slot| {
            // A message must not go to a call that nobody sees.
            if has_closed {
                slot.waits.end(|call| call.connection == connection);
            }
            slot.handle(event);
        });
        self.register_again(&seat.slot, connection);
    }

    pub(super) fn health(&self, caller: &Caller) -> Result<Health> {
        let Seat { agent, slot: name } = caller.require_seat()?;
        let connection = caller.connection;
        let problems = self.problems(&name);
        let workflow_enabled = self.policy.read_for_tasks().is_ok();
        let task = self.tasks.borrow().active(&name);
        Ok(self.with_slot(&name, |slot| {
            self.refresh_policy(slot);
            let mut other_agents = slot.rules.everyone();
            other_agents.retain(|&other| other != agent);
            Health {
                daemon: self.daemon.info(),
                project: self.root.clone(),
                slot: name.clone(),
                agent,
                holds_slot: slot.rules.is_holder(connection),
                unread: slot.rules.inbox(agent).unread,
                peer: slot.rules.state_of_peers(agent),
                other_agents,
                workflow_enabled,
                active_task: task.map(|task| task.id.clone()),
                wake_route: slot.rules.route_names(Some(connection)),
                replies_paused: slot.rules.replies_pause(connection),
                problems,
            }
        }))
    }

    /// `kahctl wake`.
    pub(super) fn wake_now(
        self: &Rc<Self>,
        caller: &Caller,
        slot: Option<String>,
        named: Option<Agent>,
    ) -> Result<Waking> {
        self.require_user(caller, "wake")?;
        let name = self.slot_for(caller, slot.as_deref())?;
        self.tasks.borrow_mut().checked_active(&name)?;
        self.change_slot(&name, |slot| {
            // Without a log that opens, nobody has an unread message.
            let _ = slot.conversation();
            let agents = slot.rules.agents_to_wake(named)?;
            slot.handle(Event::WakeNow(agents.clone()));
            Ok(Waking(agents))
        })
    }
}
