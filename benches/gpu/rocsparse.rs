//! SpMV beside the direct cuSPARSE call, and the cost of validation as matrices grow.

use std::ptr::null_mut;
use std::time::Instant;

use cudarc::cusparse::sys as cu;
use rocm::rocsparse::{CsrMatrix, Operation, Sparse};

use crate::measure::{Method, compare, take_turns};
use crate::{Gpu, Outcome};

/// The entries in each row.
const WIDTH: usize = 16;

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    validation(gpu)?;
    spmv(gpu, 1 << 21)
}

/// The offsets and columns of a band with gaps.
fn band(rows: usize) -> (Vec<i32>, Vec<i32>) {
    let offsets = (0..=rows).map(|row| (row * WIDTH) as i32).collect();
    let column = |at: usize| ((at / WIDTH).min(rows - 7 * WIDTH) + 7 * (at % WIDTH)) as i32;
    (offsets, (0..rows * WIDTH).map(column).collect())
}

/// Only the last index is wrong, so that all of them are checked and nothing is uploaded.
fn validation(gpu: &Gpu) -> Outcome {
    let names = [
        "16 Ki entries",
        "8 Mi entries",
        "1 Mi entries",
        "128 Ki entries",
    ];
    let bands = [1 << 10, 1 << 19, 1 << 16, 1 << 13].map(|rows| {
        let (offsets, mut columns) = band(rows);
        columns[rows * WIDTH - 1] = -1;
        (rows, offsets, columns)
    });
    let times = take_turns(20, bands.len(), |rival| {
        let ((rows, offsets, columns), start) = (&bands[rival], Instant::now());
        match CsrMatrix::<f32>::from_arrays(&gpu.stream, [*rows; 2], offsets, columns, &[]) {
            Err(error) if error.kind() == rocm::ErrorKind::OutOfBounds => {
                Ok(start.elapsed().as_secs_f64() / columns.len() as f64)
            }
            _ => Err("validation missed the wrong index".into()),
        }
    })?;
    gpu.results
        .record("validating CSR, per entry", None, &names, &times);
    Ok(())
}

fn check(status: cu::cusparseStatus_t) -> Outcome {
    status.result().map_err(|error| format!("{error:?}").into())
}

fn spmv(gpu: &Gpu, rows: usize) -> Outcome {
    let (stream, (offsets, columns)) = (&gpu.stream, band(rows));
    let a = CsrMatrix::<f64>::from_arrays(
        stream,
        [rows; 2],
        &offsets,
        &columns,
        &stream.full(columns.len(), 0.5)?,
    )?;
    let (x, mut y, theirs) = (
        stream.full(rows, 2.0)?,
        stream.zeros::<f64>(rows)?,
        stream.zeros::<f64>(rows)?,
    );
    let plan = Sparse::new(stream)?.plan_spmv(Operation::Plain, &a)?;

    let (real, index) = (
        cu::cudaDataType::CUDA_R_64F,
        cu::cusparseIndexType_t::CUSPARSE_INDEX_32I,
    );
    let (plain, algorithm) = (
        cu::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE,
        cu::cusparseSpMVAlg_t::CUSPARSE_SPMV_ALG_DEFAULT,
    );
    let (one, zero) = (
        std::ptr::from_ref(&1.0f64).cast(),
        std::ptr::from_ref(&0.0f64).cast(),
    );
    let (mut handle, mut matrix, mut from, mut to, mut bytes) =
        (null_mut(), null_mut(), null_mut(), null_mut(), 0);
    let (n, structure) = (rows as i64, a.structure());
    // SAFETY: the descriptors match arrays that outlive them, and the work is on those arrays' stream.
    let workspace = unsafe {
        check(cu::cusparseCreate(&mut handle))?;
        check(cu::cusparseSetStream(handle, stream.as_raw().cast()))?;
        check(cu::cusparseCreateCsr(
            &mut matrix,
            n,
            n,
            columns.len() as i64,
            structure.row_offsets().as_raw().cast(),
            structure.column_indices().as_raw().cast(),
            a.values().as_raw().cast(),
            index,
            index,
            cu::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO,
            real,
        ))?;
        check(cu::cusparseCreateDnVec(
            &mut from,
            n,
            x.as_raw().cast(),
            real,
        ))?;
        check(cu::cusparseCreateDnVec(
            &mut to,
            n,
            theirs.as_raw().cast(),
            real,
        ))?;
        check(cu::cusparseSpMV_bufferSize(
            handle, plain, one, matrix, from, zero, to, real, algorithm, &mut bytes,
        ))?;
        let workspace = stream.zeros::<u8>(bytes)?;
        check(cu::cusparseSpMV_preprocess(
            handle,
            plain,
            one,
            matrix,
            from,
            zero,
            to,
            real,
            algorithm,
            workspace.as_raw().cast(),
        ))?;
        workspace
    };
    let buffer = workspace.as_raw().cast();
    let mut direct = || {
        // SAFETY: as above.
        check(unsafe {
            cu::cusparseSpMV(
                handle, plain, one, matrix, from, zero, to, real, algorithm, buffer,
            )
        })
    };
    let mut ours = || Ok(plan.run(1.0, &a, &x, 0.0, &mut y)?);
    compare(
        gpu,
        "SpMV in f64, 32 Mi entries",
        Method::finished(40, 50).target(1.01),
        &mut [("cusparseSpMV", &mut direct), ("SpmvPlan::run", &mut ours)],
    )?;
    // SAFETY: the work is done, and nothing uses the objects again.
    unsafe {
        check(cu::cusparseDestroyDnVec(from))?;
        check(cu::cusparseDestroyDnVec(to))?;
        check(cu::cusparseDestroySpMat(matrix))?;
        check(cu::cusparseDestroy(handle))?;
    }
    let expected = vec![WIDTH as f64; rows];
    match stream.download(&y)? == expected && stream.download(&theirs)? == expected {
        true => Ok(()),
        false => Err("a product is wrong".into()),
    }
}
