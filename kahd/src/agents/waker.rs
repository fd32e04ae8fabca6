//! When to wake one agent of one slot. No I/O: it is told what is due and what time it is.

use std::time::{Duration, Instant};

use kah_proto::{LastWake, Presence, WAKE_PREFIX, WakeFailure, WakeOutcome};

const INSTRUCTION: &str = "Call check_messages, then get_active_task.";
/// How long each wake-up may go unanswered. There are as many tries as entries.
const TIMEOUT: [Duration; 3] = [
    Duration::from_secs(15),
    Duration::from_secs(20),
    Duration::from_secs(25),
];
/// The same after a try that every route refused.
const AFTER_FAILURE: Duration = Duration::from_secs(5);
/// A busy agent may read by itself, so it is left alone for a while. Not for ever: Esc ends a turn without a hook.
const BUSY_GRACE: Duration = Duration::from_secs(20);
/// While something is in the way, the pause between looks is a quarter of the time so far, within these bounds.
const LOOK_AGAIN: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(3)];
const TELL_OF_HOLD: Duration = Duration::from_secs(60);
const LONGEST_HOLD: Duration = Duration::from_secs(3600);

/// Claude drops a repeat of the same text, hence the number.
pub fn wake_text(number: u32) -> String {
    format!("{WAKE_PREFIX} {INSTRUCTION} ({number})")
}

/// Whether an input box holds a wake-up and nothing else, wrapped or not.
pub fn is_wake_text(text: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let text = squeezed(text);
    let number = text
        .rsplit_once('(')
        .and_then(|(_, rest)| rest.strip_suffix(')')?.parse().ok());
    number.is_some_and(|number| squeezed(&wake_text(number)) == text)
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Nothing,
    LookAgainAt(Instant),
    /// With `keys_first`, the client's own route has taken a wake-up and not delivered it.
    Send {
        keys_first: bool,
    },
    /// Tell the user why the agent cannot be reached.
    Tell(String),
}

/// From when something became due until the agent calls in.
#[derive(Debug)]
struct Episode {
    session: u64,
    began: Instant,
    /// When the next try is due.
    next_try: Instant,
    tries: usize,
    sending: bool,
    /// The client has taken the last try.
    outstanding: bool,
    /// A hook has seen a wake-up start a turn.
    arrived: bool,
    forced: bool,
    sampled: bool,
    told: bool,
    given_up: bool,
}

#[derive(Debug, Default)]
pub struct Waker {
    episode: Option<Episode>,
    pub last: Option<LastWake>,
}

impl Waker {
    /// `due` is the session to wake and its presence, if it has a reason to be woken.
    pub fn next(&mut self, due: Option<(u64, Presence)>, now: Instant) -> Next {
        let Some((session, presence)) = due else {
            if self.episode.take().is_some() {
                self.last.take_if(|last| {
                    matches!(last.outcome, WakeOutcome::Held | WakeOutcome::Sending)
                });
            }
            return Next::Nothing;
        };
        self.episode.take_if(|episode| episode.session != session);
        let episode = self
            .episode
            .get_or_insert_with(|| Episode::new(session, now));
        let occupied = matches!(presence, Presence::Busy | Presence::InDialog);
        if episode.sending || episode.given_up || (occupied && episode.outstanding) {
            return Next::Nothing;
        }
        if occupied && !episode.forced && now < episode.began + BUSY_GRACE {
            let until = episode.began + BUSY_GRACE;
            self.record(WakeOutcome::Held, format!("it is {presence}"));
            return Next::LookAgainAt(until);
        }
        if now < episode.next_try {
            return Next::LookAgainAt(episode.next_try);
        }
        let detail = self
            .last
            .as_ref()
            .map(|last| last.detail.clone())
            .unwrap_or_default();
        let held = self
            .last
            .as_ref()
            .is_some_and(|last| last.outcome == WakeOutcome::Held);
        if episode.tries == TIMEOUT.len() || (held && now >= episode.began + LONGEST_HOLD) {
            episode.given_up = true;
            let why = if episode.outstanding {
                format!("no answer to {} wake-ups", episode.tries)
            } else {
                detail
            };
            let tell = !std::mem::replace(&mut episode.told, true);
            self.record(WakeOutcome::GivenUp, why.clone());
            return if tell { Next::Tell(why) } else { Next::Nothing };
        }
        if held && !episode.told && now >= episode.began + TELL_OF_HOLD {
            episode.told = true;
            return Next::Tell(detail);
        }
        episode.sending = true;
        let keys_first = episode.outstanding && !episode.arrived;
        if !held {
            self.record(WakeOutcome::Sending, String::new());
        }
        Next::Send { keys_first }
    }

    /// The end of a `Next::Send`: the route that took it, or why none did.
    pub fn tried(&mut self, result: Result<String, WakeFailure>, now: Instant) {
        let Some(episode) = self.episode.as_mut().filter(|episode| episode.sending) else {
            // The agent was quicker than the route's own report.
            if let (Some(last), Ok(route)) = (&mut self.last, result) {
                last.detail = route;
            }
            return;
        };
        episode.sending = false;
        let (pause, outcome, detail) = match result {
            Ok(route) => (TIMEOUT[episode.tries], WakeOutcome::Sent, route),
            Err(WakeFailure::NotNow(why)) => (
                ((now - episode.began) / 4).clamp(LOOK_AGAIN[0], LOOK_AGAIN[1]),
                WakeOutcome::Held,
                why,
            ),
            Err(WakeFailure::Failed(why)) => (AFTER_FAILURE, WakeOutcome::Failed, why),
            Err(WakeFailure::WindowClosed) => (
                AFTER_FAILURE,
                WakeOutcome::Failed,
                "its window is closed".into(),
            ),
        };
        if outcome != WakeOutcome::Held {
            episode.tries += 1;
            episode.outstanding = outcome == WakeOutcome::Sent;
        }
        episode.next_try = now + pause;
        self.record(outcome, detail);
    }

    /// Only this shows that a wake-up has worked.
    pub fn called_in(&mut self) {
        let was_woken = self
            .episode
            .take()
            .is_some_and(|episode| episode.sending || episode.tries > 0);
        match &mut self.last {
            Some(last) if was_woken => last.outcome = WakeOutcome::Answered,
            last => drop(last.take_if(|last| last.outcome == WakeOutcome::Held)),
        }
    }

    pub fn arrived(&mut self) {
        self.episode
            .iter_mut()
            .for_each(|episode| episode.arrived = true);
    }

    /// The agent's turn has ended. A wake-up that waited behind it needs time to start the next.
    pub fn turn_ended(&mut self, now: Instant) {
        if let Some(episode) = &mut self.episode {
            episode.next_try = if episode.outstanding {
                episode.next_try.max(now + TIMEOUT[0])
            } else {
                now
            };
        }
    }

    /// Something has changed, so an agent that could not be reached gets new tries.
    pub fn renew(&mut self) {
        self.episode.take_if(|episode| {
            episode.given_up || (episode.tries > 0 && !episode.outstanding && !episode.sending)
        });
    }

    /// `kahctl wake`: one try now, whatever came before.
    pub fn force(&mut self, session: u64, now: Instant) {
        if self.episode.as_ref().is_none_or(|episode| !episode.sending) {
            self.episode = Some(Episode {
                forced: true,
                ..Episode::new(session, now)
            });
            self.last = None;
        }
    }

    /// True once for each episode: a background reply costs a model request, and perhaps a dialog.
    pub fn may_sample(&mut self) -> bool {
        self.episode
            .as_mut()
            .is_some_and(|episode| !std::mem::replace(&mut episode.sampled, true))
    }

    pub fn has_begun(&self) -> bool {
        self.episode.is_some()
    }

    pub fn has_arrived(&self) -> bool {
        self.episode.as_ref().is_some_and(|episode| episode.arrived)
    }

    pub fn is_forced(&self) -> bool {
        self.episode
            .as_ref()
            .is_some_and(|episode| episode.forced && episode.tries == 0)
    }

    pub fn is_waking(&self) -> bool {
        self.episode
            .as_ref()
            .is_some_and(|episode| (episode.sending || episode.outstanding) && !episode.given_up)
    }

    fn record(&mut self, outcome: WakeOutcome, detail: String) {
        if self
            .last
            .as_ref()
            .is_none_or(|last| (last.outcome, &last.detail) != (outcome, &detail))
        {
            self.last = Some(LastWake {
                time: format!("{:.3}", jiff::Timestamp::now()),
                outcome,
                detail,
            });
        }
    }
}

impl Episode {
    fn new(session: u64, now: Instant) -> Self {
        let (sending, outstanding, arrived, forced, sampled, told, given_up) = Default::default();
        Self {
            session,
            began: now,
            next_try: now,
            tries: 0,
            sending,
            outstanding,
            arrived,
            forced,
            sampled,
            told,
            given_up,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks every second for two hours, and returns how often it sent and told.
    fn run(
        waker: &mut Waker,
        start: Instant,
        presence: Presence,
        result: &Result<String, WakeFailure>,
    ) -> (usize, usize) {
        let (mut sent, mut told) = (0, 0);
        for now in (0..7200).map(|second| start + Duration::from_secs(second)) {
            match waker.next(Some((1, presence)), now) {
                Next::Send { .. } => {
                    sent += 1;
                    assert_eq!(
                        waker.next(Some((1, presence)), now),
                        Next::Nothing,
                        "a burst gives one wake-up"
                    );
                    waker.tried(result.clone(), now);
                }
                Next::Tell(_) => told += 1,
                _ => {}
            }
        }
        (sent, told)
    }

    #[test]
    fn retries_are_bounded_and_the_user_is_told_once() {
        for result in [
            Ok("route".into()),
            Err(WakeFailure::Failed("no route".into())),
        ] {
            let mut waker = Waker::default();
            assert_eq!(
                run(&mut waker, Instant::now(), Presence::Idle, &result),
                (3, 1)
            );
            assert_eq!(waker.last.as_ref().unwrap().outcome, WakeOutcome::GivenUp);
            waker.renew();
            assert_eq!(
                waker.next(Some((1, Presence::Idle)), Instant::now()),
                Next::Send { keys_first: false }
            );
        }
    }

    #[test]
    fn wake_ups_do_not_pile_up_behind_a_long_turn_or_a_dialog() {
        for presence in [Presence::Busy, Presence::InDialog] {
            assert_eq!(
                run(
                    &mut Waker::default(),
                    Instant::now(),
                    presence,
                    &Ok("route".into())
                ),
                (1, 0)
            );
        }
    }

    #[test]
    fn a_draft_is_waited_out_for_long_but_not_for_ever() {
        let mut waker = Waker::default();
        let (looks, told) = run(
            &mut waker,
            Instant::now(),
            Presence::Idle,
            &Err(WakeFailure::NotNow("a draft".into())),
        );
        assert!((1000..1400).contains(&looks) && told == 1, "{looks} {told}");
        assert_eq!(waker.last.unwrap().outcome, WakeOutcome::GivenUp);
    }

    #[test]
    fn a_wake_up_that_never_arrives_is_followed_by_keys() {
        let (mut waker, start) = (Waker::default(), Instant::now());
        waker.next(Some((1, Presence::Idle)), start);
        waker.tried(Ok("inbox".into()), start);
        assert_eq!(
            waker.next(Some((1, Presence::Idle)), start + TIMEOUT[0]),
            Next::Send { keys_first: true }
        );
    }

    #[test]
    fn only_our_own_text_is_recognised() {
        assert!(is_wake_text(&wake_text(7).replace("then ", "then\n  ")));
        assert!(
            !is_wake_text(&format!("draft{}", wake_text(7)))
                && !is_wake_text(&format!("{}x", wake_text(7)))
        );
    }
}
