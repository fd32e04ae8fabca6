//! Reading frames in bounded memory, however many clients send large ones or stop half way.

use std::io;
use std::time::Duration;

use kah_proto::codec::{self, Decode, FIRST_ALLOCATION};
use kah_proto::limits::FRAME_BYTES;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::project::Share;

/// For the large frames of all connections. A small frame never waits for it.
static BYTES: Semaphore = Semaphore::const_new(FRAME_BYTES + FRAME_BYTES / 2);
/// A client writes a frame at once, so one that takes longer than this to fill its share has stopped.
const TIMEOUT: Duration = Duration::from_secs(10);

pub async fn read<T: Decode<()>>(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<(T, Share)> {
    let mut header = [0; 4];
    stream.read_exact(&mut header).await?;
    let (length, mut body) = codec::prepare(header)?;
    let mut share = None;
    if length <= FIRST_ALLOCATION as u64 {
        stream.take(length).read_to_end(&mut body).await?;
    } else {
        share = Some(wait_for_share(length as u32).await);
        body.reserve_exact(length as usize);
        tokio::time::timeout(TIMEOUT, stream.take(length).read_to_end(&mut body)).await??;
    }
    Ok((codec::finish(length, &body)?, share))
}

/// This polls, because in the semaphore's queue the largest frames would delay those that fit.
async fn wait_for_share(bytes: u32) -> SemaphorePermit<'static> {
    loop {
        if let Ok(permit) = BYTES.try_acquire_many(bytes) {
            return permit;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
