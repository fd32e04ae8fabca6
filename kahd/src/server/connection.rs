//! One connection, on its project's thread.

use std::io;
use std::rc::Rc;

use kah_proto::{Call, Request};
use tokio::io::{AsyncWriteExt, BufReader};

use super::project_thread::ProjectThread;
use super::{frames, os};
use crate::project::Caller;

pub async fn serve(
    thread: Rc<ProjectThread>,
    caller: Rc<Caller>,
    socket: os::InTransit,
) -> io::Result<()> {
    let (reader, mut writer) = tokio::io::split(os::arrive(socket)?);
    let mut reader = BufReader::with_capacity(2048, reader);
    let reading = async {
        loop {
            caller.has_room().await;
            let (Call { number, request }, share) = frames::read(&mut reader).await?;
            caller.is_read().await;
            let answer = caller.answer(number, share);
            match (thread.project().await, request) {
                (Ok(project), request) => project.handle(&caller, request, answer).await,
                (Err(_), Request::Init(init)) => answer.give(thread.init(&init).await),
                (Err(refusal), _) => answer.refuse(refusal),
            }
        }
    };
    let writing = async {
        loop {
            let frame = caller.next_frame().await;
            // A client that has gone may have left confirmations behind, so reading goes on to the end.
            let _ = writer.write_all(&frame).await;
            caller.written(frame.len());
        }
    };
    tokio::select! {
        biased;
        ended = reading => ended,
        never = writing => never,
    }
}
