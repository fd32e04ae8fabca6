//! The system's shell.

use std::process::Command;

/// A command that has the shell run `line`.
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
    if cfg!(unix) {
        // Only a NUL cannot be quoted, and no path has one.
        return shlex::try_quote(path).unwrap_or(path.into()).into_owned();
    }
    // Git Bash, which Claude uses on Windows, would drop backslashes.
    let path = path.replace('\\', "/");
    if path.contains([' ', '&', '(', ')', '^', ';', ',', '\'']) {
        // No path on Windows holds a double quote.
        return format!("\"{path}\"");
    }
    path
}
