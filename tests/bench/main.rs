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
    for &(name, run) in SECTIONS {
        if arguments.is_empty() || arguments.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            run();
        }
    }
}
