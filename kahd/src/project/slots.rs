//! The project's slots, and the one way to change one.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kah_proto::process::Process;
use kah_proto::{Agent, Party, Result, WakeTargets};
use tokio::sync::Mutex;
use tokio::task::{AbortHandle, spawn_local};

use super::conversation::Conversation;
use super::hooks::Printing;
use super::waits::Waits;
use super::{Answer, Project, unused_number};
use crate::daemon::Member;
use crate::ids;
use crate::slot::mailbox::Outgoing;
use crate::slot::{Event, Inbox, Session, Slot, Time};
use crate::store::Store;
use crate::workflow::{CallOff, Handover};

/// How long the shims of the last daemon get to come back. One that waits for a stopped daemon looks every second.
const REJOIN_TIMEOUT: Duration = Duration::from_millis(1500);

pub struct Slots {
    /// By name.
    open: BTreeMap<String, OpenSlot>,
    /// Shims of the last daemon that have not joined this one yet.
    rejoining: Vec<Member>,
    rejoin_deadline: Instant,
    /// The newest desktop and pane of any session, for telling the user when no session is left.
    pub last_targets: WakeTargets,
}

/// A slot's rules, with all that they may not hold themselves: files, open calls and timers.
pub struct OpenSlot {
    pub rules: Slot,
    /// Sends that will share the next sync.
    pub staged: Vec<(Outgoing, Answer)>,
    pub waits: Waits,
    /// By session.
    pub printing: BTreeMap<u64, Printing>,
    /// A step observes the tree between planning and committing, so a slot's steps go one at a time.
    pub step_lock: Arc<Mutex<()>>,
    store: Arc<Store>,
    conversation: Option<Conversation>,
    timer: Option<AbortHandle>,
}

impl Project {
    /// Makes a change to a slot, and then does all that follows from it: hand-overs are posted, waiting calls are
    /// answered, agents are woken, and the user is told.
    pub(super) fn change_slot<T>(
        self: &Rc<Self>,
        name: &str,
        change: impl FnOnce(&mut OpenSlot) -> T,
    ) -> T {
        let (result, effects) = self.with_slot(name, |slot| {
            let result = change(slot);
            slot.post_pending_handover();
            slot.serve_waits();
            slot.report_inboxes();
            if slot.rules.may_wake_someone() {
                self.refresh_policy(slot);
            }
            let effects = slot.rules.poll(now());
            self.set_timer(slot);
            (result, effects)
        });
        for effect in effects {
            self.carry_out(name, effect);
        }
        self.revision.send_modify(|revision| *revision += 1);
        result
    }

    /// The same, for a change that is one event.
    pub(super) fn tell_slot(self: &Rc<Self>, name: &str, event: Event) {
        self.change_slot(name, |slot| slot.handle(event));
    }

    /// Gives `work` the slot as it is now. Nothing follows from it: nobody is woken, answered or told.
    pub(super) fn with_slot<T>(&self, name: &str, work: impl FnOnce(&mut OpenSlot) -> T) -> T {
        let mut slots = self.slots.borrow_mut();
        let rejoining = slots.agents_rejoining(name);
        let slot = slots.open.entry(name.into()).or_insert_with(|| {
            let policy = self.last_good_policy().unwrap_or_default();
            OpenSlot::new(Slot::new(name, policy, unused_number()), self.store.clone())
        });
        let now = now();
        let task = self.tasks.borrow().active(name);
        slot.rules.handle(Event::Task(task), now);
        slot.rules.handle(Event::Rejoining(rejoining), now);
        let result = work(slot);
        // Anyone can ask about any name.
        if slot.is_unused() {
            slots.open.remove(name);
        }
        result
    }

    /// Reading the file costs more than a message does, so it is done only where the policy matters.
    pub(super) fn refresh_policy(&self, slot: &mut OpenSlot) {
        if let Ok(policy) = self.last_good_policy() {
            slot.handle(Event::Policy(Box::new(policy)));
        }
    }

    fn set_timer(self: &Rc<Self>, slot: &mut OpenSlot) {
        if let Some(old) = slot.timer.take() {
            old.abort();
        }
        let Some(timeout) = slot.rules.next_timeout() else {
            return;
        };
        let project = self.clone();
        let name = slot.rules.name().to_owned();
        let timer = spawn_local(async move {
            tokio::time::sleep_until(timeout.into()).await;
            project.change_slot(&name, |_| {});
        });
        slot.timer = Some(timer.abort_handle());
    }

    /// After a restart, waits for the shims that `matters` chooses. One of them may yet confirm messages, or turn out
    /// to be a holder.
    pub(super) async fn shims_are_back(&self, matters: impl Fn(&Member) -> bool) {
        while self.slots.borrow_mut().rejoining().iter().any(&matters) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    /// A command that has just started the daemon must not take the slot's agents for absent, or fail to stop one.
    pub(super) async fn slot_is_back(&self, name: &str) {
        let is_its_own = |shim: &Member| shim.slot.as_deref().is_none_or(|own| own == name);
        self.shims_are_back(is_its_own).await;
    }

    /// Commits what is staged and syncs what is not, before the project is let go.
    pub fn finish_writes(self: &Rc<Self>) {
        let names = self.slots.borrow().names();
        for name in names {
            self.flush(&name);
            self.with_slot(&name, OpenSlot::sync);
        }
    }
}

impl Slots {
    pub fn new(earlier_shims: Vec<Member>) -> Self {
        Self {
            open: BTreeMap::new(),
            rejoining: earlier_shims,
            rejoin_deadline: Instant::now() + REJOIN_TIMEOUT,
            last_targets: WakeTargets::default(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.open.keys().cloned().collect()
    }

    /// Each with the name of its slot.
    pub fn sessions(&self) -> impl Iterator<Item = (&str, &Session)> {
        self.open.iter().flat_map(|(name, slot)| {
            let sessions = slot.rules.sessions().iter();
            sessions.map(|session| (name.as_str(), session))
        })
    }

    pub fn has_rejoined(&mut self, shim: Process) {
        self.rejoining.retain(|member| member.shim != shim);
    }

    fn rejoining(&mut self) -> &[Member] {
        let deadline = self.rejoin_deadline;
        let may_come = |member: &Member| Instant::now() < deadline && member.shim.is_alive();
        self.rejoining.retain(may_come);
        &self.rejoining
    }

    fn agents_rejoining(&mut self, slot: &str) -> Vec<Agent> {
        let mut agents = Vec::new();
        for member in self.rejoining() {
            if member.slot.as_deref().is_none_or(|own| own == slot) {
                agents.push(member.agent);
            }
        }
        agents
    }
}

impl OpenSlot {
    fn new(rules: Slot, store: Arc<Store>) -> Self {
        Self {
            rules,
            staged: Vec::new(),
            waits: Waits::default(),
            printing: BTreeMap::new(),
            step_lock: Arc::default(),
            store,
            conversation: None,
            timer: None,
        }
    }

    pub fn handle(&mut self, event: Event) {
        self.report_inboxes();
        self.rules.handle(event, now());
    }

    /// Opens the log when it is first needed. A damaged one is tried again each time.
    pub fn conversation(&mut self) -> Result<&mut Conversation> {
        if self.conversation.is_none() {
            let opened = Conversation::open(self.store.clone(), self.rules.name())?;
            self.replace_conversation(opened);
        }
        Ok(self.conversation.as_mut().expect("it was just opened"))
    }

    pub fn replace_conversation(&mut self, conversation: Conversation) {
        self.conversation = Some(conversation);
        self.report_inboxes();
    }

    /// The conversation, unless it has never been needed.
    pub fn open_conversation(&mut self) -> Option<&mut Conversation> {
        self.conversation.as_mut()
    }

    /// Whether nothing would be lost with it.
    fn is_unused(&self) -> bool {
        let has_log = self
            .conversation
            .as_ref()
            .is_some_and(Conversation::has_begun);
        let is_locked = Arc::strong_count(&self.step_lock) > 1;
        self.rules.is_unused() && self.staged.is_empty() && !has_log && !is_locked
    }

    pub fn sync(&mut self) {
        if let Some(conversation) = &mut self.conversation {
            conversation.sync();
        }
    }

    pub fn call_off(&mut self, call_off: CallOff) {
        self.handle(Event::CalledOff(call_off.clone()));
        self.post_once(call_off.to, call_off.key, call_off.text);
    }

    /// Posts a message from kah, unless this conversation has one with that key already.
    fn post_once(&mut self, to: Agent, key: String, text: String) {
        let id = ids::random("msg_");
        let mut message = Outgoing::new(id, Party::Harness, vec![to.into()], text);
        message.handover = Some(key.clone());
        let posted = self.conversation().and_then(|conversation| {
            if conversation.mailbox.has_handover(&key) {
                return Ok(());
            }
            conversation.post(vec![message])
        });
        if let Err(refusal) = posted {
            tracing::warn!(slot = self.rules.name(), %refusal, "cannot post a hand-over");
        }
    }

    /// The task is stored first, so this also makes up for a crash or a failed write between the two.
    pub fn post_pending_handover(&mut self) {
        let Some(handover) = self.rules.handover() else {
            return;
        };
        let is_posted = |open: &Conversation| open.mailbox.has_handover(&handover.key);
        if !self.conversation.as_ref().is_some_and(is_posted) {
            let Handover { to, key, text, .. } = handover.clone();
            self.post_once(to, key, text);
        }
    }

    fn serve_waits(&mut self) {
        let Some(conversation) = &mut self.conversation else {
            return;
        };
        for connection in self.waits.serve(conversation) {
            self.handle(Event::ReadMessages(connection));
        }
    }

    fn report_inboxes(&mut self) {
        let Some(Conversation { mailbox, .. }) = &self.conversation else {
            return;
        };
        let mut inboxes = Vec::new();
        for agent in mailbox.recipients().chain(self.waits.agents()) {
            let inbox = Inbox {
                unread: mailbox.unread_count(agent),
                has_available: mailbox.available(agent).next().is_some(),
                has_unread_speech: mailbox.has_unread_speech(agent),
                is_waiting: self.waits.agents().any(|waiting| waiting == agent),
            };
            inboxes.push((agent, inbox));
        }
        self.rules.handle(Event::Inboxes(inboxes), now());
    }
}

pub fn now() -> Time {
    Time {
        instant: Instant::now(),
        wall: jiff::Timestamp::now(),
    }
}
