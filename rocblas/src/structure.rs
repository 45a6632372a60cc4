//! Matrices of which only a part is stored or counts.

use hip::Result;
use hip::storage::{Shared, Storage};

use crate::argument::Typed;
use crate::layout::{ADJOINT, Layout, PLAIN, TRANSPOSE, require, unsuitable};
use crate::operand::Access;
use crate::sys::{rocblas_diagonal, rocblas_fill, rocblas_operation, rocblas_side};
use crate::{Matrices, Number, Operand};

/// Which side a matrix multiplies from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// As in `a b`.
    Left,
    /// As in `b a`.
    Right,
}

impl Side {
    /// The axis of `b` that the matrix meets, or of its transpose if `flip` is set.
    pub(crate) fn axis(self, flip: bool) -> usize {
        usize::from((self == Self::Right) != flip)
    }

    /// The length of the axis of `b` that the matrix meets.
    pub(crate) fn meets(self, b: &Layout) -> usize {
        b.shape[self.axis(false)]
    }

    /// The argument for this side, or for the other if the product is transposed.
    pub(crate) fn argument(self, flip: bool) -> rocblas_side {
        match (self == Self::Left) != flip {
            true => rocblas_side::rocblas_side_left,
            false => rocblas_side::rocblas_side_right,
        }
    }
}

pub(crate) fn fill(upper: bool) -> rocblas_fill {
    match upper {
        true => rocblas_fill::rocblas_fill_upper,
        false => rocblas_fill::rocblas_fill_lower,
    }
}

macro_rules! halves {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<A> {
            pub(crate) stored: A,
            pub(crate) upper: bool,
            $(pub(crate) $field: $type,)*
        }

        impl<A> $name<A> {
            /// The matrix that the upper triangle of `stored` gives. The rest is never touched.
            pub fn upper(stored: A) -> Self {
                Self { stored, upper: true, $($field: Default::default()),* }
            }

            /// The matrix that the lower triangle of `stored` gives. The rest is never touched.
            pub fn lower(stored: A) -> Self {
                Self { upper: false, ..Self::upper(stored) }
            }
        }
    )*};
}

halves! {
    /// A matrix that equals its transpose, given by one triangle of an operand.
    Symmetric {}
    /// A matrix that equals its adjoint, given by one triangle of an operand.
    ///
    /// The diagonal is taken to be real. For real elements it is the same as [`Symmetric`].
    Hermitian {}
    /// A matrix that is zero outside one triangle of an operand.
    Triangular { unit: bool, transform: Transform }
}

/// Whether a stored matrix is transposed, and whether it is conjugated.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Transform {
    pub(crate) transposed: bool,
    pub(crate) conjugate: bool,
}

impl Transform {
    fn apply<T: Number>(self, mut layout: Layout) -> Layout {
        layout.conjugate ^= self.conjugate && T::COMPLEX;
        layout.transpose_if(self.transposed)
    }

    /// The operation that does it to band or packed storage.
    pub(crate) fn operation<T: Number>(self) -> Result<rocblas_operation> {
        match (self.transposed, self.conjugate && T::COMPLEX) {
            (false, false) => Ok(PLAIN),
            (true, false) => Ok(TRANSPOSE),
            (true, true) => Ok(ADJOINT),
            (false, true) => Err(unsuitable(
                "a matrix that is transposed if it is conjugated",
            )),
        }
    }
}

macro_rules! transforms {
    ($($name:ident)*) => {$(
        impl<A> $name<A> {
            /// Its transpose.
            #[must_use]
            pub fn transpose(mut self) -> Self {
                self.transform.transposed ^= true;
                self
            }

            /// Its conjugate transpose.
            #[must_use]
            pub fn adjoint(mut self) -> Self {
                self.transform.conjugate ^= true;
                self.transpose()
            }
        }
    )*};
}

transforms!(Triangular Banded);

impl<A> Triangular<A> {
    /// Takes the diagonal to be ones, whatever is stored there.
    #[must_use]
    pub fn unit_diagonal(mut self) -> Self {
        self.unit = true;
        self
    }

    /// Takes the operand out.
    pub(crate) fn split(self) -> (A, Triangular<()>) {
        let Self {
            stored,
            upper,
            unit,
            transform,
        } = self;
        (
            stored,
            Triangular {
                stored: (),
                upper,
                unit,
                transform,
            },
        )
    }

    pub(crate) fn diagonal(&self) -> rocblas_diagonal {
        match self.unit {
            true => rocblas_diagonal::rocblas_diagonal_unit,
            false => rocblas_diagonal::rocblas_diagonal_non_unit,
        }
    }

    /// The stored triangle (upper or not), operation and leading dimension that give this matrix
    /// in full storage, or its transpose if `flip` is set.
    pub(crate) fn plan<T: Number>(
        &self,
        stored: Layout,
        flip: bool,
    ) -> Option<(bool, rocblas_operation, usize)> {
        let (operation, lead) = self
            .transform
            .apply::<T>(stored)
            .transpose_if(flip)
            .operation()?;
        let upper = self.upper ^ self.transform.transposed ^ flip ^ (operation != PLAIN);
        Some((upper, operation, lead))
    }
}

/// The operation that leaves a symmetric or Hermitian matrix as it is.
pub(crate) fn mirror<T: Number>(hermitian: bool) -> rocblas_operation {
    match hermitian && T::COMPLEX {
        true => ADJOINT,
        false => TRANSPOSE,
    }
}

/// The stored triangle and leading dimension of a matrix that `mirror` leaves as it is.
pub(crate) fn plan_half(
    a: Layout,
    upper: bool,
    mirror: rocblas_operation,
) -> Option<(bool, usize)> {
    let plain = a.lead().map(|lead| (upper, lead));
    plain.or_else(|| Some((!upper, a.lead_for(mirror)?)))
}

/// A general band matrix in LAPACK's storage: a column-major operand with one row per diagonal,
/// from the highest down, and each element in its own column.
#[derive(Clone, Copy, Debug)]
pub struct Banded<A> {
    pub(crate) stored: A,
    pub(crate) rows: usize,
    pub(crate) below: usize,
    pub(crate) transform: Transform,
}

impl<A> Banded<A> {
    /// The matrix of `rows` rows whose last `below` stored diagonals lie below the main one.
    pub fn new(stored: A, rows: usize, below: usize) -> Self {
        Self {
            stored,
            rows,
            below,
            transform: Transform::default(),
        }
    }
}

/// The diagonals of one triangle, stored as for [`Banded`]: `Symmetric::lower(Band(&diagonals))`.
#[derive(Clone, Copy, Debug)]
pub struct Band<A>(pub A);

/// One triangle's columns, end to end in a vector: `Triangular::upper(Packed(&columns))`.
///
/// An upper triangle that is packed by rows is the transpose of a lower one packed by columns.
#[derive(Clone, Copy, Debug)]
pub struct Packed<A>(pub A);

/// How a level 2 routine's square matrix may be stored: in full, as a [`Band`], or [`Packed`].
///
/// A band cannot be written.
pub trait Square<T, S>: sealed::Square<T, S> {}

impl<T, S, A: sealed::Square<T, S>> Square<T, S> for A {}

pub(crate) use sealed::Stored;

mod sealed {
    use crate::Operand;

    #[derive(Debug)]
    pub enum Stored<T, S> {
        Full(Operand<T, S, 2>),
        Band(Operand<T, S, 2>),
        Packed(Operand<T, S, 1>),
    }

    pub trait Square<T, S> {
        fn into_stored(self) -> Stored<T, S>;
    }
}

impl<T, S: Storage, A: Into<Operand<T, S, 2>>> sealed::Square<T, S> for A {
    fn into_stored(self) -> Stored<T, S> {
        Stored::Full(self.into())
    }
}

impl<'a, T, A: Into<Matrices<'a, T>>> sealed::Square<T, Shared<'a>> for Band<A> {
    fn into_stored(self) -> Stored<T, Shared<'a>> {
        Stored::Band(self.0.into())
    }
}

impl<T, S: Storage, A: Into<Operand<T, S, 1>>> sealed::Square<T, S> for Packed<A> {
    fn into_stored(self) -> Stored<T, S> {
        Stored::Packed(self.0.into())
    }
}

pub(crate) const BAND_ORDER: &str = "column-major band storage";

impl<T: Number, S: Access> Stored<T, S> {
    pub(crate) fn layout(&self) -> Layout {
        match self {
            Self::Full(a) | Self::Band(a) => a.layout,
            Self::Packed(a) => a.layout,
        }
    }

    /// Checks that it holds a matrix of order `n`.
    pub(crate) fn check_order(&self, n: usize) -> Result<()> {
        let [rows, columns] = self.layout().shape;
        match self {
            Self::Full(_) => require([rows, columns] == [n, n], "length n needs an n x n matrix"),
            Self::Band(_) => require(
                rows > 0 && columns == n,
                "length n needs a band of n columns, with a row for the main diagonal",
            ),
            Self::Packed(_) => require(
                n.checked_mul(n + 1).map(|twice| twice / 2) == Some(rows),
                "length n needs n (n + 1) / 2 packed elements",
            ),
        }
    }

    /// The matrix as an argument. `lead` is the leading dimension of full storage.
    pub(crate) fn argument(&self, lead: usize) -> Result<Typed<'_, S::Pointer<T>>> {
        match self {
            Self::Full(a) => Ok(a.matrix(lead)),
            Self::Band(a) => Ok(a.matrix(a.layout.lead().ok_or_else(|| unsuitable(BAND_ORDER))?)),
            Self::Packed(a) => a.contiguous(),
        }
    }

    /// The stored triangle of a symmetric or Hermitian matrix, and the leading dimension of full
    /// storage.
    pub(crate) fn plan_half(&self, upper: bool, hermitian: bool) -> Result<(bool, usize)> {
        let Self::Full(a) = self else {
            return Ok((upper, 0));
        };
        plan_half(a.layout, upper, mirror::<T>(hermitian)).ok_or_else(|| {
            unsuitable("contiguous columns, or contiguous rows unless it is complex and Hermitian")
        })
    }
}
