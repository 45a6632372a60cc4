//! Listing the sizes, alignments and offsets of a crate's types, each in Rust and in C.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use quote::ToTokens;
use syn::{Field, Item, Type};

use super::emit::is_enum;

/// One number, as an expression in each language.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Fact {
    pub(super) rust: String,
    pub(super) c: String,
}

/// The facts about every struct, union and enum among `items`. `source` is the preprocessed C.
pub(super) fn facts(items: &[Item], source: &str) -> Result<Vec<Fact>> {
    let mut walk = Walk {
        types: items.iter().filter_map(fields).collect(),
        spellings: spellings(source),
        visited: BTreeSet::new(),
        facts: Vec::new(),
    };
    let names: Vec<_> = walk.types.keys().cloned().collect();
    for name in &names {
        if let Some(spelling) = walk.spellings.get(name.as_str()).cloned() {
            walk.visit(name, &spelling);
        }
    }
    let missed: Vec<_> = names
        .iter()
        .filter(|name| !walk.visited.contains(*name))
        .collect();
    ensure!(missed.is_empty(), "found no way to name {missed:?} in C");
    Ok(walk.facts)
}

/// The name and C fields of an item that has a layout in C.
fn fields(item: &Item) -> Option<(String, Vec<&Field>)> {
    let (ident, fields): (_, Vec<_>) = match item {
        Item::Struct(item) if is_enum(item) => (&item.ident, Vec::new()),
        Item::Struct(item) if item.generics.params.is_empty() => {
            (&item.ident, item.fields.iter().collect())
        }
        Item::Union(item) => (&item.ident, item.fields.named.iter().collect()),
        _ => return None,
    };
    let opaque = fields.iter().any(|field| field_name(field) == "_unused");
    let filler = [
        "_bitfield",
        "__bindgen_padding",
        "_bindgen_align",
        "_address",
    ];
    let real = |field: &&Field| {
        !filler
            .iter()
            .any(|start| field_name(field).starts_with(start))
    };
    let name = ident.to_string();
    let anonymous = name.starts_with("_bindgen_ty");
    (!opaque && !anonymous).then(|| (name, fields.into_iter().filter(real).collect()))
}

fn field_name(field: &Field) -> String {
    field.ident.to_token_stream().to_string()
}

/// Each identifier in `source`, with the keyword that it needs if it is a tag.
fn spellings(source: &str) -> BTreeMap<&str, String> {
    let mut spellings = BTreeMap::new();
    let mut keyword = None;
    for word in source.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '{' && c != '(') {
        for word in word.split_inclusive(['{', '(']) {
            let name = word.trim_end_matches(['{', '(']);
            if ["struct", "union", "enum"].contains(&name) {
                keyword = Some(name);
            } else if !["", "__attribute__", "packed", "__packed__"].contains(&name) {
                match keyword.take() {
                    Some(keyword) => drop(spellings.insert(name, format!("{keyword} {name}"))),
                    None => drop(spellings.entry(name).or_insert_with(|| name.to_owned())),
                }
            }
            keyword = keyword.filter(|_| !word.ends_with('{'));
        }
    }
    spellings
}

struct Walk<'a> {
    types: BTreeMap<String, Vec<&'a Field>>,
    spellings: BTreeMap<&'a str, String>,
    visited: BTreeSet<String>,
    facts: Vec<Fact>,
}

impl Walk<'_> {
    fn add(&mut self, rust: String, c: String) {
        self.facts.push(Fact { rust, c });
    }

    fn visit(&mut self, rust: &str, c: &str) {
        self.add(format!("size_of::<{rust}>()"), format!("sizeof({c})"));
        self.add(format!("align_of::<{rust}>()"), format!("__alignof__({c})"));
        self.visit_fields(rust, c, rust, "");
    }

    /// Visits the fields of `holder`, which is `rust` itself or its anonymous member at `path`.
    fn visit_fields(&mut self, rust: &str, c: &str, holder: &str, path: &str) {
        self.visited.insert(holder.to_owned());
        for field in self.types[holder].clone() {
            let name = field_name(field);
            let (element, subscripts) = element(&field.ty);
            if name.starts_with("__bindgen_anon") {
                self.visit_fields(rust, c, &element, &format!("{path}{name}."));
                continue;
            }
            // bindgen appends `_` to a name that Rust reserves.
            let renamed = name
                .strip_suffix('_')
                .filter(|_| !self.spellings.contains_key(&*name));
            let member = renamed.unwrap_or(&name);
            let value = format!("(({c} *)0)->{member}");
            self.add(
                format!("offset_of!({rust}, {path}{name})"),
                format!("offsetof({c}, {member})"),
            );
            self.add(
                format!("size_of::<{}>()", field.ty.to_token_stream()),
                format!("sizeof({value})"),
            );
            if self.types.contains_key(&element) && !self.spellings.contains_key(&*element) {
                self.visit(&element, &format!("__typeof__({value}{subscripts})"));
            }
        }
    }
}

/// The type at the bottom of arrays and pointers, and the C subscripts that lead to it.
fn element(ty: &Type) -> (String, String) {
    let inner = match ty {
        Type::Array(array) => &array.elem,
        Type::Ptr(pointer) => &pointer.elem,
        _ => return (ty.to_token_stream().to_string(), String::new()),
    };
    let (name, subscripts) = element(inner);
    (name, subscripts + "[0]")
}
