//! Recording what a closure does with its symbolic values.
//!
//! Each thread has one [`Tape`], whose vectors are reused. Every region of every trace has its own
//! number, and a value is accepted only while the region that made it is open.

use std::cell::RefCell;
use std::marker::PhantomData;

use super::fault::{Fault, MAX_DEPTH, MAX_NODES, MAX_OPERANDS};
use super::program::{Array, Node, Op, Program, Use};
use super::scalar::{Type, Words};
use super::space::{Operand, Role, Shape, common_shape};
use crate::{Error, ErrorKind, Result};

/// A node of some region.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// No region has the number zero, which marks a value that was refused.
    region: u64,
    node: u16,
    pub(super) ty: Type,
    /// A value is not `Send`, because another thread's regions have the same numbers.
    thread: PhantomData<*const ()>,
}

impl Value {
    #[inline]
    fn new(region: u64, node: usize, ty: Type) -> Self {
        Self {
            region,
            node: node as u16,
            ty,
            thread: PhantomData,
        }
    }

    /// A value that every trace refuses.
    pub(super) fn refused(ty: Type) -> Self {
        Self::new(0, 0, ty)
    }

    /// Its value as a `ty`. Both types are complex, or neither is.
    #[inline]
    pub(super) fn cast(self, ty: Type) -> Self {
        match self.ty == ty {
            true => self,
            false => push(Op::Cast, ty, &[self]),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Region {
    number: u64,
    /// The number of the function's region that it lies in, or zero.
    function: u64,
}

/// What a launch needs to know about its program, to share the work out.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    /// Whether a thread must take one element at a time. A vote needs that, a loop gains more threads
    /// by it, and a scatter then writes neighbouring elements from neighbouring threads.
    pub(super) single: bool,
    /// The bytes of the largest state of a reducer.
    pub(super) state: usize,
    /// About the bytes that an element's scanned states take.
    pub(super) scanned: usize,
    /// How often a row is reduced or scanned.
    pub(super) collectives: usize,
}

#[derive(Default)]
pub(super) struct Tape {
    pub(super) program: Program,
    pub(super) scalars: Vec<u32>,
    pub(super) operands: Vec<Operand>,
    /// Where each of the program's arrays is.
    pub(super) arrays: Vec<Operand>,
    pub(super) needs: Needs,
    /// The kernel's one argument.
    pub(super) words: Vec<u64>,
    /// Room to sort the scalars' nodes in.
    pub(super) order: Vec<([u32; 4], usize)>,
    /// Which of the first nodes are uniform. It is filled when a function asks.
    uniform: Vec<bool>,
    /// The node of each open loop, and what its numbers stay below.
    limits: Vec<(u16, usize)>,
    is_open: bool,
    regions: u64,
    current: Region,
    enclosing: Vec<Region>,
    fault: Option<Fault>,
}

thread_local! {
    static TAPE: RefCell<Tape> = RefCell::default();
}

fn with_tape<R>(work: impl FnOnce(&mut Tape) -> Option<R>) -> Option<R> {
    TAPE.try_with(|tape| work(&mut *tape.try_borrow_mut().ok()?))
        .ok()?
}

/// Outside a trace, or after a fault, this does nothing.
pub(super) fn record<R>(step: impl FnOnce(&mut Tape) -> Result<R, Fault>) -> Option<R> {
    with_tape(|tape| {
        if !tape.is_open || tape.fault.is_some() {
            return None;
        }
        step(tape).map_err(|fault| tape.fault = Some(fault)).ok()
    })
}

fn value(ty: Type, step: impl FnOnce(&mut Tape) -> Result<Value, Fault>) -> Value {
    record(step).unwrap_or(Value::refused(ty))
}

impl Tape {
    /// Checks that the current region may use `value`, which another region made.
    fn check_visible(&mut self, value: Value) -> Result<(), Fault> {
        let region = self.enclosing.iter().find(|it| it.number == value.region);
        if region.ok_or(Fault::ForeignValue)?.function == self.current.function {
            return Ok(());
        }
        for node in &self.program.nodes[self.uniform.len()..] {
            self.uniform.push(node.is_uniform(&self.uniform));
        }
        let is_uniform = self.uniform[usize::from(value.node)];
        is_uniform.then_some(()).ok_or(Fault::ElementInFold)
    }

    fn push(&mut self, op: Op, ty: Type, values: &[Value]) -> Result<Value, Fault> {
        let mut arguments = [0; 4];
        for (argument, &value) in arguments.iter_mut().zip(values) {
            if value.region != self.current.number {
                self.check_visible(value)?;
            }
            *argument = value.node;
        }
        self.append(op, ty, values.len(), arguments)
    }

    #[inline]
    fn append(
        &mut self,
        op: Op,
        ty: Type,
        arity: usize,
        arguments: [u16; 4],
    ) -> Result<Value, Fault> {
        let index = self.program.nodes.len();
        if index == MAX_NODES {
            return Err(Fault::Nodes);
        }
        self.program.nodes.push(Node {
            op,
            ty,
            arity: arity as u8,
            arguments,
        });
        Ok(Value::new(self.current.number, index, ty))
    }

    /// A number that the integer at `node` is known to be below. It is not negative then.
    fn limit(&self, node: u16) -> Option<usize> {
        let &Node {
            op, ty, arguments, ..
        } = self.program.nodes.get(usize::from(node))?;
        match op {
            Op::Loop => self.limits.iter().rfind(|it| it.0 == node).map(|it| it.1),
            Op::Cast if matches!(ty, Type::I64 | Type::U64) => self.limit(arguments[0]),
            // A larger one could be negative in eight bits.
            Op::Scalar(first) if ty.is_integer() => {
                let words = &self.scalars[first.into()..][..ty.size().div_ceil(4)];
                let is_small = words[0] < 128 && words[1..].iter().all(|&word| word == 0);
                is_small.then(|| words[0] as usize + 1)
            }
            _ => None,
        }
    }

    fn check_operands(&self) -> Result<(), Fault> {
        let count = self.operands.len() + self.arrays.len();
        (count < MAX_OPERANDS).then_some(()).ok_or(Fault::Operands)
    }

    fn add_operand(&mut self, operand: Operand) -> Result<u16, Fault> {
        self.check_operands()?;
        self.operands.push(operand);
        Ok(self.operands.len() as u16 - 1)
    }

    /// Refuses what every thread of a row must reach, anywhere that some may not.
    pub(super) fn require_top_level(&self) -> Result<(), Fault> {
        let is_top = self.enclosing.is_empty();
        is_top.then_some(()).ok_or(Fault::DivergentCollective)
    }

    fn open(&mut self, op: Op, ty: Type, arguments: &[Value]) -> Result<Value, Fault> {
        let head = self.push(op, ty, arguments)?;
        if self.enclosing.len() == MAX_DEPTH {
            return Err(Fault::Depth);
        }
        self.needs.single |= op == Op::Loop;
        self.enclosing.push(self.current);
        self.regions += 1;
        self.current.number = self.regions;
        if let Op::Function(_) = op {
            self.current.function = self.regions;
        }
        Ok(Value::new(self.regions, head.node.into(), ty))
    }

    fn close(&mut self, head: Value) -> Result<Value, Fault> {
        let is_innermost = self.current.number == head.region;
        self.current = (self.enclosing.pop_if(|_| is_innermost)).ok_or(Fault::Unwound)?;
        self.limits.pop_if(|it| it.0 == head.node);
        self.push(Op::End, Type::Bool, &[])
    }
}

pub(super) fn push(op: Op, ty: Type, arguments: &[Value]) -> Value {
    value(ty, |tape| tape.push(op, ty, arguments))
}

/// A node that writes to an array.
pub(super) fn effect(op: Op, ty: Type, arguments: &[Value]) -> Value {
    value(ty, |tape| match tape.current.function {
        0 => tape.push(op, ty, arguments),
        _ => Err(Fault::ScatterInFold),
    })
}

/// Records `body` in the region that `op` opens. It gets the value of `op` itself.
pub(super) fn region<R>(op: Op, ty: Type, arguments: &[Value], body: impl FnOnce(Value) -> R) -> R {
    let head = value(ty, |tape| tape.open(op, ty, arguments));
    let result = body(head);
    record(|tape| tape.close(head));
    result
}

/// Notes that the loop whose value is `number` counts only from zero up to `limit`.
pub(super) fn note_limit(number: Value, limit: usize) {
    record(|tape| {
        tape.limits.push((number.node, limit));
        Ok(())
    });
}

/// Whether the host knows that `index` is from zero up to `len`, so that it needs no check. This
/// looks only inside loops, so that elsewhere a new number never makes a new kernel.
pub(super) fn is_below(index: Value, len: usize) -> bool {
    let limit = record(|tape| Ok((!tape.limits.is_empty()).then(|| tape.limit(index.node))));
    limit.flatten().flatten().is_some_and(|limit| limit <= len)
}

/// A host value, which becomes an argument of the kernel.
pub(super) fn scalar(ty: Type, words: Words) -> Value {
    value(ty, |tape| {
        let first = u16::try_from(tape.scalars.len()).map_err(|_| Fault::Arguments)?;
        let words: [u32; 4] = bytemuck::cast(words);
        (words.iter().take(ty.size().div_ceil(4))).for_each(|&word| tape.scalars.push(word));
        tape.append(Op::Scalar(first), ty, 0, [0; 4])
    })
}

/// A host value, which becomes a part of the kernel's source.
pub(super) fn literal(ty: Type, bits: u64) -> Value {
    value(ty, |tape| {
        tape.append(Op::Literal, ty, 0, bytemuck::cast(bits))
    })
}

/// The current element of `operand`.
pub(super) fn load(operand: Operand) -> Value {
    value(operand.ty, |tape| {
        if tape.current.function != 0 {
            return Err(Fault::IndexInFold);
        }
        let known = match operand.role {
            Role::Index(_) | Role::Position => {
                (tape.operands.iter()).position(|known| known.role == operand.role)
            }
            _ => None,
        };
        let slot = match known {
            Some(slot) => slot as u16,
            None => tape.add_operand(operand)?,
        };
        tape.append(Op::Load(slot), operand.ty, 0, [0; 4])
    })
}

/// Sets the current element of `operand`.
pub(super) fn store(operand: Operand, value: Value) {
    record(|tape| {
        let slot = tape.add_operand(operand)?;
        tape.push(Op::Store(slot), operand.ty, &[value])
    });
}

/// All of `operand`, for [`Op::Gather`], [`Op::Scatter`] or [`Op::Reserve`].
pub(super) fn array(operand: Operand, mode: Use) -> Value {
    let ty = operand.ty;
    value(ty, |tape| {
        tape.check_operands()?;
        tape.needs.single |= matches!(mode, Use::Overwrite | Use::Place);
        tape.arrays.push(operand);
        tape.program.arrays.push(Array {
            ty,
            mode,
            private: 0,
        });
        tape.append(Op::Array(tape.arrays.len() as u16 - 1), ty, 0, [0; 4])
    })
}

/// This thread's open trace. Sealed methods that put memory on the tape ask for it, so that a
/// closure cannot add memory that the launch does not declare.
#[derive(Debug)]
pub struct Trace(PhantomData<*const ()>);

impl Trace {
    pub(super) fn begin() -> Result<Self> {
        let begun = with_tape(|tape| {
            (!tape.is_open).then(|| {
                tape.program.nodes.clear();
                tape.program.arrays.clear();
                tape.scalars.clear();
                tape.operands.clear();
                tape.arrays.clear();
                tape.uniform.clear();
                tape.limits.clear();
                tape.enclosing.clear();
                tape.regions += 1;
                (tape.current.number, tape.current.function) = (tape.regions, 0);
                (tape.is_open, tape.needs, tape.fault) = (true, Needs::default(), None);
                Self(PhantomData)
            })
        });
        begun.ok_or_else(busy)
    }

    /// Lends `work` the recording so far, unless something in it was refused.
    pub(super) fn inspect<R>(&self, work: impl FnOnce(&mut Tape) -> Result<R>) -> Result<R> {
        with_tape(|tape| {
            Some(match tape.fault {
                Some(fault) => Err(fault.explain()),
                None if !tape.enclosing.is_empty() => Err(Fault::Unwound.explain()),
                None => work(tape),
            })
        })
        .unwrap_or_else(|| Err(busy()))
    }

    /// The shape that the inputs so far broadcast to.
    pub(super) fn shape(&self) -> Result<Shape> {
        self.inspect(|tape| common_shape(&tape.operands))
    }

    /// Hands the whole recording to `launch`, and ends the trace.
    pub(super) fn finish<R>(self, launch: impl FnOnce(&mut Tape) -> Result<R>) -> Result<R> {
        self.inspect(launch)
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        with_tape(|tape| Some(std::mem::take(&mut tape.is_open)));
    }
}

#[cold]
fn busy() -> Error {
    Error::new(
        ErrorKind::Busy,
        "a map or reduction cannot start inside the closure of another, or while its thread exits",
    )
    .with_hint("compute the inner result first")
}
