//! One slot: who is connected, when to wake them, and what to tell the user. No I/O: time is an argument.
//!
//! The caller drives it in this order:
//!
//! 1. [`Slot::handle`], once for each thing that has happened.
//! 2. [`Slot::poll`], which returns the [`Effect`]s to carry out. What comes of one is a later [`Event`].
//! 3. [`Slot::next_timeout`], at which it calls `poll` again, unless something happens first.
//!
//! Whether a session has news is never stored. It follows from how far that session has read, and how far the task has
//! come, so the order in which the two are reported makes no difference.

mod blocks;
mod briefing;
mod event;
mod holders;
mod hooks;
pub mod mailbox;
mod notices;
mod outages;
mod recipients;
mod session;
mod situation;
mod status;
#[cfg(test)]
mod tests;
mod waker;
mod waking;
mod windows;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use kah_proto::{Agent, Party, Policy, SessionMemory, TaskPosition};

use blocks::BlockWatch;
pub use briefing::{Briefing, Given};
pub use event::{Effect, Event, Inbox, Time, WakeUp, Woken};
use notices::Subject;
pub use session::{Session, session_that_ran};
use waker::Waker;

use crate::workflow::{self, FilesSeen, Handover, Task};

/// None of this needs to outlast the daemon, except what each shim keeps for it.
#[derive(Debug)]
pub struct Slot {
    name: String,
    sessions: Vec<Session>,
    agents: BTreeMap<Agent, AgentState>,
    task: Option<Arc<Task>>,
    /// That task's.
    handover: Option<Handover>,
    /// The project's, as it was last read.
    policy: Policy,
    /// Agents with a shim of the last daemon that has not joined this one yet.
    rejoining: Vec<Agent>,
    /// Messages between the agents since the last step or human prompt.
    exchanges: u32,
    /// What was last seen of that task's files.
    look: FilesSeen,
    block_watch: BlockWatch,
    /// Since when the agent whose turn it is has been in a trouble that often passes by itself.
    troubled_since: Option<Instant>,
    /// The last agent to write to the user, until the user looks. A notification can go unseen.
    wrote_to_user: Option<Agent>,
    /// When the user was last told of each subject.
    told: BTreeMap<Subject, Instant>,
    /// Orders the sessions, and tells wake-ups apart.
    last_number: u64,
    effects: Vec<Effect>,
    timeout: Option<Instant>,
}

#[derive(Debug, Default)]
struct AgentState {
    inbox: Inbox,
    waker: Waker,
    /// What it said when it stopped on its turn without ending its step.
    last_words: Option<String>,
    /// The session that is being asked for a background reply.
    replying: Option<u64>,
    /// The key of the last hand-over to itself of which it was reminded.
    reminded_of: Option<String>,
}

impl Slot {
    /// `first_number` must be above every number that an earlier daemon gave out in this slot.
    pub fn new(name: &str, policy: Policy, first_number: u64) -> Self {
        Self {
            name: name.into(),
            sessions: Vec::new(),
            agents: BTreeMap::new(),
            task: None,
            handover: None,
            policy,
            rejoining: Vec::new(),
            exchanges: 0,
            look: FilesSeen::default(),
            block_watch: BlockWatch::default(),
            troubled_since: None,
            wrote_to_user: None,
            told: BTreeMap::new(),
            last_number: first_number,
            effects: Vec::new(),
            timeout: None,
        }
    }

    pub fn handle(&mut self, event: Event, now: Time) {
        match event {
            Event::Task(task) => self.set_task(task),
            Event::Inboxes(inboxes) => self.set_inboxes(inboxes),
            Event::Policy(policy) => self.policy = *policy,
            Event::Rejoining(agents) => self.rejoining = agents,
            Event::Looked(look) => self.looked(*look, now),

            Event::Joined(session) => self.join(*session, now),
            Event::Left(connection) => self.sessions.retain(|s| s.connection != connection),
            Event::Described {
                connection,
                targets,
                subagent,
            } => self.described(connection, *targets, subagent, now),
            Event::WindowMoved(window) => self.window_moved(window),
            Event::Acted(connection) if self.would_displace_worker(connection) => {}
            Event::Acted(connection) => self.give_place_to(connection),
            Event::ReadTask(connection) => self.read_task(connection),
            Event::ReadMessages(connection) => {
                // Any message that is left may be the hand-over.
                if !self.has_messages_left(connection) {
                    self.inform(connection);
                }
                self.answered_wake_up(connection);
            }
            Event::WasGiven(connection, given) => self.was_given(connection, given),
            Event::FoundIdle(connection) => self.found_idle(connection, now),
            Event::GaveBack(connection) if self.has_messages_left(connection) => {
                self.forget_reading(connection);
            }
            Event::GaveBack(_) => {}
            Event::Hook { connection, report } => self.hook(connection, report, now),

            Event::Spoke { sender, to_user } => self.spoke(sender, to_user, now),
            Event::Stepped { by } => self.stepped(by, now),
            Event::CalledOff(call_off) => self.call_off(&call_off),
            Event::StepRefused { actor, refusal } => self.step_refused(actor, refusal, now),
            Event::LookWanted => self.begin_look(),
            Event::UserRead => self.wrote_to_user = None,
            Event::WakeNow(agents) => self.wake_now(&agents, now),
            Event::WakeTried { wake_up, result } => self.wake_tried(&wake_up, result, now),
        }
    }

    pub fn poll(&mut self, now: Time) -> Vec<Effect> {
        self.timeout = None;
        let agents: Vec<_> = self.agents.keys().copied().collect();
        for agent in agents {
            self.watch_for_silence(agent, now);
            self.watch_for_reset(agent, now);
            self.wake_if_due(agent, now);
        }
        self.watch_block(now);
        self.tell_of_lasting_trouble(now);
        for session in &mut self.sessions {
            if let Some(memory) = session.take_new_memory() {
                self.effects.push(Effect::Remember {
                    connection: session.connection,
                    memory,
                });
            }
        }
        self.forget_strangers();
        std::mem::take(&mut self.effects)
    }

    /// `None` while only an event can change anything, so an idle slot has no timer.
    pub fn next_timeout(&self) -> Option<Instant> {
        self.timeout
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn handover(&self) -> Option<&Handover> {
        self.handover.as_ref()
    }

    pub fn look(&self) -> &FilesSeen {
        &self.look
    }

    pub fn sessions(&self) -> &[Session] {
        &self.sessions
    }

    pub fn session(&self, connection: u64) -> Option<&Session> {
        self.sessions.iter().find(|s| s.connection == connection)
    }

    fn session_mut(&mut self, connection: u64) -> Option<&mut Session> {
        let mut sessions = self.sessions.iter_mut();
        sessions.find(|session| session.connection == connection)
    }

    fn agent_mut(&mut self, agent: Agent) -> &mut AgentState {
        self.agents.entry(agent).or_default()
    }

    pub fn inbox(&self, agent: Agent) -> Inbox {
        let state = self.agents.get(&agent);
        state.map(|state| state.inbox).unwrap_or_default()
    }

    fn agent_on_turn(&self) -> Option<Agent> {
        self.task.as_ref()?.agent_on_turn()
    }

    /// The holder of the agent whose turn it is.
    pub fn session_on_turn(&self) -> Option<&Session> {
        self.holder(self.agent_on_turn()?)
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn look_again_at(&mut self, time: Instant) {
        self.timeout = Some(self.timeout.map_or(time, |other| other.min(time)));
    }

    /// Any name can join or be written to, so nothing is kept of one that has no more to do with the slot.
    fn forget_strangers(&mut self) {
        let cast = self.cast();
        self.agents.retain(|&agent, state| {
            let has_session = self.sessions.iter().any(|session| session.agent == agent);
            has_session || state.inbox.unread > 0 || !cast.roles_of(agent).is_empty()
        });
    }

    /// Whether it is the same as a new one.
    pub fn is_unused(&self) -> bool {
        self.sessions.is_empty() && self.task.is_none()
    }

    fn set_task(&mut self, task: Option<Arc<Task>>) {
        if self.task.as_ref().map(Arc::as_ptr) != task.as_ref().map(Arc::as_ptr) {
            let handover = task.as_deref().and_then(workflow::handover);
            // After any other step, such as one that assigns another role, nobody would wake a blocked agent.
            if handover != self.handover {
                self.forget_blocks();
            }
            self.handover = handover;
            self.task = task;
            self.forget_look();
        }
    }

    fn set_inboxes(&mut self, inboxes: Vec<(Agent, Inbox)>) {
        for state in self.agents.values_mut() {
            state.inbox = Inbox::default();
        }
        for (agent, inbox) in inboxes {
            self.agent_mut(agent).inbox = inbox;
        }
    }

    fn join(&mut self, mut session: Session, now: Time) {
        if session.memory == SessionMemory::default() {
            session.memory.joined = self.next_number();
        }
        // The clock that gave this daemon its first number may have been set back.
        let highest = session.memory.acted.unwrap_or(session.memory.joined);
        let highest = highest.max(session.memory.shown.unwrap_or(0));
        self.last_number = self.last_number.max(highest.min(u64::MAX / 2));
        // If an older `task.json` has been put back, the session has read a history that is gone.
        if let Some(now_at) = self.position() {
            let is_ahead = |read: &mut TaskPosition| read.events > now_at.events;
            session.memory.informed.take_if(is_ahead);
        }
        self.sessions.retain(|s| s.connection != session.connection);
        self.agent_mut(session.agent);
        let connection = session.connection;
        self.sessions.push(session);
        self.enter_window(connection, now);
    }

    fn position(&self) -> Option<TaskPosition> {
        let task = self.task.as_ref()?;
        Some(TaskPosition {
            task: task.id.clone(),
            events: task.events.len(),
        })
    }

    /// The session has seen the task as far as it has come.
    fn inform(&mut self, connection: u64) {
        let position = self.position();
        if let Some(session) = self.session_mut(connection) {
            session.memory.informed = position;
            // Only a model that can be reached makes calls.
            session.memory.outage = None;
        }
    }

    /// The session is woken for its turn as if it had never seen the task.
    fn forget_reading(&mut self, connection: u64) {
        if let Some(session) = self.session_mut(connection) {
            session.memory.informed = None;
        }
    }

    fn has_messages_left(&self, connection: u64) -> bool {
        let session = self.session(connection);
        session.is_some_and(|session| self.inbox(session.agent).has_available)
    }

    fn read_task(&mut self, connection: u64) {
        self.inform(connection);
        let has_more_news = self.session(connection).is_some_and(|s| self.has_news(s));
        if !has_more_news {
            self.answered_wake_up(connection);
        }
    }

    fn spoke(&mut self, sender: Party, to_user: bool, now: Time) {
        match sender {
            Party::User => self.progress_made(),
            Party::Agent(agent) if to_user => {
                self.wrote_to_user = Some(agent);
                self.tell_of_message(agent, now);
            }
            Party::Agent(_) => self.exchanges = self.exchanges.saturating_add(1),
            Party::Harness => {}
        }
    }

    fn stepped(&mut self, by: Option<u64>, now: Time) {
        self.progress_made();
        for state in self.agents.values_mut() {
            state.last_words = None;
        }
        if let Some(connection) = by {
            self.forget_blocks();
            self.give_place_to(connection);
            // The step's result has the task in it.
            self.read_task(connection);
            self.tell_if_user_is_needed(Subject::Step, now);
        }
    }
}
