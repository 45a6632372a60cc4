//! Several symbolic values that travel together: a loop's state, or a reducer's.

use super::scalar::{Type, Words};
use super::tape::Value;
use super::{Expr, Number, Scalar};

/// An [`Expr`], `()`, or a tuple or an array of `Values`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a symbolic value, or a tuple or an array of them",
    note = "turn a plain number into one with `Expr::from`"
)]
pub trait Values: Copy + sealed::Values {
    /// The same arrangement, with host values in place of symbolic ones.
    type Host: IntoValues<Values = Self>;

    #[doc(hidden)]
    fn read(words: &mut impl FnMut(Type) -> Words) -> Self::Host;
}

/// [`Values`] in which plain numbers may stand for any of the [`Expr`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number or a symbolic value, or a tuple or an array of them"
)]
pub trait IntoValues {
    /// The same arrangement, all symbolic.
    type Values: Values;

    /// Makes each plain number an argument of the kernel.
    fn into_values(self) -> Self::Values;
}

/// [`Values`] that are all [`Number`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be added up",
    note = "cast it to a number first, as in `x.cast::<u32>()`"
)]
pub trait Numbers: Values {}

/// Keeps other crates from calling the methods that could give a value the wrong type.
#[derive(Clone, Copy, Debug)]
pub struct Seal(());

pub(super) const SEAL: Seal = Seal(());

pub(super) mod sealed {
    use super::{Seal, Type, Value};

    pub trait Values: Copy {
        /// `field` makes a value of the type that it is given.
        fn build(seal: Seal, field: &mut impl FnMut(Type) -> Value) -> Self;
        fn zip_fields(
            self,
            seal: Seal,
            other: Self,
            field: &mut impl FnMut(Value, Value) -> Value,
        ) -> Self;

        #[inline]
        fn map_fields(self, seal: Seal, mut field: impl FnMut(Value) -> Value) -> Self {
            self.zip_fields(seal, self, &mut |value, _| field(value))
        }
    }
}

impl<T: Scalar> Values for Expr<T> {
    type Host = T;

    fn read(words: &mut impl FnMut(Type) -> Words) -> T {
        T::from_words(words(T::TYPE))
    }
}

impl<T: Scalar> sealed::Values for Expr<T> {
    #[inline]
    fn build(_: Seal, field: &mut impl FnMut(Type) -> Value) -> Self {
        Self::wrap(field(T::TYPE))
    }

    #[inline]
    fn zip_fields(
        self,
        _: Seal,
        other: Self,
        field: &mut impl FnMut(Value, Value) -> Value,
    ) -> Self {
        Self::wrap(field(self.value, other.value))
    }
}

impl<T: Number> Numbers for Expr<T> {}

impl<T: Scalar> IntoValues for T {
    type Values = Expr<T>;

    fn into_values(self) -> Expr<T> {
        self.into()
    }
}

impl<T: Scalar> IntoValues for Expr<T> {
    type Values = Self;

    fn into_values(self) -> Self {
        self
    }
}

impl<A: Values, const K: usize> Values for [A; K] {
    type Host = [A::Host; K];

    fn read(words: &mut impl FnMut(Type) -> Words) -> Self::Host {
        std::array::from_fn(|_| A::read(words))
    }
}

impl<A: sealed::Values, const K: usize> sealed::Values for [A; K] {
    fn build(seal: Seal, field: &mut impl FnMut(Type) -> Value) -> Self {
        std::array::from_fn(|_| A::build(seal, field))
    }

    fn zip_fields(
        self,
        seal: Seal,
        other: Self,
        field: &mut impl FnMut(Value, Value) -> Value,
    ) -> Self {
        std::array::from_fn(|at| self[at].zip_fields(seal, other[at], field))
    }
}

impl<A: Numbers, const K: usize> Numbers for [A; K] {}

impl<A: IntoValues, const K: usize> IntoValues for [A; K] {
    type Values = [A::Values; K];

    fn into_values(self) -> Self::Values {
        self.map(A::into_values)
    }
}

/// Calls a macro with the parameters and the fields of each tuple.
macro_rules! for_tuples {
    ($apply:ident) => {
        $apply!(A 0, B 1);
        $apply!(A 0, B 1, C 2);
        $apply!(A 0, B 1, C 2, D 3);
        $apply!(A 0, B 1, C 2, D 3, E 4);
        $apply!(A 0, B 1, C 2, D 3, E 4, F 5);
        $apply!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $apply!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}

pub(super) use for_tuples;

macro_rules! tuple {
    ($($part:ident $field:tt),*) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        const _: () = {
            impl<$($part: Values),*> Values for ($($part,)*) {
                type Host = ($($part::Host,)*);

                fn read(words: &mut impl FnMut(Type) -> Words) -> Self::Host {
                    ($($part::read(words),)*)
                }
            }

            impl<$($part: sealed::Values),*> sealed::Values for ($($part,)*) {
                fn build(seal: Seal, field: &mut impl FnMut(Type) -> Value) -> Self {
                    ($($part::build(seal, field),)*)
                }

                fn zip_fields(self, seal: Seal, other: Self, field: &mut impl FnMut(Value, Value) -> Value) -> Self {
                    ($(self.$field.zip_fields(seal, other.$field, field),)*)
                }
            }

            impl<$($part: Numbers),*> Numbers for ($($part,)*) {}

            impl<$($part: IntoValues),*> IntoValues for ($($part,)*) {
                type Values = ($($part::Values,)*);

                fn into_values(self) -> Self::Values {
                    ($(self.$field.into_values(),)*)
                }
            }
        };
    };
}

tuple!();
for_tuples!(tuple);
