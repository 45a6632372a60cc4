//! The tasks that read ROCm's headers. They need libclang.

mod check;
mod emit;
mod generate;
mod install;
mod layout;
mod probe;
mod since;
mod spec;

use std::fs;

use anyhow::Result;

pub(crate) use self::check::check;

/// `cargo xtask bindgen`: rewrites `src/generated` in every -sys crate, or in none.
pub(crate) fn bindgen() -> Result<()> {
    for (spec, bindings) in generate::all()? {
        let folder = spec.generated();
        fs::create_dir_all(&folder)?;
        for (name, text) in emit::files(spec, &bindings) {
            let path = folder.join(name);
            if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
                fs::write(path, text)?;
            }
        }
        println!("{}: {} functions", spec.name, bindings.functions.len());
    }
    Ok(())
}
