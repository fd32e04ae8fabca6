use kah_testkit::{Shim, sandbox};

use crate::floor::empty_process;
use crate::measure::{race, ratio, timed};

pub fn run() {
    let sandbox = sandbox!().initialised();
    let mut to_tools = || {
        let command = sandbox.kahctl(&["mcp", "--agent", "claude"]);
        timed(|| {
            let mut shim = Shim::start(command, "bench");
            shim.request("tools/list", serde_json::json!({}));
            shim.await_output();
            shim
        })
    };
    let times = race(200, &mut [&mut || empty_process(&sandbox), &mut to_tools]);
    ratio("shim start to tools/list", times[1], ("an empty process", times[0]), Some(3.5));
}
