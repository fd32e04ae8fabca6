//! One daemon for each user, started on demand.

use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

fn starts(sandbox: &Sandbox) -> usize {
    sandbox.log().matches("started").count()
}

#[test]
fn racing_clients_end_with_one_daemon_in_a_private_home() {
    let sandbox = sandbox!();
    let pids: Vec<_> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..12)
            .map(|_| scope.spawn(|| sandbox.json(&["daemon", "start"])["pid"].take()))
            .collect();
        racers
            .into_iter()
            .map(|racer| racer.join().unwrap())
            .collect()
    });
    assert!(pids.iter().all(|pid| *pid == pids[0]));
    assert_eq!(starts(&sandbox), 1);
    assert_eq!(
        sandbox.kah_home().metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    let second = Ran::of(&mut sandbox.command(sandbox.kahctl.with_file_name("kahd")));
    assert!(
        second.code == Some(1) && second.stderr.contains("already serves"),
        "{second:?}"
    );
}

#[test]
fn after_a_stop_only_the_next_call_starts_it() {
    let mut pair = chat();
    let wait = pair
        .codex
        .begin("wait_for_messages", json!({"timeout_ms": 1000}));
    pair.codex.ok("health_check", Null);
    pair.ok(&["daemon", "stop"]);
    assert_eq!(pair.codex.finish(wait).unwrap()["has_new"], false);
    assert_eq!(pair.run(&["daemon", "status"]).code, Some(1));
    pair.claude.send("back");
    assert_eq!(pair.codex.read_texts(), ["back"]);
    assert_eq!(starts(&pair), 2);
}

#[test]
fn a_wait_rides_out_a_restart() {
    let mut pair = chat();
    let wait = pair.codex.begin_wait();
    pair.ok(&["daemon", "restart"]);
    pair.ok(&["send", "--to", "codex", "across"]);
    assert_eq!(
        pair.codex.finish(wait).unwrap()["messages"][0]["content"],
        "across"
    );
}

#[test]
fn a_shim_goes_with_its_client() {
    let sandbox = project();
    let mut claude = sandbox.shim("claude");
    for _ in 0..20 {
        let mut codex = sandbox.shim("codex");
        codex.begin_wait();
        codex.close_input();
        assert!(codex.wait().success());
    }
    eventually("presence clears", || {
        claude.ok("health_check", Null)["peer"] == "not connected"
    });
    assert_eq!(starts(&sandbox), 1);
}

#[test]
fn long_homes_and_korean_paths_work() {
    let sandbox = Sandbox::new(
        env!("CARGO_BIN_EXE_kahctl"),
        &"h".repeat(200),
        "내 프로젝트 (새)",
    );
    let pair = Pair::new(sandbox.initialised()).advance_to("completed");
    let socket =
        std::path::PathBuf::from(pair.json(&["daemon", "status"])["socket"].as_str().unwrap());
    assert_eq!(
        socket
            .parent()
            .unwrap()
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
    drop(pair);
    std::fs::remove_dir(socket.parent().unwrap()).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_that_denies_the_socket_is_named_and_starts_nothing() {
    use std::os::unix::process::CommandExt;

    let sandbox = project();
    let mut command = sandbox.kahctl(&["task", "list", "--json"]);
    let deny_connect = || {
        let rule = |code: u32, jf, k| libc::sock_filter {
            code: code as u16,
            jt: 0,
            jf,
            k,
        };
        let mut rules = [
            rule(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
            rule(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_connect as u32),
            rule(
                libc::BPF_RET,
                0,
                libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
            ),
            rule(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        ];
        let program = libc::sock_fprog {
            len: rules.len() as u16,
            filter: rules.as_mut_ptr(),
        };
        // SAFETY: `program` and its rules outlive the calls.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
                | libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program)
        };
        if failed == 0 {
            Ok(())
        } else {
            Err(std::io::Error::last_os_error())
        }
    };
    // SAFETY: the closure makes two system calls and allocates nothing.
    let refusal = Ran::of(unsafe { command.pre_exec(deny_connect) }).refusal("daemon_unavailable");
    assert!(says(&refusal["message"], "denied") && says(&refusal["hint"], "sandbox"));
    assert_eq!(starts(&sandbox), 1);
}

#[test]
fn on_sigterm_it_finishes_its_writes_and_exits_cleanly() {
    let sandbox = project();
    let mut daemon = sandbox
        .command(sandbox.kahctl.with_file_name("kahd"))
        .arg("--service")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("it has taken over", || {
        sandbox.daemon_pid() == Some(daemon.id())
    });
    let mut pair = Pair::without_task(sandbox);
    let sends: Vec<_> = (0..50)
        .map(|number| {
            pair.claude
                .begin("send_message", json!({"text": number.to_string()}))
        })
        .collect();
    pair.claude.await_output();
    signal(daemon.id(), libc::SIGTERM);
    assert!(daemon.wait().unwrap().success());
    sends
        .into_iter()
        .for_each(|send| drop(pair.claude.finish(send).unwrap()));
    assert_eq!(
        pair.codex.read_texts(),
        Vec::from_iter((0..50).map(|number| number.to_string()))
    );
}
