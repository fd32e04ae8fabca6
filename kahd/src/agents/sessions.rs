//! The agents' sessions in one project, and which of them holds each slot.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use kah_proto::process::{self, Marks, Process};
use kah_proto::{Agent, Join, Presence, Route, WakeTargets};

use super::tmux::Multiplexer;

/// A turn that ends in an API error, as over a quota, may fire no hook. So `busy` is believed only for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub struct Session {
    pub connection: u64,
    pub agent: Agent,
    pub slot: String,
    pub subagent: bool,
    pub shim: Process,
    pub client: Process,
    /// The client is Claude Code or Codex, and not some script.
    pub is_agent: bool,
    pub targets: WakeTargets,
    /// Codex keeps a session for a minute after its window has closed.
    pub window_closed: bool,
    /// As its hooks last reported.
    pub presence: Presence,
    pub reported_at: Instant,
    pub model: Option<String>,
    /// When it last read its messages or its task.
    pub informed_at: i64,
    joined_at: i64,
    active_at: Option<i64>,
}

#[derive(Debug, Default)]
pub struct Sessions(Vec<Session>);

impl Sessions {
    pub fn join(&mut self, session: Session) {
        self.leave(session.connection);
        self.0.push(session);
    }

    pub fn leave(&mut self, connection: u64) -> Option<Session> {
        self.0
            .iter()
            .position(|session| session.connection == connection)
            .map(|index| self.0.remove(index))
    }

    pub fn all(&self) -> impl Iterator<Item = &Session> {
        self.0.iter()
    }

    pub fn get(&self, connection: u64) -> Option<&Session> {
        self.0
            .iter()
            .find(|session| session.connection == connection)
    }

    pub fn get_mut(&mut self, connection: u64) -> Option<&mut Session> {
        self.0
            .iter_mut()
            .find(|session| session.connection == connection)
    }

    pub fn windows(&self, slot: &str, agent: Agent) -> impl Iterator<Item = &Session> {
        self.0
            .iter()
            .filter(move |s| s.agent == agent && s.slot == slot && !s.subagent && !s.window_closed)
    }

    /// The last to send, read or take a step, else the first to join. Any other window is a bystander.
    pub fn holder(&self, slot: &str, agent: Agent) -> Option<&Session> {
        self.windows(slot, agent)
            .max_by_key(|session| (session.active_at, Reverse(session.joined_at)))
    }

    pub fn holds_its_slot(&self, session: &Session) -> bool {
        self.holder(&session.slot, session.agent)
            .is_some_and(|holder| holder.connection == session.connection)
    }

    /// The session whose client ran the process `pid`, such as a hook. Claude is known by its process, because
    /// `/clear` changes its session id. Codex is known by its thread, because one process can serve many windows.
    pub fn that_ran(
        &self,
        agent: Agent,
        pid: u32,
        marks: &Marks,
        thread: Option<&str>,
    ) -> Option<&Session> {
        let candidates = || {
            self.0
                .iter()
                .filter(|session| session.agent == agent && !session.subagent)
        };
        let of_thread = candidates()
            .find(|session| thread.is_some() && session.targets.thread.as_deref() == thread);
        if of_thread.is_some() || candidates().next().is_none() {
            return of_thread;
        }
        let of_client = |client: u32| {
            let own = candidates().filter(|s| {
                s.client.pid == client && s.targets.thread.is_none() && !s.targets.shared_client
            });
            own.max_by_key(|session| session.active_at)
        };
        match marks.claude_pid.filter(|_| agent == Agent::Claude) {
            Some(client) => of_client(client),
            None => process::lineage(pid).find_map(|ancestor| of_client(ancestor.pid)),
        }
    }
}

impl Session {
    /// `shim` is the process at the other end of the connection.
    pub fn new(connection: u64, shim: u32, slot: String, join: &Join) -> Self {
        let Join {
            agent,
            subagent,
            joined_at,
            active_at,
            informed_at,
            client,
            ..
        } = *join;
        Self {
            connection,
            agent,
            slot,
            subagent,
            shim: Process::find(shim).unwrap_or_default(),
            client,
            is_agent: Agent::of_client(&join.client_name).is_some(),
            targets: join.targets.clone(),
            window_closed: false,
            presence: Presence::Connected,
            reported_at: Instant::now(),
            model: None,
            informed_at,
            joined_at,
            active_at,
        }
    }

    /// Stops believing that the session is busy once it has been silent for too long, and returns whether it just did.
    pub fn fall_silent(&mut self, now: Instant) -> bool {
        let is_due = self.busy_until().is_some_and(|until| until <= now);
        if is_due {
            self.presence = Presence::Connected;
        }
        is_due
    }

    pub fn busy_until(&self) -> Option<Instant> {
        (self.presence == Presence::Busy).then(|| self.reported_at + LONGEST_SILENCE)
    }

    /// The session sent, read or took a step.
    pub fn claim(&mut self, now: i64) {
        self.active_at = Some(now);
    }

    pub fn move_to(&mut self, slot: String, now: i64) {
        if slot != self.slot {
            (self.slot, self.joined_at, self.active_at, self.informed_at) = (slot, now, None, 0);
        }
    }

    /// Those of the `allowed` routes that this session has, with their names.
    pub fn routes(&self, allowed: &[Route]) -> Vec<(Route, String)> {
        let name = |route| match route {
            Route::Client => self.targets.client_route.clone(),
            Route::Keys => self
                .targets
                .pane
                .as_ref()
                .map(|_| Multiplexer::name().to_owned()),
        };
        allowed
            .iter()
            .filter_map(|&route| Some((route, name(route)?)))
            .collect()
    }
}
