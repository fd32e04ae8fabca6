//! The other end of a connection, and the way back to it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use kah_proto::{Agent, Code, FromDaemon, Marks, Refusal, Reply, Result, codec};
use tokio::sync::{Notify, SemaphorePermit};

use crate::slot::mailbox::{CallId, RequestId};

/// A large frame's share of the daemon's memory. It is held until the call is answered.
pub type Share = Option<SemaphorePermit<'static>>;

/// With this much unwritten, or this many calls open, a connection is not read until it catches up.
const MOST_QUEUED_BYTES: usize = 1 << 20;
const MOST_OPEN_CALLS: usize = 1024;

/// As whom a shim has joined, and where.
#[derive(Clone, PartialEq)]
pub struct Seat {
    pub agent: Agent,
    pub slot: String,
}

/// One connection: a shim, a hook or a command.
#[derive(Default)]
pub struct Caller {
    /// Unique in this daemon.
    pub connection: u64,
    /// The same across one program's reconnects.
    pub origin: u64,
    /// As the system reports it.
    pub pid: u32,
    pub marks: Marks,
    seat: RefCell<Option<Seat>>,
    /// Those that are not written yet.
    frames: RefCell<VecDeque<Vec<u8>>>,
    queued_bytes: Cell<usize>,
    open_calls: Cell<usize>,
    reading_stopped: Cell<bool>,
    closed: Cell<bool>,
    frame_queued: Notify,
    progress: Notify,
}

impl Caller {
    pub fn new(connection: u64, pid: u32, origin: u64, marks: Marks) -> Rc<Self> {
        Rc::new(Self {
            connection,
            origin,
            pid,
            marks,
            ..Self::default()
        })
    }

    /// `None` for a command, which joins nothing.
    pub fn seat(&self) -> Option<Seat> {
        self.seat.borrow().clone()
    }

    pub fn require_seat(&self) -> Result<Seat> {
        let message = "Only an agent's session can do this.";
        let refusal = || Refusal::new(Code::WrongRole, message, "Use `kahctl mcp`.");
        self.seat().ok_or_else(refusal)
    }

    pub fn set_seat(&self, seat: Seat) {
        self.seat.replace(Some(seat));
    }

    /// Queues a frame. It fails only if the frame is too large.
    pub fn push(&self, frame: &FromDaemon) -> Result<()> {
        let frame = codec::encode(frame)?;
        self.queued_bytes.update(|bytes| bytes + frame.len());
        self.frames.borrow_mut().push_back(frame);
        self.frame_queued.notify_one();
        Ok(())
    }

    pub async fn next_frame(&self) -> Vec<u8> {
        loop {
            if let Some(frame) = self.frames.borrow_mut().pop_front() {
                return frame;
            }
            self.frame_queued.notified().await;
        }
    }

    pub fn written(&self, bytes: usize) {
        self.queued_bytes.update(|queued| queued - bytes);
        self.progress.notify_waiters();
    }

    pub fn close(&self) {
        self.closed.set(true);
        self.progress.notify_waiters();
    }

    /// The project is being let go: replies are still written, but no new call is taken.
    pub fn stop_reading(&self) {
        self.reading_stopped.set(true);
    }

    async fn until(&self, condition: impl Fn(&Self) -> bool) {
        while !condition(self) {
            self.progress.notified().await;
        }
    }

    pub async fn has_room(&self) {
        let has_room = |me: &Self| {
            me.queued_bytes.get() < MOST_QUEUED_BYTES && me.open_calls.get() < MOST_OPEN_CALLS
        };
        self.until(has_room).await;
    }

    /// Never returns once reading has been stopped.
    pub async fn is_read(&self) {
        self.until(|me| !me.reading_stopped.get()).await;
    }

    pub async fn has_gone(&self) {
        self.until(|me| me.closed.get()).await;
    }

    pub async fn drained(&self) {
        self.until(|me| me.queued_bytes.get() == 0 || me.closed.get())
            .await;
    }

    pub fn answer(self: &Rc<Self>, number: u64, share: Share) -> Answer {
        self.open_calls.update(|open| open + 1);
        Answer {
            caller: self.clone(),
            number,
            _share: share,
        }
    }
}

/// The right to answer one call.
pub struct Answer {
    pub caller: Rc<Caller>,
    pub number: u64,
    _share: Share,
}

impl Answer {
    pub fn request_id(&self) -> RequestId {
        RequestId(self.caller.origin, self.number)
    }

    pub fn call_id(&self) -> CallId {
        CallId {
            connection: self.caller.connection,
            number: self.number,
        }
    }

    pub fn give(self, result: Result<impl Into<Reply>>) {
        let reply = |result| {
            self.caller.push(&FromDaemon::Reply {
                number: self.number,
                result: Box::new(result),
            })
        };
        if let Err(too_large) = reply(result.map(Into::into)) {
            let _ = reply(Err(too_large));
        }
    }

    pub fn refuse(self, refusal: Refusal) {
        self.give(Err::<(), _>(refusal));
    }

    /// The work is finished even if the caller goes: a step is not left half done.
    pub fn later<T: Into<Reply>>(self, work: impl Future<Output = Result<T>> + 'static) {
        tokio::task::spawn_local(async move { self.give(work.await) });
    }

    /// For work that only waits, and so ends when the caller goes.
    pub fn unless_closed<T: Into<Reply>>(self, work: impl Future<Output = Result<T>> + 'static) {
        tokio::task::spawn_local(async move {
            let caller = self.caller.clone();
            tokio::select! {
                result = work => self.give(result),
                () = caller.has_gone() => {}
            }
        });
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.caller.open_calls.update(|open| open - 1);
    }
}
