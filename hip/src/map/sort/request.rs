//! Checking the arrays of a sort, and bringing them into the form that the kernels take.

use std::marker::PhantomData;

use super::Direction;
use super::array::{self, Array, Scratch};
use super::keys::{Keys, Traced};
use super::order::KeyOrder;
use super::task::Task;
use crate::map::axes::Axes;
use crate::map::space::MAX_RANK;
use crate::map::tape::Trace;
use crate::map::{Expr, Inputs, Ordered};
use crate::{Element, Error, ErrorKind, Result, Stream, TensorView, TensorViewMut};

/// What a user asks for. The sorted arrays come from mutable views, of `K` and of the values' type.
pub(super) struct Request<'a, K> {
    order: KeyOrder,
    axis: Option<usize>,
    /// How many results each row has, unless that is all of them.
    kept: Option<usize>,
    sorted_keys: Option<Array<'a>>,
    /// Without them, `sorted_values` is of `usize`, and takes the keys' positions.
    values: Option<Array<'a>>,
    sorted_values: Option<Array<'a>>,
    key: PhantomData<K>,
}

/// The shape of the first `kept` results of each row of an array of `shape`.
pub(super) fn kept_shape<S: AsMut<[usize]>>(
    mut shape: S,
    axis: Option<usize>,
    kept: Option<usize>,
) -> Result<S> {
    let lens = shape.as_mut();
    let length = match axis {
        None => lens.iter().product(),
        Some(axis) => *lens.get(axis).ok_or_else(|| {
            let message = format_args!("shape {lens:?} has no axis {axis}");
            Error::new(ErrorKind::OutOfBounds, message)
        })?,
    };
    let Some(kept) = kept else { return Ok(shape) };
    if kept > length {
        let message = format_args!("there are only {length} elements to take {kept} from");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    if axis.is_none() {
        lens.fill(1);
    }
    match lens.get_mut(axis.unwrap_or(lens.len().saturating_sub(1))) {
        Some(len) => *len = kept,
        None if kept == 1 => {}
        None => {
            let message = "an array with no axes cannot be empty";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
    }
    Ok(shape)
}

impl<'a, K: Ordered> Request<'a, K> {
    pub(super) fn new(direction: Direction, axis: Option<usize>) -> Self {
        Self {
            order: KeyOrder::new::<K>(direction),
            axis,
            kept: None,
            sorted_keys: None,
            values: None,
            sorted_values: None,
            key: PhantomData,
        }
    }

    pub(super) fn first(self, kept: Option<usize>) -> Self {
        Self { kept, ..self }
    }

    pub(super) fn low_bits(mut self, bits: u32) -> Self {
        self.order.bits = self.order.bits.min(bits as usize);
        self
    }

    pub(super) fn keys<const N: usize>(mut self, to: TensorViewMut<'a, K, N>) -> Self {
        self.sorted_keys = Some(Array::of(to.into()));
        self
    }

    pub(super) fn indices<const N: usize>(mut self, to: TensorViewMut<'a, usize, N>) -> Self {
        (self.values, self.sorted_values) = (None, Some(Array::of(to.into())));
        self
    }

    pub(super) fn values<V: Element, const N: usize, const M: usize>(
        mut self,
        from: TensorView<'a, V, N>,
        to: TensorViewMut<'a, V, M>,
    ) -> Self {
        (self.values, self.sorted_values) = (Some(Array::of(from)), Some(Array::of(to.into())));
        self
    }

    /// Queues it, for the keys of an array.
    pub(super) fn sort_array<const N: usize>(
        self,
        stream: &Stream,
        keys: TensorView<'_, K, N>,
    ) -> Result<()> {
        const { assert!(N <= MAX_RANK, "kernels take arrays of at most 8 axes") };
        let shape = kept_shape(keys.shape(), self.axis, None)?;
        let axes = self.axis.map_or(Axes::All, |_| Axes::Last);
        let keys = Keys::Array(Array::of(keys).along(self.axis), axes);
        // SAFETY: the keys are of `K`, have that shape, and were turned to the axis.
        unsafe { self.run(stream, &shape, keys) }.map_err(|error| error.context("sort"))
    }

    /// Queues it, for the keys that `key` makes of `inputs`.
    pub(super) fn sort_by<I: Inputs>(
        self,
        stream: &Stream,
        inputs: I,
        key: impl FnOnce(I::Values) -> Expr<K>,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        let key = key(inputs.load(&trace)).value;
        let queued = Traced::new(trace, &inputs, key, self.axis.into()).and_then(|keys| {
            // SAFETY: the keys are of `K`, and were cut along the axis.
            unsafe { self.run(stream, &keys.shape(), Keys::Traced(keys)) }
        });
        queued.map_err(|error| error.context("sort"))
    }

    /// Checks an array's shape, and turns it so that its last axis runs along the rows.
    fn rows_of(
        &self,
        name: &str,
        array: Option<&Array<'a>>,
        expected: &[usize],
    ) -> Result<Option<Array<'a>>> {
        let Some(array) = array else { return Ok(None) };
        let fits = match self.axis {
            Some(_) => array.shape == expected,
            None => array.len() == expected.iter().product(),
        };
        if !fits {
            let shape = &array.shape;
            let message = format_args!("the {name} have shape {shape:?}, and not {expected:?}");
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        Ok(Some(array.clone().along(self.axis)))
    }

    /// # Safety
    /// `keys` are of `K`, and are the rows along the axis of an array of `shape`.
    unsafe fn run(self, stream: &Stream, shape: &[usize], keys: Keys<'_>) -> Result<()> {
        let results = kept_shape(shape.to_vec(), self.axis, self.kept)?;
        let sorted_keys = self.rows_of("sorted keys", self.sorted_keys.as_ref(), &results)?;
        let values = self.rows_of("values", self.values.as_ref(), shape)?;
        let name = values.as_ref().map_or("indices", |_| "sorted values");
        let sorted_values = self.rows_of(name, self.sorted_values.as_ref(), &results)?;
        let count = shape.iter().product();
        if count == 0 {
            return Ok(());
        }
        let length = self.axis.map_or(count, |axis| shape[axis]);
        // Some arrays are first used after others have been written.
        for array in [&sorted_keys, &values, &sorted_values]
            .into_iter()
            .flatten()
        {
            array.check_reachable(stream)?;
        }

        let dense_values = Scratch::unless_dense(stream, values.as_ref())?;
        if let (Some(from), Some(to)) = (&values, &dense_values) {
            // SAFETY: the scratch array was made like the values.
            unsafe { array::copy(stream, from, &to.array()) }?;
        }
        let dense_keys = Scratch::unless_dense(stream, sorted_keys.as_ref())?;
        let dense_results = Scratch::unless_dense(stream, sorted_values.as_ref())?;
        let task = Task {
            order: self.order,
            rows: count / length,
            length,
            kept: self.kept.unwrap_or(length),
            sorted_keys: dense(&dense_keys, &sorted_keys),
            values: dense(&dense_values, &values),
            sorted_values: dense(&dense_results, &sorted_values),
        };
        if task.kept == 0 {
            // The closure still runs if it may scatter.
            return match keys.can_fuse()? {
                true => Ok(()),
                // SAFETY: they are the task's keys, of which there are some.
                false => unsafe { keys.stage(stream, &task) }.map(drop),
            };
        }
        // SAFETY: the shapes were checked, and each array that was not dense has been replaced.
        unsafe { task.run_with_any_values(stream, keys) }?;
        for pair in [(dense_keys, sorted_keys), (dense_results, sorted_values)] {
            if let (Some(from), Some(to)) = pair {
                // SAFETY: the scratch array was made like the output, and the task has filled it.
                unsafe { array::copy(stream, &from.array(), &to) }?;
            }
        }
        Ok(())
    }
}

fn dense<'a>(scratch: &'a Option<Scratch>, array: &Option<Array<'a>>) -> Option<Array<'a>> {
    let scratch = scratch.as_ref().map(Scratch::array);
    scratch.or_else(|| array.clone())
}
