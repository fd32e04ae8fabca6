use std::ffi::CString;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

use kah_testkit::{Pair, Sandbox, passing, sandbox};
use serde_json::Value;

use crate::floor::run_time;
use crate::measure::{figure, ms, race, ratio, timed};

/// A repository of `count` files of 1 to 8 KB, twenty to a folder and three folders deep.
pub fn repository(count: usize, committed: bool) -> Sandbox {
    let sandbox = sandbox!().initialised();
    for number in 0..count {
        let path = format!(
            "packages/p{}/module{}/file{number}.rs",
            number / 1000,
            number / 20 % 50
        );
        sandbox.write(
            path,
            format!("// line of file {number:09}\n").repeat(40 + number * 7 % 280),
        );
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

/// The floor of a tree check: one `stat` for each file of [`repository`], through its open folder, on every core.
fn stat_each(sandbox: &Sandbox, count: usize) {
    let threads = std::thread::available_parallelism().unwrap().get();
    let stat_folder = |first: usize| {
        let path = sandbox.project.join(format!(
            "packages/p{}/module{}",
            first / 1000,
            first / 20 % 50
        ));
        let folder = std::fs::File::open(path).unwrap();
        for number in first..first + 20 {
            let name = CString::new(format!("file{number}.rs")).unwrap();
            let mut status = MaybeUninit::uninit();
            // SAFETY: the name and the buffer outlive the call.
            let result =
                unsafe { libc::fstatat(folder.as_raw_fd(), name.as_ptr(), status.as_mut_ptr(), 0) };
            assert_eq!(result, 0);
        }
    };
    std::thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || {
                (20 * thread..count)
                    .step_by(20 * threads)
                    .for_each(stat_folder)
            });
        }
    });
}

pub fn run() {
    for (count, committed) in [(500, true), (50_000, true), (50_000, false)] {
        let mut pair = Pair::without_task(repository(count, committed));
        let files = format!(
            "{count} {} files",
            if committed { "committed" } else { "untracked" }
        );
        let taken = timed(|| pair.create_task());
        let kib = |path: &str| {
            pair.sh(&format!("du -sk {path}"))
                .split_whitespace()
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap()
        };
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
        let Pair {
            claude, sandbox, ..
        } = &mut pair;
        let mut check = || timed(|| claude.refused("begin_design", Value::Null, "tree_changed"));
        let mut git_status =
            || run_time(sandbox.command("git").args(["status", "--porcelain"]), b"");
        let times = race(
            20,
            &mut [&mut check, &mut git_status, &mut || {
                timed(|| stat_each(sandbox, count))
            }],
        );
        ratio(
            &format!("tree check, {files}"),
            times[0],
            ("git status", times[1]),
            (count > 500).then_some(0.5),
        );
        ratio(
            "  the same",
            times[0],
            ("a stat of each file", times[2]),
            None,
        );

        // Finished work is also compared under Git's present rules and index.
        pair.write(".env", "ignored");
        pair.ok(&["task", "accept-changes"]);
        let mut pair = pair.advance_to("awaiting_validation");
        pair.write("packages/p0/module0/file0.rs", "edited again");
        let Pair {
            claude, sandbox, ..
        } = &mut pair;
        let mut check = || timed(|| claude.refused("submit_validation", passing(), "tree_changed"));
        let times = race(
            20,
            &mut [&mut check, &mut || {
                run_time(sandbox.command("git").args(["status", "--porcelain"]), b"")
            }],
        );
        ratio(
            &format!("tree check of a verdict, {files}"),
            times[0],
            ("git status", times[1]),
            (count > 500).then_some(0.5),
        );
    }
}
