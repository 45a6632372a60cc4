//! Writing a [`Program`] as C++.

use std::fmt::{self, Formatter};

use lowp::Format;

use super::program::{Node, Op, Program};
use super::scalar::Type;

/// The scalar types, their conversions and their arithmetic.
pub(crate) const PRELUDE: &str = concat!(
    include_str!("device/types.hip"),
    include_str!("device/convert.hip"),
    include_str!("device/arithmetic.hip"),
);

/// The C++ type for one of `lowp`'s.
pub(crate) fn narrow_type(format: Format) -> String {
    let (bits, mantissa, bias) = (format.bits(), format.mantissa_bits(), format.bias());
    let (max_code, encoding) = (format.max_code(), format.encoding());
    format!("Narrow<{bits}, {mantissa}, {bias}, {max_code}, Encoding::{encoding:?}>")
}

impl Program {
    /// The types of the fields of a reduction's state.
    pub(super) fn state(&self) -> impl Iterator<Item = Type> {
        let first = self.nodes.iter().take_while(|node| node.op != Op::Section);
        first.filter_map(|node| matches!(node.op, Op::Yield(_)).then_some(node.ty))
    }

    /// The value of `node`, as a C++ expression.
    fn expression(&self, node: &Node) -> String {
        let ty = node.ty;
        let names = node.arguments().iter().map(|index| format!("v{index}"));
        let list = names.collect::<Vec<_>>().join(", ");
        let call = |function: fmt::Arguments<'_>| {
            let widened = node.arguments().iter().map(|&index| {
                let own = self.nodes[usize::from(index)].ty;
                converted(format!("v{index}"), own, own.computed())
            });
            let call = format!("{function}({})", widened.collect::<Vec<_>>().join(", "));
            converted(call, ty.computed(), ty)
        };
        match node.op {
            Op::Scalar(word) => format!("scalar<{ty:?}>(all.scalars + {word})"),
            Op::Load(slot) => format!("operand{slot}.at[i]"),
            Op::Left(field) => format!("left.field{field}"),
            Op::Right(field) => format!("right.field{field}"),
            Op::Gather => format!("gather({list})"),
            Op::Select => format!("choose({list})"),
            Op::Cast => format!("convert<{ty:?}>({list})"),
            Op::Builtin(function) => call(format_args!("{function:?}")),
            Op::Math(function) => {
                let name = format!("{function:?}").to_lowercase();
                call(format_args!(
                    "::{name}{}",
                    if ty == Type::F64 { "" } else { "f" }
                ))
            }
            Op::Store(_) | Op::Yield(_) | Op::Section => list,
        }
    }

    /// Writes the body of a function that handles `N` elements. The section starts at `first`.
    fn write_section(
        &self,
        f: &mut Formatter<'_>,
        first: usize,
        section: &[Node],
        each: &str,
    ) -> fmt::Result {
        let access = |slot: u8| self.operands[usize::from(slot)];
        let mut loaded = vec![false; self.operands.len()];
        for &Node { op, ty, .. } in section {
            match op {
                Op::Load(slot) if !std::mem::replace(&mut loaded[usize::from(slot)], true) => {
                    writeln!(
                        f,
                        "  const auto operand{slot} = load<{ty:?}, N, {:?}>(all, at, {slot});",
                        access(slot)
                    )?
                }
                Op::Store(slot) => writeln!(f, "  Pack<{ty:?}, N> operand{slot};")?,
                _ => {}
            }
        }
        writeln!(f, "  UNROLL for (int i = 0; i < N; ++i) {{")?;
        for (index, node) in (first..).zip(section) {
            let value = self.expression(node);
            match node.op {
                Op::Store(slot) => writeln!(f, "    operand{slot}.at[i] = {value};"),
                Op::Yield(field) => writeln!(f, "    next.field{field} = {value};"),
                _ => writeln!(f, "    const {:?} v{index} = {value};", node.ty),
            }?;
        }
        writeln!(f, "{each}  }}")?;
        for node in section {
            if let Op::Store(slot) = node.op {
                writeln!(
                    f,
                    "  store<{:?}>(all, at, {slot}, operand{slot});",
                    access(slot)
                )?;
            }
        }
        Ok(())
    }
}

fn converted(value: String, from: Type, to: Type) -> String {
    if from == to {
        value
    } else {
        format!("convert<{to:?}>({value})")
    }
}

/// What stands before a section's body, after each element, and after the body.
type Frame = [&'static str; 3];

const MAP: [Frame; 1] = [[
    "template <int N> DEVICE void step(const Operands &all, const Offsets &at, State *) {",
    "",
    "}",
]];

const REDUCTION: [Frame; 4] = [
    [
        "DEVICE State combine(const Operands &all, State left, State right);\n\
         template <int N> DEVICE void step(const Operands &all, const Offsets &at, State *state) {\n  \
         State next;",
        "    *state = combine(all, *state, next);\n",
        "}",
    ],
    [
        "DEVICE State identity(const Operands &all) {\n  constexpr int N = 1;\n  State next;",
        "",
        "  return next;\n}",
    ],
    [
        "DEVICE State combine(const Operands &all, State left, State right) {\n  \
         constexpr int N = 1;\n  State next;",
        "",
        "  return next;\n}",
    ],
    [
        "DEVICE void finish(const Operands &all, const Offsets &at, State left) {\n  \
         constexpr int N = 1;",
        "",
        "}",
    ],
];

impl fmt::Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self {
            rank,
            kept,
            width,
            scalars,
            ..
        } = self;
        let operands = self.operands.len();
        writeln!(f, "{PRELUDE}\nnamespace rocm {{")?;
        writeln!(
            f,
            "constexpr int RANK = {rank}, KEPT = {kept}, WIDTH = {width};"
        )?;
        writeln!(
            f,
            "constexpr int OPERANDS = {operands}, SCALARS = {scalars};"
        )?;
        let mut declared = Vec::new();
        for &Node { ty, .. } in self.nodes.iter() {
            if let Some(format) = ty.format().filter(|_| !declared.contains(&ty)) {
                declared.push(ty);
                writeln!(f, "using {ty:?} = {};", narrow_type(format))?;
            }
        }
        writeln!(
            f,
            "}}\n{}\nnamespace rocm {{",
            include_str!("device/operands.hip")
        )?;
        let (frames, driver): (&[Frame], _) = if *kept == 0 {
            (&MAP, include_str!("device/map.hip"))
        } else {
            writeln!(f, "struct State {{")?;
            for (field, ty) in self.state().enumerate() {
                writeln!(f, "  {ty:?} field{field};")?;
            }
            writeln!(f, "}};")?;
            (&REDUCTION, include_str!("device/reduce.hip"))
        };
        let mut first = 0;
        for (section, [head, each, tail]) in
            self.nodes.split(|node| node.op == Op::Section).zip(frames)
        {
            writeln!(f, "{head}")?;
            self.write_section(f, first, section, each)?;
            writeln!(f, "{tail}")?;
            first += section.len() + 1;
        }
        write!(f, "}}\n{driver}")
    }
}
