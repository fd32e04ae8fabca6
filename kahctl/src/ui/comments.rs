//! Comments that have not been sent yet. They are kept in `KAH_HOME`, a file for each, so that neither a reload, a
//! second tab nor a restart of `kahctl ui` loses one.

use std::path::PathBuf;

use kah_proto::home::Home;
use kah_proto::text::quoted;
use kah_proto::{IoContext, Refusal, Result, sha256_hex};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    /// The page's clock when it was begun, which orders them.
    pub id: u64,
    /// What it is on, such as "Risks, v2" or a file.
    pub source: String,
    pub line: Option<u32>,
    /// Empty for a comment on the whole of that.
    pub quote: String,
    /// Where the quotation is in the source's text on the page.
    pub span: Option<[u32; 2]>,
    pub text: String,
}

pub struct Drafts(PathBuf);

impl Drafts {
    pub fn new(home: &Home) -> Self {
        Self(home.folder().join("comments"))
    }

    fn folder(&self, task: &str) -> PathBuf {
        self.0.join(&sha256_hex(task)[..16])
    }

    pub fn list(&self, task: &str) -> Vec<Comment> {
        let files = self
            .folder(task)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let files = files.filter(|file| {
            file.extension()
                .is_some_and(|extension| extension == "json")
        });
        let mut comments: Vec<Comment> = files
            .filter_map(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok())
            .collect();
        comments.sort_by_key(|comment| comment.id);
        comments
    }

    /// A comment without text is removed.
    pub fn put(&self, task: &str, comment: &Comment) -> Result<()> {
        let file = self.folder(task).join(format!("{}.json", comment.id));
        if comment.text.trim().is_empty() {
            let _ =
                std::fs::remove_file(file).and_then(|()| std::fs::remove_dir(self.folder(task)));
            return Ok(());
        }
        let mut json = serde_json::json!(comment);
        json["format"] = 1.into();
        crate::setup::replace(&file, json.to_string().as_bytes()).cannot("save the comment")
    }

    /// Removes those that still read as they did when they were sent.
    pub fn forget(&self, task: &str, sent: &[Comment]) -> Result<()> {
        let mut sent = self
            .list(task)
            .into_iter()
            .filter(|comment| sent.contains(comment));
        sent.try_for_each(|comment| {
            self.put(
                task,
                &Comment {
                    text: String::new(),
                    ..comment
                },
            )
        })
    }
}

/// The remark and the comments as one request for changes.
pub fn as_reason(remark: &str, comments: &[Comment]) -> Result<String> {
    let mut parts =
        Vec::from_iter(Some(remark.trim().to_owned()).filter(|remark| !remark.is_empty()));
    for (
        number,
        Comment {
            source,
            line,
            quote,
            text,
            ..
        },
    ) in (1..).zip(comments)
    {
        let quote = if quote.trim().is_empty() {
            String::new()
        } else {
            quoted(quote.trim()) + "\n"
        };
        let line = line
            .map(|line| format!(", line {line}"))
            .unwrap_or_default();
        parts.push(format!(
            "## {number}. {}{line}\n\n{quote}{}",
            source.replace('\n', " "),
            text.trim()
        ));
    }
    if parts.is_empty() {
        Err(Refusal::invalid(
            "The request is empty.",
            "Say what must change.",
        ))
    } else {
        Ok(parts.join("\n\n"))
    }
}
