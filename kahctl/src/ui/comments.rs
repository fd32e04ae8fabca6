//! Comments that have not been sent yet. They are kept in `KAH_HOME`, a file for each, so that neither a reload, a
//! second tab nor a restart of `kahctl ui` loses one.

use std::path::{Path, PathBuf};

use kah_proto::home::Home;
use kah_proto::text::quoted;
use kah_proto::{IoContext, Refusal, Result, sha256_hex};
use serde::{Deserialize, Serialize};

/// What the user wrote about one part of a design or of the code.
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

/// The folder of unsent comments. It has a folder for each task.
pub struct Drafts(PathBuf);

impl Drafts {
    pub fn new(home: &Home) -> Self {
        Self(home.folder().join("comments"))
    }

    fn folder(&self, task: &str) -> PathBuf {
        self.0.join(&sha256_hex(task)[..16])
    }

    fn file(&self, task: &str, comment: &Comment) -> PathBuf {
        self.folder(task).join(format!("{}.json", comment.id))
    }

    /// The oldest comes first. Files that cannot be read are left out.
    pub fn list(&self, task: &str) -> Vec<Comment> {
        let Ok(entries) = self.folder(task).read_dir() else {
            return Vec::new();
        };
        let mut comments = Vec::new();
        for entry in entries.flatten() {
            comments.extend(read_comment(&entry.path()));
        }
        comments.sort_by_key(|comment| comment.id);
        comments
    }

    /// Saves a comment. One without text is removed.
    pub fn put(&self, task: &str, comment: &Comment) -> Result<()> {
        if comment.text.trim().is_empty() {
            self.remove(task, comment);
            return Ok(());
        }
        let file = self.file(task, comment);
        let mut json = serde_json::json!(comment);
        json["format"] = 1.into();
        crate::setup::replace(&file, json.to_string().as_bytes()).cannot("save the comment")
    }

    /// Removes the comments that were sent, but keeps any that was edited since.
    pub fn forget(&self, task: &str, sent: &[Comment]) {
        for comment in self.list(task) {
            if sent.contains(&comment) {
                self.remove(task, &comment);
            }
        }
    }

    fn remove(&self, task: &str, comment: &Comment) {
        if std::fs::remove_file(self.file(task, comment)).is_ok() {
            // This succeeds only after the task's last comment.
            let _ = std::fs::remove_dir(self.folder(task));
        }
    }
}

fn read_comment(file: &Path) -> Option<Comment> {
    if file.extension()? != "json" {
        return None;
    }
    let bytes = std::fs::read(file).ok()?;
    serde_json::from_slice(&bytes).ok()
}

/// The remark and the comments as one request for changes.
pub fn as_reason(remark: &str, comments: &[Comment]) -> Result<String> {
    let mut parts = Vec::new();
    if !remark.trim().is_empty() {
        parts.push(remark.trim().to_owned());
    }
    for (index, comment) in comments.iter().enumerate() {
        parts.push(as_section(index + 1, comment));
    }
    if parts.is_empty() {
        return Err(Refusal::invalid(
            "The request is empty.",
            "Say what must change.",
        ));
    }
    Ok(parts.join("\n\n"))
}

fn as_section(number: usize, comment: &Comment) -> String {
    let source = comment.source.replace('\n', " ");
    let mut section = format!("## {number}. {source}");
    if let Some(line) = comment.line {
        section += &format!(", line {line}");
    }
    section += "\n\n";
    let quote = comment.quote.trim();
    if !quote.is_empty() {
        section += &quoted(quote);
        section += "\n";
    }
    section + comment.text.trim()
}
