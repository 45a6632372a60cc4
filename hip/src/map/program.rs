//! All that a kernel's source depends on, and so the key that it is cached under.

use super::scalar::Type;

/// A function of C's mathematical library, which its lower-case `Debug` form names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Math {
    Acos,
    Asin,
    Atan,
    Atan2,
    Cbrt,
    Ceil,
    Copysign,
    Cos,
    Cosh,
    Erf,
    Exp,
    Exp2,
    Expm1,
    Floor,
    Fma,
    Hypot,
    Log,
    Log10,
    Log1p,
    Log2,
    Normcdfinv,
    Pow,
    Rint,
    Round,
    Sin,
    Sinh,
    Sqrt,
    Tan,
    Tanh,
    Trunc,
}

/// A function of the prelude, which its `Debug` form names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Builtin {
    Abs,
    Add,
    And,
    Div,
    Equal,
    Imaginary,
    Less,
    LessOrEqual,
    MakeComplex,
    Max,
    Min,
    Mul,
    Neg,
    Not,
    Or,
    Real,
    Rem,
    Shl,
    Shr,
    Sub,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Op {
    /// The scalar argument that starts at this word.
    Scalar(u16),
    /// The current element of this operand.
    Load(u8),
    /// Sets the current element of this operand to its argument.
    Store(u8),
    /// The element at an address plus an offset if a condition holds, and otherwise a default.
    Gather,
    Select,
    Cast,
    Math(Math),
    Builtin(Builtin),
    /// This field of a reduction's state.
    Left(u8),
    /// This field of the state that is combined with it.
    Right(u8),
    /// Makes its argument this field of the resulting state.
    Yield(u8),
    /// Starts the next function of a reduction.
    Section,
}

/// One step of a computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) ty: Type,
    pub(super) arity: u8,
    /// Earlier nodes of the same section.
    pub(super) arguments: [u16; 4],
}

impl Node {
    pub(super) fn arguments(&self) -> &[u16] {
        &self.arguments[..self.arity.into()]
    }

    /// Whether it becomes tens or hundreds of instructions.
    pub(super) fn is_large(&self) -> bool {
        use Math::{Ceil, Copysign, Floor, Fma, Rint, Round, Trunc};
        match self.op {
            Op::Math(name) => !matches!(name, Ceil | Copysign | Floor | Fma | Rint | Round | Trunc),
            op => matches!(op, Op::Builtin(Builtin::Div | Builtin::Rem)),
        }
    }

    /// A rough measure of the compiler's work on it. Most operations become a dozen instructions,
    /// or are rewritten again and again, as integer arithmetic is.
    pub(super) fn weight(&self) -> usize {
        use Builtin::{Add, Mul, Neg, Sub};
        match (self.op, self.ty) {
            _ if self.arity == 0 => 0,
            (Op::Builtin(Add | Mul | Neg | Sub) | Op::Math(Math::Fma), Type::F32 | Type::F64) => 1,
            _ if self.is_large() => 32,
            _ => 8,
        }
    }
}

/// How a thread reaches an operand's neighbouring elements along the fastest axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    /// One by one.
    Strided,
    /// All at once: they are adjacent and aligned.
    Packed,
    /// They are all one element, because the operand is broadcast.
    Repeated,
    /// The operand is an index, which is computed and not loaded.
    Counted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Program {
    /// The number of axes that a map walks, or a reduction reduces.
    pub(super) rank: usize,
    /// The number of axes that a reduction keeps. It is zero for a map, and only then.
    pub(super) kept: usize,
    /// The elements that a thread takes at a time.
    pub(super) width: usize,
    /// The words of scalar arguments.
    pub(super) scalars: usize,
    pub(super) operands: Vec<Access>,
    /// A map has one section. A reduction has four: it turns an element into a state, makes the
    /// identity, combines two states, and stores a result.
    pub(super) nodes: Vec<Node>,
}
