//! Level 1 routines that make one number of a vector.

use hip::interop::{refuse_during_capture, staging_buffer};
use hip::{Result, SliceMut};

use crate::argument::Results;
use crate::defects::measure::Measure;
use crate::layout::{Items, Layout, require, routine};
use crate::level1::common_len;
use crate::signature::Dot;
use crate::{Blas, Field, Float, Number, Vectors, VectorsMut};

/// Where a routine's results go.
enum Place<'a, R> {
    Host(&'a mut R),
    Device(VectorsMut<'a, R>),
}

impl<R: Number> Place<'_, R> {
    /// Refuses a result on the host that the routine `name` cannot return.
    fn check(&self, name: &str, operands: &[Layout]) -> Result<()> {
        if let Self::Device(_) = self {
            return Ok(());
        }
        let single = operands.iter().all(|it| it.items == Items::One);
        let rule = "a batch has many results, so it needs the method that ends in _into";
        refuse_during_capture("returning a result to the host")
            .map_err(|error| error.with_hint("use the method that ends in _into"))
            .and_then(|()| require(single, rule))
            .map_err(|error| error.context(name))
    }

    fn argument(&mut self) -> Results<'_, R> {
        match self {
            Self::Host(value) => Results::host(value),
            Self::Device(values) => Results::device(values.array()),
        }
    }
}

fn to_host<R: Number>(routine: impl FnOnce(Place<'_, R>) -> Result<()>) -> Result<R> {
    let mut value = R::default();
    routine(Place::Host(&mut value)).map(|()| value)
}

fn on_device<R: Number>(results: SliceMut<'_, R>) -> Place<'_, R> {
    Place::Device(results.into())
}

fn from_one(index: i64) -> Option<usize> {
    usize::try_from(index).ok()?.checked_sub(1)
}

impl Blas {
    /// The sum of `x[i] y[i]`. This waits for the result.
    ///
    /// # Errors
    /// If the lengths differ, for a batch, or during graph capture.
    #[doc = reference!("level-1", "dot")]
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
        to_host(|out| self.product("dot", T::DOT, x.into(), y.into(), out))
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
        let results = on_device(results.into());
        self.product("dot", T::DOT, x.into(), y.into(), results)
    }

    /// The sum of `conj(x[i]) y[i]`. This waits for the result.
    ///
    /// # Errors
    /// If the lengths differ, for a batch, or during graph capture.
    #[doc = reference!("level-1", "dot")]
    #[doc(alias = "rocblas_cdotc", alias = "rocblas_dotc_ex")]
    pub fn dotc<'a, T: Float>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
    ) -> Result<T> {
        to_host(|out| self.product("dotc", T::DOTC, x.into(), y.into(), out))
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
        let results = on_device(results.into());
        self.product("dotc", T::DOTC, x.into(), y.into(), results)
    }

    /// The Euclidean norm. This waits for the result.
    ///
    /// It is right wherever the result fits its type, however large or small the squares are.
    ///
    /// # Errors
    /// If the stride is zero, for a batch, or during graph capture.
    #[doc(alias = "rocblas_snrm2", alias = "rocblas_nrm2_ex")]
    pub fn nrm2<'a, T: Float>(&self, x: impl Into<Vectors<'a, T>>) -> Result<T::Real> {
        // SAFETY: a norm has this type.
        to_host(|out| unsafe { self.measure("nrm2", Measure::Norm, x.into(), out) })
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
        // SAFETY: a norm has this type.
        unsafe { self.measure("nrm2", Measure::Norm, x.into(), on_device(results.into())) }
    }

    /// The sum of `|re| + |im|` over the elements. This waits for the result.
    ///
    /// # Errors
    /// If the stride is zero, for a batch, or during graph capture.
    #[doc = reference!("level-1", "asum")]
    #[doc(alias = "rocblas_sasum")]
    pub fn asum<'a, T: Field>(&self, x: impl Into<Vectors<'a, T>>) -> Result<T::Real> {
        to_host(|out| self.absolute_sum(x.into(), out))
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
        self.absolute_sum(x.into(), on_device(results.into()))
    }

    /// The first index at which `|re| + |im|` is largest, unless `x` is empty. If there is a NaN,
    /// it is the first NaN's, as in NumPy. This waits for the result.
    ///
    /// # Errors
    /// If the stride is zero, for a batch, or during graph capture.
    #[doc(alias = "rocblas_isamax")]
    pub fn iamax<'a, T: Field>(&self, x: impl Into<Vectors<'a, T>>) -> Result<Option<usize>> {
        to_host(|out| self.find("iamax", Measure::Largest, x.into(), out)).map(from_one)
    }

    /// Like [`Self::iamax`], into one element of `results` for each item, without waiting.
    /// These indices count **from 1**, and an empty vector gives 0.
    ///
    /// # Errors
    /// If the stride is zero, or `results` has not one element for each item.
    pub fn iamax_into<'a, T: Field>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, i64>>,
    ) -> Result<()> {
        let results = on_device(results.into());
        self.find("iamax", Measure::Largest, x.into(), results)
    }

    /// The first index at which `|re| + |im|` is smallest, unless `x` is empty. If there is a NaN,
    /// it is the first NaN's, as in NumPy. This waits for the result.
    ///
    /// # Errors
    /// If the stride is zero, for a batch, or during graph capture.
    #[doc(alias = "rocblas_isamin")]
    pub fn iamin<'a, T: Field>(&self, x: impl Into<Vectors<'a, T>>) -> Result<Option<usize>> {
        to_host(|out| self.find("iamin", Measure::Smallest, x.into(), out)).map(from_one)
    }

    /// Like [`Self::iamin`], into one element of `results` for each item, without waiting.
    /// These indices count **from 1**, and an empty vector gives 0.
    ///
    /// # Errors
    /// If the stride is zero, or `results` has not one element for each item.
    pub fn iamin_into<'a, T: Field>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        results: impl Into<SliceMut<'a, i64>>,
    ) -> Result<()> {
        let results = on_device(results.into());
        self.find("iamin", Measure::Smallest, x.into(), results)
    }

    fn product<T: Float>(
        &self,
        name: &str,
        table: Dot<T>,
        x: Vectors<'_, T>,
        y: Vectors<'_, T>,
        mut results: Place<'_, T>,
    ) -> Result<()> {
        let layouts = [x.layout, y.layout];
        results.check(name, &layouts)?;
        routine(name, &layouts, || {
            let n = common_len(&x.layout, &y.layout)?;
            let arguments = (n, x.vector()?, y.vector()?, results.argument());
            // SAFETY: both vectors have this length, and only one item has a result on the host.
            unsafe { self.run(table, arguments) }
        })
    }

    fn absolute_sum<T: Field>(
        &self,
        x: Vectors<'_, T>,
        mut results: Place<'_, T::Real>,
    ) -> Result<()> {
        results.check("asum", &[x.layout])?;
        routine("asum", &[x.layout], || {
            let arguments = (x.layout.len(), x.unordered()?, results.argument());
            // SAFETY: the length is the vector's own, and only one item has a result on the host.
            unsafe { self.run(T::ASUM, arguments) }
        })
    }

    fn find<T: Field>(
        &self,
        name: &str,
        kind: Measure,
        x: Vectors<'_, T>,
        results: Place<'_, i64>,
    ) -> Result<()> {
        // SAFETY: the callers ask for an index, and these are its types.
        unsafe { self.measure(name, kind, x, results) }
    }

    /// # Safety
    /// As for [`Self::own_measure`].
    unsafe fn measure<T: Float, R: Number>(
        &self,
        name: &str,
        kind: Measure,
        x: Vectors<'_, T>,
        results: Place<'_, R>,
    ) -> Result<()> {
        results.check(name, &[x.layout])?;
        routine(name, &[x.layout], || {
            // SAFETY: the caller's promise.
            let into = |results: VectorsMut<'_, R>| unsafe { self.own_measure(kind, x, results) };
            let value = match results {
                Place::Host(value) => value,
                Place::Device(results) => return into(results),
            };
            // SAFETY: the kernel writes it before the host reads it.
            let mut result = unsafe { staging_buffer::<R>(self.stream(), 1) }?;
            into((&mut result).into())?;
            *value = result.read()?[0];
            Ok(())
        })
    }
}
