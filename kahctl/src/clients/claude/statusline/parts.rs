//! What the line says.

use anstyle::Style;
use kah_proto::{Cast, Cause, Party, Presence, Role, SlotStatus, TaskView};

use super::Input;
use super::layout::{Part, Rank};
use crate::clients::claude::AGENT;
use crate::output::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW};

const STANDS_OUT: Style = YELLOW.bold().invert();

/// The parts about Claude itself: its model, and how much of its context and limits it has used.
pub fn session(input: &Input) -> Vec<Part> {
    let mut parts = Vec::new();
    if let Some(model) = input.model() {
        parts.push(Part::new(Rank::Useful, BOLD, model));
    }
    let quotas = [
        (Rank::Useful, "ctx", input.context_used()),
        (Rank::Detail, "5h", input.limit_used("five_hour")),
        (Rank::Detail, "7d", input.limit_used("seven_day")),
    ];
    for (rank, label, percent) in quotas {
        if let Some(percent) = percent {
            let text = format!("{label} {percent:.0}%");
            parts.push(Part::new(rank, usage_style(percent), text));
        }
    }
    parts
}

fn usage_style(percent: f64) -> Style {
    if percent >= 90.0 {
        RED
    } else if percent >= 70.0 {
        YELLOW
    } else {
        PLAIN
    }
}

/// Stands for the bridge's parts when the daemon gives no status.
pub fn trouble(what: &str) -> Part {
    Part::new(Rank::Useful, DIM, format!("kah: {what}"))
}

/// The parts about the slot: the task's stage, whose turn it is, the roles, the other agents, and Claude's unread messages.
pub fn bridge(status: &SlotStatus) -> Vec<Part> {
    let mut parts = vec![stage(status)];
    if let Some(task) = &status.task {
        add_turn(task, &mut parts);
        add_roles(task, &mut parts);
        for stage in &task.not_passed {
            parts.push(Part::new(Rank::Useful, YELLOW, stage.to_string()));
        }
    }
    let mut unread = 0;
    for agent in &status.agents {
        if agent.agent == AGENT {
            unread = agent.unread;
            continue;
        }
        let style = if agent.presence == Presence::NotConnected {
            DIM
        } else {
            GREEN
        };
        let text = format!("{} {}", agent.agent.title(), agent.presence);
        parts.push(Part::new(Rank::Useful, style, text));
    }
    if unread > 0 {
        let text = format!("{unread} unread");
        parts.push(Part::new(Rank::Important, YELLOW, text));
    }
    if !status.problems.is_empty() {
        parts.push(Part::new(Rank::Important, RED, "run kahctl doctor"));
    }
    parts
}

fn stage(status: &SlotStatus) -> Part {
    let stage = match &status.task {
        Some(task) => task.state.name().replace('_', " "),
        None => "no task".into(),
    };
    let text = if status.slot == "default" {
        format!("kah: {stage}")
    } else {
        format!("kah ({}): {stage}", status.slot)
    };
    Part::new(Rank::Important, CYAN, text)
}

/// The usual roles are not worth the room.
fn add_roles(task: &TaskView, parts: &mut Vec<Part>) {
    if task.roles != Cast::default() {
        let roles = task.roles.roles_of(AGENT);
        let names: Vec<_> = roles.into_iter().map(Role::name).collect();
        let text = match names[..] {
            [] => "no role here".into(),
            [_, _, _, _] => "all roles".into(),
            _ => format!("as {}", names.join(", ")),
        };
        parts.push(Part::new(Rank::Useful, PLAIN, text));
    }
    for own in &task.own_work {
        let text = match own.role {
            Role::Reviewer => "self-review",
            _ => "self-validation",
        };
        parts.push(Part::new(Rank::Important, YELLOW, text));
    }
}

fn add_turn(task: &TaskView, parts: &mut Vec<Part>) {
    let Some(situation) = &task.situation else {
        return;
    };
    let (style, text) = match (situation.cause, task.waiting_on.and_then(Party::agent)) {
        (Cause::Paused, _) => (YELLOW, "paused".into()),
        (Cause::CheckingBefore, _) => (PLAIN, "running the checks".into()),
        (_, Some(agent)) if situation.needs_user() => {
            (YELLOW.bold(), format!("{} needs you", agent.title()))
        }
        (_, Some(agent)) => (PLAIN, format!("{}'s turn", agent.title())),
        (_, None) => (STANDS_OUT, " YOUR TURN ".into()),
    };
    parts.push(Part::new(Rank::Vital, style, text));
    if !situation.needs_user() {
        return;
    }
    // At a gate, the stage has said why.
    if task.waiting_on_role.is_some() || situation.cause == Cause::Question {
        let headline = situation.headline.trim_end_matches('.');
        parts.push(Part::new(Rank::Useful, YELLOW, headline));
    }
    if let Some(command) = situation.next_command() {
        parts.push(Part::new(Rank::Detail, DIM, command));
    }
}
