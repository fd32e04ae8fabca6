//! One line of either client's history.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64_with_seed;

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
                Ok(encoding_rs::UTF_8
                    .decode_without_bom_handling(bytes)
                    .0
                    .into_owned()
                    .into())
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

pub struct Line<'a> {
    pub typed: Cow<'a, str>,
    pub time: Timestamp,
    pub project: Cow<'a, str>,
    pub session: Cow<'a, str>,
    /// With `time`, what makes two lines the same prompt, however each is spelled in JSON.
    pub key: u64,
    pastes: BTreeMap<u64, Paste<'a>>,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let fields: Fields = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
        // As milliseconds a smaller number would be before 1974, and as seconds a larger one after 5000.
        let milliseconds = fields
            .timestamp
            .or(fields.ts)
            .map(|time| if time < 1e11 { time * 1000.0 } else { time })?;
        let (project, session) = (
            fields.project.unwrap_or_default().0,
            fields.session_id.unwrap_or_default().0,
        );
        // Codex's own lines have no project; the archive's may.
        let identity: [&str; 3] = [
            &fields.display.0,
            &session,
            if fields.ts.is_none() { &project } else { "" },
        ];
        Some(Self {
            key: identity
                .iter()
                .fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)),
            time: Timestamp::from_millisecond(milliseconds as i64).ok()?,
            pastes: fields.pasted_contents.map(pastes).unwrap_or_default(),
            typed: fields.display.0,
            project,
            session,
        })
    }

    /// The prompt with each paste in its place. `body` gives the text of one that is stored by its hash.
    pub fn whole(&self, mut body: impl FnMut(&str) -> Option<String>) -> Cow<'_, str> {
        if self.pastes.is_empty() {
            return Cow::Borrowed(&self.typed);
        }
        let mut text_of = |paste: &Paste| {
            paste
                .content
                .as_ref()
                .map(|text| text.0.to_string())
                .or_else(|| body(paste.content_hash.as_ref()?))
        };
        let texts = self
            .pastes
            .iter()
            .filter(|(_, paste)| paste.kind.as_deref().is_none_or(|kind| kind == "text"));
        let mut texts: BTreeMap<_, _> = texts
            .map(|(number, paste)| (*number, (text_of(paste), false)))
            .collect();
        let (mut whole, mut rest) = (String::new(), &*self.typed);
        while let Some((before, marker, number, after)) = next_marker(rest) {
            whole += before;
            match texts.get_mut(&number) {
                Some((Some(text), placed)) => (whole, *placed) = (whole + text, true),
                Some((None, _)) => {
                    whole = whole + marker + " (its text was gone before it could be archived)"
                }
                None => whole += marker,
            }
            rest = after;
        }
        whole += rest;
        whole.extend(
            texts
                .into_values()
                .filter_map(|(text, placed)| Some(format!("\n\n{}", text.filter(|_| !placed)?))),
        );
        whole.into()
    }
}

/// An odd entry spoils no other.
fn pastes(raw: &RawValue) -> BTreeMap<u64, Paste<'_>> {
    let entries: BTreeMap<u64, &RawValue> = serde_json::from_str(raw.get()).unwrap_or_default();
    entries
        .into_iter()
        .filter_map(|(number, raw)| Some((number, serde_json::from_str(raw.get()).ok()?)))
        .collect()
}

/// Splits at the next `[Pasted text #2 +40 lines]` or the like: what is before, the marker, its number, and the rest.
fn next_marker(text: &str) -> Option<(&str, &str, u64, &str)> {
    text.match_indices('[').find_map(|(start, _)| {
        let rest = ["[Pasted text #", "[...Truncated text #"]
            .iter()
            .find_map(|opening| text[start..].strip_prefix(opening))?;
        let (inside, after) = rest.split_once(']')?;
        let number = inside.split(' ').next()?.parse().ok()?;
        Some((
            &text[..start],
            &text[start..text.len() - after.len()],
            number,
            after,
        ))
    })
}

/// The form in which texts are compared: composed, so that Korean from any system is the same, and in lower case.
pub fn fold(text: &str) -> String {
    // Composed Korean has no case, and with ASCII it makes up most prompts.
    if text
        .chars()
        .all(|c| c.is_ascii() || ('가'..='힣').contains(&c))
    {
        return text.to_ascii_lowercase();
    }
    // By way of upper case, so that `ς` meets `σ`, and `ß` meets `SS`.
    text.chars()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
        .collect()
}
