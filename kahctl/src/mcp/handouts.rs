//! Results that carry messages, from when the daemon hands them out until no cancellation can cross them any more.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kah_proto::{DeliveryOutcome, Receipt};
use rmcp::model::RequestId;

use super::link::Link;

/// A cancellation that comes later than this after the result did not cross it.
const CROSSING: Duration = Duration::from_secs(5);

struct Handout {
    call: RequestId,
    receipt: Receipt,
    written_at: Option<Instant>,
}

impl Handout {
    fn is_open(&self) -> bool {
        self.written_at
            .is_none_or(|written| written.elapsed() < CROSSING)
    }
}

pub struct Handouts {
    link: Link,
    recent: Mutex<std::collections::VecDeque<Handout>>,
}

impl Handouts {
    pub fn new(link: Link) -> Self {
        Self {
            link,
            recent: Mutex::default(),
        }
    }

    fn recent(&self) -> MutexGuard<'_, std::collections::VecDeque<Handout>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The result of `call` will carry these messages.
    pub fn expect(&self, call: RequestId, receipt: Receipt) {
        let mut recent = self.recent();
        while recent.pop_front_if(|oldest| !oldest.is_open()).is_some() {}
        recent.push_back(Handout {
            call,
            receipt,
            written_at: None,
        });
    }

    pub fn written(&self, call: &RequestId) {
        let mut recent = self.recent();
        if let Some(handout) = recent
            .iter_mut()
            .rfind(|handout| handout.call == *call && handout.written_at.is_none())
        {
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
        if let Some(handout) = index.and_then(|index| recent.remove(index)) {
            self.link.settle(handout.receipt, DeliveryOutcome::Returned);
        }
    }
}
