//! The live processes that have joined this daemon, in any project. It is saved, so a restart forgets none.

use kah_proto::process::{self, Process};
use kah_proto::{Agent, MarkRule, MarkValue, Marks};
use serde::{Deserialize, Serialize};

/// One shim, and the client that started it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub agent: Agent,
    pub project: String,
    /// `None` in an entry of the first release.
    pub slot: Option<String>,
    pub shim: Process,
    pub client: Process,
    #[serde(rename = "is_agent")]
    pub is_known_client: bool,
    /// What its hooks pass as `--agent`, if kah has set them up.
    pub hook_agent: Option<Agent>,
    pub thread: Option<String>,
    #[serde(default)]
    pub marks: Vec<MarkRule>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Registry(Vec<Member>);

impl Member {
    /// A client stays an agent after its shim has gone, or it could end its shim to pass the gate. But every process
    /// descends from process 1, which as a client would lock the user out for good.
    fn is_agent_now(&self) -> bool {
        self.client.is_alive() && (self.client.pid != 1 || self.shim.is_alive())
    }

    /// Whether `marks` could be those of a command that this client ran.
    fn may_have_set(&self, marks: &Marks) -> bool {
        self.marks.iter().any(|rule| {
            let Some(value) = marks.get(&rule.variable) else {
                return false;
            };
            match rule.value {
                MarkValue::ProcessId => value.parse() == Ok(self.client.pid),
                // Until its thread is known, any thread could be its own.
                MarkValue::Thread => self.thread.as_deref().is_none_or(|own| own == value),
                MarkValue::Any => true,
            }
        })
    }
}

impl Registry {
    /// Returns whether anything changed.
    pub fn add(&mut self, member: Member) -> bool {
        if self.0.contains(&member) {
            return false;
        }
        self.0.retain(|known| {
            let is_replaced = known.client == member.client && !known.shim.is_alive();
            let is_in_use = known.shim.is_alive() || known.is_agent_now();
            known.shim != member.shim && !is_replaced && is_in_use
        });
        self.0.push(member);
        true
    }

    /// The members of a project whose shims can be expected to come back after a restart.
    pub fn with_live_shims(&self, project: &str) -> Vec<Member> {
        let of_project = self.0.iter().filter(|member| member.project == project);
        let live = of_project.filter(|member| member.shim.is_alive());
        live.cloned().collect()
    }

    /// Whether a client that kah knows has joined under another name than `agent`.
    pub fn has_known_client_besides(&self, agent: Agent) -> bool {
        let mut members = self.0.iter();
        members.any(|member| member.is_known_client && member.agent != agent)
    }

    /// The members that the process descends from, the nearest first, and then those whose marks it carries.
    pub fn members_behind(&self, pid: u32, marks: &Marks) -> Vec<Member> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut behind = Vec::new();
        for ancestor in process::lineage(pid) {
            behind.extend(self.0.iter().filter(|member| member.client == ancestor));
        }
        behind.extend(self.0.iter().filter(|member| member.may_have_set(marks)));
        behind.retain(|member| member.is_agent_now());
        behind.into_iter().cloned().collect()
    }
}
