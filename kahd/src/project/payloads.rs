//! Moving what does not fit in a result into files.

use std::sync::Arc;

use kah_proto::limits::{ATTACHMENTS, INLINE_CHARS};
use kah_proto::{AttachmentKind, Code, MESSAGE_BUDGET, Refusal, Result};

use crate::slot::mailbox::{Outgoing, StoredAttachment};
use crate::store::Store;
use crate::tree::{Snapshot, Workspace};

const PREVIEW_CHARS: usize = 1000;
/// JSON spends at most six bytes on one, so text this short fits whatever it is.
pub const ALWAYS_FITS_BYTES: usize = 5000;
/// How many paths a refusal lists, and how many bytes they may take.
const LISTED_PATHS: usize = 100;
const LISTED_BYTES: usize = 12_000;

/// What a sender wants attached.
#[derive(Default)]
pub struct Files {
    pub paths: Vec<String>,
    /// The global ignore file in the sender's own environment.
    pub ignore_file: Option<String>,
}

/// Copies the attached files, and saves text that is too long as one more. `records` are the active tasks'.
pub fn attach(
    store: &Store,
    workspace: &Workspace,
    records: &[Arc<Snapshot>],
    mut message: Outgoing,
    files: &Files,
) -> Result<Outgoing> {
    if files.paths.len() > ATTACHMENTS {
        return Err(Refusal::new(
            Code::TooLarge,
            format!("The message is over the limit of {ATTACHMENTS} attachments."),
            "Send them in several messages.",
        ));
    }
    let senders = Workspace {
        ignore_file: files.ignore_file.clone().map(Into::into),
        ..workspace.clone()
    };
    let has_other_rules = senders.ignore_file != workspace.ignore_file;
    let is_private = |path: &str| {
        let was_ignored = records.iter().any(|r| workspace.was_ignored(r, path));
        was_ignored || (has_other_rules && senders.is_ignored(path).unwrap_or(true))
    };
    let read = |path: &String| workspace.read_attachment(path, &is_private);
    if let Err(refusal) = save_all(store, &mut message, files.paths.iter().map(read)) {
        store.discard_payloads(&message.id);
        return Err(refusal);
    }
    Ok(message)
}

/// Each of `files` is a name and its content.
fn save_all(
    store: &Store,
    message: &mut Outgoing,
    files: impl Iterator<Item = Result<(String, Vec<u8>)>>,
) -> Result<()> {
    for (index, file) in (1..).zip(files) {
        let (name, content) = file?;
        let path = store.save_payload(&message.id, index, &name, &content)?;
        let char_count = String::from_utf8_lossy(&content).chars().count() as u64;
        message.attachments.push(StoredAttachment {
            kind: AttachmentKind::File,
            path,
            char_count,
        });
    }
    let chars = message.content.chars().count();
    if chars > INLINE_CHARS || largest_size_in_result(message) > MESSAGE_BUDGET {
        let path = store.save_payload(&message.id, 0, "message.md", message.content.as_bytes())?;
        let preview: String = message.content.chars().take(PREVIEW_CHARS).collect();
        message.content =
            format!("{preview}…\n\n[This is a preview. Read all {chars} characters in {path}]");
        let whole = StoredAttachment {
            kind: AttachmentKind::OversizedMessage,
            path,
            char_count: chars as u64,
        };
        message.attachments.insert(0, whole);
    }
    Ok(())
}

/// The message has no turn or time yet, so this takes the longest.
fn largest_size_in_result(message: &Outgoing) -> usize {
    let time = jiff::Timestamp::MAX.to_string();
    let stored = message.clone().at(u64::MAX, time);
    stored.to_wire().result_bytes()
}

/// Cuts a refusal's list of paths to what fits in a result, and names a file with all of them.
pub fn cut_paths(store: &Store, mut refusal: Refusal) -> Refusal {
    let Some(changed) = &mut refusal.changed else {
        return refusal;
    };
    let mut fitting = 0;
    let mut bytes = 0;
    for change in changed.paths.iter().take(LISTED_PATHS) {
        bytes += serde_json::json!(change).to_string().len();
        if bytes > LISTED_BYTES {
            break;
        }
        fitting += 1;
    }
    if fitting < changed.paths.len() {
        let mut whole = String::new();
        for change in &changed.paths {
            whole += &format!("{}\t{}\n", change.change, change.path);
        }
        changed.all_paths = store.save_list(&whole).ok();
        changed.paths.truncate(fitting);
    }
    refusal
}
