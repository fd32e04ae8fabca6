//! `kahctl task edit`: opens the brief or a section of the design in the user's editor.

use std::process::ExitCode;

use kah_proto::{Action, ArtifactKind, Refusal, Result, Seen};

use super::step;
use super::target::TargetAndKind;
use crate::input::with_editor;
use crate::output::Format;

pub fn run(arguments: TargetAndKind, format: Format) -> Result<ExitCode> {
    let (target, kind) = arguments.split()?;
    let kind = match kind {
        Some(kind) if can_be_edited(kind) => kind,
        _ => return Err(no_section_named()),
    };
    let mut loaded = target.load_as_user("edit")?;
    let task = loaded.detail.task.clone();
    let lacks_design = kind.is_design() && task.design_hash.is_none();
    if lacks_design || !task.state.is_active() {
        // The daemon will refuse the edit. An empty one gets its reason before the user writes anything.
        let text = String::new();
        let action = Action::Edit { kind, text };
        return step::run(&mut loaded, action, Seen::default(), format);
    }
    let has_section = task.artifacts.iter().any(|artifact| artifact.kind == kind);
    let present = if has_section {
        loaded.artifact(kind, None)?.text
    } else {
        String::new()
    };
    let seen = step::seen_design(task.design_hash);
    with_editor(kind.name(), &present, |text| {
        step::run(&mut loaded, Action::Edit { kind, text }, seen, format)
    })
}

fn can_be_edited(kind: ArtifactKind) -> bool {
    kind == ArtifactKind::Brief || kind.is_design()
}

fn no_section_named() -> Refusal {
    let mut sections = Vec::new();
    for kind in ArtifactKind::ALL {
        if can_be_edited(*kind) {
            sections.push(kind.name());
        }
    }
    Refusal::invalid(
        "Name the brief, or the section of the design to edit.",
        format!("KIND is one of: {}.", sections.join(", ")),
    )
}
