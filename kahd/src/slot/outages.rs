//! A client that cannot reach its model: a usage limit, a failed login, or another error.

use std::time::Duration;

use jiff::Timestamp;
use kah_proto::{Agent, Outage, OutageKind};

use super::notices::Subject;
use super::{Session, Slot, Time};

/// Clients name the reset to the minute, and round it down.
const AFTER_RESET_SECONDS: i64 = 60;
/// How much longer a client that goes on by itself is given to do so.
const OWN_START_SECONDS: i64 = 120;
/// A timer stands still while the machine sleeps, and the time of the reset does not.
const LONGEST_TIMER: Duration = Duration::from_secs(60);

impl Slot {
    pub(super) fn request_failed(&mut self, connection: u64, mut outage: Outage, now: Time) {
        // Waking at a reset that has passed would fail again at once, without end.
        if let OutageKind::UsageLimit { resets_at, .. } = &mut outage.kind {
            resets_at.take_if(|second| {
                second.saturating_add(AFTER_RESET_SECONDS) <= now.wall.as_second()
            });
        }
        let may_pass = outage.kind == OutageKind::Other;
        let Some(session) = self.session_mut(connection) else {
            return;
        };
        session.memory.outage = Some(outage);
        let agent = session.agent;
        if self.agent_on_turn() == Some(agent) && !may_pass {
            self.tell_if_user_is_needed(Subject::Outage, now);
        }
    }

    /// At the end of a usage limit, the holder is woken for its turn as if it had never seen it.
    pub(super) fn watch_for_reset(&mut self, agent: Agent, now: Time) {
        let Some(holder) = self.holder(agent) else {
            return;
        };
        let Some(end) = end_of_limit(holder) else {
            return;
        };
        let connection = holder.connection;
        let is_wanted = self.agent_on_turn() == Some(agent) || self.has_news(holder);
        let left = Duration::try_from(end.duration_since(now.wall)).unwrap_or_default();
        if !left.is_zero() {
            if is_wanted {
                self.look_again_at(now.instant + left.min(LONGEST_TIMER));
            }
            return;
        }
        if let Some(session) = self.session_mut(connection) {
            session.memory.outage = None;
        }
        self.forget_reading(connection);
        self.told.remove(&Subject::Outage);
    }
}

/// Until when a wake-up would only fail, where that is known.
pub fn end_of_limit(session: &Session) -> Option<Timestamp> {
    let OutageKind::UsageLimit {
        resets_at,
        goes_on_by_itself,
    } = session.memory.outage.as_ref()?.kind
    else {
        return None;
    };
    let mut end = resets_at?.checked_add(AFTER_RESET_SECONDS)?;
    if goes_on_by_itself {
        end = end.checked_add(OWN_START_SECONDS)?;
    }
    Timestamp::from_second(end).ok()
}
