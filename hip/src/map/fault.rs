//! The ways in which a closure can break the language's rules or limits.

use super::scalar::Type;
use crate::{Error, ErrorKind};

pub(super) const MAX_NODES: usize = 32768;
pub(super) const MAX_OPERANDS: usize = 384;
/// The most loops and branches that can be inside one another.
pub(super) const MAX_DEPTH: usize = 64;
/// What every platform accepts as a kernel's arguments.
pub(super) const MAX_ARGUMENT_BYTES: usize = 4096;
/// The most values of eight bytes or less in a reducer's state. A block keeps one state for each
/// thread in shared memory.
pub(super) const MAX_FIELDS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    ForeignValue,
    ElementInFold,
    IndexInFold,
    ScatterInFold,
    DivergentCollective,
    Unwound,
    Count,
    NarrowSum(Type),
    Nodes,
    Depth,
    Operands,
    Arguments,
    Fields,
}

impl Fault {
    #[cold]
    pub(super) fn explain(self) -> Error {
        let invalid = |message: &str| Error::new(ErrorKind::InvalidArgument, message);
        let too_many =
            |limit: usize, what| invalid(&format!("a kernel may have at most {limit} {what}"));
        match self {
            Self::ForeignValue => invalid(
                "the closure uses a symbolic value that was made outside it, or in a loop or \
                 branch that has ended",
            )
            .with_hint("pass arrays as inputs, and return values from loops and branches"),
            Self::ElementInFold => invalid(
                "a fold uses a symbolic value that was made outside it, and that may differ between \
                 elements or rows",
            )
            .with_hint("make it a part of the values that the fold combines"),
            Self::IndexInFold => invalid(
                "there is no current element, and so no index, while a fold combines two values",
            )
            .with_hint("make the index a part of the values"),
            Self::ScatterInFold => invalid("a fold cannot scatter while it combines two values")
                .with_hint("scatter in the closure that makes the values"),
            Self::DivergentCollective => invalid(
                "a row cannot be reduced or scanned inside a loop, a branch or a fold, which \
                 some of its elements may skip",
            )
            .with_hint("do it beforehand, with `select` to leave elements out"),
            Self::Unwound => invalid("a panic left a loop, a branch or a fold unfinished"),
            Self::Count => Error::new(ErrorKind::ShapeMismatch, "the count of a list must have one element"),
            Self::NarrowSum(ty) => overflow("stays on the device, and could overflow", ty),
            Self::Nodes => too_many(MAX_NODES, "operations")
                .with_hint("write a long loop with `repeat` or `range`, which are not unrolled"),
            Self::Depth => too_many(MAX_DEPTH, "loops and branches inside one another")
                .with_hint("choose among many values with `select`, or gather from a table"),
            Self::Operands => too_many(MAX_OPERANDS, "arrays and indices")
                .with_hint("read one array at many places with `neighbours` or `gather`"),
            Self::Arguments => too_many(MAX_ARGUMENT_BYTES, "bytes of scalars, addresses and strides")
                .with_hint("upload the numbers and `gather` them, and read shifted views with `neighbours`"),
            Self::Fields => invalid(&format!(
                "a reducer combines from 1 to {MAX_FIELDS} values at once, and a Complex64 counts twice"
            ))
            .with_hint("give the values an axis of their own, and reduce along the others"),
        }
    }
}

pub(super) fn overflow(outcome: &str, ty: Type) -> Error {
    let ty = format!("{ty:?}").to_lowercase();
    Error::new(ErrorKind::Overflow, format_args!("the sum {outcome} {ty}"))
        .with_hint("add in a wider type, as in reduce(Sum, &x, |x| x.cast::<i64>())")
}
