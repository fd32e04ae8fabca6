//! Random names.

use rand::RngExt;

const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const LENGTH: usize = 12;

/// `prefix`, then twelve of `a-z0-9`.
pub fn random(prefix: &str) -> String {
    let mut rng = rand::rng();
    let mut id = prefix.to_owned();
    for _ in 0..LENGTH {
        let index = rng.random_range(..ALPHABET.len());
        id.push(ALPHABET[index].into());
    }
    id
}

pub fn is_task_id(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("task_") else {
        return false;
    };
    rest.len() == LENGTH && rest.bytes().all(|byte| ALPHABET.contains(&byte))
}
