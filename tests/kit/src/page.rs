use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::Sandbox;

/// A running `kahctl ui`.
pub struct Page {
    pub link: String,
    pub host: String,
    child: Child,
}

impl Page {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut child = sandbox
            .kahctl(&["ui", "--json"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let link = serde_json::from_str::<Value>(&line).unwrap()["url"]
            .as_str()
            .unwrap()
            .to_owned();
        Self {
            host: link.split('/').nth(2).unwrap().into(),
            link,
            child,
        }
    }

    /// `head` is the request line and any headers. Returns the status, the response's head and its body.
    pub fn send(&self, head: &str, body: &str) -> (u16, String, String) {
        let (first, headers) = head.split_once('\n').unwrap_or((head, ""));
        let host = if headers.contains("Host:") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.host)
        };
        let headers: String = headers
            .lines()
            .map(|header| format!("{header}\r\n"))
            .collect();
        let fixed = format!(
            "Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n",
            body.len()
        );
        let (mut stream, mut response) = (TcpStream::connect(&self.host).unwrap(), String::new());
        stream
            .write_all(format!("{first} HTTP/1.1\r\n{host}{headers}{fixed}\r\n{body}").as_bytes())
            .unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), head.into(), body.into())
    }

    pub fn token(&self) -> &str {
        self.link.rsplit('=').next().unwrap()
    }

    /// Uses up the link, and returns the header with the credential.
    pub fn sign_in(&self) -> String {
        let traded: Value =
            serde_json::from_str(&self.send("POST /session", self.token()).2).unwrap();
        format!(
            "Authorization: Bearer {}",
            traded["credential"].as_str().unwrap()
        )
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
