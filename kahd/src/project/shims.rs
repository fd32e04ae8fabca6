//! The connections of the project's shims, and the daemon's open questions to them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use kah_proto::{FromDaemon, WakeFailure};
use tokio::sync::oneshot;

use super::Caller;

/// What came of a wake-up, with the text of any background reply.
type Report = Result<Option<String>, WakeFailure>;

#[derive(Default)]
pub struct Shims {
    by_connection: RefCell<HashMap<u64, Rc<Caller>>>,
    /// By number.
    questions: RefCell<HashMap<u32, Question>>,
    last_number: Cell<Option<u32>>,
}

struct Question {
    connection: u64,
    is_for_reply: bool,
    report: oneshot::Sender<Report>,
}

impl Shims {
    pub fn add(&self, caller: &Rc<Caller>) {
        let mut shims = self.by_connection.borrow_mut();
        shims.insert(caller.connection, caller.clone());
    }

    /// Its open questions fail.
    pub fn remove(&self, connection: u64) {
        self.by_connection.borrow_mut().remove(&connection);
        let mut questions = self.questions.borrow_mut();
        questions.retain(|_, question| question.connection != connection);
    }

    /// Returns whether the frame is on its way.
    pub fn push(&self, connection: u64, frame: &FromDaemon) -> bool {
        let shims = self.by_connection.borrow();
        let shim = shims.get(&connection);
        shim.is_some_and(|shim| shim.push(frame).is_ok())
    }

    /// The number is also in the wake-up's text. Some clients drop a repeated text, so a new daemon starts at a random
    /// number.
    pub fn next_number(&self) -> u32 {
        let last = self.last_number.get();
        let number = last.unwrap_or_else(|| rand::random_range(0..900)) + 1;
        self.last_number.set(Some(number));
        number
    }

    /// Sends `frame`, which carries `number`, and waits for the shim's report.
    pub async fn ask(
        &self,
        connection: u64,
        number: u32,
        frame: &FromDaemon,
        timeout: Duration,
    ) -> Report {
        let no_answer = || WakeFailure::Failed("its shim does not answer".into());
        if !self.push(connection, frame) {
            return Err(no_answer());
        }
        let (report, reported) = oneshot::channel();
        let question = Question {
            connection,
            is_for_reply: matches!(frame, FromDaemon::AskForReply { .. }),
            report,
        };
        self.questions.borrow_mut().insert(number, question);
        let outcome = tokio::time::timeout(timeout, reported).await;
        self.questions.borrow_mut().remove(&number);
        match outcome {
            Ok(Ok(report)) => report,
            _ => Err(no_answer()),
        }
    }

    pub fn answered(&self, number: u32, report: Report) {
        if let Some(question) = self.questions.borrow_mut().remove(&number) {
            let _ = question.report.send(report);
        }
    }

    /// Stops waiting for a background reply from that shim.
    pub fn drop_reply(&self, connection: u64) {
        let mut questions = self.questions.borrow_mut();
        let replies = questions.extract_if(|_, q| q.is_for_reply && q.connection == connection);
        for (_, question) in replies {
            let why = "the background reply was overtaken";
            let _ = question.report.send(Err(WakeFailure::Failed(why.into())));
        }
    }
}
