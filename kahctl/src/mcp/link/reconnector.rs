//! The task that owns the connection, and all that the next daemon must be told.

use std::collections::BTreeMap;
use std::time::Duration;

use kah_proto::home::Home;
use kah_proto::process::Marks;
use kah_proto::{
    Agent, Call, Delivery, DeliveryOutcome, FromDaemon, FromReply, Health, Join, Opening, Receipt,
    Refusal, Reply, Request, Result, WakeFailure, WakeTargets, codec,
};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::connection::Connection;
use super::presence::Presence;
use super::{Event, Link};
use crate::daemon::launch::Obstacle;
use crate::mcp::sampling::Sampler;
use crate::mcp::{PROBE_CLIENT, wake};
use crate::project::Hints;

/// While there is no daemon, the pause between looks for one doubles from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(10), Duration::from_secs(1)];
/// How many obstacles one attempt to connect removes, and how many daemons one call may outlast.
const ATTEMPTS: usize = 20;

struct OpenCall {
    call: Call,
    reply: oneshot::Sender<Result<Reply>>,
    made_at: Instant,
    daemons_lost: usize,
}

impl OpenCall {
    /// For a wait, the time that is left of it.
    fn wait_left(&self) -> Option<Duration> {
        let Request::Receive {
            wait_ms: wait_ms @ 1..,
            ..
        } = self.call.request
        else {
            return None;
        };
        Some(Duration::from_millis(wait_ms).saturating_sub(self.made_at.elapsed()))
    }
}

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
    /// When to look for a daemon again, and the pause that led there.
    next_look: Option<(Instant, Duration)>,
    calls: BTreeMap<u64, OpenCall>,
    /// Hand-outs whose outcome the daemon may not know, with the number of the frame that told it.
    unsettled: Vec<(u64, Receipt, DeliveryOutcome)>,
}

fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

impl Reconnector {
    pub fn new(home: Home, agent: Agent, hints: Hints, link: Link) -> Self {
        let join = Join {
            agent,
            slot: hints.slot.clone(),
            client_name: String::new(),
            client: Default::default(),
            targets: Default::default(),
            joined_at: now(),
            active_at: None,
            informed_at: 0,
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
            calls: BTreeMap::new(),
            unsettled: Vec::new(),
        }
    }

    pub async fn run(mut self, mut events: mpsc::UnboundedReceiver<Event>) {
        loop {
            let event = match self.next_look {
                Some((time, _)) => timeout_at(time, events.recv()).await,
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
                self.introduce(client);
                (self.join.targets.samples, self.sampler) = (sampler.is_some(), sampler);
                self.connect(true).await;
            }
            Event::Call {
                number,
                request,
                reply,
            } => {
                let call = Call { number, request };
                let frame = match codec::encode(&call) {
                    Ok(frame) => frame,
                    Err(too_large) => return drop(reply.send(Err(too_large))),
                };
                if matches!(call.request, Request::Receive { .. }) {
                    self.join.active_at = Some(now());
                }
                self.calls.insert(
                    number,
                    OpenCall {
                        call,
                        reply,
                        made_at: Instant::now(),
                        daemons_lost: 0,
                    },
                );
                match &mut self.connection {
                    Some(connection) => connection.write(&frame).await,
                    None => self.connect(true).await,
                }
            }
            Event::Abandon { number } => {
                self.calls.remove(&number);
                self.tell(Request::CancelWait { number }).await;
            }
            Event::Settle {
                number,
                receipt,
                outcome,
            } => {
                self.unsettled.retain(|(_, known, _)| *known != receipt);
                self.unsettled.push((number, receipt.clone(), outcome));
                self.write(number, Request::Settle(receipt, outcome)).await;
            }
            Event::Identified { thread, subagent } => {
                let thread = thread.or(self.join.targets.thread.clone());
                if thread != self.join.targets.thread || (subagent && !self.join.subagent) {
                    self.join.subagent |= subagent;
                    if let Some(presence) = &self.presence {
                        presence.thread.send_replace(thread.clone());
                        tokio::spawn(presence.clone().describe());
                    }
                    self.describe(WakeTargets {
                        thread,
                        ..self.join.targets.clone()
                    })
                    .await;
                }
            }
            Event::Targets(targets) => self.describe(*targets).await,
            Event::Woke { number, result } => self.tell(Request::Woke { number, result }).await,
            Event::Flush(done) => drop(done),
            Event::Frame { generation, .. } if generation != self.generation => {}
            Event::Frame {
                frame: Some(FromDaemon::Reply { number, result }),
                ..
            } => self.answered(number, *result),
            Event::Frame {
                frame:
                    Some(FromDaemon::Wake {
                        number,
                        text,
                        thread,
                    }),
                ..
            } => {
                self.presence
                    .clone()
                    .map(|presence| tokio::spawn(presence.wake(number, text, thread)));
            }
            Event::Frame {
                frame: Some(FromDaemon::Answer { number, messages }),
                ..
            } => {
                if let (Some(sampler), Ok(project), link) = (
                    self.sampler.clone(),
                    self.hints.project(),
                    self.link.clone(),
                ) {
                    tokio::spawn(async move {
                        let result = sampler
                            .answer(project.as_ref(), *messages)
                            .await
                            .map_err(WakeFailure::Failed);
                        link.post(Event::Woke { number, result });
                    });
                }
            }
            Event::Frame {
                frame: Some(FromDaemon::Stopping),
                ..
            } => self.stopped = true,
            Event::Frame { frame: None, .. } => {
                self.connection = None;
                self.calls
                    .values_mut()
                    .for_each(|open| open.daemons_lost += usize::from(open.wait_left().is_none()));
                let lost =
                    Obstacle::Lost(std::io::ErrorKind::UnexpectedEof.into()).refusal(&self.home);
                self.refuse_calls(&lost, |open| open.daemons_lost > ATTEMPTS);
                let needed = self.calls.values().any(|open| open.wait_left().is_none());
                self.connect(needed || !self.stopped).await;
            }
        }
    }

    fn introduce(&mut self, name: String) {
        self.join.client = wake::client_process();
        let client = wake::client(&name, self.join.client);
        self.join.targets = wake::targets(&*client, None);
        (self.join.subagent, self.join.client_name) = (name == PROBE_CLIENT, name);
        let presence = Presence {
            client,
            thread: Default::default(),
            link: self.link.clone(),
        };
        if self.join.targets.shared_client {
            tokio::spawn(presence.clone().identify_soon());
        }
        self.presence = Some(presence);
    }

    async fn describe(&mut self, targets: WakeTargets) {
        let targets = WakeTargets {
            samples: self.sampler.is_some(),
            ..targets
        };
        self.join.targets = targets.clone();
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

    async fn write(&mut self, number: u64, request: Request) {
        if let (Some(connection), Ok(frame)) = (
            &mut self.connection,
            codec::encode(&Call { number, request }),
        ) {
            connection.write(&frame).await;
        }
    }

    fn answered(&mut self, number: u64, result: Result<Reply>) {
        // The daemon takes frames in order, so it has seen those before this call.
        self.unsettled.retain(|(told, ..)| *told > number);
        // The daemon takes back by itself what it handed to an abandoned call.
        let Some(open) = self.calls.remove(&number) else {
            return;
        };
        if let Ok(Reply::Delivery(Delivery {
            receipt: Some(receipt),
            ..
        })) = &result
        {
            self.unsettled.retain(|(_, known, _)| known != receipt);
            self.unsettled
                .push((u64::MAX, receipt.clone(), DeliveryOutcome::Held));
        }
        if matches!(result, Ok(Reply::Delivery(_) | Reply::Task(_))) {
            self.join.informed_at = now();
        }
        match (&open.call.request, &result) {
            (Request::Send { .. } | Request::Step(_), Ok(_)) => self.join.active_at = Some(now()),
            (Request::JoinSlot { .. }, Ok(Reply::Health(health)))
                if self.join.slot.as_ref() != Some(&health.slot) =>
            {
                (self.join.slot, self.join.joined_at, self.join.active_at) =
                    (Some(health.slot.clone()), now(), None);
            }
            _ => {}
        }
        if let Err(unseen) = open.reply.send(result) {
            self.link.return_unseen(unseen);
        }
    }

    fn refuse_calls(&mut self, refusal: &Refusal, chosen: impl Fn(&OpenCall) -> bool) {
        for (_, open) in self.calls.extract_if(.., |_, open| chosen(open)) {
            let _ = open.reply.send(Err(refusal.clone()));
        }
    }

    /// Joins a daemon and repeats the open calls, or else settles when to look again.
    async fn connect(&mut self, may_start: bool) {
        if self.connection.is_some() {
            return;
        }
        match self.try_connect(may_start).await {
            Ok(Some(mut connection)) => {
                for open in self.calls.values() {
                    let mut call = open.call.clone();
                    if let (Request::Receive { wait_ms, .. }, Some(left)) =
                        (&mut call.request, open.wait_left())
                    {
                        *wait_ms = left.as_millis() as u64;
                    }
                    connection
                        .write(&codec::encode(&call).unwrap_or_default())
                        .await;
                }
                (self.connection, self.stopped, self.next_look) = (Some(connection), false, None);
            }
            Ok(None) => {
                for (_, over) in self
                    .calls
                    .extract_if(.., |_, open| open.wait_left() == Some(Duration::ZERO))
                {
                    let _ = over.reply.send(Ok(Delivery::default().into()));
                }
                let pause = self
                    .next_look
                    .map_or(PAUSES[0], |(_, last)| (2 * last).min(PAUSES[1]));
                let until_a_wait_ends = self
                    .calls
                    .values()
                    .filter_map(OpenCall::wait_left)
                    .fold(pause, Duration::min);
                self.next_look = Some((Instant::now() + until_a_wait_ends, pause));
            }
            Err(refusal) => {
                self.refuse_calls(&refusal, |_| true);
                self.next_look = None;
            }
        }
    }

    /// `None` if no daemon runs and none may be started.
    async fn try_connect(&mut self, may_start: bool) -> Result<Option<Connection>> {
        let mut attempts = 0;
        loop {
            // The folder may have been renamed since last time.
            let opening = Opening {
                project: Some(self.hints.project()?),
                origin: self.origin,
                marks: Marks::from_env(),
            };
            let unsettled = self
                .unsettled
                .iter()
                .map(|(_, receipt, outcome)| (receipt.clone(), *outcome))
                .collect();
            let join = Call {
                number: 0,
                request: Request::Join(
                    Join {
                        unsettled,
                        ..self.join.clone()
                    }
                    .into(),
                ),
            };
            let first = [codec::encode(&opening)?, codec::encode(&join)?].concat();
            self.generation += 1;
            attempts += 1;
            match Connection::open(&self.home, &first, self.link.clone(), self.generation).await {
                Ok((connection, joined)) => {
                    self.join.slot = Some(Health::from_reply(joined?)?.slot);
                    self.unsettled
                        .retain(|(.., outcome)| *outcome == DeliveryOutcome::Held);
                    return Ok(Some(connection));
                }
                Err(Obstacle::NotRunning | Obstacle::Stopping | Obstacle::Lost(_))
                    if !may_start =>
                {
                    return Ok(None);
                }
                Err(obstacle) => {
                    let (home, last_word) = (self.home.clone(), obstacle.refusal(&self.home));
                    if attempts == ATTEMPTS {
                        return Err(last_word);
                    }
                    tokio::task::spawn_blocking(move || obstacle.remove(&home))
                        .await
                        .unwrap_or(Err(last_word))?;
                }
            }
        }
    }
}
