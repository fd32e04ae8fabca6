//! OpenCode in its terminal UI.

use crate::rig::Rig;
use crate::window::Window;

#[test]
fn writes_a_file() {
    let rig = Rig::new();
    let window = Window::open(&rig, "opencode");
    window.submit("WRITE x.txt");
    window.await_text("Done.");
    assert_eq!(rig.read("x.txt"), "written");
}
