//! Functions that fail with a reason, in place of a file that cannot be compiled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cuda_dialect::options::translate;
use cuda_dialect::syntax::{Tokens, items, place};

use crate::error::write;
use crate::gather::gather;
use crate::options::Options;
use crate::{Error, Result};

/// `cudaErrorNotSupported`.
const STATUS: u32 = 801;

/// The source and its own headers, with their macros expanded.
fn expand(source: &Path, options: &Options, folder: &Path) -> Result<String> {
    let source = gather(source, options)?;
    let macros = translate(&source.options).unwrap_or_default().macros;
    let text = source
        .texts()
        .fold(macros + "#define __CUDACC__ 1\n", |all, it| all + it + "\n");
    let mut kept = text.clone();
    for directive in Tokens::new(&text).directives {
        if matches!(directive[..], ["#", "include" | "error", ..]) {
            for token in directive {
                kept.replace_range(place(&text, token), &" ".repeat(token.len()));
            }
        }
    }
    let path = folder.join("whole.c");
    write(&path, &kept)?;
    let expanded = cc::Build::new()
        .file(path)
        .cargo_metadata(false)
        .cargo_warnings(false)
        .define("__cplusplus", "201703L")
        .try_expand();
    let expanded = expanded.map_err(|error| Error::LinkingFailed(error.to_string()))?;
    Ok(String::from_utf8_lossy(&expanded).into_owned())
}

/// The `extern "C"` functions that `text` defines for the host, each with whether it returns a
/// pointer.
fn exported(text: &str) -> BTreeMap<&str, bool> {
    let code = Tokens::new(text).code;
    let items = items(&code, |_| false).unwrap_or_default();
    let name = |item: &cuda_dialect::syntax::Item<'_, '_>| {
        item.name().map(|at| place(text, item.head[at]))
    };
    // A definition has the linkage of its declaration.
    let of_c = Vec::from_iter(
        items
            .iter()
            .filter(|it| it.has_c_linkage)
            .filter_map(name)
            .map(|at| &text[at]),
    );
    let functions = items
        .iter()
        .filter(|it| it.is_definition())
        .filter_map(|item| {
            let (before, name) = item.head[..=item.name()?].split_at(item.name()?);
            let is_hidden = before.iter().any(|it| {
                matches!(
                    *it,
                    "static" | "inline" | "template" | "__global__" | "__device__"
                )
            });
            (of_c.contains(&name[0]) && !is_hidden).then_some((name[0], before.contains(&"*")))
        });
    functions.collect()
}

/// Writes C with a function for each that `source` would export, and gives its path.
pub(crate) fn write_for(
    source: &Path,
    options: &Options,
    why: &str,
    folder: &Path,
) -> Result<PathBuf> {
    let reason = format!("{} was not compiled for AMD GPUs: {why}", source.display());
    println!("cargo:warning={}", reason.replace('\n', " "));
    // The reason is written as numbers, so it needs no escaping.
    let bytes = String::from_iter(reason.bytes().map(|byte| format!("{byte},")));
    let mut text = format!(
        "void cudaforge_fail(const char *function, const char *reason, int status);\n\
         static const unsigned char reason[] = {{{bytes}0}};\n"
    );
    for (name, is_pointer) in exported(&expand(source, options, folder)?) {
        let result = if is_pointer { 0 } else { STATUS };
        text += &format!(
            "long {name}(void) {{ cudaforge_fail(__func__, (const char *)reason, {STATUS}); return {result}; }}\n"
        );
    }
    let path = folder.join("stubs.c");
    write(&path, &text).map(|()| path)
}
