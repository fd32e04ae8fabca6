//! A captured pane.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use regex_lite::Regex;

pub struct Screen {
    pub title: String,
    pub cursor_x: usize,
    pub cursor_y: usize,
    /// As they look, without trailing spaces.
    pub lines: Vec<String>,
    /// The same with spaces for dim text, in which clients draw the hint of an empty box.
    pub solid_lines: Vec<String>,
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

    /// Takes the output of `capture-pane -e`.
    pub fn read(&mut self, captured: &str) {
        let mut reader = Reader::default();
        let mut parser = Parser::<DefaultCharAccumulator>::new();
        for byte in captured.bytes() {
            parser.advance(&mut reader, byte);
        }
        self.lines = split(&reader.all);
        self.solid_lines = split(&reader.solid);
    }

    /// Puts a space in place of each character that `pattern` matches.
    pub fn erase(&mut self, pattern: &Regex) {
        for line in self.lines.iter_mut().chain(&mut self.solid_lines) {
            *line = pattern.replace_all(line, " ").trim_end().into();
        }
    }
}

fn split(text: &str) -> Vec<String> {
    text.lines().map(|line| line.trim_end().into()).collect()
}

#[derive(Default)]
struct Reader {
    all: String,
    solid: String,
    is_dim: bool,
}

impl Perform for Reader {
    fn print(&mut self, c: char) {
        self.all.push(c);
        self.solid.push(if self.is_dim { ' ' } else { c });
    }

    fn execute(&mut self, byte: u8) {
        if byte == b'\n' {
            self.all.push('\n');
            self.solid.push('\n');
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, _: &[u8], _: bool, action: u8) {
        if action != b'm' {
            return;
        }
        let mut codes = parameters.iter();
        while let Some(code) = codes.next() {
            match code {
                [0 | 22] => self.is_dim = false,
                [2] => self.is_dim = true,
                // A colour follows, whose numbers are no codes: 2 and three numbers, or 5 and one.
                [38 | 48 | 58] => {
                    let numbers = if codes.next() == Some(&[2]) { 3 } else { 1 };
                    codes.nth(numbers - 1);
                }
                _ => {}
            }
        }
    }
}
