//! Work that takes several calls, and a call that fails halfway.

use hip::{Error, ErrorKind, Matrix, Order};
use rocblas::sys::{rocblas_pointer_mode, rocblas_set_pointer_mode};
use testkit::Outcome;

use crate::start;

/// More than the second and third axes of a grid hold.
const MANY: usize = 65_540;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(a_long_batch).cpu_only(),
        isolated(a_long_list).cpu_only(),
        isolated(a_product_of_many_columns).cpu_only(),
        factors_are_on_the_host_after_an_error,
    ]
}

fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|index| index as f32).collect()
}

fn doubled(values: &[f32]) -> Vec<f32> {
    values.iter().map(|value| 2.0 * value).collect()
}

fn a_long_batch() -> Outcome {
    let ((stream, blas), values) = (start()?, ramp(MANY));
    let rows = Matrix::from_slice(&stream, [MANY, 1], &values)?;
    let (two, mut sums) = (stream.upload(&[2.0f32])?, stream.zeros(MANY)?);
    blas.dot_into(&rows, &two, &mut sums)?;
    assert!(stream.download(&sums)? == doubled(&values));
    // Each part is asked about its workspace, and then run.
    assert_eq!(rocm_cpu::calls("rocblas_sdot_strided_batched"), 4);
    Ok(())
}

fn a_long_list() -> Outcome {
    let ((stream, blas), mut values) = (start()?, ramp(MANY));
    let rows = Matrix::from_slice(&stream, [MANY, 1], &values)?;
    let mut sums = Matrix::<f32>::zeros(&stream, MANY, 1)?;
    // A batch that runs backwards is given as a list of addresses.
    blas.axpy(2.0, rows.view().flip(0)?, &mut sums)?;
    values.reverse();
    assert!(stream.download(&sums)? == doubled(&values));
    assert_eq!(rocm_cpu::calls("rocblas_saxpy_batched"), 4);
    Ok(())
}

fn a_product_of_many_columns() -> Outcome {
    const ROWS: usize = 8 * MANY;
    let ((stream, blas), values) = (start()?, ramp(2 * ROWS));
    let b = Matrix::from_slice(&stream, [2, 2], &[2.0f32, 0.0, 0.0, 2.0])?;
    let by_rows = Matrix::from_slice(&stream, [ROWS, 2], &values)?;
    let by_columns = by_rows.to_dense(&stream, Order::ColumnMajor)?;
    for a in [by_rows, by_columns] {
        let mut c = Matrix::<f32>::zeros(&stream, ROWS, 2)?;
        blas.gemm(1.0, &a, &b, 1.0, &mut c)?;
        assert!(stream.download(&c)? == doubled(&values));
    }
    assert_eq!(rocm_cpu::calls("rocblas_sgemm"), 4);
    Ok(())
}

fn factors_are_on_the_host_after_an_error() -> Outcome {
    let (stream, blas) = start()?;
    let failed = blas.with_raw::<()>(0, |_, handle| {
        let device = rocblas_pointer_mode::rocblas_pointer_mode_device;
        // SAFETY: the handle is alive.
        unsafe { hip::call!(rocblas_set_pointer_mode(handle, device)) }?;
        Err(Error::new(ErrorKind::Vendor, "it failed halfway"))
    });
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Vendor);
    let mut x = stream.upload(&[3.0f32])?;
    blas.scal(2.0, &mut x)?;
    assert_eq!(stream.download(&x)?, [6.0]);
    Ok(())
}
