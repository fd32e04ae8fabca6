//! Questions to the user. They go to standard error, so that a pipe gets only the report.

use std::io::IsTerminal;

use kah_proto::{Code, IoContext, Refusal, Result};

use super::{BOLD, Text};

/// Whether there is a person to ask.
pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal()
}

/// One line from the user. It is empty at the end of input.
pub fn ask(prompt: &str) -> Result<String> {
    let mut text = Text::default();
    text.styled(BOLD, prompt).plain(" ");
    text.print_to_stderr();

    let mut answer = String::new();
    std::io::stdin()
        .read_line(&mut answer)
        .cannot("read the answer")?;
    Ok(answer.trim().to_owned())
}

/// Refuses unless the user answers yes.
pub fn confirm(question: &str) -> Result<()> {
    let answer = ask(&format!("{question} [y/N]"))?;
    match answer.to_lowercase().as_str() {
        // `ㅛ` is the Y key under a Korean input method.
        "y" | "yes" | "ㅛ" | "네" | "예" => Ok(()),
        _ => Err(Refusal::new(
            Code::Declined,
            "Nothing was changed.",
            "Run the command again when you are ready.",
        )),
    }
}
