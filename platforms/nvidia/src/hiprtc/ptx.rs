//! What PTX says about its kernels.

use stand_in::container::{Kernel, Parameter};

/// The kernels. PTX does not tell a pointer from a 64-bit integer, so those are left unknown.
pub(super) fn kernels(ptx: &str) -> Option<Vec<Kernel>> {
    let kernel = |entry: &str| {
        let (name, rest) = entry.split_once('(')?;
        let parameters = rest.split_once(')')?.0.split(".param").skip(1);
        let parameters = parameters.map(parameter).collect::<Option<_>>()?;
        Some((name.trim().to_owned(), parameters))
    };
    ptx.split(".entry ").skip(1).map(kernel).collect()
}

/// Reads a declaration such as `.u32 name` or `.align 8 .b8 name[16]`.
fn parameter(declaration: &str) -> Option<Parameter> {
    let width = |word: &str| word.strip_prefix('.')?.get(1..)?.parse::<usize>().ok();
    let size = declaration.split_whitespace().find_map(width)? / 8;
    let count = match declaration.split(['[', ']']).nth(1) {
        Some(count) => count.parse().ok()?,
        None => 1usize,
    };
    Some(Parameter {
        size: size.checked_mul(count)?,
        is_pointer: (size != 8 || declaration.contains(".f64")).then_some(false),
    })
}

/// The name in the source of a kernel that is not a template.
pub(super) fn source_name(symbol: &str) -> Option<String> {
    let Some(mangled) = symbol.strip_prefix("_Z") else {
        return Some(format!("::{symbol}"));
    };
    let nested = mangled.strip_prefix('N');
    let (mut rest, mut name) = (nested.unwrap_or(mangled), String::new());
    loop {
        let (length, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (part, after) = after.split_at_checked(length.parse().ok()?)?;
        name = format!("{name}::{part}");
        if after.starts_with('I') || part.starts_with("_GLOBAL_") {
            return None;
        } else if nested.is_none() || after.starts_with('E') {
            return Some(name);
        }
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::{kernels, source_name};

    #[test]
    fn reads_parameters() {
        let ptx = ".visible .entry f(\n.param .u64 .ptr .align 1 f_param_0,\n.param .f64 f_param_1,\n\
            .param .align 8 .b8 f_param_2[24],\n.param .u8 f_param_3\n)\n{ }\n.entry g()\n{ }";
        let kernels = kernels(ptx).unwrap();
        let first = kernels[0].1.iter().map(|p| (p.size, p.is_pointer));
        let no = Some(false);
        assert!(first.eq([(8, None), (8, no), (24, no), (1, no)]));
        assert_eq!(kernels[1], ("g".to_owned(), Vec::new()));
    }

    #[test]
    fn names_plain_kernels_only() {
        let name = |symbol| source_name(symbol).unwrap_or_default();
        assert_eq!(name("add"), "::add");
        assert_eq!(name("_Z3add4Line"), "::add");
        assert_eq!(name("_ZN1a2bc3addEPf"), "::a::bc::add");
        assert_eq!(name("_Z3addIfEvPT_"), "");
        assert_eq!(name("_ZN1a9cut"), "");
    }
}
