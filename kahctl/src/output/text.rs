//! Building styled text, and printing it.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use anstyle::Style;

use super::stream::wants_styles;
use super::{DIM, PLAIN, clean, finish_write};

/// How much a long report gathers before it prints.
const LARGE_BYTES: usize = 64 * 1024;
/// The columns before the value of a field.
const LABEL_WIDTH: usize = 12;

/// Text for a terminal. All that is added is cleaned, so its only escape sequences are the styles.
#[derive(Clone, Default)]
pub struct Text(String);

impl Text {
    pub fn styled(&mut self, style: Style, text: impl Display) -> &mut Self {
        let text = text.to_string();
        let _ = write!(self.0, "{style}{}{style:#}", clean(&text));
        self
    }

    pub fn plain(&mut self, text: impl Display) -> &mut Self {
        self.styled(PLAIN, text)
    }

    /// Adds `text` and ends the line.
    pub fn line(&mut self, text: impl Display) -> &mut Self {
        self.plain(text).end()
    }

    /// Adds `text` in `style` and ends the line.
    pub fn styled_line(&mut self, style: Style, text: impl Display) -> &mut Self {
        self.styled(style, text).end()
    }

    /// Adds `text` and keeps each CRLF in it, which matters in a patch.
    pub fn with_line_ends(&mut self, text: &str) -> &mut Self {
        let lines: Vec<_> = text.split("\r\n").map(clean).collect();
        self.0 += &lines.join("\r\n");
        self
    }

    /// Ends the line.
    pub fn end(&mut self) -> &mut Self {
        self.0.push('\n');
        self
    }

    /// A row of a report: a dim label, then its value.
    pub fn field(&mut self, label: &str, value: impl Display) -> &mut Self {
        self.wide_field(LABEL_WIDTH, label, value)
    }

    /// The same, in a report whose labels may need more room. `width` includes the gap after the label.
    pub fn wide_field(&mut self, width: usize, label: &str, value: impl Display) -> &mut Self {
        let width = width.max(LABEL_WIDTH);
        self.styled(DIM, format_args!("{label:<width$}"));
        self.line(value)
    }

    /// Columns are as wide as their text shows, Korean included.
    pub fn table(
        &mut self,
        header: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.set_header(header);
        for row in rows {
            let cells: Vec<_> = row.iter().map(|cell| clean(cell)).collect();
            table.add_row(cells);
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        for (index, line) in table.lines().enumerate() {
            let style = if index == 0 { DIM } else { PLAIN };
            self.styled_line(style, line.trim_end());
        }
        self
    }

    /// Ends the process quietly if the reader has closed the pipe, as `head` does.
    pub fn print(&self) {
        if !self.print_if_read() {
            std::process::exit(0);
        }
    }

    /// Returns false if the reader has closed the pipe. For a command that must
    /// still run to its end and give its exit code.
    pub fn print_if_read(&self) -> bool {
        let stdout = std::io::stdout().lock();
        if wants_styles() {
            let stream = anstream::AutoStream::auto(stdout);
            finish_write(stream, self.0.as_bytes())
        } else {
            // `AutoStream` would remove the styles too, but with a write for each line.
            finish_write(stdout, self.unstyled().as_bytes())
        }
    }

    /// Prints and empties a large text, so that a long report does not fill memory.
    pub fn print_when_large(&mut self) {
        if self.0.len() > LARGE_BYTES {
            std::mem::take(self).print();
        }
    }

    pub fn print_to_stderr(&self) {
        finish_write(anstream::stderr().lock(), self.0.as_bytes());
    }

    /// With styles only if standard output gets them.
    pub fn for_stdout(&self) -> Cow<'_, str> {
        if wants_styles() {
            self.with_styles().into()
        } else {
            self.unstyled().into()
        }
    }

    pub fn with_styles(&self) -> &str {
        &self.0
    }

    pub fn unstyled(&self) -> String {
        // A style starts with the escape character and ends with `m`.
        let mut parts = self.0.split('\x1b');
        let mut unstyled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            if let Some((_style, text)) = part.split_once('m') {
                unstyled += text;
            }
        }
        unstyled
    }
}
