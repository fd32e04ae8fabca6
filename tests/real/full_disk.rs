//! A file system that really is full. Mounting one needs a namespace of the test's own.

use kah_testkit::{Pair, Ran, sandbox};

#[test]
fn a_task_can_be_cancelled_on_a_full_disk() {
    // SAFETY: `unshare` has no memory effects.
    assert_eq!(
        unsafe { libc::unshare(libc::CLONE_NEWNS) },
        0,
        "run this suite as root or under `unshare -r`"
    );
    let sandbox = sandbox!();
    sandbox.sh("mount --make-rprivate /; mount -t tmpfs -o size=4m full \"$PWD\"");
    let pair = Pair::new(sandbox.initialised()).advance_to("implementing");
    pair.sh("cat /dev/zero > filler 2>/dev/null || true");
    pair.refused(&["task", "pause"], "io_error");

    assert_eq!(pair.json(&["task", "cancel"])["task"]["state"], "cancelled");
    pair.sh("cat /dev/zero >> filler 2>/dev/null || true");
    pair.kill_daemon();
    assert_eq!(pair.task()["state"], "cancelled");
    Ran::of(
        pair.command("umount")
            .arg("--lazy")
            .arg(&pair.project)
            .current_dir(&pair.root),
    )
    .succeeded();
}
