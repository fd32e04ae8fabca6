//! Text that the user hands over.

use std::io::Read;
use std::path::Path;

use kah_proto::{IoContext, Refusal, Result, limits};

/// Reads a text that a person wrote from a file, or for `-` from standard input.
pub fn read_text(name: &str, path: &Path) -> Result<String> {
    let source: std::io::Result<Box<dyn Read>> = match path.as_os_str() == "-" {
        true => Ok(Box::new(std::io::stdin())),
        false => std::fs::File::open(path).map(|file| Box::new(file) as _),
    };
    let mut bytes = Vec::new();
    let read = source.and_then(|source| source.take(limits::TEXT_BYTES as u64 + 1).read_to_end(&mut bytes));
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

/// Has the user edit a copy of `present`, and passes on the result. If that is refused, the copy is kept.
pub fn with_editor<T>(name: &str, present: &str, submit: impl FnOnce(String) -> Result<T>) -> Result<T> {
    let folder = tempfile::Builder::new().prefix("kah-edit-").tempdir().cannot("make a scratch folder")?;
    let copy = folder.path().join(format!("{name}.md"));
    std::fs::write(&copy, present).cannot("write the copy to edit")?;
    open_editor(&copy).and_then(|()| read_text(name, &copy)).and_then(submit).map_err(|mut refusal| {
        if std::fs::read(&copy).is_ok_and(|edited| edited != present.as_bytes()) {
            refusal.hint += &format!(" Your text is kept in {}.", copy.display());
            let _ = folder.keep();
        }
        refusal
    })
}

/// Returns when the editor has closed.
fn open_editor(path: &Path) -> Result<()> {
    let chosen =
        ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    // The variable is the user's own command line; the path is passed as data.
    let (variable, reference) = ("KAH_FILE", if cfg!(windows) { "\"%KAH_FILE%\"" } else { "\"$KAH_FILE\"" });
    let status = crate::shell::command(&format!("{editor} {reference}")).env(variable, path).status();
    match status.cannot(format_args!("start {editor}"))? {
        status if status.success() => Ok(()),
        status => Err(Refusal::invalid(format!("`{editor}` ended with {status}."), "Nothing was saved. Check EDITOR.")),
    }
}
