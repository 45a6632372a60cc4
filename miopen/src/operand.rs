//! Operands in the form that a kernel needs, which may be a temporary copy.

use std::ffi::c_void;
use std::ptr;

use hip::interop::Submission;
use hip::storage::Storage;
use hip::{
    Buffer, Order, Result, Slice, SliceMut, Stream, Strided, Tensor, TensorView, TensorViewMut,
};

use crate::layout::Form;
use crate::{Dnn, Number};

/// Kernels load up to this many bytes at once.
pub(crate) const ALIGNMENT: usize = 16;

impl Dnn {
    /// Memory that a kernel of this crate writes before any reads it: `old` if that fits exactly.
    pub(crate) fn reserve(&self, old: Option<Buffer<u8>>, bytes: usize) -> Result<Buffer<u8>> {
        let fits = |it: &Buffer<u8>| it.len() == bytes && it.device() == self.stream().device();
        // SAFETY: every caller declares it as written, by a kernel that fills all that is read later.
        old.filter(fits)
            .map_or_else(|| unsafe { self.stream().uninit(bytes) }, Ok)
    }

    /// A tensor of a checked shape, to write and then read.
    pub(crate) fn temporary<T: Number, const N: usize>(
        &self,
        shape: [usize; N],
        form: Form<T, N>,
    ) -> Result<Tensor<T, N>> {
        let bytes = shape.iter().product::<usize>() * size_of::<T>();
        form.wrap(self.reserve(None, bytes)?.cast()?, shape)
    }

    /// The bytes of `view` in `form`.
    pub(crate) fn input<'a, T: Number, const N: usize>(
        &self,
        view: TensorView<'a, T, N>,
        form: Form<T, N>,
    ) -> Result<Input<'a>> {
        let (is_ready, view) = (is_in(form, &view), view.permute(form.axes)?);
        if is_ready {
            return view.as_slice(Order::RowMajor)?.cast().map(Input::Own);
        }
        let mut copy = self.reserve(None, view.len() * size_of::<T>())?;
        let dense = Form::<T, N>::row_major().wrap(copy.as_slice_mut().cast()?, view.shape())?;
        self.stream().map(view, dense, |x| x)?;
        Ok(Input::Copy(copy))
    }

    /// Somewhere in `form` to write what belongs in `view`.
    pub(crate) fn output<'a, T: Number, const N: usize>(
        &'a self,
        view: TensorViewMut<'a, T, N>,
        form: Form<T, N>,
    ) -> Result<Output<'a, T, N>> {
        let (is_ready, mut view) = (is_in(form, &view), view.permute(form.axes)?);
        let (stream, mut copy) = (self.stream(), None);
        if !is_ready {
            self.check_reach(&mut view)?;
            copy = Some(self.temporary(view.shape(), Form::row_major())?);
        }
        Ok(Output { stream, view, copy })
    }

    /// Fails now, before another output is written, if the last step could not write `view`.
    pub(crate) fn check_reach<T: Number, const N: usize>(
        &self,
        view: &mut TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        self.stream().submit()?.write(view).map(drop)
    }

    /// As [`Self::output`], starting with the values of `view`.
    pub(crate) fn update<'a, T: Number, const N: usize>(
        &'a self,
        view: TensorViewMut<'a, T, N>,
        form: Form<T, N>,
    ) -> Result<Output<'a, T, N>> {
        let mut output = self.output(view, form)?;
        if let Some(copy) = &mut output.copy {
            self.stream().map(&output.view, copy, |x| x)?;
        }
        Ok(output)
    }
}

/// Declares the operands of `work`, and gives their addresses, null if empty or absent.
pub(crate) fn declare<'a, const R: usize, const W: usize>(
    work: &mut Submission<'a>,
    reads: [Slice<'a, u8>; R],
    writes: [Option<SliceMut<'a, u8>>; W],
) -> Result<([*mut c_void; R], [*mut c_void; W])> {
    let (mut inputs, mut outputs) = ([ptr::null_mut(); R], [ptr::null_mut(); W]);
    for (address, bytes) in inputs.iter_mut().zip(reads) {
        if !bytes.is_empty() {
            *address = work.read(bytes)?.cast_mut().cast();
        }
    }
    for (address, bytes) in outputs.iter_mut().zip(writes) {
        if let Some(bytes) = bytes.filter(|it| !it.is_empty()) {
            *address = work.write(bytes)?.cast();
        }
    }
    Ok((inputs, outputs))
}

fn is_in<T: Number, S: Storage, const N: usize>(form: Form<T, N>, view: &Strided<T, S, N>) -> bool {
    form.is_order_of(view) && view.as_raw().addr().is_multiple_of(ALIGNMENT)
}

/// The user's input, or a copy that a kernel reads in its place.
pub(crate) enum Input<'a> {
    Own(Slice<'a, u8>),
    Copy(Buffer<u8>),
}

impl Input<'_> {
    pub(crate) fn bytes(&self) -> Slice<'_, u8> {
        match self {
            Self::Own(bytes) => *bytes,
            Self::Copy(bytes) => bytes.as_slice(),
        }
    }
}

/// The user's output, and the copy that a kernel writes in its place, if there is one.
#[must_use = "the result reaches the user only with `finish`"]
pub(crate) struct Output<'a, T, const N: usize> {
    stream: &'a Stream,
    view: TensorViewMut<'a, T, N>,
    copy: Option<Tensor<T, N>>,
}

impl<T: Number, const N: usize> Output<'_, T, N> {
    pub(crate) fn bytes(&mut self) -> Result<SliceMut<'_, u8>> {
        match &mut self.copy {
            Some(copy) => copy.as_slice_mut(Order::RowMajor)?.cast(),
            None => self.view.as_slice_mut(Order::RowMajor)?.cast(),
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.copy {
            Some(copy) => self.stream.map(&copy, self.view, |x| x),
            None => Ok(()),
        }
    }
}
