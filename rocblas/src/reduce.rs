//! Level 1 routines that make one number of a vector.

use hip::interop::refuse_during_capture;
use hip::{Result, SliceMut};

use crate::call::{Argument, extra, host, size};
use crate::element::sealed::Number as _;
use crate::layout::{Items, Layout, require, routine};
use crate::level1::common_len;
use crate::operand::bad_stride;
use crate::table::Table;
use crate::{Blas, Field, Float, Number, Vectors, VectorsMut};

/// Where a routine's results go.
enum Results<'a, R> {
    Host(&'a mut R),
    Device(VectorsMut<'a, R>),
}

impl<R: Number> Results<'_, R> {
    fn argument(&mut self, operands: &[Layout]) -> Result<Argument<'_>> {
        match self {
            Self::Host(value) => {
                refuse_during_capture("returning a result to the host")
                    .map_err(|error| error.with_hint("use the method that ends in _into"))?;
                require(
                    operands.iter().all(|it| it.items == Items::One),
                    "a batch has many results, so it needs the method that ends in _into",
                )?;
                Ok(host(*value))
            }
            Self::Device(values) => Ok(values.argument(None).into_results()),
        }
    }
}

fn to_host<R: Number>(routine: impl FnOnce(Results<'_, R>) -> Result<()>) -> Result<R> {
    let mut value = R::default();
    routine(Results::Host(&mut value)).map(|()| value)
}

fn on_device<R: Number>(results: SliceMut<'_, R>) -> Results<'_, R> {
    Results::Device(results.into())
}

fn from_one(index: i64) -> Option<usize> {
    usize::try_from(index).ok()?.checked_sub(1)
}

impl Blas {
    /// The sum of `x[i] y[i]`. This waits for the result.
    ///
    /// # Errors
    /// If the lengths differ, for a batch, or during graph capture.
    #[doc(
        alias = "rocblas_sdot",
        alias = "rocblas_cdotu",
        alias = "rocblas_dot_ex"
    )]
    pub fn dot<'a, T: Float>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
    ) -> Result<T> {
        // SAFETY: the table is for these types.
        to_host(|out| unsafe { self.product("dot", &T::DOT, x.into(), y.into(), out) })
    }

    /// Like [`Self::dot`], into one element of `results` for each item, without waiting.
    ///
    /// # Errors
    /// If the lengths differ, or `results` has not one element for each item.
    pub fn dot_into<'a, T: Float>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        // SAFETY: the table is for these types.
        unsafe {
            self.product(
                "dot",
                &T::DOT,
                x.into(),
                y.into(),
                on_device(results.into()),
            )
        }
    }

    /// The sum of `conj(x[i]) y[i]`. This waits for the result.
    ///
    /// # Errors
    /// If the lengths differ, for a batch, or during graph capture.
    #[doc(alias = "rocblas_cdotc", alias = "rocblas_dotc_ex")]
    pub fn dotc<'a, T: Float>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
    ) -> Result<T> {
        // SAFETY: the table is for these types.
        to_host(|out| unsafe { self.product("dotc", &T::DOTC, x.into(), y.into(), out) })
    }

    /// Like [`Self::dotc`], into one element of `results` for each item, without waiting.
    ///
    /// # Errors
    /// If the lengths differ, or `results` has not one element for each item.
    pub fn dotc_into<'a, T: Float>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        // SAFETY: the table is for these types.
        unsafe {
            self.product(
                "dotc",
                &T::DOTC,
                x.into(),
                y.into(),
                on_device(results.into()),
            )
        }
    }

    /// The Euclidean norm. This waits for the result.
    ///
    /// For `f16` and `bf16`, rocBLAS rounds each square to that type. That adds a relative error
    /// of about 2⁻¹² or 2⁻⁹. In `f16`, an element of 256 or more makes the norm infinite, and the
    /// square of one below 2⁻⁷ loses digits to underflow.
    ///
    /// # Errors
    /// If the stride is zero, for a batch, or during graph capture.
    #[doc(alias = "rocblas_snrm2", alias = "rocblas_nrm2_ex")]
    pub fn nrm2<'a, T: Float>(&self, x: impl Into<Vectors<'a, T>>) -> Result<T::Real> {
        // SAFETY: the table is for these types.
        to_host(|out| unsafe { self.measure("nrm2", &T::NRM2, x.into(), out) })
    }

    /// Like [`Self::nrm2`], into one element of `results` for each item, without waiting.
    ///
    /// # Errors
    /// If the stride is zero, or `results` has not one element for each item.
    pub fn nrm2_into<'a, T: Float>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, T::Real>>,
    ) -> Result<()> {
        // SAFETY: the table is for these types.
        unsafe { self.measure("nrm2", &T::NRM2, x.into(), on_device(results.into())) }
    }

    /// The sum of `|re| + |im|` over the elements. This waits for the result.
    ///
    /// # Errors
    /// If the stride is zero, for a batch, or during graph capture.
    #[doc(alias = "rocblas_sasum")]
    pub fn asum<'a, T: Field>(&self, x: impl Into<Vectors<'a, T>>) -> Result<T::Real> {
        // SAFETY: the table is for these types.
        to_host(|out| unsafe { self.measure("asum", &T::ASUM, x.into(), out) })
    }

    /// Like [`Self::asum`], into one element of `results` for each item, without waiting.
    ///
    /// # Errors
    /// If the stride is zero, or `results` has not one element for each item.
    pub fn asum_into<'a, T: Field>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, T::Real>>,
    ) -> Result<()> {
        // SAFETY: the table is for these types.
        unsafe { self.measure("asum", &T::ASUM, x.into(), on_device(results.into())) }
    }

    /// The first index at which `|re| + |im|` is largest, unless `x` is empty.
    /// This waits for the result.
    ///
    /// # Errors
    /// If the stride is negative, for a batch, or during graph capture.
    #[doc(alias = "rocblas_isamax")]
    pub fn iamax<'a, T: Field>(&self, x: impl Into<Vectors<'a, T>>) -> Result<Option<usize>> {
        // SAFETY: the table is for these types.
        to_host(|out| unsafe { self.find("iamax", &T::IAMAX, x.into(), out) }).map(from_one)
    }

    /// Like [`Self::iamax`], into one element of `results` for each item, without waiting.
    /// These indices count **from 1**, and an empty vector gives 0.
    ///
    /// # Errors
    /// If the stride is negative, or `results` has not one element for each item.
    pub fn iamax_into<'a, T: Field>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, i64>>,
    ) -> Result<()> {
        // SAFETY: the table is for these types.
        unsafe { self.find("iamax", &T::IAMAX, x.into(), on_device(results.into())) }
    }

    /// The first index at which `|re| + |im|` is smallest, unless `x` is empty.
    /// This waits for the result.
    ///
    /// # Errors
    /// If the stride is negative, for a batch, or during graph capture.
    #[doc(alias = "rocblas_isamin")]
    pub fn iamin<'a, T: Field>(&self, x: impl Into<Vectors<'a, T>>) -> Result<Option<usize>> {
        // SAFETY: the table is for these types.
        to_host(|out| unsafe { self.find("iamin", &T::IAMIN, x.into(), out) }).map(from_one)
    }

    /// Like [`Self::iamin`], into one element of `results` for each item, without waiting.
    /// These indices count **from 1**, and an empty vector gives 0.
    ///
    /// # Errors
    /// If the stride is negative, or `results` has not one element for each item.
    pub fn iamin_into<'a, T: Field>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, i64>>,
    ) -> Result<()> {
        // SAFETY: the table is for these types.
        unsafe { self.find("iamin", &T::IAMIN, x.into(), on_device(results.into())) }
    }

    /// # Safety
    /// The table is of a dot product for `T`.
    unsafe fn product<T: Float>(
        &self,
        name: &str,
        table: &Table,
        mut x: Vectors<'_, T>,
        mut y: Vectors<'_, T>,
        mut results: Results<'_, T>,
    ) -> Result<()> {
        let layouts = [x.layout, y.layout];
        let results = results
            .argument(&layouts)
            .map_err(|error| error.context(name))?;
        routine(name, &layouts, || {
            #[rustfmt::skip]
            let arguments = &mut [
                size(common_len(&x.layout, &y.layout)?), x.vector()?, y.vector()?,
                Argument::Count, results, extra(T::DATATYPE), extra(T::Factor::DATATYPE),
            ];
            // SAFETY: both vectors have this length, and only one item has a result on the host.
            unsafe { self.run(table, arguments) }
        })
    }

    /// # Safety
    /// The table is of a routine that makes an `R` of one vector of `T`.
    unsafe fn measure<T: Float, R: Number>(
        &self,
        name: &str,
        table: &Table,
        mut x: Vectors<'_, T>,
        mut results: Results<'_, R>,
    ) -> Result<()> {
        let results = results
            .argument(&[x.layout])
            .map_err(|error| error.context(name))?;
        routine(name, &[x.layout], || {
            #[rustfmt::skip]
            let arguments = &mut [
                size(x.layout.len()), x.unordered()?,
                Argument::Count, results, extra(R::DATATYPE), extra(T::Factor::DATATYPE),
            ];
            // SAFETY: the length is the vector's own, and only one item has a result on the host.
            unsafe { self.run(table, arguments) }
        })
    }

    /// # Safety
    /// The table is of a routine that finds an index in one vector of `T`.
    unsafe fn find<T: Float>(
        &self,
        name: &str,
        table: &Table,
        x: Vectors<'_, T>,
        results: Results<'_, i64>,
    ) -> Result<()> {
        if x.layout.strides[0] < 0 {
            return Err(bad_stride("a vector whose stride is positive").context(name));
        }
        // SAFETY: the caller's promise, and such a table has 64-bit results.
        unsafe { self.measure(name, table, x, results) }
    }
}
