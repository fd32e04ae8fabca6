//! Conventions of the command line, the demo, and the generated reference.

use crate::prelude::*;

#[test]
fn the_demo_shows_a_review_round_a_blocked_edit_a_deleted_test_and_both_approvals() {
    let sandbox = sandbox!();
    let shown = sandbox.ok(&["demo", "--yes"]);
    let mut rest = shown.as_str();
    for part in [
        "stand-in",
        "refused, tree_changed",
        "submit_design_review → design_draft",
        "task approve",
        "AC1 failed, as it should before the work",
        "1 passed  (before the work it passed: 2 passed)",
        "Test files were deleted or shrank",
        "submit_validation → implementing",
        "task complete",
        "completed",
    ] {
        rest = &rest[rest
            .find(part)
            .unwrap_or_else(|| panic!("no {part:?} in order in:\n{shown}"))..];
    }
    assert_eq!(sandbox.sh("cd ..; find home project tmp -mindepth 1"), "");
}

#[test]
fn refusals_exit_with_1_and_usage_errors_with_2() {
    let sandbox = project();
    let refused = sandbox.run(&["task", "approve"]);
    assert_eq!((refused.code, refused.stdout.as_str()), (Some(1), ""));
    assert!(
        refused
            .stderr
            .starts_with("error[no_task]: Slot `default` has no active task.\nhint: "),
        "{refused:?}"
    );
    assert_eq!(
        sandbox.run(&["task", "create", "--title", "t"]).code,
        Some(2)
    );
    assert_eq!(
        Ran::of(sandbox.command("kah").args(["task", "list"])).succeeded(),
        sandbox.ok(&["task", "list"])
    );
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = project();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox
        .kahctl(&["task", "list"])
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), output.stderr.as_slice()),
        (Some(0), &[][..])
    );
}

#[test]
fn korean_columns_align() {
    let sandbox = project();
    for slot in ["검색", "abcd"] {
        sandbox.ok(&[&CREATE_TASK[..], &["--slot", slot]].concat());
    }
    let list = sandbox.ok(&["task", "list"]);
    assert!(
        list.contains("  검색  discovery") && list.contains("  abcd  discovery"),
        "{list}"
    );
}

#[test]
fn a_brief_is_read_as_people_save_it() {
    let sandbox = project();
    let create = |bytes: &[u8]| {
        Ran::with_input(
            &mut sandbox.kahctl(&[
                "--json",
                "task",
                "create",
                "--type",
                "greenfield",
                "--title",
                "t",
                "--brief",
                "-",
            ]),
            bytes,
        )
    };
    assert!(says(
        &create(b"\xbe\xc8\xb3\xe7").refusal("invalid_input")["message"],
        "UTF-8"
    ));
    create(&vec![b'x'; (8 << 20) + 1]).refusal("too_large");
    for saved in [
        &b"\xef\xbb\xbf\xec\x95\x88\r\n"[..],
        b"\xff\xfe\x48\xc5\r\0\n\0",
    ] {
        let created: Value = serde_json::from_str(&create(saved).succeeded()).unwrap();
        assert_eq!(
            sandbox.read(created["task"]["artifacts"][0]["path"].as_str().unwrap()),
            "안\r\n"
        );
        sandbox.ok(&["task", "cancel"]);
    }
}

/// Run with `UPDATE_DOCS=1` to write the page anew.
#[test]
fn the_command_reference_is_current() {
    fn describe(sandbox: &Sandbox, path: &[&str], page: &mut String) {
        let help = sandbox.ok(&[path, &["-h"]].concat());
        let shown = help
            .lines()
            .filter(|line| !line.contains("Print help") && !line.starts_with("  help "));
        let shown: Vec<_> = shown
            .filter(|line| path.is_empty() || !line.contains("Report as JSON"))
            .collect();
        let shown = shown.join("\n");
        let level = if path.len() < 2 { "##" } else { "###" };
        let title = [&["kahctl"], path].concat().join(" ");
        *page += &format!(
            "\n{level} {title}\n\n```text\n{}\n```\n",
            shown.trim_end().trim_end_matches("Options:").trim_end()
        );
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        for name in listed
            .filter(|line| !line.starts_with("   "))
            .filter_map(|line| line.split_whitespace().next())
        {
            if name != "help" {
                describe(sandbox, &[path, &[name]].concat(), page);
            }
        }
    }
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
    let present = std::fs::read_to_string(file).unwrap();
    let marker =
        "<!-- Generated from the help texts: UPDATE_DOCS=1 cargo test --test e2e reference -->\n";
    let mut page = present[..present.find(marker).unwrap() + marker.len()].to_owned();
    describe(&sandbox!(), &[], &mut page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(file, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "docs/commands.md is out of date"
    );
}

#[test]
fn the_demo_clears_away_after_a_reader_that_has_gone() {
    let sandbox = sandbox!();
    assert!(
        sandbox
            .kahctl(&["demo", "--yes"])
            .stdout(std::io::pipe().unwrap().1)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(sandbox.sh("ls ../tmp"), "");
}
