//! Random names.

use rand::RngExt;

const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const LENGTH: usize = 12;

/// `prefix`, then twelve of `a-z0-9`.
pub fn random(prefix: &str) -> String {
    let mut rng = rand::rng();
    prefix
        .chars()
        .chain((0..LENGTH).map(|_| ALPHABET[rng.random_range(..ALPHABET.len())] as char))
        .collect()
}

pub fn is_task_id(text: &str) -> bool {
    text.strip_prefix("task_")
        .is_some_and(|rest| rest.len() == LENGTH && rest.bytes().all(|b| ALPHABET.contains(&b)))
}
