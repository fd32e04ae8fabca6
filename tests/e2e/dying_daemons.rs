//! A call outlasts daemons that die before they answer. The test plays those daemons on the sandbox's own socket.

use std::io::Read;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use crate::prelude::*;

/// Returns the place of its socket.
fn stop_daemon(sandbox: &Sandbox) -> PathBuf {
    let status = sandbox.json(&["daemon", "status"]);
    sandbox.ok(&["daemon", "stop"]);
    PathBuf::from(status["socket"].as_str().unwrap())
}

fn listen(socket: &Path) -> UnixListener {
    let _ = std::fs::remove_file(socket);
    let listener = UnixListener::bind(socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    listener
}

/// The next connection, with its first frames read. `None` once `has_ended`.
fn take_call(listener: &UnixListener, has_ended: impl Fn() -> bool) -> Option<UnixStream> {
    let mut accepted = None;
    eventually("the client connects", || {
        accepted = listener.accept().ok();
        accepted.is_some() || has_ended()
    });
    let (mut stream, _) = accepted?;
    stream.set_nonblocking(false).unwrap();
    assert!(stream.read(&mut vec![0; 1 << 16]).unwrap() > 0);
    Some(stream)
}

/// Puts a script beside `kahctl` whose first `deaths` starts only wait until the test listens.
fn install_short_lived_daemon(sandbox: &mut Sandbox, deaths: usize) {
    let real = sandbox.kahctl.parent().unwrap().display().to_string();
    let bin = sandbox.root.join("bin");
    let script = format!(
        "#!/bin/sh
         cd \"$(dirname \"$0\")\"
         echo >> starts
         number=$(( $(wc -l < starts) ))
         test $number -le {deaths} || exec '{real}/kahd' \"$@\"
         touch started-$number
         while test -e started-$number; do sleep 0.01; done\n"
    );
    sandbox.write(bin.join("script"), script);
    sandbox.sh(&format!(
        "cd ../bin; cp script kahd; chmod +x kahd; ln '{real}/kahctl' . || cp '{real}/kahctl' ."
    ));
    sandbox.kahctl = bin.join("kahctl");
}

/// Returns the call's id.
fn begin_sending(shim: &mut Shim) -> u64 {
    shim.begin("send_message", json!({"text": "still here"}))
}

#[test]
fn a_shim_outlasts_fifteen_daemons_that_die_while_it_joins() {
    const DEATHS: usize = 15;
    let mut sandbox = project();
    install_short_lived_daemon(&mut sandbox, DEATHS);
    let mut shim = sandbox.shim("claude");
    let socket = stop_daemon(&sandbox);
    let call = begin_sending(&mut shim);
    std::thread::scope(|scope| {
        let client = scope.spawn(|| shim.finish(call));
        for number in 1..=DEATHS {
            let started = sandbox.root.join(format!("bin/started-{number}"));
            eventually("a start", || started.exists() || client.is_finished());
            let listener = listen(&socket);
            let _ = std::fs::remove_file(started);
            // A killed process closes its connections before its listener, so one more gets in.
            take_call(&listener, || client.is_finished());
            let last = take_call(&listener, || client.is_finished());
            std::fs::remove_file(&socket).unwrap();
            drop(last);
        }
        assert_eq!(client.join().unwrap().unwrap()["sent"], true);
    });
}

#[test]
fn a_call_outlasts_a_socket_that_breaks_thirty_connections() {
    let sandbox = project();
    let mut shim = sandbox.shim("claude");
    let listener = listen(&stop_daemon(&sandbox));
    let call = begin_sending(&mut shim);
    std::thread::scope(|scope| {
        let client = scope.spawn(|| shim.finish(call));
        for _ in 0..30 {
            take_call(&listener, || client.is_finished());
        }
        drop(listener);
        assert_eq!(client.join().unwrap().unwrap()["sent"], true);
    });
}

#[test]
fn a_connection_that_always_breaks_ends_in_a_refusal() {
    let sandbox = project();
    let listener = listen(&stop_daemon(&sandbox));
    let refusal = std::thread::scope(|scope| {
        let client = scope.spawn(|| sandbox.refused(&["task", "list"], "daemon_unavailable"));
        while take_call(&listener, || client.is_finished()).is_some() {}
        client.join().unwrap()
    });
    drop(listener);
    assert!(says(&refusal["message"], "keeps breaking"), "{refusal}");
}
