//! How a plan's operands reach rocFFT: as they are, or as copies.

use hip::storage::{Storage, StorageMut};
use hip::{Element, Result, Stream, Strided, Tensor, TensorView, TensorViewMut};

use crate::descriptor::Executor;
use crate::element::Planes;
use crate::element::sealed::Stored;
use crate::geometry::{Direction, Layout};

/// The arrays that rocFFT's plan works on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Staging {
    /// They have the operands' own layouts.
    Direct,
    /// Packed copies of the input and the output.
    Packed,
    /// Packed copies in single precision.
    Widened,
}

/// A plan of rocFFT's, and the copies that it needs.
pub(crate) struct Route<const N: usize> {
    pub(crate) executor: Executor,
    pub(crate) direction: Direction,
    pub(crate) staging: Staging,
    /// The layouts of the input and the output that `executor` was planned for.
    pub(crate) layouts: [Layout<N>; 2],
}

impl<const N: usize> Route<N> {
    /// Whether rocFFT's plan is from one temporary copy to another.
    pub(crate) fn is_detour(&self) -> bool {
        self.staging != Staging::Direct
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.executor.stream
    }

    /// Transforms a copy of what `input` picks from `operands` into what `output` picks.
    ///
    /// # Safety
    /// Both have the planned formats and shapes, and are not empty. Without a detour, the output
    /// has the planned layout.
    pub(crate) unsafe fn run_on_copy<D, I: Stored, O: Stored>(
        &self,
        operands: &mut D,
        input: impl FnOnce(&mut D) -> Result<Planes<TensorView<'_, I, N>>>,
        output: impl FnOnce(&mut D) -> Result<Planes<TensorViewMut<'_, O, N>>>,
    ) -> Result<()> {
        let (stream, [from, to], input) = (self.stream(), &self.layouts, input(operands)?);
        // SAFETY: a copy, a conversion or rocFFT writes each temporary before anything reads it.
        // The temporaries have the planned layouts, a widened plan is for `f32`, and the rest is
        // the caller's promise.
        unsafe {
            if self.staging == Staging::Widened {
                let mut wide = temporary::<I::Single, N>(stream, from, &input)?;
                convert::<I, I::Single, N>(stream, input, unique(&mut wide))?;
                let output = output(operands)?;
                let mut result = temporary::<O::Single, N>(stream, to, &output)?;
                self.executor.run(unique(&mut wide), unique(&mut result))?;
                return convert::<O::Single, O, N>(stream, shared(&result), output);
            }
            let mut staged = temporary(stream, from, &input)?;
            copy(stream, input, unique(&mut staged))?;
            let (input, output) = (unique(&mut staged), output(operands)?);
            if self.staging == Staging::Direct {
                return self.executor.run(input, output);
            }
            let mut result = temporary(stream, to, &output)?;
            self.executor.run(input, unique(&mut result))?;
            copy(stream, shared(&result), output)
        }
    }
}

/// Allocates as many arrays with `layout` as `like` has.
///
/// # Safety
/// Their elements are written before they are read.
unsafe fn temporary<T: Element, const N: usize>(
    stream: &Stream,
    layout: &Layout<N>,
    like: &Planes<impl Sized>,
) -> Result<Planes<Tensor<T, N>>> {
    let allocate = |_| {
        // SAFETY: the caller's promise.
        let elements = unsafe { stream.uninit(layout.extent) }?;
        Tensor::with_strides(elements, layout.shape, layout.strides)
    };
    let [first, second] = like.each_ref().map(|it| it.as_ref().map(allocate));
    Ok([first.transpose()?, second.transpose()?])
}

/// Borrows each plane for reading.
pub(crate) fn shared<T: Element, const N: usize>(
    planes: &Planes<Strided<T, impl Storage, N>>,
) -> Planes<TensorView<'_, T, N>> {
    planes.each_ref().map(|it| it.as_ref().map(Into::into))
}

/// Borrows each plane for writing.
pub(crate) fn unique<T: Element, const N: usize>(
    planes: &mut Planes<Strided<T, impl StorageMut, N>>,
) -> Planes<TensorViewMut<'_, T, N>> {
    planes.each_mut().map(|it| it.as_mut().map(Into::into))
}

fn copy<T: Element, const N: usize>(
    stream: &Stream,
    from: Planes<TensorView<'_, T, N>>,
    to: Planes<TensorViewMut<'_, T, N>>,
) -> Result<()> {
    let mut pairs = from.into_iter().flatten().zip(to.into_iter().flatten());
    pairs.try_for_each(|(from, to)| stream.copy(from, to))
}

/// Copies an operand to another precision.
fn convert<A: Stored, B: Stored, const N: usize>(
    stream: &Stream,
    from: Planes<TensorView<'_, A, N>>,
    to: Planes<TensorViewMut<'_, B, N>>,
) -> Result<()> {
    match (A::parts(from)?, B::parts_mut(to)?) {
        ([Some(re), Some(im)], [Some(to_re), Some(to_im)]) => {
            stream.map([re, im], [to_re, to_im], |z| z.map(|part| part.cast()))
        }
        ([Some(from), _], [Some(to), _]) => stream.map(from, to, |x| x.cast()),
        _ => Ok(()),
    }
}
