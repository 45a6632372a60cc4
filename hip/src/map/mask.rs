//! Arrays of `bool`.

use super::fresh::NewArrays;
use super::operands::sealed::Declare;
use super::space::Operand;
use super::tape::{Trace, Value};
use super::values::Seal;
use super::{Expr, Inputs, Outputs, Ranked};
use crate::storage::{Owned, Storage, StorageMut};
use crate::work::Submission;
use crate::{Order, Result, Stream, Strided, Tensor};

/// An array of `bool` with `N` axes, which kernels read and write as `Expr<bool>`.
///
/// Device memory may hold any bits, so it is an array of bytes, and any but zero is true. It
/// converts from any array or view of `u8`, and [`bytes`](Self::bytes) gives that back.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let mut x = stream.upload(&[3, -1, 4])?;
/// let is_negative = stream.map_new(&x, |x| x.lt(0))?;
/// assert_eq!(is_negative.download(&stream)?, [false, true, false]);
/// stream.update(&is_negative, &mut x, |is_negative, x| is_negative.select(0, x))?;
/// assert_eq!(stream.download(&x)?, [3, 0, 4]);
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[doc(alias = "bool")]
pub struct Mask<const N: usize, S: Storage = Owned>(Strided<u8, S, N>);

impl<const N: usize> Mask<N> {
    /// Allocates one that is all false.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros(stream: &Stream, shape: [usize; N]) -> Result<Self> {
        Tensor::zeros_with_order(stream, shape, Order::RowMajor).map(Self)
    }

    /// Uploads `values`, which are in row-major order.
    ///
    /// # Errors
    /// If the shape has another number of elements, or memory runs out.
    pub fn from_slice(stream: &Stream, shape: [usize; N], values: &[bool]) -> Result<Self> {
        Tensor::from_slice(stream, shape, bytemuck::cast_slice(values)).map(Self)
    }
}

impl<const N: usize, S: Storage> Mask<N, S> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.0.shape()
    }

    /// The bytes underneath, for a view of a part, a copy, or a [`gather`](super::gather).
    pub fn bytes(&self) -> &Strided<u8, S, N> {
        &self.0
    }

    /// The same, mutably.
    pub fn bytes_mut(&mut self) -> &mut Strided<u8, S, N> {
        &mut self.0
    }

    /// Waits for its values, and gives them in row-major order.
    ///
    /// # Errors
    /// As for [`Stream::download`].
    pub fn download(&self, stream: &Stream) -> Result<Vec<bool>> {
        Ok(stream
            .download(&self.0)?
            .into_iter()
            .map(|byte| byte != 0)
            .collect())
    }
}

impl<const N: usize, S: Storage> From<Strided<u8, S, N>> for Mask<N, S> {
    fn from(bytes: Strided<u8, S, N>) -> Self {
        Self(bytes)
    }
}

impl<const N: usize, S: Storage> Declare for &Mask<N, S> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        Declare::declare(&&self.0, work)
    }
}

impl<const N: usize, S: Storage> Inputs for &Mask<N, S> {
    type Values = Expr<bool>;

    fn load(&self, trace: &Trace) -> Expr<bool> {
        Inputs::load(&&self.0, trace).ne(Expr::zero())
    }
}

impl<const N: usize, S: Storage> Ranked<N> for &Mask<N, S> {}

impl<const N: usize, S: StorageMut> Declare for &mut Mask<N, S> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        super::declare((&self.0).into(), crate::order::Mode::Write, work)
    }
}

impl<const N: usize, S: StorageMut> Outputs for &mut Mask<N, S> {
    type Values = Expr<bool>;

    fn load(&self, trace: &Trace) -> Expr<bool> {
        Inputs::load(&&**self, trace)
    }

    fn pair(&self, _: &Trace, values: Expr<bool>, each: &mut impl FnMut(Operand, Value)) {
        let bytes = Operand::array::<u8, N>((&self.0).into(), super::space::Role::Output);
        each(bytes, values.cast::<u8>().value);
    }
}

/// Only new arrays are declared by value.
impl<const N: usize> Declare for Mask<N> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        Declare::declare(&self.0, work)
    }
}

impl<const N: usize> NewArrays<N> for Expr<bool> {
    type Arrays = Mask<N>;

    unsafe fn uninit(seal: Seal, stream: &Stream, shape: [usize; N]) -> Result<Mask<N>> {
        // SAFETY: the caller's promise.
        unsafe { Expr::<u8>::uninit(seal, stream, shape) }.map(Mask)
    }

    fn store(self, trace: &Trace, mask: &mut Mask<N>) {
        Outputs::store(&mask, trace, self);
    }
}
