//! Writing a [`Program`] as C++.
//!
//! The source has the prelude, the program's constants, a struct for each reducer, the functions
//! that handle elements, and the [driver](super::program::Driver) that calls them:
//!
//! | function | does |
//! | --- | --- |
//! | `step<N>(all, at, items)` | computes `N` neighbouring elements, stores the outputs, and yields an `Item` for each |
//! | `finish(all, at, left)` | stores the result whose fields `left` has |
//! | `run_tile(all, tile)` | stands in for `step` in a row kernel |

/// Appends a line to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}

mod simplify;
mod statements;
mod tile;

use std::collections::BTreeSet;

use lowp::Format;

use super::program::{Function, Node, Op, Program, Step, Use};
use crate::Result;

/// The scalar types, their conversions and their arithmetic.
pub const PRELUDE: &str = concat!(
    include_str!("../device/types.hip"),
    include_str!("../device/convert.hip"),
    include_str!("../device/arithmetic.hip"),
);

/// The [weight](Node::weight) of the longest function, for all of a thread's elements. It compiles
/// in a few seconds at most.
const MOST_INLINE: usize = 16384;

/// The C++ type for one of `lowp`'s.
pub fn narrow_type(format: Format) -> String {
    let (bits, mantissa, bias) = (format.bits(), format.mantissa_bits(), format.bias());
    let (max_code, encoding) = (format.max_code(), format.encoding());
    format!("Narrow<{bits}, {mantissa}, {bias}, {max_code}, Encoding::{encoding:?}>")
}

struct Writer<'a> {
    program: &'a Program,
    /// The program's nodes, without those that are repeated or unused.
    nodes: Vec<Node>,
    /// The last node that uses each node.
    last_use: Vec<usize>,
    /// Whether it has to be written in parts.
    is_long: bool,
    /// The operands that have their variables already.
    declared: BTreeSet<u16>,
    out: String,
}

/// The nodes of a [`Function`], in order.
type Body = (Function, Vec<usize>);

/// # Errors
/// If a row kernel gives an output of one element for each row a value that varies along the row.
pub(super) fn generate(program: &Program) -> Result<String> {
    let nodes = simplify::simplify(&program.nodes);
    let mut last_use = Vec::from_iter(0..nodes.len());
    for (user, node) in nodes.iter().enumerate() {
        node.arguments().for_each(|used| last_use[used] = user);
    }
    let weight: usize = nodes.iter().map(Node::weight).sum();
    let mut writer = Writer {
        program,
        nodes,
        last_use,
        is_long: weight * program.width * program.items.max(1) > MOST_INLINE,
        declared: BTreeSet::new(),
        out: String::from(PRELUDE),
    };
    let (main, functions) = writer.split();
    let driver = program.driver.map_or("", |driver| driver.source);
    writer.write_head();
    writer.write_reducers(&main, &functions);
    if program.items == 0 {
        writer.write_step(&main, &functions);
        put!(
            writer.out,
            "}}\n{}{driver}",
            include_str!("../device/visit.hip")
        );
    } else {
        put!(writer.out, "}}\n{driver}\nnamespace rocm {{");
        writer.write_tile(&main)?;
        put!(writer.out, "}}");
    }
    Ok(writer.out)
}

impl Writer<'_> {
    /// The nodes outside all functions, and each function's. A function starts with the uniform
    /// nodes that it needs from outside.
    fn split(&self) -> (Vec<usize>, Vec<Body>) {
        let (mut main, mut functions, mut all) = (Vec::new(), Vec::new(), 0..self.nodes.len());
        while let Some(head) = all.next() {
            let Op::Function(function) = self.nodes[head].op else {
                main.push(head);
                continue;
            };
            let mut depth = 1;
            let own = Vec::from_iter(all.by_ref().take_while(|&index| {
                let op = self.nodes[index].op;
                depth += i32::from(op.opens_region()) - i32::from(op == Op::End);
                depth > 0
            }));
            let mut is_needed = vec![false; all.start];
            own.iter().for_each(|&index| is_needed[index] = true);
            for index in (0..all.start).rev() {
                if is_needed[index] {
                    self.nodes[index]
                        .arguments()
                        .for_each(|it| is_needed[it] = true);
                }
            }
            functions.push((
                function,
                (0..all.start).filter(|&it| is_needed[it]).collect(),
            ));
        }
        (main, functions)
    }

    fn write_head(&mut self) {
        let has_unrolled = (0..self.nodes.len()).any(|index| self.is_unrolled(index));
        let (program, out) = (self.program, &mut self.out);
        put!(out, "#define HAS_UNROLLED_LOOP {}", u8::from(has_unrolled));
        put!(out, "namespace rocm {{");
        let sizes = [
            ("RANK", program.rank),
            ("KEPT", program.kept),
            ("WIDTH", program.width),
            ("ITEMS", program.items),
            ("OPERANDS", program.operands.len()),
            ("ARRAYS", program.arrays.len()),
            ("LAYOUTS", program.layouts.len()),
            ("SCALARS", program.scalars),
        ];
        // A driver that is not a row kernel may have items of its own.
        for (name, size) in sizes.into_iter().filter(|&it| it != ("ITEMS", 0)) {
            put!(out, "constexpr int {name} = {size};");
        }
        let names = program.driver.map_or(&[][..], |driver| driver.constants);
        for (name, value) in names.iter().zip(program.constants) {
            put!(out, "constexpr U32 {name} = {value};");
        }
        let types = BTreeSet::from_iter(program.nodes.iter().map(|node| node.ty));
        for (ty, format) in types.into_iter().filter_map(|ty| Some((ty, ty.format()?))) {
            put!(out, "using {ty:?} = {};", narrow_type(format));
        }
        put!(out, "}}\n{}", include_str!("../device/operands.hip"));
        out.push_str(include_str!("../device/indexing.hip"));
        if program.arrays.iter().any(|array| array.mode != Use::Read) {
            out.push_str(include_str!("../device/scatter.hip"));
        }

        put!(out, "namespace rocm {{");
        put!(
            out,
            "DEVICE I64 stride_of(const Operands &all, int axis, int layout) {{"
        );
        for (layout, step) in program.layouts.iter().enumerate() {
            let (axes, stride) = match step {
                Step::Fixed => ("RANK", 0),
                Step::Zero => ("1", 0),
                Step::One => ("1", 1),
                Step::Any => continue,
            };
            put!(
                out,
                "  if (layout == {layout} && axis < {axes}) return {stride};"
            );
        }
        put!(out, "  return all.axes[axis].strides[layout];\n}}");

        let mut exchanges = String::new();
        for (slot, array) in program
            .arrays
            .iter()
            .enumerate()
            .filter(|it| it.1.private > 0)
        {
            let (ty, mode, len) = (array.ty, array.mode, array.private);
            put!(out, "__shared__ {ty:?} private{slot}[{len}];");
            put!(
                exchanges,
                "  exchange<Use::{mode:?}, OPEN, {len}>(private{slot}, array<{ty:?}>(all, {slot}));"
            );
        }
        put!(
            out,
            "constexpr Bool HAS_PRIVATE = {};",
            !exchanges.is_empty()
        );
        put!(
            out,
            "template <Bool OPEN> DEVICE void privates(const Operands &all) {{\n{exchanges}}}"
        );
        if self.is_long {
            self.write_large_operations();
        }
    }

    /// Writes `State0`, `Reducer0` and so on.
    fn write_reducers(&mut self, main: &[usize], functions: &[Body]) {
        let mut states: Vec<Vec<_>> = Vec::new();
        for &Node { op, ty, .. } in main.iter().map(|&index| &self.nodes[index]) {
            match (op, states.last_mut()) {
                (Op::Yield(1..), Some(fields)) => fields.push(ty),
                (Op::Yield(_), _) => states.push(vec![ty]),
                _ => {}
            }
        }
        let mut bodies = functions.iter().filter(|it| it.0 != Function::Finish);
        for (number, fields) in states.iter().enumerate() {
            put!(self.out, "struct State{number} {{");
            let mut mapped = Vec::new();
            for (field, ty) in fields.iter().enumerate() {
                put!(self.out, "  {ty:?} field{field};");
                mapped.push(format!("f(state.field{field})"));
            }
            put!(
                self.out,
                "}};\nstruct Reducer{number} {{\nusing State = State{number};"
            );
            let mapped = mapped.join(", ");
            put!(
                self.out,
                "template <class F> DEVICE State each(State state, F f) {{ return {{{mapped}}}; }}"
            );
            for (function, body) in bodies.by_ref().take(2) {
                let signature = match function {
                    Function::Identity => "identity(const Operands &all)",
                    _ => "combine(const Operands &all, State left, State right)",
                };
                put!(self.out, "DEVICE State {signature} {{\n    State next;");
                self.write_statements(body);
                put!(self.out, "    return next;\n}}");
            }
            put!(self.out, "}};");
        }
        match states.is_empty() {
            true => put!(self.out, "struct Item {{}};"),
            false => put!(self.out, "using Item = State0;"),
        }
    }

    fn write_step(&mut self, main: &[usize], functions: &[Body]) {
        put!(
            self.out,
            "template <int N> DEVICE void step(const Operands &all, const Offsets &at, Item *items) {{"
        );
        self.write_elements(main, "    Item &next = items[i];\n");
        for (_, body) in functions.iter().filter(|it| it.0 == Function::Finish) {
            put!(
                self.out,
                "template <class State> DEVICE void finish(const Operands &all, const Offsets &at, State left) {{"
            );
            put!(self.out, "  constexpr int N = 1;");
            self.write_elements(body, "");
        }
    }

    /// Writes the rest of a function that handles `N` elements, each of which starts with `first`.
    fn write_elements(&mut self, body: &[usize], first: &str) {
        let mut stores = String::new();
        for &Node { op, ty, .. } in body.iter().map(|&index| &self.nodes[index]) {
            let (Op::Load(slot) | Op::Store(slot)) = op else {
                continue;
            };
            if !self.declared.insert(slot) {
                continue;
            }
            let (access, layout) = self.program.operands[usize::from(slot)];
            let (name, place) = (
                format!("operand{slot}"),
                format!("all, at, {slot}, {layout}"),
            );
            if op == Op::Load(slot) {
                put!(
                    self.out,
                    "  const auto {name} = load<{ty:?}, N, {access:?}>({place});"
                );
            } else {
                put!(self.out, "  Pack<{ty:?}, N> {name};");
                put!(stores, "  store<{access:?}>({place}, {name});");
            }
        }
        self.out += "  UNROLL for (int i = 0; i < N; ++i) {\n";
        self.out += first;
        self.write_statements(body);
        put!(self.out, "  }}\n{stores}}}");
    }
}
