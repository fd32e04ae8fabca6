use std::io::{BufWriter, Write};
use std::process::Stdio;

use kah_testkit::{Sandbox, sandbox};
use serde_json::json;

use crate::floor::run_time;
use crate::measure::{figure, ms, race, ratio, timed};

const WORDS: &str = "fix the test and add retry to upload then refactor parser 로그인 화면의 버그를 고쳐줘 테스트 추가 Error: undefined src/main.rs";

/// Prompts of about 350 bytes a line, over two years and 40 projects. One in 100 says "Kubernetes", one in 500 has a paste.
fn write_history(sandbox: &Sandbox, count: u64) {
    sandbox.write("../home/.claude/paste-cache/made", "");
    let (words, claude): (Vec<_>, _) = (WORDS.split(' ').collect(), sandbox.home.join(".claude"));
    let mut file = BufWriter::new(std::fs::File::create(claude.join("history.jsonl")).unwrap());
    let mix = |number: u64| {
        number
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(23)
            .wrapping_mul(0xbf58_476d_1ce4_e5b9)
            >> 20
    };
    for number in 0..count {
        let text: Vec<_> = (0..3 + mix(number) % 50)
            .map(|word| words[mix(number * 64 + word) as usize % words.len()])
            .collect();
        let (mut text, mut pastes) = (
            text.join(" ")
                + if mix(number + 1) % 100 == 0 {
                    " on Kubernetes"
                } else {
                    ""
                },
            json!({}),
        );
        if number % 500 == 0 {
            let body = format!("{number} {}", WORDS.repeat(20));
            let hash = &kah_proto::sha256_hex(&body)[..16];
            std::fs::write(claude.join(format!("paste-cache/{hash}.txt")), &body).unwrap();
            (text, pastes) = (
                text + " [Pasted text #1]",
                json!({"1": {"id": 1, "type": "text", "contentHash": hash}}),
            );
        }
        let (session, time) = (
            number / 40,
            1_730_000_000_000 + number * (63_000_000_000 / count),
        );
        let (project, id) = (
            format!("/home/user/work/project-{}", mix(session) % 40),
            format!("{:036x}", mix(session)),
        );
        writeln!(
            file,
            "{}",
            json!({"display": text, "pastedContents": pastes, "timestamp": time, "project": project, "sessionId": id})
        )
        .unwrap();
    }
}

/// The most memory that the command had, in MiB.
#[expect(clippy::zombie_processes, reason = "`wait4` collects it")]
fn peak_mib(sandbox: &Sandbox, arguments: &[&str]) -> f64 {
    let child = sandbox
        .kahctl(arguments)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    // SAFETY: all zeros is a valid `rusage`, and both pointers are valid for the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut 0, 0, &mut usage);
        usage
    };
    usage.ru_maxrss as f64
        / if cfg!(target_os = "macos") {
            1024.0 * 1024.0
        } else {
            1024.0
        }
}

pub fn run() {
    for (count, rounds) in [(2000, 30), (200_000, 10), (2_000_000, 3)] {
        let sandbox = sandbox!();
        write_history(&sandbox, count);
        let history = sandbox.home.join(".claude/history.jsonl");
        println!(
            "  {count} prompts, {:.1} MB",
            history.metadata().unwrap().len() as f64 / 1e6
        );
        let mut peak = 0.0;
        let first = timed(|| peak = peak_mib(&sandbox, &["prompts", "sync"]));
        figure("the first sync", ms(first), &format!("peak {peak:.0} MiB"));
        // A history that has only just changed is read again, in case it changes twice in one tick of the clock.
        std::thread::sleep(std::time::Duration::from_millis(2100));
        let mut grep = || {
            run_time(
                sandbox
                    .command("grep")
                    .args(["-ci", "kubernetes"])
                    .arg(&history),
                b"",
            )
        };
        for (name, command, aim) in [
            ("sync, nothing new", "sync", Some(0.5)),
            ("list", "list", Some(2.0)),
            ("search, 1 in 100 matches", "search kubernetes", Some(2.0)),
            (
                "search, 2 in 3 match, newest 50",
                "search 버그 --limit 50",
                Some(2.0),
            ),
            ("search, 2 in 3 match, all printed", "search 버그", None),
            (
                "keyword export, again",
                "export --keyword kubernetes",
                Some(2.0),
            ),
            (
                "keyword export, to a new folder",
                "export --keyword kubernetes --out",
                Some(2.0),
            ),
            ("sync, one new prompt", "sync", None),
        ] {
            let mut round = 0;
            let mut arguments = || {
                round += 1;
                if name.ends_with("one new prompt") {
                    let line = json!({"display": "new", "timestamp": 1_800_000_000_000u64 + round});
                    writeln!(
                        std::fs::File::options()
                            .append(true)
                            .open(&history)
                            .unwrap(),
                        "{line}"
                    )
                    .unwrap();
                }
                format!(
                    "prompts {command}{}",
                    if command.ends_with("--out") {
                        format!(" out{round}")
                    } else {
                        String::new()
                    }
                )
            };
            let peak = peak_mib(&sandbox, &Vec::from_iter(arguments().split(' ')));
            let mut ours = || {
                let mut command = sandbox.kahctl(&Vec::from_iter(arguments().split(' ')));
                timed(|| assert!(command.stdout(Stdio::null()).status().unwrap().success()))
            };
            let times = race(rounds, &mut [&mut ours, &mut grep]);
            ratio(
                &format!("{name} (peak {peak:.0} MiB)"),
                times[0],
                ("grep -ci", times[1]),
                aim.filter(|_| count > 2000),
            );
        }
    }
}
