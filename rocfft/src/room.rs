//! A plan's own copies of its operands.

use hip::interop::is_capturing;
use hip::{Buffer, Element, Result, Stream, TensorView, TensorViewMut};

use crate::format::Planes;
use crate::geometry::Layout;

/// Who has used a room's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Users {
    Runs,
    /// A replay could come between the steps of a run, so runs no longer use it.
    Graphs,
    /// It was allocated during a capture, and belongs to that graph.
    OneGraph,
}

/// Memory for one operand, which is allocated on first use and then kept.
pub(crate) struct Room<const N: usize> {
    layout: Layout<N>,
    planes: Planes<Buffer<u8>>,
    users: Users,
}

impl<const N: usize> Room<N> {
    pub(crate) fn new(layout: Layout<N>) -> Self {
        Self {
            layout,
            planes: Planes::default(),
            users: Users::Runs,
        }
    }

    /// Lends as many arrays as `like` has, for elements of the same `T` each time.
    ///
    /// # Safety
    /// Their elements are written before they are read.
    pub(crate) unsafe fn lend<T: Element, V>(
        &mut self,
        stream: &Stream,
        like: &Planes<V>,
    ) -> Result<Planes<TensorViewMut<'_, T, N>>> {
        let (capturing, layout) = (is_capturing(), &self.layout);
        let usable = self.users == Users::Runs || capturing && self.users == Users::Graphs;
        if !usable || self.planes[0].is_none() {
            self.planes = Planes::default();
            // SAFETY: the caller's promise.
            let allocate = |_| unsafe { stream.uninit(layout.extent * size_of::<T>()) };
            let [first, second] = like.each_ref().map(|it| it.as_ref().map(allocate));
            self.planes = [first.transpose()?, second.transpose()?];
            self.users = if capturing {
                Users::OneGraph
            } else {
                Users::Runs
            };
        } else if capturing {
            self.users = Users::Graphs;
        }
        let [first, second] = self.planes.each_mut().map(|bytes| {
            let elements = bytes.as_mut()?.as_slice_mut().cast();
            Some(
                elements
                    .and_then(|it| TensorViewMut::with_strides(it, layout.shape, layout.strides)),
            )
        });
        Ok([first.transpose()?, second.transpose()?])
    }

    /// Lends a copy of `operand`, which has this room's shape.
    pub(crate) fn copy_of<T: Element>(
        &mut self,
        stream: &Stream,
        operand: Planes<TensorView<'_, T, N>>,
    ) -> Result<Planes<TensorViewMut<'_, T, N>>> {
        // SAFETY: the copy writes every element.
        let mut copies = unsafe { self.lend(stream, &operand) }?;
        copy(stream, operand, &mut copies).map(|()| copies)
    }
}

/// Borrows each plane for reading.
pub(crate) fn shared<'a, T: Element, const N: usize>(
    planes: &'a Planes<TensorViewMut<'_, T, N>>,
) -> Planes<TensorView<'a, T, N>> {
    planes.each_ref().map(|it| it.as_ref().map(Into::into))
}

/// Borrows each plane for writing.
pub(crate) fn unique<'a, T: Element, const N: usize>(
    planes: &'a mut Planes<TensorViewMut<'_, T, N>>,
) -> Planes<TensorViewMut<'a, T, N>> {
    planes.each_mut().map(|it| it.as_mut().map(Into::into))
}

pub(crate) fn copy<T: Element, const N: usize>(
    stream: &Stream,
    from: Planes<TensorView<'_, T, N>>,
    to: &mut Planes<TensorViewMut<'_, T, N>>,
) -> Result<()> {
    let mut pairs = from.into_iter().flatten().zip(to.iter_mut().flatten());
    pairs.try_for_each(|(from, to)| stream.copy(from, to))
}
