//! The tries at waking one agent: when to send, when to wait, and when to give up.

use std::time::{Duration, Instant};

use kah_proto::{LastWake, Presence, WakeFailure, WakeOutcome};

use super::{Time, Woken};

pub const REPLY_ROUTE: &str = "background reply";

/// How long each wake-up may go unanswered. There are as many tries as entries.
const ANSWER_TIMEOUTS: [Duration; 3] = [
    Duration::from_secs(15),
    Duration::from_secs(20),
    Duration::from_secs(25),
];
/// The pause after a try that every route refused.
const AFTER_FAILURE: Duration = Duration::from_secs(5);
/// A busy agent may read by itself, so it is left alone for a while. Not for ever: Esc ends a turn without a hook.
const BUSY_GRACE: Duration = Duration::from_secs(20);
/// While something is in the way, the pause between tries is a quarter of the time so far, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How long something may be in the way before the user is told, and before the waker gives up.
const TELL_OF_HOLD: Duration = Duration::from_secs(60);
const LONGEST_HOLD: Duration = Duration::from_secs(3600);

/// A session that has a reason to be woken.
#[derive(Clone, Copy, Debug)]
pub struct Due {
    pub connection: u64,
    pub presence: Presence,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Nothing,
    LookAgainAt(Instant),
    /// The caller follows this with [`Waker::sending`]. With `keys_first`, the client's own route has taken a wake-up
    /// and not delivered it.
    Send {
        keys_first: bool,
    },
    /// Tell the user why the agent cannot be reached, then ask again.
    Tell(String),
}

/// Each agent of a slot has one.
#[derive(Debug, Default)]
pub struct Waker {
    /// The session that the other two fields are about.
    connection: u64,
    episode: Option<Episode>,
    /// For `kahctl status`.
    last: Option<LastWake>,
}

/// From when a session became due until it calls in.
#[derive(Debug)]
struct Episode {
    began: Instant,
    next_try: Instant,
    /// Those that were held back do not count.
    tries: usize,
    /// The number of the try that is under way.
    sending: Option<u64>,
    /// The client has taken the last try.
    is_outstanding: bool,
    /// A hook has seen a wake-up start a turn.
    has_arrived: bool,
    is_forced: bool,
    has_asked_for_reply: bool,
    has_told_user: bool,
    has_given_up: bool,
}

impl Episode {
    fn new(now: Instant) -> Self {
        Self {
            began: now,
            next_try: now,
            tries: 0,
            sending: None,
            is_outstanding: false,
            has_arrived: false,
            is_forced: false,
            has_asked_for_reply: false,
            has_told_user: false,
            has_given_up: false,
        }
    }

    /// The user is told once in an episode.
    fn tell(&mut self, why: String) -> Option<Next> {
        if self.has_told_user {
            return None;
        }
        self.has_told_user = true;
        Some(Next::Tell(why))
    }
}

impl Waker {
    pub fn next(&mut self, due: Option<Due>, now: Time) -> Next {
        let Some(due) = due else {
            self.end_episode();
            return Next::Nothing;
        };
        self.turn_to(due.connection);
        let new = || Episode::new(now.instant);
        let episode = self.episode.get_or_insert_with(new);

        // Wake-ups must not pile up behind a long turn.
        let is_occupied = due.presence.is_occupied();
        let is_queued = is_occupied && episode.is_outstanding;
        if episode.sending.is_some() || episode.has_given_up || is_queued {
            return Next::Nothing;
        }
        let grace_ends = episode.began + BUSY_GRACE;
        if is_occupied && !episode.is_forced && now.instant < grace_ends {
            let why = format!("it is {}", due.presence);
            set_last(&mut self.last, WakeOutcome::Held, why, now);
            return Next::LookAgainAt(grace_ends);
        }
        if now.instant < episode.next_try {
            return Next::LookAgainAt(episode.next_try);
        }

        let (is_held, mut why) = match &self.last {
            Some(last) => (last.outcome == WakeOutcome::Held, last.detail.clone()),
            None => (false, String::new()),
        };
        let so_far = now.instant - episode.began;
        if episode.tries == ANSWER_TIMEOUTS.len() || (is_held && so_far >= LONGEST_HOLD) {
            episode.has_given_up = true;
            if episode.is_outstanding {
                why = format!("no answer to {} wake-ups", episode.tries);
            }
            set_last(&mut self.last, WakeOutcome::GivenUp, why.clone(), now);
            return episode.tell(why).unwrap_or(Next::Nothing);
        }
        if !is_held {
            set_last(&mut self.last, WakeOutcome::Sending, String::new(), now);
        } else if so_far >= TELL_OF_HOLD
            && let Some(tell) = episode.tell(why)
        {
            return tell;
        }
        Next::Send {
            keys_first: episode.is_outstanding && !episode.has_arrived,
        }
    }

    /// What was tried with another session says nothing about this one.
    fn turn_to(&mut self, connection: u64) {
        if self.connection != connection {
            *self = Self {
                connection,
                ..Self::default()
            };
        }
    }

    /// The newest try, unless another session than its own has become the holder since.
    pub fn last_try(&self, holder: Option<u64>) -> Option<LastWake> {
        match holder {
            Some(connection) if connection != self.connection => None,
            _ => self.last.clone(),
        }
    }

    /// There is no reason to wake the agent any more, so a try that never got through is not worth showing.
    fn end_episode(&mut self) {
        // The hook of the woken turn has handed over the news.
        if self.has_arrived() {
            return self.called_in();
        }
        let is_unfinished =
            |last: &mut LastWake| matches!(last.outcome, WakeOutcome::Held | WakeOutcome::Sending);
        if self.episode.take().is_some() {
            self.last.take_if(is_unfinished);
        }
    }

    pub fn sending(&mut self, number: u64) {
        if let Some(episode) = &mut self.episode {
            episode.sending = Some(number);
        }
    }

    /// The try of that number has ended.
    pub fn tried(&mut self, number: u64, result: Result<Woken, WakeFailure>, now: Time) {
        let has_replied = result == Ok(Woken::Replied);
        let result = result.map(|woken| match woken {
            Woken::ByRoute(name) => name,
            Woken::Replied => REPLY_ROUTE.into(),
        });
        let is_that_try = |episode: &&mut Episode| episode.sending == Some(number);
        let Some(episode) = self.episode.as_mut().filter(is_that_try) else {
            // The agent was quicker than the route's own report.
            if let (Some(last), Ok(route)) = (&mut self.last, result)
                && last.outcome == WakeOutcome::Answered
            {
                last.detail = route;
            }
            return;
        };

        let (outcome, detail) = match result {
            Ok(route) => (WakeOutcome::Sent, route),
            Err(WakeFailure::NotNow(why)) => (WakeOutcome::Held, why),
            Err(WakeFailure::Failed(why)) => (WakeOutcome::Failed, why),
            Err(WakeFailure::WindowClosed) => (WakeOutcome::Failed, "its window is closed".into()),
        };
        let so_far = now.instant - episode.began;
        let pause = match outcome {
            WakeOutcome::Sent => ANSWER_TIMEOUTS[episode.tries],
            WakeOutcome::Held => (so_far / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            _ => AFTER_FAILURE,
        };
        episode.sending = None;
        episode.next_try = now.instant + pause;
        if outcome != WakeOutcome::Held {
            episode.tries += 1;
            episode.is_outstanding = outcome == WakeOutcome::Sent;
        }
        set_last(&mut self.last, outcome, detail, now);
        if has_replied {
            self.called_in();
        }
    }

    /// The agent has read its news.
    pub fn called_in(&mut self) {
        let is_held = |last: &LastWake| last.outcome == WakeOutcome::Held;
        let was_held = self.last.as_ref().is_some_and(is_held);
        let was_woken = self.episode.take().is_some_and(|episode| {
            // A try that follows a held one is most often held too, and the agent has then read by itself.
            let may_be_through = episode.sending.is_some() && !was_held;
            may_be_through || episode.has_arrived || episode.tries > 0
        });
        if was_woken && let Some(last) = &mut self.last {
            last.outcome = WakeOutcome::Answered;
            if was_held {
                last.detail.clear();
            }
        }
        self.last.take_if(|last| is_held(last));
    }

    /// A hook has seen a wake-up start a turn.
    pub fn arrived(&mut self) {
        if let Some(episode) = &mut self.episode {
            episode.has_arrived = true;
        }
    }

    pub fn turn_ended(&mut self, now: Instant) {
        let Some(episode) = &mut self.episode else {
            return;
        };
        episode.next_try = if episode.is_outstanding {
            // A wake-up that waited behind that turn needs time to start the next.
            episode.next_try.max(now + ANSWER_TIMEOUTS[0])
        } else {
            now
        };
    }

    /// Something has changed, so an agent that could not be reached gets new tries.
    pub fn renew(&mut self) {
        self.episode.take_if(|episode| {
            let is_under_way = episode.is_outstanding || episode.sending.is_some();
            episode.has_given_up || (episode.tries > 0 && !is_under_way)
        });
    }

    /// For `kahctl wake`: one try now, whatever came before.
    pub fn force(&mut self, connection: u64, now: Instant) {
        self.turn_to(connection);
        if self.episode_is(|episode| episode.sending.is_some()) {
            return;
        }
        let mut episode = Episode::new(now);
        episode.is_forced = true;
        self.episode = Some(episode);
        self.last = None;
    }

    /// True once in each episode: a background reply costs a model request, and perhaps a dialog.
    pub fn may_ask_for_reply(&mut self) -> bool {
        match &mut self.episode {
            Some(episode) => !std::mem::replace(&mut episode.has_asked_for_reply, true),
            None => false,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.episode.is_some()
    }

    pub fn has_arrived(&self) -> bool {
        self.episode_is(|episode| episode.has_arrived)
    }

    pub fn is_forced(&self) -> bool {
        self.episode_is(|episode| episode.is_forced && episode.tries == 0)
    }

    pub fn is_waking(&self) -> bool {
        self.episode_is(|episode| {
            (episode.sending.is_some() || episode.is_outstanding) && !episode.has_given_up
        })
    }

    fn episode_is(&self, condition: impl FnOnce(&Episode) -> bool) -> bool {
        self.episode.as_ref().is_some_and(condition)
    }
}

/// A repeat keeps its first time, so that the user sees since when it has been so.
fn set_last(last: &mut Option<LastWake>, outcome: WakeOutcome, detail: String, now: Time) {
    let is_repeat = |last: &LastWake| last.outcome == outcome && last.detail == detail;
    if !last.as_ref().is_some_and(is_repeat) {
        *last = Some(LastWake {
            time: format!("{:.3}", now.wall),
            outcome,
            detail,
        });
    }
}
