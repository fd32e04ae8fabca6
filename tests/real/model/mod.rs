//! A scripted model behind each client's API. It shows what the clients do, not what a real model would choose.

mod anthropic;
mod chat;
mod failure;
mod gemini;
mod openai;
mod script;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

pub use failure::Failure;
pub use script::{ANSWER, ASKS_FIRST, ASSIGNMENT, FROM_USER, HEEDLESS, QUESTION, STOPS_HALF_WAY};
use serde_json::{Value, json};

use crate::waiting::eventually;

/// The conversation since the last thing that a person, or a wake-up, said.
#[derive(Clone, Debug)]
pub struct Turn {
    pub agent: &'static str,
    pub prompt: String,
    /// What each tool call of this turn has returned.
    pub results: Vec<String>,
    /// Each text of this turn that may hold a hook's, with how many results came before the model next read it.
    pub heard: Vec<(usize, String)>,
    pub at: Instant,
}

impl Turn {
    fn new(agent: &'static str) -> Self {
        Self {
            agent,
            prompt: String::new(),
            results: Vec::new(),
            heard: Vec::new(),
            at: Instant::now(),
        }
    }

    /// Forgets what came before a new prompt.
    fn begin(&mut self, prompt: String) {
        self.results.clear();
        self.heard.clear();
        self.hear(prompt.clone());
        self.prompt = prompt;
    }

    fn add_result(&mut self, result: String) {
        self.results.push(result.clone());
        self.hear(result);
    }

    /// Some clients give a hook's text a message of its own. The others add it to the prompt or to a tool's result.
    fn hear(&mut self, text: String) {
        self.heard.push((self.results.len(), text));
    }

    /// Whether this is the first request of a woken turn.
    pub fn is_wake_up(&self) -> bool {
        self.results.is_empty() && self.prompt.contains(script::WAKE_UP)
    }

    /// Whether `words` came with the prompt or the result that this request is the first to have.
    pub fn has_just_heard(&self, words: &str) -> bool {
        matches!(self.last_heard(words), Some((_, 0)))
    }

    /// The newest text with `mark` in it, from there on, and how many results have come since.
    pub fn last_heard(&self, mark: &str) -> Option<(&str, usize)> {
        self.heard.iter().rev().find_map(|(before, text)| {
            let start = text.rfind(mark)?;
            Some((&text[start..], self.results.len() - before))
        })
    }
}

pub enum Move {
    Say(String),
    Bridge(&'static str, Value),
    /// A command that needs the user's permission if `escalated`. Only Codex lets the model choose that.
    Shell {
        command: String,
        escalated: bool,
    },
    /// Creates a file with the client's own editing tool.
    Write {
        path: String,
        text: String,
    },
}

pub struct Model {
    pub url: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    hold_has_moved: Condvar,
}

#[derive(Default)]
struct State {
    turns: Vec<Turn>,
    /// A request with so many results gets no answer yet.
    held_at: Option<usize>,
    /// What ends the request that is held, though the next is held again.
    held_fails_with: Option<Failure>,
    /// Whose requests fail, and how.
    failing: Option<(&'static str, Failure)>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            shared: Arc::default(),
        };
        let shared = model.shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || serve(stream, &shared));
            }
        });
        model
    }

    /// One for each request that an agent's conversation has made.
    pub fn requests(&self) -> Vec<Turn> {
        self.shared.state.lock().unwrap().turns.clone()
    }

    /// Runs `start`, and lets the turn go on until so many tool calls have ended. The model then thinks, until this is
    /// called again or it is released. Returns the request that it thinks about.
    #[track_caller]
    pub fn run_until(&self, results: usize, start: impl FnOnce()) -> Turn {
        let before = self.requests().len();
        self.hold_at(Some(results));
        start();
        let mut held = None;
        eventually(&format!("{results} tool calls have ended"), || {
            let mut new = self.requests().into_iter().skip(before);
            held = new.find(|turn| turn.results.len() == results);
            held.is_some()
        });
        held.unwrap()
    }

    pub fn release(&self) {
        self.hold_at(None);
    }

    fn hold_at(&self, results: Option<usize>) {
        self.shared.state.lock().unwrap().held_at = results;
        self.shared.hold_has_moved.notify_all();
    }

    pub fn fail_held_request(&self, failure: Failure) {
        self.shared.state.lock().unwrap().held_fails_with = Some(failure);
        self.shared.hold_has_moved.notify_all();
    }

    pub fn fail(&self, agent: &'static str, failure: Failure) {
        self.shared.state.lock().unwrap().failing = Some((agent, failure));
    }

    pub fn recover(&self) {
        self.shared.state.lock().unwrap().failing = None;
    }
}

impl Shared {
    /// Returns once the request may be answered, with the response if that is a failure.
    fn admit(&self, turn: &Turn) -> Option<String> {
        let mut state = self.state.lock().unwrap();
        state.turns.push(turn.clone());
        let is_held = |state: &mut State| {
            state.held_at == Some(turn.results.len()) && state.held_fails_with.is_none()
        };
        let mut state = self.hold_has_moved.wait_while(state, is_held).unwrap();
        if let Some(failure) = state.held_fails_with.take() {
            return Some(failure.response());
        }
        let (agent, failure) = state.failing?;
        (agent == turn.agent).then(|| failure.response())
    }
}

fn serve(mut stream: TcpStream, shared: &Shared) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length:")?
            .trim()
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let Ok(request) = serde_json::from_slice::<Value>(&body) else {
        return stream
            .write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
            .ok();
    };
    let mut failure = None;
    let play = |turn: Turn| {
        failure = shared.admit(&turn);
        script::next_move(&turn)
    };
    let target = &head[0];
    let answer = if target.contains("/responses") {
        openai::answer(&request, play)
    } else if target.contains("/chat/completions") {
        json!([chat::answer(&request, play)])
    } else if target.contains(":streamGenerateContent") {
        json!([gemini::answer(&request, play)])
    } else if target.contains("/models/") {
        gemini::answer(&request, play)
    } else {
        anthropic::answer(&request, play)
    };
    if let Some(response) = failure {
        return stream.write_all(response.as_bytes()).ok();
    }
    let (kind, body) = match answer {
        Value::Array(events) => (
            "text/event-stream",
            events.iter().map(stream_event).collect(),
        ),
        whole => ("application/json", whole.to_string()),
    };
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
    .ok()
}

/// One server-sent event. It has a name only in the APIs whose events have a type.
fn stream_event(event: &Value) -> String {
    match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    }
}

/// The text of a string or of a list of blocks.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n"),
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn fresh_id(prefix: &str) -> String {
    static LAST: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    format!(
        "{prefix}{:016}",
        LAST.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
    )
}
