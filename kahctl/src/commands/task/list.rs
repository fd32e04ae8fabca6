//! `kahctl task list`: a table of the project's tasks.

use std::process::ExitCode;

use kah_proto::{Request, Result, TaskList, TaskView};

use crate::daemon::Daemon;
use crate::output::{Format, YELLOW, local_time, with_progress};
use crate::terminal::task::state_of;

pub fn run(format: Format) -> Result<ExitCode> {
    let list: TaskList = with_progress("Reading the tasks", || {
        Daemon::here()?.call(Request::ListTasks)
    })?;
    format.report(&list, |list, text| {
        if list.tasks.is_empty() && list.problems.is_empty() {
            text.line("No tasks yet. Start one with `kahctl task create`.");
            return;
        }
        let header = ["ID", "SLOT", "STATE", "TURN", "UPDATED", "TITLE"];
        text.table(&header, list.tasks.iter().map(row));
        for task in &list.tasks {
            for own_work in &task.own_work {
                text.styled_line(YELLOW, format_args!("! {}: {}", task.id, own_work.text));
            }
        }
        for problem in &list.problems {
            text.refusal(problem);
        }
    })
}

fn row(task: &TaskView) -> Vec<String> {
    let turn = match task.waiting_on {
        Some(party) => party.to_string(),
        None => String::new(),
    };
    vec![
        task.id.clone(),
        task.slot.clone(),
        state_of(task),
        turn,
        local_time(&task.updated_at),
        task.title.clone(),
    ]
}
