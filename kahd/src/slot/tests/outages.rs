//! Usage limits, and blocks that end by themselves.

use super::*;

/// Ann has read her task, and is at work on it.
fn working() -> Rig {
    let mut rig = due();
    rig.run_for(1, &sent());
    rig.handle(Event::ReadTask(1));
    rig.hook(1, HookEvent::Working);
    rig
}

#[test]
fn nothing_is_sent_into_a_limit_and_the_agent_is_woken_after_its_reset() {
    let mut rig = working();
    rig.hook(1, limit_until(7200, false));
    rig.handle(speech_for(ANN));
    assert_eq!(rig.situation().cause, Cause::UsageLimit);
    assert_eq!(rig.run_for(7200, &sent()), 0);
    assert_eq!(rig.notices.len(), 1);
    rig.handle(Event::Inboxes(Vec::new()));
    assert_eq!(rig.run_for(65, &sent()), 1);
    assert_eq!(rig.situation().cause, Cause::BeingWoken);
}

#[test]
fn a_machine_that_slept_through_the_reset_wakes_the_agent_within_a_minute() {
    let mut rig = working();
    rig.hook(1, limit_until(7200, false));
    rig.now.wall = jiff::Timestamp::from_second(9000).unwrap();
    assert_eq!(rig.run_for(60, &sent()), 1);
}

#[test]
fn a_client_that_goes_on_by_itself_is_woken_only_if_it_does_not() {
    for (goes_on, wake_ups) in [(true, 0), (false, 1)] {
        let mut rig = working();
        rig.hook(1, limit_until(600, true));
        assert_eq!(rig.run_for(720, &sent()), 0);
        if goes_on {
            rig.hook(1, HookEvent::BeforeShell);
        }
        assert_eq!(rig.run_for(70, &sent()), wake_ups);
    }
}

#[test]
fn a_reset_that_has_passed_is_not_tried_again_and_again() {
    let mut rig = working();
    rig.hook(1, limit_until(-600, false));
    assert_eq!(rig.run_for(7200, &sent()), 0);
    assert!(rig.summary().contains("once that has reset"));
}

#[test]
fn another_failure_is_shown_at_once_and_told_only_if_it_lasts() {
    let mut rig = working();
    rig.hook(1, failure(OutageKind::Other));
    assert_eq!(rig.situation().cause, Cause::RequestFailed);
    rig.run_for(10, &sent());
    assert!(rig.notices.is_empty());
    rig.run_for(30, &sent());
    assert_eq!(rig.notices.len(), 1);
}

#[test]
fn a_file_that_comes_and_goes_costs_at_most_three_wake_ups() {
    let mut rig = working();
    let mut wake_ups = 0;
    for _ in 0..6 {
        rig.handle(Event::StepRefused {
            actor: ANN.into(),
            refusal: Refusal::new(Code::TreeChanged, "Changed.", ""),
        });
        rig.hook(1, HookEvent::Stopped("I am blocked.".into()));
        rig.run_for(2, &sent());
        assert_eq!(std::mem::take(&mut rig.looks), 1);
        rig.handle(Event::Looked(Box::default()));
        wake_ups += rig.run_for(1, &sent());
        rig.handle(Event::ReadTask(1));
    }
    assert_eq!(wake_ups, 3);
    assert_eq!(rig.situation().cause, Cause::Stalled);
}
