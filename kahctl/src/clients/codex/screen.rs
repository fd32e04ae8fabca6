//! How to read Codex's window.

use kah_proto::{ScreenPart, ScreenRules};
use toml_edit::{DocumentMut, Item};

use super::files;
use crate::clients::common::screen::{shell_mode, sign};

/// Codex draws its spinner in Braille, and the stars that move in a shaded input box.
const BRAILLE: &str = "[\u{2800}-\u{28ff}]";
/// The box has rules where Codex cannot learn the terminal's colours. Elsewhere it is shaded, between blank lines.
const EDGE: &str = "^(──(.*─)?)?$";
/// The keys that a question with an input box of its own lists below that box.
const KEYS_OF_QUESTION: &str = "(?i)esc to interrupt|enter (to )?(submit|confirm|select)";

pub fn rules() -> ScreenRules {
    let config = files::config().ok();
    let config = config.and_then(|path| std::fs::read_to_string(path).ok());
    rules_for(&config.unwrap_or_default())
}

/// The user can put anything in the footer, so nothing is required there.
fn rules_for(config: &str) -> ScreenRules {
    ScreenRules {
        box_top: EDGE.into(),
        box_bottom: EDGE.into(),
        prompt: "^›".into(),
        prompt_gap: 1,
        always_has_hint: true,
        decoration: Some(BRAILLE.into()),
        obstacles: vec![
            sign(ScreenPart::Title, "Action Required", "a dialog is open"),
            sign(ScreenPart::Title, BRAILLE, "it is busy"),
            sign(ScreenPart::Footer, KEYS_OF_QUESTION, "a dialog is open"),
            shell_mode(),
        ],
        // Its title, where that reaches the pane, says all that its hooks do and is never out of date.
        title_with_state: title_shows_activity(config).then(|| r" \| ".into()),
        ..ScreenRules::default()
    }
}

/// The user chooses the parts of the title too.
fn title_shows_activity(config: &str) -> bool {
    let config: DocumentMut = config.parse().unwrap_or_default();
    let chosen = config.get("tui").and_then(|tui| tui.get("terminal_title"));
    let Some(parts) = chosen.and_then(Item::as_array) else {
        return true;
    };
    let mut parts = parts.iter();
    parts.any(|part| matches!(part.as_str(), Some("activity" | "spinner")))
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
        let title = rules_for("").title_with_state.unwrap();
        assert!(matches(&title, "a | b") && !matches(&title, "a shell"));
        assert!(matches(BRAILLE, "⠋ a | b") && !matches(BRAILLE, "a | b"));
        assert!(matches(EDGE, "── a name ──") && matches(EDGE, ""));
        assert!(!matches(EDGE, "── text"));
    }

    #[test]
    fn a_title_without_the_activity_is_not_believed() {
        let is_believed = |parts: &str| {
            let config = format!("[tui]\nterminal_title = {parts}");
            rules_for(&config).title_with_state.is_some()
        };
        assert!(is_believed("['project', 'activity']"));
        assert!(!is_believed("['project', 'git-branch']"));
    }
}
