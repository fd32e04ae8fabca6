//! `cargo bench [NAME…]`: each path beside this machine's floor for it, from the same run.

mod delivery;
mod everything;
mod floor;
mod history;
mod load;
mod measure;
mod memory;
mod models;
mod prompts;
mod records;
mod release;
mod rivals;
mod start;
mod tree;

use std::process::Command;

const SECTIONS: &[(&str, fn())] = &[
    ("delivery", delivery::run),
    ("start", start::run),
    ("memory", memory::run),
    ("models", models::run),
    ("release", release::run),
    ("tree", tree::run),
    ("records", records::run),
    ("prompts", prompts::run),
    ("load", load::run),
    ("history", history::run),
    ("everything", everything::run),
];

fn main() {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    if arguments.first().is_some_and(|first| first == floor::RELAY) {
        return floor::relay(arguments.get(1));
    }
    build_as_installed();
    for &(name, run) in SECTIONS {
        if arguments.is_empty() || arguments.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            run();
        }
    }
}

/// `cargo bench` builds the programs with the features that the tests' libraries turn on, such as Unicode tables, which
/// make them larger and slower to start. This puts the programs that users get in their place.
fn build_as_installed() {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--locked", "--package", "kah"]);
    build.current_dir(env!("CARGO_MANIFEST_DIR"));
    assert!(build.status().unwrap().success(), "the build failed");
}
