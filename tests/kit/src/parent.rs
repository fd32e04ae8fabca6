//! A parent process for each shim.
//!
//! To kah, the process that starts a shim is an agent's client, and so is all that descends from it. A test also
//! runs the user's commands, so it must not start a shim itself.

use std::process::Command;

use crate::Shim;

/// The shim inherits both pipes, and the shell closes its own ends. So no message passes through the shell, and the
/// test sees the end of the output when the shim dies. The shell exits with the shim's exit code.
const SCRIPT: &str = r#"
echo ready
read go || exit
exec 3<&0
"$@" <&3 3<&- &
echo $!
exec 3<&- <&- >&- 2>&-
wait $!"#;

/// A shell that waits for the word to start one shim. A benchmark starts its clock after this is ready.
pub struct Parent(Shim);

impl Parent {
    /// Takes the program, arguments, variables and folder of `command`, which must come from a sandbox.
    pub fn of(command: &Command) -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "client"]);
        shell.arg(command.get_program()).args(command.get_args());
        shell.current_dir(command.get_current_dir().unwrap());
        shell.env_clear();
        for (name, value) in command.get_envs() {
            if let Some(value) = value {
                shell.env(name, value);
            }
        }
        let mut pipes = Shim::spawn_directly(shell);
        assert_eq!(pipes.read_line(), "ready\n");
        Self(pipes)
    }

    /// Starts the shim and says nothing to it.
    pub fn spawn(self) -> Shim {
        let mut shim = self.0;
        shim.write_line("go");
        shim.pid = shim.read_line().trim().parse().unwrap();
        shim
    }

    /// Starts the shim, and initializes it as a client of that name.
    pub fn start(self, client: &str) -> Shim {
        let mut shim = self.spawn();
        shim.initialize(client);
        shim
    }
}
