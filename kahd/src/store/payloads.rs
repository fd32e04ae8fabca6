//! Attachments, oversized messages, and lists too long for a result.

use kah_proto::text::excerpt;
use kah_proto::{Result, sha256_hex};

use super::{Store, shown};

const NAME_BYTES: usize = 80;

impl Store {
    /// Saves the `index`th attachment of a message, and returns its path from the project's root.
    pub fn save_payload(
        &self,
        message_id: &str,
        index: usize,
        name: &str,
        bytes: &[u8],
    ) -> Result<String> {
        // The path will be pasted into commands, so it has no character that a shell would act on.
        let plain = |c: char| {
            if c.is_alphanumeric() || matches!(c, '.' | '-') {
                c
            } else {
                '_'
            }
        };
        let name: String = excerpt(name, NAME_BYTES).chars().map(plain).collect();
        let path = format!("payloads/{message_id}/{index}-{name}");
        self.write(&path, bytes)?;
        Ok(shown(&path))
    }

    /// For a message that was not sent after all.
    pub fn discard_payloads(&self, message_id: &str) {
        self.discard(&format!("payloads/{message_id}"));
    }

    /// The same list always gets the same file.
    pub fn save_list(&self, text: &str) -> Result<String> {
        let path = format!("payloads/list-{}.txt", &sha256_hex(text)[..16]);
        self.write(&path, text.as_bytes())?;
        Ok(shown(&path))
    }
}
