//! The tasks that read ROCm's headers.

mod emit;
mod generate;
mod install;
mod spec;

use std::fs;
use std::path::Path;

use anyhow::Result;

/// `cargo xtask bindgen`: rewrites the generated half of every -sys crate.
pub(crate) fn bindgen(only: &[String]) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../rocm-sys");
    let mut generator = generate::Generator::default();
    for spec in spec::SPECS {
        if !only.is_empty() && !only.iter().any(|name| name == spec.name) {
            continue;
        }
        let bindings = match generator.generate(spec) {
            Ok(b) => b,
            Err(e) => {
                eprintln!("{}: {e:#}", spec.name);
                continue;
            }
        };
        let folder = root.join(spec.name).join("src/generated");
        fs::create_dir_all(&folder)?;
        for (name, text) in emit::files(spec, &bindings) {
            fs::write(folder.join(name), text)?;
        }
        println!("{}: {} functions", spec.name, bindings.functions.len());
    }
    Ok(())
}
