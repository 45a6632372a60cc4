//! Finding an element of an array from computed indices.

use std::any::TypeId;

use super::program::{Builtin, Op, Use};
use super::scalar::Type;
use super::space::{MAX_RANK, Operand};
use super::tape::{self, Value};
use super::values::{SEAL, Seal};
use super::{Expr, Integer, IntoExpr, Scalar};

/// An index into `N` axes: an array of integers, a tuple of integers of any types, or for one axis
/// just an integer. Each may be symbolic or plain.
///
/// A `usize` that has wrapped below zero, as `index(0) - 1` does, counts as negative.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index into {N} axes",
    note = "pass an integer for each axis, as in `[i, j]` or `(i, j)`"
)]
pub trait Index<const N: usize>: Copy {
    /// Each as an `i64` or a `u64`.
    #[doc(hidden)]
    fn widen(self, seal: Seal) -> [Value; N];
}

fn widen<A: IntoExpr<Scalar: Integer>>(index: A) -> Value {
    let value = index.into_expr().value;
    match TypeId::of::<A::Scalar>() == TypeId::of::<usize>() {
        true => value.cast(Type::I64),
        false => value.cast(value.ty.widened()),
    }
}

impl<I: Integer> Index<1> for Expr<I> {
    fn widen(self, _: Seal) -> [Value; 1] {
        [widen(self)]
    }
}

impl<I: Integer> Index<1> for I {
    fn widen(self, _: Seal) -> [Value; 1] {
        [widen(self)]
    }
}

impl<A: IntoExpr<Scalar: Integer> + Copy, const N: usize> Index<N> for [A; N] {
    fn widen(self, _: Seal) -> [Value; N] {
        self.map(widen)
    }
}

macro_rules! tuple {
    ($($part:ident $field:tt),*) => {
        impl<$($part: IntoExpr<Scalar: Integer> + Copy),*> Index<{ [$($field),*].len() }> for ($($part,)*) {
            fn widen(self, _: Seal) -> [Value; [$($field),*].len()] {
                [$(widen(self.$field)),*]
            }
        }
    };
}

super::values::for_tuples!(tuple);

/// The coordinates of `index`.
pub(super) fn coordinates<const N: usize>(index: impl Index<N>) -> [Value; N] {
    index.widen(SEAL)
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    len: Expr<u64>,
    host_len: usize,
    /// There is none if it is one.
    stride: Option<Expr<u64>>,
}

/// An array on the tape, with its shape and strides.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub(super) array: Value,
    axes: [Option<Axis>; MAX_RANK],
    pub(super) len: usize,
}

impl Grid {
    pub(super) fn new(operand: Operand, mode: Use) -> Self {
        let axis = |axis: usize| {
            let stride = operand.strides[axis];
            operand.shape.get(axis).map(|&len| Axis {
                len: Expr::from(len as u64),
                host_len: len,
                stride: (stride != 1).then(|| Expr::from(stride as u64)),
            })
        };
        Self {
            array: tape::array(operand, mode),
            axes: std::array::from_fn(axis),
            len: operand.shape.iter().product(),
        }
    }

    pub(super) fn shape<const N: usize>(&self) -> [Expr<usize>; N] {
        std::array::from_fn(|at| self.axes[at].map_or_else(Expr::zero, |axis| axis.len.cast()))
    }

    /// The offset of the element at `index`, and whether there is one. A negative coordinate
    /// becomes one that is larger than any length.
    fn locate(&self, index: &[Value]) -> (Expr<u64>, Expr<bool>) {
        self.locate_by(index, |coordinate, len| {
            let coordinate = Expr::<u64>::wrap(coordinate.cast(Type::U64));
            (coordinate, Some(coordinate.lt(len)))
        })
    }

    /// `along` gives a coordinate that is below the length, or else a condition that is false. The
    /// reads and writes are in bounds because of this.
    fn locate_by(
        &self,
        index: &[Value],
        along: impl Fn(Value, Expr<u64>) -> (Expr<u64>, Option<Expr<bool>>),
    ) -> (Expr<u64>, Expr<bool>) {
        let axes = self.axes.iter().flatten();
        assert_eq!(
            axes.clone().count(),
            index.len(),
            "an index has the array's rank"
        );
        let (mut offset, mut inside) = (None, None);
        for (axis, &coordinate) in axes.zip(index) {
            // Without a check, the loads of a loop's turns can overlap.
            let (coordinate, is_inside) = match tape::is_below(coordinate, axis.host_len) {
                true => (Expr::wrap(coordinate.cast(Type::U64)), None),
                false => along(coordinate, axis.len),
            };
            let step = axis.stride.map_or(coordinate, |stride| coordinate * stride);
            offset = Some(offset.map_or(step, |sum| sum + step));
            inside = inside.into_iter().chain(is_inside).reduce(|a, b| a & b);
        }
        let has_elements = || Expr::literal(self.len > 0);
        (
            offset.unwrap_or_else(Expr::zero),
            inside.unwrap_or_else(has_elements),
        )
    }

    pub(super) fn get_or<T: Scalar>(&self, index: &[Value], default: Expr<T>) -> Expr<T> {
        let (offset, inside) = self.locate(index);
        Expr::node(
            Op::Gather,
            &[self.array, offset.value, inside.value, default.value],
        )
    }

    /// Takes each coordinate into range by `rule`. An empty array gives zero.
    pub(super) fn get_by<T: Scalar>(&self, index: &[Value], rule: Builtin) -> Expr<T> {
        if self.len == 0 {
            return self.get_or(index, Expr::zero());
        }
        let (offset, inside) = self.locate_by(index, |coordinate, len| {
            (
                Expr::node(Op::Builtin(rule), &[coordinate, len.value]),
                None,
            )
        });
        Expr::node(
            Op::Gather,
            &[
                self.array,
                offset.value,
                inside.value,
                Expr::<T>::zero().value,
            ],
        )
    }

    /// Gives `value`, of the array's type, to the element at `index`, if there is one and `wanted`
    /// is not false.
    pub(super) fn put(&self, index: &[Value], wanted: Option<Expr<bool>>, value: Value) {
        let (offset, inside) = self.locate(index);
        let inside = wanted.map_or(inside, |wanted| wanted & inside);
        tape::effect(
            Op::Scatter,
            value.ty,
            &[self.array, offset.value, inside.value, value],
        );
    }
}
