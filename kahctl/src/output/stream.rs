//! Writing to standard output and standard error.

use std::io::{ErrorKind, IsTerminal, Write};

/// Whether standard output is a terminal, and not a pipe or a file.
pub fn is_terminal() -> bool {
    std::io::stdout().is_terminal()
}

/// Whether standard output gets colours. `NO_COLOR` and similar variables count too.
pub fn wants_styles() -> bool {
    let choice = anstream::AutoStream::choice(&std::io::stdout());
    choice != anstream::ColorChoice::Never
}

/// Writes and flushes. Returns false if the reader has closed the pipe.
/// Any other failure ends the process.
pub fn finish_write(mut stream: impl Write, bytes: &[u8]) -> bool {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Ok(()) => true,
        Err(error) if error.kind() == ErrorKind::BrokenPipe => false,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: cannot write the output: {error}");
            std::process::exit(1);
        }
    }
}
