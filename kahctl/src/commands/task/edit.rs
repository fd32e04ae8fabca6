use std::process::ExitCode;

use clap::Args;
use kah_proto::{Action, ArtifactKind, Refusal, Result, Seen};

use super::Target;
use crate::commands::SlotOption;
use crate::input::with_editor;
use crate::output::Format;

/// `[ID] [KIND]`, either of which may stand alone.
#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// A task's id or a unique prefix of it [default: the slot's active task]
    id: Option<String>,
    /// An artifact's kind, such as requirements, architecture or acceptance-criteria
    kind: Option<String>,
    #[command(flatten)]
    slot: SlotOption,
}

impl Arguments {
    pub fn split(self) -> Result<(Target, Option<ArtifactKind>)> {
        let parse = |word: &str| word.replace('_', "-").parse::<ArtifactKind>();
        let (id, kind) = match (self.id, self.kind) {
            (Some(word), None) if parse(&word).is_ok() || word.contains('-') => (None, Some(word)),
            both => both,
        };
        let unknown = |expected| {
            Refusal::invalid(
                "That is not a kind of artifact.",
                format!("KIND: {expected}."),
            )
        };
        Ok((
            Target {
                id,
                slot: self.slot,
            },
            kind.map(|word| parse(&word).map_err(unknown)).transpose()?,
        ))
    }
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let (target, kind) = arguments.split()?;
    let kind = kind.filter(|kind| kind.is_design()).ok_or_else(|| {
        let sections: Vec<_> = ArtifactKind::ALL
            .iter()
            .filter(|kind| kind.is_design())
            .map(|kind| kind.name())
            .collect();
        Refusal::invalid(
            "Name the section of the design to edit.",
            format!("KIND is one of: {}.", sections.join(", ")),
        )
    })?;
    let mut opened = target.open_as_user("edit")?;
    let task = opened.detail.task.clone();
    if task.design_hash.is_none() || !task.state.is_active() {
        // Nobody should write for nothing: the daemon says why this cannot be edited.
        return opened.step(
            Action::Edit {
                kind,
                text: String::new(),
            },
            Seen::default(),
            format,
        );
    }
    let has_section = task.artifacts.iter().any(|artifact| artifact.kind == kind);
    let present = if has_section {
        opened.artifact(kind, None)?.text
    } else {
        String::new()
    };
    with_editor(kind.name(), &present, |text| {
        opened.step(
            Action::Edit { kind, text },
            Seen {
                hash: task.design_hash,
                ..Seen::default()
            },
            format,
        )
    })
}
