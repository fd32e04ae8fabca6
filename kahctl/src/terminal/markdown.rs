//! Markdown as styled, wrapped text.

use anstyle::Style;
use comfy_table::{ContentArrangement, Table, presets};
use pulldown_cmark::{Event, Tag, TagEnd};
use unicode_width::UnicodeWidthStr;

use super::wrap::{self, Span};
use crate::output::{BOLD, CYAN, DIM, PLAIN, Text, clean};
use crate::review::markdown::events;

/// Deeper nesting is not indented further.
const MAX_DEPTH: usize = 12;
/// The text keeps this many columns, however wide its margins are.
const MIN_ROOM: usize = 10;
const QUOTE_BAR: &str = "│ ";

pub fn draw(markdown: &str, text: &mut Text) {
    draw_with_width(markdown, super::width(), text);
}

fn draw_with_width(markdown: &str, width: usize, text: &mut Text) {
    let mut renderer = Renderer {
        text,
        width,
        margins: Vec::new(),
        lists: Vec::new(),
        styles: Vec::new(),
        links: Vec::new(),
        spans: Vec::new(),
        rows: Vec::new(),
        needs_blank_line: false,
    };
    for event in events(markdown) {
        renderer.handle(event);
    }
}

/// Gathers the text of a block from the parser's events, and writes it when the block ends.
struct Renderer<'a> {
    text: &'a mut Text,
    width: usize,
    /// What each open quotation or list item puts before its next line.
    margins: Vec<String>,
    /// For each open list, its next number. A list with bullets has none.
    lists: Vec<Option<u64>>,
    styles: Vec<Style>,
    /// The address of each open link.
    links: Vec<String>,
    /// The block that is being gathered.
    spans: Vec<Span>,
    /// The table that is being gathered.
    rows: Vec<Vec<String>>,
    /// A block has ended. The blank line is written only if another block follows.
    needs_blank_line: bool,
}

impl Renderer<'_> {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(PLAIN)
    }

    fn add(&mut self, style: Style, words: &str) {
        let text = clean(words).replace('\t', "    ");
        self.spans.push(Span { style, text });
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(words) => self.add(self.style(), &words),
            Event::Code(code) => self.add(CYAN, &code),
            Event::SoftBreak => self.add(self.style(), " "),
            Event::HardBreak => self.write_spans(),
            Event::TaskListMarker(true) => self.add(DIM, "[x] "),
            Event::TaskListMarker(false) => self.add(DIM, "[ ] "),
            Event::Rule => {
                self.write_spans();
                self.add(DIM, &"─".repeat(self.width / 3));
                self.end_block();
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let style = self.style();
        match tag {
            Tag::Heading { .. } | Tag::Strong => self.styles.push(style.bold()),
            Tag::Emphasis => self.styles.push(style.italic()),
            Tag::Strikethrough => self.styles.push(style.strikethrough()),
            Tag::Link { dest_url, .. } => {
                self.links.push(dest_url.to_string());
                self.styles.push(style.underline());
            }
            Tag::List(first_number) => {
                self.write_spans();
                self.lists.push(first_number);
            }
            Tag::Item => self.open_item(),
            Tag::BlockQuote(_) => {
                self.write_spans();
                self.write_blank_line();
                self.margins.push(QUOTE_BAR.into());
            }
            Tag::CodeBlock(_) | Tag::Table(_) => self.write_spans(),
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn open_item(&mut self) {
        if let Some(Some(number)) = self.lists.last_mut() {
            self.margins.push(format!("{number}. "));
            *number = number.saturating_add(1);
        } else {
            self.margins.push("• ".into());
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => {
                self.styles.pop();
            }
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::Link => self.close_link(),
            TagEnd::TableCell => {
                let cell = self.take_gathered();
                if let Some(row) = self.rows.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Item => {
                self.write_spans();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.end_block();
                }
            }
            TagEnd::BlockQuote(_) => {
                self.margins.pop();
                self.needs_blank_line = true;
            }
            TagEnd::CodeBlock => self.write_code(),
            TagEnd::Table => self.write_table(),
            TagEnd::Paragraph => self.end_block(),
            _ => {}
        }
    }

    /// The address follows the link's text, unless the two are the same.
    fn close_link(&mut self) {
        self.styles.pop();
        let Some(address) = self.links.pop() else {
            return;
        };
        let is_shown = self.spans.last().is_some_and(|span| span.text == address);
        if !is_shown {
            self.add(DIM, &format!(" ({address})"));
        }
    }

    fn end_block(&mut self) {
        self.write_spans();
        self.needs_blank_line = true;
    }

    fn take_gathered(&mut self) -> String {
        let spans = std::mem::take(&mut self.spans);
        wrap::joined(&spans)
    }

    /// The columns that the margins leave for the text.
    fn room(&self) -> usize {
        let mut room = self.width;
        for margin in self.margins.iter().take(MAX_DEPTH) {
            room = room.saturating_sub(margin.width());
        }
        room.max(MIN_ROOM)
    }

    /// Writes the blank line after a block, if one is needed.
    fn write_blank_line(&mut self) {
        if !self.needs_blank_line {
            return;
        }
        self.needs_blank_line = false;
        let mut line = String::new();
        for margin in self.margins.iter().take(MAX_DEPTH) {
            line += &continued(margin);
        }
        self.text.styled_line(DIM, line.trim_end());
    }

    fn start_line(&mut self) {
        self.write_blank_line();
        for margin in self.margins.iter_mut().take(MAX_DEPTH) {
            self.text.styled(DIM, &margin);
            *margin = continued(margin);
        }
    }

    fn write_spans(&mut self) {
        let spans = std::mem::take(&mut self.spans);
        for line in wrap::lines(&spans, self.room()) {
            self.start_line();
            for span in line {
                self.text.styled(span.style, span.text);
            }
            self.text.end();
        }
    }

    fn write_code(&mut self) {
        for line in self.take_gathered().lines() {
            self.start_line();
            self.text.styled_line(CYAN, format_args!("  {line}"));
        }
        self.needs_blank_line = true;
    }

    fn write_table(&mut self) {
        let mut rows = std::mem::take(&mut self.rows).into_iter();
        let mut table = Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED);
        table.set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(self.room() as u16);
        table.set_header(rows.next().unwrap_or_default());
        table.add_rows(rows);
        for (index, line) in table.lines().enumerate() {
            // The header follows the top border.
            let style = if index == 1 { BOLD } else { PLAIN };
            self.start_line();
            self.text.styled_line(style, line);
        }
        self.needs_blank_line = true;
    }
}

/// A margin after its first line: a quotation's bar stays, and a bullet or a number becomes spaces.
fn continued(margin: &str) -> String {
    if margin == QUOTE_BAR {
        QUOTE_BAR.into()
    } else {
        " ".repeat(margin.width())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_quotations_and_korean_wrap_within_their_margins() {
        let markdown = "# T\n9. 실패한 **업로드를** 세 번 다시 시도한다\n   - `x`&#27;\n\n> abcdefghijklmnopqrstuvwxyz\n\n```\ncode\n```";
        let mut text = Text::default();
        draw_with_width(markdown, 20, &mut text);
        let wanted = "T\n\n9. 실패한 업로드를\n   세 번 다시\n   시도한다\n   • x\\u{1b}\n\n│ abcdefghijklmnopqr\n│ stuvwxyz\n\n  code\n";
        assert_eq!(text.unstyled(), wanted);
    }
}
