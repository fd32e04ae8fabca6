//! `kahctl ui`: serves the local page, and prints links to it.

use std::process::ExitCode;

use clap::Args;
use kah_proto::home::Home;
use kah_proto::{Policy, Request, Result};

use crate::daemon::Daemon;
use crate::output::{Format, is_interactive, json_text};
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
    if let Ok(mut daemon) = Daemon::here() {
        let _ = daemon.call::<Policy>(Request::Policy);
    }
    let (site, listener) = Site::bind(arguments.port)?;
    let link = print_new_link(&site, format);
    if is_interactive() && !arguments.no_open && !format.json {
        open_browser(&Home::from_env()?, &link);
    }
    let thread_site = site.clone();
    std::thread::spawn(move || {
        for _ in std::io::stdin().lines().map_while(Result::ok) {
            print_new_link(&thread_site, format);
        }
    });
    site.serve(listener)?;
    Ok(ExitCode::SUCCESS)
}

fn print_new_link(site: &Site, format: Format) -> String {
    let link = site.access.new_link();
    if format.json {
        let report = serde_json::json!({"url": link});
        say!("{}", json_text(&report, false));
    } else {
        say!("{link}\nThe link works once. Press Enter for another, or Ctrl-C to stop.");
    }
    link
}

/// The link goes through a private file, because other users can read a command line.
/// A failure is not reported, because the link is on screen.
fn open_browser(home: &Home, link: &str) {
    if !has_desktop() {
        return;
    }
    let file = home.folder().join("ui.html");
    let page = format!("<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={link}\">");
    if std::fs::write(&file, page).is_ok() {
        let _ = open::that_detached(&file);
    }
}

/// Whether a browser would open in front of the user.
fn has_desktop() -> bool {
    let is_set = |name| std::env::var_os(name).is_some();
    if is_set("SSH_CONNECTION") {
        return false;
    }
    !cfg!(target_os = "linux") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}
