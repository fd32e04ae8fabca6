//! The official TypeScript MCP SDK as the client.

use kah_testkit::{Ran, sandbox};

use crate::rig::here;

#[test]
fn the_sdk_client_drives_both_shims_through_a_task() {
    let sandbox = sandbox!().initialised();
    Ran::of(sandbox.command("node").arg(here("node/task.mjs"))).succeeded();
    assert_eq!(
        sandbox.json(&["task", "list"])["tasks"][0]["state"],
        "completed"
    );
}

#[test]
fn a_client_that_offers_sampling_replies_in_the_background() {
    let sandbox = sandbox!().initialised();
    sandbox.ok(&["init", "--fable5"]);
    Ran::of(sandbox.command("node").arg(here("node/sampling.mjs"))).succeeded();
}
