//! Reading what is new in a client's history, which the client may cut, rewrite or be writing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::files::{self, BUFFER_BYTES};
use crate::clients::PromptLine;

/// A file that changed within this time could change again and keep its stamp.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// The lines of a file that are not prompts.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Damage {
    pub count: u64,
    pub first_line: Option<u64>,
}

impl Damage {
    pub fn add(&mut self, line: u64) {
        self.count += 1;
        self.first_line.get_or_insert(line);
    }
}

/// How far the history has been read: whole lines only, with a hash that shows whether they are still there.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    stamp: Option<String>,
    length: u64,
    hash: u64,
    lines: u64,
    pub damage: Damage,
}

/// Passes on each prompt that may be new, and returns the cursor for next time; `None` if there is no history.
pub fn read(
    path: &Path,
    from: &Cursor,
    mut take: impl FnMut(&[u8], PromptLine) -> io::Result<()>,
) -> io::Result<Option<Cursor>> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(found) if !found.is_file() => {
            return Err(io::Error::other("the history is not a regular file"));
        }
        found => found?,
    };
    let mut stamp = None;
    let age = metadata.modified()?.elapsed().unwrap_or_default();
    if age > SETTLING_TIME {
        stamp = Some(files::stamp(&metadata));
        if stamp == from.stamp {
            return Ok(Some(from.clone()));
        }
    }
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    files::check_form(reader.fill_buf()?, path)?;

    let mut cursor = from.clone();
    let mut hasher = Xxh3::new();
    let hashed = io::copy(&mut reader.by_ref().take(from.length), &mut hasher)?;
    // The part that was read before has changed, so all is read again.
    if hashed < from.length || hasher.digest() != from.hash {
        reader.rewind()?;
        hasher.reset();
        cursor = Cursor::default();
    }
    let mut raw = Vec::new();
    while let length @ 1.. = files::read_line(&mut reader, &mut raw)? {
        let line = files::trimmed(&raw);
        let is_whole = files::is_whole(&raw);
        if let Some(prompt) = PromptLine::parse(line) {
            take(line, prompt)?;
        } else if is_whole && !files::is_blank(&raw) {
            cursor.damage.add(cursor.lines + 1);
            for part in PromptLine::split_damaged(line) {
                if let Some(prompt) = PromptLine::parse(part) {
                    take(part, prompt)?;
                }
            }
        }
        if !is_whole {
            break;
        }
        hasher.update(&raw);
        cursor.length += length;
        cursor.lines += 1;
    }
    cursor.stamp = stamp;
    cursor.hash = hasher.digest();
    Ok(Some(cursor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_the_history_reader() {
        let seeds = [
            r#"{"display":"한글 [Pasted text #1 +2 lines] [Pasted text #2]","pastedContents":{"1":{"type":"text","content":"a\nb"},"2":{"contentHash":"0f"}},"timestamp":1798909154467,"project":"/a","sessionId":"s"}"#,
            r#"{"session_id":"01a2","ts":1798908926,"text":"İß \ud83d"}"#,
        ];
        let file = tempfile::NamedTempFile::new().unwrap();
        let last = r#"{"display":"last","timestamp":1}"#;
        let prompts = |content: &[u8], from: &Cursor| {
            std::fs::write(&file, content).unwrap();
            let mut found = Vec::new();
            let cursor = read(file.path(), from, |raw, line| {
                assert_eq!(PromptLine::parse(raw).unwrap().key, line.key);
                found.push(crate::prompts::fold(&line.whole(|hash| Some(hash.into()))));
                Ok(())
            });
            Some((found, cursor.ok()??))
        };
        kah_testkit::fuzz(
            &seeds.map(|line| format!("{line}\n").repeat(2).into_bytes()),
            2000,
            |history| {
                // Whatever came before, a later line is read; and reading in two goes misses nothing.
                let grown = [history, b"\n", last.as_bytes(), b"\n"].concat();
                let Some(((first, cursor), (whole, _))) =
                    prompts(history, &Cursor::default()).zip(prompts(&grown, &Cursor::default()))
                else {
                    return;
                };
                let (second, _) = prompts(&grown, &cursor).unwrap();
                assert_eq!(second.last().unwrap(), "last");
                assert!(
                    whole
                        .iter()
                        .all(|prompt| first.contains(prompt) || second.contains(prompt))
                );
            },
        );
    }
}
