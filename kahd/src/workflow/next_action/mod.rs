//! What an agent is told to do next. An assignment must be enough for a model whose context was just cleared: what to
//! read, what was objected to, what is forbidden, and which tool ends the step.

mod assignment;
mod background;
mod instructions;
mod reader;
mod words;
mod work;

use kah_proto::ArtifactKind;
use reader::Telling;
pub use reader::{Reader, Told};

use super::{Task, Turn};

pub fn next_action(task: &Task, reader: &Reader) -> Told {
    let mut telling = Telling::new(task, reader);
    let stop = instructions::NOT_YOUR_TURN;
    let text = match task.turn() {
        Some(Turn::Agent(agent, role)) if agent == reader.agent => {
            assignment::assignment(&mut telling, role)
        }
        None => format!("The task is {}. There is nothing more to do.", task.state()),
        _ if task.paused => format!("The user has paused the task. {stop}"),
        _ if has_asked(task, reader) => instructions::AFTER_ASKING.into(),
        Some(turn @ Turn::User) => {
            let id = &task.id;
            format!("It is {turn}; `kahctl task review {id}` shows them what waits. {stop}")
        }
        Some(turn) => format!("It is {turn}. {stop}"),
    };
    telling.end(text)
}

fn has_asked(task: &Task, reader: &Reader) -> bool {
    task.is_worker(reader.agent) && task.open_question().is_some()
}

/// What the user has added to the brief, and `reader` has not been given. `None` unless it is working on the task.
pub fn unread_notes(task: &Task, reader: &Reader) -> Option<Told> {
    if !task.is_worker(reader.agent) {
        return None;
    }
    let mut telling = Telling::new(task, reader);
    let text = words::unread_notes(&mut telling)?;
    Some(telling.end(text))
}

/// The keys of what the task's last step wrote, which its author need not read.
pub fn written_by_step(task: &Task) -> Vec<String> {
    let written = task
        .events
        .last()
        .into_iter()
        .flat_map(|event| &event.artifacts);
    let mut keys = Vec::new();
    if task.open_question().is_some() {
        keys.push(task.question_key());
    }
    for artifact in written {
        match artifact.kind {
            kind if kind.is_design() => keys.push(reader::design_key(artifact.version)),
            // kah wrote this one.
            ArtifactKind::Verification => {}
            _ => keys.push(reader::key_of(artifact)),
        }
    }
    keys
}
