//! Running bindgen, and sorting its output into a library's own types, shared types and functions.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use syn::visit_mut::{self, VisitMut};
use syn::{ForeignItem, Item, Signature, Type, UseTree};

use super::install::Install;
use super::since::since;
use super::spec::{Language, SPECS, Spec};

/// Everything that goes in one -sys crate.
#[derive(Default)]
pub(super) struct Bindings {
    /// Its types, constants and their impls.
    pub(super) items: Vec<Item>,
    /// The functions that are both declared and exported, by name.
    pub(super) functions: BTreeMap<String, Function>,
    /// The names that it takes from other -sys crates, by crate.
    pub(super) imports: BTreeMap<&'static str, BTreeSet<String>>,
}

pub(super) struct Function {
    pub(super) signature: Signature,
    pub(super) since: Option<String>,
}

/// The bindings of every installed library, HIP first.
pub(super) fn all() -> Result<Vec<(&'static Spec, Bindings)>> {
    Install::find(&SPECS[0])?;
    // bindgen panics without libclang, after saying where it looked.
    std::panic::catch_unwind(bindgen::clang_version)
        .ok()
        .context("libclang is not installed; install libclang-dev, or set LIBCLANG_PATH")?;
    let mut generator = Generator::default();
    SPECS
        .iter()
        .map(|spec| Ok((spec, generator.generate(spec).context(spec.name)?)))
        .collect()
}

/// Generates libraries in turn, and remembers the names that each one offers to later ones.
#[derive(Default)]
struct Generator {
    offered: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Generator {
    fn generate(&mut self, spec: &Spec) -> Result<Bindings> {
        let install = Install::find(spec)?;
        let exports = install.exports()?;
        let exported = exports
            .keys()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join("|");
        let mut bindings = Bindings::default();
        for (language, source) in spec.units() {
            let mut builder = builder(&install, language, &source).allowlist_function(&exported);
            builder = if language == Language::Cxx && !spec.c_headers.is_empty() {
                // The C headers have given the types already.
                builder.allowlist_recursively(false)
            } else {
                builder.allowlist_file(spec.own_files)
            };
            let text = builder
                .generate()
                .context("reading the headers")?
                .to_string();
            for item in syn::parse_file(&text)?.items {
                match item {
                    Item::ForeignMod(block) => bindings.add_functions(block.items, &exports),
                    item if self.owner(spec, &item).is_some() => {}
                    item => bindings.items.push(item),
                }
            }
        }

        let mut names = Names::default();
        bindings
            .items
            .iter_mut()
            .for_each(|item| names.visit_item_mut(item));
        for function in bindings.functions.values_mut() {
            names.visit_signature_mut(&mut function.signature);
        }
        let mut offered: BTreeSet<_> = bindings.items.iter().filter_map(item_name).collect();
        offered.retain(|name| !name.starts_with("_bindgen") && !name.starts_with("__Bindgen"));
        for &import in spec.imports {
            let used: BTreeSet<_> = names
                .0
                .intersection(&self.offered[import])
                .cloned()
                .collect();
            offered.extend(used.iter().cloned());
            bindings.imports.insert(import, used);
        }
        self.offered.insert(spec.name, offered);
        Ok(bindings)
    }

    /// The imported crate that already has `item`.
    fn owner(&self, spec: &Spec, item: &Item) -> Option<&'static str> {
        let name = item_name(item)?;
        let mut imports = spec.imports.iter().copied();
        imports.find(|import| self.offered[import].contains(&name))
    }
}

impl Bindings {
    fn add_functions(
        &mut self,
        items: Vec<ForeignItem>,
        exports: &BTreeMap<String, Option<String>>,
    ) {
        for item in items {
            let ForeignItem::Fn(function) = item else {
                continue;
            };
            let name = function.sig.ident.to_string();
            let mangled = function
                .attrs
                .iter()
                .any(|attr| attr.path().is_ident("link_name"));
            let Some(version) = exports.get(&name).filter(|_| !mangled) else {
                continue;
            };
            // HIP names each symbol version after the release that added it.
            let release = version
                .as_deref()
                .and_then(|version| version.strip_prefix("hip_"));
            let release = release.filter(|release| release.starts_with("7.") && *release != "7.0");
            let since = release.or(since(&name)).map(str::to_owned);
            let signature = function.sig;
            self.functions
                .entry(name)
                .or_insert(Function { signature, since });
        }
    }
}

fn builder(install: &Install, language: Language, source: &str) -> bindgen::Builder {
    let (file, standard) = match language {
        Language::C => ("unit.h", "-std=gnu11"),
        Language::Cxx => ("unit.hpp", "-std=gnu++17"),
    };
    bindgen::builder()
        .header_contents(file, source)
        .clang_args([standard, "-w", "-I"])
        .clang_arg(install.include.to_string_lossy())
        .rust_target(bindgen::RustTarget::stable(85, 0).unwrap_or_default())
        .rust_edition(bindgen::RustEdition::Edition2024)
        .formatter(bindgen::Formatter::None)
        .use_core()
        .default_enum_style(bindgen::EnumVariation::NewType {
            is_bitfield: false,
            is_global: false,
        })
        .derive_default(true)
        .impl_debug(true)
        // bindgen's own `Debug` for this packed struct would borrow unaligned fields.
        .no_debug("amdsmi_cper_hdr_t")
        .generate_comments(false)
        .generate_cstr(true)
        .layout_tests(false)
        .ignore_methods()
        .disable_header_comment()
}

/// The name that an item defines or, for an impl, belongs to.
pub(super) fn item_name(item: &Item) -> Option<String> {
    let ident = match item {
        Item::Const(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Union(item) => &item.ident,
        Item::Use(item) => &renaming(&item.tree)?.rename,
        Item::Impl(item) => match &*item.self_ty {
            Type::Path(ty) => &ty.path.segments.last()?.ident,
            _ => return None,
        },
        _ => return None,
    };
    Some(ident.to_string())
}

/// The `a as b` in `use self::a as b`, which is how bindgen writes the typedef of an enum.
pub(super) fn renaming(tree: &UseTree) -> Option<&syn::UseRename> {
    match tree {
        UseTree::Path(path) => renaming(&path.tree),
        UseTree::Rename(rename) => Some(rename),
        _ => None,
    }
}

/// Shortens `::core::ffi::c_int` and its kin to their last part, and collects every name in use.
#[derive(Default)]
struct Names(BTreeSet<String>);

impl VisitMut for Names {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        let parts: Vec<_> = path
            .segments
            .iter()
            .map(|part| part.ident.to_string())
            .collect();
        if matches!(&parts[..], [core, module, _] if core == "core" && (module == "ffi" || module == "option"))
        {
            path.leading_colon = None;
            path.segments = path.segments.iter().skip(2).cloned().collect();
        }
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_ident_mut(&mut self, ident: &mut syn::Ident) {
        self.0.insert(ident.to_string());
    }
}
