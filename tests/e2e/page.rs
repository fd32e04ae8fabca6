//! Who `kahctl ui` lets in, and what it lets through. The page itself is tested in a browser.

use crate::prelude::*;

#[test]
fn only_the_links_first_user_gets_in_and_only_from_the_page() {
    let sandbox = project();
    let page = Page::start(&sandbox);
    assert!(page.host.starts_with("127.0.0.1:"));
    for head in [
        "GET /api/overview",
        &format!("GET /api/overview\nAuthorization: Bearer {}", page.token()),
        "POST /api/decide",
        "POST /session",
    ] {
        assert_eq!(page.send(head, "").0, 401, "{head}");
    }
    assert_eq!(
        page.send("POST /session\nOrigin: http://127.0.0.1:1", page.token())
            .0,
        403
    );
    let credential = page.sign_in();
    assert_eq!(page.send("POST /session", page.token()).0, 401);
    let (status, head, _) = page.send(
        &format!(
            "GET /api/overview\n{credential}\nOrigin: http://{}",
            page.host
        ),
        "",
    );
    assert!(
        status == 200
            && head.contains("default-src 'none'")
            && !head.to_lowercase().contains("cookie"),
        "{head}"
    );
    let rebound = format!(
        "Host: {}",
        page.host.replace("127.0.0.1", "rebound.example")
    );
    for foreign in [
        &rebound,
        "Host: 127.0.0.1:1",
        "Origin: http://127.0.0.1:1",
        "Origin: null",
        "Origin: https://example.com",
    ] {
        for path in ["/", "/api/overview"] {
            assert_eq!(
                page.send(&format!("GET {path}\n{credential}\n{foreign}"), "")
                    .0,
                403,
                "{foreign}"
            );
        }
    }
}

#[test]
fn a_decision_on_what_is_no_longer_there_is_refused() {
    let pair = task_in("awaiting_approval");
    let (page, old) = (Page::start(&pair), pair.task()["design_hash"].take());
    let head = format!(
        "POST /api/decide?project={}&id={}\n{}",
        pair.project.display(),
        pair.id,
        page.sign_in()
    );
    let decide = |decision: Value| {
        serde_json::from_str::<Value>(&page.send(&head, &decision.to_string()).2).unwrap()
    };
    pair.sh("EDITOR='echo More. >>' kahctl task edit risks; kahctl task skip --reason r");
    for hash in [old, Null, json!("")] {
        assert_eq!(
            decide(json!({"choice": "approve", "hash": hash}))["code"],
            "stale_design"
        );
    }
    let hash = pair.task()["design_hash"].take();
    pair.write("unseen", "");
    assert_eq!(
        decide(json!({"choice": "approve", "hash": hash}))["code"],
        "tree_changed"
    );
    pair.ok(&["task", "restore"]);
    assert_eq!(
        decide(json!({"choice": "approve", "hash": hash}))["task"]["state"],
        "approved"
    );

    let pair = pair.advance_to("awaiting_completion_approval");
    let shown = pair.json(&["task", "review"])["tree_hash"].take();
    pair.sh("echo more > src/more; kahctl task accept-changes");
    let _pair = pair.advance_to("awaiting_completion_approval");
    assert_eq!(
        decide(json!({"choice": "complete", "hash": hash, "tree_hash": shown}))["code"],
        "stale_design"
    );
}

#[test]
fn the_page_shows_no_verdict_for_a_tree_that_has_changed() {
    let pair = task_in("awaiting_completion_approval");
    let page = Page::start(&pair);
    let request = format!(
        "GET /api/task?project={}\n{}",
        pair.project.display(),
        page.sign_in()
    );
    assert!(page.send(&request, "").2.contains("\"met\":true"));
    pair.write("src/lib.txt", "edited");
    let shown = page.send(&request, "").2;
    assert!(
        shown.contains("\"verdict_is_stale\":true") && !shown.contains("\"met\""),
        "{shown}"
    );
}
