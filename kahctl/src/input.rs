//! Text that the user hands over.

use std::io::{Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use kah_proto::{IoContext, Refusal, Result, limits};

/// An editor that is back sooner has only passed the file to a window that was open.
const SHORTEST_EDIT: Duration = Duration::from_secs(2);

/// Reads a text that a person wrote from a file, or for `-` from standard input.
pub fn read_text(name: &str, path: &Path) -> Result<String> {
    let bytes = read_bytes(path).cannot(format_args!("read {}", path.display()))?;
    if bytes.len() > limits::TEXT_BYTES {
        return Err(limits::text_too_large(name));
    }
    // A byte-order mark chooses the encoding; without one it is UTF-8.
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(&bytes);
    if had_errors || text.contains('\0') {
        return Err(Refusal::invalid(
            format!("{} is not UTF-8 text.", path.display()),
            "Save it as UTF-8 (not CP949, Latin-1 or another code page), then try again.",
        ));
    }
    Ok(text.into_owned())
}

/// Stops one byte past the limit, so that endless input cannot fill the memory.
fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path.as_os_str() == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    let most_bytes = limits::TEXT_BYTES as u64 + 1;
    source.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Has the user edit a copy of `present`, and passes on the result. The copy is kept if that is refused, and if the
/// editor may still have it open.
pub fn with_editor<T>(
    name: &str,
    present: &str,
    submit: impl FnOnce(String) -> Result<T>,
) -> Result<T> {
    let folder = private_folder()?;
    let copy = folder.path().join(format!("{name}.md"));
    write_private(&copy, present).cannot("write the copy to edit")?;
    let started = Instant::now();
    let closed = open_editor(&copy);
    let is_unchanged = std::fs::read(&copy).is_ok_and(|edited| edited == present.as_bytes());
    let may_be_open = closed.is_ok() && is_unchanged && started.elapsed() < SHORTEST_EDIT;

    let mut result = closed
        .and_then(|()| read_text(name, &copy))
        .and_then(submit);
    let remark = if may_be_open {
        format!(
            "The editor returned at once, so its copy is kept in {}. Give EDITOR the option that makes it wait, as in \
             `code --wait`.",
            copy.display()
        )
    } else if result.is_err() && !is_unchanged {
        format!("Your text is kept in {}.", copy.display())
    } else {
        return result;
    };
    let _ = folder.keep();
    match &mut result {
        Ok(_) => crate::output::Text::default()
            .line(remark)
            .print_to_stderr(),
        Err(refusal) => refusal.hint += &format!(" {remark}"),
    }
    result
}

/// Passes on a text that exists nowhere else. If that is refused, the text is kept in a file.
pub fn keeping_typed<T>(
    name: &str,
    text: String,
    submit: impl FnOnce(String) -> Result<T>,
) -> Result<T> {
    submit(text.clone()).map_err(|mut refusal| {
        let Ok(folder) = private_folder() else {
            return refusal;
        };
        let file = folder.path().join(format!("{name}.md"));
        if !text.trim().is_empty() && write_private(&file, &text).is_ok() {
            refusal.hint += &format!(" Your text is kept in {}.", file.display());
            let _ = folder.keep();
        }
        refusal
    })
}

fn private_folder() -> Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
        .prefix("kah-edit-")
        .tempdir()
        .cannot("make a scratch folder")
}

fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    kah_proto::files::private()
        .create_new(true)
        .open(path)?
        .write_all(text.as_bytes())
}

/// The user's own command line for an editor.
fn editor() -> String {
    for name in ["VISUAL", "EDITOR"] {
        let chosen = std::env::var(name).unwrap_or_default();
        if !chosen.is_empty() {
            return chosen;
        }
    }
    let default = if cfg!(windows) { "notepad" } else { "vi" };
    default.to_owned()
}

/// Returns when the editor has closed.
fn open_editor(path: &Path) -> Result<()> {
    let editor = editor();
    // The path is passed in a variable, so that the shell never reads it as code.
    let line = if cfg!(windows) {
        format!("{editor} \"%KAH_FILE%\"")
    } else {
        format!("{editor} \"$KAH_FILE\"")
    };
    let status = crate::shell::command(&line)
        .env("KAH_FILE", path)
        .status()
        .cannot(format_args!("start {editor}"))?;
    if status.success() {
        return Ok(());
    }
    Err(Refusal::invalid(
        format!("`{editor}` ended with {status}."),
        "Nothing was saved. Check EDITOR.",
    ))
}
