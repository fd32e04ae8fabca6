//! Reading Codex's window.

use super::screen::{Screen, Showing};

const BRAILLE: std::ops::RangeInclusive<char> = '\u{2800}'..='\u{28ff}';

/// The title says whether it is busy or in an approval dialog.
pub fn showing(screen: &Screen) -> Showing {
    match screen.input_box('›') {
        _ if screen.title.contains("Action Required") => Showing::Other("a dialog is open"),
        _ if screen.title.starts_with(|c| BRAILLE.contains(&c)) => Showing::Other("it is busy"),
        // The box is drawn before Codex takes input. The footer names the model and the folder once it does.
        (Showing::Input(_), footer)
            if !footer.iter().any(|line| {
                line.contains(" · /") || line.contains(" · ~") || line.contains(":\\")
            }) =>
        {
            Showing::Other("it is starting, or a menu is open")
        }
        (showing, _) => showing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shows(title: &str, body: &str, x: usize) -> Showing {
        let mut screen = Screen::new(title, x, 2);
        screen.read(&format!(
            "› an earlier prompt\n───\n{body}\n───\n  GPT · /project\n"
        ));
        showing(&screen)
    }

    #[test]
    fn only_an_idle_empty_box_reads_as_empty() {
        let empty = "\x1b[1m›\x1b[0m \x1b[2mAsk Codex to do anything\x1b[0m";
        assert_eq!(shows("a | b", empty, 2), Showing::Input(String::new()));
        assert_eq!(shows("a | b", "› draft", 2), Showing::Input("draft".into()));
        for (title, body) in [
            ("⠋ a | b", empty),
            ("[ ! ] Action Required | b", empty),
            ("a", "! ls"),
            ("a", "›\n "),
        ] {
            assert!(
                matches!(shows(title, body, 2), Showing::Other(_)),
                "{title} {body}"
            );
        }
    }
}
