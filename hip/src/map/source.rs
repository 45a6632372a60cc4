//! Writing a [`Program`] as C++.

use std::fmt::{self, Formatter};

use lowp::Format;

use super::program::{Node, Op, Program};
use super::scalar::Type;

/// The scalar types, their conversions and their arithmetic.
pub const PRELUDE: &str = concat!(
    include_str!("device/types.hip"),
    include_str!("device/convert.hip"),
    include_str!("device/arithmetic.hip"),
);

/// The [weight](Node::weight) of the longest function, for all of a thread's elements, and that of
/// each part of a longer one. Either compiles in a few seconds at most.
const MOST_INLINE: usize = 16384;
const PART: usize = 1024;

/// The C++ type for one of `lowp`'s.
pub fn narrow_type(format: Format) -> String {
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

    /// Whether it has to be [written in parts](Self::write_in_parts).
    fn is_long(&self) -> bool {
        self.nodes.iter().map(Node::weight).sum::<usize>() * self.width > MOST_INLINE
    }

    /// Defines one function for each kind of [large](Node::is_large) operation, which is then
    /// compiled once, and not wherever it is used.
    fn write_large_operations(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut written = Vec::new();
        for node in self.nodes.iter().filter(|node| node.is_large()) {
            let (ty, name) = (node.ty.computed(), function(node, true));
            if !written.contains(&name) {
                let arguments = &["a", "b"][..node.arity.into()];
                let parameters = arguments.join(&format!(", {ty:?} "));
                let call = format!("{}({})", function(node, false), arguments.join(", "));
                writeln!(
                    f,
                    "NOINLINE {ty:?} {name}({ty:?} {parameters}) {{ return {call}; }}"
                )?;
                written.push(name);
            }
        }
        Ok(())
    }

    /// The value of `node`, as a C++ expression.
    fn expression(&self, node: &Node, is_long: bool) -> String {
        let ty = node.ty;
        let names = node.arguments().iter().map(|index| format!("v{index}"));
        let list = names.collect::<Vec<_>>().join(", ");
        let call = |function: String| {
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
            Op::Builtin(_) | Op::Math(_) => call(function(node, is_long && node.is_large())),
            Op::Store(_) | Op::Yield(_) | Op::Section => list,
        }
    }

    /// Writes the statement of the node at `index`, which declares its variable if `is_new`.
    fn write_node(
        &self,
        f: &mut Formatter<'_>,
        index: usize,
        is_long: bool,
        is_new: bool,
    ) -> fmt::Result {
        let node = &self.nodes[index];
        let value = self.expression(node, is_long);
        match node.op {
            Op::Store(slot) => writeln!(f, "    operand{slot}.at[i] = {value};"),
            Op::Yield(field) => writeln!(f, "    next.field{field} = {value};"),
            _ if is_new => writeln!(f, "    const {:?} v{index} = {value};", node.ty),
            _ => writeln!(f, "    v{index} = {value};"),
        }
    }

    /// Writes a long section as a series of functions that are not inlined, because the compiler's
    /// time grows with the square of a function's length, or faster. The inputs come before them
    /// and the outputs after, so the functions share nothing but variables.
    fn write_in_parts(&self, f: &mut Formatter<'_>, first: usize, section: &[Node]) -> fmt::Result {
        let is_output = |node: &Node| matches!(node.op, Op::Store(_) | Op::Yield(_));
        let (mut inputs, mut steps, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        let (mut part_of, mut weight) = (vec![None; self.nodes.len()], 0);
        for (index, node) in (first..).zip(section) {
            if node.arity == 0 {
                inputs.push(index);
            } else if is_output(node) {
                outputs.push(index);
            } else {
                part_of[index] = Some(weight / PART);
                weight += node.weight();
                steps.push(index);
            }
        }
        let mut is_shared = vec![false; self.nodes.len()];
        for &user in steps.iter().chain(&outputs) {
            for used in self.nodes[user]
                .arguments()
                .iter()
                .map(|&it| usize::from(it))
            {
                is_shared[used] |= part_of[used] != part_of[user];
            }
        }
        let write = |f: &mut Formatter<'_>, indices: &[usize], is_new: &dyn Fn(usize) -> bool| {
            (indices.iter()).try_for_each(|&it| self.write_node(f, it, true, is_new(it)))
        };
        write(f, &inputs, &|_| true)?;
        for &index in steps.iter().filter(|&&index| is_shared[index]) {
            writeln!(f, "    {:?} v{index};", self.nodes[index].ty)?;
        }
        for part in steps.chunk_by(|&a, &b| part_of[a] == part_of[b]) {
            writeln!(f, "    outlined([&] {{")?;
            write(f, part, &|index| !is_shared[index])?;
            writeln!(f, "    }});")?;
        }
        write(f, &outputs, &|_| true)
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
        if self.is_long() {
            self.write_in_parts(f, first, section)?;
        } else {
            (first..first + section.len())
                .try_for_each(|it| self.write_node(f, it, false, true))?;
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

/// The name of the C++ function of `node`, or of a copy of it that is not inlined.
fn function(node: &Node, is_outlined: bool) -> String {
    let ty = node.ty.computed();
    match node.op {
        Op::Math(name) if is_outlined => format!("{name:?}{ty:?}"),
        Op::Builtin(name) if is_outlined => format!("{name:?}{ty:?}"),
        Op::Math(name) if ty == Type::F64 => format!("::{name:?}").to_lowercase(),
        Op::Math(name) => format!("::{name:?}f").to_lowercase(),
        Op::Builtin(name) => format!("{name:?}"),
        _ => unreachable!("other operations are no calls"),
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
        if self.is_long() {
            self.write_large_operations(f)?;
        }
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
