//! The `statusLine` setting of Claude Code.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstObject;
use kah_proto::Result;
use serde_json::json;

use super::{Edit, Installation, claude, json};
use crate::shell;

const KEY: &str = "statusLine";
const RENDER: &str = " statusline render";
/// Around the user's own command, which runs in the same shell as before and goes on working without kah.
const BEFORE_THEIRS: &str = r#"input=$(cat); printf '%s\n' "$(printf '%s' "$input" | eval "#;
const AFTER_THEIRS: &str = r#")"; printf '%s' "$input" | "#;
/// Without an interval the line stands still while the session is idle. The user's own command may be slow.
const REFRESH_S: [u32; 2] = [2, 6];

fn is_the_originals(command: &str) -> bool {
    command.starts_with("bash ")
        && command.ends_with("/scripts/statusline-hud.sh")
        && !command.contains([';', '|', '&', '\n'])
}

fn only_word(words: &str) -> Option<String> {
    shlex::split(words)
        .and_then(|words| <[String; 1]>::try_from(words).ok())
        .map(|[word]| word)
}

/// The part of a status line's command that is the user's own. One that they have changed is all theirs.
fn users_part(command: &str) -> Option<String> {
    let is_render = |words: &str| {
        words
            .strip_suffix(RENDER)
            .and_then(only_word)
            .is_some_and(|program| super::is_our_program(&program))
    };
    let wrapped = command
        .strip_prefix(BEFORE_THEIRS)
        .and_then(|rest| rest.strip_suffix(" --segment")?.rsplit_once(AFTER_THEIRS));
    let is_dispensable = is_render(command)
        || (is_the_originals(command) && command.contains("kyw-agent-harness"))
        || command.trim().is_empty();
    wrapped
        .filter(|(_, ours)| is_render(ours))
        .and_then(|(theirs, _)| only_word(theirs))
        .or((!is_dispensable).then(|| command.into()))
}

/// Only the original wrote that script as a plain string, wherever it was installed.
fn drop_the_originals(settings: &CstObject) {
    if json::get(settings, KEY)
        .as_str()
        .is_some_and(is_the_originals)
    {
        json::remove(settings, KEY);
    }
    repair(settings);
}

/// Claude skips a whole file whose status line is a plain string, as the original wrote it.
pub fn repair(settings: &CstObject) {
    if let Some(command) = json::get(settings, KEY).as_str() {
        json::set(
            settings,
            KEY,
            &json!({"type": "command", "command": command}),
        );
    }
}

/// The same for each of the files that Claude reads in `root`, but for `except`.
pub fn repairs(root: &Path, except: &Path) -> Result<Vec<Edit<'static>>> {
    let mut files: Vec<PathBuf> = vec![
        claude::folder()?.join("settings.json"),
        root.join(".claude/settings.json"),
        root.join(claude::LOCAL_SETTINGS),
    ];
    files.dedup();
    files.retain(|file| {
        file != except && json::read(file).is_some_and(|settings| settings[KEY].is_string())
    });
    let mend = || {
        json::rewrite(|settings| {
            repair(settings);
            Ok(())
        })
    };
    let purpose = "repairs the status line that made Claude skip this file";
    Ok(files
        .into_iter()
        .map(|path| Edit {
            path,
            purpose,
            per_user: false,
            add: mend(),
            remove: mend(),
        })
        .collect())
}

pub fn edit(installation: &Installation) -> Result<Edit<'_>> {
    let add = json::rewrite(|settings| {
        drop_the_originals(settings);
        let (line, render) = (
            json::object_in(settings, KEY)?,
            shell::quoted(&installation.program) + RENDER,
        );
        let present = json::get(&line, "command");
        let theirs = present.as_str().and_then(users_part);
        let command = match &theirs {
            // They have put our part into a command of their own.
            Some(theirs) if theirs.contains(RENDER) => theirs.clone(),
            Some(theirs) => {
                let quoted = shlex::try_quote(theirs).map_err(|error| error.to_string())?;
                format!("{BEFORE_THEIRS}{quoted}{AFTER_THEIRS}{render} --segment")
            }
            None => render,
        };
        json::set(&line, "type", &json!("command"));
        json::set(&line, "command", &json!(command));
        if json::get(&line, "refreshInterval").is_null() {
            json::set(
                &line,
                "refreshInterval",
                &json!(REFRESH_S[usize::from(theirs.is_some())]),
            );
        }
        Ok(())
    });
    let remove = json::rewrite(|settings| {
        drop_the_originals(settings);
        let Some(line) = settings.object_value(KEY) else {
            return Ok(());
        };
        let Some(command) = json::get(&line, "command").as_str().map(String::from) else {
            return Ok(());
        };
        match users_part(&command) {
            None => json::remove(settings, KEY),
            Some(theirs) if theirs == command => {}
            Some(theirs) => {
                json::set(&line, "command", &json!(theirs));
                if json::get(&line, "refreshInterval") == REFRESH_S[1] {
                    json::remove(&line, "refreshInterval");
                }
            }
        }
        Ok(())
    });
    Ok(Edit {
        path: claude::folder()?.join("settings.json"),
        purpose: "Claude's status line",
        per_user: true,
        add,
        remove,
    })
}
