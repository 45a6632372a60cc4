//! Turning preprocessed HIP into C++, where macros cannot. Lines keep their numbers.
//!
//! - Each `__global__` function that is not a template gets an entry, which describes it.
//! - `__launch_bounds__` becomes a constant in the kernel's body.
//! - A `__shared__` variable becomes thread-local, and an `extern` one a pointer.

use std::ops::Range;

use super::library::{BOUND, KERNEL_PREFIX};

/// The definition of `symbol`, which describes the kernel or variable `name`.
pub(super) fn entry(symbol: &str, name: &str) -> String {
    format!("extern \"C\" constexpr auto {symbol} = hip_cpu::entry<(&{name})>();")
}

pub(super) fn rewrite(text: &str) -> String {
    let mut pass = Pass {
        text,
        tokens: tokens(text),
        edits: Vec::new(),
        kernels: Vec::new(),
    };
    pass.run();
    pass.edits
        .sort_by_key(|(range, _)| (range.start, range.end));

    let (mut out, mut done) = (String::new(), 0);
    for (range, replacement) in &pass.edits {
        out.extend([&text[done..range.start.max(done)], replacement]);
        done = range.end.max(done);
    }
    out += &text[done..];
    for (index, name) in pass.kernels.iter().enumerate() {
        // Only a name expression can choose among overloads.
        if pass.kernels.iter().filter(|other| *other == name).count() == 1 {
            out += &entry(&format!("{KERNEL_PREFIX}{index}"), name);
        }
    }
    out
}

/// Words, literals and single punctuation marks, without directives.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(&first) = text.as_bytes().get(start) {
        let rest = &text[start..];
        let length = token_length(rest).unwrap_or(rest.len());
        if first != b'#' && !first.is_ascii_whitespace() {
            tokens.push(start..start + length);
        }
        start += length;
    }
    tokens
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The length of the token that `text` starts with, unless that runs to the end.
fn token_length(text: &str) -> Option<usize> {
    let first = text.as_bytes()[0];
    if first == b'#' {
        return text.find('\n');
    }
    if first == b'"' || first == b'\'' {
        let mut escaped = true;
        let closes = |byte| {
            !std::mem::replace(&mut escaped, false) && {
                escaped = byte == b'\\';
                byte == first
            }
        };
        return Some(text.bytes().position(closes)? + 1);
    }
    if !is_word(first) {
        return Some(1);
    }
    let continues = |byte| is_word(byte) || (byte == b'\'' && first.is_ascii_digit());
    let (word, rest) = text.split_at(text.bytes().position(|byte| !continues(byte))?);
    if matches!(word, "R" | "LR" | "uR" | "UR" | "u8R") && rest.starts_with('"') {
        let end = format!("){}\"", &rest[1..rest.find('(')?]);
        return Some(text.find(&end)? + end.len());
    }
    Some(word.len())
}

struct Pass<'a> {
    text: &'a str,
    tokens: Vec<Range<usize>>,
    edits: Vec<(Range<usize>, String)>,
    /// Qualified names.
    kernels: Vec<String>,
}

impl<'a> Pass<'a> {
    fn word(&self, index: usize) -> &'a str {
        let token = self.tokens.get(index);
        token.map_or("", |range| &self.text[range.clone()])
    }

    fn find(&self, mut indices: Range<usize>, word: &str) -> Option<usize> {
        indices.find(|&index| self.word(index) == word)
    }

    fn replace(&mut self, index: usize, text: impl Into<String>) {
        let range = self.tokens.get(index).cloned();
        self.edits.extend(range.map(|range| (range, text.into())));
    }

    /// The index of the parenthesis that closes the one at `open`.
    fn closing(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.tokens.len()).find(|&index| {
            depth += i32::from(self.word(index) == "(") - i32::from(self.word(index) == ")");
            depth == 0
        })
    }

    /// Looks at each run of tokens that ends in a brace or a semicolon.
    fn run(&mut self) {
        // What each open brace adds to a qualified name.
        let mut scopes = Vec::<String>::new();
        let mut start = 0;
        for end in 0..self.tokens.len() {
            let terminator = self.word(end);
            if !matches!(terminator, "{" | "}" | ";") {
                continue;
            }
            self.shared(start..end);
            if let Some(name) = self.kernel(start..end).filter(|_| terminator == "{") {
                self.kernels.push(format!("::{}{name}", scopes.concat()));
            }
            match terminator {
                "{" => scopes.push(self.namespace(start..end)),
                "}" => drop(scopes.pop()),
                _ => {}
            }
            start = end + 1;
        }
    }

    fn namespace(&self, head: Range<usize>) -> String {
        match self.find(head.clone(), "namespace") {
            Some(at) if at + 1 < head.end => {
                let words = (at + 1..head.end).map(|index| self.word(index));
                words.chain(["::"]).collect()
            }
            _ => String::new(),
        }
    }

    /// Rewrites the declaration of a shared variable, if this is one.
    fn shared(&mut self, declaration: Range<usize>) -> Option<()> {
        let marker = self.find(declaration.clone(), "__shared__")?;
        let external = self.find(declaration.clone(), "extern");
        let bracket = self.find(marker..declaration.end, "[");
        let (Some(external), Some(bracket)) = (external, bracket) else {
            self.replace(marker, "thread_local");
            return Some(());
        };
        self.replace(external, "");
        self.replace(marker, "");
        self.replace(bracket - 1, format!("(*const {})", self.word(bracket - 1)));
        self.replace(bracket, "");
        self.replace(bracket + 1, "");
        self.replace(declaration.end, " = hip_cpu::DynamicShared();");
        Some(())
    }

    /// Rewrites the head of a kernel, if this is one, and gives its name unless it is a template.
    fn kernel(&mut self, head: Range<usize>) -> Option<String> {
        let marker = self.find(head.clone(), "__global__")?;
        self.replace(marker, "");
        let (mut name, mut index) = (None, head.start);
        while let Some(open) = self.find(index..head.end, "(") {
            index = self.closing(open)?;
            match self.word(open.checked_sub(1)?) {
                "__launch_bounds__" => self.launch_bounds(open..index + 1, head.end),
                "__attribute__" => {}
                _ => name = name.or(Some(open - 1)),
            }
        }
        let (mut first, last) = (name?, name?);
        while first >= 3 && self.word(first - 1) == ":" {
            first -= 3;
        }
        let is_plain = self.find(head, "template").is_none();
        is_plain.then(|| (first..=last).map(|index| self.word(index)).collect())
    }

    fn launch_bounds(&mut self, arguments: Range<usize>, body: usize) {
        let mut text = String::new();
        for index in arguments.clone() {
            let apart = self.tokens[index - 1].end < self.tokens[index].start;
            text.extend([if apart { " " } else { "" }, self.word(index)]);
        }
        (arguments.start - 1..arguments.end).for_each(|index| self.replace(index, ""));
        if self.word(body) == "{" {
            let constant = format!("static const unsigned {BOUND} = hip_cpu::first{text};");
            self.replace(body, format!("{{ __attribute__((used)) {constant}"));
        }
    }
}
