//! Deciding who is due a wake-up, and carrying it out.

use std::cell::RefMut;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use kah_proto::{
    Agent, Code, FromDaemon, Presence, Refusal, Result, Route, SENTENCE_TO_TYPE, WakeFailure,
    Waking,
};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, spawn_local};

use super::{Caller, Project, replies};
use crate::agents::waker::{Next, Waker, wake_text};
use crate::agents::{Session, keys};
use crate::workflow::{self, Role};

const SHIM_TIMEOUT: Duration = Duration::from_secs(30);

/// What is known of a slot's liveliness. None of it needs to outlast the daemon.
#[derive(Default)]
pub struct Attention {
    pub wakers: [Waker; 2],
    /// Messages between the agents since the last step or human prompt.
    pub exchanges: u32,
    /// The last words of an agent that stopped on its turn.
    pub stall: Option<(Agent, String)>,
    /// For the user: why an agent's last step was refused, where only the user may be able to help.
    pub blocked: Option<String>,
    /// By subject: when the user was last told of it.
    pub told: HashMap<&'static str, Instant>,
    /// For each agent, the number of its newest request for a background reply.
    pub sampling: [Option<u32>; 2],
    timer: Option<AbortHandle>,
}

/// Wake-ups that shims are carrying out.
#[derive(Default)]
pub struct ShimWakes {
    last_number: Option<u32>,
    open: HashMap<u32, oneshot::Sender<Result<Option<String>, WakeFailure>>>,
}

impl Project {
    pub(super) fn attention(&self, slot: &str) -> RefMut<'_, Attention> {
        RefMut::map(self.attention.borrow_mut(), |all| {
            all.entry(slot.into()).or_default()
        })
    }

    /// A step, or something that the user did: the exchange count and the retries start again.
    pub(super) fn progress_made(&self, slot: &str) {
        let mut attention = self.attention(slot);
        attention.exchanges = 0;
        attention.told.clear();
        // A reply that is being waited for must not hold up the wake-up that is due now.
        for number in std::mem::take(&mut attention.sampling)
            .into_iter()
            .flatten()
        {
            self.shim_woke(
                number,
                Err(WakeFailure::Failed(
                    "the background reply was overtaken".into(),
                )),
            );
        }
        attention.wakers.iter_mut().for_each(Waker::renew);
    }

    /// Whether `session` has something to learn that no wait will bring it.
    pub(super) fn has_news(&self, session: &Session) -> bool {
        let Session { agent, slot, .. } = session;
        let conversations = self.conversations.borrow();
        let conversation = conversations.get(slot);
        if conversation.is_some_and(|conversation| conversation.is_waiting(*agent)) {
            return false;
        }
        let task = self.tasks.borrow().active(slot);
        let handover = task.as_deref().and_then(workflow::handover);
        handover.is_some_and(|handover| {
            handover.to == *agent && handover.time.as_microsecond() > session.informed_at
        }) || conversation
            .is_some_and(|conversation| conversation.mailbox.has_unread_speech(*agent))
    }

    /// Why nobody in the slot is woken, if that is so.
    pub(super) fn wake_pause(&self, slot: &str) -> Option<String> {
        let task = self.tasks.borrow().active(slot);
        if task.as_ref().is_some_and(|task| task.paused) {
            return Some("The task is paused; go on with `kahctl task resume`.".into());
        }
        let exchanges = self.attention(slot).exchanges;
        let limit = task.map_or_else(
            || self.last_good_policy().unwrap_or_default(),
            |task| task.policy.clone(),
        );
        (exchanges >= limit.max_auto_exchanges).then(|| {
            format!(
                "Wake-ups are paused after {exchanges} messages between the agents; prompt one, or run `kahctl wake`."
            )
        })
    }

    /// Looks at both agents of the slot, and does or schedules what is due.
    pub(super) fn attend(self: &Rc<Self>, slot: &str) {
        let mut look_again = None::<Instant>;
        for &agent in Agent::ALL {
            look_again = look_again
                .into_iter()
                .chain(self.watch_for_silence(slot, agent))
                .min();
            let forced = self.attention(slot).wakers[agent as usize].is_forced();
            let sessions = self.sessions.borrow();
            let holder = sessions
                .holder(slot, agent)
                .filter(|holder| forced || self.has_news(holder));
            let mut due = holder.map(|holder| (holder.connection, holder.presence));
            drop(sessions);
            if due.is_some() && self.awaits_shim_of(agent) {
                look_again = Some(Instant::now() + Duration::from_millis(50));
                continue;
            }
            if let Some(why) = (due.is_some() && !forced)
                .then(|| self.wake_pause(slot))
                .flatten()
            {
                if self
                    .tasks
                    .borrow()
                    .active(slot)
                    .is_some_and(|task| task.paused)
                {
                    due = None;
                // The cap is for agents that answer each other. One that never reads still gets its tries.
                } else if !self.attention(slot).wakers[agent as usize].has_begun() {
                    due = None;
                    self.tell_once(slot, "cap", &why);
                }
            }
            loop {
                let next = self.attention(slot).wakers[agent as usize].next(due, Instant::now());
                match (next, due) {
                    (Next::Tell(why), _) => {
                        self.tell(
                            slot,
                            &format!(
                                "{} cannot be reached: {why}. See `kahctl status`.",
                                agent.title()
                            ),
                        );
                        continue;
                    }
                    (Next::LookAgainAt(time), _) => {
                        look_again = Some(look_again.map_or(time, |other| other.min(time)))
                    }
                    (Next::Send { keys_first }, Some((session, _))) => {
                        spawn_local(self.clone().wake(slot.into(), agent, session, keys_first));
                    }
                    _ => {}
                }
                break;
            }
        }
        let timer = look_again.map(|time| {
            let (project, slot) = (self.clone(), slot.to_owned());
            let looking = spawn_local(async move {
                tokio::time::sleep_until(time.into()).await;
                project.changed(&slot);
            });
            looking.abort_handle()
        });
        std::mem::replace(&mut self.attention(slot).timer, timer).inspect(AbortHandle::abort);
    }

    /// Tries each route in turn. Some are unpublished or experimental, so a failure falls through to the next.
    async fn wake(self: Rc<Self>, slot: String, agent: Agent, session: u64, keys_first: bool) {
        let mut routes = self.routes_of(session);
        routes.sort_by_key(|(route, _)| keys_first && *route != Route::Keys);
        let mut result = Err(WakeFailure::Failed("it has no wake route".into()));
        let asked = self.replies_in_background(session)
            && self.attention(&slot).wakers[agent as usize].may_sample();
        if asked {
            result = self
                .reply_in_background(&slot, agent, session)
                .await
                .map(|()| replies::ROUTE_NAME.to_owned());
        }
        let has_replied = result.is_ok();
        for (index, (route, name)) in routes.into_iter().filter(|_| !has_replied).enumerate() {
            let number = self.next_wake_number();
            let tried = match route {
                Route::Client => self.wake_by_shim(session, number).await,
                Route::Keys => self.wake_by_keys(agent, session, number).await,
            };
            result = match (result, tried) {
                (_, Ok(())) => Ok(name),
                (Err(WakeFailure::Failed(first)), Err(WakeFailure::Failed(why)))
                    if index > 0 || asked =>
                {
                    Err(WakeFailure::Failed(format!("{first}; {why}")))
                }
                (Err(WakeFailure::NotNow(first)), Err(WakeFailure::Failed(_))) => {
                    Err(WakeFailure::NotNow(first))
                }
                (_, Err(miss)) => Err(miss),
            };
            if matches!(result, Ok(_) | Err(WakeFailure::WindowClosed)) {
                break;
            }
        }
        if !matches!(result, Err(WakeFailure::NotNow(_))) {
            tracing::info!(project = self.root, slot, %agent, ?result, "wake-up");
        }
        let closed = result == Err(WakeFailure::WindowClosed);
        self.attention(&slot).wakers[agent as usize].tried(result, Instant::now());
        if has_replied {
            self.attention(&slot).wakers[agent as usize].called_in();
        }
        if closed {
            self.sessions
                .borrow_mut()
                .get_mut(session)
                .into_iter()
                .for_each(|session| session.window_closed = true);
            self.tell_if_absent(&slot);
        }
        self.changed(&slot);
    }

    pub(super) fn routes_of(&self, session: u64) -> Vec<(Route, String)> {
        let allowed = self.last_good_policy().unwrap_or_default().wake_routes;
        self.sessions
            .borrow()
            .get(session)
            .map(|session| session.routes(&allowed))
            .unwrap_or_default()
    }

    /// It starts anywhere, so that a restarted daemon does not repeat a text.
    pub(super) fn next_wake_number(&self) -> u32 {
        let last = &mut self.shim_wakes.borrow_mut().last_number;
        *last.insert(last.unwrap_or_else(|| rand::random_range(0..900)) + 1)
    }

    async fn wake_by_shim(&self, session: u64, number: u32) -> Result<(), WakeFailure> {
        let thread = self
            .sessions
            .borrow()
            .get(session)
            .and_then(|session| session.targets.thread.clone());
        let wake = FromDaemon::Wake {
            number,
            text: wake_text(number),
            thread,
        };
        self.ask_shim(session, number, &wake, SHIM_TIMEOUT)
            .await
            .map(drop)
    }

    pub(super) async fn ask_shim(
        &self,
        session: u64,
        number: u32,
        frame: &FromDaemon,
        timeout: Duration,
    ) -> Result<Option<String>, WakeFailure> {
        let (sender, report) = oneshot::channel();
        self.shim_wakes.borrow_mut().open.insert(number, sender);
        self.shims
            .borrow()
            .get(&session)
            .map(|shim| shim.push(frame));
        let report = tokio::time::timeout(timeout, report).await;
        self.shim_wakes.borrow_mut().open.remove(&number);
        report
            .ok()
            .and_then(Result::ok)
            .unwrap_or_else(|| Err(WakeFailure::Failed("its shim does not answer".into())))
    }

    pub(super) fn shim_woke(&self, number: u32, result: Result<Option<String>, WakeFailure>) {
        self.shim_wakes
            .borrow_mut()
            .open
            .remove(&number)
            .map(|waiting| waiting.send(result));
    }

    async fn wake_by_keys(
        &self,
        agent: Agent,
        session: u64,
        number: u32,
    ) -> Result<(), WakeFailure> {
        let pane = self
            .sessions
            .borrow()
            .get(session)
            .and_then(|session| session.targets.pane.clone());
        let pane = pane.ok_or_else(|| WakeFailure::Failed("the session has ended".into()))?;
        let reported = || {
            self.sessions
                .borrow()
                .get(session)
                .map_or(Presence::Busy, |session| session.presence)
        };
        keys::wake(agent, &pane, &wake_text(number), reported).await
    }

    /// `kahctl wake`: the named agent, else whoever's turn it is, else those with something unread.
    pub(super) fn wake_now(
        self: &Rc<Self>,
        caller: &Caller,
        slot: Option<&str>,
        named: Option<Agent>,
    ) -> Result<Waking> {
        self.require_user(caller, "wake")?;
        let slot = self.slot_for(caller, slot)?;
        let on_turn = self
            .active_task(&slot)?
            .and_then(|task| task.turn())
            .and_then(Role::agent);
        let mut agents = Agent::ALL.to_vec();
        match named.or(on_turn) {
            Some(chosen) => agents.retain(|&agent| agent == chosen),
            None => agents.retain(|&agent| {
                self.conversation(&slot)
                    .is_ok_and(|c| c.mailbox.has_unread_speech(agent))
            }),
        }
        let holder = |&agent: &Agent| {
            Some((
                agent,
                self.sessions.borrow().holder(&slot, agent)?.connection,
            ))
        };
        let present: Vec<_> = agents.iter().filter_map(holder).collect();
        if let Some(absent) = agents.first().filter(|_| present.is_empty()) {
            let hint =
                format!("Start it with `kahctl up`, or by hand and then type: {SENTENCE_TO_TYPE}");
            return Err(Refusal::new(
                Code::Unreachable,
                format!("{} is not in slot `{slot}`.", absent.title()),
                hint,
            ));
        }
        self.progress_made(&slot);
        for &(agent, session) in &present {
            self.attention(&slot).wakers[agent as usize].force(session, Instant::now());
        }
        self.changed(&slot);
        Ok(Waking(
            present.into_iter().map(|(agent, _)| agent).collect(),
        ))
    }
}
