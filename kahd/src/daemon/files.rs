//! The daemon's own files in `KAH_HOME`.

use std::io::ErrorKind;

use kah_proto::files::{self, Access, Durability};
use kah_proto::home::Home;
use kah_proto::{Code, IoContext, Refusal, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::Secret;

const SECRET_FILE: &str = "secret";
const LIST_FORMAT: u32 = 1;

/// The layout of each list.
#[derive(Serialize, Deserialize)]
struct ListFile<T> {
    format: u32,
    entries: T,
}

pub fn read_list<T: DeserializeOwned + Default>(home: &Home, name: &str) -> Result<T> {
    let path = home.folder().join(name);
    let shown = path.display();
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        read => read.cannot(format_args!("read {shown}"))?,
    };
    match serde_json::from_slice::<ListFile<T>>(&bytes) {
        Ok(file) if file.format == LIST_FORMAT => Ok(file.entries),
        _ => Err(Refusal::new(
            Code::StoreDamaged,
            format!("{shown} is damaged, or was written by a later version."),
            "Upgrade kah, or delete the file: it fills again as projects are used.",
        )),
    }
}

/// A list is a convenience, so a project is served even if it cannot be written.
pub fn write_list(home: &Home, name: &str, entries: &impl Serialize, durability: Durability) {
    let format = LIST_FORMAT;
    let text = format!("{:#}\n", serde_json::json!(ListFile { format, entries }));
    let path = home.folder().join(name);
    if let Err(error) = files::replace(&path, text.as_bytes(), Access::Private, durability) {
        tracing::warn!(name, %error, "cannot write");
    }
}

/// The key of the seals. It is made when it is first needed.
pub fn secret(home: &Home) -> Result<Secret> {
    let path = home.folder().join(SECRET_FILE);
    let shown = path.display();
    let text = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let text = hex::encode(rand::random::<[u8; 32]>());
            files::replace(&path, text.as_bytes(), Access::Private, Durability::New)
                .cannot(format_args!("write {shown}"))?;
            text
        }
        read => read.cannot(format_args!("read {shown}"))?,
    };
    let mut secret = Secret([0; 32]);
    if hex::decode_to_slice(text.trim(), &mut secret.0).is_err() {
        return Err(Refusal::new(
            Code::StoreDamaged,
            format!("{shown} is damaged."),
            "Put back a copy. Or delete it, run `kahctl init` in each project, and approve again.",
        ));
    }
    Ok(secret)
}
