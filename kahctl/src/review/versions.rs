//! The versions of a task's design: which artifacts belong to each, and how two differ.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use kah_proto::{ArtifactKind, ArtifactView, EventKind, FileDiff, Refusal, Result};

use super::{LoadedTask, PLAIN_FILE_MODE};

/// After this time, a section's diff is still right but may be longer than needed.
const SECTION_DIFF_TIMEOUT: Duration = Duration::from_millis(300);

impl LoadedTask {
    /// The newest artifact of `kind` that was written while the design's version was in `versions`.
    fn newest(&self, kind: ArtifactKind, versions: RangeInclusive<u32>) -> Option<ArtifactView> {
        let events = self.detail.events.iter();
        events
            .filter(|event| versions.contains(&event.design_version))
            .flat_map(|event| &event.artifacts)
            .rfind(|artifact| artifact.kind == kind)
            .cloned()
    }

    /// The brief, and the sections that this version of the design had.
    pub fn design(&self, version: u32) -> Vec<ArtifactView> {
        let mut artifacts = Vec::new();
        for &kind in ArtifactKind::ALL {
            if kind == ArtifactKind::Brief || kind.is_design() {
                artifacts.extend(self.newest(kind, 0..=version));
            }
        }
        artifacts
    }

    /// What was written about this version, such as its review.
    pub fn about(&self, version: u32, kinds: &[ArtifactKind]) -> Vec<ArtifactView> {
        let mut artifacts = Vec::new();
        for &kind in ArtifactKind::ALL {
            if kinds.contains(&kind) {
                artifacts.extend(self.newest(kind, version..=version));
            }
        }
        artifacts
    }

    /// The implementer's report, and the validator's if that is about the recorded tree.
    pub fn reports(&self) -> Vec<ArtifactView> {
        let mut kinds = vec![ArtifactKind::ImplementationReport];
        if !self.detail.judgements.is_empty() {
            kinds.push(ArtifactKind::ValidationReport);
        }
        self.about(self.detail.task.design_version, &kinds)
    }

    /// Refuses a version that the design does not have.
    pub fn check_version(&self, version: u32) -> Result<()> {
        let newest = self.detail.task.design_version;
        if newest == 0 {
            return Err(Refusal::invalid(
                "The task has no design yet.",
                "`kahctl task status` says whose turn it is.",
            ));
        }
        if version == 0 || version > newest {
            return Err(Refusal::invalid(
                format!("The design has no version {version}."),
                format!("Its newest is {newest}."),
            ));
        }
        Ok(())
    }

    /// The earlier version of the design that the user last approved or sent back.
    pub fn last_decided(&self) -> Option<u32> {
        let decisions = self.detail.events.iter().filter(|event| {
            matches!(
                event.kind,
                EventKind::Approve { .. } | EventKind::RequestChanges { .. }
            )
        });
        decisions
            .map(|event| event.design_version)
            .rfind(|&version| version < self.detail.task.design_version)
    }

    /// How one version of the design differs from another, with a diff for each changed section.
    pub fn design_diffs(&mut self, from: u32, to: u32) -> Result<Vec<FileDiff>> {
        self.check_version(to)?;
        self.check_version(from)?;
        let before = self.design(from);
        let after = self.design(to);
        let mut diffs = Vec::new();
        for &kind in ArtifactKind::ALL {
            let old = before.iter().find(|section| section.kind == kind);
            let new = after.iter().find(|section| section.kind == kind);
            if old.map(|old| &old.sha256) == new.map(|new| &new.sha256) {
                continue;
            }
            let old = self.section_text(old)?;
            let new = self.section_text(new)?;
            let deadline = Instant::now() + SECTION_DIFF_TIMEOUT;
            let mut diff = FileDiff {
                path: format!("{kind}.md"),
                old_mode: Some(PLAIN_FILE_MODE),
                new_mode: Some(PLAIN_FILE_MODE),
                hunks: kah_proto::hunks(&old.text, &new.text, deadline),
                ..FileDiff::default()
            };
            if old.was_edited || new.was_edited {
                let remark = "Its file was edited since it was submitted";
                diff.remarks.push(remark.into());
            }
            diffs.push(diff);
        }
        Ok(diffs)
    }

    /// A section that a version does not have is empty.
    fn section_text(&mut self, section: Option<&ArtifactView>) -> Result<SectionText> {
        let Some(section) = section else {
            return Ok(SectionText::default());
        };
        let stored = self.artifact(section.kind, Some(section.version))?;
        let text = stored.text.replace("\r\n", "\n");
        Ok(SectionText {
            text: format!("{}\n", text.trim_end()),
            was_edited: !stored.intact,
        })
    }
}

/// One side of a section's diff.
#[derive(Default)]
struct SectionText {
    /// Every line ends with LF, so that line ends never show as a change.
    text: String,
    was_edited: bool,
}
