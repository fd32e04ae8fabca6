use std::process::ExitCode;

use clap::Args;
use kah_proto::home::Home;
use kah_proto::{Request, Result};

use crate::daemon::Daemon;
use crate::output::{Format, is_interactive, json_text};
use crate::project::Hints;
use crate::ui::Site;

#[derive(Args)]
pub struct Arguments {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    Daemon::new(None)?.call::<()>(Request::RequireUser {
        command: "ui".into(),
        during_task: false,
    })?;
    // A project that has been moved joins the daemon's list when it is first used.
    let _ = Hints::from_env()
        .project()
        .and_then(|project| Daemon::new(Some(project))?.call::<kah_proto::Policy>(Request::Policy));
    let (site, listener) = Site::bind(arguments.port)?;
    let linking = site.clone();
    let new_link = move || {
        let link = linking.access.new_link();
        match format.json {
            true => say!("{}", json_text(&serde_json::json!({"url": link}), false)),
            false => {
                say!("{link}\nThe link works once. Press Enter for another, or Ctrl-C to stop.")
            }
        }
        link
    };
    let link = new_link();
    if is_interactive() && !arguments.no_open && !format.json {
        open_browser(&Home::from_env()?, &link);
    }
    std::thread::spawn(move || {
        std::io::stdin()
            .lines()
            .map_while(Result::ok)
            .for_each(|_| drop(new_link()))
    });
    site.serve(listener).map(|()| ExitCode::SUCCESS)
}

/// By way of a private file, because other users can read a command line. If it fails, the link is on screen.
fn open_browser(home: &Home, link: &str) {
    let has_desktop = !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| std::env::var_os(name).is_some());
    let (file, page) = (
        home.folder().join("ui.html"),
        format!("<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={link}\">"),
    );
    if has_desktop && std::env::var_os("SSH_CONNECTION").is_none() {
        let _ = std::fs::write(&file, page).and_then(|()| open::that_detached(&file));
    }
}
