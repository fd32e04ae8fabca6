//! Pins the bytes of the frames, so that no change to them goes without a new [`PROTOCOL`].
//!
//! The samples are not written by hand, where a new field or variant could be forgotten. They are found by asking the
//! decoder, byte by byte, what it takes: one frame for each variant of each enum, with every option set and one item in
//! every list.

use std::collections::{HashSet, VecDeque};
use std::fmt::Debug;
use std::path::Path;

use bincode::error::{AllowedEnumVariants, DecodeError};
use bincode::{Decode, Encode, config};

use crate::handshake::PROTOCOL;
use crate::{Call, FromDaemon, Opening, sha256_hex};

/// No enum has this many variants, so the decoder answers it by naming the enum and its variants.
const PROBE: u8 = 250;
/// The first of these that the decoder takes is the next byte. Only an agent's name needs the letter.
const FILLERS: [u8; 3] = [1, b'a', 0];

fn decode<T: Decode<()>>(start: &[u8], next: &[u8]) -> Result<T, DecodeError> {
    let bytes = [start, next].concat();
    let (value, _) = bincode::decode_from_slice(&bytes, config::standard())?;
    Ok(value)
}

/// The enum whose variant the byte after `start` chooses, if there is one, and its highest variant.
fn enum_after<T: Decode<()>>(start: &[u8]) -> Option<(&'static str, u8)> {
    match decode::<T>(start, &[PROBE]).err()? {
        DecodeError::UnexpectedVariant {
            type_name,
            allowed: AllowedEnumVariants::Range { max, .. },
            ..
        } => Some((type_name, *max as u8)),
        _ => None,
    }
}

fn next_byte<T: Decode<()>>(start: &[u8]) -> u8 {
    let is_taken = |&byte: &u8| {
        let decoded = decode::<T>(start, &[byte]);
        matches!(decoded, Ok(_) | Err(DecodeError::UnexpectedEnd { .. }))
    };
    FILLERS.into_iter().find(is_taken).unwrap()
}

/// A line for each sample of `T`: its bytes, and a hash of what they mean, which shows two fields that changed places.
fn samples<T: Decode<()> + Encode + Debug>(name: &str) -> String {
    let mut lines = String::new();
    let mut known_enums = HashSet::new();
    let mut starts = VecDeque::from([Vec::new()]);
    while let Some(mut body) = starts.pop_front() {
        let value: T = loop {
            if let Ok(value) = decode(&body, &[]) {
                break value;
            }
            let next = next_byte::<T>(&body);
            if let Some((name, highest)) = enum_after::<T>(&body)
                && known_enums.insert(name)
            {
                let others = (0..=highest).filter(|&variant| variant != next);
                starts.extend(others.map(|variant| [&body[..], &[variant]].concat()));
            }
            body.push(next);
        };
        let frame = super::encode(&value).unwrap();
        assert_eq!(frame[4..], body);
        let meaning = sha256_hex(format!("{value:?}"));
        lines += &format!("{name} {} {}\n", &meaning[..8], hex::encode(frame));
    }
    lines
}

#[test]
fn the_frames_are_those_of_this_protocol() {
    let found = [
        samples::<Opening>("Opening"),
        samples::<Call>("Call"),
        samples::<FromDaemon>("FromDaemon"),
    ];
    let found = found.concat();
    let name = format!("src/codec/protocol-{PROTOCOL}.txt");
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name);
    let Ok(pinned) = std::fs::read_to_string(&file) else {
        std::fs::write(&file, found).unwrap();
        panic!("{name} has been written. Commit it in place of the last protocol's file.");
    };
    assert!(
        found.lines().eq(pinned.lines()),
        "The frames have changed. Raise PROTOCOL in handshake.rs, and run this test again. \
         If you have only renamed something, delete {name} instead."
    );
}
