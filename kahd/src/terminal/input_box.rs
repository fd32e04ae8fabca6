//! Reading a client's window by the [`ScreenRules`] that its shim has sent.

use std::ops::Range;

use kah_proto::{Presence, ScreenPart, ScreenRules, StatusFile, WakeFailure};
use regex_lite::Regex;

use super::screen::Screen;

pub const DRAFT: &str = "a draft is in its input box";
const NO_BOX: &str = "a dialog or menu is open";

/// The text in the input box, if the client is idle there. `reported` is what its hooks last said.
pub fn read(
    rules: &ScreenRules,
    mut screen: Screen,
    reported: Presence,
) -> Result<String, WakeFailure> {
    if let Some(decoration) = &rules.decoration {
        screen.erase(&regex(decoration)?);
    }
    let screen = &screen;
    match presence(rules, screen, reported)? {
        Presence::InDialog => return Err(not_now("a dialog is open")),
        Presence::Busy => return Err(not_now("it is busy")),
        _ => {}
    }
    let rows = rows_of_box(rules, screen)?;
    require_no_obstacle(rules, screen, rows.as_ref())?;
    let rows = rows.ok_or(not_now(NO_BOX))?;
    let text = typed_text(rules, screen, rows.clone())?;
    if let Some(ready) = &rules.ready_footer
        && !has_line_like(&screen.lines[rows.end..], ready)?
    {
        return Err(not_now("it is starting, or a menu is open"));
    }
    Ok(text)
}

fn not_now(why: &str) -> WakeFailure {
    WakeFailure::NotNow(why.into())
}

fn regex(pattern: &str) -> Result<Regex, WakeFailure> {
    let failure = |error| WakeFailure::Failed(format!("a screen pattern is wrong: {error}"));
    Regex::new(pattern).map_err(failure)
}

fn has_line_like(lines: &[String], pattern: &str) -> Result<bool, WakeFailure> {
    let regex = regex(pattern)?;
    Ok(lines.iter().any(|line| regex.is_match(line)))
}

/// Hooks miss Esc and menus, so what the client itself shows is believed first.
fn presence(
    rules: &ScreenRules,
    screen: &Screen,
    reported: Presence,
) -> Result<Presence, WakeFailure> {
    if let Some(pattern) = &rules.title_with_state
        && regex(pattern)?.is_match(&screen.title)
    {
        // The obstacles say what the title means.
        return Ok(Presence::Connected);
    }
    let in_file = rules.status_file.as_ref().and_then(presence_in_file);
    Ok(in_file.unwrap_or(reported))
}

pub fn presence_in_file(file: &StatusFile) -> Option<Presence> {
    let bytes = std::fs::read(&file.path).ok()?;
    let json: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
    Some(match json[&file.key].as_str()? {
        state if state == file.idle => Presence::Idle,
        state if state == file.in_dialog => Presence::InDialog,
        _ => Presence::Busy,
    })
}

/// The rows between the nearest edges above and below the cursor.
fn rows_of_box(rules: &ScreenRules, screen: &Screen) -> Result<Option<Range<usize>>, WakeFailure> {
    let top = regex(&rules.box_top)?;
    let bottom = regex(&rules.box_bottom)?;
    let lines = &screen.lines;
    let cursor = screen.cursor_y.min(lines.len());
    let above = (0..cursor).rfind(|&row| top.is_match(&lines[row]));
    let below = (cursor + 1..lines.len()).find(|&row| bottom.is_match(&lines[row]));
    Ok(above.zip(below).map(|(above, below)| above + 1..below))
}

fn require_no_obstacle(
    rules: &ScreenRules,
    screen: &Screen,
    rows: Option<&Range<usize>>,
) -> Result<(), WakeFailure> {
    for sign in &rules.obstacles {
        let lines = match (sign.part, rows) {
            (ScreenPart::Title, _) => std::slice::from_ref(&screen.title),
            (ScreenPart::Box, Some(rows)) => &screen.lines[rows.start..=rows.start],
            (ScreenPart::Footer, Some(rows)) => &screen.lines[rows.end..],
            (_, None) => continue,
        };
        if has_line_like(lines, &sign.pattern)? {
            return Err(not_now(&sign.reason));
        }
    }
    Ok(())
}

fn typed_text(
    rules: &ScreenRules,
    screen: &Screen,
    rows: Range<usize>,
) -> Result<String, WakeFailure> {
    let prompt = regex(&rules.prompt)?;
    let first_line = &screen.lines[rows.start];
    let prompt_end = prompt.find(first_line).ok_or(not_now(NO_BOX))?.end();
    let text_column = first_line[..prompt_end].chars().count() + rules.prompt_gap as usize;
    // A menu draws the same sign before its chosen line, and keeps the cursor left of it.
    if screen.cursor_x < text_column {
        return Err(not_now(NO_BOX));
    }

    let lines = screen.solid_lines[rows.clone()].iter();
    let lines: Vec<_> = lines.map(|line| prompt.replace(line, "")).collect();
    let mut text = lines.join("\n").trim().to_owned();
    if let Some(placeholder) = &rules.placeholder
        && regex(placeholder)?.is_match(&text)
    {
        text.clear();
    }
    // Spaces and empty lines show only in where the cursor is.
    let has_blanks = rows.len() > 1 || screen.cursor_x != text_column;
    let lacks_hint = rules.always_has_hint && first_line[prompt_end..].is_empty();
    if text.is_empty() && (has_blanks || lacks_hint) {
        return Err(not_now(DRAFT));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use kah_proto::ScreenSign;

    use super::*;

    fn rules() -> ScreenRules {
        let sign = |part, pattern: &str, reason: &str| ScreenSign {
            part,
            pattern: pattern.into(),
            reason: reason.into(),
        };
        ScreenRules {
            box_top: "^──+$".into(),
            box_bottom: "^──+$".into(),
            prompt: "^❯".into(),
            prompt_gap: 1,
            placeholder: Some("^Type here$".into()),
            obstacles: vec![
                sign(ScreenPart::Title, "^working", "title"),
                sign(ScreenPart::Box, "^!", "box"),
                sign(ScreenPart::Footer, "esc to stop", "footer"),
            ],
            ready_footer: Some("ready".into()),
            title_with_state: Some("^(working|idle)".into()),
            ..ScreenRules::default()
        }
    }

    fn screen(title: &str, body: &str, footer: &str, (x, y): (usize, usize)) -> Screen {
        let mut screen = Screen::new(title, x, y);
        screen.read(&format!(
            "❯ esc to stop\n\x1b[38;5;2m─────\x1b[39m\n{body}\n─────\n  {footer}\n"
        ));
        screen
    }

    fn shows(body: &str, cursor: (usize, usize)) -> Result<String, WakeFailure> {
        read(&rules(), screen("", body, "ready", cursor), Presence::Idle)
    }

    #[test]
    fn only_an_empty_box_reads_as_empty() {
        for body in ["❯", "❯\u{a0}\x1b[2mTry \"this\"\x1b[0m", "❯ Type here"] {
            assert_eq!(shows(body, (2, 2)), Ok(String::new()), "{body}");
        }
        assert_eq!(shows("❯\u{a0}초안", (2, 2)), Ok("초안".into()));
        assert_eq!(shows("❯\n  second", (2, 2)), Ok("second".into()));
        // The 2 of a colour does not make text dim.
        assert_eq!(shows("❯ \x1b[38;2;2;2;2mx", (2, 2)), Ok("x".into()));
        for (body, cursor) in [("❯  ", (3, 2)), ("❯\n ", (2, 2)), ("❯ Type here", (11, 2))] {
            assert_eq!(shows(body, cursor), Err(not_now(DRAFT)), "{body}");
        }
        for (body, cursor) in [
            ("❯ 1. Yes\n  2. No", (0, 2)),
            ("> other", (2, 2)),
            ("❯", (2, 3)),
            ("❯", (2, 4)),
            ("❯", (2, 40)),
        ] {
            assert_eq!(shows(body, cursor), Err(not_now(NO_BOX)), "{body}");
        }
    }

    #[test]
    fn a_box_without_edges_is_read_through_its_decoration() {
        let rules = ScreenRules {
            box_top: "^$".into(),
            box_bottom: "^$".into(),
            prompt: "^›".into(),
            prompt_gap: 1,
            always_has_hint: true,
            decoration: Some("[⠁⠈]".into()),
            ..ScreenRules::default()
        };
        let shows = |body: &str| {
            let mut screen = Screen::new("", 2, 2);
            screen.read(&format!("said\n ⠁  ⠈\n{body}\n⠈\n  footer\n"));
            read(&rules, screen, Presence::Idle)
        };
        assert_eq!(shows("›⠁\x1b[2mAsk\x1b[0m  ⠈"), Ok(String::new()));
        assert_eq!(shows("›⠁a⠈draft ⠈"), Ok("a draft".into()));
        for draft in ["›\n\n  third line", "› ⠁"] {
            assert_eq!(shows(draft), Err(not_now(DRAFT)), "{draft}");
        }
    }

    #[test]
    fn each_sign_keeps_keys_back_with_its_reason() {
        for (title, body, footer, reason) in [
            ("working", "❯", "ready", "title"),
            ("", "! ls", "ready", "box"),
            ("", "❯", "ready, esc to stop", "footer"),
            ("", "❯", "", "it is starting, or a menu is open"),
        ] {
            let screen = screen(title, body, footer, (2, 2));
            assert_eq!(read(&rules(), screen, Presence::Idle), Err(not_now(reason)));
        }
    }

    #[test]
    fn a_title_with_the_state_is_believed_before_the_hooks() {
        let while_busy = |title| {
            read(
                &rules(),
                screen(title, "❯", "ready", (2, 2)),
                Presence::Busy,
            )
        };
        assert_eq!(while_busy("idle"), Ok(String::new()));
        assert_eq!(while_busy("a shell's title"), Err(not_now("it is busy")));
    }
}
