//! Ctrl-C and termination. They end the process, except while something has asked to see to them itself.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

static DEFERRING: AtomicUsize = AtomicUsize::new(0);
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
        let _ = ctrlc::set_handler(|| match DEFERRING.load(Ordering::SeqCst) {
            0 => std::process::exit(130),
            _ => _ = CAME.fetch_add(1, Ordering::SeqCst),
        });
    });
    Deferred {
        came_before: CAME.load(Ordering::SeqCst),
    }
}

impl Deferred {
    pub fn has_come(&self) -> bool {
        CAME.load(Ordering::SeqCst) > self.came_before
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        DEFERRING.fetch_sub(1, Ordering::SeqCst);
    }
}
