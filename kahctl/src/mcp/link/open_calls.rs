//! The calls that have no answer yet. The shim keeps them, so that it can repeat them to the next daemon.

use std::collections::BTreeMap;
use std::time::Duration;

use kah_proto::{Call, Delivery, Refusal, Reply, Request, Result};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::daemon::MOST_DAEMONS_LOST;

pub struct OpenCall {
    pub call: Call,
    pub reply: oneshot::Sender<Result<Reply>>,
    made_at: Instant,
    daemons_lost: usize,
}

impl OpenCall {
    /// For a wait, the time that is left of it.
    fn wait_left(&self) -> Option<Duration> {
        match self.call.request {
            Request::Receive { wait_ms, .. } if wait_ms > 0 => {
                let wait = Duration::from_millis(wait_ms);
                Some(wait.saturating_sub(self.made_at.elapsed()))
            }
            _ => None,
        }
    }

    fn is_wait(&self) -> bool {
        self.wait_left().is_some()
    }

    /// The same call again, except that a wait does not start over.
    fn repeat(&self) -> Call {
        let mut call = self.call.clone();
        if let Some(left) = self.wait_left()
            && let Request::Receive { wait_ms, .. } = &mut call.request
        {
            *wait_ms = left.as_millis() as u64;
        }
        call
    }
}

/// By call number, which is the order in which they are repeated.
#[derive(Default)]
pub struct OpenCalls(BTreeMap<u64, OpenCall>);

impl OpenCalls {
    pub fn add(&mut self, call: Call, reply: oneshot::Sender<Result<Reply>>) {
        let open = OpenCall {
            call,
            reply,
            made_at: Instant::now(),
            daemons_lost: 0,
        };
        self.0.insert(open.call.number, open);
    }

    pub fn remove(&mut self, number: u64) -> Option<OpenCall> {
        self.0.remove(&number)
    }

    pub fn repeats(&self) -> impl Iterator<Item = Call> {
        self.0.values().map(OpenCall::repeat)
    }

    /// A wait can run out with no daemon. Every other call needs one.
    pub fn need_a_daemon(&self) -> bool {
        self.0.values().any(|open| !open.is_wait())
    }

    /// The time until the first wait runs out.
    pub fn shortest_wait(&self) -> Option<Duration> {
        self.0.values().filter_map(OpenCall::wait_left).min()
    }

    /// Answers the waits whose time is up, with no messages.
    pub fn end_expired_waits(&mut self) {
        let has_expired = |open: &OpenCall| open.wait_left() == Some(Duration::ZERO);
        self.answer(has_expired, Ok(Delivery::default().into()));
    }

    /// Counts a lost daemon against each call but the waits, and refuses those that have lost too many.
    pub fn count_lost_daemon(&mut self, refusal: Refusal) {
        for open in self.0.values_mut() {
            if !open.is_wait() {
                open.daemons_lost += 1;
            }
        }
        self.answer(|open| open.daemons_lost > MOST_DAEMONS_LOST, Err(refusal));
    }

    pub fn refuse_all(&mut self, refusal: Refusal) {
        self.answer(|_| true, Err(refusal));
    }

    fn answer(&mut self, is_chosen: impl Fn(&OpenCall) -> bool, result: Result<Reply>) {
        for (_, open) in self.0.extract_if(.., |_, open| is_chosen(open)) {
            // The caller may have stopped waiting.
            let _ = open.reply.send(result.clone());
        }
    }
}
