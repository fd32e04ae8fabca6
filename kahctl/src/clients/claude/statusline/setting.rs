//! The `statusLine` setting of Claude Code. "The original" is the program that kah replaces, kyw-agent-harness.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstObject;
use kah_proto::Result;
use serde_json::{Value, json};

use crate::clients::claude::files;
use crate::setup::{Edit, Installation, Scope, is_our_program, json};
use crate::shell;

const KEY: &str = "statusLine";
const RENDER: &str = " statusline render";
/// These two go around the user's own command, which runs in the same shell as before and works without kah too.
const BEFORE_THEIRS: &str = r#"input=$(cat); printf '%s\n' "$(printf '%s' "$input" | eval "#;
const AFTER_THEIRS: &str = r#")"; printf '%s' "$input" | "#;
/// Without an interval, the line does not change while the session is idle.
const INTERVAL_KEY: &str = "refreshInterval";
const INTERVAL_SECONDS: u32 = 2;
/// The user's own command may be slow.
const INTERVAL_WITH_THEIRS_SECONDS: u32 = 6;

/// Installs the status line in the user's settings, after any that they have.
pub fn edit(installation: &Installation) -> Result<Edit<'_>> {
    Ok(Edit {
        path: files::user_settings()?,
        undo_key: "Claude's status line",
        purpose: "Claude's status line",
        scope: Scope::User,
        add: json::rewrite(|settings| add(settings, installation)),
        remove: json::rewrite(remove),
    })
}

fn add(settings: &CstObject, installation: &Installation) -> Result<(), String> {
    remove_the_originals(settings);
    repair(settings);
    let line = json::object_in(settings, KEY)?;
    let render = shell::quoted(&installation.program) + RENDER;
    let theirs = json::get(&line, "command").as_str().and_then(users_part);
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
    if json::get(&line, INTERVAL_KEY).is_null() {
        let seconds = match theirs {
            Some(_) => INTERVAL_WITH_THEIRS_SECONDS,
            None => INTERVAL_SECONDS,
        };
        json::set(&line, INTERVAL_KEY, &json!(seconds));
    }
    Ok(())
}

fn remove(settings: &CstObject) -> Result<(), String> {
    remove_the_originals(settings);
    repair(settings);
    let Some(line) = settings.object_value(KEY) else {
        return Ok(());
    };
    let Value::String(command) = json::get(&line, "command") else {
        return Ok(());
    };
    match users_part(&command) {
        None => json::remove(settings, KEY),
        Some(theirs) if theirs == command => {}
        Some(theirs) => {
            json::set(&line, "command", &json!(theirs));
            if json::get(&line, INTERVAL_KEY) == INTERVAL_WITH_THEIRS_SECONDS {
                json::remove(&line, INTERVAL_KEY);
            }
        }
    }
    Ok(())
}

/// The part of a status line's command that is the user's own. A command that they have changed is all theirs.
fn users_part(command: &str) -> Option<String> {
    if let Some(theirs) = unwrapped(command) {
        return Some(theirs);
    }
    let is_the_originals =
        runs_the_originals_script(command) && command.contains("kyw-agent-harness");
    if is_our_render(command) || is_the_originals || command.trim().is_empty() {
        return None;
    }
    Some(command.into())
}

/// The user's command inside one that [`add`] has put together.
fn unwrapped(command: &str) -> Option<String> {
    let inside = command
        .strip_prefix(BEFORE_THEIRS)?
        .strip_suffix(" --segment")?;
    let (theirs, ours) = inside.rsplit_once(AFTER_THEIRS)?;
    if !is_our_render(ours) {
        return None;
    }
    only_word(theirs)
}

fn is_our_render(command: &str) -> bool {
    let program = command.strip_suffix(RENDER).and_then(only_word);
    program.is_some_and(|program| is_our_program(&program))
}

/// The text without its quotes, if a shell would read it as one word.
fn only_word(text: &str) -> Option<String> {
    let [word] = <[String; 1]>::try_from(shlex::split(text)?).ok()?;
    Some(word)
}

fn runs_the_originals_script(command: &str) -> bool {
    command.starts_with("bash ")
        && command.ends_with("/scripts/statusline-hud.sh")
        && !command.contains([';', '|', '&', '\n'])
}

/// Only the original wrote that script as a plain string, so the folder that it is in does not matter here.
fn remove_the_originals(settings: &CstObject) {
    let setting = json::get(settings, KEY);
    if setting.as_str().is_some_and(runs_the_originals_script) {
        json::remove(settings, KEY);
    }
}

/// Claude skips a whole file whose status line is a plain string, as the original wrote it.
pub fn needs_repair(settings: &Value) -> bool {
    settings[KEY].is_string()
}

/// Turns a status line that is a plain string into the object that Claude expects.
pub fn repair(settings: &CstObject) {
    if let Some(command) = json::get(settings, KEY).as_str() {
        let line = json!({"type": "command", "command": command});
        json::set(settings, KEY, &line);
    }
}

/// An edit for each settings file that Claude reads in `root` and that needs the repair, other than `except`.
pub fn repairs(root: &Path, except: &Path) -> Result<Vec<Edit<'static>>> {
    let mut paths = vec![
        files::user_settings()?,
        root.join(files::SHARED_SETTINGS),
        root.join(files::LOCAL_SETTINGS),
    ];
    paths.dedup();
    paths.retain(|path| path != except && json::read(path).is_some_and(|all| needs_repair(&all)));
    Ok(paths.into_iter().map(repair_edit).collect())
}

fn repair_edit(path: PathBuf) -> Edit<'static> {
    let change = |settings: &CstObject| {
        repair(settings);
        Ok(())
    };
    Edit {
        path,
        undo_key: "repairs the status line that made Claude skip this file",
        purpose: "repairs the status line that made Claude skip this file",
        scope: Scope::Project,
        add: json::rewrite(change),
        remove: json::rewrite(change),
    }
}

/// A settings file in `root` whose status line Claude shows instead of the one in `ours`.
pub fn overriding_file(root: &Path, ours: &Path) -> Option<PathBuf> {
    let has_line = |path: &Path| json::read(path).is_some_and(|all| all[KEY].is_object());
    [files::LOCAL_SETTINGS, files::SHARED_SETTINGS]
        .into_iter()
        .map(|name| root.join(name))
        .find(|path| path != ours && has_line(path))
}
