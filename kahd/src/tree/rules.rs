//! Git's ignore rules. A record keeps the rules of its time, so that a new rule cannot hide a change.

use std::io;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::git::{Checkout, Layer};
use super::os::Directory;
use super::{Workspace, join};
use crate::globs::composed;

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

impl Rules {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether both would ignore the same names.
    pub fn ignore_alike(&self, other: &Self) -> bool {
        self.layers == other.layers
            && self.repository == other.repository
            && self.ignored == other.ignored
            && self.ignore_case == other.ignore_case
            && self.compose == other.compose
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
        let mut rules = Self::default();
        let mut checkout = None;
        if let Some((found, outer_layers)) = found {
            rules.repository = true;
            rules.ignore_case = found.ignore_case;
            rules.compose = found.compose;
            rules.layers = outer_layers;
            checkout = Some(found);
        }
        if let Ok(file) = directory.open_file(".gitignore") {
            rules.layers.extend(Layer::read(file, ""));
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
    /// Adds the `rules` of `folder` to those from `above`. `None` stands for no rules at all.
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

    /// The nearest and strongest pattern that matches decides, as in Git.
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
