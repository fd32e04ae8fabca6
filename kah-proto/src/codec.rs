//! Frames: a little-endian `u32` length, then that many bytes of bincode. No other module knows the encoding.

#[cfg(test)]
mod pinned;

use std::io::{self, Read};

pub use bincode::Decode;
use bincode::{Encode, config};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::limits::FRAME_BYTES;
use crate::{Code, Refusal, Result};

/// A frame grows from here as its bytes arrive, so a length alone reserves little.
pub const FIRST_ALLOCATION: usize = 64 * 1024;

pub fn encode(value: &impl Encode) -> Result<Vec<u8>> {
    let mut frame = vec![0; 4];
    match bincode::encode_into_std_write(value, &mut frame, config::standard()) {
        Ok(length) if length <= FRAME_BYTES => {
            frame[..4].copy_from_slice(&(length as u32).to_le_bytes());
            Ok(frame)
        }
        _ => Err(Refusal::new(
            Code::TooLarge,
            "The call is over the limit of 64 MiB.",
            "Send less at once.",
        )),
    }
}

pub fn decode<T: Decode<()>>(body: &[u8]) -> io::Result<T> {
    // The limit bounds what lengths inside the frame may allocate. A small frame has no use for a large one.
    let decoded = if body.len() <= FIRST_ALLOCATION {
        bincode::decode_from_slice(
            body,
            config::standard().with_limit::<{ 32 * FIRST_ALLOCATION }>(),
        )
    } else {
        bincode::decode_from_slice(body, config::standard().with_limit::<{ 2 * FRAME_BYTES }>())
    };
    match decoded {
        Ok((value, used)) if used == body.len() => Ok(value),
        Ok(_) => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "bytes follow the frame's value",
        )),
        Err(error) => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            error.to_string(),
        )),
    }
}

pub fn read<T: Decode<()>>(stream: &mut impl Read) -> io::Result<T> {
    let mut header = [0; 4];
    stream.read_exact(&mut header)?;
    let (length, mut body) = prepare(header)?;
    stream.take(length).read_to_end(&mut body)?;
    finish(length, &body)
}

pub async fn read_async<T: Decode<()>>(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    let mut header = [0; 4];
    stream.read_exact(&mut header).await?;
    let (length, mut body) = prepare(header)?;
    stream.take(length).read_to_end(&mut body).await?;
    finish(length, &body)
}

/// The length of the body that follows `header`, and a buffer for it.
pub fn prepare(header: [u8; 4]) -> io::Result<(u64, Vec<u8>)> {
    let length = u32::from_le_bytes(header) as usize;
    if length > FRAME_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "the frame is over the size limit",
        ));
    }
    Ok((
        length as u64,
        Vec::with_capacity(length.min(FIRST_ALLOCATION)),
    ))
}

pub fn finish<T: Decode<()>>(length: u64, body: &[u8]) -> io::Result<T> {
    if body.len() as u64 == length {
        decode(body)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_comes_back_and_a_cut_one_does_not() {
        let frame = encode(&"안녕".to_owned()).unwrap();
        assert_eq!(read::<String>(&mut &frame[..]).unwrap(), "안녕");
        assert_eq!(
            read::<String>(&mut &frame[..frame.len() - 1])
                .unwrap_err()
                .kind(),
            io::ErrorKind::UnexpectedEof
        );
    }

    #[test]
    fn fuzz_the_frame_decoder() {
        use crate::*;
        let fact = RepositoryFact {
            path: "a".into(),
            line: Some(1),
            fact: "사실".into(),
        };
        let draft = Draft {
            risks: Some("r".into()),
            repository_facts: Some(vec![fact]),
            ..Draft::default()
        };
        let receipt = Receipt {
            slot: "s".into(),
            conversation: 1,
            positions: vec![LogPosition { turn: 1, offset: 2 }],
        };
        let requests = [
            Request::Send {
                to: Some(Agent::named("a").into()),
                text: "안녕".into(),
                attachments: vec!["a".into()],
                ignore_file: None,
            },
            Request::Settle(receipt, DeliveryOutcome::Written),
            Request::Init(Init {
                inherit: Some(Policy::default()),
                ..Init::default()
            }),
            Request::Step(Step {
                task: Selector::default(),
                action: Action::SubmitDesign(draft.into()),
                seen: Seen::default(),
                model: None,
            }),
        ];
        let seeds =
            requests.map(|request| encode(&Call { number: 1, request }).unwrap().split_off(4));
        kah_testkit::fuzz(&seeds, 20_000, |body| {
            let _ = (
                read::<Call>(&mut &*body),
                decode::<Opening>(body),
                decode::<FromDaemon>(body),
            );
            if let Ok(again) = decode::<Call>(body).map(|call| encode(&call).unwrap()) {
                assert_eq!(
                    encode(&read::<Call>(&mut &again[..]).unwrap()).unwrap(),
                    again
                );
            }
        });
    }

    #[test]
    fn false_lengths_are_errors_not_allocations() {
        assert!(read::<String>(&mut &[0xff; 4][..]).is_err());
        assert!(decode::<String>(&[253, 255, 255, 255, 255, 255, 255, 255, 127]).is_err());
    }
}
