//! One shim's connection, and finding the session that ran a command.

use std::time::{Duration, Instant};

use kah_proto::process::Process;
use kah_proto::{
    Agent, ClientProfile, Join, MarkValue, Marks, Presence, Route, SessionMemory, WakeTargets,
};

/// A turn that ends in an API error, as over a quota, may fire no hook. So `busy` is believed only for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const KEYS_ROUTE: &str = if cfg!(windows) { "psmux" } else { "tmux" };

/// What a slot knows of one shim, and of the client behind it.
#[derive(Clone, Debug)]
pub struct Session {
    pub connection: u64,
    pub agent: Agent,
    pub subagent: bool,
    pub shim: Process,
    pub client: ClientProfile,
    pub targets: WakeTargets,
    /// A client that serves several windows may keep a session for a while after its window has closed.
    pub window_closed: bool,
    /// Its client's slow route has taken a wake-up, which will start a turn whatever the window shows by then.
    pub(super) awaits_slow_wake_up: bool,
    /// As its hooks last reported.
    pub presence: Presence,
    pub reported_at: Instant,
    /// It was busy, and then nothing came from it for too long.
    pub went_silent: bool,
    /// The newest call of kah's tools is a subagent's, so the conversation itself learns nothing from it.
    pub subagent_calls: bool,
    /// The turn of the newest message of which a hook has told it.
    pub announced: u64,
    pub model: Option<String>,
    pub memory: SessionMemory,
    /// What its shim has of that.
    memory_in_shim: SessionMemory,
}

impl Session {
    pub fn new(connection: u64, shim: Process, join: Join, now: Instant) -> Self {
        let memory = join.memory.unwrap_or_default();
        Self {
            connection,
            agent: join.agent,
            subagent: join.subagent,
            shim,
            client: join.client,
            window_closed: join.targets.window_has_closed,
            awaits_slow_wake_up: false,
            targets: join.targets,
            presence: memory.standstill.unwrap_or(Presence::Connected),
            reported_at: now,
            went_silent: false,
            subagent_calls: false,
            announced: 0,
            model: None,
            memory_in_shim: memory.clone(),
            memory,
        }
    }

    /// The same session as a newcomer to another slot.
    pub fn for_another_slot(&self) -> Self {
        Self {
            memory: SessionMemory::default(),
            ..self.clone()
        }
    }

    /// What its hooks pass as `--agent`. For a client that kah does not know, the user has written those.
    pub fn hook_agent(&self) -> Agent {
        self.client.hook_agent.unwrap_or(self.agent)
    }

    pub(super) fn describe(&mut self, mut targets: WakeTargets, subagent: bool) {
        // A hook may have named the thread before the shim has learned it.
        if targets.thread.is_none() {
            targets.thread = self.targets.thread.take();
        }
        self.window_closed |= targets.window_has_closed;
        self.targets = targets;
        self.subagent = subagent;
    }

    /// What the shim has not been given yet, if anything.
    pub(super) fn take_new_memory(&mut self) -> Option<SessionMemory> {
        if self.memory == self.memory_in_shim {
            return None;
        }
        self.memory_in_shim = self.memory.clone();
        Some(self.memory.clone())
    }

    /// Until when it is believed to be busy, if it is.
    pub(super) fn busy_until(&self) -> Option<Instant> {
        (self.presence == Presence::Busy).then(|| self.reported_at + LONGEST_SILENCE)
    }

    /// Those of the `allowed` routes that it has, with their names, in the order in which to try them.
    pub(super) fn routes(&self, allowed: &[Route]) -> Vec<(Route, String)> {
        let mut routes = Vec::new();
        for &route in allowed {
            let name = match route {
                Route::Client => self.targets.client_route.clone(),
                Route::Keys if self.can_be_typed_to() => Some(KEYS_ROUTE.into()),
                Route::Keys => None,
            };
            routes.extend(name.map(|name| (route, name)));
        }
        if self.targets.client_route_is_slow {
            put_keys_first(&mut routes);
        }
        routes
    }

    /// The same without a route that is sure to fail for now.
    pub(super) fn usable_routes(&self, allowed: &[Route]) -> Vec<(Route, String)> {
        let mut routes = self.routes(allowed);
        if self.targets.client_route_is_slow && self.targets.thread.is_none() {
            routes.retain(|(route, _)| *route != Route::Client);
        }
        routes
    }

    /// Keys could approve a dialog, so they go only to a window whose screen kah can read.
    fn can_be_typed_to(&self) -> bool {
        self.targets.pane.is_some() && self.client.screen.is_some()
    }

    /// The value in `marks` of its client's variable of that kind.
    fn mark<'a>(&self, marks: &'a Marks, kind: MarkValue) -> Option<&'a str> {
        let mut rules = self.client.marks.iter().filter(|rule| rule.value == kind);
        rules.find_map(|rule| marks.get(&rule.variable))
    }
}

pub(super) fn put_keys_first(routes: &mut [(Route, String)]) {
    routes.sort_by_key(|(route, _)| *route != Route::Keys);
}

/// Which of `sessions` ran a command, such as a hook. `lineage` is the command's process and then its ancestors.
///
/// Where one process serves many windows, a session is known by its thread. Any other is known by its process, which
/// stays the same when the user clears the conversation. A thread that nobody knows yet is taken to be that of the
/// process's newest session without one.
pub fn session_that_ran<'a>(
    sessions: &[&'a Session],
    marks: &Marks,
    thread: Option<&str>,
    mut lineage: impl Iterator<Item = Process>,
) -> Option<&'a Session> {
    let mut by_process = Vec::new();
    for &session in sessions.iter().filter(|session| !session.subagent) {
        let named = thread.or_else(|| session.mark(marks, MarkValue::Thread));
        match session.targets.thread.as_deref() {
            Some(own) if named == Some(own) => return Some(session),
            None if thread.is_some() || !session.targets.shared_client => by_process.push(session),
            _ => {}
        }
    }
    if by_process.is_empty() {
        return None;
    }

    // A client that starts its shim anew has two for a moment.
    let of_client = |pid: u32| {
        let own = by_process.iter().filter(|s| s.client.process.pid == pid);
        let rank = |session: &&&Session| (session.memory.shown, session.memory.acted);
        own.max_by_key(rank).copied()
    };
    let mut candidates = by_process.iter();
    match candidates.find_map(|session| session.mark(marks, MarkValue::ProcessId)) {
        // This also keeps a client that has no session, and was started from one that has, from passing for it.
        Some(pid) => of_client(pid.parse().ok()?),
        None => lineage.find_map(|ancestor| of_client(ancestor.pid)),
    }
}
