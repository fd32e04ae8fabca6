//! The task that owns the connection. It passes events on to the daemon, and joins again when the daemon has gone.

use std::io::ErrorKind;
use std::time::Duration;

use kah_proto::home::Home;
use kah_proto::{
    Agent, Call, FromDaemon, FromReply, Health, Join, Reply, Request, Result, ToAnswer,
    WakeFailure, WakeTargets, codec,
};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::connection::Connection;
use super::open_calls::OpenCalls;
use super::presence::Presence;
use super::unsettled::Unsettled;
use super::{Event, Link, receipt_of};
use crate::clients::{self, PROBE_CLIENT};
use crate::daemon::{Obstacle, Retry, opening};
use crate::mcp::sampling::Sampler;
use crate::mcp::wake;
use crate::project::Hints;

/// While there is no daemon, the pause between looks for one doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// When to look for a daemon again, and the pause that led there.
#[derive(Clone, Copy)]
struct NextLook {
    time: Instant,
    pause: Duration,
}

/// The connection, and all that the next daemon must be told.
pub struct Reconnector {
    home: Home,
    hints: Hints,
    link: Link,
    origin: u64,
    join: Join,
    presence: Option<Presence>,
    sampler: Option<Sampler>,
    connection: Option<Connection>,
    generation: u64,
    /// The user stopped the daemon, so only a new call starts it again.
    stopped: bool,
    next_look: Option<NextLook>,
    calls: OpenCalls,
    unsettled: Unsettled,
}

impl Reconnector {
    pub fn new(home: Home, agent: Agent, hints: Hints, link: Link) -> Self {
        let join = Join {
            agent,
            slot: hints.slot.clone(),
            client: Default::default(),
            targets: Default::default(),
            memory: None,
            subagent: false,
            unsettled: Vec::new(),
        };
        Self {
            home,
            hints,
            link,
            origin: rand::random(),
            join,
            presence: None,
            sampler: None,
            connection: None,
            generation: 0,
            stopped: false,
            next_look: None,
            calls: OpenCalls::default(),
            unsettled: Unsettled::default(),
        }
    }

    pub async fn run(mut self, mut events: mpsc::UnboundedReceiver<Event>) {
        loop {
            let event = match self.next_look {
                Some(look) => timeout_at(look.time, events.recv()).await,
                None => Ok(events.recv().await),
            };
            match event {
                Ok(Some(event)) => self.handle(event).await,
                Ok(None) => return,
                Err(_) => self.connect(false).await,
            }
        }
    }

    async fn handle(&mut self, event: Event) {
        match event {
            Event::Introduced { client, sampler } => {
                self.introduce(&client);
                self.join.targets.samples = sampler.is_some();
                self.sampler = sampler;
                self.connect(true).await;
            }
            Event::Call {
                number,
                request,
                reply,
            } => {
                let request = *request;
                self.call(Call { number, request }, reply).await;
            }
            Event::Abandon { number } => {
                self.calls.remove(number);
                self.tell(Request::CancelWait { number }).await;
            }
            Event::Settle {
                number,
                receipt,
                outcome,
            } => {
                self.unsettled.tell(number, receipt.clone(), outcome);
                self.write(number, Request::Settle(receipt, outcome)).await;
            }
            Event::Identified { thread, subagent } => self.identify(thread, subagent).await,
            Event::Targets(targets) => self.describe(*targets).await,
            Event::Woke { number, result } => self.tell(Request::Woke { number, result }).await,
            Event::Flush(done) => drop(done),
            Event::Frame { generation, frame } => {
                if generation == self.generation {
                    self.receive(frame);
                }
            }
            Event::Closed { generation } => {
                if generation == self.generation {
                    self.reconnect().await;
                }
            }
        }
    }

    async fn call(&mut self, call: Call, reply: oneshot::Sender<Result<Reply>>) {
        let frame = match codec::encode(&call) {
            Ok(frame) => frame,
            Err(too_large) => {
                let _ = reply.send(Err(too_large));
                return;
            }
        };
        self.calls.add(call, reply);
        match &mut self.connection {
            Some(connection) => connection.write(&frame).await,
            None => self.connect(true).await,
        }
    }

    fn receive(&mut self, frame: FromDaemon) {
        match frame {
            FromDaemon::Reply { number, result } => self.answered(number, *result),
            FromDaemon::Wake {
                number,
                text,
                thread,
            } => {
                if let Some(presence) = self.presence.clone() {
                    tokio::spawn(presence.wake(number, text, thread));
                }
            }
            FromDaemon::AskForReply { number, messages } => {
                self.reply_in_background(number, *messages)
            }
            FromDaemon::Remember(memory) => self.join.memory = Some(*memory),
            FromDaemon::MovedTo(slot) => self.join.slot = Some(slot),
            FromDaemon::Stopping => self.stopped = true,
        }
    }

    fn reply_in_background(&self, number: u32, messages: ToAnswer) {
        let Some(sampler) = self.sampler.clone() else {
            return;
        };
        let Ok(project) = self.hints.project() else {
            return;
        };
        let link = self.link.clone();
        tokio::spawn(async move {
            let answer = sampler.answer(project.as_ref(), messages).await;
            let result = answer.map_err(WakeFailure::Failed);
            link.post(Event::Woke { number, result });
        });
    }

    /// Tells the daemon what a tool call has shown of this session, if that is news.
    async fn identify(&mut self, thread: Option<String>, subagent: bool) {
        let thread = thread.or(self.join.targets.thread.clone());
        let subagent = subagent || self.join.subagent;
        if thread == self.join.targets.thread && subagent == self.join.subagent {
            return;
        }
        self.join.subagent = subagent;
        if let Some(presence) = &self.presence {
            presence.thread.send_replace(thread.clone());
            tokio::spawn(presence.clone().describe());
        }
        let targets = WakeTargets {
            thread,
            ..self.join.targets.clone()
        };
        self.describe(targets).await;
    }

    fn introduce(&mut self, name: &str) {
        let process = wake::client_process();
        let client = clients::session(name, process);
        self.join.client = clients::profile(name, process);
        self.join.targets = wake::targets(&*client, None);
        self.join.subagent = name == PROBE_CLIENT;
        let presence = Presence {
            client,
            thread: Default::default(),
            link: self.link.clone(),
        };
        if self.join.targets.shared_client {
            tokio::spawn(presence.clone().identify_soon());
        }
        self.presence = Some(presence);
        self.watch_window();
    }

    fn watch_window(&self) {
        let targets = &self.join.targets;
        if let (Some(presence), Some(window)) = (self.presence.clone(), targets.window)
            && targets.shared_client
        {
            tokio::spawn(presence.describe_once_closed(window));
        }
    }

    /// Tells the daemon how the session can be woken.
    async fn describe(&mut self, targets: WakeTargets) {
        let targets = WakeTargets {
            samples: self.sampler.is_some(),
            ..targets
        };
        let has_found_window = targets.window != self.join.targets.window;
        self.join.targets = targets.clone();
        if has_found_window {
            self.watch_window();
        }
        self.tell(Request::Describe {
            targets: targets.into(),
            subagent: self.join.subagent,
        })
        .await;
    }

    /// Sends a request that has no answer.
    async fn tell(&mut self, request: Request) {
        self.write(0, request).await;
    }

    /// Without a connection the request is dropped: the next join tells what still matters.
    async fn write(&mut self, number: u64, request: Request) {
        let Some(connection) = &mut self.connection else {
            return;
        };
        if let Ok(frame) = codec::encode(&Call { number, request }) {
            connection.write(&frame).await;
        }
    }

    fn answered(&mut self, number: u64, result: Result<Reply>) {
        self.unsettled.forget_told_before(number);
        // The daemon takes back by itself what it handed to an abandoned call.
        let Some(open) = self.calls.remove(number) else {
            return;
        };
        if let Some(receipt) = receipt_of(&result) {
            self.unsettled.hold(receipt.clone());
        }
        if let Request::JoinSlot { .. } = open.call.request
            && let Ok(Reply::Health(health)) = &result
        {
            self.join.slot = Some(health.slot.clone());
        }
        if let Err(unseen) = open.reply.send(result) {
            self.link.return_unseen(unseen);
        }
    }

    /// The connection has ended.
    async fn reconnect(&mut self) {
        self.connection = None;
        let lost = Obstacle::Lost(ErrorKind::UnexpectedEof.into());
        self.calls.count_lost_daemon(lost.refusal(&self.home));
        let may_start = self.calls.need_a_daemon() || !self.stopped;
        self.connect(may_start).await;
    }

    /// Joins a daemon and repeats the open calls, or else plans when to look again.
    async fn connect(&mut self, may_start: bool) {
        if self.connection.is_some() {
            return;
        }
        match self.try_connect(may_start).await {
            Ok(Some(mut connection)) => {
                for call in self.calls.repeats() {
                    let frame = codec::encode(&call).unwrap_or_default();
                    connection.write(&frame).await;
                }
                self.connection = Some(connection);
                self.stopped = false;
                self.next_look = None;
            }
            Ok(None) => {
                self.calls.end_expired_waits();
                self.plan_next_look();
            }
            Err(refusal) => {
                self.calls.refuse_all(refusal);
                self.next_look = None;
            }
        }
    }

    /// The look comes earlier if a wait runs out first, so that the wait is answered in time.
    fn plan_next_look(&mut self) {
        let pause = match self.next_look {
            Some(last) => LONGEST_PAUSE.min(2 * last.pause),
            None => FIRST_PAUSE,
        };
        let shortest_wait = self.calls.shortest_wait().unwrap_or(pause);
        let time = Instant::now() + pause.min(shortest_wait);
        self.next_look = Some(NextLook { time, pause });
    }

    /// `None` if no daemon runs and none may be started.
    async fn try_connect(&mut self, may_start: bool) -> Result<Option<Connection>> {
        let mut retry = Retry::default();
        loop {
            let first = self.first_frames()?;
            self.generation += 1;
            match Connection::open(&self.home, &first, self.link.clone(), self.generation).await {
                Ok((connection, joined)) => {
                    let health = Health::from_reply(joined?)?;
                    self.join.slot = Some(health.slot);
                    self.unsettled.keep_only_held();
                    return Ok(Some(connection));
                }
                Err(Obstacle::NotRunning | Obstacle::Stopping | Obstacle::Lost(_))
                    if !may_start =>
                {
                    return Ok(None);
                }
                Err(obstacle) => {
                    let refusal = obstacle.refusal(&self.home);
                    let home = self.home.clone();
                    let removal = tokio::task::spawn_blocking(move || retry.after(obstacle, &home));
                    retry = removal.await.unwrap_or(Err(refusal))?;
                }
            }
        }
    }

    /// The opening and the join.
    fn first_frames(&self) -> Result<Vec<u8>> {
        // The folder may have been renamed since last time.
        let opening = opening(Some(self.hints.project()?), self.origin);
        let join = Join {
            unsettled: self.unsettled.outcomes(),
            ..self.join.clone()
        };
        let call = Call {
            number: 0,
            request: Request::Join(join.into()),
        };
        Ok([codec::encode(&opening)?, codec::encode(&call)?].concat())
    }
}
