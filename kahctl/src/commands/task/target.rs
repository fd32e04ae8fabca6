//! Which task a command is about.

use clap::Args;
use kah_proto::{ArtifactKind, Code, Policy, Refusal, Request, Result, Selector, TaskList, limits};

use crate::commands::SlotOption;
use crate::daemon::Daemon;
use crate::output::{DIM, Text, YELLOW, is_interactive};
use crate::review::{LoadedTask, UNVERIFIED, by_id};

// The argument structs have plain comments, because clap would show a doc comment in the help.

// A task, named by its id or by its slot.
#[derive(Args, Clone)]
pub struct Target {
    /// A task's id or a unique prefix of it [default: the slot's active task]
    pub id: Option<String>,
    #[command(flatten)]
    pub slot: SlotOption,
}

impl Target {
    pub fn selector(&self) -> Selector {
        Selector {
            id: self.id.clone(),
            slot: self.slot.chosen(),
        }
    }

    pub fn load(&self) -> Result<LoadedTask> {
        LoadedTask::load(Daemon::here()?, self.selector())
    }

    /// Refuses an agent at once, before the command asks a question or opens an editor.
    pub fn load_as_user(&self, command: &str) -> Result<LoadedTask> {
        let mut loaded = self.load()?;
        loaded.daemon.call::<()>(Request::RequireUser {
            command: format!("task {command}"),
            during_task: false,
        })?;
        Ok(loaded)
    }

    /// For a command that only reads. If the slot has no active task, loads the one that ended last.
    pub fn load_or_last(&self) -> Result<LoadedTask> {
        let loaded = match self.load() {
            Ok(loaded) => loaded,
            Err(refusal) if refusal.code == Code::NoTask && self.id.is_none() => {
                self.load_last()?.ok_or(refusal)?
            }
            Err(refusal) => return Err(refusal),
        };
        if loaded.detail.task.unverified {
            let mut text = Text::default();
            text.styled_line(YELLOW, UNVERIFIED).print_to_stderr();
        }
        Ok(loaded)
    }

    fn load_last(&self) -> Result<Option<LoadedTask>> {
        let mut daemon = Daemon::here()?;
        let slot = match self.slot.chosen() {
            Some(slot) => limits::slot_name(&slot)?,
            None => daemon.call::<Policy>(Request::Policy)?.default_slot,
        };
        // The newest task comes first.
        let list: TaskList = daemon.call(Request::ListTasks)?;
        let Some(last) = list.tasks.iter().find(|task| task.slot == slot) else {
            return Ok(None);
        };
        let remark = format!(
            "No task is active, so this is {}, which is {}.",
            last.id, last.state
        );
        Text::default().styled_line(DIM, remark).print_to_stderr();
        LoadedTask::load(daemon, by_id(&last.id)).map(Some)
    }
}

// The task of a command that asks before it acts.
#[derive(Args)]
pub struct TargetToConfirm {
    #[command(flatten)]
    pub target: Target,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl TargetToConfirm {
    pub fn should_ask(&self) -> bool {
        !self.yes && is_interactive()
    }
}

// `[ID] [KIND]`, either of which may stand alone.
#[derive(Args)]
pub struct TargetAndKind {
    /// A task's id or a unique prefix of it [default: the slot's active task]
    id: Option<String>,
    /// An artifact's kind, such as requirements, architecture or acceptance-criteria
    kind: Option<String>,
    #[command(flatten)]
    slot: SlotOption,
}

impl TargetAndKind {
    pub fn split(mut self) -> Result<(Target, Option<ArtifactKind>)> {
        // clap puts a single word into `id`. No id has a hyphen, so such a word is meant as a kind.
        if let Some(word) = &self.id
            && self.kind.is_none()
            && (parse_kind(word).is_ok() || word.contains('-'))
        {
            self.kind = self.id.take();
        }
        let kind = match &self.kind {
            Some(word) => Some(parse_kind(word)?),
            None => None,
        };
        let target = Target {
            id: self.id,
            slot: self.slot,
        };
        Ok((target, kind))
    }
}

fn parse_kind(word: &str) -> Result<ArtifactKind> {
    let name = word.replace('_', "-");
    name.parse().map_err(|expected| {
        Refusal::invalid(
            "That is not a kind of artifact.",
            format!("KIND: {expected}."),
        )
    })
}
