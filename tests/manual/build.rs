//! Writes the nth `rust` block of `docs/PAGE.md` to `PAGE-n.rs`, for `pages.rs` to include.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../docs");
    println!("cargo::rerun-if-changed=pages.rs");
    let (out, tests) = (env::var("OUT_DIR")?, fs::read_to_string("pages.rs")?);
    // A block that has gone from its page must not stay here.
    fs::remove_dir_all(&out).and_then(|()| fs::create_dir(&out))?;
    for entry in fs::read_dir("../../docs")? {
        let entry = entry?;
        let file = entry.file_name().display().to_string();
        let Some(page) = file.strip_suffix(".md") else {
            continue;
        };
        let text = fs::read_to_string(entry.path())?;
        for (number, rest) in text.split("\n```rust\n").enumerate().skip(1) {
            let name = format!("{page}-{number}");
            if !tests.contains(&format!("!(\"{name}\")")) {
                println!("cargo::error=pages.rs has no test of the block {name}");
            }
            let code = rest.split("\n```").next().unwrap_or(rest);
            // `include!` takes items or one expression.
            let source = match code.contains("\nfn ") {
                true => code.to_owned(),
                false => format!("{{\n{code}\n}}"),
            };
            fs::write(Path::new(&out).join(name + ".rs"), source)?;
        }
    }
    Ok(())
}
