//! The situation of a task whose turn is an agent's: whether it is getting on, and if not, what the user can do.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use kah_proto::{
    Agent, Cause, Choice, Code, Hindrance, Offer, Outage, OutageKind, Party, Presence, Role,
    SENTENCE_TO_TYPE, Situation, WakeOutcome, naming_task,
};

use super::blocks::is_by_files;
use super::{Session, Slot};
use crate::workflow::{self, Task, Turn};

const NOTHING_NEEDED: &str = "Nothing is needed from you.";

/// How the agent whose turn it is is getting on.
struct Progress {
    cause: Cause,
    /// To follow the agent's name.
    what: String,
    /// It may hold what an agent or a client wrote.
    details: String,
    choices: Vec<Choice>,
}

fn progress(cause: Cause, what: &str, details: impl Into<String>, choices: &[Choice]) -> Progress {
    Progress {
        cause,
        what: what.into(),
        details: details.into(),
        choices: choices.into(),
    }
}

impl Slot {
    /// `task` is the slot's own, or a finished one.
    pub fn situation(&self, task: &Task) -> Situation {
        let Some(turn @ Turn::Agent(agent, role)) = task.turn() else {
            let situation = workflow::situation(task, &self.look);
            return situation.expect("only an agent's turn is left to the slot");
        };
        let progress = self.progress(agent, role);
        let is_under_way = matches!(
            progress.cause,
            Cause::Working | Cause::BeingWoken | Cause::WakeUpHeld | Cause::Informed
        );
        let headline = format!("{} {}", agent.title(), progress.what);
        let details = naming_task(&progress.details, &task.id, Party::User);
        let who = if is_under_way {
            agent.into()
        } else {
            Party::User
        };
        let text = format!("It is {turn}. {headline} {details}");
        let offers = self.offers(task, agent, &progress.choices);
        workflow::situation_with(
            Some(who),
            progress.cause,
            headline,
            text.trim_end().into(),
            offers,
        )
    }

    /// For a look that costs no more than a message does.
    pub(super) fn is_in_passing_trouble(&self, agent: Agent) -> bool {
        let Some(holder) = self.holder(agent) else {
            return true;
        };
        let outage = holder.memory.outage.as_ref();
        outage.is_some_and(|outage| outage.kind == OutageKind::Other)
    }

    fn progress(&self, agent: Agent, role: Role) -> Progress {
        use Choice::*;
        let Some(holder) = self.holder(agent) else {
            let details = format!("Start it, or run {}.", self.command("up"));
            return progress(Cause::Absent, "is not connected.", details, &[Up, Assign]);
        };
        if let Some(outage) = &holder.memory.outage {
            return self.in_outage(outage, role);
        }
        // A busy agent may be undoing a change of its own, but cannot help the other causes.
        if let Some(block) = &holder.memory.block
            && !(is_by_files(block) && holder.presence.is_occupied())
        {
            return self.blocked(block);
        }
        match holder.presence {
            Presence::InDialog => {
                let what = "is waiting for your answer in a dialog.";
                progress(Cause::Dialog, what, "Look at its window.", &[Watch])
            }
            Presence::Busy => progress(Cause::Working, "is working.", NOTHING_NEEDED, &[Watch]),
            _ if self.inbox(agent).is_waiting => {
                progress(Cause::Informed, "is waiting for a message.", "", &[Watch])
            }
            _ => self.not_working(holder),
        }
    }

    fn not_working(&self, holder: &Session) -> Progress {
        use Choice::*;
        let wake = self.command("wake");
        let state = self.agents.get(&holder.agent);
        let has_stopped = state.is_some_and(|state| state.last_words.is_some());
        let is_due = self.due(holder.agent).is_some();
        if is_due && let Some(waking) = self.waking(holder, has_stopped) {
            return waking;
        }
        if has_stopped {
            let details = format!("Answer it in its window, or run {wake}.");
            let what = "stopped without ending its step.";
            progress(Cause::Stalled, what, details, &[Wake, Assign])
        } else if holder.went_silent {
            let details =
                format!("Look for an error in its window. If it has stopped, run {wake}.");
            let what = "has been silent for ten minutes.";
            progress(Cause::Silent, what, details, &[Wake, Assign])
        } else if holder.presence == Presence::Idle {
            let details = format!("{wake} starts it.");
            let what = "is idle, perhaps interrupted.";
            progress(Cause::Stalled, what, details, &[Wake, Assign])
        } else {
            let details = format!("If it has stopped, {wake} starts it.");
            progress(
                Cause::Informed,
                "has seen the task.",
                details,
                &[Watch, Wake],
            )
        }
    }

    /// For a holder that is due a wake-up. `None` if one has reached it, and it stopped all the same.
    fn waking(&self, holder: &Session, has_stopped: bool) -> Option<Progress> {
        use Choice::*;
        let waker = &self.agents.get(&holder.agent)?.waker;
        if !waker.has_begun()
            && let Some(why) = self.wake_pause()
        {
            return Some(progress(Cause::ExchangeCap, "is not woken.", why, &[Wake]));
        }
        let unreachable = |why: &str| {
            let details = format!("The cause: {why}. Type to it: {SENTENCE_TO_TYPE}");
            progress(
                Cause::Unreachable,
                "cannot be woken.",
                details,
                &[Wake, Assign],
            )
        };
        if !self.has_route_to(holder.agent) {
            return Some(unreachable("it has no wake route"));
        }
        let last = waker.last_try(Some(holder.connection));
        let why = last.as_ref().map_or("", |last| &last.detail);
        Some(match last.as_ref().map(|last| last.outcome) {
            Some(WakeOutcome::Held) => {
                let details = format!("Its wake-up is held back, because {why}.");
                progress(Cause::WakeUpHeld, "is not woken yet.", details, &[Watch])
            }
            Some(WakeOutcome::Failed | WakeOutcome::GivenUp) => unreachable(why),
            _ if has_stopped && waker.has_arrived() => return None,
            _ => progress(
                Cause::BeingWoken,
                "is being woken.",
                NOTHING_NEEDED,
                &[Watch],
            ),
        })
    }

    fn blocked(&self, block: &Hindrance) -> Progress {
        let (cause, way_on) = match block.code {
            Code::TreeChanged => (
                "a changed working tree",
                "It goes on once the tree is as it was. Or keep the change with `kahctl task accept-changes`, or undo \
                 it with `kahctl task restore`.",
            ),
            Code::ArtifactChanged => (
                "an edited design",
                "It goes on once the text is put back. Or adopt the edit with `kahctl task edit KIND`.",
            ),
            Code::WrongModel => (
                "its model",
                "Switch it with `/model`. If it does not go on then, wake it.",
            ),
            _ => ("a lost record", "Run `kahctl task accept-changes`."),
        };
        let mut choices = workflow::ways_past(block.code);
        choices.push(Choice::Wake);
        let details = format!("{} {way_on}", block.message);
        let what = format!("is blocked by {cause}.");
        progress(Cause::Blocked, &what, details, &choices)
    }

    fn in_outage(&self, outage: &Outage, role: Role) -> Progress {
        use Choice::*;
        let wake = self.command("wake");
        let (cause, what, way_on) = match outage.kind {
            OutageKind::UsageLimit { resets_at, .. } => match resets_at.and_then(local_time) {
                Some(time) => (
                    Cause::UsageLimit,
                    format!("has reached its usage limit, which resets at {time}."),
                    "It goes on after that.".into(),
                ),
                None => (
                    Cause::UsageLimit,
                    "has reached its usage limit.".into(),
                    format!("Run {wake} once that has reset."),
                ),
            },
            OutageKind::Login => (
                Cause::Login,
                "is not logged in.".into(),
                format!("Log in in its window, then run {wake}."),
            ),
            OutageKind::Other => (
                Cause::RequestFailed,
                "cannot reach its model.".into(),
                format!("Unless it tries again by itself, run {wake}."),
            ),
        };
        let details = format!(
            "It says: {:?} {way_on} Or give its role to another agent with `kahctl task assign {role} AGENT`.",
            outage.text
        );
        let choices = match cause {
            Cause::UsageLimit => [Assign, Wake],
            _ => [Wake, Assign],
        };
        progress(cause, &what, details, &choices)
    }

    /// The task knows its own commands. Those about the slot, and who else is there, are known only here.
    fn offers(&self, task: &Task, on_turn: Agent, likeliest: &[Choice]) -> Vec<Offer> {
        let choices = [likeliest, &[Choice::Note, Choice::Pause]].concat();
        let mut offers = workflow::offers(task, &self.look, &choices);
        for offer in &mut offers {
            match offer.choice {
                Choice::Watch => offer.command = self.command_line("status --watch"),
                Choice::Wake | Choice::Up => offer.command = self.command_line(offer.choice.name()),
                Choice::Assign => {
                    if let Some(other) = self.could_take_over(on_turn) {
                        offer.command = offer.command.replace("AGENT", other.name());
                    }
                }
                _ => {}
            }
        }
        offers
    }

    fn could_take_over(&self, on_turn: Agent) -> Option<Agent> {
        let can_work = |agent: &Agent| {
            let holder = self.holder(*agent);
            *agent != on_turn && holder.is_some_and(|holder| holder.memory.outage.is_none())
        };
        self.everyone().into_iter().find(can_work)
    }
}

/// With its zone, because the daemon's may not be the user's.
fn local_time(second: i64) -> Option<String> {
    let time = Timestamp::from_second(second).ok()?;
    let local = time.to_zoned_datetime(TimeZone::system());
    Some(local.strftime("%Y-%m-%d %H:%M %Z").to_string())
}
