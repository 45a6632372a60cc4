//! One routine on its way to the device, with its operands in the form that its kernel needs.

use std::ffi::c_void;
use std::{ptr, slice};

use hip::interop::Submission;
use hip::storage::Storage;
use hip::{Buffer, Order, Result, Slice, SliceMut, Stream, Strided, TensorView, TensorViewMut};

use crate::layout::Form;
use crate::{Dnn, Number, sys};

/// Kernels load up to this many bytes at once.
pub(crate) const ALIGNMENT: usize = 16;

/// Device memory that grows to what is asked of it. Its users write before they read.
#[derive(Debug, Default)]
pub(crate) struct Slot(Option<Buffer<u8>>);

impl Slot {
    pub(crate) fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, Buffer::len)
    }

    pub(crate) fn take(&mut self, stream: &Stream, bytes: usize) -> Result<SliceMut<'_, u8>> {
        let fits =
            |buffer: &Buffer<u8>| buffer.len() >= bytes && buffer.device() == stream.device();
        let buffer = match self.0.take().filter(fits) {
            Some(buffer) => buffer,
            // SAFETY: see above.
            None => unsafe { stream.uninit(bytes) }?,
        };
        self.0.insert(buffer).slice_mut(..bytes)
    }

    /// What was last taken, if that was `bytes`.
    pub(crate) fn get(&self, bytes: usize) -> Option<Slice<'_, u8>> {
        self.0.as_ref()?.slice(..bytes).ok()
    }
}

pub(crate) struct Call<'s> {
    dnn: &'s Dnn,
    slots: slice::IterMut<'s, Slot>,
}

impl<'s> Call<'s> {
    pub(crate) fn new(dnn: &'s Dnn, slots: &'s mut [Slot]) -> Self {
        let slots = slots.iter_mut();
        Self { dnn, slots }
    }

    pub(crate) fn stream(&self) -> &'s Stream {
        self.dnn.stream()
    }

    pub(crate) fn workspace(&mut self, bytes: usize) -> Result<SliceMut<'s, u8>> {
        let slot = self.slots.next().expect("no routine needs more slots");
        slot.take(self.dnn.stream(), bytes)
    }

    /// A tensor of a checked shape, to write and then read.
    pub(crate) fn temporary<V: Number, const N: usize>(
        &mut self,
        shape: [usize; N],
        form: Form<V, N>,
    ) -> Result<TensorViewMut<'s, V, N>> {
        let bytes = shape.iter().product::<usize>() * size_of::<V>();
        form.wrap(self.workspace(bytes)?.cast()?, shape)
    }

    /// The bytes of `view` in `form`: its own, or a copy's.
    pub(crate) fn input<'a, T: Number, const N: usize>(
        &mut self,
        view: TensorView<'a, T, N>,
        form: Form<T, N>,
    ) -> Result<Slice<'a, u8>>
    where
        's: 'a,
    {
        let (is_ready, view) = (is_in(form, &view), view.permute(form.axes)?);
        if is_ready {
            return view.as_slice(Order::RowMajor)?.cast();
        }
        let mut copy = self.temporary(view.shape(), Form::<T, N>::row_major())?;
        self.stream().map(view, &mut copy, |x| x)?;
        Slice::from(copy.into_slice(Order::RowMajor)?).cast()
    }

    /// Somewhere in `form` to write what belongs in `view`.
    pub(crate) fn output<'a, T: Number, const N: usize>(
        &mut self,
        view: TensorViewMut<'a, T, N>,
        form: Form<T, N>,
    ) -> Result<Output<'a, T, N>>
    where
        's: 'a,
    {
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
        &mut self,
        view: TensorViewMut<'a, T, N>,
        form: Form<T, N>,
    ) -> Result<Output<'a, T, N>>
    where
        's: 'a,
    {
        let mut output = self.output(view, form)?;
        if let Some(copy) = &mut output.copy {
            self.stream().map(&output.view, copy, |x| x)?;
        }
        Ok(output)
    }

    /// Declares the operands, and gives `queue` MIOpen's handle and their addresses, null if empty.
    pub(crate) fn run<const R: usize, const W: usize>(
        &self,
        reads: [Slice<'_, u8>; R],
        writes: [SliceMut<'_, u8>; W],
        queue: impl FnOnce(sys::miopenHandle_t, [*mut c_void; R], [*mut c_void; W]) -> Result<()>,
    ) -> Result<()> {
        let mut work = self.dnn.submit()?;
        let (inputs, outputs) = declare(&mut work, reads, writes)?;
        queue(self.dnn.as_raw(), inputs, outputs)
    }
}

/// Declares the operands of `work`, and gives their addresses, null if empty.
pub(crate) fn declare<'a, const R: usize, const W: usize>(
    work: &mut Submission<'a>,
    reads: [Slice<'a, u8>; R],
    writes: [SliceMut<'a, u8>; W],
) -> Result<([*mut c_void; R], [*mut c_void; W])> {
    let (mut inputs, mut outputs) = ([ptr::null_mut(); R], [ptr::null_mut(); W]);
    for (address, bytes) in inputs.iter_mut().zip(reads) {
        if !bytes.is_empty() {
            *address = work.read(bytes)?.cast_mut().cast();
        }
    }
    for (address, bytes) in outputs.iter_mut().zip(writes) {
        if !bytes.is_empty() {
            *address = work.write(bytes)?.cast();
        }
    }
    Ok((inputs, outputs))
}

fn is_in<T: Number, S: Storage, const N: usize>(form: Form<T, N>, view: &Strided<T, S, N>) -> bool {
    form.is_order_of(view) && view.as_raw().addr().is_multiple_of(ALIGNMENT)
}

/// The user's output, and the copy that a kernel writes in its place, if there is one.
#[must_use = "the result reaches the user only with `finish`"]
pub(crate) struct Output<'a, T, const N: usize> {
    stream: &'a Stream,
    view: TensorViewMut<'a, T, N>,
    copy: Option<TensorViewMut<'a, T, N>>,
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
