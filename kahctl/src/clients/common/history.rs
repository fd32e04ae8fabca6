//! The prompt history of Claude Code and Codex, whose lines differ only in the names of a few fields.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::Timestamp;
use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const MARKER_OPENINGS: [&str; 2] = ["[Pasted text #", "[...Truncated text #"];

/// A JSON string. JavaScript writes half of a surrogate pair where it has cut one, which `String` would refuse.
#[derive(Default)]
struct Text<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl<'de> Visitor<'de> for Lossy {
            type Value = Cow<'de, str>;
            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }
            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(encoding_rs::UTF_8.decode_without_bom_handling(bytes).0)
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
                Ok(text.into_owned().into())
            }
        }
        deserializer.deserialize_bytes(Lossy).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow, alias = "text")]
    display: Text<'a>,
    /// Claude's, in milliseconds.
    timestamp: Option<f64>,
    /// Codex's, in seconds.
    ts: Option<f64>,
    #[serde(borrow)]
    project: Option<Text<'a>>,
    #[serde(borrow, alias = "session_id")]
    session_id: Option<Text<'a>>,
    #[serde(borrow)]
    pasted_contents: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paste<'a> {
    #[serde(borrow)]
    content: Option<Text<'a>>,
    content_hash: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Paste<'_> {
    fn is_text(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind == "text")
    }

    /// A short paste is in the line itself. `stored` gives the text of a long one by its hash.
    fn text(&self, mut stored: impl FnMut(&str) -> Option<String>) -> Option<String> {
        match &self.content {
            Some(text) => Some(text.0.to_string()),
            None => stored(self.content_hash.as_ref()?),
        }
    }
}

/// One prompt, as a line of a history or of the archive has it.
pub struct PromptLine<'a> {
    /// With a marker in the place of each paste.
    pub typed: Cow<'a, str>,
    pub time: Timestamp,
    /// Empty if the line names none.
    pub project: Cow<'a, str>,
    pub session: Cow<'a, str>,
    /// Two lines with the same key and time are the same prompt, however each is spelled in JSON.
    pub key: u64,
    pastes: BTreeMap<u64, Paste<'a>>,
}

impl<'a> PromptLine<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let fields: Fields = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
        let time = fields.timestamp.or(fields.ts)?;
        // As milliseconds a smaller number would be before 1974, and as seconds a larger one after 5000.
        let milliseconds = if time < 1e11 { time * 1000.0 } else { time };
        let typed = fields.display.0;
        let project = fields.project.unwrap_or_default().0;
        let session = fields.session_id.unwrap_or_default().0;
        // Codex's own lines have no project. The archive adds one, which must not change the key.
        let own_project: &str = if fields.ts.is_none() { &project } else { "" };
        let mut key = 0;
        for part in [&*typed, &*session, own_project] {
            key = xxh3_64_with_seed(part.as_bytes(), key);
        }
        Some(Self {
            key,
            time: Timestamp::from_millisecond(milliseconds as i64).ok()?,
            pastes: fields.pasted_contents.map(pastes).unwrap_or_default(),
            typed,
            project,
            session,
        })
    }

    /// Cuts a damaged line where a prompt may start. After a crash, a client's next line starts where the torn one
    /// stopped.
    pub fn split_damaged(line: &[u8]) -> Vec<&[u8]> {
        let opening = if line.starts_with(b"{\"session_id") {
            "{\"session_id\":"
        } else {
            "{\"display\":"
        };
        let mut cuts: Vec<_> = memchr::memmem::find_iter(line, opening).collect();
        cuts.push(line.len());
        cuts.windows(2).map(|cut| &line[cut[0]..cut[1]]).collect()
    }

    /// The prompt with each paste in its place. `stored` gives the text of one that is stored by its hash.
    pub fn whole(&self, mut stored: impl FnMut(&str) -> Option<String>) -> Cow<'_, str> {
        if self.pastes.is_empty() {
            return Cow::Borrowed(&self.typed);
        }
        let mut texts = BTreeMap::new();
        for (number, paste) in &self.pastes {
            if paste.is_text() {
                texts.insert(*number, paste.text(&mut stored));
            }
        }
        let mut placed = BTreeSet::new();
        let mut whole = String::new();
        let mut rest = &*self.typed;
        while let Some((range, number)) = next_marker(rest) {
            whole += &rest[..range.start];
            let marker = &rest[range.clone()];
            match texts.get(&number) {
                Some(Some(text)) => whole += text,
                Some(None) => {
                    whole += marker;
                    whole += " (its text was gone before it could be archived)";
                }
                None => whole += marker,
            }
            placed.insert(number);
            rest = &rest[range.end..];
        }
        whole += rest;
        // A paste without a marker goes at the end.
        for (number, text) in &texts {
            if let Some(text) = text
                && !placed.contains(number)
            {
                whole += "\n\n";
                whole += text;
            }
        }
        whole.into()
    }
}

/// Each entry is read on its own, so that a bad one does not hide the others.
fn pastes(raw: &RawValue) -> BTreeMap<u64, Paste<'_>> {
    let entries: BTreeMap<u64, &RawValue> = serde_json::from_str(raw.get()).unwrap_or_default();
    let mut pastes = BTreeMap::new();
    for (number, entry) in entries {
        if let Ok(paste) = serde_json::from_str(entry.get()) {
            pastes.insert(number, paste);
        }
    }
    pastes
}

/// Where the first marker such as `[Pasted text #2 +40 lines]` is, and its number.
fn next_marker(text: &str) -> Option<(Range<usize>, u64)> {
    text.match_indices('[').find_map(|(start, _)| {
        let rest = MARKER_OPENINGS
            .iter()
            .find_map(|opening| text[start..].strip_prefix(opening))?;
        let (inside, after) = rest.split_once(']')?;
        let number = inside.split(' ').next()?.parse().ok()?;
        let end = text.len() - after.len();
        Some((start..end, number))
    })
}
