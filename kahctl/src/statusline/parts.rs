//! What the line says.

use anstyle::Style;
use kah_proto::{Agent, Party, Presence, SlotStatus};
use serde_json::Value;

use super::layout::{Part, Rank};
use crate::output::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW};

const STANDS_OUT: Style = YELLOW.bold().invert();

/// From Claude's input, any field of which may be absent or null.
pub fn session(input: &Value) -> Vec<Part> {
    let model = input["model"]["display_name"]
        .as_str()
        .or(input["model"]["id"].as_str());
    let used = |label: &str, of: &Value, rank| {
        let percent = of["used_percentage"].as_f64()?.clamp(0.0, 100.0);
        let style = if percent >= 90.0 {
            RED
        } else if percent >= 70.0 {
            YELLOW
        } else {
            PLAIN
        };
        Some(Part::new(rank, style, format!("{label} {percent:.0}%")))
    };
    let parts = [
        model.map(|model| Part::new(Rank::Useful, BOLD, model)),
        used("ctx", &input["context_window"], Rank::Useful),
        used("5h", &input["rate_limits"]["five_hour"], Rank::Detail),
        used("7d", &input["rate_limits"]["seven_day"], Rank::Detail),
    ];
    parts.into_iter().flatten().collect()
}

pub fn trouble(what: &str) -> Part {
    Part::new(Rank::Useful, DIM, format!("kah: {what}"))
}

pub fn bridge(status: &SlotStatus) -> Vec<Part> {
    let name = if status.slot == "default" {
        "kah".into()
    } else {
        format!("kah ({})", status.slot)
    };
    let stage = status
        .task
        .as_ref()
        .map_or("no task", |task| task.state.name());
    let mut parts = vec![Part::new(
        Rank::Important,
        CYAN,
        format!("{name}: {}", stage.replace('_', " ")),
    )];
    if let Some(task) = &status.task {
        let on_turn = status
            .agents
            .iter()
            .find(|agent| Some(agent.agent.into()) == task.waiting_on);
        let (style, turn) = match on_turn {
            _ if task.paused => (YELLOW, "paused".into()),
            Some(agent) if status.needs_user => {
                (YELLOW.bold(), format!("{} needs you", agent.agent.title()))
            }
            Some(agent) => (PLAIN, format!("{}'s turn", agent.agent.title())),
            None => (STANDS_OUT, " YOUR TURN ".into()),
        };
        parts.push(Part::new(Rank::Vital, style, turn));
        parts.extend(
            (task.waiting_on == Some(Party::User) && !task.paused)
                .then(|| Part::new(Rank::Detail, DIM, "kahctl task review")),
        );
    }
    for agent in &status.agents {
        if agent.agent == Agent::Codex {
            let style = if agent.presence == Presence::NotConnected {
                DIM
            } else {
                GREEN
            };
            parts.push(Part::new(
                Rank::Useful,
                style,
                format!("Codex {}", agent.presence),
            ));
        }
    }
    let unread = status
        .agents
        .iter()
        .find(|agent| agent.agent == Agent::Claude)
        .map_or(0, |claude| claude.unread);
    parts.extend(
        (unread > 0).then(|| Part::new(Rank::Important, YELLOW, format!("{unread} unread"))),
    );
    parts.extend(
        (!status.problems.is_empty()).then(|| Part::new(Rank::Important, RED, "run kahctl doctor")),
    );
    parts
}
