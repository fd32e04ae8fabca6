//! Markdown as styled, wrapped text.

use anstyle::Style;
use pulldown_cmark::{Event, Tag, TagEnd};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::output::{BOLD, CYAN, DIM, PLAIN, Text, clean};
use crate::review::markdown::events;

/// Deeper nesting is not indented further.
const DEEPEST: usize = 12;

struct Renderer<'a> {
    text: &'a mut Text,
    width: usize,
    /// What each open quotation or list item puts before its next line.
    margins: Vec<String>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    styles: Vec<Style>,
    links: Vec<String>,
    /// The block being gathered.
    spans: Vec<(Style, String)>,
    rows: Vec<Vec<String>>,
    owes_blank_line: bool,
}

pub fn draw(markdown: &str, text: &mut Text) {
    let (margins, lists, styles, links, spans, rows) = Default::default();
    let mut renderer = Renderer {
        text,
        width: super::width(),
        margins,
        lists,
        styles,
        links,
        spans,
        rows,
        owes_blank_line: false,
    };
    events(markdown).for_each(|event| renderer.take(event));
}

impl Renderer<'_> {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(PLAIN)
    }

    fn add(&mut self, style: Style, words: &str) {
        self.spans.push((style, clean(words).replace('\t', "    ")));
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(words) => self.add(self.style(), &words),
            Event::Code(code) => self.add(CYAN, &code),
            Event::SoftBreak => self.add(self.style(), " "),
            Event::HardBreak => self.wrap(),
            Event::TaskListMarker(done) => self.add(DIM, if done { "[x] " } else { "[ ] " }),
            Event::Rule => {
                self.wrap();
                self.add(DIM, &"─".repeat(self.width / 3));
                self.close(TagEnd::Paragraph);
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let style = match tag {
            Tag::Heading { .. } | Tag::Strong => self.style().bold(),
            Tag::Emphasis => self.style().italic(),
            Tag::Strikethrough => self.style().strikethrough(),
            Tag::Link { dest_url, .. } => {
                self.links.push(dest_url.to_string());
                self.style().underline()
            }
            Tag::List(first) => {
                self.wrap();
                return self.lists.push(first);
            }
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(|next| next.replace(next.as_ref()?.saturating_add(1)));
                return self
                    .margins
                    .push(number.map_or("• ".into(), |number| format!("{number}. ")));
            }
            Tag::BlockQuote(_) => {
                self.wrap();
                self.pay_blank_line();
                return self.margins.push("│ ".into());
            }
            Tag::CodeBlock(_) | Tag::Table(_) => return self.wrap(),
            Tag::TableHead | Tag::TableRow => return self.rows.push(Vec::new()),
            _ => return,
        };
        self.styles.push(style);
    }

    fn gathered(&mut self) -> String {
        self.spans.drain(..).map(|(_, words)| words).collect()
    }

    fn close(&mut self, tag: TagEnd) {
        if matches!(
            tag,
            TagEnd::Heading(_)
                | TagEnd::Strong
                | TagEnd::Emphasis
                | TagEnd::Strikethrough
                | TagEnd::Link
        ) {
            self.styles.pop();
        }
        match tag {
            TagEnd::Link => {
                let address = self
                    .links
                    .pop()
                    .filter(|address| self.spans.last().is_none_or(|(_, words)| words != address));
                return address
                    .into_iter()
                    .for_each(|address| self.add(DIM, &format!(" ({address})")));
            }
            TagEnd::TableCell => {
                let cell = self.gathered();
                return self
                    .rows
                    .last_mut()
                    .into_iter()
                    .for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Item => {
                self.wrap();
                return drop(self.margins.pop());
            }
            TagEnd::List(_) if self.lists.pop().is_some() && !self.lists.is_empty() => return,
            TagEnd::BlockQuote(_) => drop(self.margins.pop()),
            TagEnd::CodeBlock => self.gathered().lines().for_each(|line| {
                _ = self
                    .start_line()
                    .styled(CYAN, format_args!("  {line}"))
                    .end()
            }),
            TagEnd::Table => self.table(),
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::List(_) => self.wrap(),
            _ => return,
        }
        self.owes_blank_line = true;
    }

    fn room(&self) -> usize {
        self.width
            .saturating_sub(
                self.margins
                    .iter()
                    .take(DEEPEST)
                    .map(|margin| margin.width())
                    .sum(),
            )
            .max(10)
    }

    fn pay_blank_line(&mut self) {
        if std::mem::take(&mut self.owes_blank_line) {
            let bars: String = self
                .margins
                .iter()
                .take(DEEPEST)
                .map(|margin| {
                    if margin == "│ " {
                        "│ ".into()
                    } else {
                        " ".repeat(margin.width())
                    }
                })
                .collect();
            self.text.styled(DIM, bars.trim_end()).end();
        }
    }

    fn start_line(&mut self) -> &mut Text {
        self.pay_blank_line();
        for margin in self.margins.iter_mut().take(DEEPEST) {
            self.text.styled(DIM, &margin);
            if margin != "│ " {
                *margin = " ".repeat(margin.width());
            }
        }
        self.text
    }

    /// Writes the gathered spans, breaking lines at spaces, and inside a word only if it is wider than a line.
    fn wrap(&mut self) {
        let (spans, room) = (std::mem::take(&mut self.spans), self.room());
        let all: String = spans.iter().map(|(_, words)| words.as_str()).collect();
        let (mut breaks, mut used, mut last_space) = (Vec::new(), 0, None);
        for (at, character) in all.char_indices() {
            let width = character.width().unwrap_or(0);
            if used + width > room && character != ' ' {
                let (start, before) = last_space.take().unwrap_or((at, used));
                breaks.push(start);
                used -= before;
            }
            used += width;
            last_space = if character == ' ' {
                Some((at + 1, used))
            } else {
                last_space
            };
        }
        let mut ends = spans
            .iter()
            .scan(0, |end, (style, words)| {
                *end += words.len();
                Some((*style, *end))
            })
            .peekable();
        let mut start = 0;
        for line_end in breaks
            .into_iter()
            .chain((!all.is_empty()).then_some(all.len()))
        {
            let visible_end = start + all[start..line_end].trim_end_matches(' ').len();
            self.start_line();
            while let Some(&(style, span_end)) = ends.peek().filter(|_| start < line_end) {
                let end = span_end.min(line_end);
                self.text
                    .styled(style, &all[start.min(visible_end)..end.min(visible_end)]);
                ends.next_if(|_| span_end <= line_end);
                start = end;
            }
            self.text.end();
        }
    }

    fn table(&mut self) {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::UTF8_FULL_CONDENSED);
        table
            .set_content_arrangement(comfy_table::ContentArrangement::Dynamic)
            .set_width(self.room() as u16);
        let mut rows = std::mem::take(&mut self.rows).into_iter();
        table
            .set_header(rows.next().unwrap_or_default())
            .add_rows(rows);
        table.lines().enumerate().for_each(|(index, line)| {
            _ = self
                .start_line()
                .styled(if index == 1 { BOLD } else { PLAIN }, line)
                .end()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_quotations_and_korean_wrap_within_their_margins() {
        let (mut text, (margins, lists, styles, links, spans, rows)) =
            (Text::default(), Default::default());
        let mut renderer = Renderer {
            text: &mut text,
            width: 20,
            margins,
            lists,
            styles,
            links,
            spans,
            rows,
            owes_blank_line: false,
        };
        let markdown = "# T\n9. 실패한 **업로드를** 세 번 다시 시도한다\n   - `x`&#27;\n\n> abcdefghijklmnopqrstuvwxyz\n\n```\ncode\n```";
        events(markdown).for_each(|event| renderer.take(event));
        let wanted = "T\n\n9. 실패한 업로드를\n   세 번 다시\n   시도한다\n   • x\\u{1b}\n\n│ abcdefghijklmnopqr\n│ stuvwxyz\n\n  code\n";
        assert_eq!(text.unstyled(), wanted);
    }
}
