//! A captured pane.

/// What a client's window shows.
#[derive(Debug, PartialEq)]
pub enum Showing {
    /// It is idle at its input box, which holds this text.
    Input(String),
    /// Anything else, in words for the user.
    Other(&'static str),
}

pub struct Screen {
    pub title: String,
    cursor_x: usize,
    cursor_y: usize,
    /// As they look.
    lines: Vec<String>,
    /// Without dim text, in which both clients draw the placeholder of an empty box.
    solid_lines: Vec<String>,
}

impl Screen {
    pub fn new(title: &str, cursor_x: usize, cursor_y: usize) -> Self {
        Self {
            title: title.into(),
            cursor_x,
            cursor_y,
            lines: Vec::new(),
            solid_lines: Vec::new(),
        }
    }

    /// Both clients draw their input box between two rules, starting with `prompt`, with the cursor in it.
    /// Returns what it shows, and the lines below it.
    pub fn input_box(&self, prompt: char) -> (Showing, &[String]) {
        let is_rule = |line: &String| line.starts_with("──") && line.ends_with('─');
        let rows = self
            .lines
            .split_at_checked(self.cursor_y)
            .and_then(|(above, from_cursor)| {
                Some(
                    above.iter().rposition(is_rule)? + 1
                        ..self.cursor_y + from_cursor.iter().position(is_rule)?,
                )
            });
        let Some(rows) = rows.filter(|rows| !rows.is_empty()) else {
            return (Showing::Other("a dialog or menu is open"), &[]);
        };
        let text = self.solid_lines[rows.clone()]
            .join("\n")
            .replacen(prompt, "", 1)
            .trim()
            .to_owned();
        let showing = match self.lines[rows.start].chars().next() {
            Some('!') => Showing::Other("it is in `!` mode"),
            first if first != Some(prompt) || self.cursor_x < 2 => {
                Showing::Other("a dialog or menu is open")
            }
            _ if text.is_empty() && (rows.len() > 1 || self.cursor_x != 2) => {
                Showing::Other("a draft is in its input box")
            }
            _ => Showing::Input(text),
        };
        (showing, &self.lines[rows.end..])
    }

    /// Takes the output of `capture-pane -e`.
    pub fn read(&mut self, captured: &str) {
        let mut reader = Reader::default();
        let mut parser = anstyle_parse::Parser::<anstyle_parse::DefaultCharAccumulator>::new();
        captured
            .bytes()
            .for_each(|byte| parser.advance(&mut reader, byte));
        let split = |text: &str| {
            text.lines()
                .map(|line| line.trim_end().to_owned())
                .collect()
        };
        (self.lines, self.solid_lines) = (split(&reader.all), split(&reader.solid));
    }
}

#[derive(Default)]
struct Reader {
    all: String,
    solid: String,
    dim: bool,
}

impl anstyle_parse::Perform for Reader {
    fn print(&mut self, c: char) {
        self.all.push(c);
        self.solid.push(if self.dim && c != '\n' { ' ' } else { c });
    }

    fn execute(&mut self, byte: u8) {
        if byte == b'\n' {
            self.print('\n');
        }
    }

    fn csi_dispatch(&mut self, parameters: &anstyle_parse::Params, _: &[u8], _: bool, action: u8) {
        let mut codes = parameters.iter().filter(|_| action == b'm');
        while let Some(code) = codes.next() {
            match code {
                [0 | 22] => self.dim = false,
                [2] => self.dim = true,
                // The numbers that follow are a colour, not codes.
                [38 | 48 | 58] => {
                    _ = if codes.next() == Some(&[2]) {
                        codes.nth(2)
                    } else {
                        codes.next()
                    }
                }
                _ => {}
            }
        }
    }
}
