//! Agents' Markdown, made safe to show: nothing in it runs, loads or hides.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::output::clean;

pub const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

/// Has no HTML and no image, and links only to the web. An agent reads the source, so what Markdown would leave
/// unseen, such as a comment or a link's title, comes out as text.
pub fn events(text: &str) -> impl Iterator<Item = Event<'_>> {
    let mut open_links = Vec::new();
    let tamed = with_leftovers(text).flat_map(move |event| match event {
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
            let is_web = ["https://", "http://"]
                .iter()
                .any(|scheme| dest_url.starts_with(scheme));
            let unseen = [if is_web { "" } else { &dest_url }, &title].join(" ");
            open_links.push((
                is_web,
                Some(unseen.trim())
                    .filter(|it| !it.is_empty())
                    .map(|it| format!(" ({it})")),
            ));
            [
                is_web.then(|| {
                    Event::Start(Tag::Link {
                        link_type,
                        dest_url,
                        title: "".into(),
                        id,
                    })
                }),
                None,
            ]
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            let (is_web, unseen) = open_links.pop().unwrap_or_default();
            [
                is_web.then_some(Event::End(TagEnd::Link)),
                unseen.map(|text| Event::Text(text.into())),
            ]
        }
        Event::Html(text) | Event::InlineHtml(text) => [Some(Event::Text(text)), None],
        Event::Start(Tag::HtmlBlock) => [
            Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
            None,
        ],
        Event::End(TagEnd::HtmlBlock) => [Some(Event::End(TagEnd::CodeBlock)), None],
        // Alignment would need inline styles, which the page forbids.
        Event::Start(Tag::Table(columns)) => [
            Some(Event::Start(Tag::Table(vec![
                Alignment::None;
                columns.len()
            ]))),
            None,
        ],
        other => [Some(other), None],
    });
    tamed.flatten()
}

/// The parser's events. Words of the source that none of them has, as in a link definition, a surplus table cell or
/// the line that opens a fence, follow their block as code.
fn with_leftovers(text: &str) -> impl Iterator<Item = Event<'_>> {
    let (mut covered, mut depth, mut leftovers, mut link_is_empty) = (0, 0, Vec::new(), false);
    let parsed = Parser::new_ext(text, OPTIONS)
        .into_offset_iter()
        .map(|(event, range)| (Some(event), range));
    parsed
        .chain([(None, text.len()..text.len())])
        .flat_map(move |(event, range)| {
            let reached = match &event {
                Some(Event::End(TagEnd::Link | TagEnd::Image)) if !link_is_empty => covered,
                Some(Event::End(_)) => range.end,
                _ => range.start,
            };
            let skipped = text
                .get(covered..reached)
                .unwrap_or_default()
                .lines()
                .map(str::trim);
            let is_language = |line: &str| {
                line.trim_start_matches(['`', '~', ' ', '>'])
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c))
                    && line.len() < 20
                    && line.contains(['`', '~'])
            };
            leftovers.extend(
                skipped.filter(|line| line.contains(char::is_alphabetic) && !is_language(line)),
            );
            covered = covered.max(if matches!(event, Some(Event::Start(_))) {
                range.start
            } else {
                range.end
            });
            link_is_empty = matches!(
                event,
                Some(Event::Start(Tag::Link { .. } | Tag::Image { .. }))
            );
            let between_blocks = if depth == 0 {
                std::mem::take(&mut leftovers)
            } else {
                Vec::new()
            };
            depth += i64::from(matches!(event, Some(Event::Start(_))))
                - i64::from(matches!(event, Some(Event::End(_))));
            let shown = between_blocks.into_iter().flat_map(|line| {
                [
                    Event::Start(Tag::Paragraph),
                    Event::Code(line.into()),
                    Event::End(TagEnd::Paragraph),
                ]
            });
            shown.chain(event)
        })
}

pub fn html(text: &str) -> String {
    let mut html = String::with_capacity(text.len() * 5 / 4);
    pulldown_cmark::html::push_html(&mut html, events(text));
    // After rendering, because `&#27;` is an escape too.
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
