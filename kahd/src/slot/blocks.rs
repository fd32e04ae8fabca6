//! An agent whose step was refused for a cause outside its own work. A block ends when its cause does.

use std::time::{Duration, Instant};

use kah_proto::{Code, Hindrance, Party, Refusal};

use super::notices::Subject;
use super::{Effect, Slot, Time};
use crate::workflow::{self, FilesSeen, Turn};

/// The pause between two looks is a tenth of the time so far, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A file that comes and goes, as under a watcher, must not cost model requests without end.
const MOST_WAKE_UPS: u32 = 3;

/// The looks at the tree while an agent is blocked. It starts anew with each hand-over.
#[derive(Debug, Default)]
pub struct BlockWatch {
    began: Option<Instant>,
    next_look: Option<Instant>,
    is_looking: bool,
    wake_ups: u32,
}

impl Slot {
    /// Only some refusals of the agent whose turn it is need the user.
    pub(super) fn step_refused(&mut self, actor: Party, refusal: Refusal, now: Time) {
        let needs_user = matches!(
            refusal.code,
            Code::TreeChanged | Code::ArtifactChanged | Code::WrongModel | Code::StoreDamaged
        );
        let session = self.session_on_turn();
        let Some(session) = session.filter(|it| needs_user && actor == it.agent.into()) else {
            return;
        };
        let block = Hindrance {
            code: refusal.code,
            message: refusal.message,
        };
        self.set_block(session.connection, Some(block));
        self.block_watch.is_looking = false;
        self.block_watch.began = Some(now.instant);
        self.block_watch.next_look = Some(now.instant + SHORTEST_PAUSE);
        self.tell_if_user_is_needed(Subject::Stall, now);
    }

    fn set_block(&mut self, connection: u64, block: Option<Hindrance>) {
        if let Some(session) = self.session_mut(connection) {
            session.memory.block = block;
        }
    }

    pub(super) fn forget_blocks(&mut self) {
        self.block_watch = BlockWatch::default();
        for session in &mut self.sessions {
            session.memory.block = None;
        }
    }

    /// The session that waits for files to be as they were. A busy one may be putting them back itself.
    fn blocked_by_files(&self) -> Option<u64> {
        let session = self.session_on_turn()?;
        let block = session.memory.block.as_ref()?;
        (is_by_files(block) && !session.presence.is_occupied()).then_some(session.connection)
    }

    /// Whether the situation depends on what the task's files are like now.
    pub fn needs_a_look(&self) -> bool {
        let Some(task) = &self.task else {
            return false;
        };
        let is_blocked = self
            .session_on_turn()
            .is_some_and(|it| it.memory.block.is_some());
        is_blocked || task.is_being_judged() || task.awaits_approval()
    }

    /// The task has changed, so what was seen of its files, or is being looked at, says nothing any more.
    pub(super) fn forget_look(&mut self) {
        self.look = FilesSeen::default();
        self.block_watch.is_looking = false;
    }

    /// A view that does not wait for a look has shown the last one. If that found a hindrance, it may be gone by now.
    pub fn is_look_outdated(&self, now: Time) -> bool {
        let watch = &self.block_watch;
        let is_due = watch.next_look.is_none_or(|time| now.instant >= time);
        !self.look.is_in_order() && !watch.is_looking && is_due && self.needs_a_look()
    }

    pub(super) fn begin_look(&mut self) {
        self.block_watch.is_looking = true;
        self.effects.push(Effect::Look);
    }

    pub(super) fn watch_block(&mut self, now: Time) {
        if self.blocked_by_files().is_none() || self.block_watch.is_looking {
            return;
        }
        match self.block_watch.next_look {
            Some(time) if now.instant < time => self.look_again_at(time),
            _ => self.begin_look(),
        }
    }

    pub(super) fn looked(&mut self, look: FilesSeen, now: Time) {
        let watch = &mut self.block_watch;
        let so_far = now.instant - *watch.began.get_or_insert(now.instant);
        watch.next_look = Some(now.instant + (so_far / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        watch.is_looking = false;
        self.look = look;
        if self.look.is_in_order()
            && let Some(connection) = self.blocked_by_files()
        {
            self.end_block(connection);
        }
    }

    /// Whether a [`Event::Looked`](super::Event::Looked) with it would change anything.
    pub fn would_learn_from(&self, look: &FilesSeen) -> bool {
        let ends_block = look.is_in_order() && self.blocked_by_files().is_some();
        *look != self.look || self.block_watch.is_looking || ends_block
    }

    /// After a hook, which may have reported another model.
    pub(super) fn end_block_of_model(&mut self, connection: u64) {
        if let (Some(task), Some(session)) = (&self.task, self.session(connection))
            && let (Some(block), Some(model)) = (&session.memory.block, &session.model)
            && block.code == Code::WrongModel
            && let Some(Turn::Agent(_, role)) = task.turn()
            && workflow::model_may_act(task, role, model).is_ok()
        {
            self.end_block(connection);
        }
    }

    fn end_block(&mut self, connection: u64) {
        self.set_block(connection, None);
        self.told.remove(&Subject::Stall);
        if self.block_watch.wake_ups == MOST_WAKE_UPS {
            return;
        }
        self.block_watch.wake_ups += 1;
        self.forget_reading(connection);
        if let Some(agent) = self.agent_on_turn() {
            self.agent_mut(agent).last_words = None;
        }
    }
}

pub fn is_by_files(block: &Hindrance) -> bool {
    matches!(block.code, Code::TreeChanged | Code::ArtifactChanged)
}
