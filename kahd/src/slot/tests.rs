//! A slot as a pure function: events go in, in any order, and effects come out.

mod any_order;
mod never_stuck;
mod outages;
mod windows;

use std::sync::Arc;
use std::time::{Duration, Instant};

use kah_proto::process::Process;
use kah_proto::*;

use super::{Effect, Event, Inbox, Session, Slot, Time, WakeUp, Woken};
use crate::workflow::Task;
use crate::workflow::tests::fixtures::{CAST, OUTSIDER, after, new_task};

const ANN: Agent = CAST.designer;
const BOB: Agent = CAST.reviewer;

/// A slot with a clock that only the test moves, and all that the slot has asked for.
struct Rig {
    slot: Slot,
    now: Time,
    wake_ups: Vec<WakeUp>,
    notices: Vec<String>,
    /// How many have been asked for, and not yet reported.
    looks: usize,
    /// What the shims have been given to keep, oldest first.
    memories: Vec<(u64, SessionMemory)>,
}

impl Rig {
    fn new() -> Self {
        Self {
            slot: Slot::new("default", Policy::default(), 100),
            now: Time {
                instant: Instant::now(),
                wall: jiff::Timestamp::UNIX_EPOCH,
            },
            wake_ups: Vec::new(),
            notices: Vec::new(),
            looks: 0,
            memories: Vec::new(),
        }
    }

    fn handle(&mut self, event: Event) {
        self.slot.handle(event, self.now);
        self.poll();
    }

    fn poll(&mut self) {
        for effect in self.slot.poll(self.now) {
            match effect {
                Effect::Wake(wake_up) => self.wake_ups.push(wake_up),
                Effect::Tell(text) => self.notices.push(text),
                Effect::Remember { connection, memory } => self.memories.push((connection, memory)),
                Effect::Look => self.looks += 1,
                Effect::DropReply(_) => {}
            }
        }
    }

    fn joining(&self, connection: u64, agent: Agent, memory: Option<SessionMemory>) -> Event {
        let join = Join {
            agent,
            slot: None,
            client: ClientProfile {
                screen: Some(ScreenRules::default()),
                ..ClientProfile::default()
            },
            targets: WakeTargets {
                client_route: Some("own".into()),
                pane: Some(Pane {
                    program: "tmux".into(),
                    server: "server".into(),
                    id: "%1".into(),
                    window: Process::default(),
                }),
                ..WakeTargets::default()
            },
            memory,
            subagent: false,
            unsettled: Vec::new(),
        };
        let session = Session::new(connection, Process::default(), join, self.now.instant);
        Event::Joined(Box::new(session))
    }

    fn join(&mut self, connection: u64, agent: Agent) {
        self.handle(self.joining(connection, agent, None));
    }

    /// The slot's task has taken a step.
    fn step(&mut self, task: &Task, by: Option<u64>) {
        let stored = Event::Task(Some(Arc::new(task.clone())));
        self.slot.handle(stored, self.now);
        self.handle(Event::Stepped { by });
    }

    fn hook(&mut self, connection: u64, event: HookEvent) {
        self.handle(hook(connection, event));
    }

    /// Lets time pass as the daemon would, and ends each wake-up with `result`. Returns how many there were.
    fn run_for(&mut self, seconds: u64, result: &Result<Woken, WakeFailure>) -> usize {
        let end = self.now.instant + Duration::from_secs(seconds);
        let mut tries = 0;
        loop {
            while let Some(wake_up) = self.wake_ups.pop() {
                tries += 1;
                let result = result.clone();
                self.handle(Event::WakeTried { wake_up, result });
            }
            match self.slot.next_timeout() {
                Some(timeout) if timeout <= end => {
                    assert!(timeout > self.now.instant, "a timer in the past would spin");
                    self.move_clocks_to(timeout);
                    self.poll();
                }
                _ => return tries,
            }
        }
    }

    fn move_clocks_to(&mut self, instant: Instant) {
        let passed = jiff::SignedDuration::try_from(instant - self.now.instant).unwrap();
        self.now.wall = self.now.wall.checked_add(passed).unwrap();
        self.now.instant = instant;
    }

    fn situation(&self) -> Situation {
        let task = self.slot.status("/project", Vec::new()).task.unwrap();
        *task.situation.unwrap()
    }

    fn woken(&self) -> Vec<u64> {
        let wake_ups = self.wake_ups.iter();
        wake_ups.map(|wake_up| wake_up.connection).collect()
    }

    fn summary(&self) -> String {
        self.slot.status("/project", Vec::new()).summary
    }

    /// A new daemon, whose clock has been set back, and to which the shims come back in the given order.
    fn restarted(&self, task: &Task, connections: &[u64]) -> Self {
        let mut next = Self::new();
        next.slot = Slot::new("default", Policy::default(), 0);
        next.handle(Event::Task(Some(Arc::new(task.clone()))));
        next.handle(Event::Rejoining(self.slot.everyone()));
        for &connection in connections {
            let kept = self.memories.iter().rfind(|(own, _)| *own == connection);
            let agent = self.slot.session(connection).unwrap().agent;
            next.handle(next.joining(connection, agent, Some(kept.unwrap().1.clone())));
        }
        next.handle(Event::Rejoining(Vec::new()));
        next
    }
}

fn hook(connection: u64, event: HookEvent) -> Event {
    let report = HookReport {
        agent: ANN,
        thread: None,
        from_subagent: false,
        model: None,
        event,
    };
    Event::Hook { connection, report }
}

fn sent() -> Result<Woken, WakeFailure> {
    Ok(Woken::ByRoute("own".into()))
}

fn failure(kind: OutageKind) -> HookEvent {
    let text = "It failed.".into();
    HookEvent::Failed(Outage { kind, text })
}

fn limit_until(second: i64, goes_on_by_itself: bool) -> HookEvent {
    failure(OutageKind::UsageLimit {
        resets_at: Some(second),
        goes_on_by_itself,
    })
}

fn speech_for(agent: Agent) -> Event {
    let inbox = Inbox {
        unread: 1,
        has_available: true,
        has_unread_speech: true,
        is_waiting: false,
    };
    Event::Inboxes(vec![(agent, inbox)])
}

/// Ann is connected, and a new task waits for her.
fn due() -> Rig {
    let mut rig = Rig::new();
    rig.join(1, ANN);
    rig.step(&new_task(), None);
    rig
}

#[test]
fn an_agent_that_asks_for_its_task_while_that_is_being_created_is_woken() {
    let mut rig = Rig::new();
    rig.join(1, ANN);
    // The task has its time of creation by now, but is not stored until the tree has been scanned.
    rig.handle(Event::ReadTask(1));
    rig.step(&new_task(), None);
    assert_eq!(rig.woken(), [1]);
    assert!(rig.summary().contains("is being woken"));
}

#[test]
fn an_agent_that_has_read_its_task_is_left_alone_and_the_slot_has_no_timer() {
    let mut rig = due();
    rig.run_for(1, &sent());
    rig.handle(Event::ReadTask(1));
    assert_eq!(rig.slot.next_timeout(), None);
    assert_eq!(rig.run_for(7200, &sent()), 0);
    assert!(rig.notices.is_empty());
}

#[test]
fn a_hand_over_that_was_not_delivered_has_told_the_agent_nothing() {
    let left = |has_available| {
        let inbox = Inbox {
            unread: 1,
            has_available,
            ..Inbox::default()
        };
        Event::Inboxes(vec![(ANN, inbox)])
    };
    let mut rig = due();
    rig.run_for(1, &sent());
    // It did not fit in the result.
    rig.handle(left(true));
    rig.handle(Event::ReadMessages(1));
    assert_eq!(rig.run_for(1, &sent()), 1);

    rig.handle(left(false));
    rig.handle(Event::ReadMessages(1));
    assert_eq!(rig.run_for(100, &sent()), 0);

    // The client cancelled the call that had it.
    rig.handle(left(true));
    rig.handle(Event::GaveBack(1));
    assert_eq!(rig.woken(), [1]);
}

#[test]
fn tries_are_bounded_and_the_user_is_told_once() {
    for result in [sent(), Err(WakeFailure::Failed("no route".into()))] {
        let mut rig = due();
        assert_eq!(rig.run_for(7200, &result), 3);
        assert_eq!(rig.notices.len(), 1);
        assert!(rig.summary().contains("cannot be woken"));
        assert_eq!(rig.slot.next_timeout(), None);

        rig.handle(Event::WakeNow(vec![ANN]));
        assert_eq!(rig.woken(), [1]);
    }
}

#[test]
fn wake_ups_do_not_pile_up_behind_a_long_turn_or_a_dialog() {
    for event in [HookEvent::Working, HookEvent::Dialog] {
        let mut rig = Rig::new();
        rig.join(1, ANN);
        rig.hook(1, event);
        rig.handle(speech_for(ANN));
        assert_eq!(rig.run_for(19, &sent()), 0);
        assert_eq!(rig.run_for(500, &sent()), 1);
    }
}

#[test]
fn a_draft_is_waited_out_for_long_but_not_for_ever() {
    let mut rig = due();
    let tries = rig.run_for(7200, &Err(WakeFailure::NotNow("a draft".into())));
    assert!((1000..1400).contains(&tries), "{tries}");
    assert_eq!(rig.notices.len(), 1);
    assert_eq!(rig.slot.next_timeout(), None);
}

#[test]
fn a_wake_up_that_never_arrives_is_followed_by_keys() {
    let mut rig = due();
    assert_eq!(rig.wake_ups[0].routes[0].0, Route::Client);
    rig.run_for(1, &sent());
    rig.now.instant = rig.slot.next_timeout().unwrap();
    rig.poll();
    assert_eq!(rig.wake_ups[0].routes[0].0, Route::Keys);
}

#[test]
fn a_late_report_of_one_try_is_not_taken_for_the_next() {
    let mut rig = due();
    let wake_up = rig.wake_ups.pop().unwrap();
    rig.handle(Event::ReadTask(1));
    rig.handle(speech_for(ANN));
    let result = Err(WakeFailure::Failed("late".into()));
    rig.handle(Event::WakeTried { wake_up, result });
    assert!(rig.summary().contains("is being woken"));
}

#[test]
fn an_agent_that_stops_between_two_of_its_roles_is_woken_once() {
    let mut rig = Rig::new();
    rig.join(1, ANN);
    rig.step(&after(new_task(), "reviewer=ann begin design"), Some(1));
    assert_eq!(rig.run_for(100, &sent()), 0);

    rig.hook(1, HookEvent::Stopped("Submitted.".into()));
    assert_eq!(rig.run_for(1, &sent()), 1);
    assert!(rig.notices.is_empty());

    rig.handle(Event::ReadTask(1));
    rig.hook(1, HookEvent::Stopped("No.".into()));
    assert_eq!(rig.run_for(100, &sent()), 0);
    assert!(rig.notices[0].contains("stopped without ending its step"));
}

#[test]
fn a_restart_changes_neither_the_holder_nor_what_it_has_seen() {
    let task = new_task();
    let mut rig = due();
    rig.join(2, ANN);
    rig.join(3, ANN);
    rig.handle(Event::Acted(2));
    rig.handle(Event::ReadTask(2));
    for order in [[1, 2, 3], [3, 2, 1], [1, 3, 2]] {
        let mut next = rig.restarted(&task, &order);
        assert!(next.slot.is_holder(2));
        assert_eq!(next.woken(), [0; 0]);
        next.handle(Event::Acted(1));
        assert!(next.slot.is_holder(1));
    }
}

#[test]
fn a_session_that_has_read_a_history_which_was_rolled_back_is_woken() {
    let mut rig = due();
    rig.step(&after(new_task(), "begin design review-no"), None);
    rig.handle(Event::ReadTask(1));
    assert_eq!(rig.restarted(&new_task(), &[1]).woken(), [1]);
}

#[test]
fn a_message_needs_no_recipient_where_only_one_can_be_meant() {
    let [first, second] = Cast::default().agents()[..] else {
        panic!("the default cast has two agents");
    };
    let mut rig = Rig::new();
    let to = |rig: &Rig, sender| rig.slot.recipient(sender, None).ok();
    assert_eq!(to(&rig, first), Some(second.into()));
    assert_eq!(to(&rig, OUTSIDER), None);

    rig.join(1, first);
    rig.join(2, OUTSIDER);
    assert_eq!(to(&rig, first), Some(OUTSIDER.into()));
    assert_eq!(to(&rig, OUTSIDER), Some(first.into()));

    rig.handle(Event::Rejoining(vec![second]));
    assert_eq!(to(&rig, first), None);
    assert!(rig.slot.recipient(first, Some(first.into())).is_err());
}
