//! Sending and receiving.

use std::cell::RefMut;
use std::rc::Rc;
use std::time::Duration;

use kah_proto::limits::{self, BATCH_MESSAGES, WAIT_MS};
use kah_proto::{
    Agent, Code, Delivery, DeliveryOutcome, HistoryPage, HistoryStart, Party, PeerState, Receipt,
    Refusal, Result, Sent,
};
use tokio::task::spawn_local;

use super::conversation::{Conversation, Wait};
use super::payloads::{self, ALWAYS_FITS_BYTES, Files};
use super::{Answer, Caller, Project, in_background};
use crate::ids;
use crate::mailbox::{Outgoing, RequestId};
use crate::workflow::{self, Handover, Task};

/// Read marks are written at once, and synced with the next message or after this long.
const READ_MARK_SYNC: Duration = Duration::from_millis(50);

impl Project {
    /// Opens the slot's log when it is first needed. A damaged one is tried again each time.
    pub(super) fn conversation(&self, slot: &str) -> Result<RefMut<'_, Conversation>> {
        let mut open = self.conversations.borrow_mut();
        if !open.contains_key(slot) {
            open.insert(slot.into(), Conversation::open(&self.store, slot)?);
        }
        Ok(RefMut::map(open, |open| {
            open.get_mut(slot).expect("it was just opened")
        }))
    }

    pub(super) async fn send_as_agent(
        self: &Rc<Self>,
        caller: &Caller,
        text: String,
        files: Files,
        answer: Answer,
    ) {
        match self.claim_slot(caller) {
            Ok((agent, slot)) => {
                let message =
                    Outgoing::new(ids::random("msg_"), agent.into(), vec![agent.peer()], text);
                self.send(slot, message, files, answer).await;
            }
            Err(refusal) => answer.refuse(refusal),
        }
    }

    pub(super) async fn send_as_user(
        self: &Rc<Self>,
        caller: &Caller,
        slot: Option<String>,
        to: Vec<Agent>,
        text: String,
        answer: Answer,
    ) {
        match self
            .require_user(caller, "send")
            .and_then(|()| self.slot_for(caller, slot.as_deref()))
        {
            Ok(slot) => {
                self.send(
                    slot,
                    Outgoing::new(ids::random("msg_"), Party::User, to, text),
                    Files::default(),
                    answer,
                )
                .await
            }
            Err(refusal) => answer.refuse(refusal),
        }
    }

    /// Stages the message. Every send that is ready by the time the flush runs shares its sync.
    async fn send(
        self: &Rc<Self>,
        slot: String,
        mut message: Outgoing,
        files: Files,
        answer: Answer,
    ) {
        let (request, to) = (answer.request(), message.to.clone());
        message.request = Some(request);
        let earlier = || {
            self.conversation(&slot)
                .ok()?
                .mailbox
                .effect_of(request)
                .map(str::to_owned)
        };
        if let Some(id) = earlier() {
            return answer.give(Ok(self.sent(&slot, id, &to, false)));
        }
        let prepared = self.prepare(&slot, message, files).await;
        match prepared.and_then(|message| Ok((message, self.conversation(&slot)?))) {
            Ok((message, mut conversation)) => {
                conversation.staged.push((message, answer));
                if conversation.staged.len() == 1 {
                    let project = self.clone();
                    spawn_local(async move { project.flush(&slot) });
                }
            }
            Err(refusal) => answer.refuse(refusal),
        }
    }

    async fn prepare(&self, slot: &str, message: Outgoing, files: Files) -> Result<Outgoing> {
        limits::check_text("text", &message.content)?;
        if message.to.is_empty() || (message.content.trim().is_empty() && files.paths.is_empty()) {
            return Err(Refusal::invalid(
                "The message is empty.",
                "Give it some `text`.",
            ));
        }
        self.conversation(slot)?.check_room(&message)?;
        if files.paths.is_empty() && message.content.len() <= ALWAYS_FITS_BYTES {
            return Ok(message);
        }
        let mut records = Vec::new();
        if !files.paths.is_empty() {
            let tasks: Vec<_> = self.tasks.borrow().all_active().cloned().collect();
            for task in tasks {
                records.extend(self.observe(task, |observer| observer.record()).await);
            }
        }
        let (store, workspace) = (self.store.clone(), self.store.workspace(self.root()));
        in_background(move || payloads::attach(&store, &workspace, &records, message, &files)).await
    }

    /// Commits the staged sends, and answers the waits before the senders.
    pub(super) fn flush(self: &Rc<Self>, slot: &str) {
        let Ok(mut conversation) = self.conversation(slot) else {
            return;
        };
        let staged = std::mem::take(&mut conversation.staged);
        if staged.is_empty() {
            return;
        }
        let mut messages = Vec::with_capacity(staged.len());
        let from_user = staged
            .iter()
            .any(|(message, _)| message.sender == Party::User);
        let mut senders = Vec::with_capacity(staged.len());
        for (message, answer) in staged {
            let awaited = message
                .to
                .iter()
                .all(|&agent| conversation.is_waiting(agent));
            senders.push((message.id.clone(), message.to.clone(), awaited, answer));
            messages.push(message);
        }
        let posted = conversation.post(&self.store, messages);
        drop(conversation);
        self.serve_waits(slot);
        match posted {
            Ok(()) if from_user => self.progress_made(slot),
            Ok(()) => self.attention(slot).exchanges += senders.len() as u32,
            Err(_) => {}
        }
        self.changed(slot);
        for (id, to, awaited, answer) in senders {
            if posted.is_err() {
                self.store.discard_payloads(&id);
            }
            answer.give(posted.clone().map(|()| self.sent(slot, id, &to, awaited)));
        }
    }

    /// A wait that ends with messages has informed its session, like any other read.
    pub(super) fn serve_waits(&self, slot: &str) {
        let served = self
            .conversation(slot)
            .map(|mut conversation| conversation.serve_waits());
        served
            .iter()
            .flatten()
            .for_each(|caller| self.called_in(caller, true));
    }

    /// Of two recipients, the one that is further from reading is reported.
    fn sent(&self, slot: &str, message_id: String, to: &[Agent], awaited: bool) -> Sent {
        let states = to.iter().map(|&agent| self.peer_state(slot, agent));
        let peer = if awaited {
            PeerState::Waiting
        } else {
            states.max().unwrap_or(PeerState::NotConnected)
        };
        Sent {
            sent: true,
            message_id,
            trigger_sent: peer == PeerState::BeingWoken,
            peer,
        }
    }

    /// Tells the agent whose turn it is, unless this conversation has told it already.
    pub(super) fn hand_over(self: &Rc<Self>, slot: &str) {
        let task = self.tasks.borrow().active(slot);
        task.and_then(|task| workflow::handover(&task))
            .into_iter()
            .for_each(|handover| self.issue(slot, handover));
    }

    pub(super) fn call_off(self: &Rc<Self>, task: &Task) {
        workflow::call_off(task)
            .into_iter()
            .for_each(|handover| self.issue(&task.slot, handover));
    }

    fn issue(self: &Rc<Self>, slot: &str, handover: Handover) {
        let issued = self.conversation(slot).and_then(|mut conversation| {
            if !conversation.mailbox.has_handover(&handover.key) {
                let mut message = Outgoing::new(
                    ids::random("msg_"),
                    Party::Harness,
                    vec![handover.to],
                    handover.text,
                );
                message.handover = Some(handover.key);
                conversation.post(&self.store, vec![message])?;
                drop(conversation);
                self.serve_waits(slot);
            }
            Ok(())
        });
        if let Err(refusal) = issued {
            tracing::warn!(slot, %refusal, "the hand-over will be issued again");
        }
    }

    pub(super) async fn receive(
        self: &Rc<Self>,
        caller: &Caller,
        max_messages: u32,
        wait_ms: u64,
        answer: Answer,
    ) {
        if let Ok((agent, _)) = self.session_of(caller) {
            self.shims_are_back(agent).await;
        }
        let max_messages = max_messages.clamp(1, BATCH_MESSAGES) as usize;
        let attempt = self.claim_slot(caller).and_then(|(agent, slot)| {
            if self
                .sessions
                .borrow()
                .get(caller.connection)
                .is_some_and(|session| session.subagent)
            {
                let hint = "Leave messages to the main session, and report to it.";
                return Err(Refusal::new(
                    Code::WrongRole,
                    "A subagent does not read the bridge's messages.",
                    hint,
                ));
            }
            self.hand_over(&slot);
            self.called_in(caller, true);
            let delivery =
                self.conversation(&slot)?
                    .hand_out(agent, answer.holder(), max_messages)?;
            Ok((agent, slot, delivery))
        });
        let (agent, slot, delivery): (Agent, String, Delivery) = match attempt {
            Ok(attempt) => attempt,
            Err(refusal) => return answer.refuse(refusal),
        };
        if wait_ms == 0 || !delivery.messages.is_empty() {
            answer.give(Ok(delivery));
        } else if let Ok(mut conversation) = self.conversation(&slot) {
            let (project, connection, number) = (self.clone(), caller.connection, answer.number);
            let timeout = spawn_local(async move {
                tokio::time::sleep(Duration::from_millis(wait_ms.min(WAIT_MS))).await;
                project.end_wait(connection, number);
            });
            conversation.waits.push_back(Wait {
                agent,
                max_messages,
                answer,
                timeout: timeout.abort_handle(),
            });
        }
        self.changed(&slot);
    }

    pub(super) fn end_wait(self: &Rc<Self>, connection: u64, number: u64) {
        for conversation in self.conversations.borrow_mut().values_mut() {
            conversation
                .end_waits(|wait| wait.caller.connection == connection && wait.number == number);
        }
        let slot = self
            .sessions
            .borrow()
            .get(connection)
            .map(|session| session.slot.clone());
        slot.iter().for_each(|slot| self.changed(slot));
    }

    /// The shim will not pass on that call's reply. Taking it back now keeps it ahead of what the next call gets.
    pub(super) fn abandon(self: &Rc<Self>, caller: &Caller, number: u64) {
        self.end_wait(caller.connection, number);
        let Ok((agent, slot)) = self.session_of(caller) else {
            return;
        };
        for conversation in self.conversations.borrow_mut().values_mut() {
            conversation
                .mailbox
                .take_back(agent, |holder, _| holder == (caller.connection, number));
        }
        self.serve_waits(&slot);
        self.changed(&slot);
    }

    pub(super) fn settle(
        self: &Rc<Self>,
        caller: &Caller,
        receipt: &Receipt,
        outcome: DeliveryOutcome,
    ) {
        let settled = self.session_of(caller).and_then(|(agent, _)| {
            let mut conversation = self.conversation(&limits::slot_name(&receipt.slot)?)?;
            conversation.settle(&self.store, agent, caller.connection, receipt, outcome)?;
            conversation.serve_waits();
            if !std::mem::replace(&mut conversation.sync_scheduled, true) {
                let (project, slot) = (self.clone(), receipt.slot.clone());
                spawn_local(async move {
                    tokio::time::sleep(READ_MARK_SYNC).await;
                    project
                        .conversations
                        .borrow_mut()
                        .get_mut(&slot)
                        .map(Conversation::sync)
                });
            }
            Ok(())
        });
        match settled {
            Ok(()) => self.changed(&receipt.slot),
            // The messages stay with this shim, so it is not given them again.
            Err(refusal) => tracing::warn!(%refusal, "cannot record what became of a hand-out"),
        }
    }

    pub(super) fn reset(self: &Rc<Self>, caller: &Caller, request: RequestId) -> Result<()> {
        let (_, slot) = self.session_of(caller)?;
        self.flush(&slot);
        match self
            .conversation(&slot)
            .and_then(|mut conversation| conversation.reset(&self.store, request))
        {
            Err(refusal) if refusal.code == Code::StoreDamaged => {
                let fresh = Conversation::after_damage(&self.store, &slot, request)?;
                self.conversations.borrow_mut().insert(slot.clone(), fresh);
            }
            other => other?,
        }
        self.hand_over(&slot);
        self.changed(&slot);
        Ok(())
    }

    pub(super) fn history(
        &self,
        caller: &Caller,
        slot: Option<String>,
        start: HistoryStart,
    ) -> Result<HistoryPage> {
        self.conversation(&self.slot_for(caller, slot.as_deref())?)?
            .history(start)
    }
}
