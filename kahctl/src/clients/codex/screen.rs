//! How to read Codex's window.

use kah_proto::{ScreenPart, ScreenRules};

use crate::clients::common::screen::{box_between_rules, shell_mode, sign};

/// A title that starts with a spinner, which is drawn in Braille.
const SPINNER: &str = "^[\u{2800}-\u{28ff}]";

pub fn rules() -> ScreenRules {
    ScreenRules {
        obstacles: vec![
            sign(ScreenPart::Title, "Action Required", "a dialog is open"),
            sign(ScreenPart::Title, SPINNER, "it is busy"),
            shell_mode(),
        ],
        // The box is drawn before Codex takes input. Once it does, the footer names the model and the folder.
        ready_footer: Some(r" · [/~]|:\\".into()),
        // Its title, where that reaches the pane, says all that its hooks do and is never out of date.
        title_with_state: Some(r" \| ".into()),
        ..box_between_rules('›')
    }
}

#[cfg(test)]
mod tests {
    use regex_lite::Regex;

    use super::*;

    fn matches(pattern: &str, line: &str) -> bool {
        Regex::new(pattern).unwrap().is_match(line)
    }

    #[test]
    fn the_patterns_fit_what_codex_draws() {
        let rules = rules();
        let ready = rules.ready_footer.unwrap();
        for footer in ["  GPT · /project", "  GPT · ~/a", r"  GPT · C:\a"] {
            assert!(matches(&ready, footer), "{footer}");
        }
        assert!(!matches(&ready, "  ? for shortcuts"));
        let title = rules.title_with_state.unwrap();
        assert!(matches(&title, "a | b") && !matches(&title, "a shell"));
        assert!(matches(SPINNER, "⠋ a | b") && !matches(SPINNER, "a | b"));
        assert!(matches(&rules.box_top, "── a name ──"));
        assert!(!matches(&rules.box_top, "── text"));
    }
}
