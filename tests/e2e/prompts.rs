//! The prompt archive.

use std::process::Stdio;

use crate::prelude::*;

const HISTORY: &str = "../home/.claude/history.jsonl";
const FOLDER: &str = "../home/.claude/prompt-history";
const ARCHIVE: &str = "../home/.claude/prompt-history/archive.jsonl";
/// 2027-01-01 23:00 UTC.
const LATE: i64 = 1_798_844_400_000;

fn line(text: &str, time: i64, project: &str) -> String {
    format!(
        "{}\n",
        json!({"display": text, "pastedContents": {}, "timestamp": time, "project": project, "sessionId": "12345678-abcd"})
    )
}

fn with_history(history: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write(HISTORY, history);
    sandbox
}

fn sync(sandbox: &Sandbox) -> Value {
    sandbox.json(&["prompts", "sync"])["archives"][0].take()
}

fn found(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let matches = sandbox.json(&[&["prompts", "search"], arguments].concat())["matches"].take();
    matches
        .as_array()
        .unwrap()
        .iter()
        .map(|prompt| prompt["text"].as_str().unwrap().into())
        .collect()
}

#[test]
fn late_lines_twins_and_lines_without_a_session_are_all_archived() {
    let first = line("first", LATE, "/app");
    let sandbox = with_history(&first);
    assert_eq!(sync(&sandbox)["new_prompts"], 1);
    let all = [
        first,
        line("older", LATE - 5, "/app"),
        line("twin", LATE, "/app"),
        format!("{{\"display\":\"no id\",\"timestamp\":{LATE}}}\n"),
    ]
    .concat();
    sandbox.write(HISTORY, &all);
    assert_eq!(
        (
            &sync(&sandbox)["new_prompts"],
            &sync(&sandbox)["new_prompts"]
        ),
        (&json!(3), &json!(0))
    );
    assert_eq!(sandbox.read(ARCHIVE), all);
    assert!(
        sandbox
            .sh(&format!("ls -ld {FOLDER}"))
            .starts_with("drwx------")
    );
    assert_eq!(sandbox.read(format!("{FOLDER}/.gitignore")), "*\n");
    assert_eq!(sandbox.daemon_pid(), None);
}

#[test]
fn a_history_that_is_cut_rewritten_or_being_written_loses_and_repeats_nothing() {
    let [a, b, c, d, e] = ["한a", "b", "c", "d", "e"].map(|text| line(text, LATE, "/app"));
    let sandbox = with_history("");
    let respelled = format!(
        "\u{feff}{}",
        a.replace("한", "\\ud55c")
            .replace(":", ": ")
            .replace('\n', "\r\n")
    );
    for history in [
        [&a, &b[..20]].concat(),
        [&*a, b.trim_end()].concat(),
        [&*c, &b].concat(),
        [&*d, &b].concat(),
        String::new(),
        respelled + &e,
    ] {
        sandbox.write(HISTORY, history);
        assert_eq!(sync(&sandbox)["damaged_in_history"]["count"], 0);
    }
    sandbox.sh(&format!("rm -r {FOLDER}/cache"));
    assert_eq!(sync(&sandbox)["new_prompts"], 0);
    assert_eq!(sandbox.read(ARCHIVE), [a, b, c, d, e].concat());
}

#[test]
fn a_damaged_line_is_counted_and_spoils_no_other() {
    let cut_emoji = line("cut EMOJI", LATE, "/app").replace("EMOJI", "\\ud83d");
    let sandbox = with_history(
        &[
            "not json\n\n[1]\n{\"display\":\"torn",
            &line("after a crash", LATE, "/app"),
            &cut_emoji,
        ]
        .concat(),
    );
    assert_eq!(
        sync(&sandbox)["damaged_in_history"],
        json!({"count": 3, "first_line": 1})
    );
    let listed = sandbox.run(&["prompts", "list"]);
    assert!(
        listed.stdout.contains("2 prompts") && listed.stderr.contains("3 damaged lines"),
        "{listed:?}"
    );
    sandbox.write(HISTORY, b"\xff\xfe{\0");
    assert!(says(
        &sandbox.refused(&["prompts", "sync"], "io_error")["message"],
        "UTF-16"
    ));
}

#[test]
fn an_archive_of_the_original_opens_as_it_is() {
    let (old, new) = (
        line("only in the archive", LATE, "C:\\work\\앱"),
        line("new", LATE - 1, "C:\\work\\앱\\"),
    );
    let sandbox = with_history(&new);
    sandbox.write(ARCHIVE, old.trim_end());
    sandbox.write(
        format!("{FOLDER}/last-sync.json"),
        json!({"last_timestamp": LATE}).to_string(),
    );
    let project = json!({"project": "앱", "prompts": 2, "sessions": 1, "first_day": "2027-01-01", "last_day": "2027-01-01", "path": "C:\\work\\앱"});
    assert_eq!(
        sandbox.json(&["prompts", "list"])["projects"],
        json!([project])
    );
    assert_eq!(sandbox.read(ARCHIVE), old + &new);
}

#[test]
fn racing_and_killed_syncs_lose_and_repeat_nothing() {
    let history: String = (0..20_000)
        .map(|number| line(&format!("prompt {number}"), LATE + number % 977, "/app"))
        .collect();
    let sandbox = with_history(&history);
    let start = || {
        sandbox
            .kahctl(&["prompts", "sync"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    for part in 1..4 {
        let mut sync = start();
        eventually("it has written", || {
            sandbox
                .project
                .join(ARCHIVE)
                .metadata()
                .is_ok_and(|file| file.len() > part * 300_000)
        });
        sync.kill().and_then(|()| sync.wait()).unwrap();
    }
    sandbox.write(ARCHIVE, sandbox.read(ARCHIVE) + "{\"display\":\"pro");
    assert!(
        [start(), start(), start()]
            .iter_mut()
            .all(|sync| sync.wait().unwrap().success())
    );
    assert!(sandbox.read(ARCHIVE) == history && sync(&sandbox)["total_prompts"] == 20_000);
}

#[test]
fn search_ignores_case_and_normal_form_and_days_are_local() {
    let decomposed = "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}";
    let lines = [
        line("한글 École \"Quoted\"", LATE, "/a/App"),
        line(
            &format!("{decomposed} \x1b[2J"),
            LATE + 7_200_000,
            "/a/other",
        ),
    ];
    let mut sandbox = with_history(&lines.concat());
    for (text, count) in [
        ("한글", 2),
        (decomposed, 2),
        ("éCOLE \"q", 1),
        ("하", 0),
        ("display", 0),
        (".*", 0),
    ] {
        assert_eq!(found(&sandbox, &[text]).len(), count, "{text}");
    }
    assert!(!sandbox.ok(&["prompts", "search", "한글"]).contains('\x1b'));
    for (filter, count) in [
        ("--project aPP", 1),
        ("--to 2027-01-01", 1),
        ("--from 2027-01-02", 1),
        ("--keyword ecole", 0),
        ("--agent codex", 0),
        ("-n 1", 1),
    ] {
        assert_eq!(
            found(
                &sandbox,
                &Vec::from_iter(["한글"].into_iter().chain(filter.split(' ')))
            )
            .len(),
            count,
            "{filter}"
        );
    }
    sandbox.set_env("TZ", "KST-9");
    assert_eq!(
        found(
            &sandbox,
            &["한글", "--from", "2027-01-02", "--to", "2027-01-02"]
        )
        .len(),
        2
    );
    assert_eq!(
        sandbox.run(&["prompts", "list", "--from", "01/02/27"]).code,
        Some(2)
    );
}

#[test]
fn projects_with_one_name_stay_apart_and_a_filter_never_replaces_a_full_export() {
    let lines = [
        line("alpha", LATE, "/a/app"),
        line("beta", LATE + 1, "/a/app"),
        line("gamma", LATE + 2, "/b/App"),
        line("x", LATE, "/.."),
    ];
    let sandbox = with_history(&lines.concat());
    assert_eq!(sandbox.json(&["prompts", "export"])["files"], 3);
    let full = "# app -- 2027-01-01\n\n## 23:00 | session: 12345678\nalpha\n\n## 23:00 | session: 12345678\nbeta\n\n";
    assert_eq!(
        sandbox.json(&["prompts", "export", "--keyword", "ALPHA"])["beside_full_exports"],
        1
    );
    assert_eq!(
        sandbox.read(format!("{FOLDER}/exports/app/2027-01-01.md")),
        full
    );
    assert!(
        !sandbox
            .read(format!("{FOLDER}/exports/app/2027-01-01.filtered.md"))
            .contains("beta")
    );
    assert!(
        sandbox
            .sh(&format!(
                "cat {FOLDER}/exports/App-*/* {FOLDER}/exports/unknown/*"
            ))
            .contains("gamma")
    );
    sandbox.write("notes/app/2027-01-01.md", "My own notes.");
    sandbox.refused(&["prompts", "export", "--out", "notes"], "io_error");
    assert_eq!(sandbox.read("notes/app/2027-01-01.md"), "My own notes.");
    sandbox.write(HISTORY, line("older", LATE - 1, "/z/app"));
    sandbox.ok(&["prompts", "export"]);
    assert_eq!(
        sandbox.read(format!("{FOLDER}/exports/app/2027-01-01.md")),
        full
    );
    for keyword in ["alpha", "beta"] {
        sandbox.ok(&[
            "prompts",
            "export",
            "--keyword",
            keyword,
            "--out",
            "내보내기",
        ]);
        assert!(
            sandbox
                .read("내보내기/app/2027-01-01.md")
                .contains(&format!("\n{keyword}\n"))
        );
    }
}

#[test]
fn pastes_are_kept_found_and_shown_in_place() {
    let pastes = json!({"1": {"id": 1, "type": "text", "content": "small"}, "2": {"id": 2, "type": "text", "contentHash": "0f89"}, "3": {"contentHash": "../history"}});
    let prompt = json!({"display": "a [Pasted text #2 +9 lines] b [Pasted text #1] c", "pastedContents": pastes, "timestamp": LATE, "project": "/app"});
    let sandbox = with_history(&format!("{prompt}\n"));
    assert!(found(&sandbox, &["small"])[0].contains("its text was gone"));
    sandbox.write("../home/.claude/paste-cache/0f89.txt", "큰\n```\n<b>LARGE");
    sync(&sandbox);
    sandbox.sh("rm -r ../home/.claude/paste-cache ../home/.claude/history.jsonl");
    assert_eq!(
        found(&sandbox, &["large"]),
        ["a 큰\n```\n<b>LARGE b small c"]
    );
    sandbox.ok(&["prompts", "export"]);
    assert!(
        sandbox
            .read(format!("{FOLDER}/exports/app/2027-01-01.md"))
            .ends_with("````\na 큰\n```\n<b>LARGE b small c\n````\n\n")
    );
}

#[test]
fn codex_prompts_are_archived_beside_claudes_under_their_project() {
    let (sandbox, id) = (
        with_history(&line("to claude", LATE, "/app")),
        "01a2d753-7c14-7ad2-beeb-7feb94a29573",
    );
    let lines = [id, "other"].map(|id| {
        format!(
            "{}\n",
            json!({"session_id": id, "ts": LATE / 1000, "text": "to codex"})
        )
    });
    sandbox.write("../home/.codex/history.jsonl", lines.concat());
    sandbox.write(
        format!("../home/.codex/sessions/2027/01/01/rollout-x-{id}.jsonl"),
        json!({"payload": {"cwd": "/app"}}).to_string(),
    );
    sync(&sandbox);
    sandbox.sh(&format!("rm -r ../home/.codex/sessions {FOLDER}/cache"));
    let projects = sandbox.json(&["prompts", "list"])["projects"].take();
    assert_eq!(
        [
            &projects[0]["prompts"],
            &projects[0]["sessions"],
            &projects[1]["project"]
        ],
        [&json!(2), &json!(2), &json!("unknown")]
    );
    assert_eq!(found(&sandbox, &["to", "--agent", "codex"]).len(), 2);
}
