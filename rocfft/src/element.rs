//! How the numbers of a signal or spectrum are stored.

use std::marker::PhantomData;

use hip::element::Ieee;
use hip::interop::Type;
use hip::{Complex, Complex32, Element, Result, TensorView, TensorViewMut, f16};

pub(crate) mod sealed {
    use super::{Element, Planes, Real, Result, TensorView, TensorViewMut};

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Kind {
        Real,
        Interleaved,
        Planar,
    }

    pub trait Sealed {
        const KIND: Kind;
        const PRECISION: super::Type;
    }

    /// The element of an operand's arrays: a real or a complex number.
    pub trait Stored: Element {
        type Part: Real;
        /// The same kind of number in single precision.
        type Single: Stored<Part = f32>;

        /// The real parts, and the imaginary parts if there are any.
        fn parts<const N: usize>(
            planes: Planes<TensorView<'_, Self, N>>,
        ) -> Result<Planes<TensorView<'_, Self::Part, N>>>;

        fn parts_mut<const N: usize>(
            planes: Planes<TensorViewMut<'_, Self, N>>,
        ) -> Result<Planes<TensorViewMut<'_, Self::Part, N>>>;
    }
}

use sealed::{Kind, Sealed, Stored};

impl<T: Real> Stored for T {
    type Part = T;
    type Single = f32;

    fn parts<const N: usize>(
        planes: Planes<TensorView<'_, T, N>>,
    ) -> Result<Planes<TensorView<'_, T, N>>> {
        Ok(planes)
    }

    fn parts_mut<const N: usize>(
        planes: Planes<TensorViewMut<'_, T, N>>,
    ) -> Result<Planes<TensorViewMut<'_, T, N>>> {
        Ok(planes)
    }
}

impl<T: Real> Stored for Complex<T> {
    type Part = T;
    type Single = Complex32;

    fn parts<const N: usize>(
        [array, _]: Planes<TensorView<'_, Self, N>>,
    ) -> Result<Planes<TensorView<'_, T, N>>> {
        array.map_or(Ok([None, None]), |it| Ok(it.split_complex()?.map(Some)))
    }

    fn parts_mut<const N: usize>(
        [array, _]: Planes<TensorViewMut<'_, Self, N>>,
    ) -> Result<Planes<TensorViewMut<'_, T, N>>> {
        array.map_or(Ok([None, None]), |it| Ok(it.split_complex()?.map(Some)))
    }
}

/// An operand's array, and a second one if it is planar.
pub(crate) type Planes<V> = [Option<V>; 2];

/// A precision: [`f16`](struct@f16), `f32` or `f64`.
// Only a trait of this crate lets `Format` be implemented for both `T` and `Complex<T>`.
pub trait Real: Ieee {}

impl Real for f16 {}
impl Real for f32 {}
impl Real for f64 {}

/// The format of complex numbers whose real and imaginary parts lie in two arrays of `T`.
///
/// An operand is a pair of views with the same strides: `[re.view(), im.view()]`.
#[derive(Debug)]
pub struct Planar<T>(PhantomData<T>);

/// How an operand is stored: as a [`Real`] type `T`, as `Complex<T>`, or as [`Planar<T>`].
pub trait Format: Sealed {
    /// The precision.
    type Real: Real;
    /// The element of its arrays.
    type Element: Element + Stored;
    /// What an in-place transform pairs it with: `Complex<T>` for a real `T`, otherwise itself.
    type Spectrum: ComplexFormat<Real = Self::Real>;
    /// An operand that is read: a view, or two for planar data.
    type View<'a, const N: usize>;
    /// An operand that is written.
    type ViewMut<'a, const N: usize>;

    #[doc(hidden)]
    fn planes<'a, const N: usize>(
        view: Self::View<'a, N>,
    ) -> Planes<TensorView<'a, Self::Element, N>>;

    #[doc(hidden)]
    fn planes_mut<'a, const N: usize>(
        view: Self::ViewMut<'a, N>,
    ) -> Planes<TensorViewMut<'a, Self::Element, N>>;
}

/// A format that can hold a spectrum: `Complex<T>` or [`Planar<T>`].
pub trait ComplexFormat: Format {}

impl<T: Real> ComplexFormat for Complex<T> {}
impl<T: Real> ComplexFormat for Planar<T> {}

macro_rules! one_array {
    ($($type:ty => $kind:ident,)*) => {$(
        impl<T: Real> Sealed for $type {
            const KIND: Kind = Kind::$kind;
            const PRECISION: Type = T::TYPE;
        }

        impl<T: Real> Format for $type {
            type Real = T;
            type Element = Self;
            type Spectrum = Complex<T>;
            type View<'a, const N: usize> = TensorView<'a, Self, N>;
            type ViewMut<'a, const N: usize> = TensorViewMut<'a, Self, N>;

            fn planes<'a, const N: usize>(
                view: Self::View<'a, N>,
            ) -> Planes<TensorView<'a, Self, N>> {
                [Some(view), None]
            }

            fn planes_mut<'a, const N: usize>(
                view: Self::ViewMut<'a, N>,
            ) -> Planes<TensorViewMut<'a, Self, N>> {
                [Some(view), None]
            }
        }
    )*};
}

one_array! {
    T => Real,
    Complex<T> => Interleaved,
}

impl<T: Real> Sealed for Planar<T> {
    const KIND: Kind = Kind::Planar;
    const PRECISION: Type = T::TYPE;
}

impl<T: Real> Format for Planar<T> {
    type Real = T;
    type Element = T;
    type Spectrum = Self;
    type View<'a, const N: usize> = [TensorView<'a, T, N>; 2];
    type ViewMut<'a, const N: usize> = [TensorViewMut<'a, T, N>; 2];

    fn planes<'a, const N: usize>(view: Self::View<'a, N>) -> Planes<TensorView<'a, T, N>> {
        view.map(Some)
    }

    fn planes_mut<'a, const N: usize>(
        view: Self::ViewMut<'a, N>,
    ) -> Planes<TensorViewMut<'a, T, N>> {
        view.map(Some)
    }
}
