use crate::prelude::*;

#[test]
fn long_text_travels_whole_as_an_attachment() {
    let mut pair = chat();
    let inline = "한".repeat(10_000);
    pair.claude.send(&inline);
    assert_eq!(pair.codex.read_texts(), [inline]);
    // Too many characters, and few enough characters that make too many bytes.
    for text in ["한".repeat(10_001), "😀".repeat(9000), "\u{1}".repeat(6000)] {
        pair.claude.send(&text);
        let result = pair.codex.ok("check_messages", Null);
        let path = result["required_attachment_paths"][0].as_str().unwrap();
        let expected = json!([{"kind": "oversized-message", "path": path, "required": true, "char_count": text.chars().count()}]);
        assert_eq!(
            (
                &result["messages"][0]["attachments"],
                &result["has_required_attachments"]
            ),
            (&expected, &json!(true))
        );
        assert!(says(&result["messages"][0]["content"], path));
        assert_eq!(pair.read(path), text);
    }
}

#[test]
fn a_file_is_copied_when_it_is_sent() {
    let mut pair = chat();
    pair.write("docs/설계 $(x).md", "처음");
    pair.write("build/kept.txt", "tracked, though ignored");
    pair.git("add -f build/kept.txt");
    let files = json!([
        "docs/설계 $(x).md",
        pair.project.join("build/kept.txt"),
        ".bridge/workflow.json"
    ]);
    pair.claude
        .ok("send_message", json!({"text": "see", "attachments": files}));
    pair.write("docs/설계 $(x).md", "나중");
    let attachment = &pair.codex.read_all()[0]["attachments"][0];
    assert_eq!(
        (
            pair.read(attachment["path"].as_str().unwrap()).as_str(),
            &attachment["char_count"]
        ),
        ("처음", &json!(2))
    );
    assert!(!says(&attachment["path"], "$"));
}

#[test]
fn attaching_is_no_way_round_read_rules() {
    let mut pair = chat();
    for path in [".env", "build/out.txt", "../outside.txt"] {
        pair.write(path, "secret");
    }
    pair.sh(
        "ln -s .env innocent; ln -s ../outside.txt out; ln -s ../.env .bridge/link; mkfifo pipe",
    );
    for path in [
        ".env",
        "build/out.txt",
        "innocent",
        "out",
        "../outside.txt",
        ".bridge/link",
        ".git/config",
        "src",
        "pipe",
        "absent",
    ] {
        pair.claude.refused(
            "send_message",
            json!({"text": "see", "attachments": ["src/lib.txt", path]}),
            "invalid_input",
        );
    }
    std::fs::File::create(pair.project.join("huge"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    pair.claude.refused(
        "send_message",
        json!({"text": "see", "attachments": ["huge"]}),
        "too_large",
    );
    assert!(pair.codex.read_all().is_empty());
    assert_eq!(pair.sh("find .bridge/payloads -type f"), "");
}
