//! Hand-outs of messages whose outcome the daemon may not know. The shim tells them to the next daemon.

use kah_proto::{DeliveryOutcome, Receipt};

struct Entry {
    receipt: Receipt,
    outcome: DeliveryOutcome,
    /// The number of the frame that told the daemon the outcome.
    told_in: Option<u64>,
}

#[derive(Default)]
pub struct Unsettled(Vec<Entry>);

impl Unsettled {
    /// The shim has these messages, and has not written them out yet.
    pub fn hold(&mut self, receipt: Receipt) {
        self.put(Entry {
            receipt,
            outcome: DeliveryOutcome::Held,
            told_in: None,
        });
    }

    /// The frame with this number tells the daemon the outcome.
    pub fn tell(&mut self, number: u64, receipt: Receipt, outcome: DeliveryOutcome) {
        self.put(Entry {
            receipt,
            outcome,
            told_in: Some(number),
        });
    }

    fn put(&mut self, entry: Entry) {
        self.0.retain(|known| known.receipt != entry.receipt);
        self.0.push(entry);
    }

    /// The daemon takes frames in order. So when it answers a call, it has seen all frames before that call.
    pub fn forget_told_before(&mut self, answered: u64) {
        self.0
            .retain(|entry| entry.told_in.is_none_or(|told| told > answered));
    }

    /// What a join tells the daemon.
    pub fn outcomes(&self) -> Vec<(Receipt, DeliveryOutcome)> {
        let outcome = |entry: &Entry| (entry.receipt.clone(), entry.outcome);
        self.0.iter().map(outcome).collect()
    }

    /// After a join, the daemon knows every outcome. Only what is still held stays open.
    pub fn keep_only_held(&mut self) {
        self.0
            .retain(|entry| entry.outcome == DeliveryOutcome::Held);
    }
}
