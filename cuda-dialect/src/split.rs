//! Leaving out the kernels that are not called.
//!
//! Each kernel of a file takes about as long to compile as the whole file takes to parse. A file
//! for `nvcc` may have hundreds, of which a program calls a few.
//!
//! Only what is plainly a kernel is left out. If the rest then lacks the kernel that was wanted, or
//! does not compile, the caller compiles the whole.

use std::collections::HashMap;
use std::ops::Range;

use crate::Source;
use crate::syntax::{Item, Tokens, bracketed, is_word, items, place};

/// A source, and where its kernels are.
#[derive(Debug)]
pub struct Split {
    source: Source,
    parts: Vec<Part>,
}

/// A kernel's definition, or a use of a macro that defines kernels and nothing else.
#[derive(Debug)]
struct Part {
    /// Which of the source's texts it is in.
    file: usize,
    tokens: Vec<Range<usize>>,
    /// The kernel's name, or the words among the macro's arguments.
    names: Vec<String>,
}

/// The macros that expand to whole items, each with whether those are all kernels.
#[derive(Default)]
struct Macros<'a>(HashMap<&'a str, bool>);

impl<'a> Macros<'a> {
    fn items<'t>(&self, code: &'t [&'a str]) -> Option<Vec<Item<'t, 'a>>> {
        items(code, |name| self.0.contains_key(name))
    }

    fn is_kernel(&self, item: &Item<'_, '_>) -> bool {
        let is_plain = matches!(item.head, ["extern" | "__global__", ..])
            && item.head.contains(&"__global__")
            && item.is_definition();
        is_plain || self.0.get(item.tokens[0]) == Some(&true)
    }

    fn learn(&mut self, directive: &[&'a str]) -> Option<()> {
        let ["#", "define", name, rest @ ..] = directive else {
            return None;
        };
        let parameters = rest.first().filter(|&&first| first == "(");
        let body = &rest[parameters.and_then(|_| bracketed(rest)).unwrap_or(0)..];
        let items = self.items(body).unwrap_or_default();
        let is_whole = items.last().is_some_and(|last| {
            matches!(body.last(), Some(&("}" | ";"))) || self.0.contains_key(last.tokens[0])
        });
        let are_kernels = is_whole && items.iter().all(|item| self.is_kernel(item));
        // It may be defined in several ways, under `#if`.
        match self.0.get_mut(name) {
            Some(known) => *known &= are_kernels,
            None if is_whole => drop(self.0.insert(name, are_kernels)),
            None => {}
        }
        Some(())
    }
}

/// Whether some code may have a variable that outlives a launch. Kernels that share one have to be
/// in one module.
fn may_have_state(code: &[&str]) -> bool {
    let is_state = |statement: &[&str]| {
        let declarator = statement.split(|it| matches!(*it, "=" | "[")).next();
        let declares = |word| declarator.unwrap_or_default().contains(&word);
        let has = |words: &[&str]| statement.iter().any(|it| words.contains(it));
        let is_function = has(&["__forceinline__", "__host__", "__global__"])
            || matches!(statement, [.., ")" | "const" | "noexcept", "{"])
            || matches!(statement, ["template", .., ")", ";"]) && !has(&["="]);
        let is_constant = declares("constexpr") || declares("const") && !declares("*");
        has(&["__device__", "__constant__", "__managed__", "static"])
            && !(is_function || is_constant || has(&["__shared__"]))
    };
    code.split_inclusive(|it| matches!(*it, "{" | "}" | ";"))
        .any(is_state)
}

fn parts(source: &Source) -> Option<Vec<Part>> {
    let (mut macros, mut parts) = (Macros::default(), Vec::new());
    let files = Vec::from_iter(source.texts().map(|text| (text, Tokens::new(text))));
    for directive in files.iter().flat_map(|(_, tokens)| &tokens.directives) {
        if macros.learn(directive).is_some() && may_have_state(directive) {
            return None;
        }
    }
    for (file, (text, tokens)) in files.iter().enumerate() {
        if may_have_state(&tokens.code) {
            return None;
        }
        let items = macros.items(&tokens.code)?;
        for item in items.iter().filter(|item| macros.is_kernel(item)) {
            let names = match item.is_definition() {
                true => &item.head[item.name()?..][..1],
                false => &item.tokens[1..],
            };
            let names = names.iter().filter(|it| is_word(it));
            let span = place(text, item.tokens[0]).start..place(text, item.tokens.last()?).end;
            // A loop's pragma goes with the loop. Other directives may matter to what follows.
            let pragmas = tokens.directives.iter().filter(|it| {
                matches!(it[..], ["#", "pragma", "unroll" | "nounroll", ..])
                    && span.contains(&place(text, it[0]).start)
            });
            let own = item.tokens.iter().chain(pragmas.flatten());
            parts.push(Part {
                file,
                tokens: own.map(|it| place(text, it)).collect(),
                names: names.map(|&it| it.to_owned()).collect(),
            });
        }
    }
    Some(parts)
}

impl Split {
    /// Finds the kernels of `source`.
    pub fn new(source: Source) -> Self {
        let parts = parts(&source).unwrap_or_default();
        Self { source, parts }
    }

    /// All of the source.
    pub fn whole(&self) -> &Source {
        &self.source
    }

    /// The source with few kernels but the one that has this symbol, if it can be split. Lines keep
    /// their numbers.
    pub fn only(&self, symbol: &str) -> Option<Source> {
        // A macro may paste the symbol together, so the longest piece of it counts.
        let fit = |part: &Part| {
            let pieces = part.names.iter().filter(|it| symbol.contains(it.as_str()));
            pieces.map(String::len).max()
        };
        let best = self.parts.iter().map(fit).max()??;
        let mut source = self.source.clone();
        for part in self.parts.iter().filter(|part| fit(part) != Some(best)) {
            let header = source.headers.get_mut(part.file);
            let text = header.map_or(&mut source.text, |(_, text)| text);
            for token in &part.tokens {
                text.replace_range(token.clone(), &" ".repeat(token.len()));
            }
        }
        Some(source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNELS: &str = r#"
        #define ONE(name, T) extern "C" __global__ void name(T *x) { *x = '}'; } // }
        #define PASTED(n) \
            ONE(first_##n, int) ONE(second_##n, int)
        #define MIXED(name) __device__ int name##_helper() { return 1; } ONE(name, int)
        static const __device__ int table[2] = {1, 2 * 3};
        ONE(fill, int) ONE(fill_wide, long);
        PASTED(small) PASTED(large) MIXED(mixed)
        namespace inner { extern "C" {
        __global__ void __launch_bounds__(64) plain(int *x) {
        #if 1
            static __shared__ int y; /* { */
        #endif
        } } }"#;

    fn only(text: &str, symbol: &str) -> Option<String> {
        let text = Split::new(Source::parse(text).unwrap()).only(symbol)?.text;
        Some(Tokens::new(&text).code.join(" "))
    }

    #[test]
    fn other_kernels_go_and_all_else_stays() {
        for text in [KERNELS.to_owned(), KERNELS.replace('\n', "\r\n")] {
            let uses = ["( fill ,", "fill_wide", "small", "large", "plain"];
            let symbols = ["fill", "fill_wide", "first_small", "second_large", "plain"];
            for (symbol, own) in symbols.into_iter().zip(uses) {
                let code = only(&text, symbol).unwrap();
                assert!(
                    uses.iter().all(|&it| code.contains(it) == (it == own)),
                    "{code}"
                );
                assert!(code.contains("MIXED") && code.contains("table"), "{code}");
            }
            assert_eq!(only(&text, "absent"), None);
        }
    }

    #[test]
    fn kernels_that_may_share_a_variable_stay_together() {
        for state in [
            "__device__ int counter;",
            "__constant__ float weights[2] = {1, 2};",
            "__device__ const char *name;",
            "__device__ Pair pair(1, 2);",
            "__device__ int next() { static int counter = 0; return counter++; }",
            "#define COUNTER(name) __device__ __align__(8) int name;",
        ] {
            assert_eq!(
                only(&format!("{state}\n{KERNELS}"), "fill"),
                None,
                "{state}"
            );
        }
    }

    #[test]
    fn a_pragma_goes_with_its_loop() {
        let body = "(int *x) {\n#pragma unroll 2\nfor (;;) {}\n#define KEPT\n}\n";
        let text = format!("__global__ void first{body}__global__ void second{body}");
        let only = Split::new(Source::parse(&text).unwrap())
            .only("second")
            .unwrap()
            .text;
        let count = |word| only.matches(word).count();
        assert_eq!([count("unroll"), count("for"), count("KEPT")], [1, 1, 2]);
    }

    #[test]
    fn braces_that_do_not_match_keep_it_whole() {
        assert_eq!(
            only(&format!("{KERNELS}\n#if A\nvoid f() {{\n#endif"), "fill"),
            None
        );
    }
}
