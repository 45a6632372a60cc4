//! Telling Cargo what a build depends on.

use std::ffi::OsString;
use std::path::Path;

/// The value of an environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    println!("cargo:rerun-if-env-changed={name}");
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Tells Cargo to run the script again when a file or folder changes.
pub fn watch(file: &Path) {
    // What the script writes is always newer than its start, so Cargo would run it every time.
    if std::env::var_os("OUT_DIR").is_some_and(|folder| file.starts_with(folder)) {
        return;
    }
    // Cargo would take what follows a line break for another instruction. A file that does not
    // exist makes it build every time.
    let name = file.to_string_lossy().replace('\n', " ");
    println!("cargo:rerun-if-changed={name}");
}

/// The files that a rule for `make`, as Clang writes one, depends on.
pub(crate) fn in_rule(rule: &str) -> Vec<String> {
    let files = rule.split_once(": ").map_or("", |(_target, files)| files);
    let files = files.replace("\\\n", " ").replace("\\ ", "\0");
    let unescape = |file: &str| {
        file.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    };
    files.split_ascii_whitespace().map(unescape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_escaped_names() {
        let files = super::in_rule("draft.co: /a\\ b/k.hip \\\n  /c$$/\\#1.h /d.h\n");
        assert_eq!(files, ["/a b/k.hip", "/c$/#1.h", "/d.h"]);
    }
}
