//! Parts of the rules by which a client's window is read.

use kah_proto::{ScreenPart, ScreenRules, ScreenSign};

/// A line drawn across the window.
const RULE: &str = "^──(.*─)?$";

pub fn sign(part: ScreenPart, pattern: &str, reason: &str) -> ScreenSign {
    ScreenSign {
        part,
        pattern: pattern.into(),
        reason: reason.into(),
    }
}

/// In this mode the box holds a shell command, and starts with `!` in place of the prompt.
pub fn shell_mode() -> ScreenSign {
    sign(ScreenPart::Box, "^!", "it is in `!` mode")
}

/// An input box between two rules, which starts with `prompt` and a space.
pub fn box_between_rules(prompt: char) -> ScreenRules {
    ScreenRules {
        box_top: RULE.into(),
        box_bottom: RULE.into(),
        prompt: format!("^{prompt}"),
        prompt_gap: 1,
        ..ScreenRules::default()
    }
}
