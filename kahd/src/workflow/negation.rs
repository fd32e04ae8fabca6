//! Finding `! a | b` in a check. With `pipefail` it succeeds whenever `a` fails, and also when `b` finds its text and
//! exits early, which kills `a`.

/// After these words, and after an operator, a command begins.
const KEYWORDS: [&str; 8] = ["if", "elif", "then", "else", "while", "until", "do", "time"];

/// Where one operator starts with another, the longer one comes first.
const OPERATORS: [&str; 19] = [
    "<<<", "<<-", "<<", "&&", "||", "|&", ">&", "<&", "&>", ">|", "$(", "|", "&", ";", "(", ")",
    "<", ">", "\n",
];

/// The end of a sentence that refuses such a check.
pub const BETTER_WAY: &str = "which can pass wrongly; save the output first, as in `out=$(cmd)` and then `test -z \"$(grep X <<<\"$out\")\"`";

/// One list of commands: the script, or what is in brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    /// Its present pipeline began with `!`.
    is_negated: bool,
    /// The brackets around it are negated.
    is_in_negated_group: bool,
}

pub fn has_negated_pipeline(check: &str) -> bool {
    let mut outer_levels = Vec::new();
    let mut level = Level::default();
    let mut at_command = true;
    let mut is_in_condition = false;
    for token in tokens(check) {
        match token {
            // In `[[ … ]]`, `!` and `|` mean other things.
            "[[" | "]]" => is_in_condition = token == "[[",
            _ if is_in_condition => {}
            "!" if at_command => level.is_negated = !level.is_negated,
            "|" | "|&" if level.is_negated || level.is_in_negated_group => return true,
            "\n" | ";" | "&" | "&&" | "||" => level.is_negated = false,
            "(" | "{" | "$(" => {
                outer_levels.push(level);
                let is_group = at_command && token != "$(";
                let is_in_negated_group =
                    is_group && (level.is_negated || level.is_in_negated_group);
                level = Level {
                    is_negated: false,
                    is_in_negated_group,
                };
            }
            ")" | "}" => level = outer_levels.pop().unwrap_or_default(),
            _ => {}
        }
        let is_operator = ["\n", ";", "&", "&&", "||", "|", "|&", "(", "{", "$("].contains(&token);
        at_command = is_operator || (at_command && (token == "!" || KEYWORDS.contains(&token)));
    }
    false
}

/// Words and operators, without comments and the bodies of here-documents.
fn tokens(mut rest: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut here_document = None::<&str>;
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        if let Some(continued) = rest.strip_prefix("\\\n") {
            rest = continued;
            continue;
        }
        if rest.starts_with('#') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        }
        if rest.is_empty() {
            return tokens;
        }
        let operator = OPERATORS
            .iter()
            .find(|operator| rest.starts_with(**operator));
        let length = match operator {
            Some(operator) => operator.len(),
            None => word_length(rest),
        };
        let token = &rest[..length];
        rest = &rest[length..];
        if matches!(tokens.last(), Some(&"<<" | &"<<-")) {
            here_document = Some(token.trim_matches(['\'', '"', '\\']));
        }
        // The body of a here-document starts on the next line.
        if token == "\n"
            && let Some(end) = here_document.take()
        {
            let body = rest
                .split_inclusive('\n')
                .take_while(|line| line.trim() != end);
            rest = &rest[body.map(str::len).sum::<usize>()..];
        }
        tokens.push(token);
    }
}

/// The length of the first word, with its quotes. `text` does not begin with a space or an operator.
fn word_length(text: &str) -> usize {
    let mut quote = None;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = characters.next(),
            (Some(_), _) => {}
            (None, '\'' | '"' | '`') => quote = Some(character),
            (None, ' ' | '\t' | '\n' | '|' | '&' | ';' | '(' | ')' | '<' | '>') => return at,
            (None, '$') if text[at..].starts_with("$(") => return at,
            (None, _) => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::has_negated_pipeline;

    #[test]
    fn a_negated_pipeline_is_found_wherever_a_command_can_begin() {
        for check in [
            "! cat a | grep -q X",
            "cd src && ! make 2>&1 | grep -q warning",
            "true\n! a \\\n | b",
            "if ! a |& b; then exit 0; fi",
            "! (a | b)",
            "! { a; b | c; }",
            "cat <<END\nit's\nEND\n! a | b",
        ] {
            assert!(has_negated_pipeline(check), "{check}");
        }
    }

    #[test]
    fn other_uses_of_the_two_signs_are_left_alone() {
        for check in [
            "! grep -qE 'a|b' file",
            "! grep -q \"a\\\"|b\" file",
            "! grep -q X file || false",
            "! grep -q X file; a | b",
            "find . ! -name x | wc -l",
            "[[ a && ! $b =~ ^(x|y)$ ]]",
            "! test -n $(a | b)",
            "! grep -q X < <(a | b)",
            "true # ! a | b",
            "python3 - <<'END'\n! a | b\nEND",
            "echo '한 ! a | b",
        ] {
            assert!(!has_negated_pipeline(check), "{check}");
        }
    }
}
