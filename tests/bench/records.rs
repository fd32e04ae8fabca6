//! Records and reports of trees with much in them that Git does not hold. Each is timed at two sizes, while a hook
//! keeps asking the same project.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kah_testkit::{Pair, Sandbox, sandbox};
use serde_json::json;

use crate::floor::run_time;
use crate::measure::{figure, ms, percentile, ratio, timed};

const ROUNDS: usize = 3;

/// How long the work took, and the slowest hook meanwhile.
#[derive(Clone, Copy)]
struct Timing {
    work: Duration,
    slowest_hook: Duration,
}

fn hook_time(sandbox: &Sandbox) -> Duration {
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "/elsewhere"}});
    run_time(
        &mut sandbox.kahctl(&["hook", "--agent", "claude"]),
        event.to_string().as_bytes(),
    )
}

fn beside_hooks<T>(sandbox: &Sandbox, work: impl FnOnce() -> T) -> Timing {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let hooks = scope.spawn(|| {
            let mut slowest = hook_time(sandbox);
            while !is_done.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(10));
                slowest = slowest.max(hook_time(sandbox));
            }
            slowest
        });
        let work = timed(work);
        is_done.store(true, Ordering::Relaxed);
        Timing {
            work,
            slowest_hook: hooks.join().unwrap(),
        }
    })
}

/// Files of about 4 KB, a hundred to a folder. They are synced, so that no timing pays for writing them.
fn fill(sandbox: &Sandbox, folder: &str, count: usize, word: &str) {
    for number in 0..count {
        sandbox.write(
            format!("{folder}/{}/{number}.js", number / 100),
            format!("// {word} line of {number:020}\n").repeat(110),
        );
    }
    sandbox.sh("sync");
}

fn create(sandbox: &Sandbox) -> Timing {
    beside_hooks(sandbox, || sandbox.ok(&kah_testkit::CREATE_TASK))
}

fn report(pair: &mut Pair) -> Timing {
    pair.write("src/lib.txt", "one\ntwo\nthree\n");
    let Pair { codex, sandbox, .. } = pair;
    let timing = beside_hooks(sandbox, || {
        codex.ok("report_implementation", json!({"report": "Done."}))
    });
    assert!(pair.patch().contains("+three\n"));
    timing
}

fn unignored_files(count: usize) -> Vec<Timing> {
    let sandbox = sandbox!().initialised();
    fill(&sandbox, "vendor", count, "old");
    let record = create(&sandbox);
    sandbox.sh("kahctl task cancel; rm -r vendor");
    let mut pair = Pair::new(sandbox).advance_to("implementing");
    fill(&pair, "vendor", count, "new");
    vec![record, report(&mut pair)]
}

/// The check only moves a prepared folder into place, so nearly all of the time is kah's.
fn files_from_a_check(count: usize) -> Vec<Timing> {
    let mut pair = Pair::new(sandbox!().initialised());
    pair.design["acceptance_criteria"][0]["check"] =
        "if test -e ../next; then test ! -e out || mv out ../last; mv ../next out; fi".into();
    let mut pair = pair.advance_to("awaiting_validation");
    let verify = |word| {
        fill(&pair, "../next", count, word);
        beside_hooks(&pair, || pair.ok(&["task", "verify"]))
    };
    let mut timings = vec![verify("one"), verify("two")];
    pair.ok(&[
        "task",
        "request-changes",
        "--implementation",
        "--reason",
        "r",
    ]);
    timings.push(report(&mut pair));
    timings
}

fn sparse_data(mebibytes: usize) -> Vec<Timing> {
    let sandbox = sandbox!().initialised();
    sandbox.sh("mkdir data");
    for number in 0..mebibytes / 100 {
        std::fs::File::create(sandbox.project.join(format!("data/{number}")))
            .unwrap()
            .set_len(100 << 20)
            .unwrap();
    }
    std::thread::sleep(Duration::from_millis(50));
    let record = create(&sandbox);
    let mut pair = Pair::without_task(sandbox);
    pair.id = pair.json(&["task", "status"])["task"]["id"]
        .as_str()
        .unwrap()
        .into();
    vec![record, report(&mut pair.advance_to("implementing"))]
}

/// Times `scenario` at `size` and at ten times that. It gives a timing for each of `names`.
fn compare(names: &[&str], unit: &str, size: usize, scenario: fn(usize) -> Vec<Timing>) {
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| [scenario(size), scenario(10 * size)])
        .collect();
    for (place, name) in names.iter().enumerate() {
        let median = |side: usize| {
            percentile(
                &mut Vec::from_iter(rounds.iter().map(|round| round[side][place].work)),
                50,
            )
        };
        ratio(
            &format!("{name}, {} {unit}", 10 * size),
            median(1),
            (&format!("{size} {unit}"), median(0)),
            Some(12.0),
        );
        let slowest = rounds
            .iter()
            .map(|round| round[1][place].slowest_hook)
            .max()
            .unwrap();
        figure("  the slowest hook meanwhile", ms(slowest), "");
    }
}

pub fn run() {
    compare(
        &["first record", "report"],
        "unignored files",
        3000,
        unignored_files,
    );
    compare(
        &[
            "verify that creates",
            "verify that rewrites",
            "report after that",
        ],
        "files",
        4000,
        files_from_a_check,
    );
    compare(
        &["first record", "report"],
        "MiB of sparse data",
        500,
        sparse_data,
    );
}
