//! Agents' Markdown, made safe to show: nothing in it runs, loads or hides.

use std::ops::Range;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::output::clean;

pub const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

/// The events of `text`, with no HTML, no image, and links only to the web.
///
/// An agent reads the source, so the user must see all of it too. What Markdown
/// would hide, such as a comment or a link's title, comes out as text.
pub fn events(text: &str) -> Vec<Event<'_>> {
    let mut safe = SafeEvents::default();
    let mut skipped = SkippedLines::new(text);
    let mut depth = 0;
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        skipped.read_up_to(&event, range);
        if depth == 0 {
            safe.push_as_code(skipped.take());
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        safe.push(event);
    }
    skipped.collect_until(text.len());
    safe.push_as_code(skipped.take());
    safe.events
}

/// Collects events, and replaces each unsafe one.
#[derive(Default)]
struct SafeEvents<'a> {
    events: Vec<Event<'a>>,
    open_links: Vec<OpenLink>,
}

/// A link or an image whose end has not come yet.
struct OpenLink {
    is_web: bool,
    /// Its title, and its address unless that is on the web.
    hidden_text: String,
}

impl<'a> SafeEvents<'a> {
    fn push(&mut self, event: Event<'a>) {
        let safe = match event {
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    title,
                    id,
                },
            ) => {
                let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
                let hidden_text = if is_web {
                    title.to_string()
                } else {
                    format!("{dest_url} {title}")
                };
                self.open_links.push(OpenLink {
                    is_web,
                    hidden_text,
                });
                if !is_web {
                    return;
                }
                Event::Start(Tag::Link {
                    link_type,
                    dest_url,
                    title: "".into(),
                    id,
                })
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.close_link();
                return;
            }
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Table(columns)) => {
                // Alignment would need inline styles, which the page forbids.
                let unaligned = vec![Alignment::None; columns.len()];
                Event::Start(Tag::Table(unaligned))
            }
            other => other,
        };
        self.events.push(safe);
    }

    fn close_link(&mut self) {
        let Some(link) = self.open_links.pop() else {
            return;
        };
        if link.is_web {
            self.events.push(Event::End(TagEnd::Link));
        }
        let hidden_text = link.hidden_text.trim();
        if !hidden_text.is_empty() {
            let shown = format!(" ({hidden_text})");
            self.events.push(Event::Text(shown.into()));
        }
    }

    fn push_as_code(&mut self, lines: Vec<&'a str>) {
        for line in lines {
            self.events.push(Event::Start(Tag::Paragraph));
            self.events.push(Event::Code(line.into()));
            self.events.push(Event::End(TagEnd::Paragraph));
        }
    }
}

/// Finds the words of the source that are in no event. Examples are a link
/// definition, a surplus table cell, and words on the line that opens a fence.
struct SkippedLines<'a> {
    source: &'a str,
    /// How far into the source the events have come.
    covered: usize,
    /// The last event was the start of a link or an image.
    link_just_opened: bool,
    lines: Vec<&'a str>,
}

impl<'a> SkippedLines<'a> {
    fn new(source: &'a str) -> Self {
        Self {
            source,
            covered: 0,
            link_just_opened: false,
            lines: Vec::new(),
        }
    }

    /// Collects what lies between the last event and this one, which has `range` in the source.
    fn read_up_to(&mut self, event: &Event, range: Range<usize>) {
        match event {
            // The address and the title follow the link's text, and are shown with it.
            Event::End(TagEnd::Link | TagEnd::Image) if !self.link_just_opened => {}
            Event::End(_) => self.collect_until(range.end),
            _ => self.collect_until(range.start),
        }
        // The range of a start includes its content, whose events are still to come.
        let reached = match event {
            Event::Start(_) => range.start,
            _ => range.end,
        };
        self.covered = self.covered.max(reached);
        self.link_just_opened = matches!(event, Event::Start(Tag::Link { .. } | Tag::Image { .. }));
    }

    fn collect_until(&mut self, end: usize) {
        let skipped = self.source.get(self.covered..end).unwrap_or_default();
        for line in skipped.lines().map(str::trim) {
            if line.contains(char::is_alphabetic) && !only_names_a_language(line) {
                self.lines.push(line);
            }
        }
    }

    fn take(&mut self) -> Vec<&'a str> {
        std::mem::take(&mut self.lines)
    }
}

/// Whether `line` opens a fence and has only one short word, such as `rust`.
fn only_names_a_language(line: &str) -> bool {
    if line.len() >= 20 || !line.contains(['`', '~']) {
        return false;
    }
    let name = line.trim_start_matches(['`', '~', ' ', '>']);
    name.chars()
        .all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c))
}

/// `text` as HTML for the page.
pub fn html(text: &str) -> String {
    let mut html = String::with_capacity(text.len() * 5 / 4);
    pulldown_cmark::html::push_html(&mut html, events(text).into_iter());
    // This comes after rendering, which turns `&#27;` into the escape character.
    clean(&html).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_runs_loads_or_hides() {
        let text = "<script>a()</script>\n\nVec<T> [x](JavaScript:b()) ![y](https://e.example/\"p.png 'title') &#27;[2J <!-- c -->\n\n[//]: # (unseen)";
        let wanted = "<pre><code>&lt;script&gt;a()&lt;/script&gt;\n</code></pre>\n<p>Vec&lt;T&gt; x (JavaScript:b()) \
            <a href=\"https://e.example/%22p.png\">y</a> (title) \\u{1b}[2J &lt;!-- c --&gt;</p>\n<p><code>[//]: # (unseen)</code></p>\n";
        assert_eq!(super::html(text), wanted);
        let hiding = "| a |\n|---|\n| 1 | HIDDEN |\n\n```sh HIDDEN\n```\n\n[r]: x\n[r]: HIDDEN\n\n[](https://HIDDEN)\u{e0041}";
        assert_eq!(
            super::html(hiding).matches("HIDDEN").count(),
            5,
            "{}",
            super::html(hiding)
        );
        assert!(
            !super::html(hiding).contains('\u{e0041}')
                && !super::html("1. [x] a\n   ```rust\n   b\n   ```").contains("<p><code>")
        );
    }
}
