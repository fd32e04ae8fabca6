//! A blocking JSON-RPC client that asks one question at a time.

use std::{fmt, io};

use serde_json::{Value, json};

/// Carries whole messages to a server and back.
pub trait Transport {
    fn send(&mut self, message: &str) -> io::Result<()>;

    /// Waits for the next message. Fails if the server has ended, or is silent for too long.
    fn receive(&mut self) -> io::Result<String>;
}

/// Why a request has no result.
#[derive(Debug)]
pub enum Error {
    NoAnswer { method: String },
    Refused { method: String, response: String },
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoAnswer { method } => write!(formatter, "it does not answer `{method}`"),
            Self::Refused { method, response } => {
                write!(formatter, "it refuses `{method}`: {response}")
            }
        }
    }
}

impl std::error::Error for Error {}

/// Numbers the requests to one server, and finds the response to each.
pub struct Client<T> {
    transport: T,
    last_id: u64,
}

impl<T: Transport> Client<T> {
    pub fn new(transport: T) -> Self {
        Self {
            transport,
            last_id: 0,
        }
    }

    /// Sends a request and waits for its result. Everything else that the server sends meanwhile is skipped.
    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, Error> {
        let no_answer = |_| Error::NoAnswer {
            method: method.to_owned(),
        };
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.transport
            .send(&request.to_string())
            .map_err(no_answer)?;
        loop {
            let text = self.transport.receive().map_err(no_answer)?;
            let mut message: Value = serde_json::from_str(&text).unwrap_or_default();
            // The server's own requests have ids too, and only they have a method.
            if message["id"] != self.last_id || !message["method"].is_null() {
                continue;
            }
            return match message.get_mut("result") {
                Some(result) => Ok(result.take()),
                None => Err(Error::Refused {
                    method: method.to_owned(),
                    response: text,
                }),
            };
        }
    }
}
