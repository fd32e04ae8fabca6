//! How to read Gemini CLI's window.

use kah_proto::{ScreenPart, ScreenRules};

use crate::clients::common::screen::sign;

pub fn rules() -> ScreenRules {
    ScreenRules {
        // The edges are half blocks, lines or blank, depending on how many colours the terminal has.
        box_top: "^(▄+|─+)?$".into(),
        box_bottom: "^(▀+|─+)?$".into(),
        // `*` stands for YOLO mode. With the last space, a draft that starts with blank lines is no empty box.
        prompt: "^ [>*] ".into(),
        placeholder: Some("^Type your message or @path/to/file$".into()),
        obstacles: vec![
            sign(ScreenPart::Title, "^✋", "a dialog is open"),
            // The box looks the same while it is busy.
            sign(ScreenPart::Title, "^[✦⏲]", "it is busy"),
            sign(ScreenPart::Box, "^ ! ", "it is in `!` mode"),
        ],
        // No hook runs after Esc or an error of the API, and the title knows of both.
        title_with_state: Some("^[◇✦✋⏲]".into()),
        enter_delay_ms: 60,
        ..ScreenRules::default()
    }
}
