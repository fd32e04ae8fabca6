//! How to read OpenCode's first screen, where there is no session yet for the plugin to wake.

use kah_proto::{ScreenPart, ScreenRules};

use crate::clients::common::screen::sign;

const EMPTY_LINE: &str = r"^\s*┃$";

pub fn rules() -> ScreenRules {
    ScreenRules {
        box_top: EMPTY_LINE.into(),
        box_bottom: EMPTY_LINE.into(),
        // The empty box of a later screen does not match, on purpose: a blank line in a draft looks the same.
        prompt: r"^\s*┃ {2}".into(),
        placeholder: Some(r#"^Ask anything… ".*"$"#.into()),
        obstacles: vec![
            sign(
                ScreenPart::Footer,
                "esc (again to )?interrupt",
                "it is busy",
            ),
            sign(ScreenPart::Footer, "exit shell mode", "it is in `!` mode"),
        ],
        // A dialog has the same edge as the box. Only the box has this line, with the agent and the model.
        ready_footer: Some(r"^\s*┃  \S.* · \S".into()),
        ..ScreenRules::default()
    }
}
