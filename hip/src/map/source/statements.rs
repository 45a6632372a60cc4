//! The C++ statement of each node. The node at index 7 has the variable `v7`.

use std::collections::BTreeSet;

use super::Writer;
use crate::map::program::{Node, Op};
use crate::map::scalar::Type;

/// The [weight](Node::weight) of each part of a long function.
const PART: usize = 1024;

impl Writer<'_> {
    /// Writes a long function as a series of parts that are not inlined, because the compiler's
    /// time grows with the square of a function's length, or faster. A part has only pure nodes,
    /// and comes after those of them that read the kernel's arguments.
    pub(super) fn write_statements(&mut self, body: &[usize]) {
        let mut rest = body;
        while !rest.is_empty() {
            let mut weight = 0;
            let pure = rest
                .iter()
                .map(|&index| &self.nodes[index])
                .take_while(|node| {
                    weight += node.weight();
                    node.op.is_pure() && weight <= PART
                });
            let run;
            (run, rest) = rest.split_at(pure.count().max(1));
            if !self.is_long || weight < PART / 4 {
                run.iter().for_each(|&index| self.write_node(index, true));
                continue;
            }
            let (leaves, steps): (Vec<_>, Vec<_>) =
                run.iter().partition(|&&it| self.nodes[it].arity == 0);
            leaves
                .into_iter()
                .for_each(|index| self.write_node(index, true));
            let end = run[run.len() - 1];
            for &index in steps.iter().filter(|&&it| self.last_use[it] > end) {
                put!(self.out, "    {:?} v{index};", self.nodes[index].ty);
            }
            put!(self.out, "    outlined([&] {{");
            for index in steps {
                self.write_node(index, self.last_use[index] <= end);
            }
            put!(self.out, "    }});");
        }
    }

    /// Defines one function for each kind of [large](Node::is_large) operation, which is then
    /// compiled once, and not wherever it is used.
    pub(super) fn write_large_operations(&mut self) {
        let mut written = BTreeSet::new();
        for node in self.nodes.iter().filter(|node| node.is_large()) {
            let (name, ty) = (self.function(node), node.ty.computed());
            let own = node.arguments().map(|it| self.nodes[it].ty.computed());
            let parameters =
                Vec::from_iter(own.zip('a'..).map(|(ty, name)| format!("{ty:?} {name}")));
            let (parameters, arguments) = (
                parameters.join(", "),
                ["a", "b", "c"][..node.arity.into()].join(", "),
            );
            let call = format!("{}({arguments})", inline_function(node));
            written.insert(format!(
                "NOINLINE {ty:?} {name}({parameters}) {{ return {call}; }}\n"
            ));
        }
        self.out.extend(written);
    }

    fn function(&self, node: &Node) -> String {
        match node.op {
            Op::Math(name) if self.is_long && node.is_large() => format!("Outlined{name:?}"),
            Op::Builtin(name) if self.is_long && node.is_large() => format!("Outlined{name:?}"),
            _ => inline_function(node),
        }
    }

    /// Whether the node at `index` is a short `repeat` that reads an array. Several of its turns
    /// then run together, so that their loads overlap.
    pub(super) fn is_unrolled(&self, index: usize) -> bool {
        let node = &self.nodes[index];
        let body = self.nodes[index + 1..]
            .iter()
            .take_while(|it| it.op != Op::End);
        let is_plain = |op: Op| op.is_pure() || matches!(op, Op::Get | Op::Set);
        node.op == Op::Loop
            && self.nodes[usize::from(node.arguments[0])].op == Op::Literal
            && self.program.items == 0
            && body.clone().all(|it| is_plain(it.op))
            && body.clone().any(|it| it.op == Op::Gather)
            && body.map(Node::weight).sum::<usize>() <= PART / 2
    }

    /// The C++ type of the variable of the node at `index`.
    pub(super) fn type_of(&self, index: usize) -> String {
        let Node { op, ty, .. } = self.nodes[index];
        format!("{ty:?}{}", if let Op::Array(_) = op { " *" } else { "" })
    }

    /// Writes the statement of the node at `index`, which declares its variable if `is_new`.
    ///
    /// A row kernel also computes elements past its row's end. For those `live` is false. `writes`
    /// is false for them too, and in every pass but the last.
    fn write_node(&mut self, index: usize, is_new: bool) {
        let node = &self.nodes[index];
        let (ty, [first, second, ..]) = (node.ty, node.arguments);
        let list = Vec::from_iter(node.arguments().map(|it| format!("v{it}"))).join(", ");
        let operand = |slot| match self.program.items {
            0 => format!("operand{slot}.at[i]"),
            _ => format!("operand{slot}[item].at[i]"),
        };
        let declared = |value: String| match is_new {
            true => format!("{} const v{index} = {value};", self.type_of(index)),
            false => format!("v{index} = {value};"),
        };
        let statement = match node.op {
            Op::Scalar(word) => declared(format!("scalar<{ty:?}>(all.scalars + {word})")),
            Op::Literal => {
                let bits: u64 = bytemuck::cast(node.arguments);
                declared(format!("literal<{ty:?}>({bits:#x}ull)"))
            }
            Op::RowLength => declared("row_length(all)".into()),
            Op::Load(slot) => declared(operand(slot)),
            Op::Store(slot) => format!("{} = {list};", operand(slot)),
            Op::Array(slot) => declared(match self.program.arrays[usize::from(slot)].private {
                0 => format!("array<{ty:?}>(all, {slot})"),
                _ => format!("private{slot}"),
            }),
            Op::Gather => declared(format!("gather({list})")),
            Op::Scatter => {
                let Op::Array(slot) = self.nodes[usize::from(first)].op else {
                    unreachable!("a scatter's first argument is an array");
                };
                let array = self.program.arrays[usize::from(slot)];
                format!(
                    "if (writes) scatter<Use::{:?}, {}>({list});",
                    array.mode,
                    array.private > 0
                )
            }
            Op::Reserve => declared(format!("writes ? atomicAdd({list}, 1ull) : ~0ull")),
            Op::Select => declared(format!("choose({list})")),
            Op::Cast => declared(format!("convert<{ty:?}>({list})")),
            Op::Reinterpret => declared(format!("bit_cast<{ty:?}>({list})")),
            Op::Builtin(_) | Op::Math(_) => {
                let widened = node.arguments().map(|it| {
                    let own = self.nodes[it].ty;
                    converted(format!("v{it}"), own, own.computed())
                });
                let call = format!(
                    "{}({})",
                    self.function(node),
                    Vec::from_iter(widened).join(", ")
                );
                declared(converted(call, ty.computed(), ty))
            }
            Op::Variable => format!("{ty:?} v{index}{{}};"),
            Op::Get => declared(list),
            Op::Set => format!("v{first} = v{second};"),
            Op::Loop => {
                let unroll = if self.is_unrolled(index) {
                    "_Pragma(\"unroll 8\") "
                } else {
                    ""
                };
                format!(
                    "{unroll}for ({ty:?} v{index} = v{first}; live && v{index} < v{second}; ++v{index}) {{"
                )
            }
            Op::While => format!("if (!{list}) break;"),
            Op::If => format!("if ({list}) {{"),
            Op::Else => "else {".into(),
            Op::End => "}".into(),
            Op::Left(field) => declared(format!("left.field{field}")),
            Op::Right(field) => declared(format!("right.field{field}")),
            Op::Yield(field) => format!("next.field{field} = {list};"),
            Op::Function(_) | Op::Collective(_) => unreachable!("bodies are cut at these"),
        };
        put!(self.out, "    {statement}");
    }
}

fn inline_function(node: &Node) -> String {
    match node.op {
        Op::Math(name) if node.ty == Type::F64 => format!("::{name:?}").to_lowercase(),
        Op::Math(name) => format!("::{name:?}f").to_lowercase(),
        Op::Builtin(name) => format!("{name:?}"),
        _ => unreachable!("other operations are no calls"),
    }
}

fn converted(value: String, from: Type, to: Type) -> String {
    match from == to {
        true => value,
        false => format!("convert<{to:?}>({value})"),
    }
}
