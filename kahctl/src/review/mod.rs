//! A task as its reviewer sees it. The terminal and the page are two layouts of this.

pub mod lines;
pub mod markdown;
pub mod pull_request;
pub mod stages;

use std::time::{Duration, Instant};

use kah_proto::{
    ArtifactKind, ArtifactText, ArtifactView, Change, CodeChanges, FileDiff, Party, Refusal,
    Request, Result, Selector, TaskDetail,
};

use crate::daemon::Daemon;

const TIME_FOR_A_SECTION: Duration = Duration::from_millis(300);

/// A task as the user saw it. Further requests name it by id, so they can never reach its successor.
pub struct Opened {
    pub daemon: Daemon,
    pub detail: TaskDetail,
}

/// Wherever a task is shown whose seal fails, or whose tree has changed since its validation.
pub const UNVERIFIED: &str = "Unverified: this task's file was edited or comes from another machine, so nothing here is proven.";
pub const STALE_VERDICT: &str = "The verdict is stale: the tree has changed since the validation.";

/// The globs that exempt files from the check of the tree, each list with its label. Empty lists are left out.
pub fn exemptions(detail: &TaskDetail) -> impl Iterator<Item = (&str, String)> {
    let lists = [
        ("Not checked, unless planned", &detail.ignore),
        ("Output of the checks", &detail.outputs),
    ];
    lists
        .into_iter()
        .filter(|(_, globs)| !globs.is_empty())
        .map(|(label, globs)| (label, globs.join(", ")))
}

pub fn title_of(kind: ArtifactKind) -> String {
    let words = kind.name().replace('-', " ");
    words[..1].to_uppercase() + &words[1..]
}

/// Each view gives an artifact its title, so a first heading that only repeats it goes.
pub fn without_title(kind: ArtifactKind, text: &str) -> &str {
    let repeats = |first: &str| {
        first.starts_with('#')
            && first
                .trim_start_matches('#')
                .trim()
                .eq_ignore_ascii_case(&title_of(kind))
    };
    text.split_once('\n')
        .filter(|(first, _)| repeats(first))
        .map_or(text, |(_, rest)| rest.trim_start_matches(['\r', '\n']))
}

impl Opened {
    pub fn new(mut daemon: Daemon, selector: Selector) -> Result<Self> {
        let detail: Box<TaskDetail> = daemon.call(Request::TaskDetail(selector))?;
        Ok(Self {
            daemon,
            detail: *detail,
        })
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.detail = *self
            .daemon
            .call::<Box<TaskDetail>>(Request::TaskDetail(self.selector()))?;
        Ok(())
    }

    pub fn selector(&self) -> Selector {
        Selector {
            id: Some(self.detail.task.id.clone()),
            slot: None,
        }
    }

    pub fn artifact(&mut self, kind: ArtifactKind, version: Option<u32>) -> Result<ArtifactText> {
        self.daemon.call(Request::Artifact {
            task: self.selector(),
            kind,
            version,
        })
    }

    pub fn texts(&mut self, artifacts: &[ArtifactView]) -> Result<Vec<ArtifactText>> {
        artifacts
            .iter()
            .map(|artifact| self.artifact(artifact.kind, Some(artifact.version)))
            .collect()
    }

    pub fn tree_changes(&mut self) -> Result<Vec<Change>> {
        self.daemon.call(Request::TreeChanges(self.selector()))
    }

    pub fn code_changes(&mut self, diffs: bool) -> Result<CodeChanges> {
        self.daemon.call(Request::CodeChanges {
            task: self.selector(),
            diffs,
        })
    }

    /// The newest artifact of each wanted kind that was written while the design's version was among `versions`.
    fn newest(
        &self,
        versions: std::ops::RangeInclusive<u32>,
        wanted: impl Fn(ArtifactKind) -> bool,
    ) -> Vec<ArtifactView> {
        let events = self
            .detail
            .events
            .iter()
            .filter(|event| versions.contains(&event.design_version));
        let newest = |&kind| {
            events
                .clone()
                .flat_map(|event| &event.artifacts)
                .rfind(|artifact| artifact.kind == kind)
        };
        ArtifactKind::ALL
            .iter()
            .filter(|&&kind| wanted(kind))
            .filter_map(newest)
            .cloned()
            .collect()
    }

    /// The brief, and the sections that this version of the design had.
    pub fn design(&self, version: u32) -> Vec<ArtifactView> {
        self.newest(0..=version, |kind| {
            kind == ArtifactKind::Brief || kind.is_design()
        })
    }

    /// What was written about this version, such as its review.
    pub fn about(&self, version: u32, kinds: &[ArtifactKind]) -> Vec<ArtifactView> {
        self.newest(version..=version, |kind| kinds.contains(&kind))
    }

    /// The implementer's report, and the validator's if that is about the recorded tree.
    pub fn reports(&self) -> Vec<ArtifactView> {
        let mut kinds = vec![ArtifactKind::ImplementationReport];
        if !self.detail.judgements.is_empty() {
            kinds.push(ArtifactKind::ValidationReport);
        }
        self.about(self.detail.task.design_version, &kinds)
    }

    /// Drops the verdict and the run from `detail`, for a tree that has changed since they were recorded.
    pub fn mark_as_stale(&mut self) {
        self.detail.verdict_is_stale |= !self.detail.judgements.is_empty();
        self.detail.judgements.clear();
        if let Some(evidence) = &mut self.detail.evidence {
            evidence.counts = false;
        }
    }

    pub fn check_version(&self, version: u32) -> Result<u32> {
        match self.detail.task.design_version {
            newest if (1..=newest).contains(&version) => Ok(version),
            0 => Err(Refusal::invalid(
                "The task has no design yet.",
                "`kahctl task status` says whose turn it is.",
            )),
            newest => Err(Refusal::invalid(
                format!("The design has no version {version}."),
                format!("Its newest is {newest}."),
            )),
        }
    }

    /// The earlier version of the design that the user last approved or sent back.
    pub fn last_decided(&self) -> Option<u32> {
        let decisions = self.detail.events.iter().filter(|event| {
            event.actor == Party::User
                && ["approve", "request-changes"].contains(&event.action.as_str())
        });
        decisions
            .map(|event| event.design_version)
            .rfind(|&version| version < self.detail.task.design_version)
    }

    /// How one version of the design differs from another.
    pub fn design_diffs(&mut self, from: u32, to: u32) -> Result<Vec<FileDiff>> {
        const PLAIN_FILE: Option<u32> = Some(0o100644);
        let after = self.design(self.check_version(to)?);
        let before = self.design(self.check_version(from)?);
        let mut diffs = Vec::new();
        for &kind in ArtifactKind::ALL {
            let [old, new] = [&before, &after].map(|sections| {
                Vec::from_iter(sections.iter().find(|it| it.kind == kind).cloned())
            });
            if old.first().map(|it| &it.sha256) == new.first().map(|it| &it.sha256) {
                continue;
            }
            let [old, new] = [self.texts(&old)?.pop(), self.texts(&new)?.pop()];
            let mut diff = FileDiff {
                path: format!("{kind}.md"),
                old_mode: PLAIN_FILE,
                new_mode: PLAIN_FILE,
                ..FileDiff::default()
            };
            if !old.iter().chain(&new).all(|it| it.intact) {
                diff.remarks
                    .push("Its file was edited since it was submitted".into());
            }
            let [old, new] = [old, new].map(|it| {
                it.map(|it| format!("{}\n", it.text.replace("\r\n", "\n").trim_end()))
                    .unwrap_or_default()
            });
            diff.hunks = kah_proto::hunks(&old, &new, Instant::now() + TIME_FOR_A_SECTION);
            diffs.push(diff);
        }
        Ok(diffs)
    }
}
