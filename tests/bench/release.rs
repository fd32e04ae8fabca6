//! This build beside an earlier one. `KAH_BENCH_RELEASE` is the path of its `kahctl`, with its `kahd` beside it.

use std::time::Duration;

use kah_testkit::{FakeClient, Pair, Sandbox, sandbox};

use crate::measure::{figure, race, ratio};
use crate::{delivery, memory, start};

const EARLIER: &str = "the earlier build";
const AIM: f64 = 1.1;

pub fn run() {
    let Ok(earlier) = std::env::var("KAH_BENCH_RELEASE") else {
        return println!("  not measured: KAH_BENCH_RELEASE is not set");
    };
    let sandboxes = || [sandbox!(), Sandbox::new(&earlier, "home", "project")].map(with_copies);

    let mut pairs = sandboxes().map(Pair::without_task);
    if let [Some(ours), Some(theirs)] = pairs.each_mut().map(memory::after_1000_messages) {
        let times = ours / theirs;
        let remark = format!("{times:.2}× {EARLIER} ({theirs:.1} MiB), aim ≤ {AIM}×");
        figure(memory::AFTER_MESSAGES, format!("{ours:.1} MiB"), &remark);
    }
    let text = "x".repeat(200);
    compare("send until a blocked wait returns", 1000, pairs, |pair| {
        delivery::deliver(&mut pair.claude, &mut pair.codex, &text)
    });

    let with_tasks = || sandboxes().map(Pair::new);
    compare("shim start to tools/list", 300, with_tasks(), |pair| {
        start::shim_to_tools(pair)
    });
    let name = "with no daemon, to the first send's result";
    compare(name, 100, sandboxes(), |sandbox| start::cold_send(sandbox));

    let event = start::edit_event(100);
    let with_clients = with_tasks().map(|pair| {
        let mut claude = FakeClient::start(&pair, "claude");
        claude.read_all();
        (claude, pair)
    });
    compare("hook, a small edit", 500, with_clients, |(claude, pair)| {
        start::hook(pair, claude, &event)
    });
}

/// How many of a program's pages Linux maps at a time depends on how its file came into the cache. That moves the memory
/// of one and the same build by a tenth, so both builds are run from fresh copies.
fn with_copies(mut sandbox: Sandbox) -> Sandbox {
    let folder = sandbox.root.join("bin");
    for name in ["kahctl", "kahd"] {
        std::fs::copy(sandbox.kahctl.with_file_name(name), folder.join(name)).unwrap();
    }
    sandbox.kahctl = folder.join("kahctl");
    sandbox.initialised()
}

/// `builds` has what `measure` needs of this build, and then of the earlier one.
fn compare<T>(name: &str, rounds: usize, builds: [T; 2], measure: impl Fn(&mut T) -> Duration) {
    let [mut ours, mut theirs] = builds;
    let times = race(
        rounds,
        &mut [&mut || measure(&mut ours), &mut || measure(&mut theirs)],
    );
    ratio(name, times[0], (EARLIER, times[1]), Some(AIM));
}
