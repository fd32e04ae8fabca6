//! Each kind of stored file has a format number of its own. `migration/` reads the earlier ones.

use kah_proto::{Code, Refusal, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::{damaged, shown};

/// The number that this version writes. It reads that one, and all below it.
#[derive(Clone, Copy)]
pub struct Format(u64);

pub const PROJECT: Format = Format(1);
pub const POLICY: Format = Format(1);
pub const GIT_SETTINGS: Format = Format(1);
pub const LOG: Format = Format(crate::slot::mailbox::LOG_FORMAT as u64);
pub const TASK: Format = Format(2);
pub const DRAFT: Format = Format(1);
pub const RECORD: Format = Format(2);
pub const FILE_LIST: Format = Format(2);
pub const HUNKS: Format = Format(1);

impl Format {
    pub fn reads(self, found: Option<u64>) -> bool {
        found.is_some_and(|found| (1..=self.0).contains(&found))
    }

    /// Returns the number that the file at `path` has.
    pub fn check(self, path: &str, found: Option<u64>) -> Result<u64> {
        match found {
            Some(number) if self.reads(found) => Ok(number),
            Some(other) => Err(Refusal::new(
                Code::StoreDamaged,
                format!(
                    "{} has format {other}, and this version knows format {}.",
                    shown(path),
                    self.0
                ),
                "The file was left as it is. Install the version of kah that wrote it, or a later one.",
            )),
            None => Err(damaged(path, "it has no `format`")),
        }
    }

    pub fn number(self) -> u64 {
        self.0
    }

    /// The fields of `value`, after the format number.
    pub fn stamped(self, value: &impl Serialize) -> Value {
        let mut json = json!({"format": self.0});
        if let (Some(all), Value::Object(fields)) = (json.as_object_mut(), json!(value)) {
            all.extend(fields);
        }
        json
    }
}
