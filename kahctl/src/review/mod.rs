//! A task as its reviewer sees it. The terminal and the page are two layouts of this.

pub mod markdown;
pub mod patch;
pub mod pull_request;
pub mod stages;

use std::time::Duration;

use kah_proto::{
    ArtifactKind, ArtifactText, ArtifactView, Change, CodeChanges, Party, Refusal, Request, Result, Selector,
    TaskDetail,
};

use crate::client::Client;

/// A task as the user saw it. Further requests name it by id, so they can never reach its successor.
pub struct Opened {
    pub client: Client,
    pub detail: TaskDetail,
}

pub fn title_of(kind: ArtifactKind) -> String {
    let words = kind.name().replace('-', " ");
    words[..1].to_uppercase() + &words[1..]
}

/// Each view gives an artifact its title, so a first heading that only repeats it goes.
pub fn without_title(kind: ArtifactKind, text: &str) -> &str {
    let repeats = |first: &str| {
        first.starts_with('#') && first.trim_start_matches('#').trim().eq_ignore_ascii_case(&title_of(kind))
    };
    text.split_once('\n')
        .filter(|(first, _)| repeats(first))
        .map_or(text, |(_, rest)| rest.trim_start_matches(['\r', '\n']))
}

impl Opened {
    pub fn new(mut client: Client, selector: Selector) -> Result<Self> {
        let detail: Box<TaskDetail> = client.call(Request::TaskDetail(selector))?;
        Ok(Self { client, detail: *detail })
    }

    pub fn selector(&self) -> Selector {
        Selector { id: Some(self.detail.task.id.clone()), slot: None }
    }

    pub fn artifact(&mut self, kind: ArtifactKind, version: Option<u32>) -> Result<ArtifactText> {
        self.client.call(Request::Artifact { task: self.selector(), kind, version })
    }

    pub fn texts(&mut self, artifacts: &[ArtifactView]) -> Result<Vec<ArtifactText>> {
        artifacts.iter().map(|artifact| self.artifact(artifact.kind, Some(artifact.version))).collect()
    }

    pub fn tree_changes(&mut self) -> Result<Vec<Change>> {
        self.client.call(Request::TreeChanges(self.selector()))
    }

    pub fn code_changes(&mut self, patch: bool) -> Result<CodeChanges> {
        self.client.call(Request::CodeChanges { task: self.selector(), patch })
    }

    /// The newest artifact of each wanted kind that was written while the design's version was among `versions`.
    fn newest(
        &self,
        versions: std::ops::RangeInclusive<u32>,
        wanted: impl Fn(ArtifactKind) -> bool,
    ) -> Vec<ArtifactView> {
        let events = self.detail.events.iter().filter(|event| versions.contains(&event.design_version));
        let newest = |&kind| events.clone().flat_map(|event| &event.artifacts).rfind(|artifact| artifact.kind == kind);
        ArtifactKind::ALL.iter().filter(|&&kind| wanted(kind)).filter_map(newest).cloned().collect()
    }

    /// The brief, and the sections that this version of the design had.
    pub fn design(&self, version: u32) -> Vec<ArtifactView> {
        self.newest(0..=version, |kind| kind == ArtifactKind::Brief || kind.is_design())
    }

    /// What was written about this version, such as its review.
    pub fn about(&self, version: u32, kinds: &[ArtifactKind]) -> Vec<ArtifactView> {
        self.newest(version..=version, |kind| kinds.contains(&kind))
    }

    pub fn check_version(&self, version: u32) -> Result<u32> {
        match self.detail.task.design_version {
            newest if (1..=newest).contains(&version) => Ok(version),
            0 => Err(Refusal::invalid("The task has no design yet.", "`kahctl task status` says whose turn it is.")),
            newest => Err(Refusal::invalid(
                format!("The design has no version {version}."),
                format!("Its newest is {newest}."),
            )),
        }
    }

    /// The earlier version of the design that the user last approved or sent back.
    pub fn last_decided(&self) -> Option<u32> {
        let decisions = self.detail.events.iter().filter(|event| {
            event.actor == Party::User && ["approve", "request-changes"].contains(&event.action.as_str())
        });
        decisions.map(|event| event.design_version).rfind(|&version| version < self.detail.task.design_version)
    }

    /// How one version of the design differs from another, in the layout of `git diff`.
    pub fn design_patch(&mut self, from: u32, to: u32) -> Result<String> {
        let (after, mut patch) = (self.design(self.check_version(to)?), String::new());
        let before = self.design(self.check_version(from)?);
        for &kind in ArtifactKind::ALL {
            let [old, new] =
                [&before, &after].map(|sections| Vec::from_iter(sections.iter().find(|it| it.kind == kind).cloned()));
            if old.first().map(|it| &it.sha256) == new.first().map(|it| &it.sha256) {
                continue;
            }
            let [old, new] = [self.texts(&old)?.pop(), self.texts(&new)?.pop()];
            let warning = if old.iter().chain(&new).all(|it| it.intact) {
                ""
            } else {
                "Its file was edited since it was submitted\n"
            };
            let [old, new] = [old, new]
                .map(|it| it.map(|it| format!("{}\n", it.text.replace("\r\n", "\n").trim_end())).unwrap_or_default());
            let diff = similar::TextDiff::configure().timeout(Duration::from_millis(300)).diff_lines(&old, &new);
            let name = format!("{kind}.md");
            patch += &format!(
                "diff --git a/{name} b/{name}\n{warning}{}",
                diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}"))
            );
        }
        Ok(patch)
    }
}
