//! Single files that an agent names: attachments and citations.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use kah_proto::limits::ATTACHMENT_BYTES;
use kah_proto::text::excerpt;
use kah_proto::{BRIDGE_DIR, Code, Refusal, RepositoryFact, Result};

use super::git::Checkout;
use super::os::Directory;
use super::rules::{Chain, Rules};
use super::{Workspace, join, names, split};
use crate::confined::{Confined, Open};

/// The path in the project of what `given` really is, with every link resolved.
fn resolve(root: &Path, given: &str) -> io::Result<String> {
    let real = root.join(given).canonicalize()?;
    let inside = real
        .strip_prefix(root.canonicalize()?)
        .map_err(|_| io::Error::other("it is outside the project"))?;
    Ok(names::from_path(inside))
}

/// Opening follows no link, so the file that is read is the one whose path was judged.
fn open(root: &Path, path: &str) -> io::Result<std::fs::File> {
    Confined::at(root)?.open_file(path, Open::Read)
}

impl Workspace {
    /// A file's name and content, if an agent may pass it on. The tool must not be a way round a client's read rules.
    /// `is_private` says whether a path may hold secrets for a reason that this workspace's rules do not show.
    pub fn read_attachment(
        &self,
        given: &str,
        is_private: &dyn Fn(&str) -> bool,
    ) -> Result<(String, Vec<u8>)> {
        let refused = |cause: &dyn std::fmt::Display| {
            let hint = "Attach a regular file of the project that Git does not ignore, or put the text in the message.";
            Refusal::invalid(
                format!("Cannot attach {}: {cause}.", excerpt(given, 300)),
                hint,
            )
        };
        let path = resolve(&self.root, given).map_err(|error| refused(&error))?;
        let mut parts = path.split('/');
        if parts.any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(refused(&"it is in .git"));
        }
        let file = open(&self.root, &path).map_err(|error| refused(&error))?;
        if path.split('/').next() != Some(BRIDGE_DIR) {
            if self.is_ignored(&path).map_err(|error| refused(&error))? {
                return Err(refused(&"Git ignores it, so it may hold secrets"));
            }
            if is_private(&path) {
                return Err(refused(
                    &"Git ignores it, or did when the task began, so it may hold secrets",
                ));
            }
        }
        if file.metadata().map_err(|error| refused(&error))?.len() > ATTACHMENT_BYTES {
            let message = format!(
                "{} is over the limit of 64 MiB for an attachment.",
                excerpt(given, 300)
            );
            return Err(Refusal::new(
                Code::TooLarge,
                message,
                "Name its path in the message instead.",
            ));
        }
        let mut content = Vec::new();
        file.take(ATTACHMENT_BYTES)
            .read_to_end(&mut content)
            .map_err(|error| refused(&error))?;
        Ok((split(&path).1.to_owned(), content))
    }

    /// Whether Git ignores the file at this path and does not track it.
    pub fn is_ignored(&self, file: &str) -> io::Result<bool> {
        let mut folder = String::new();
        let mut chain = None;
        let mut checkout = None;
        let mut ignored = false;
        for name in file.split('/') {
            let (rules, starts_here) = self.rules_at(&folder, checkout.as_ref())?;
            checkout = starts_here.or(checkout);
            chain = Chain::extend(chain, &folder, &rules);
            let path = join(&folder, name);
            if !ignored && let Some(chain) = &chain {
                ignored = chain.ignores(&path, path != file);
            }
            if ignored {
                let is_tracked = match &checkout {
                    Some(checkout) => checkout.tracks(&path)?,
                    None => false,
                };
                if !is_tracked {
                    return Ok(true);
                }
            }
            folder = path;
        }
        Ok(false)
    }

    /// Whether Git's rules ignore `.bridge/` as a whole.
    pub fn ignores_bridge(&self) -> io::Result<bool> {
        let (rules, _) = self.rules_at("", None)?;
        Ok(Chain::extend(None, "", &rules).is_some_and(|chain| chain.ignores(BRIDGE_DIR, true)))
    }

    fn rules_at(
        &self,
        folder: &str,
        outer: Option<&Checkout>,
    ) -> io::Result<(Rules, Option<Checkout>)> {
        let directory = Directory::open(&names::under(&self.root, folder))?;
        Rules::read(self, folder, &directory, outer)
    }
}

/// A sentence for each fact whose file or line the project does not have.
pub fn false_citations(root: &Path, facts: &[RepositoryFact]) -> Vec<String> {
    let mut faults = Vec::new();
    for fact in facts {
        if let Err(error) = check_citation(root, fact) {
            let path = excerpt(&fact.path, 200);
            faults.push(format!("the cited file `{path}`: {error}"));
        }
    }
    faults
}

fn check_citation(root: &Path, fact: &RepositoryFact) -> io::Result<()> {
    let file = open(root, &resolve(root, &fact.path)?)?;
    let Some(line) = fact.line else {
        return Ok(());
    };
    let mut reader = BufReader::new(file);
    let mut lines = 0;
    while lines < line && reader.skip_until(b'\n')? > 0 {
        lines += 1;
    }
    if line == 0 || lines < line {
        return Err(io::Error::other(format!("it has no line {line}")));
    }
    Ok(())
}
