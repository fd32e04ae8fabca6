//! `cargo run --example man FOLDER` writes the manual pages.

use clap::CommandFactory;

fn main() -> std::io::Result<()> {
    let folder = std::env::args_os()
        .nth(1)
        .ok_or_else(|| std::io::Error::other("name the folder for the pages"))?;
    [kahctl::Cli::command(), kahd::Arguments::command()]
        .into_iter()
        .try_for_each(|program| clap_mangen::generate_to(program, &folder))
}
