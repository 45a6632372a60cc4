//! `cargo xtask check-sys`: the checked-in -sys crates against an installed ROCm. It needs no GPU.
//!
//! Every run also gives each check a planted fault, and fails if that goes unnoticed.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};
use quote::ToTokens;
use syn::Item;

use super::emit;
use super::generate::{self, Bindings};
use super::layout::{self, Fact};
use super::probe::{Compiler, PLANTED_SYMBOL, RustOutput};
use super::spec::Spec;

/// One -sys crate, beside the installed library.
struct Subject {
    spec: &'static Spec,
    installed: Bindings,
    same_version: bool,
    compiler: Compiler,
    facts: Vec<Fact>,
}

pub(crate) fn check() -> Result<()> {
    let mut subjects: Vec<Subject> = Vec::new();
    for (spec, installed) in generate::all()? {
        subjects.push(Subject::new(spec, installed, &subjects).context(spec.name)?);
    }
    let rust = RustOutput::collect(
        subjects
            .iter()
            .map(|subject| (subject.spec, &*subject.facts)),
    )?;

    let mut faults = 0;
    for subject in &subjects {
        let name = subject.spec.name;
        let (mut found, mut bindings) = (Vec::new(), "not compared: another version is installed");
        if subject.same_version {
            found = subject.stale_files()?;
            bindings = if found.is_empty() { "equal" } else { "differ" };
        }
        found.extend(subject.missing_symbols(&rust.lines(name, "missing")));
        found.extend(subject.wrong_layouts(&rust, &[])?);
        println!(
            "{name:<10} {:>4} symbols resolved, {:>4} sizes and offsets compared, bindings {bindings}",
            rust.lines(name, "resolved").len(),
            subject.facts.len(),
        );
        found
            .iter()
            .take(20)
            .for_each(|fault| println!("    FAILED {fault}"));
        faults += found.len();
    }
    ensure!(
        faults == 0,
        "the -sys crates disagree with ROCm in {faults} places"
    );
    notices_planted_faults(&mut subjects[0], &rust)
}

fn notices_planted_faults(hip: &mut Subject, rust: &RustOutput) -> Result<()> {
    hip.same_version = true;
    let symbol = hip.missing_symbols(&rust.lines("planted", "missing"));
    let layout = hip.wrong_layouts(rust, &["-fpack-struct"])?;
    hip.installed.functions.pop_first();
    let bindings = hip.stale_files()?;
    for (planted, found) in [
        (PLANTED_SYMBOL, symbol),
        ("packed structs", layout),
        ("a lost function", bindings),
    ] {
        let first = found
            .first()
            .with_context(|| format!("a planted fault went unnoticed: {planted}"))?;
        println!("noticed a planted fault, {planted}: {first}");
    }
    Ok(())
}

impl Subject {
    fn new(spec: &'static Spec, installed: Bindings, earlier: &[Self]) -> Result<Self> {
        let mut checked_in =
            syn::parse_file(&fs::read_to_string(spec.generated().join("types.rs"))?)?.items;
        let mut imports = earlier
            .iter()
            .filter(|other| spec.imports.contains(&other.spec.name));
        let same_version = match spec.version {
            Some(prefix) => version(&checked_in, prefix)? == version(&installed.items, prefix)?,
            None => imports.all(|other| other.same_version),
        };
        let compiler = Compiler::new(spec)?;
        let source = compiler.expand()?;
        // C cannot measure a type or field that the installed headers lack.
        let available = layout::facts(&installed.items, &source)?;
        let available: BTreeSet<_> = available.iter().map(|fact| &fact.c).collect();
        let names: BTreeSet<_> = installed.items.iter().map(generate::item_name).collect();
        checked_in.retain(|item| names.contains(&generate::item_name(item)));
        let mut facts = layout::facts(&checked_in, &source)?;
        facts.retain(|fact| available.contains(&fact.c));
        Ok(Self {
            spec,
            installed,
            same_version,
            compiler,
            facts,
        })
    }

    /// The checked-in files that differ from what `bindgen` would write.
    fn stale_files(&self) -> Result<Vec<String>> {
        let mut stale = Vec::new();
        for (name, text) in emit::files(self.spec, &self.installed) {
            let old = fs::read_to_string(self.spec.generated().join(name))?;
            if old != text {
                let line = 1 + old
                    .lines()
                    .zip(text.lines())
                    .take_while(|(a, b)| a == b)
                    .count();
                stale.push(format!(
                    "{name} differs from `cargo xtask bindgen`'s at line {line}"
                ));
            }
        }
        Ok(stale)
    }

    /// The errors of the symbols that should have resolved. Another version of the library may
    /// lack a function, provided that its headers do too.
    fn missing_symbols(&self, missing: &[&str]) -> Vec<String> {
        let missing = missing.iter().filter_map(|line| line.split_once('\t'));
        missing
            .filter(|(name, _)| self.same_version || self.installed.functions.contains_key(*name))
            .map(|(_, error)| error.to_owned())
            .collect()
    }

    fn wrong_layouts(&self, rust: &RustOutput, c_flags: &[&str]) -> Result<Vec<String>> {
        let rust = rust.lines(self.spec.name, "number");
        let c = self.compiler.evaluate(&self.facts, c_flags)?;
        ensure!(
            [rust.len(), c.len()] == [self.facts.len(); 2],
            "a probe's output is incomplete"
        );
        let values = self.facts.iter().zip(rust.into_iter().zip(c));
        let wrong = values.filter(|(_, (rust, c))| rust != c);
        Ok(wrong
            .map(|(fact, (rust, c))| format!("{} is {c} in C and {rust} in Rust", fact.c))
            .collect())
    }
}

/// The values of the constants whose names start with `prefix`.
fn version(items: &[Item], prefix: &str) -> Result<Vec<String>> {
    let values: Vec<_> = items
        .iter()
        .filter_map(|item| match item {
            Item::Const(item) if item.ident.to_string().starts_with(prefix) => {
                Some(item.expr.to_token_stream().to_string())
            }
            _ => None,
        })
        .collect();
    ensure!(
        !values.is_empty(),
        "no constant named {prefix}* gives the version"
    );
    Ok(values)
}
