//! The intermediate representation: all that a kernel's source depends on, and so the key that it
//! is cached under.
//!
//! A program is a list of nodes that says what happens to one element. A node may open a region,
//! which lasts until its [`Op::End`], and a value can be used only while its region is open.

use std::cmp::Ordering;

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
    Rsqrt,
    Sin,
    Sinh,
    Sqrt,
    Tan,
    Tanh,
    Trunc,
}

/// A function of the prelude, which its `Debug` form names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Builtin {
    Abs,
    Add,
    And,
    Clamp,
    Div,
    Equal,
    Greatest,
    Imaginary,
    Least,
    Less,
    LessOrEqual,
    MakeComplex,
    Max,
    Min,
    Mul,
    Neg,
    Not,
    Or,
    Philox,
    Real,
    Reflect,
    Rem,
    Shl,
    Shr,
    Sub,
    Symmetric,
    Wrap,
    Xor,
}

/// A region that becomes a C++ function of its own. From outside it may use only
/// [uniform](Node::is_uniform) values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Function {
    /// Yields the state of no values.
    Identity,
    /// Yields one state for two.
    Combine,
    /// Stores a result.
    Finish,
}

/// What the threads of a row do together with the states that they have just yielded. Afterwards
/// [`Op::Right`] is the state of the whole row, and [`Op::Left`] the element's own result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Collective {
    Reduce,
    Scan {
        is_inclusive: bool,
        /// Whether the order of two states is known not to matter.
        commutes: bool,
    },
    /// The exclusive sum of states that are zero or one, which takes a vote and no shuffle.
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Op {
    /// The kernel argument that starts at this 32-bit word.
    Scalar(u16),
    /// A number in the source. The node's unused arguments hold its bits.
    Literal,
    /// The number of elements in a row.
    RowLength,
    /// The current element of this operand.
    Load(u16),
    /// Sets the current element of this operand to its argument.
    Store(u16),
    /// One of the [`Program::arrays`].
    Array(u16),
    /// An array's element at an offset if a condition holds, and otherwise a default.
    Gather,
    /// If a condition holds, gives a value to an array's element at an offset, by the array's [`Use`].
    Scatter,
    /// Adds one to an array's first element atomically, and gives what that was before.
    Reserve,
    Select,
    Cast,
    /// The same bits as another type.
    Reinterpret,
    Math(Math),
    Builtin(Builtin),

    /// Declares a variable, which carries a value out of a region or to a loop's next turn.
    Variable,
    Get,
    Set,
    /// Opens a region that runs for each number from its first argument up to its second.
    Loop,
    /// Leaves the loop unless its argument is true.
    While,
    If,
    /// Opens the region that runs if the one just before it does not.
    Else,
    Function(Function),
    End,

    /// This field of a function's first state.
    Left(u8),
    /// This field of a function's second state.
    Right(u8),
    /// Makes its argument this field of the resulting state.
    Yield(u8),
    Collective(Collective),
}

impl Op {
    pub(super) fn opens_region(self) -> bool {
        matches!(self, Self::Loop | Self::If | Self::Else | Self::Function(_))
    }

    /// Whether its value depends on its arguments and the current element alone, and it does
    /// nothing else.
    pub(super) fn is_pure(self) -> bool {
        use Op::{Array, Cast, Gather, Literal, Load, Reinterpret, RowLength, Scalar, Select};
        matches!(self, Scalar(_) | Literal | RowLength | Load(_) | Array(_))
            || matches!(self, Gather | Select | Cast | Reinterpret)
            || matches!(self, Self::Math(_) | Self::Builtin(_))
    }
}

/// One step of a computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) ty: Type,
    pub(super) arity: u8,
    /// Earlier nodes.
    pub(super) arguments: [u16; 4],
}

impl Node {
    pub(super) fn arguments(&self) -> impl Iterator<Item = usize> + Clone {
        self.arguments[..self.arity.into()]
            .iter()
            .map(|&it| it.into())
    }

    /// Whether it is the same for a whole launch, given that of the earlier nodes.
    pub(super) fn is_uniform(&self, earlier: &[bool]) -> bool {
        self.op.is_pure()
            && !matches!(self.op, Op::Load(_))
            && self.arguments().all(|it| earlier[it])
    }

    /// Whether it becomes tens or hundreds of instructions.
    pub(super) fn is_large(&self) -> bool {
        use Builtin::{Div, Philox, Reflect, Rem, Symmetric, Wrap};
        use Math::{Ceil, Copysign, Floor, Fma, Rint, Round, Trunc};
        match self.op {
            Op::Math(name) => !matches!(name, Ceil | Copysign | Floor | Fma | Rint | Round | Trunc),
            Op::Builtin(name) => matches!(name, Div | Rem | Philox | Wrap | Reflect | Symmetric),
            _ => false,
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
    /// The operand is an index, which is computed and not loaded.
    Counted,
}

/// What the source knows about the strides of a layout, which operands with equal strides share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    /// They are zero along every walked axis, so one element serves a whole row.
    Fixed,
    /// The stride along the fastest axis is zero.
    Zero,
    /// It is one.
    One,
    Any,
}

/// The one thing that a launch does with an array that it indexes freely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Read,
    Add,
    Min,
    Max,
    /// Stores, of which several may meet in an element.
    Overwrite,
    /// Stores, each to an element of its own.
    Place,
}

/// An array that is read or written at computed indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Array {
    pub(super) ty: Type,
    pub(super) mode: Use,
    /// The length of a block's own copy in shared memory, or zero if it has none.
    pub(super) private: u16,
}

/// A hand-written kernel, which calls the functions that are generated from a program.
#[derive(Debug)]
pub(super) struct Driver {
    /// It tells drivers apart.
    pub(super) name: &'static str,
    /// The names that its source has for the [`Program::constants`].
    pub(super) constants: &'static [&'static str],
    pub(super) source: &'static str,
}

impl Ord for Driver {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(other.name)
    }
}

impl PartialOrd for Driver {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Driver {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Driver {}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Program {
    pub(super) nodes: Vec<Node>,
    /// The number of axes that a map walks, or that make a row.
    pub(super) rank: usize,
    /// The number of axes that tell rows apart. It is zero for a map.
    pub(super) kept: usize,
    /// The neighbouring elements that a thread takes at a time, which make a piece.
    pub(super) width: usize,
    /// The pieces that a thread of a row kernel holds. It is zero for any other kernel.
    pub(super) items: usize,
    /// The 64-bit words of scalar arguments.
    pub(super) scalars: usize,
    /// How each operand is reached, and which of the layouts it has.
    pub(super) operands: Vec<(Access, u16)>,
    pub(super) layouts: Vec<Step>,
    pub(super) arrays: Vec<Array>,
    pub(super) driver: Option<&'static Driver>,
    pub(super) constants: [u32; 12],
}
