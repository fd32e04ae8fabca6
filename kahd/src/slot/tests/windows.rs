//! Several conversations in one window.

use super::*;

const WINDOW: Process = Process { pid: 7, started: 1 };
const OTHER_WINDOW: Process = Process { pid: 8, started: 1 };

/// A conversation of Ann's begins in `window`. Her client's own route is slow.
fn begin(rig: &mut Rig, connection: u64, window: Process) {
    let mut joined = rig.joining(connection, ANN, None);
    if let Event::Joined(session) = &mut joined {
        session.targets.window = Some(window);
        session.targets.client_route_is_slow = true;
    }
    rig.handle(joined);
}

fn describe(rig: &mut Rig, connection: u64, change: impl FnOnce(&mut WakeTargets)) {
    let mut targets = rig.slot.session(connection).unwrap().targets.clone();
    change(&mut targets);
    rig.handle(Event::Described {
        connection,
        targets: targets.into(),
        subagent: false,
    });
}

fn holder(rig: &Rig) -> Option<u64> {
    rig.slot.holder(ANN).map(|holder| holder.connection)
}

#[test]
fn a_new_conversation_has_the_standing_of_its_window() {
    let mut rig = Rig::new();
    begin(&mut rig, 1, WINDOW);
    begin(&mut rig, 2, OTHER_WINDOW);
    begin(&mut rig, 3, OTHER_WINDOW);
    assert_eq!(holder(&rig), Some(1));
    begin(&mut rig, 4, WINDOW);
    assert_eq!(holder(&rig), Some(4));

    rig.handle(Event::Acted(3));
    begin(&mut rig, 5, OTHER_WINDOW);
    rig.handle(Event::Left(3));
    assert_eq!(holder(&rig), Some(5));
}

#[test]
fn keys_go_before_a_slow_route() {
    let mut rig = Rig::new();
    begin(&mut rig, 1, WINDOW);
    rig.handle(speech_for(ANN));
    assert_eq!(rig.wake_ups[0].routes[0].0, Route::Keys);
}

#[test]
fn a_conversation_that_the_user_goes_back_to_is_in_front_again() {
    let mut rig = Rig::new();
    begin(&mut rig, 1, WINDOW);
    begin(&mut rig, 2, WINDOW);
    rig.hook(1, HookEvent::Prompt(Prompt::WakeUp { is_for_turn: true }));
    assert_eq!(holder(&rig), Some(1));
}

#[test]
fn a_shim_that_starts_in_the_middle_of_a_turn_covers_nothing() {
    let mut rig = Rig::new();
    begin(&mut rig, 1, WINDOW);
    rig.hook(1, HookEvent::Working);
    begin(&mut rig, 2, WINDOW);
    assert_eq!(holder(&rig), Some(1));

    // A turn that ends in an error may fire no hook.
    rig.now.instant += Duration::from_secs(10);
    begin(&mut rig, 3, WINDOW);
    assert_eq!(holder(&rig), Some(3));
}

#[test]
fn a_wake_up_that_arrives_after_the_conversation_was_cleared_does_no_work() {
    let mut rig = Rig::new();
    begin(&mut rig, 1, WINDOW);
    rig.handle(speech_for(ANN));
    rig.run_for(1, &sent());
    begin(&mut rig, 2, WINDOW);
    assert_eq!(rig.woken(), [2]);

    rig.hook(1, HookEvent::Prompt(Prompt::WakeUp { is_for_turn: true }));
    assert!(rig.slot.require_in_sight(1).is_err());
    rig.hook(1, HookEvent::Idle);
    assert_eq!(holder(&rig), Some(2));
}

#[test]
fn a_closed_window_does_no_work_and_the_user_is_told() {
    let mut rig = Rig::new();
    begin(&mut rig, 1, WINDOW);
    rig.step(&new_task(), None);
    describe(&mut rig, 1, |targets| targets.window_has_closed = true);
    rig.hook(1, HookEvent::Working);
    assert_eq!(holder(&rig), None);
    assert!(rig.slot.require_in_sight(1).is_err());
    assert!(rig.notices[0].contains("not connected"));

    // The user has resumed it in another window.
    rig.hook(1, HookEvent::Prompt(Prompt::AsksForTask));
    assert_eq!(holder(&rig), Some(1));
    assert!(rig.slot.require_in_sight(1).is_ok());
}
