//! Agents' Markdown, made safe to show: nothing in it runs, loads or hides.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use crate::output::clean;

pub const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

/// Has no HTML and no image, and links only to the web. An agent reads the source, so what Markdown would leave
/// unseen, such as a comment or a link's title, comes out as text.
pub fn events(text: &str) -> impl Iterator<Item = Event<'_>> {
    let parser = Parser::new_ext(text, OPTIONS);
    let mut definitions: Vec<_> =
        parser.reference_definitions().iter().map(|(_, definition)| definition.span.clone()).collect();
    definitions.sort_by_key(|span| span.start);
    let definitions = definitions
        .into_iter()
        .flat_map(|span| [Event::Start(Tag::Paragraph), Event::Code(text[span].into()), Event::End(TagEnd::Paragraph)]);
    let mut open_links = Vec::new();
    let tamed = parser.flat_map(move |event| match event {
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let is_web = ["https://", "http://"].iter().any(|scheme| dest_url.starts_with(scheme));
            let unseen = [if is_web { "" } else { &dest_url }, &title].join(" ");
            open_links.push((is_web, Some(unseen.trim()).filter(|it| !it.is_empty()).map(|it| format!(" ({it})"))));
            [is_web.then(|| Event::Start(Tag::Link { link_type, dest_url, title: "".into(), id })), None]
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            let (is_web, unseen) = open_links.pop().unwrap_or_default();
            [is_web.then_some(Event::End(TagEnd::Link)), unseen.map(|text| Event::Text(text.into()))]
        }
        Event::Html(text) | Event::InlineHtml(text) => [Some(Event::Text(text)), None],
        Event::Start(Tag::HtmlBlock) => {
            [Some(Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Indented))), None]
        }
        Event::End(TagEnd::HtmlBlock) => [Some(Event::End(TagEnd::CodeBlock)), None],
        // Alignment would need inline styles, which the page forbids.
        Event::Start(Tag::Table(columns)) => {
            [Some(Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))), None]
        }
        other => [Some(other), None],
    });
    tamed.flatten().chain(definitions)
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
    }
}
