//! The live processes that have joined this daemon, in any project. It is saved, so a restart forgets none.

use kah_proto::Agent;
use kah_proto::process::{self, Marks, Process};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub agent: Agent,
    pub project: String,
    pub shim: Process,
    pub client: Process,
    /// The client gave the name of Claude Code or of Codex, and is not some script.
    pub is_agent: bool,
    pub thread: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Registry(Vec<Member>);

impl Registry {
    /// Returns whether anything changed.
    pub fn admit(&mut self, member: Member) -> bool {
        if self.0.contains(&member) {
            return false;
        }
        // An agent stays one after its shim has gone, until a new shim of its own takes that place.
        let matters = |known: &Member| {
            known.shim.is_alive()
                || (known.is_agent && known.client != member.client && known.client.is_alive())
        };
        self.0
            .retain(|known| known.shim != member.shim && matters(known));
        self.0.push(member);
        true
    }

    /// The shims of a project that can be expected to come back after a restart.
    pub fn live_shims(&self, project: &str) -> Vec<(Agent, Process)> {
        let live = self
            .0
            .iter()
            .filter(|member| member.project == project && member.shim.is_alive());
        live.map(|member| (member.agent, member.shim)).collect()
    }

    /// The agents that the process descends from or carries the marks of.
    pub fn agents_behind(&self, pid: u32, marks: &Marks) -> Vec<(Agent, Process)> {
        let mut agents = self.0.iter().filter(|member| member.is_agent).peekable();
        let lineage: Vec<_> = if agents.peek().is_some() {
            process::lineage(pid).collect()
        } else {
            Vec::new()
        };
        let is_marked = |member: &Member| match (member.agent, &member.thread) {
            (Agent::Claude, _) => marks.claude_pid == Some(member.client.pid),
            (Agent::Codex, Some(thread)) => marks.codex_threads.contains(thread),
            // Until its thread is known, any thread could be its own.
            (Agent::Codex, None) => !marks.codex_threads.is_empty(),
        };
        let behind =
            agents.filter(|m| lineage.contains(&m.client) || (is_marked(m) && m.client.is_alive()));
        behind.map(|member| (member.agent, member.client)).collect()
    }
}
