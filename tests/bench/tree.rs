use kah_testkit::{Pair, Sandbox, passing, sandbox};
use serde_json::Value;

use crate::floor::run_time;
use crate::measure::{figure, ms, race, ratio, timed};

/// A repository of `count` files of 1 to 8 KB, twenty to a folder and three folders deep.
pub fn repository(count: usize, committed: bool) -> Sandbox {
    let sandbox = sandbox!().initialised();
    for number in 0..count {
        let path = format!("packages/p{}/module{}/file{number}.rs", number / 1000, number / 20 % 50);
        sandbox.write(path, format!("// line of file {number:09}\n").repeat(40 + number * 7 % 280));
    }
    if committed {
        sandbox.git("config gc.auto 0");
        sandbox.commit();
        sandbox.git("gc -q");
    }
    // Git, like kah, reads a file again while its time is too recent to trust.
    std::thread::sleep(std::time::Duration::from_secs(2));
    sandbox.git("status --porcelain");
    sandbox
}

pub fn run() {
    for (count, committed) in [(500, true), (50_000, true), (50_000, false)] {
        let mut pair = Pair::without_task(repository(count, committed));
        let files = format!("{count} {} files", if committed { "committed" } else { "untracked" });
        let taken = timed(|| pair.create_task());
        let kib =
            |path: &str| pair.sh(&format!("du -sk {path}")).split_whitespace().next().unwrap().parse::<f64>().unwrap();
        let disk = format!(
            "{:.1} MiB on disk, for a tree of {:.0} MiB",
            kib(".bridge/active") / 1024.0,
            kib("packages") / 1024.0
        );
        figure(&format!("first record, {files}"), ms(taken), &disk);
        if !committed {
            continue;
        }
        pair.write("packages/p0/module0/file0.rs", "edited");
        let Pair { claude, sandbox, .. } = &mut pair;
        let mut check = || timed(|| claude.refused("begin_design", Value::Null, "tree_changed"));
        let times =
            race(20, &mut [&mut check, &mut || run_time(sandbox.command("git").args(["status", "--porcelain"]), b"")]);
        ratio(&format!("tree check, {files}"), times[0], ("git status", times[1]), (count > 500).then_some(0.5));

        // Finished work is also compared under Git's present rules and index.
        pair.write(".env", "ignored");
        pair.ok(&["task", "accept-changes"]);
        let mut pair = pair.advance_to("awaiting_validation");
        pair.write("packages/p0/module0/file0.rs", "edited again");
        let Pair { claude, sandbox, .. } = &mut pair;
        let mut check = || timed(|| claude.refused("submit_validation", passing(), "tree_changed"));
        let times =
            race(20, &mut [&mut check, &mut || run_time(sandbox.command("git").args(["status", "--porcelain"]), b"")]);
        ratio(
            &format!("tree check of a verdict, {files}"),
            times[0],
            ("git status", times[1]),
            (count > 500).then_some(0.5),
        );
    }
}
