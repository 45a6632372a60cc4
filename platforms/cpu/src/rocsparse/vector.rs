//! Sparse vectors.

use std::ffi::c_void;

use num_complex::Complex64;
use rocm_core::Export;
use rocsparse_sys::*;

use super::array::{Indices, Values, factor, summed_in, times};
use super::dense::Dense;
use super::handle::Queue;
use super::matrix::Operation;
use super::{INVALID_SIZE, NOT_IMPLEMENTED, Result, ask_for_workspace, require, size, workspace};
use crate::engine::Access;
use crate::engine::handle::{self, Object};
use crate::entry::create;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_spvec_descr = create_vector,
        rocsparse_destroy_spvec_descr = destroy_vector,
        rocsparse_axpby = axpby,
        rocsparse_gather = gather,
        rocsparse_scatter = scatter,
        rocsparse_rot = rot,
        rocsparse_spvv = spvv,
    )
}

#[derive(Clone, Copy)]
struct Vector {
    len: usize,
    indices: Indices,
    values: Values,
}

impl Object for Vector {
    const KIND: &'static str = "rocSPARSE sparse vector descriptor";
}

unsafe fn create_vector(
    out: *mut rocsparse_spvec_descr,
    len: i64,
    count: i64,
    indices: *mut c_void,
    values: *mut c_void,
    index_type: rocsparse_indextype,
    base: rocsparse_index_base,
    datatype: rocsparse_datatype,
) -> Result {
    let make = || {
        let (len, count) = (size(len)?, size(count)?);
        require(count <= len, INVALID_SIZE)?;
        require(
            base == rocsparse_index_base::rocsparse_index_base_zero,
            NOT_IMPLEMENTED,
        )?;
        Ok(Vector {
            len,
            indices: Indices::new(indices, count, index_type)?,
            values: Values::new(values, count, datatype)?,
        })
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

fn destroy_vector(raw: rocsparse_const_spvec_descr) -> Result {
    Ok(handle::destroy::<Vector>(raw)?)
}

/// A sparse `x`, and a dense `y` of the same length and type.
#[derive(Clone, Copy)]
struct Pair {
    indices: Indices,
    x: Values,
    y: Values,
}

impl Pair {
    fn new(x: rocsparse_const_spvec_descr, y: rocsparse_const_dnvec_descr) -> Result<Self> {
        let (x, y) = (handle::get::<Vector>(x)?, handle::get::<Dense>(y)?.values);
        require(x.values.datatype == y.datatype, NOT_IMPLEMENTED)?;
        require(x.len == y.len, INVALID_SIZE)?;
        Ok(Self {
            indices: x.indices,
            x: x.values,
            y,
        })
    }

    fn accesses(&self, [writes_x, writes_y]: [bool; 2]) -> [Access; 3] {
        [
            self.indices.access(false),
            self.x.access(writes_x),
            self.y.access(writes_y),
        ]
    }

    /// Each entry's position in `x` and in `y`.
    ///
    /// # Safety
    /// The indices are in live memory while it is iterated.
    unsafe fn places(self) -> impl Iterator<Item = (usize, usize)> {
        // SAFETY: the caller's promise.
        (0..self.x.len)
            .map_while(move |at| Some((at, unsafe { self.indices.below(at, self.y.len) }?)))
    }

    /// Queues work that replaces the values of `x`, `y` or both at each entry.
    fn change(
        self,
        queue: Queue,
        writes: [bool; 2],
        change: impl Fn([Complex64; 2]) -> [Complex64; 2] + Send + 'static,
    ) -> Result {
        // SAFETY: the work stays within what it declares.
        unsafe {
            queue.run(self.accesses(writes), move || {
                for (at, index) in self.places() {
                    let [x, y] = change([self.x.get(at), self.y.get(index)]);
                    writes[0].then(|| self.x.set(at, x));
                    writes[1].then(|| self.y.set(index, y));
                }
            })
        }
    }
}

unsafe fn axpby(
    library: rocsparse_handle,
    alpha: *const c_void,
    x: rocsparse_const_spvec_descr,
    beta: *const c_void,
    y: rocsparse_dnvec_descr,
) -> Result {
    let (queue, pair) = (Queue::of(library)?, Pair::new(x, y)?);
    let (y, compute) = (pair.y, summed_in(pair.y.datatype));
    // SAFETY: the caller passes the factors.
    let (alpha, beta) = unsafe { (factor(alpha, compute)?, factor(beta, compute)?) };
    // SAFETY: the work stays within `y`.
    unsafe {
        queue.run([y.access(true)], move || {
            (0..y.len).for_each(|at| y.update(at, Complex64::ZERO, beta))
        })
    }?;
    pair.change(queue, [false, true], move |[x, y]| [x, alpha * x + y])
}

fn gather(
    library: rocsparse_handle,
    y: rocsparse_const_dnvec_descr,
    x: rocsparse_spvec_descr,
) -> Result {
    Pair::new(x, y)?.change(Queue::of(library)?, [true, false], |[_, y]| [y, y])
}

fn scatter(
    library: rocsparse_handle,
    x: rocsparse_const_spvec_descr,
    y: rocsparse_dnvec_descr,
) -> Result {
    Pair::new(x, y)?.change(Queue::of(library)?, [false, true], |[x, _]| [x, x])
}

unsafe fn rot(
    library: rocsparse_handle,
    c: *const c_void,
    s: *const c_void,
    x: rocsparse_spvec_descr,
    y: rocsparse_dnvec_descr,
) -> Result {
    let pair = Pair::new(x, y)?;
    // SAFETY: the caller passes the factors.
    let (c, s) = unsafe { (factor(c, pair.y.datatype)?, factor(s, pair.y.datatype)?) };
    pair.change(Queue::of(library)?, [true; 2], move |[x, y]| {
        [c * x + s * y, c * y - s * x]
    })
}

unsafe fn spvv(
    library: rocsparse_handle,
    operation: rocsparse_operation,
    x: rocsparse_const_spvec_descr,
    y: rocsparse_const_dnvec_descr,
    out: *mut c_void,
    compute: rocsparse_datatype,
    bytes: *mut usize,
    buffer: *mut c_void,
) -> Result {
    let (pair, operation, out) = (
        Pair::new(x, y)?,
        Operation::decode(operation)?,
        Values::new(out, 1, compute)?,
    );
    require(compute == summed_in(pair.y.datatype), NOT_IMPLEMENTED)?;
    let accesses = pair
        .accesses([false; 2])
        .into_iter()
        .chain([workspace(buffer)]);
    // SAFETY: the caller passes places for the results, and the work only reads the pair.
    unsafe {
        if buffer.is_null() {
            return ask_for_workspace(bytes);
        }
        let term = move |(at, index)| times(operation.value(pair.x.get(at)), pair.y.get(index));
        out.set(
            0,
            Queue::of(library)?.ask(accesses, move || pair.places().map(term).sum())?,
        );
    }
    Ok(())
}
