//! Gemini CLI in its terminal UI.

use crate::rig::Rig;
use crate::window::Window;

#[test]
fn writes_a_file_once_the_user_allows_it() {
    let rig = Rig::new();
    let window = Window::open(&rig, "gemini");
    window.submit("WRITE x.txt");
    window.await_text("Allow once");
    window.keys(&["Enter"]);
    window.await_text("Done.");
    assert_eq!(rig.read("x.txt").trim(), "written");
}
