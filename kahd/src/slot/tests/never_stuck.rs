//! Whatever happens, a task has a working agent, a pending wake-up, or a situation that tells the user what to do.
//! And each choice that the situation calls open succeeds.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::workflow::tests::fixtures::{self, action, changed, good_facts};
use crate::workflow::{self, Facts, FilesSeen, Observation, TreeFacts};

/// Each has one window, whose connection is its place in this list.
const AGENTS: [Agent; 4] = [ANN, BOB, CAST.implementer, CAST.validator];
/// What an agent may try. Those that lead on come more often, so that runs reach the late stages.
const AGENTS_STEPS: &str = "begin design review-ok start report verify pass \
    begin design review-ok start report verify pass review-no review-no fail fail ask design-change verify-failing";

#[derive(Clone, Debug)]
enum Happening {
    /// The agent that is meant is the one with the turn, or for `Some` another.
    Joins(Option<Index>),
    Leaves(Option<Index>),
    Reports(Option<Index>, HookEvent),
    HitsLimit {
        resets_in: i64,
    },
    /// It fetches its task, as without hooks.
    Reads,
    Steps(Index),
    TryEnds(Result<Woken, WakeFailure>),
    WakeUpArrives,
    UserChooses(Index),
    UserSteps(&'static str),
    TreeChanges {
        by_git: bool,
    },
    DesignIsEdited,
    FilesArePutBack,
    Seconds(u64),
}

fn any_happening() -> impl Strategy<Value = Happening> {
    let who = || prop::option::weighted(0.3, any::<Index>());
    let reports = select(vec![
        HookEvent::Prompt(Prompt::Typed("Hello.".into())),
        HookEvent::BeforeShell,
        HookEvent::AfterTool,
        HookEvent::Dialog,
        HookEvent::Stopped("Done.".into()),
        HookEvent::Idle,
        HookEvent::Cleared,
        HookEvent::Forgot,
        failure(OutageKind::Login),
        failure(OutageKind::Other),
    ]);
    let outcomes = select(vec![
        sent(),
        Err(WakeFailure::NotNow("a draft".into())),
        Err(WakeFailure::Failed("no".into())),
        Err(WakeFailure::WindowClosed),
    ]);
    let steps = [
        "approve",
        "approve",
        "approve-checking",
        "checked",
        "skip",
        "resume",
        "answer",
        "edit",
        "edit-brief",
    ];
    prop_oneof![
        4 => who().prop_map(Happening::Joins),
        1 => who().prop_map(Happening::Leaves),
        6 => (who(), reports).prop_map(|(who, event)| Happening::Reports(who, event)),
        1 => (-100..4000i64).prop_map(|resets_in| Happening::HitsLimit { resets_in }),
        2 => Just(Happening::Reads),
        14 => any::<Index>().prop_map(Happening::Steps),
        2 => outcomes.prop_map(Happening::TryEnds),
        2 => Just(Happening::WakeUpArrives),
        2 => any::<Index>().prop_map(Happening::UserChooses),
        5 => select(steps.to_vec()).prop_map(Happening::UserSteps),
        1 => any::<bool>().prop_map(|by_git| Happening::TreeChanges { by_git }),
        1 => Just(Happening::DesignIsEdited),
        4 => Just(Happening::FilesArePutBack),
        3 => select(vec![1, 30, 700, 5000]).prop_map(Happening::Seconds),
    ]
}

/// The slot and its task, beside a plain account of the files and of who is working.
struct World {
    rig: Rig,
    task: Task,
    tree: TreeFacts,
    edited: Vec<ArtifactKind>,
    /// By connection, when a hook last showed the agent at work, unless one has shown an end since.
    at_work: BTreeMap<u64, Instant>,
}

impl World {
    fn new(start: &str) -> Self {
        let mut rig = Rig::new();
        for (connection, agent) in (0..).zip(AGENTS) {
            rig.join(connection, agent);
        }
        let task = after(new_task(), start);
        rig.step(&task, None);
        Self {
            rig,
            task,
            tree: TreeFacts::default(),
            edited: Vec::new(),
            at_work: BTreeMap::new(),
        }
    }

    fn connection(&self, who: Option<Index>) -> u64 {
        let worker = self.task.worker().map(|(agent, _)| agent);
        let on_turn = AGENTS.iter().position(|&agent| Some(agent) == worker);
        let other = who.map(|pick| pick.index(AGENTS.len()));
        other.or(on_turn).unwrap_or(0) as u64
    }

    fn happens(&mut self, happening: Happening) {
        let on_turn = self.connection(None);
        match happening {
            Happening::Joins(who) => {
                let connection = self.connection(who);
                self.at_work.remove(&connection);
                self.rig.handle(Event::Left(connection));
                self.rig.join(connection, AGENTS[connection as usize]);
            }
            Happening::Leaves(who) => self.rig.handle(Event::Left(self.connection(who))),
            Happening::Reports(who, event) => self.report(self.connection(who), event),
            Happening::HitsLimit { resets_in } => {
                let reset = self.rig.now.wall.as_second() + resets_in;
                self.report(on_turn, limit_until(reset, resets_in % 2 == 0));
            }
            Happening::Reads => self.rig.handle(Event::ReadTask(on_turn)),
            Happening::Steps(pick) => self.agent_steps(on_turn, pick),
            Happening::TryEnds(result) => {
                if let Some(wake_up) = self.rig.wake_ups.pop() {
                    self.rig.handle(Event::WakeTried { wake_up, result });
                }
            }
            Happening::WakeUpArrives => self.wake_up_arrives(),
            Happening::UserChooses(pick) => self.user_chooses(pick),
            Happening::UserSteps(name) => self.take(Party::User, &action(name, &self.task), None),
            Happening::TreeChanges { by_git } if self.task.state().is_read_only() => {
                self.tree = changed("a");
                self.tree.git_activity = by_git.then(|| "HEAD has moved".into());
            }
            Happening::DesignIsEdited if self.task.design.is_some() => {
                self.edited = vec![ArtifactKind::Risks];
            }
            Happening::TreeChanges { .. } | Happening::DesignIsEdited => {}
            Happening::FilesArePutBack => {
                self.tree = TreeFacts::default();
                self.edited.clear();
            }
            Happening::Seconds(seconds) => self.wait(seconds),
        }
    }

    /// No wake-up is answered meanwhile.
    fn wait(&mut self, seconds: u64) {
        let end = self.rig.now.instant + Duration::from_secs(seconds);
        self.rig.run_for(seconds, &sent());
        self.rig.move_clocks_to(end);
        self.rig.poll();
    }

    fn report(&mut self, connection: u64, event: HookEvent) {
        let now = self.rig.now.instant;
        match event {
            HookEvent::Prompt(_) | HookEvent::BeforeShell | HookEvent::AfterTool => {
                self.at_work.insert(connection, now);
            }
            HookEvent::Forgot => drop(self.at_work.entry(connection).and_modify(|at| *at = now)),
            _ => drop(self.at_work.remove(&connection)),
        }
        self.rig.hook(connection, event);
    }

    fn wake_up_arrives(&mut self) {
        let Some(wake_up) = self.rig.wake_ups.pop() else {
            return;
        };
        let connection = wake_up.connection;
        let result = sent();
        self.rig.handle(Event::WakeTried { wake_up, result });
        let event = HookEvent::Prompt(Prompt::WakeUp { is_for_turn: true });
        self.report(connection, event.clone());
        let briefing = self
            .rig
            .slot
            .briefing_for_hook(connection, &event, "/project");
        self.rig.handle(Event::WasGiven(connection, briefing.given));
    }

    fn agent_steps(&mut self, connection: u64, pick: Index) {
        let actor = Party::Agent(AGENTS[connection as usize]);
        let names = AGENTS_STEPS.split_whitespace();
        let mut actions: Vec<_> = names.map(|name| action(name, &self.task)).collect();
        let facts = good_facts(&self.task);
        actions.retain(|action| workflow::plan(&self.task, actor, action, &facts).is_ok());
        if !actions.is_empty() && self.rig.slot.session(connection).is_some() {
            self.take(actor, pick.get(&actions), Some(connection));
        }
    }

    /// As the daemon would, with the files as they really are. Also returns what the step looked at.
    fn try_step(&self, actor: Party, action: &Action) -> Result<(Task, Observation)> {
        let facts = Facts {
            edited: self.edited.clone(),
            ..good_facts(&self.task)
        };
        let observation = workflow::plan(&self.task, actor, action, &facts)?.observation;
        let tree = match observation {
            Observation::Nothing => TreeFacts::default(),
            _ => self.tree.clone(),
        };
        if matches!(action, Action::Verify { .. }) {
            workflow::tree_may_be_checked(&self.task, actor, &tree)?;
        }
        let decision = fixtures::step(&self.task, actor, action, &facts, &tree)?;
        Ok((decision.task, observation))
    }

    fn take(&mut self, actor: Party, action: &Action, by: Option<u64>) {
        let (next, observation) = match self.try_step(actor, action) {
            Ok(taken) => taken,
            Err(refusal) => return self.rig.handle(Event::StepRefused { actor, refusal }),
        };
        if observation != Observation::Nothing || next.state() == State::Implementing {
            self.tree = TreeFacts::default();
        }
        if next.design_version() != self.task.design_version() {
            self.edited.clear();
        }
        let call_off = workflow::call_off(&self.task, &next);
        self.task = next;
        self.rig.step(&self.task, by);
        if let Some(call_off) = call_off {
            self.rig.handle(Event::CalledOff(call_off));
        }
    }

    /// As `kahctl status` would get it.
    fn situation(&mut self) -> Situation {
        if self.rig.slot.needs_a_look() {
            let look = FilesSeen {
                changes: self.tree.changes.clone(),
                git_activity: self.tree.git_activity.clone(),
                edited: self.edited.clone(),
                ..FilesSeen::default()
            };
            self.rig.handle(Event::Looked(Box::new(look)));
        }
        self.rig.situation()
    }

    /// The step that the offer's command line stands for, if it is one.
    fn action_of(&self, offer: &Offer) -> Option<Action> {
        let words: Vec<_> = offer.command.split(' ').collect();
        let ["kahctl", "task", name, id, rest @ ..] = &words[..] else {
            assert!(offer.command.ends_with(" --slot default"), "{offer:?}");
            return None;
        };
        assert_eq!(*id, self.task.id);
        let name = match (*name, rest) {
            ("review" | "export", _) => return None,
            ("request-changes", ["--implementation", ..]) => "rework".into(),
            ("request-changes", _) => "send-back".into(),
            ("complete", ["--override", ..]) => "override".into(),
            ("accept-changes", _) => "accept".into(),
            ("assign", [role, "AGENT"]) => format!("{role}={OUTSIDER}"),
            ("assign", [role, agent]) => format!("{role}={agent}"),
            (name, _) => name.into(),
        };
        Some(action(&name, &self.task))
    }

    fn user_chooses(&mut self, pick: Index) {
        let mut offers = self.situation().choices;
        let ends_run =
            |offer: &Offer| offer.choice == Choice::Cancel || offer.command.contains("AGENT");
        offers.retain(|offer| offer.blocked.is_none() && !ends_run(offer));
        let offer = pick.get(&offers);
        if let Some(action) = self.action_of(offer) {
            self.take(Party::User, &action, None);
        } else if offer.choice == Choice::Wake {
            let agents = self.rig.slot.agents_to_wake(None).unwrap();
            self.rig.handle(Event::WakeNow(agents));
            assert!(!self.rig.wake_ups.is_empty() || self.rig.slot.next_timeout().is_some());
        }
    }

    fn check(&mut self) -> Cause {
        let situation = self.situation();
        for offer in &situation.choices {
            if let Some(action) = self.action_of(offer) {
                let refusal = self.try_step(Party::User, &action).err();
                let foreseen = offer.blocked.as_ref().map(|why| why.code);
                assert_eq!(refusal.map(|it| it.code), foreseen, "{offer:?}");
            } else if offer.choice == Choice::Wake {
                self.rig.slot.agents_to_wake(None).unwrap();
            }
        }

        let connection = self.connection(None);
        let rig = &self.rig;
        let is_recent = |at: &Instant| rig.now.instant < *at + Duration::from_secs(600);
        let is_working = self.at_work.get(&connection).is_some_and(is_recent);
        let is_being_woken = rig.woken().contains(&connection) || rig.slot.next_timeout().is_some();
        let names_a_way = situation.cause == Cause::Dialog
            || situation.text.contains("`kahctl ")
            || situation.text.contains(SENTENCE_TO_TYPE);
        let is_true = match situation.cause {
            Cause::Working => is_working,
            Cause::BeingWoken | Cause::WakeUpHeld => is_being_woken,
            Cause::CheckingBefore => self.task.checking_before().is_some(),
            Cause::Finished => !self.task.state().is_active(),
            Cause::Informed => names_a_way,
            _ => situation.needs_user() && names_a_way && situation.next_command().is_some(),
        };
        assert!(is_true, "{situation:?}");
        let may_rest = matches!(situation.cause, Cause::Working | Cause::BeingWoken);
        assert_eq!(situation.text.contains("Nothing is needed"), may_rest);
        situation.cause
    }
}

/// Returns the causes that the task went through.
fn play(start: &str, happenings: Vec<Happening>) -> Vec<Cause> {
    let mut world = World::new(start);
    let mut causes = Vec::new();
    for happening in happenings {
        world.happens(happening);
        causes.push(world.check());
        if !world.task.state().is_active() {
            return causes;
        }
    }
    // No promise of a wake-up or of work is kept up for ever.
    world.situation();
    world.wait(20_000);
    let last = world.check();
    assert!(!matches!(
        last,
        Cause::Working | Cause::BeingWoken | Cause::WakeUpHeld
    ));
    causes
}

#[test]
fn an_active_task_always_has_a_way_on_and_every_open_choice_succeeds() {
    let config = ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let starts = vec!["", fixtures::TO_APPROVAL, fixtures::TO_VALIDATION];
    let reached = std::cell::RefCell::new(BTreeSet::new());
    let happenings = prop::collection::vec(any_happening(), 0..50);
    proptest!(config, |(start in select(starts), happenings in happenings)| {
        reached.borrow_mut().extend(play(start, happenings));
    });
    // No messages are sent here, so the cap on them is never reached.
    for cause in Cause::ALL.iter().filter(|&&it| it != Cause::ExchangeCap) {
        assert!(reached.borrow().contains(cause), "no run reached {cause}");
    }
}
