//! Reading Claude Code's window.

use kah_proto::{Pane, Presence};

use super::screen::{Screen, Showing};

/// What Claude itself says of its state, which unlike its hooks also knows about Esc and menus.
pub fn presence(pane: &Pane) -> Option<Presence> {
    let status: serde_json::Value =
        serde_json::from_slice(&std::fs::read(pane.status_file.as_ref()?).ok()?).ok()?;
    match status["status"].as_str()? {
        "idle" => Some(Presence::Idle),
        "waiting" => Some(Presence::InDialog),
        _ => Some(Presence::Busy),
    }
}

pub fn showing(screen: &Screen) -> Showing {
    let (showing, footer) = screen.input_box('❯');
    let footer_has = |words| footer.iter().any(|line| line.contains(words));
    match showing {
        _ if footer_has("esc to interrupt") => Showing::Other("it is busy"),
        _ if footer_has("-- NORMAL --") => Showing::Other("it is in vim's normal mode"),
        showing => showing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shows(body: &str, x: usize, y: usize) -> Showing {
        let mut screen = Screen::new("", x, y);
        screen.read(&format!(
            "earlier\n\x1b[38;5;2m─────\x1b[39m\n{body}\n─────\n  ? for shortcuts\n"
        ));
        showing(&screen)
    }

    #[test]
    fn only_an_empty_box_reads_as_empty() {
        assert_eq!(
            shows("❯\u{a0}\x1b[2mTry \"this\"\x1b[0m", 2, 2),
            Showing::Input(String::new())
        );
        assert_eq!(shows("❯\u{a0}초안", 2, 2), Showing::Input("초안".into()));
        assert_eq!(
            shows("❯\u{a0}\n  second line", 2, 2),
            Showing::Input("second line".into())
        );
        for (body, x, y) in [
            ("❯\u{a0} ", 3, 2),
            ("!\u{a0}", 2, 2),
            ("❯ 1. Yes\n  2. No", 0, 2),
            ("❯\u{a0}", 0, 4),
            ("❯\u{a0}", 0, 40),
        ] {
            assert!(matches!(shows(body, x, y), Showing::Other(_)), "{body}");
        }
    }
}
