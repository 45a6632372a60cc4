//! What a code object of version 4 or later says about its kernels.

use std::fmt;

use rmpv::ValueRef;

use super::message_pack::{self, get, text};

/// Whether a kernel's parameter is an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A pointer or reference.
    Pointer,
    /// A number or struct, passed by value.
    Value,
    /// The code object names another kind, or none.
    Other,
}

/// One of a kernel's parameters, as its code object describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParameterInfo {
    /// Whether it is an address.
    pub kind: ParameterKind,
    /// Its size in bytes.
    pub size: usize,
}

impl fmt::Display for ParameterInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ParameterKind::Pointer => f.write_str("pointer"),
            ParameterKind::Value => write!(f, "{}-byte value", self.size),
            ParameterKind::Other => write!(f, "{}-byte parameter", self.size),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pub(crate) name: String,
    /// The hidden parameters, which the runtime fills in, are left out.
    pub(crate) parameters: Vec<ParameterInfo>,
}

/// The target and the kernels, each if it can be read.
pub(super) fn parse(note: &[u8]) -> (Option<&str>, Option<Vec<Kernel>>) {
    let Some(root) = message_pack::parse(note) else {
        return (None, None);
    };
    let kernels = get(&root, "amdhsa.kernels").and_then(ValueRef::as_array);
    (
        get(&root, "amdhsa.target").and_then(text),
        kernels.and_then(|kernels| kernels.iter().map(kernel).collect()),
    )
}

fn kernel(kernel: &ValueRef<'_>) -> Option<Kernel> {
    let mut parameters = Vec::new();
    // An empty list may be left out.
    for argument in get(kernel, ".args").map_or(Some(&Vec::new()), ValueRef::as_array)? {
        let kind = match get(argument, ".value_kind").and_then(text) {
            Some("global_buffer") => ParameterKind::Pointer,
            Some("by_value") => ParameterKind::Value,
            Some(kind) if kind.starts_with("hidden_") => continue,
            _ => ParameterKind::Other,
        };
        let size = get(argument, ".size")?.as_u64()?.try_into().ok()?;
        parameters.push(ParameterInfo { kind, size });
    }
    let name = text(get(kernel, ".name")?)?.to_owned();
    Some(Kernel { name, parameters })
}
