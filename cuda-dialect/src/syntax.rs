//! As much of C++'s syntax as it takes to tell one definition from the next.

use std::ops::Range;

/// A file's tokens, as parts of its text: words, literals and single punctuation marks.
#[derive(Debug, Default)]
pub struct Tokens<'a> {
    /// Those outside directives.
    pub code: Vec<&'a str>,
    /// Those of each directive, from its `#`.
    pub directives: Vec<Vec<&'a str>>,
}

impl<'a> Tokens<'a> {
    /// Those of `text`, which need not be valid.
    pub fn new(text: &'a str) -> Self {
        let (mut tokens, mut rest, mut in_directive) = (Self::default(), text, false);
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_length(rest).unwrap_or(rest.len()));
            if token == "#" && !in_directive {
                tokens.directives.push(Vec::new());
            }
            in_directive = token == "#" || in_directive && token != "\n";
            let is_blank = ["//", "/*", "\\"].iter().any(|it| token.starts_with(it));
            match tokens.directives.last_mut() {
                _ if is_blank || token.trim().is_empty() => {}
                Some(directive) if in_directive => directive.push(token),
                _ => tokens.code.push(token),
            }
        }
        tokens
    }
}

/// Where `part`, which is a part of `text`, lies in it.
pub fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub(crate) fn is_word(token: &str) -> bool {
    token.bytes().all(is_word_byte)
}

/// The length of the token, comment or space that `text` starts with, unless that runs to the end.
fn token_length(text: &str) -> Option<usize> {
    // The first of some bytes that no backslash escapes.
    let unescaped = |ends: &[u8]| {
        let mut escaped = true;
        text.bytes().position(|byte| {
            let is_end = !escaped && ends.contains(&byte);
            escaped = if escaped {
                byte == b'\r'
            } else {
                byte == b'\\'
            };
            is_end
        })
    };
    match *text.as_bytes() {
        [b'/', b'/', ..] => unescaped(b"\n"),
        [b'/', b'*', ..] => Some(text[2..].find("*/")? + 4),
        [b'\\', b'\r', b'\n', ..] => Some(3),
        [b'\\', b'\n', ..] => Some(2),
        [quote @ (b'"' | b'\''), ..] => {
            let end = unescaped(&[quote, b'\n'])?;
            Some(end + usize::from(text.as_bytes()[end] == quote))
        }
        [first, ..] if is_word_byte(first) => {
            let continues = |byte| is_word_byte(byte) || byte == b'\'' && first.is_ascii_digit();
            let (word, rest) = text.split_at(text.bytes().position(|byte| !continues(byte))?);
            if matches!(word, "R" | "LR" | "uR" | "UR" | "u8R") && rest.starts_with('"') {
                let end = format!("){}\"", &rest[1..rest.find('(')?]);
                return Some(text.find(&end)? + end.len());
            }
            Some(word.len())
        }
        _ => Some(1),
    }
}

/// The number of tokens up to the bracket that closes the first one.
pub(crate) fn bracketed(tokens: &[&str]) -> Option<usize> {
    let mut depth = 0;
    let last = tokens.iter().position(|&token| {
        depth += i32::from(matches!(token, "(" | "{")) - i32::from(matches!(token, ")" | "}"));
        depth == 0
    });
    Some(last? + 1)
}

/// A declaration, a definition or a use of a macro, outside any function or class.
#[derive(Clone, Copy, Debug)]
pub struct Item<'t, 'a> {
    /// All of it.
    pub tokens: &'t [&'a str],
    /// What comes before its body.
    pub head: &'t [&'a str],
    /// Whether it is `extern "C"`.
    pub has_c_linkage: bool,
}

impl Item<'_, '_> {
    /// Whether it has a body.
    pub fn is_definition(&self) -> bool {
        self.tokens.last() == Some(&"}")
    }

    /// Where in its head the name of the function is that it declares, if it does.
    pub fn name(&self) -> Option<usize> {
        let mut at = 0;
        loop {
            at += self.head[at..].iter().position(|&token| token == "(")?;
            match self.head[at.checked_sub(1)?] {
                "__launch_bounds__" | "__attribute__" | "__declspec" => {
                    at += bracketed(&self.head[at..])?;
                }
                _ => return Some(at - 1),
            }
        }
    }
}

/// The items of some code, unless its brackets do not match. A use of a macro that `is_whole` is an
/// item by itself.
pub fn items<'t, 'a>(
    mut rest: &'t [&'a str],
    is_whole: impl Fn(&str) -> bool,
) -> Option<Vec<Item<'t, 'a>>> {
    // Whether each open namespace or `extern` block has C's linkage.
    let (mut items, mut scopes) = (Vec::new(), Vec::new());
    while let [first, after @ ..] = rest {
        if matches!(*first, ";" | "}") {
            if *first == "}" {
                scopes.pop()?;
            }
            rest = after;
            continue;
        }
        let (mut head, is_macro) = (0, is_whole(first) && after.first() == Some(&"("));
        while !(matches!(rest.get(head), Some(&("{" | ";")) | None) || is_macro && head > 1) {
            head += bracketed(&rest[head..])?;
        }
        let has_c_linkage = match rest[..head] {
            ["extern", language, ..] if language.starts_with('"') => language == "\"C\"",
            _ => scopes.last() == Some(&true),
        };
        let end = match (&rest[..head], rest.get(head)) {
            _ if is_macro => head,
            (["extern", _] | ["namespace", ..] | ["inline", "namespace", ..], Some(&"{")) => {
                scopes.push(has_c_linkage);
                rest = &rest[head + 1..];
                continue;
            }
            (_, Some(_)) => head + bracketed(&rest[head..])?,
            (_, None) => head,
        };
        items.push(Item {
            tokens: &rest[..end],
            head: &rest[..head],
            has_c_linkage,
        });
        rest = &rest[end..];
    }
    scopes.is_empty().then_some(items)
}
