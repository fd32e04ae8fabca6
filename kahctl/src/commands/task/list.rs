use std::process::ExitCode;

use kah_proto::{Request, Result, TaskList, TaskView};

use crate::daemon::Daemon;
use crate::output::{Format, local_time, with_progress};
use crate::terminal::task::state_of;

pub fn run(format: Format) -> Result<ExitCode> {
    let list: TaskList = with_progress("Reading the tasks", || {
        Daemon::here()?.call(Request::ListTasks)
    })?;
    format.report(&list, |list, text| {
        let row = |task: &TaskView| {
            let turn = task
                .waiting_on
                .map(|party| party.to_string())
                .unwrap_or_default();
            vec![
                task.id.clone(),
                task.slot.clone(),
                state_of(task),
                turn,
                local_time(&task.updated_at),
                task.title.clone(),
            ]
        };
        match list.tasks.is_empty() && list.problems.is_empty() {
            true => text.line("No tasks yet. Start one with `kahctl task create`."),
            false => text.table(
                &["ID", "SLOT", "STATE", "TURN", "UPDATED", "TITLE"],
                list.tasks.iter().map(row),
            ),
        };
        list.problems
            .iter()
            .for_each(|problem| _ = text.refusal(problem));
    })
}
