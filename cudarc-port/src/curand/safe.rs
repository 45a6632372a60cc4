//! The safe layer.

use std::sync::Arc;

use hip::SliceMut;
use hip::interop::Lock;
use rocrand::Generator;
use rocrand::engine::Philox;

use super::result::{CurandError, LogNormalFill, NormalFill, UniformFill};
use super::sys::curandGenerator_t;
use crate::driver::{CudaStream, DevicePtrMut, output};
use crate::status::WithStatus;
use crate::status::unsupported;

type Result<T = ()> = std::result::Result<T, CurandError>;

/// A Philox generator. Its numbers differ from those of cuRAND's default one, and a graph cannot
/// capture its fills.
#[derive(Debug)]
pub struct CudaRng {
    inner: Lock<Generator<Philox>>,
    stream: Arc<CudaStream>,
}

impl CudaRng {
    /// Creates a generator that fills slices on `stream`.
    pub fn new(seed: u64, stream: Arc<CudaStream>) -> Result<Self> {
        Ok(Self {
            inner: Lock::new(
                "the generator",
                Generator::new(stream.as_hip(), seed).status()?,
            ),
            stream,
        })
    }

    /// Takes over a generator of the `rocrand` crate.
    pub fn from_rocrand(generator: Generator<Philox>) -> hip::Result<Self> {
        let stream = CudaStream::from_hip(generator.stream())?;
        Ok(Self {
            inner: Lock::new("the generator", generator),
            stream,
        })
    }

    /// Lends the same generator in the `rocrand` crate.
    ///
    /// # Errors
    /// Those of `work`. Inside it, `self` is [busy](hip::ErrorKind::Busy).
    pub fn with_rocrand<R, E: From<hip::Error>>(
        &self,
        work: impl FnOnce(&mut Generator<Philox>) -> std::result::Result<R, E>,
    ) -> std::result::Result<R, E> {
        work(&mut *self.inner.lock()?)
    }

    /// Accepts any stream of the same device. The fills stay on the first stream, and are ordered
    /// with this one's use of their slices.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    pub unsafe fn set_stream(&mut self, stream: Arc<CudaStream>) -> Result {
        if stream.context() != self.stream.context() {
            return Err(unsupported("a generator cannot move to another device")).status();
        }
        Ok(())
    }

    /// Starts over with another seed.
    pub fn set_seed(&mut self, seed: u64) -> Result {
        self.inner.get_mut().set_seed(seed).status()
    }

    /// Starts over, `offset` numbers into the sequence.
    pub fn set_offset(&mut self, offset: u64) -> Result {
        self.inner.get_mut().set_offset(offset).status()
    }

    fn fill<T>(
        &self,
        slice: &mut impl DevicePtrMut<T>,
        draw: impl FnOnce(&Generator<Philox>, SliceMut<'_, u8>) -> hip::Result<()>,
    ) -> Result {
        let mut target = output(slice, &self.stream).status()?;
        draw(&*self.inner.lock().status()?, target.get_mut().status()?).status()
    }

    /// Fills `dst` with values above 0 and up to 1, or with random bits if they are integers.
    pub fn fill_with_uniform<T, Dst: DevicePtrMut<T>>(&self, dst: &mut Dst) -> Result
    where
        curandGenerator_t: UniformFill<T>,
    {
        self.fill(dst, curandGenerator_t::uniform)
    }

    /// Fills `dst` with normal values.
    pub fn fill_with_normal<T, Dst: DevicePtrMut<T>>(
        &self,
        dst: &mut Dst,
        mean: T,
        std: T,
    ) -> Result
    where
        curandGenerator_t: NormalFill<T>,
    {
        self.fill(dst, |source, bytes| {
            curandGenerator_t::normal(source, mean, std, bytes)
        })
    }

    /// Fills `dst` with values whose logarithms are normal.
    pub fn fill_with_log_normal<T, Dst: DevicePtrMut<T>>(
        &self,
        dst: &mut Dst,
        mean: T,
        std: T,
    ) -> Result
    where
        curandGenerator_t: LogNormalFill<T>,
    {
        self.fill(dst, |source, bytes| {
            curandGenerator_t::log_normal(source, mean, std, bytes)
        })
    }
}
