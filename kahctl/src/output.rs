//! All that reaches the terminal goes through here, where text from agents and files loses its control sequences.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use kah_proto::{Change, Code, IoContext, Refusal, Result};
use serde::Serialize;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Prints a line of plain text.
macro_rules! say {
    ($($argument:tt)*) => { $crate::output::Text::default().line(format!($($argument)*)).print() };
}

/// Control characters, and the marks that make text show in another order than it has, or not at all.
fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200b}' | '\u{e0000}'..='\u{e007f}')
}

/// Spells out what a terminal would act on.
pub fn clean(text: &str) -> Cow<'_, str> {
    // Only these bytes can start such a character, and looking for them needs no decoding.
    let is_suspect = |byte: u8| {
        (byte < 0x20 && byte != b'\n')
            | (byte == 0x7f)
            | (byte == 0xc2)
            | (byte == 0xe2)
            | (byte == 0xf3)
    };
    if !text.bytes().fold(false, |any, byte| any | is_suspect(byte)) || !text.contains(is_unsafe) {
        return text.into();
    }
    let spelled = |c: char| {
        if is_unsafe(c) {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.replace("\r\n", "\n")
        .chars()
        .map(spelled)
        .collect::<String>()
        .into()
}

/// Text for a terminal. Its only escape sequences are the styles given here.
#[derive(Clone, Default)]
pub struct Text(String);

impl Text {
    pub fn styled(&mut self, style: Style, text: impl Display) -> &mut Self {
        use std::fmt::Write;
        let _ = write!(self.0, "{style}{}{style:#}", clean(&text.to_string()));
        self
    }

    pub fn plain(&mut self, text: impl Display) -> &mut Self {
        self.styled(PLAIN, text)
    }

    pub fn line(&mut self, text: impl Display) -> &mut Self {
        self.plain(text).end()
    }

    /// For a patch, in which CRLF matters.
    pub fn with_line_ends(&mut self, text: &str) -> &mut Self {
        self.0 += &Vec::from_iter(text.split("\r\n").map(clean)).join("\r\n");
        self
    }

    pub fn end(&mut self) -> &mut Self {
        self.0.push('\n');
        self
    }

    /// A row of a report: a dim label, then its value.
    pub fn field(&mut self, label: &str, value: impl Display) -> &mut Self {
        self.styled(DIM, format_args!("{label:<12}")).line(value)
    }

    /// Columns are as wide as their text shows, Korean included.
    pub fn table(
        &mut self,
        header: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let mut table = comfy_table::Table::new();
        table
            .load_style(comfy_table::presets::NOTHING)
            .set_header(header);
        table.add_rows(rows.into_iter().map(|row| {
            row.iter()
                .map(|cell| clean(cell).into_owned())
                .collect::<Vec<_>>()
        }));
        table
            .column_iter_mut()
            .for_each(|column| _ = column.set_padding((0, 2)));
        for (index, line) in table.lines().enumerate() {
            self.styled(if index == 0 { DIM } else { PLAIN }, line.trim_end())
                .end();
        }
        self
    }

    /// `mark` follows each path that the design names.
    pub fn changes(&mut self, changes: &[Change], mark: &str) -> &mut Self {
        for change in changes {
            self.styled(DIM, format_args!("  {:<8} ", change.change))
                .plain(change.path.replace('\n', "\\n"));
            if let Some(old_path) = &change.renamed_from {
                self.styled(
                    DIM,
                    format_args!("  (from {})", old_path.replace('\n', "\\n")),
                );
            }
            if let Some(origin) = change.origin {
                self.styled(DIM, format_args!("  ({})", origin.in_words()));
            }
            change
                .recorded_mode
                .iter()
                .for_each(|mode| _ = self.styled(DIM, format_args!("  (was {mode})")));
            self.styled(YELLOW, if change.in_design { mark } else { "" })
                .end();
        }
        self
    }

    /// A reader that has closed the pipe wants no more, and no complaint.
    pub fn print(&self) {
        if !self.print_if_read() {
            std::process::exit(0);
        }
    }

    /// For a command that must go on to its end, and its exit code, although its reader has gone.
    pub fn print_if_read(&self) -> bool {
        let stdout = std::io::stdout().lock();
        match anstream::AutoStream::choice(&stdout) {
            // The stream would strip the styles too, but with a write for each line.
            anstream::ColorChoice::Never => finish_write(stdout, self.unstyled().as_bytes()),
            _ => finish_write(anstream::AutoStream::auto(stdout), self.0.as_bytes()),
        }
    }

    pub fn for_stdout(&self) -> Cow<'_, str> {
        if anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never {
            self.unstyled().into()
        } else {
            self.0.as_str().into()
        }
    }

    pub fn with_styles(&self) -> &str {
        &self.0
    }

    pub fn unstyled(&self) -> String {
        let mut parts = self.0.split('\x1b');
        let first = parts.next();
        first
            .into_iter()
            .chain(parts.filter_map(|styled| Some(styled.split_once('m')?.1)))
            .collect()
    }

    /// Keeps a long report from filling memory.
    pub fn print_when_large(&mut self) {
        if self.0.len() > 64 << 10 {
            std::mem::take(self).print();
        }
    }

    pub fn print_to_stderr(&self) {
        finish_write(anstream::stderr().lock(), self.0.as_bytes());
    }
}

/// Returns false if the reader has closed the pipe.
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

/// JSON that is safe on a terminal too: serde leaves some control characters as they are.
pub fn json_text(value: &impl Serialize, pretty: bool) -> String {
    let json = if pretty {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    };
    let json = json.expect("reports have only string keys");
    if !json.contains(is_unsafe) {
        return json;
    }
    let escaped = |c: char| {
        c.encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!("\\u{unit:04x}"))
            .collect()
    };
    json.chars()
        .map(|c| {
            if is_unsafe(c) {
                escaped(c)
            } else {
                c.to_string()
            }
        })
        .collect::<String>()
}

#[derive(Clone, Copy)]
pub struct Format {
    pub json: bool,
}

impl Format {
    /// Prints `value` as JSON, or as `for_people` lays it out.
    pub fn report<T: Serialize>(
        self,
        value: &T,
        for_people: impl FnOnce(&T, &mut Text),
    ) -> Result<ExitCode> {
        if self.json {
            finish_write(
                std::io::stdout().lock(),
                (json_text(value, true) + "\n").as_bytes(),
            );
        } else {
            let mut text = Text::default();
            for_people(value, &mut text);
            text.print_if_read();
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The same for a report that may be long, through the pager.
    pub fn page<T: Serialize>(
        self,
        value: &T,
        for_people: impl FnOnce(&T, &mut Text),
    ) -> Result<ExitCode> {
        self.report(value, |value, text| {
            for_people(value, text);
            crate::terminal::page(&std::mem::take(text));
        })
    }

    /// Prints what people read on the way to the report. With JSON, the report must be all of the output.
    pub fn show(self, text: &Text) {
        if !self.json {
            text.print_if_read();
        }
    }

    /// The one place that prints a refusal and picks its exit code.
    pub fn refuse(self, refusal: &Refusal) -> ExitCode {
        let mut text = Text::default();
        if self.json {
            text.line(json_text(refusal, true));
        } else {
            text.refusal(refusal);
        }
        let _ = anstream::stderr().write_all(text.0.as_bytes());
        ExitCode::FAILURE
    }
}

impl Text {
    pub fn refusal(&mut self, refusal: &Refusal) -> &mut Self {
        self.styled(RED.bold(), format_args!("error[{}]", refusal.code))
            .line(format_args!(": {}", refusal.message));
        if let Some(changed) = &refusal.changed {
            self.changes(&changed.paths, "  (in the design)");
            if let Some(file) = &changed.all_paths {
                self.line(format_args!("  … all {} are in {file}", changed.path_count));
            }
        }
        self.styled(CYAN.bold(), "hint")
            .line(format_args!(": {}", refusal.hint))
    }
}

/// Whether there is a person to ask.
pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal()
}

/// One line from the user; empty at the end of input.
pub fn ask(prompt: &str) -> Result<String> {
    Text::default()
        .styled(BOLD, prompt)
        .plain(" ")
        .print_to_stderr();
    let mut answer = String::new();
    std::io::stdin()
        .read_line(&mut answer)
        .cannot("read the answer")?;
    Ok(answer.trim().to_owned())
}

pub fn confirm(question: &str) -> Result<()> {
    // `ㅛ` is the Y key under a Korean input method.
    match ask(&format!("{question} [y/N]"))?.to_lowercase().as_str() {
        "y" | "yes" | "ㅛ" | "네" | "예" => Ok(()),
        _ => Err(Refusal::new(
            Code::Declined,
            "Nothing was changed.",
            "Run the command again when you are ready.",
        )),
    }
}

/// Runs `work`, showing a spinner on a terminal once it has taken a second.
pub fn with_progress<T>(label: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (done, finished) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if finished.recv_timeout(Duration::from_secs(1))
                == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
            {
                let spinner = indicatif::ProgressBar::new_spinner().with_message(label.to_owned());
                spinner.enable_steady_tick(Duration::from_millis(100));
                let _ = finished.recv();
                spinner.finish_and_clear();
            }
        });
        let _done = done;
        work()
    })
}

/// A stored time, in the user's zone.
pub fn local_time(stored: &str) -> String {
    let local = stored
        .parse::<jiff::Timestamp>()
        .map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    local.map_or_else(
        |_| stored.to_owned(),
        |time| time.strftime("%Y-%m-%d %H:%M:%S").to_string(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_are_spelled_out() {
        assert_eq!(
            clean("a\x1b[2J\r\n\u{9b}\u{202e}한\tb\r"),
            "a\\u{1b}[2J\n\\u{9b}\\u{202e}한\tb\\r"
        );
        assert_eq!(json_text(&"\u{9b}\x1b", false), r#""\u009b\u001b""#);
    }
}
