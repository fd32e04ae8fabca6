//! What a session is told of its task: in a tool's result, or by a hook in a request that its model makes anyway.

use std::borrow::Cow;
use std::collections::BTreeSet;

use kah_proto::limits::HOOK_TEXT_BYTES;
use kah_proto::{HookEvent, Known, Prompt, State, TaskPosition};

use super::{Session, Slot};
use crate::workflow::{self, Reader, Task, Told};

/// How much an assignment quotes in a tool's result, and at most in a hook's text.
const QUOTE_BYTES: usize = 12_000;
const HOOK_QUOTE_BYTES: usize = 6000;

/// What has reached a session's model.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The task, and the keys of what is now known of it.
    pub task: String,
    pub keys: Vec<String>,
    /// See [`Known::shown`].
    pub is_only_shown: bool,
    /// It now knows the task up to here.
    pub informed: Option<TaskPosition>,
    pub has_assignment: bool,
    pub has_stop_order: bool,
    /// The turn of the newest message that was announced.
    pub announced: Option<u64>,
}

/// A text for a session, and what it will have been given with that.
#[derive(Debug, Default)]
pub struct Briefing {
    pub text: String,
    pub given: Given,
}

impl Slot {
    /// `next_action` for a tool's result. `has_asked` is set for `get_active_task`.
    pub fn next_action(
        &self,
        connection: u64,
        task: &Task,
        root: &str,
        has_asked: bool,
    ) -> Briefing {
        let Some(session) = self.session(connection) else {
            return Briefing::default();
        };
        let reader = Reader {
            has_asked,
            ..reader(session, task, root)
        };
        let mut briefing = briefing(task, workflow::next_action(task, &reader));
        briefing.given.has_assignment = task.agent_on_turn() == Some(session.agent);
        if session.subagent_calls {
            briefing.given = Given::default();
        }
        briefing
    }

    /// What the user has added to the brief, and the session has not been given.
    pub fn unread_notes(&self, connection: u64, task: &Task, root: &str) -> Option<Briefing> {
        let session = self.session(connection)?;
        let told = workflow::unread_notes(task, &reader(session, task, root))?;
        Some(briefing(task, told))
    }

    /// What the holder's hook should say of the task after `event`.
    pub fn briefing_for_hook(&self, connection: u64, event: &HookEvent, root: &str) -> Briefing {
        let Some(session) = self.session(connection) else {
            return Briefing::default();
        };
        let about_task = match event {
            HookEvent::Prompt(prompt) if self.is_for_assignment(session, prompt) => {
                self.assignment_for_hook(session, root)
            }
            _ => None,
        };
        about_task
            .or_else(|| self.stop_for_hook(connection))
            .or_else(|| self.notes_for_hook(session, event, root))
            .unwrap_or_default()
    }

    /// A person's own prompt gets no assignment, which would take the turn away from what they asked.
    fn is_for_assignment(&self, session: &Session, prompt: &Prompt) -> bool {
        let is_wanted = match prompt {
            Prompt::WakeUp { is_for_turn } => *is_for_turn || self.has_missed_handover(session),
            Prompt::AsksForTask => true,
            Prompt::Typed(_) | Prompt::FromClient => false,
        };
        is_wanted && self.task.is_some()
    }

    fn assignment_for_hook(&self, session: &Session, root: &str) -> Option<Briefing> {
        let task = self.task.as_deref()?;
        let heading = format!(
            "kah: task {} {:?} is in `{}`. This is your next_action, so do not call get_active_task.",
            task.id,
            task.title,
            task.state()
        );
        // If even the one without quotations is too long, the wake-up has named the tool that gives it.
        for quote_bytes in [HOOK_QUOTE_BYTES, HOOK_QUOTE_BYTES / 2, 0] {
            let reader = Reader {
                quote_bytes,
                ..reader(session, task, root)
            };
            let mut briefing = briefing(task, workflow::next_action(task, &reader));
            briefing.text = format!("{heading}\n\n{}", briefing.text);
            briefing.given.informed = self.position();
            briefing.given.has_assignment = task.agent_on_turn() == Some(session.agent);
            if briefing.text.len() <= HOOK_TEXT_BYTES {
                return Some(briefing);
            }
        }
        None
    }

    /// For a session that has seen the task. Any other is given the notes with its assignment.
    fn notes_for_hook(&self, session: &Session, event: &HookEvent, root: &str) -> Option<Briefing> {
        let task = self.task.as_deref()?;
        let handover = self.handover.as_ref()?;
        let read = session.memory.informed.as_ref();
        let read = read.filter(|read| read.task == task.id)?;
        let reader = reader(session, task, root);
        let mut known = Cow::Borrowed(reader.known);
        if session.memory.known.task == task.id && !session.memory.known.shown.is_empty() {
            known.to_mut().extend(session.memory.known.shown.clone());
        }
        let reader = Reader {
            quote_bytes: HOOK_QUOTE_BYTES,
            known: &known,
            ..reader
        };
        let mut briefing = briefing(task, workflow::unread_notes(task, &reader)?);
        briefing.text.insert_str(0, "kah: ");
        if read.events >= handover.assigned_at {
            briefing.given.informed = self.position();
        }
        briefing.given.is_only_shown =
            *event == HookEvent::AfterTool && task.state() == State::AwaitingValidation;
        (briefing.text.len() <= HOOK_TEXT_BYTES).then_some(briefing)
    }

    /// Whether the open question is this conversation's own, so that the user's next prompt there answers it.
    pub fn has_asked(&self, connection: u64) -> bool {
        let (Some(task), Some(session)) = (&self.task, self.session(connection)) else {
            return false;
        };
        let known = &session.memory.known;
        let is_open = task.worker().is_some() && task.open_question().is_some();
        is_open && known.task == task.id && known.keys.contains(&task.question_key())
    }

    fn stop_for_hook(&self, connection: u64) -> Option<Briefing> {
        let order = self.stop_order(connection, false)?;
        let given = Given {
            has_stop_order: true,
            ..Given::default()
        };
        let text = format!("kah: {}", order.text);
        (!order.was_told).then_some(Briefing { text, given })
    }

    pub(super) fn was_given(&mut self, connection: u64, given: Given) {
        let is_current = given.informed.is_none() || given.informed == self.position();
        let Some(session) = self.session_mut(connection) else {
            return;
        };
        let memory = &mut session.memory;
        if !given.keys.is_empty() {
            if memory.known.task != given.task {
                memory.known = Known {
                    task: given.task,
                    ..Known::default()
                };
            }
            if given.is_only_shown {
                memory.known.shown.extend(given.keys);
            } else {
                memory.known.keys.extend(given.keys);
            }
        }
        // The user may have stopped it again while the hook was printing.
        if given.has_assignment && is_current {
            memory.stop = None;
        }
        if given.has_stop_order
            && let Some(order) = &mut memory.stop
        {
            order.was_told = true;
        }
        session.announced = given.announced.unwrap_or(session.announced);
        if given.informed.is_some() {
            memory.informed = given.informed;
        }
        if self
            .session(connection)
            .is_some_and(|it| !self.has_news(it))
        {
            self.answered_wake_up(connection);
        }
    }
}

fn reader<'a>(session: &'a Session, task: &Task, root: &'a str) -> Reader<'a> {
    static NOTHING: BTreeSet<String> = BTreeSet::new();
    let known = &session.memory.known;
    let is_of_this_task = known.task == task.id;
    Reader {
        agent: session.agent,
        root,
        known: if is_of_this_task {
            &known.keys
        } else {
            &NOTHING
        },
        has_asked: false,
        quote_bytes: QUOTE_BYTES,
    }
}

fn briefing(task: &Task, told: Told) -> Briefing {
    let given = Given {
        task: task.id.clone(),
        keys: told.keys,
        ..Given::default()
    };
    Briefing {
        text: told.text,
        given,
    }
}
