//! The shim's line to the daemon. No client restarts a dead shim, so this outlives any number of daemons: it
//! reconnects, joins again, and repeats the open calls under their old request ids.

mod connection;
mod open_calls;
mod presence;
mod reconnector;
mod unsettled;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use kah_proto::home::Home;
use kah_proto::limits::SENDS_IN_FLIGHT;
use kah_proto::{
    Agent, Code, DeliveryOutcome, FromDaemon, FromReply, Receipt, Refusal, Reply, Request, Result,
    WakeFailure, WakeTargets,
};
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::sampling::Sampler;
use crate::project::Hints;

/// How long an ending shim waits for its last confirmations to go out.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(100);

/// What the reconnector is told. It handles one event at a time, in order.
enum Event {
    /// The MCP client has introduced itself.
    Introduced {
        client: String,
        sampler: Option<Sampler>,
    },
    Call {
        number: u64,
        request: Box<Request>,
        reply: oneshot::Sender<Result<Reply>>,
    },
    /// Nobody waits for that call's reply any more.
    Abandon {
        number: u64,
    },
    /// What became of messages that the daemon handed out.
    Settle {
        number: u64,
        receipt: Receipt,
        outcome: DeliveryOutcome,
    },
    /// A call has said which thread this session is.
    Identified {
        thread: Option<String>,
        subagent: bool,
    },
    /// How the session can be woken.
    Targets(Box<WakeTargets>),
    /// The result of a wake-up, or the text of a background reply.
    Woke {
        number: u32,
        result: Result<Option<String>, WakeFailure>,
    },
    /// Answered when all earlier events have been handled.
    Flush(oneshot::Sender<()>),
    /// Connections are numbered by generation, so that late events from an old one can be ignored.
    Frame {
        generation: u64,
        frame: FromDaemon,
    },
    Closed {
        generation: u64,
    },
}

/// A handle on the task that owns the connection.
#[derive(Clone)]
pub struct Link {
    events: mpsc::UnboundedSender<Event>,
    last_number: Arc<AtomicU64>,
    sends: Arc<Semaphore>,
}

impl Link {
    pub fn spawn(home: Home, agent: Agent, hints: Hints) -> Self {
        let (events, receiver) = mpsc::unbounded_channel();
        let link = Self {
            events,
            last_number: Arc::default(),
            sends: Arc::new(Semaphore::new(SENDS_IN_FLIGHT)),
        };
        let reconnector = reconnector::Reconnector::new(home, agent, hints, link.clone());
        tokio::spawn(reconnector.run(receiver));
        link
    }

    fn post(&self, event: Event) {
        // The reconnector lives as long as the runtime.
        let _ = self.events.send(event);
    }

    fn next_number(&self) -> u64 {
        self.last_number.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn introduce(&self, client: String, sampler: Option<Sampler>) {
        self.post(Event::Introduced { client, sampler });
    }

    pub fn identify(&self, thread: Option<String>, subagent: bool) {
        self.post(Event::Identified { thread, subagent });
    }

    /// Dropping the future abandons the call, and any messages in its reply are unread again.
    pub async fn call<T: FromReply>(&self, request: Request) -> Result<T> {
        // The daemon remembers only so many of these, to recognise a repeat.
        let remembered = matches!(request, Request::Send { .. } | Request::Reset);
        let _permit = if remembered {
            self.sends.acquire().await.ok()
        } else {
            None
        };
        let (reply, receiver) = oneshot::channel();
        let mut open = CallGuard {
            link: self,
            number: self.next_number(),
            receiver,
            answered: false,
        };
        self.post(Event::Call {
            number: open.number,
            request: request.into(),
            reply,
        });
        let result = (&mut open.receiver).await;
        open.answered = true;
        let Ok(result) = result else {
            return Err(Refusal::new(
                Code::DaemonUnavailable,
                "The bridge is shutting down.",
                "Restart the session.",
            ));
        };
        T::from_reply(result?)
    }

    /// Tells the daemon what became of the messages that it handed out.
    pub fn settle(&self, receipt: Receipt, outcome: DeliveryOutcome) {
        self.post(Event::Settle {
            number: self.next_number(),
            receipt,
            outcome,
        });
    }

    /// Gives back the messages of a reply that nobody will see.
    fn return_unseen(&self, result: Result<Reply>) {
        if let Some(receipt) = receipt_of(&result) {
            self.settle(receipt.clone(), DeliveryOutcome::Returned);
        }
    }

    /// Waits briefly for confirmations that are still on their way out.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        self.post(Event::Flush(done));
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, flushed).await;
    }
}

/// The receipt of a reply that carries messages.
fn receipt_of(result: &Result<Reply>) -> Option<&Receipt> {
    match result {
        Ok(Reply::Delivery(delivery)) => delivery.receipt.as_ref(),
        _ => None,
    }
}

/// Abandons its call if it is dropped before the answer was taken.
struct CallGuard<'a> {
    link: &'a Link,
    number: u64,
    receiver: oneshot::Receiver<Result<Reply>>,
    answered: bool,
}

impl Drop for CallGuard<'_> {
    fn drop(&mut self) {
        if self.answered {
            return;
        }
        self.receiver.close();
        match self.receiver.try_recv() {
            Ok(result) => self.link.return_unseen(result),
            Err(_) => self.link.post(Event::Abandon {
                number: self.number,
            }),
        }
    }
}
