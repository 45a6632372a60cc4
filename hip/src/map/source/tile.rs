//! The function that a row kernel runs on each tile.
//!
//! The program is cut into phases at its collectives. Each phase is an unrolled loop over the
//! thread's elements, and what a later phase needs waits in an array, which becomes registers.

use std::collections::BTreeSet;

use super::Writer;
use crate::map::program::{Collective, Node, Op, Step};
use crate::{Error, ErrorKind, Result};

impl Writer<'_> {
    pub(super) fn write_tile(&mut self, main: &[usize]) -> Result<()> {
        self.check_row_results(main)?;
        let ends = Vec::from_iter(main.iter().filter_map(|&index| match self.nodes[index].op {
            Op::Collective(collective) => Some((index, collective)),
            _ => None,
        }));
        put!(
            self.out,
            "DEVICE void run_tile(const Operands &all, const Tile &tile) {{"
        );
        let phases = main.split(|index| ends.iter().any(|end| end.0 == *index));
        for (phase, body) in phases.enumerate() {
            self.write_phase(phase, body, ends.get(phase).copied());
        }
        put!(
            self.out,
            "}}\nDEVICE void carry_pass(const Operands &all, const Schedule &plan, U64 job) {{"
        );
        for phase in 0..ends.len() {
            put!(
                self.out,
                "  if (plan.pass == {phase}) carry<Reducer{phase}>(all, plan, job);"
            );
        }
        put!(self.out, "}}");
        Ok(())
    }

    fn is_fixed(&self, slot: u16) -> bool {
        let (_, layout) = self.program.operands[usize::from(slot)];
        self.program.layouts[usize::from(layout)] == Step::Fixed
    }

    /// `end` is the collective after `body`, and its index.
    fn write_phase(&mut self, phase: usize, body: &[usize], end: Option<(usize, Collective)>) {
        let (mut stores, mut keeps, mut earlier) = (String::new(), String::new(), BTreeSet::new());
        for &index in body {
            let node @ &Node { op, ty, .. } = &self.nodes[index];
            earlier.extend(node.arguments().filter(|&it| it < body[0]));
            if end.is_some_and(|(end, _)| self.last_use[index] > end) {
                put!(self.out, "  {} kept{index}[ELEMENTS];", self.type_of(index));
                put!(keeps, "    kept{index}[element] = v{index};");
            }
            let (Op::Load(slot) | Op::Store(slot)) = op else {
                continue;
            };
            if !self.declared.insert(slot) {
                continue;
            }
            let ((access, layout), is_fixed) = (
                self.program.operands[usize::from(slot)],
                self.is_fixed(slot),
            );
            let call = format!(
                "tile<{access:?}, {is_fixed}>(all, tile, {slot}, {layout}, operand{slot});"
            );
            put!(self.out, "  Pack<{ty:?}, WIDTH> operand{slot}[ITEMS];");
            match op {
                Op::Load(_) => put!(self.out, "  load_{call}"),
                _ => put!(stores, "  store_{call}"),
            }
        }
        if end.is_some() {
            put!(self.out, "  State{phase} states{phase}[ELEMENTS];");
        }
        self.out += "  UNROLL for (int element = 0; element < ELEMENTS; ++element) {\n";
        self.out += "    const int item = element / WIDTH, i = element % WIDTH;\n";
        self.out += "    const Bool live = i < live_in(all, tile, item), writes = live && tile.is_last_pass;\n";
        if let Some(before) = phase.checked_sub(1) {
            put!(
                self.out,
                "    const State{before} left = states{before}[element], right = total{before};"
            );
        }
        if end.is_some() {
            put!(self.out, "    State{phase} &next = states{phase}[element];");
        }
        for index in earlier {
            put!(
                self.out,
                "    {} const v{index} = kept{index}[element];",
                self.type_of(index)
            );
        }
        self.write_statements(body);
        put!(self.out, "{keeps}  }}\n{stores}");
        if let Some((_, collective)) = end {
            let (function, more, commutes) = match collective {
                Collective::Reduce => ("reduce", String::new(), true),
                Collective::Count => ("count", String::new(), true),
                Collective::Scan {
                    is_inclusive,
                    commutes,
                } => ("scan", format!(", {is_inclusive}"), commutes),
            };
            let (reducer, given) = (
                format!("Reducer{phase}"),
                format!("(all, tile, states{phase})"),
            );
            put!(
                self.out,
                "  if (SPLIT && tile.plan.pass == {phase}) return save_total<{reducer}, {commutes}>{given};"
            );
            put!(
                self.out,
                "  const auto total{phase} = {function}<{reducer}, {phase}{more}>{given};"
            );
        }
    }

    /// An output with one element for each row would otherwise get some element's value.
    fn check_row_results(&self, main: &[usize]) -> Result<()> {
        let (mut varies, mut depth, mut outermost) = (vec![false; self.nodes.len()], 0, 0);
        for &index in main {
            let node = &self.nodes[index];
            varies[index] = match node.op {
                Op::Load(slot) => !self.is_fixed(slot),
                Op::Left(_) | Op::Reserve => true,
                _ => node.arguments().any(|it| varies[it]),
            };
            match node.op {
                Op::Set => varies[usize::from(node.arguments[0])] |= varies[index],
                Op::Store(slot) if self.is_fixed(slot) && varies[index] => {
                    let message = "an output has one element for each row, but its value varies along the row";
                    return Err(Error::new(ErrorKind::ShapeMismatch, message)
                        .with_hint("reduce it, as in row.sum(x)"));
                }
                Op::Loop | Op::If if depth == 0 => outermost = index,
                // If anything in a loop or branch varies, then so may all that it sets.
                Op::End if depth == 1 && varies[outermost..index].contains(&true) => {
                    let sets = self.nodes[outermost..index]
                        .iter()
                        .filter(|it| it.op == Op::Set);
                    sets.for_each(|set| varies[usize::from(set.arguments[0])] = true);
                }
                _ => {}
            }
            depth += i32::from(node.op.opens_region()) - i32::from(node.op == Op::End);
        }
        Ok(())
    }
}
