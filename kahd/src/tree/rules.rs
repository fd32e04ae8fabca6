//! Git's ignore rules. A record keeps the rules of its time, so that a new rule cannot hide a change.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use kah_proto::text::without_bom;
use serde::{Deserialize, Serialize};

use super::git::Checkout;
use super::os::Directory;
use super::{Workspace, join};
use crate::globs::composed;

const LARGEST_IGNORE_FILE: u64 = 4 << 20;

/// What one folder adds to the rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// A repository starts here. The rules from above go on, since what they ignore in it may be just as secret.
    pub repository: bool,
    /// That repository's `core.ignoreCase` and `core.precomposeUnicode`.
    ignore_case: bool,
    compose: bool,
    /// Weakest first.
    layers: Vec<Layer>,
    /// Names that are ignored but tracked, and so count.
    pub tracked: Vec<String>,
    /// Names that an exemption would leave out, were they not tracked.
    pub tracked_exemptions: Vec<String>,
    /// The folder is itself ignored, so only its tracked names count.
    pub ignored: bool,
}

/// One ignore file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// The path from where its patterns are anchored down to the folder that has the layer.
    pub below: String,
    pub patterns: String,
}

pub fn read_patterns(file: impl Read) -> Option<String> {
    let mut bytes = Vec::new();
    file.take(LARGEST_IGNORE_FILE)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether both would ignore the same names.
    pub fn ignore_alike(&self, other: &Self) -> bool {
        let settings = |rules: &Self| {
            (
                rules.repository,
                rules.ignored,
                rules.ignore_case,
                rules.compose,
            )
        };
        self.layers == other.layers && settings(self) == settings(other)
    }

    /// The rules that the folder at `path` has now, and the repository that starts there. `outer` is the one around it.
    pub fn read(
        workspace: &Workspace,
        path: &str,
        directory: &Directory,
        outer: Option<&Checkout>,
    ) -> io::Result<(Self, Option<Checkout>)> {
        // To Git, a folder with files that it tracks is an ordinary one, whatever `.git` it has.
        let is_ordinary = || outer.map_or(Ok(false), |outer| outer.tracks_below(path));
        let may_be_repository =
            path.is_empty() || (directory.status(".git").is_ok() && !is_ordinary()?);
        let found = if may_be_repository {
            Checkout::find(workspace, path)?
        } else {
            None
        };
        let (checkout, layers) = found.unzip();
        let mut rules = Self {
            layers: layers.unwrap_or_default(),
            ..Self::default()
        };
        if let Some(patterns) = directory
            .open_file(".gitignore")
            .ok()
            .and_then(read_patterns)
        {
            rules.layers.push(Layer {
                below: String::new(),
                patterns,
            });
        }
        if let Some(checkout) = &checkout {
            rules.repository = true;
            rules.ignore_case = checkout.ignore_case;
            rules.compose = checkout.compose;
        }
        Ok((rules, checkout))
    }
}

/// The rules of a folder and of those above it. Patterns are compiled only when a name must be judged.
pub struct Chain {
    above: Option<Arc<Chain>>,
    folder_length: usize,
    ignore_case: bool,
    compose: bool,
    layers: Vec<Layer>,
    compiled: OnceLock<Vec<Gitignore>>,
}

impl Chain {
    pub fn extend(above: Option<Arc<Self>>, folder: &str, rules: &Rules) -> Option<Arc<Self>> {
        if rules.layers.is_empty() && !rules.ignore_case && !rules.compose {
            return above;
        }
        Some(Arc::new(Self {
            folder_length: folder.len(),
            ignore_case: rules.ignore_case || above.as_ref().is_some_and(|above| above.ignore_case),
            compose: rules.compose || above.as_ref().is_some_and(|above| above.compose),
            layers: rules.layers.clone(),
            compiled: OnceLock::new(),
            above,
        }))
    }

    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let compiled = self.compiled.get_or_init(|| {
            self.layers
                .iter()
                .map(|layer| compile(layer, self.ignore_case))
                .collect()
        });
        let relative = path[self.folder_length..].trim_start_matches('/');
        for (layer, matcher) in self.layers.iter().zip(compiled).rev() {
            let anchored = join(&layer.below, relative);
            let spelling = if self.compose {
                composed(&anchored)
            } else {
                anchored.as_str().into()
            };
            let verdict = matcher.matched(&*spelling, is_folder);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        self.above
            .as_ref()
            .is_some_and(|above| above.ignores(path, is_folder))
    }
}

/// As in Git, a pattern that does not parse matches nothing.
fn compile(layer: &Layer, ignore_case: bool) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    let _ = builder.case_insensitive(ignore_case);
    for line in layer.patterns.lines() {
        // Braces are plain characters to Git.
        let literal = line
            .replace("\\{", "{")
            .replace("\\}", "}")
            .replace('{', "\\{")
            .replace('}', "\\}");
        let _ = builder.add_line(None, &literal);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
