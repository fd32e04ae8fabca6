//! Globs as people write them for paths: `*` stays within a folder, a pattern without `/` matches at any depth, and
//! a folder stands for all that is in it.

use std::borrow::Cow;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use kah_proto::text::excerpt;
use kah_proto::{Refusal, Result};
use unicode_normalization::{UnicodeNormalization, is_nfc};

const WILDCARDS: [char; 3] = ['*', '?', '{'];

/// A list of globs, compiled.
pub struct Globs {
    all: GlobSet,
    /// Those that spell a file's name out.
    by_name: GlobSet,
    /// For each glob, its path up to the first part that has a wildcard.
    fixed_starts: Vec<String>,
    /// Whether one matches at any depth.
    reaches_everywhere: bool,
}

/// macOS may store a Korean name as separate letters, while people type it as syllables.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

fn invalid(glob: &str, cause: impl std::fmt::Display) -> Refusal {
    Refusal::invalid(
        format!("{:?} is not a glob: {cause}", excerpt(glob, 100)),
        "Write globs like `src/**/*.rs`.",
    )
}

/// Compiles one of the patterns that the user's `glob` stands for.
fn compile(glob: &str, pattern: &str) -> Result<Glob> {
    let mut builder = GlobBuilder::new(pattern);
    builder.literal_separator(true).backslash_escape(true);
    builder.build().map_err(|error| invalid(glob, error.kind()))
}

impl Globs {
    pub fn new(globs: &[String]) -> Result<Self> {
        let mut all = GlobSetBuilder::new();
        let mut by_name = GlobSetBuilder::new();
        let mut fixed_starts = Vec::new();
        let mut reaches_everywhere = false;
        for glob in globs {
            let path = composed(glob.trim_end_matches('/'));
            if path.is_empty() || path.contains(|c: char| c.is_control() || c == '`') {
                return Err(invalid(
                    glob,
                    "it is empty or has a character that no path should",
                ));
            }
            let anywhere = if path.contains('/') { "" } else { "**/" };
            let path = path
                .strip_prefix("./")
                .unwrap_or(&path)
                .trim_start_matches('/');
            let name = path.rsplit('/').next().unwrap_or(path);
            let has_plain_name = !name.contains(WILDCARDS);
            // Folders named like `[id]` are common in web projects, so the plain text matches too.
            let mut spellings = vec![
                path.to_owned(),
                path.replace('[', "\\[").replace(']', "\\]"),
            ];
            spellings.dedup();
            for spelling in spellings {
                let itself = compile(glob, &format!("{anywhere}{spelling}"))?;
                if has_plain_name {
                    by_name.add(itself.clone());
                }
                all.add(itself);
                all.add(compile(glob, &format!("{anywhere}{spelling}/**"))?);
            }
            let fixed_parts: Vec<_> = path
                .split('/')
                .take_while(|part| !part.contains(WILDCARDS))
                .collect();
            reaches_everywhere |=
                !anywhere.is_empty() || fixed_parts.is_empty() || path.contains('[');
            if !fixed_parts.is_empty() {
                fixed_starts.push(fixed_parts.join("/"));
            }
        }
        let all = all.build().map_err(|error| invalid("", error))?;
        let by_name = by_name.build().map_err(|error| invalid("", error))?;
        Ok(Self {
            all,
            by_name,
            fixed_starts,
            reaches_everywhere,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        !self.is_empty() && self.all.is_match(&*composed(path))
    }

    /// Whether a glob spells this file's name out, which `src/**` and `*.rs` do not.
    pub fn names(&self, path: &str) -> bool {
        self.by_name.is_match(&*composed(path))
    }

    /// False only if nothing in `folder` can match.
    pub fn may_match_inside(&self, folder: &str) -> bool {
        let folder = composed(folder);
        let overlaps =
            |start: &String| is_at_or_below(start, &folder) || is_at_or_below(&folder, start);
        self.reaches_everywhere || self.fixed_starts.iter().any(overlaps)
    }

    /// For `src/app/*.rs` this has `src/app`. A glob that starts with a wildcard adds nothing.
    pub fn fixed_starts(&self) -> &[String] {
        &self.fixed_starts
    }
}

pub fn is_at_or_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_read_as_people_write_them() {
        let globs = [
            "*.log",
            "build/",
            "src/*.rs",
            "./docs/a.md",
            "app/[id]/page.tsx",
            "한/",
        ]
        .map(String::from);
        let globs = Globs::new(&globs).unwrap();
        let decomposed = "\u{1112}\u{1161}\u{11ab}/a";
        for path in [
            "a.log",
            "x/y/a.log",
            "build/a/b",
            "src/a.rs",
            "docs/a.md",
            "app/[id]/page.tsx",
            decomposed,
        ] {
            assert!(globs.matches(path), "{path}");
        }
        for path in ["src/a/b.rs", "x/docs/a.md", "builder"] {
            assert!(!globs.matches(path), "{path}");
        }
        assert!(globs.names("docs/a.md") && !globs.names("src/a.rs") && !globs.names("build/a"));
        assert!(Globs::new(&["a[".into()]).is_err());
    }

    #[test]
    fn an_anchored_glob_reaches_only_its_own_folders() {
        let globs = Globs::new(&["src/app/**".into()]).unwrap();
        let reached = ["src", "src/app/deep", "src/apple", "data"]
            .map(|folder| globs.may_match_inside(folder));
        assert_eq!(reached, [true, true, false, false]);
    }
}
