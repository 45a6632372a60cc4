//! Descriptors of dense vectors and matrices.

use std::ffi::c_void;

use rocm_core::Export;
use rocsparse_sys::{
    rocsparse_const_dnmat_descr, rocsparse_const_dnvec_descr, rocsparse_datatype,
    rocsparse_dnmat_descr, rocsparse_dnvec_descr, rocsparse_order,
};

use super::array::Values;
use super::{INVALID_SIZE, Result, require, size};
use crate::engine::Access;
use crate::engine::handle::{self, Object};
use crate::entry::create;

/// A matrix, or a vector as its one column.
#[derive(Clone, Copy)]
pub(super) struct Dense {
    pub shape: [usize; 2],
    /// The first row or column, whichever is contiguous.
    pub values: Values,
    by_rows: bool,
    leading: usize,
}

impl Object for Dense {
    const KIND: &'static str = "rocSPARSE dense descriptor";
}

impl Dense {
    pub(super) fn new<P>(
        start: *const P,
        datatype: rocsparse_datatype,
        [rows, columns, leading]: [i64; 3],
        by_rows: bool,
    ) -> Result<Self> {
        let (shape, leading) = ([size(rows)?, size(columns)?], size(leading)?);
        let line = shape[usize::from(by_rows)];
        require(leading >= line.max(1), INVALID_SIZE)?;
        let values = Values::new(start, if shape.contains(&0) { 0 } else { line }, datatype)?;
        Ok(Self {
            shape,
            values,
            by_rows,
            leading,
        })
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        let (lines, stride) = (
            self.shape[usize::from(!self.by_rows)],
            self.leading.saturating_mul(self.values.width),
        );
        self.values.access(writes).repeat(lines, stride)
    }

    /// Where an element is among the values.
    pub(super) fn at(&self, row: usize, column: usize) -> usize {
        if self.by_rows {
            row * self.leading + column
        } else {
            column * self.leading + row
        }
    }
}

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_dnvec_descr, rocsparse_destroy_dnvec_descr, rocsparse_dnvec_set_values,
        rocsparse_create_dnmat_descr, rocsparse_destroy_dnmat_descr, rocsparse_dnmat_set_values,
    )
}

unsafe fn rocsparse_create_dnvec_descr(
    out: *mut rocsparse_dnvec_descr,
    len: i64,
    start: *mut c_void,
    datatype: rocsparse_datatype,
) -> Result {
    let make = || Dense::new(start, datatype, [len, 1, len.max(1)], false);
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

unsafe fn rocsparse_create_dnmat_descr(
    out: *mut rocsparse_dnmat_descr,
    rows: i64,
    columns: i64,
    leading: i64,
    start: *mut c_void,
    datatype: rocsparse_datatype,
    order: rocsparse_order,
) -> Result {
    let make = || {
        Dense::new(
            start,
            datatype,
            [rows, columns, leading],
            order == rocsparse_order::rocsparse_order_row,
        )
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

fn rocsparse_destroy_dnvec_descr(raw: rocsparse_const_dnvec_descr) -> Result {
    Ok(handle::destroy::<Dense>(raw)?)
}

fn rocsparse_destroy_dnmat_descr(raw: rocsparse_const_dnmat_descr) -> Result {
    Ok(handle::destroy::<Dense>(raw)?)
}

fn rocsparse_dnvec_set_values(raw: rocsparse_dnvec_descr, start: *mut c_void) -> Result {
    handle::with(raw, |x: &mut Dense| x.values.move_to(start))?
}

fn rocsparse_dnmat_set_values(raw: rocsparse_dnmat_descr, start: *mut c_void) -> Result {
    handle::with(raw, |x: &mut Dense| x.values.move_to(start))?
}
