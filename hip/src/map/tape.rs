//! Recording what a closure does with its symbolic values.
//!
//! Each thread has one [`Tape`], whose vectors are reused. Every section of every trace has its
//! own number, and a value is accepted only in the section that made it.

use std::cell::RefCell;
use std::marker::PhantomData;

use super::program::{Node, Op, Program};
use super::scalar::{Type, Words};
use super::space::{Operand, Role};
use crate::{Error, ErrorKind, Result};

const MAX_NODES: usize = 16384;
/// This many scalars, with the axes of every operand, keep a kernel's arguments below 4 KiB.
const MAX_SCALARS: usize = 192;
const MAX_OPERANDS: usize = 24;

/// A node of some section.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    section: u64,
    node: u16,
    /// A value is not `Send`, because another thread's sections have the same numbers.
    thread: PhantomData<*const ()>,
}

impl Value {
    /// No section has the number zero.
    const INVALID: Self = Self {
        section: 0,
        node: 0,
        thread: PhantomData,
    };
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    ForeignValue,
    LateIndex,
    Nodes,
    Scalars,
    Operands,
}

impl Fault {
    #[cold]
    fn explain(self) -> Error {
        let too_many = |limit: usize, what: &str| {
            let message = format_args!("a kernel may have at most {limit} {what}");
            Error::new(ErrorKind::InvalidArgument, message)
        };
        match self {
            Self::ForeignValue => Error::new(
                ErrorKind::InvalidArgument,
                "the closure uses a symbolic value that was made outside it",
            )
            .with_hint("capture plain numbers, and pass arrays as inputs"),
            Self::LateIndex => Error::new(
                ErrorKind::InvalidArgument,
                "there is no current element, and so no index, while a fold combines two values",
            )
            .with_hint("make the index a part of the values"),
            Self::Nodes => too_many(MAX_NODES, "operations").with_hint("split it into several"),
            Self::Scalars => too_many(MAX_SCALARS, "scalars")
                .with_hint("call Expr::from once for one that recurs, or gather from a table"),
            Self::Operands => too_many(MAX_OPERANDS, "arrays and indices"),
        }
    }
}

#[derive(Default)]
pub(super) struct Tape {
    pub(super) program: Program,
    pub(super) scalars: Vec<u64>,
    pub(super) operands: Vec<Operand>,
    /// The kernel's one argument.
    pub(super) words: Vec<u64>,
    open: bool,
    section: u64,
    /// Whether the section has a current element.
    visiting: bool,
    fault: Option<Fault>,
}

thread_local! {
    static TAPE: RefCell<Tape> = RefCell::default();
}

fn with_tape<R>(work: impl FnOnce(&mut Tape) -> Option<R>) -> Option<R> {
    TAPE.try_with(|tape| work(&mut *tape.try_borrow_mut().ok()?))
        .ok()?
}

/// Outside a trace this does nothing, and gives a value that every trace refuses.
fn record(step: impl FnOnce(&mut Tape) -> Result<Value, Fault>) -> Value {
    with_tape(|tape| {
        if !tape.open || tape.fault.is_some() {
            return None;
        }
        step(tape).map_err(|fault| tape.fault = Some(fault)).ok()
    })
    .unwrap_or(Value::INVALID)
}

impl Tape {
    fn push(&mut self, op: Op, ty: Type, values: &[Value]) -> Result<Value, Fault> {
        let mut arguments = [0; 4];
        for (argument, value) in arguments.iter_mut().zip(values) {
            if value.section != self.section {
                return Err(Fault::ForeignValue);
            }
            *argument = value.node;
        }
        let nodes = &mut self.program.nodes;
        if nodes.len() == MAX_NODES {
            return Err(Fault::Nodes);
        }
        let node = nodes.len() as u16;
        nodes.push(Node {
            op,
            ty,
            arity: values.len() as u8,
            arguments,
        });
        Ok(Value {
            section: self.section,
            node,
            thread: PhantomData,
        })
    }

    fn add_operand(&mut self, operand: Operand) -> Result<u8, Fault> {
        if self.operands.len() == MAX_OPERANDS {
            return Err(Fault::Operands);
        }
        self.operands.push(operand);
        Ok(self.operands.len() as u8 - 1)
    }
}

pub(super) fn push(op: Op, ty: Type, arguments: &[Value]) -> Value {
    record(|tape| tape.push(op, ty, arguments))
}

/// A host value, which becomes an argument of the kernel.
pub(super) fn scalar(ty: Type, words: Words) -> Value {
    record(|tape| {
        let (first, words) = (tape.scalars.len(), &words[..ty.size().div_ceil(8)]);
        if first + words.len() > MAX_SCALARS {
            return Err(Fault::Scalars);
        }
        words.iter().for_each(|&word| tape.scalars.push(word));
        tape.push(Op::Scalar(first as u16), ty, &[])
    })
}

/// The current element of `operand`.
pub(super) fn load(operand: Operand) -> Value {
    record(|tape| {
        if !tape.visiting {
            return Err(Fault::LateIndex);
        }
        let known = match operand.role {
            Role::Index(_) => tape
                .operands
                .iter()
                .position(|known| known.role == operand.role),
            _ => None,
        };
        let slot = match known {
            Some(slot) => slot as u8,
            None => tape.add_operand(operand)?,
        };
        tape.push(Op::Load(slot), operand.ty, &[])
    })
}

/// Sets the current element of `operand`.
pub(super) fn store(operand: Operand, value: Value) {
    record(|tape| {
        let slot = tape.add_operand(operand)?;
        tape.push(Op::Store(slot), operand.ty, &[value])
    });
}

/// This thread's open trace. Sealed methods that put memory on the tape ask for it, so that a
/// closure cannot add memory that the launch does not declare.
#[derive(Debug)]
pub struct Trace(PhantomData<*const ()>);

impl Trace {
    pub(super) fn begin() -> Result<Self> {
        let begun = with_tape(|tape| {
            (!tape.open).then(|| {
                tape.program.nodes.clear();
                tape.scalars.clear();
                tape.operands.clear();
                (tape.open, tape.visiting, tape.fault) = (true, true, None);
                tape.section += 1;
                Self(PhantomData)
            })
        });
        begun.ok_or_else(busy)
    }

    pub(super) fn next_section(&self) {
        record(|tape| {
            tape.section += 1;
            tape.visiting = false;
            tape.push(Op::Section, Type::Bool, &[])
        });
    }

    /// Hands the recording to `launch`, unless something in it was refused.
    pub(super) fn finish<R>(self, launch: impl FnOnce(&mut Tape) -> Result<R>) -> Result<R> {
        with_tape(|tape| {
            Some(match tape.fault {
                Some(fault) => Err(fault.explain()),
                None => launch(tape),
            })
        })
        .unwrap_or_else(|| Err(busy()))
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        with_tape(|tape| Some(std::mem::take(&mut tape.open)));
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
