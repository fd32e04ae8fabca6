//! A hand-over is never lost, in whatever order things happen around it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Things that can happen around a hand-over from Ann to Bob, whose two windows are 2 and 3.
#[derive(Clone, Copy, Debug)]
enum Happening {
    Joins(u64),
    Leaves(u64),
    ReadsTask(u64),
    ReadsMessages(u64),
    Works(u64),
    Stops(u64),
    IsPrompted(u64),
    NextStep,
    TryEnds { has_worked: bool },
    Seconds(u64),
}

fn any_happening() -> impl Strategy<Value = Happening> {
    let window = || 2..=3u64;
    prop_oneof![
        window().prop_map(Happening::Joins),
        window().prop_map(Happening::Leaves),
        window().prop_map(Happening::ReadsTask),
        window().prop_map(Happening::ReadsMessages),
        window().prop_map(Happening::Works),
        window().prop_map(Happening::Stops),
        window().prop_map(Happening::IsPrompted),
        Just(Happening::NextStep),
        any::<bool>().prop_map(|has_worked| Happening::TryEnds { has_worked }),
        (0..40u64).prop_map(Happening::Seconds),
    ]
}

/// The slot, beside a plain account of which windows have seen Bob's newest turn.
struct Story {
    rig: Rig,
    task: Task,
    have_seen_it: Vec<u64>,
    /// The windows for which a try has begun since then.
    were_tried: Vec<u64>,
}

impl Story {
    fn happens(&mut self, happening: Happening) {
        let rig = &mut self.rig;
        let tries_before = rig.wake_ups.len();
        match happening {
            Happening::Joins(window) | Happening::Leaves(window) => {
                self.have_seen_it.retain(|&other| other != window);
                rig.handle(Event::Left(window));
                if matches!(happening, Happening::Joins(_)) {
                    rig.join(window, BOB);
                }
            }
            Happening::ReadsTask(window) => {
                self.have_seen_it.push(window);
                rig.handle(Event::ReadTask(window));
            }
            Happening::ReadsMessages(window) => {
                self.have_seen_it.push(window);
                rig.slot.handle(Event::Acted(window), rig.now);
                rig.handle(Event::ReadMessages(window));
            }
            Happening::Works(window) => rig.hook(window, HookEvent::Working),
            Happening::Stops(window) => rig.hook(window, HookEvent::Stopped(String::new())),
            Happening::IsPrompted(window) => {
                rig.hook(window, HookEvent::Prompt(Prompt::Typed("Hello.".into())));
            }
            Happening::NextStep => {
                // Each edit of the design gives the reviewer a new turn.
                self.task = after(self.task.clone(), "edit");
                self.have_seen_it.clear();
                rig.step(&self.task, None);
            }
            Happening::TryEnds { .. } if rig.wake_ups.is_empty() => {}
            Happening::TryEnds { has_worked } => {
                let wake_up = rig.wake_ups.remove(0);
                let failed = Err(WakeFailure::Failed("no".into()));
                let result = if has_worked { sent() } else { failed };
                rig.handle(Event::WakeTried { wake_up, result });
                return;
            }
            Happening::Seconds(seconds) => {
                rig.now.instant += Duration::from_secs(seconds);
                rig.poll();
            }
        }
        for wake_up in &rig.wake_ups[tries_before..] {
            let has_seen_it = self.have_seen_it.contains(&wake_up.connection);
            assert!(!has_seen_it, "a window that knows its turn is not woken");
            assert!(rig.slot.is_holder(wake_up.connection));
            self.were_tried.push(wake_up.connection);
        }
    }

    /// Lets all that is pending run out, with no answer from Bob.
    fn ends(mut self) {
        let rig = &mut self.rig;
        let later_tries = rig.run_for(7200, &sent());
        assert_eq!(rig.slot.next_timeout(), None, "an idle slot has no timer");
        let Some(holder) = rig.slot.holder(BOB) else {
            return assert!(rig.slot.status("", Vec::new()).needs_user);
        };
        if self.have_seen_it.contains(&holder.connection) {
            return assert!(!rig.summary().contains("being woken"));
        }
        assert!(later_tries > 0 || self.were_tried.contains(&holder.connection));
        let summary = rig.summary();
        assert!(rig.slot.status("", Vec::new()).needs_user, "{summary}");
        assert!(rig.notices.iter().any(|n| n.contains("cannot be reached")));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn in_any_order_of_events_a_turn_is_seen_or_woken_for_and_never_lost(
        before in prop::collection::vec(any_happening(), 0..6),
        after_it in prop::collection::vec(any_happening(), 0..25),
    ) {
        let task = after(new_task(), "begin design");
        let mut story = Story {
            rig: Rig::new(),
            task,
            have_seen_it: Vec::new(),
            were_tried: Vec::new(),
        };
        // Until its first step the slot has no task, so whatever a window reads then tells it nothing.
        for happening in before.into_iter().chain([Happening::NextStep]).chain(after_it) {
            story.happens(happening);
        }
        story.ends();
    }
}
