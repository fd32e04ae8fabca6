//! Clients and projects that misbehave, beside others that must not notice.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::time::Duration;

use kah_proto::handshake::Greeting;
use kah_proto::{Call, HistoryStart, Opening, Request, codec, limits};

use crate::prelude::*;

const CAP_DAC_OVERRIDE: i32 = 1;

/// Its daemon has 256 MiB of memory, and obeys permissions even as root.
fn confined() -> Pair {
    let sandbox = project();
    sandbox.ok(&["daemon", "stop"]);
    let confine = || {
        let cap = libc::rlimit {
            rlim_cur: 256 << 20,
            rlim_max: 256 << 20,
        };
        // SAFETY: `cap` outlives the call. The first fails for other users, who have no such right to lose.
        let failed = unsafe {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0);
            libc::setrlimit(libc::RLIMIT_DATA, &cap)
        };
        if failed == 0 {
            Ok(())
        } else {
            Err(std::io::Error::last_os_error())
        }
    };
    let mut start = sandbox.kahctl(&["daemon", "start"]);
    // SAFETY: the closure makes two system calls and allocates nothing.
    Ran::of(unsafe { start.pre_exec(confine) }).succeeded();
    Pair::without_task(sandbox)
}

fn connect(pair: &Pair) -> UnixStream {
    let stream = UnixStream::connect(pair.kah_home().join("kahd.sock")).unwrap();
    stream
        .set_read_timeout(Some(TIMEOUT))
        .and_then(|()| stream.set_write_timeout(Some(Duration::from_millis(300))))
        .unwrap();
    stream
}

fn opened(pair: &Pair) -> UnixStream {
    let opening = Opening {
        project: pair.project.to_str().map(Into::into),
        origin: 1,
        marks: Default::default(),
        client_files: Default::default(),
    };
    let mut stream = connect(pair);
    stream
        .write_all(
            &[
                Greeting::ours(false).to_bytes(),
                codec::encode(&opening).unwrap(),
            ]
            .concat(),
        )
        .unwrap();
    stream
}

#[track_caller]
fn is_still_served(pair: &mut Pair) {
    pair.claude.send("still here");
    assert_eq!(pair.codex.read_texts().last().unwrap(), "still here");
    let log = pair.log();
    assert!(
        log.matches("started").count() == 2 && !log.contains("panic"),
        "{log}"
    );
}

#[test]
fn garbage_and_oversized_frames_end_only_their_own_connection() {
    let (mut pair, mut dice) = (confined(), Dice(1));
    for round in 0..200 {
        let mut stream = if round % 4 == 0 {
            connect(&pair)
        } else {
            opened(&pair)
        };
        let length = [u32::MAX, limits::FRAME_BYTES as u32 + 1, 60, 60, 60][round % 5];
        let _ = stream.write_all(&Vec::from_iter(
            length
                .to_le_bytes()
                .into_iter()
                .chain((0..60).map(|_| dice.roll(256) as u8)),
        ));
        let ended = stream.read_to_end(&mut Vec::new());
        assert!(
            !ended.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock),
            "the connection is left open"
        );
    }
    is_still_served(&mut pair);
}

#[test]
fn half_sent_frames_take_bounded_memory() {
    let mut pair = confined();
    let almost = [
        &(limits::FRAME_BYTES as u32).to_le_bytes()[..],
        &vec![0; limits::FRAME_BYTES - 1],
    ]
    .concat();
    let mut stalled: Vec<_> = (0..10).map(|_| opened(&pair)).collect();
    stalled
        .iter_mut()
        .for_each(|stream| drop(stream.write_all(&almost)));
    pair.claude.send(&"x".repeat(limits::TEXT_BYTES));
    is_still_served(&mut pair);
}

#[test]
fn a_client_that_never_reads_is_not_read() {
    let mut pair = confined();
    (0..50).for_each(|_| drop(pair.claude.send(&"x".repeat(9000))));
    let call = codec::encode(&Call {
        number: 1,
        request: Request::History {
            slot: None,
            start: HistoryStart::Beginning,
        },
    })
    .unwrap();
    let mut deaf = opened(&pair);
    assert!(deaf.write_all(&call.repeat(1_000_000)).is_err());
    is_still_served(&mut pair);
}

#[test]
fn a_thousand_idle_connections() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` is valid for both calls.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        libc::setrlimit(
            libc::RLIMIT_NOFILE,
            &libc::rlimit {
                rlim_cur: limit.rlim_max,
                ..limit
            },
        );
    }
    let mut pair = confined();
    let _idle: Vec<_> = (0..1000)
        .map(|number| {
            if number % 10 == 0 {
                connect(&pair)
            } else {
                opened(&pair)
            }
        })
        .collect();
    is_still_served(&mut pair);
}

#[test]
fn a_read_only_project_is_refused_alone_and_recovers() {
    let mut pair = confined();
    let other = pair.add_project("other");
    let mut shim = pair.shim_in(&other, "claude");
    let files = |pair: &Pair| pair.sh("find ../other -type f -exec cksum {} + | sort");
    pair.sh("chmod -R a-w ../other");
    let before = files(&pair);
    assert!(says(
        &shim.refused("send_message", json!({"text": "x"}), "io_error")["message"],
        "Permission denied"
    ));
    Ran::of(
        pair.kahctl(&[
            "--json",
            "task",
            "create",
            "--type",
            "greenfield",
            "--title",
            "t",
            "--goal",
            "g",
        ])
        .current_dir(&other),
    )
    .refusal("io_error");
    assert_eq!(files(&pair), before);
    is_still_served(&mut pair);
    pair.sh("chmod -R u+w ../other");
    shim.send("x");
}
