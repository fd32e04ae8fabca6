//! Hooks and the status line start `kahctl` all the time, and most of such a run is the dynamic loader's.

fn main() {
    println!("cargo::rerun-if-changed=packaging/build.rs");
    let is = |name: &str, value: &str| {
        std::env::var(name).is_ok_and(|found| found.split(',').any(|part| part == value))
    };
    if is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
        && !is("CARGO_CFG_TARGET_FEATURE", "crt-static")
    {
        // The unwinder is linked in, which leaves one library less to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        // At a fixed address nothing is relocated. The daemon, which has C code and starts once, stays movable.
        ["kahctl", "kah"]
            .iter()
            .for_each(|program| println!("cargo::rustc-link-arg-bin={program}=-no-pie"));
    }
}
