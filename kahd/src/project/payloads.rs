//! Moving what does not fit in a result into files.

use std::sync::Arc;

use kah_proto::limits::{ATTACHMENTS, INLINE_CHARS};
use kah_proto::{AttachmentKind, Code, MESSAGE_BUDGET, Refusal, Result};

use crate::mailbox::{Outgoing, StoredAttachment};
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
    let senders = Workspace {
        ignore_file: files.ignore_file.clone().map(Into::into),
        ..workspace.clone()
    };
    let is_private = |path: &str| {
        records
            .iter()
            .any(|record| workspace.was_ignored(record, path))
            || senders.is_ignored(path).unwrap_or(true)
    };
    let read = |path: &str| workspace.read_attachment(path, &is_private);
    if files.paths.len() > ATTACHMENTS {
        let text = format!("The message is over the limit of {ATTACHMENTS} attachments.");
        return Err(Refusal::new(
            Code::TooLarge,
            text,
            "Send them in several messages.",
        ));
    }
    match save_all(
        store,
        &mut message,
        files.paths.iter().map(|path| read(path)),
    ) {
        Ok(()) => Ok(message),
        Err(refusal) => {
            store.discard_payloads(&message.id);
            Err(refusal)
        }
    }
}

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
    let result_bytes = || {
        message
            .clone()
            .at(u64::MAX, jiff::Timestamp::MAX.to_string())
            .to_wire()
            .result_bytes()
    };
    if chars > INLINE_CHARS || result_bytes() > MESSAGE_BUDGET {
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

/// Cuts a refusal's list of paths to what fits in a result, and names a file with all of them.
pub fn cut_paths(store: &Store, mut refusal: Refusal) -> Refusal {
    if let Some(changed) = &mut refusal.changed {
        let mut bytes = 0;
        let fitting = changed
            .paths
            .iter()
            .take(LISTED_PATHS)
            .take_while(|change| {
                bytes += serde_json::json!(change).to_string().len();
                bytes <= LISTED_BYTES
            });
        let fitting = fitting.count();
        if fitting < changed.paths.len() {
            let whole: String = changed
                .paths
                .iter()
                .map(|it| format!("{}\t{}\n", it.change, it.path))
                .collect();
            changed.all_paths = store.save_list(&whole).ok();
            changed.paths.truncate(fitting);
        }
    }
    refusal
}
