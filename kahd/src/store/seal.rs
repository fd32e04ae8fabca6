//! Agents can write `.bridge/`. A seal shows that this user's daemon wrote a file.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

/// The key of all seals. It is kept outside the project.
#[derive(Clone)]
pub struct Secret(pub [u8; 32]);

impl Secret {
    /// Covers the content and not its layout, and covers fields that a later version adds.
    /// `purpose` names the kind of file, so that one kind cannot pass for another.
    fn mac(&self, purpose: &str, json: &Value) -> Hmac<Sha256> {
        let mut content = json.clone();
        if let Some(fields) = content.as_object_mut() {
            fields.remove("seal");
        }
        content.sort_all_objects();
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        mac.chain_update(purpose)
            .chain_update([0])
            .chain_update(content.to_string())
    }

    /// The text of a file that holds the object `json` and its seal.
    pub(super) fn sealed(&self, purpose: &str, mut json: Value) -> String {
        let seal = self.mac(purpose, &json).finalize();
        json["seal"] = hex::encode(seal.into_bytes()).into();
        format!("{json:#}\n")
    }

    pub(super) fn verifies(&self, purpose: &str, json: &Value) -> bool {
        let Some(text) = json["seal"].as_str() else {
            return false;
        };
        let Ok(seal) = hex::decode(text) else {
            return false;
        };
        self.mac(purpose, json).verify_slice(&seal).is_ok()
    }
}
