//! Ctrl-C and termination. They end the process, except while some code has asked to handle them itself.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many [`Deferred`] values are alive.
static DEFERRING: AtomicUsize = AtomicUsize::new(0);
/// How many interruptions have been noted.
static CAME: AtomicUsize = AtomicUsize::new(0);

/// While this lives, an interruption is only noted.
pub struct Deferred {
    came_before: usize,
}

pub fn defer() -> Deferred {
    static HANDLER: Once = Once::new();
    DEFERRING.fetch_add(1, Ordering::SeqCst);
    HANDLER.call_once(|| {
        // Without a handler, the signal ends the process as usual.
        let _ = ctrlc::set_handler(on_interruption);
    });
    Deferred {
        came_before: CAME.load(Ordering::SeqCst),
    }
}

fn on_interruption() {
    if DEFERRING.load(Ordering::SeqCst) == 0 {
        // What a shell reports for a program that Ctrl-C ended.
        std::process::exit(130);
    }
    CAME.fetch_add(1, Ordering::SeqCst);
}

impl Deferred {
    /// Whether an interruption has come since this was made.
    pub fn has_come(&self) -> bool {
        CAME.load(Ordering::SeqCst) > self.came_before
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        DEFERRING.fetch_sub(1, Ordering::SeqCst);
    }
}
