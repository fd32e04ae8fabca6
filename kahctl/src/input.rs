//! Text that the user hands over.

use std::io::{Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use kah_proto::{IoContext, Refusal, Result, limits};

/// An editor that is back sooner has only passed the file to a window that was open.
const SHORTEST_EDIT: Duration = Duration::from_secs(2);

/// Reads a text that a person wrote from a file, or for `-` from standard input.
pub fn read_text(name: &str, path: &Path) -> Result<String> {
    let source: std::io::Result<Box<dyn Read>> = match path.as_os_str() == "-" {
        true => Ok(Box::new(std::io::stdin())),
        false => std::fs::File::open(path).map(|file| Box::new(file) as _),
    };
    let mut bytes = Vec::new();
    let read = source.and_then(|source| {
        source
            .take(limits::TEXT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    });
    if read.cannot(format_args!("read {}", path.display()))? > limits::TEXT_BYTES {
        return Err(limits::text_too_large(name));
    }
    // A byte-order mark chooses the encoding; without one it is UTF-8.
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Refusal::invalid(
            format!("{} is not UTF-8 text.", path.display()),
            "Save it as UTF-8 (not CP949, Latin-1 or another code page), then try again.",
        )),
    }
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

/// Returns when the editor has closed.
fn open_editor(path: &Path) -> Result<()> {
    let chosen = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    // The variable is the user's own command line; the path is passed as data.
    let (variable, reference) = (
        "KAH_FILE",
        if cfg!(windows) {
            "\"%KAH_FILE%\""
        } else {
            "\"$KAH_FILE\""
        },
    );
    let status = crate::shell::command(&format!("{editor} {reference}"))
        .env(variable, path)
        .status();
    match status.cannot(format_args!("start {editor}"))? {
        status if status.success() => Ok(()),
        status => Err(Refusal::invalid(
            format!("`{editor}` ended with {status}."),
            "Nothing was saved. Check EDITOR.",
        )),
    }
}
