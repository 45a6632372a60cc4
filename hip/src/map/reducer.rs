//! The ways to combine many values into one.

use std::fmt;

use super::scalar::{Type, Words};
use super::space::{Operand, Role};
use super::tape::{self, Trace, Value};
use super::{Expr, Number, Ordered, Scalar};

/// An [`Expr`], or a tuple of up to four.
pub trait Values: Copy + sealed::Values {
    /// The same tuple, with host values in place of symbolic ones.
    type Host;

    #[doc(hidden)]
    fn from_host(host: Self::Host) -> Self;

    #[doc(hidden)]
    fn read(words: &[Words; MAX_FIELDS]) -> Self::Host;
}

pub(super) const MAX_FIELDS: usize = 4;

/// How to combine values `V`: [`Sum`], [`Min`], [`Max`], [`ArgMin`], [`ArgMax`] or a [`Fold`].
pub trait Reducer<V>: sealed::Reducer<V> {
    /// The result: an [`Expr`], or a tuple of them.
    type Output: Values;

    #[doc(hidden)]
    fn finish(state: Self::State) -> Self::Output;
}

pub(super) mod sealed {
    use super::{Trace, Type, Value};

    pub trait Values {
        /// `field` makes a value of the type that it is given.
        fn build(trace: &Trace, field: impl FnMut(u8, Type) -> Value) -> Self;
        fn for_each(self, field: impl FnMut(u8, Type, Value));
    }

    pub trait Reducer<V> {
        type State: super::Values;
        const ACCEPTS_EMPTY: bool;

        fn lift(trace: &Trace, value: V) -> Self::State;
        fn identity(&self) -> Self::State;
        fn combine(self, left: Self::State, right: Self::State) -> Self::State;

        /// The integer type of the result, if the state is one integer of 64 bits that may not fit it.
        const NARROWED_TO: Option<Type> = None;
    }
}

impl<T: Scalar> Values for Expr<T> {
    type Host = T;

    fn from_host(host: T) -> Self {
        host.into()
    }

    fn read(words: &[Words; MAX_FIELDS]) -> T {
        T::from_words(words[0])
    }
}

impl<T: Scalar> sealed::Values for Expr<T> {
    fn build(_: &Trace, mut field: impl FnMut(u8, Type) -> Value) -> Self {
        Self::wrap(field(0, T::TYPE))
    }

    fn for_each(self, mut field: impl FnMut(u8, Type, Value)) {
        field(0, T::TYPE, self.value);
    }
}

macro_rules! tuples {
    ($(($($part:ident $field:tt),*))*) => {$(
        impl<$($part: Scalar),*> Values for ($(Expr<$part>,)*) {
            type Host = ($($part,)*);

            fn from_host(host: Self::Host) -> Self {
                ($(host.$field.into(),)*)
            }

            fn read(words: &[Words; MAX_FIELDS]) -> Self::Host {
                ($($part::from_words(words[$field]),)*)
            }
        }

        impl<$($part: Scalar),*> sealed::Values for ($(Expr<$part>,)*) {
            fn build(_: &Trace, mut field: impl FnMut(u8, Type) -> Value) -> Self {
                ($(Expr::wrap(field($field, $part::TYPE)),)*)
            }

            fn for_each(self, mut field: impl FnMut(u8, Type, Value)) {
                $(field($field, $part::TYPE, self.$field.value);)*
            }
        }
    )*};
}

tuples!((A 0, B 1)(A 0, B 1, C 2)(A 0, B 1, C 2, D 3));

/// The sum, which is zero for no values. The half types add up in `f32`, and integers in 64 bits.
///
/// An integer sum for the host is an `Overflow` error if it does not fit its type. One that stays on
/// the device wraps as `+` does, so there 8- and 16-bit integers are refused: cast them first.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

impl<T: Number> Reducer<Expr<T>> for Sum {
    type Output = Expr<T>;

    fn finish(total: Self::State) -> Expr<T> {
        total.convert()
    }
}

impl<T: Number> sealed::Reducer<Expr<T>> for Sum {
    type State = Expr<T::Total>;
    const ACCEPTS_EMPTY: bool = true;
    const NARROWED_TO: Option<Type> = match T::TYPE {
        Type::I8 | Type::U8 | Type::I16 | Type::U16 | Type::I32 | Type::U32 => Some(T::TYPE),
        _ => None,
    };

    fn lift(_: &Trace, value: Expr<T>) -> Self::State {
        value.convert()
    }

    fn identity(&self) -> Self::State {
        <T::Total as bytemuck::Zeroable>::zeroed().into()
    }

    fn combine(self, left: Self::State, right: Self::State) -> Self::State {
        left + right
    }
}

macro_rules! extremes {
    ($($(#[$doc:meta])* $name:ident, $(#[$place_doc:meta])* $place:ident: $beats:ident, $worst:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: Ordered> Reducer<Expr<T>> for $name {
            type Output = Expr<T>;

            fn finish(best: Expr<T>) -> Expr<T> {
                best
            }
        }

        impl<T: Ordered> sealed::Reducer<Expr<T>> for $name {
            type State = Expr<T>;
            const ACCEPTS_EMPTY: bool = false;

            fn lift(_: &Trace, value: Expr<T>) -> Expr<T> {
                value
            }

            fn identity(&self) -> Expr<T> {
                T::$worst.into()
            }

            fn combine(self, left: Expr<T>, right: Expr<T>) -> Expr<T> {
                (left.$beats(right) | left.ne(left)).select(left, right)
            }
        }

        $(#[$place_doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $place;

        impl<T: Ordered> Reducer<Expr<T>> for $place {
            type Output = Expr<usize>;

            fn finish((_, position): Self::State) -> Expr<usize> {
                position
            }
        }

        impl<T: Ordered> sealed::Reducer<Expr<T>> for $place {
            type State = Indexed<T>;
            const ACCEPTS_EMPTY: bool = false;

            fn lift(_: &Trace, value: Expr<T>) -> Indexed<T> {
                (value, Expr::wrap(tape::load(Operand::single(Role::Position, Type::U64))))
            }

            fn identity(&self) -> Indexed<T> {
                (T::$worst.into(), usize::MAX.into())
            }

            fn combine(self, left: Indexed<T>, right: Indexed<T>) -> Indexed<T> {
                choose(left, right, left.0.$beats(right.0))
            }
        }
    )*};
}

/// A value and its position.
type Indexed<T> = (Expr<T>, Expr<usize>);

/// The winner of the two: a NaN beats any number, and of equals the earlier one wins.
fn choose<T: Ordered>(left: Indexed<T>, right: Indexed<T>, left_beats: Expr<bool>) -> Indexed<T> {
    let (left_nan, right_nan) = (left.0.ne(left.0), right.0.ne(right.0));
    let tie = left.0.eq(right.0) | (left_nan & right_nan);
    let wins = tie.select(left.1.lt(right.1), left_beats | left_nan);
    (wins.select(left.0, right.0), wins.select(left.1, right.1))
}

extremes! {
    /// The smallest value, or NaN if there is one. No values are an error.
    Min,
    /// The position of the first NaN, or else of the first smallest value. No values are an error.
    ///
    /// It counts along the reduced axis, or in row-major order if all are reduced.
    ArgMin: lt, GREATEST;
    /// The largest value, or NaN if there is one. No values are an error.
    Max,
    /// The position of the first NaN, or else of the first largest value. No values are an error.
    ///
    /// It counts along the reduced axis, or in row-major order if all are reduced.
    ArgMax: gt, LEAST;
}

/// A reduction of your own, over one value or a tuple of them.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::map::{Expr, Fold};
///
/// type Range = (Expr<i32>, Expr<i32>);
/// let range = Fold::new((i32::MAX, i32::MIN), |a: Range, b| (a.0.min(b.0), a.1.max(b.1)));
/// let x = stream.upload(&[4, -2, 9])?;
/// assert_eq!(stream.reduce(range, &x, |x| (x, x))?, (-2, 9));
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct Fold<H, F> {
    identity: H,
    combine: F,
}

impl<H, F> Fold<H, F> {
    /// Combines values with `combine`, in no particular order or grouping, and with `identity`
    /// any number of times. So `combine` should be associative and commutative, and `identity`
    /// change nothing.
    pub fn new<V: Values<Host = H>>(identity: H, combine: F) -> Self
    where
        F: FnOnce(V, V) -> V,
    {
        Self { identity, combine }
    }
}

impl<V: Values<Host: Copy>, F: FnOnce(V, V) -> V> Reducer<V> for Fold<V::Host, F> {
    type Output = V;

    fn finish(state: V) -> V {
        state
    }
}

impl<V: Values<Host: Copy>, F: FnOnce(V, V) -> V> sealed::Reducer<V> for Fold<V::Host, F> {
    type State = V;
    const ACCEPTS_EMPTY: bool = true;

    fn lift(_: &Trace, value: V) -> V {
        value
    }

    fn identity(&self) -> V {
        V::from_host(self.identity)
    }

    fn combine(self, left: V, right: V) -> V {
        (self.combine)(left, right)
    }
}

impl<H: fmt::Debug, F> fmt::Debug for Fold<H, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fold")
            .field("identity", &self.identity)
            .finish_non_exhaustive()
    }
}
