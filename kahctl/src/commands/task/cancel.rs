//! `kahctl task cancel`: ends a task, and with `--restore` undoes its implementation first.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Args;
use kah_proto::text::count;
use kah_proto::{Action, Agent, Presence, Refusal, Request, Restoration, Result, Seen, SlotStatus};

use super::restore::{describe_safety_copy, preview, request_restore, require_all_restored};
use super::step;
use super::target::{Target, TargetToConfirm};
use crate::daemon::Daemon;
use crate::output::{Format, Text, YELLOW, confirm, with_progress};
use crate::review::LoadedTask;
use crate::terminal::task::heading;

/// How long a stopped agent gets to end its turn. A client does not report every end, so the wait has a limit.
const TURN_END_TIMEOUT: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: TargetToConfirm,
    /// Why, for the history
    #[arg(long, allow_hyphen_values = true)]
    reason: Option<String>,
    /// Also undo all that has changed since the implementation began, keeping a safety copy
    #[arg(long)]
    restore: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let action = Action::Cancel {
        reason: arguments.reason,
        restore: arguments.restore,
    };
    if !arguments.restore {
        return cancel(&arguments.common.target, action, format);
    }
    let undoing = Undoing {
        loaded: arguments.common.target.load_as_user("cancel")?,
        action,
        should_ask: arguments.common.should_ask(),
        format,
    };
    undoing.run()
}

fn cancel(target: &Target, action: Action, format: Format) -> Result<ExitCode> {
    if target.id.is_none() {
        return step::run(&mut target.load()?, action, Seen::default(), format);
    }
    // The task is not loaded first, so that one whose file cannot be read can be cancelled too.
    let mut daemon = Daemon::here()?;
    let reply = step::send(&mut daemon, target.selector(), action, Seen::default())?;
    format.report(&reply, step::describe)
}

/// One run of `task cancel --restore`.
struct Undoing {
    loaded: LoadedTask,
    action: Action,
    should_ask: bool,
    format: Format,
}

impl Undoing {
    /// A cancelled task has no record of the tree any more, so nothing can be undone afterwards. An agent that may
    /// still write is therefore stopped first, with a pause.
    fn run(mut self) -> Result<ExitCode> {
        let planned = self.plan()?;
        self.ask(&planned)?;
        let Some(agent) = planned.agent_to_stop else {
            let done = self.undo(planned)?;
            return self.report(&done, None);
        };

        if !planned.task.paused {
            let task = self.loaded.selector();
            let daemon = &mut self.loaded.daemon;
            step::send(daemon, task, Action::Pause, Seen::default())?;
        }
        let label = format!("The task is paused. Waiting for {} to stop", agent.title());
        let has_stopped = with_progress(&label, || self.await_end_of_turn(agent));
        let done = self.undo_as_it_is_now(&planned);
        let done = done.map_err(|refusal| self.with_way_out_of_pause(refusal))?;
        self.report(&done, (!has_stopped).then_some(agent))
    }

    fn plan(&mut self) -> Result<Box<Restoration>> {
        request_restore(&mut self.loaded, self.action.clone(), None)
    }

    fn undo(&mut self, planned: Box<Restoration>) -> Result<Box<Restoration>> {
        let shown = Some(planned.restored);
        request_restore(&mut self.loaded, self.action.clone(), shown)
    }

    /// The agent may have changed further files since the user was shown `shown`.
    fn undo_as_it_is_now(&mut self, shown: &Restoration) -> Result<Box<Restoration>> {
        let planned = self.plan()?;
        let is_same = planned.restored == shown.restored
            && planned.not_restored.len() == shown.not_restored.len();
        if !is_same {
            self.ask(&planned)?;
        }
        self.undo(planned)
    }

    fn ask(&self, planned: &Restoration) -> Result<()> {
        if planned.restored.is_empty() && planned.not_restored.is_empty() {
            return Ok(());
        }
        if self.should_ask || !self.format.json {
            preview(planned).print_to_stderr();
        }
        if self.should_ask {
            let how_many = count(planned.restored.len(), "path");
            confirm(&format!("Restore {how_many}, and cancel the task?"))?;
        }
        Ok(())
    }

    /// Returns whether the turn has ended. A command that the agent began before the pause can write until then.
    fn await_end_of_turn(&mut self, agent: Agent) -> bool {
        let deadline = Instant::now() + TURN_END_TIMEOUT;
        while self.is_busy(agent) {
            if Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(LOOK_INTERVAL);
        }
        true
    }

    fn is_busy(&mut self, agent: Agent) -> bool {
        let request = Request::Status {
            slot: Some(self.loaded.detail.task.slot.clone()),
            all: false,
            is_quick: true,
        };
        // A daemon that fails here fails the next request too, which reports it.
        let slots: Vec<SlotStatus> = self.loaded.daemon.call(request).unwrap_or_default();
        let mut agents = slots.iter().flat_map(|slot| &slot.agents);
        agents.any(|found| found.agent == agent && found.presence == Presence::Busy)
    }

    fn with_way_out_of_pause(&self, mut refusal: Refusal) -> Refusal {
        let id = &self.loaded.detail.task.id;
        refusal.hint +=
            &format!(" The task has been paused; to go on with it, run `kahctl task resume {id}`.");
        refusal
    }

    fn report(&self, done: &Restoration, still_busy: Option<Agent>) -> Result<ExitCode> {
        self.format.print(done, |done, text| {
            heading(&done.task, text);
            if done.restored.is_empty() && done.not_restored.is_empty() {
                text.line("Nothing to restore: the implementation has changed no file.");
            }
            describe_safety_copy(done, text);
        });
        if let Some(agent) = still_busy {
            let warning = format!(
                "{} has not ended its turn. If a command of its own is still running, interrupt it in its window: \
                 what it writes from now on stays.",
                agent.title()
            );
            let mut text = Text::default();
            text.styled_line(YELLOW, warning).print_to_stderr();
        }
        require_all_restored(done, "The task is cancelled. Fix these by hand.")?;
        Ok(ExitCode::SUCCESS)
    }
}
