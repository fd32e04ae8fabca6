//! The system's shell.

use std::process::Command;

#[cfg(unix)]
pub fn command(line: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(line);
    shell
}

#[cfg(windows)]
pub fn command(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut shell = Command::new(std::env::var_os("COMSPEC").unwrap_or_else(|| "cmd.exe".into()));
    // With /s, cmd takes off the outer quotes and leaves the rest as it is.
    shell.raw_arg(format!("/d /s /c \"{line}\""));
    shell
}

/// A path as one word of a command line.
pub fn quoted(path: &str) -> String {
    match cfg!(windows) {
        // No path on Windows holds a double quote. Git Bash, which Claude uses there, would eat backslashes.
        true if path.contains([' ', '&', '(', ')', '^', ';', ',', '\'']) => {
            format!("\"{}\"", path.replace('\\', "/"))
        }
        true => path.replace('\\', "/"),
        false => shlex::try_quote(path).map_or_else(|_| path.into(), Into::into),
    }
}
