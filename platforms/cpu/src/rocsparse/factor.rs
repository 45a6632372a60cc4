//! ILU0 and IC0.

use std::ffi::c_void;

use num_complex::Complex64;
use rocm_core::Export;
use rocsparse_sys::*;

use super::array::Typed;
use super::handle::{Queue, free};
use super::matrix::{Format, Matrix, Operation, Rows};
use super::product::analyse;
use super::solve::divide;
use super::{INVALID_POINTER, Result, ask_for_workspace, require, workspace};
use crate::engine::Access;
use crate::engine::handle::{self, Object};
use crate::entry::{create_default, destroy};

const ILU0: bool = false;
const IC0: bool = true;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_mat_descr = create_default::<General, _, _>,
        rocsparse_destroy_mat_descr = destroy::<General, _, _>,
        rocsparse_create_mat_info = create_default::<Info, _, _>,
        rocsparse_destroy_mat_info = |raw| free::<Info>(raw),
        rocsparse_scsrilu0_buffer_size = size, rocsparse_scsrilu0_analysis = analysis,
        rocsparse_scsrilu0 = factor::<_, ILU0>,
        rocsparse_scsric0_buffer_size = size, rocsparse_scsric0_analysis = analysis,
        rocsparse_scsric0 = factor::<_, IC0>,
        rocsparse_dcsrilu0_buffer_size = size, rocsparse_dcsrilu0_analysis = analysis,
        rocsparse_dcsrilu0 = factor::<_, ILU0>,
        rocsparse_dcsric0_buffer_size = size, rocsparse_dcsric0_analysis = analysis,
        rocsparse_dcsric0 = factor::<_, IC0>,
        rocsparse_ccsrilu0_buffer_size = size, rocsparse_ccsrilu0_analysis = analysis,
        rocsparse_ccsrilu0 = factor::<_, ILU0>,
        rocsparse_ccsric0_buffer_size = size, rocsparse_ccsric0_analysis = analysis,
        rocsparse_ccsric0 = factor::<_, IC0>,
        rocsparse_zcsrilu0_buffer_size = size, rocsparse_zcsrilu0_analysis = analysis,
        rocsparse_zcsrilu0 = factor::<_, ILU0>,
        rocsparse_zcsric0_buffer_size = size, rocsparse_zcsric0_analysis = analysis,
        rocsparse_zcsric0 = factor::<_, IC0>,
    )
}

/// A matrix's properties, which keep their defaults.
#[derive(Clone, Default)]
struct General;

impl Object for General {
    const KIND: &'static str = "rocSPARSE matrix descriptor";
}

/// Whether it has been through an analysis.
#[derive(Clone, Default)]
struct Info(bool);

impl Object for Info {
    const KIND: &'static str = "rocSPARSE matrix info";
}

fn square<T: Typed>(
    general: rocsparse_mat_descr,
    sizes: [i32; 2],
    values: *const T,
    [offsets, columns]: [*const i32; 2],
) -> Result<Matrix> {
    handle::get::<General>(general)?;
    let [order, count] = sizes.map(i64::from);
    let arrays = [
        (offsets.cast(), order + 1),
        (columns.cast(), count),
        (values.cast(), count),
    ];
    let types = (
        [rocsparse_indextype::rocsparse_indextype_i32; 2],
        rocsparse_index_base::rocsparse_index_base_zero,
        T::TYPE,
    );
    Matrix::new(Format::Csr, [order; 2], arrays, types)
}

unsafe fn size<T>(
    _: rocsparse_handle,
    _: i32,
    _: i32,
    _: rocsparse_mat_descr,
    _: *const T,
    _: *const i32,
    _: *const i32,
    _: rocsparse_mat_info,
    bytes: *mut usize,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { ask_for_workspace(bytes) }
}

fn analysis<T: Typed>(
    library: rocsparse_handle,
    order: i32,
    count: i32,
    general: rocsparse_mat_descr,
    values: *const T,
    offsets: *const i32,
    columns: *const i32,
    info: rocsparse_mat_info,
    _: rocsparse_analysis_policy,
    _: rocsparse_solve_policy,
    buffer: *mut c_void,
) -> Result {
    analyse(
        Queue::of(library)?,
        &square(general, [order, count], values, [offsets, columns])?,
        buffer,
    )?;
    Ok(handle::with(info, |info| *info = Info(true))?)
}

fn factor<T: Typed, const CHOLESKY: bool>(
    library: rocsparse_handle,
    order: i32,
    count: i32,
    general: rocsparse_mat_descr,
    values: *mut T,
    offsets: *const i32,
    columns: *const i32,
    info: rocsparse_mat_info,
    _: rocsparse_solve_policy,
    buffer: *mut c_void,
) -> Result {
    let a = square(general, [order, count], values, [offsets, columns])?;
    require(handle::get::<Info>(info)?.0, INVALID_POINTER)?;
    let accesses = a
        .accesses(true)
        .into_iter()
        .chain([workspace(buffer), Access::scratch(info)]);
    // SAFETY: the work stays within the matrix.
    unsafe {
        Queue::of(library)?.run(accesses, move || {
            let mut rows = a.rows(Operation::default());
            eliminate(&mut rows, CHOLESKY, T::TYPE);
            rows.iter()
                .flatten()
                .for_each(|&(_, value, at)| a.values.set(at, value));
        })
    }
}

fn eliminate(rows: &mut Rows, cholesky: bool, datatype: rocsparse_datatype) {
    let find = |row: &[(usize, Complex64, usize)], column| {
        row.binary_search_by_key(&column, |entry| entry.0)
            .map_or(Complex64::ZERO, |at| row[at].1)
    };
    for i in 0..rows.len() {
        let (done, rest) = rows.split_at_mut(i);
        let row = &mut rest[0];
        for at in 0..row.len() {
            let (j, mut value, _) = row[at];
            if cholesky && j > i {
                break;
            }
            for &(k, left, _) in row[..at].iter().filter(|entry| entry.0 < i) {
                value -= match (cholesky, j < i) {
                    (false, _) => left * find(&done[k], j),
                    // As in rocSPARSE, this conjugates the wrong one.
                    (true, true) => left.conj() * find(&done[j], k),
                    (true, false) => left * left.conj(),
                };
            }
            if j < i {
                value = divide(value, find(&done[j], j), datatype);
            } else if cholesky {
                value = value.norm().sqrt().into();
            }
            row[at].1 = value;
        }
    }
}
