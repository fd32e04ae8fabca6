//! What the shim knows of its own session, and its part in wake-ups.

use std::sync::Arc;
use std::time::Duration;

use kah_proto::process::Process;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::{Event, Link};
use crate::clients::Session;
use crate::mcp::wake;

/// The pauses between attempts. A shared server lists a new window's thread only once the window has finished starting.
const IDENTIFY_AFTER: [Duration; 5] = [
    Duration::from_millis(20),
    Duration::from_millis(100),
    Duration::from_millis(300),
    Duration::from_secs(1),
    Duration::from_secs(4),
];

/// A handle for the work that may block on the client. Each result is posted to the link as an event.
#[derive(Clone)]
pub struct Presence {
    pub client: Arc<dyn Session>,
    pub thread: watch::Sender<Option<String>>,
    pub link: Link,
}

impl Presence {
    /// The session's thread, asking the client for it if need be.
    async fn find_thread(&self) -> Option<String> {
        if self.client.is_shared() && self.thread.borrow().is_none() {
            let client = self.client.clone();
            let _ = spawn_blocking(move || client.identify()).await;
        }
        self.thread.borrow().clone()
    }

    /// Under a shared server, the session's hooks can be told from another window's only by the thread.
    pub async fn identify_soon(self) {
        for pause in IDENTIFY_AFTER {
            tokio::time::sleep(pause).await;
            if self.find_thread().await.is_some() {
                return;
            }
        }
    }

    /// Finds out again how the session can be woken.
    pub async fn describe(self) {
        let thread = self.thread.borrow().clone();
        if let Ok(targets) = spawn_blocking(move || wake::targets(&*self.client, thread)).await {
            self.link.post(Event::Targets(targets.into()));
        }
    }

    /// The client may keep the session running after `window` has closed, and the daemon must hear of that at once.
    pub async fn describe_once_closed(self, window: Process) {
        if spawn_blocking(move || window.wait_for_exit()).await.is_ok() {
            self.describe().await;
        }
    }

    /// `known_thread` is what the daemon has learned from the session's hooks.
    pub async fn wake(self, number: u32, text: String, known_thread: Option<String>) {
        let thread = self.find_thread().await.or(known_thread);
        if let Ok(result) = spawn_blocking(move || self.client.wake(&text, thread.as_deref())).await
        {
            self.link.post(Event::Woke {
                number,
                result: result.map(|()| None),
            });
        }
    }
}
