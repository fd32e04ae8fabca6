//! Tool results that carry messages.
//!
//! A client may cancel a call just as its result is on the way, and then it ignores the result. So the shim remembers
//! each such result for a while, and gives the messages back to the daemon if a cancellation comes.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kah_proto::{DeliveryOutcome, Receipt};
use rmcp::model::RequestId;

use super::link::Link;

/// If a cancellation comes later than this after the result, the client has seen the result.
const CANCEL_WINDOW: Duration = Duration::from_secs(5);

struct Handout {
    call: RequestId,
    receipt: Receipt,
    /// The write has begun. The client can have the result a moment before `written_at` is set.
    is_sent: bool,
    written_at: Option<Instant>,
}

impl Handout {
    /// Whether a cancellation would still give its messages back.
    fn is_open(&self) -> bool {
        self.written_at
            .is_none_or(|written| written.elapsed() < CANCEL_WINDOW)
    }
}

/// The recent results, oldest first.
pub struct Handouts {
    link: Link,
    recent: Mutex<VecDeque<Handout>>,
}

impl Handouts {
    pub fn new(link: Link) -> Self {
        Self {
            link,
            recent: Mutex::default(),
        }
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Handout>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The result of `call` will carry these messages.
    pub fn expect(&self, call: RequestId, receipt: Receipt) {
        let mut recent = self.recent();
        while recent.pop_front_if(|oldest| !oldest.is_open()).is_some() {}
        recent.push_back(Handout {
            call,
            receipt,
            is_sent: false,
            written_at: None,
        });
    }

    /// The result of `call` is about to be written.
    pub fn sending(&self, call: &RequestId) {
        let mut recent = self.recent();
        if let Some(handout) = recent.iter_mut().rfind(|handout| handout.call == *call) {
            handout.is_sent = true;
        }
    }

    pub fn is_sent(&self, call: &RequestId) -> bool {
        let recent = self.recent();
        let found = recent.iter().rfind(|handout| handout.call == *call);
        found.is_some_and(|handout| handout.is_sent)
    }

    /// The result of `call` has reached the client's pipe.
    pub fn written(&self, call: &RequestId) {
        let mut recent = self.recent();
        let found = recent
            .iter_mut()
            .rfind(|handout| handout.call == *call && handout.written_at.is_none());
        if let Some(handout) = found {
            handout.written_at = Some(Instant::now());
            self.link
                .settle(handout.receipt.clone(), DeliveryOutcome::Written);
        }
    }

    /// The client will ignore this call's result, written or not.
    pub fn cancelled(&self, call: &RequestId) {
        let mut recent = self.recent();
        let index = recent
            .iter()
            .rposition(|handout| handout.call == *call && handout.is_open());
        if let Some(index) = index
            && let Some(handout) = recent.remove(index)
        {
            self.link.settle(handout.receipt, DeliveryOutcome::Returned);
        }
    }
}
