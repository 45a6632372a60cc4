//! Integers, large sizes, and operands that are refused.

use hip::{Batch, ErrorKind, Matrix, Order, Vector, VectorView};
use ndarray::Array2;
use proptest::prelude::*;
use rocblas::{
    Band, Banded, Hermitian, Matrices, MatricesMut, Packed, Side, Symmetric, Triangular,
};
use rocm_reference::{assert_close, blas as reference, sample, strategy};
use testkit::{Outcome, Test, assert_error, property, skip, tests};

use crate::data::c32;
use crate::start;

pub(crate) fn tests() -> Vec<Test> {
    tests![
        int8_sums_in_32_bits,
        int8_in_any_layout,
        blocked_sizes,
        a_list_whose_last_block_is_one_element,
        cpu_only(large_sizes_choose_the_wide_functions),
        a_vector_longer_than_2_to_the_31,
        updates_that_would_overflow_are_refused,
        a_shape_error_names_every_shape,
        batches_must_agree,
        unsuitable_layouts_say_what_to_do,
        missing_storages_are_unsupported,
        a_result_on_the_device_is_a_factor,
    ]
}

/// `rocblas_dtrsm_batched` would race in the last row.
fn a_list_whose_last_block_is_one_element() -> Outcome {
    const ORDER: usize = 65;
    const SIDES: usize = 128;
    let (stream, blas) = start()?;
    let a = dense(&stream, &(Array2::<f64>::eye(ORDER) * 2.0), Order::RowMajor)?;
    let sides = Array2::from_elem((ORDER, SIDES), 6.0f64);
    let mut b = dense(&stream, &sides, Order::ColumnMajor)?;
    let list = MatricesMut::list([&mut b]);
    blas.trsm(Side::Left, 1.0, Triangular::lower(&a), list)?;
    assert_eq!(stream.download(&b)?, vec![3.0; ORDER * SIDES]);
    Ok(())
}

/// Lays `x` out on the host, and uploads it in one piece.
fn dense<T: rocblas::Number>(
    stream: &hip::Stream,
    x: &Array2<T>,
    order: Order,
) -> hip::Result<Matrix<T>> {
    let stored = if order == Order::RowMajor {
        x.view()
    } else {
        x.t()
    };
    let values: Vec<T> = stored.iter().copied().collect();
    Matrix::new(stream.upload(&values)?, [x.nrows(), x.ncols()], order)
}

fn int8((m, n, k): (usize, usize, usize), orders: [Order; 3], blas: &rocblas::Blas) -> Outcome {
    let stream = blas.stream();
    let whole = |rows, columns, seed| sample::integers::<f32>(rows, columns, 127, seed);
    let (a, b, c) = (
        whole(m, k, 1),
        whole(k, n, 2),
        whole(m, n, 3).mapv(|x| x as i32),
    );
    let upload = |x: &Array2<f32>, order| dense(stream, &x.mapv(|x| x as i8), order);
    let mut out = dense(stream, &c, orders[2])?;
    blas.gemm(
        2,
        &upload(&a, orders[0])?,
        &upload(&b, orders[1])?,
        -3,
        &mut out,
    )?;
    assert_eq!(
        out.download(stream)?,
        a.dot(&b).mapv(|x| 2 * x as i32) - 3 * c
    );
    Ok(())
}

fn int8_sums_in_32_bits() -> Outcome {
    int8(
        (16, 8, 32),
        [Order::RowMajor, Order::ColumnMajor, Order::ColumnMajor],
        &start()?.1,
    )
}

fn int8_in_any_layout() -> Outcome {
    let (_, blas) = start()?;
    let order = || prop_oneof![Just(Order::RowMajor), Just(Order::ColumnMajor)];
    let cases = (strategy::gemm_shape(20), [order(), order(), order()]);
    property(64, cases, |(shape, orders)| int8(shape, orders, &blas))
}

/// Past 128, rocBLAS solves by inverting blocks, in its workspace.
fn blocked_sizes() -> Outcome {
    let ((stream, blas), n) = (start()?, 130);
    let a = sample::matrix::<f32>(n, n, 1) / n as f32 + Array2::<f32>::eye(n);
    let b = sample::matrix::<f32>(n, 70, 2);
    let (on_device, mut x) = (Matrix::upload(&stream, &a)?, Matrix::upload(&stream, &b)?);
    let solve = || blas.trsm(Side::Left, 2.0, Triangular::lower(&on_device), &mut x);
    stream.capture(solve)?.replay(&stream)?;
    assert_close(
        &x.download(&stream)?,
        &reference::trsm(2.0, &a, reference::Triangle::Lower, &b),
    );
    Ok(())
}

fn large_sizes_choose_the_wide_functions() -> Outcome {
    let (stream, blas) = start()?;
    let empty = |rows, columns| Matrix::<f32>::zeros(&stream, rows, columns);
    // A wide call follows a query of its workspace.
    for (m, wide_calls) in [(i32::MAX as usize, 0), (1 << 31, 2)] {
        blas.gemm(1.0, &empty(m, 0)?, &empty(0, 0)?, 0.0, &mut empty(m, 0)?)?;
        assert_eq!(rocm_cpu::calls("rocblas_sgemm"), 1);
        assert_eq!(rocm_cpu::calls("rocblas_sgemm_64"), wide_calls);
    }
    let (tall, none) = (empty(1 << 31, 0)?, empty(0, 0)?);
    let result = blas.min_plus(1.0, &tall, &none, 0.0, &mut empty(1 << 31, 0)?);
    assert_error(result, ErrorKind::Overflow, &["too large", "2147483648x0"]);
    Ok(())
}

fn a_vector_longer_than_2_to_the_31() -> Outcome {
    let ((stream, blas), n) = (start()?, (1 << 31) + 5);
    if stream.device().memory_info()?.free < 17 << 30 {
        return skip("the GPU has too little memory");
    }
    let (mut x, mut y) = (stream.zeros::<f32>(n)?, stream.zeros::<f32>(n)?);
    stream.fill(x.slice_mut(..1)?, 3.0)?;
    stream.fill(x.slice_mut(n - 1..)?, -4.0)?;
    blas.axpy(2.0, &x, &mut y)?;
    blas.scal(0.5, &mut y)?;
    assert_eq!(stream.download(y.slice(n - 2..)?)?, [0.0, -4.0]);
    assert_eq!(blas.iamax(&y)?, Some(n - 1));
    assert_eq!((blas.dot(&x, &y)?, blas.asum(&y)?), (25.0, 7.0));
    // Two elements, whose distance needs 64 bits.
    let ends = VectorView::from(&x).step_by(0, n - 1)?;
    assert_eq!(blas.asum(ends)?, 7.0);
    Ok(())
}

/// The batches are empty, so that they need no memory.
fn updates_that_would_overflow_are_refused() -> Outcome {
    let (stream, blas) = start()?;
    for n in [46_340, 46_341] {
        let x = stream.zeros::<f32>(n)?;
        let mut packed = Matrix::<f32>::zeros(&stream, 0, n * (n + 1) / 2)?;
        let mut full = Batch::<f32>::zeros(&stream, 0, n, n)?;
        blas.syr2(1.0, &x, &x, Symmetric::lower(&mut full))?;
        for result in [
            blas.syr(1.0, &x, Symmetric::upper(&mut full)),
            blas.her(1.0, &x, Hermitian::upper(Packed(&mut packed))),
            blas.syr2(1.0, &x, &x, Symmetric::lower(Packed(&mut packed))),
        ] {
            match n {
                46_340 => result?,
                _ => assert_error(result, ErrorKind::Overflow, &["46340", "syrk"]),
            }
        }
    }
    Ok(())
}

fn a_shape_error_names_every_shape() -> Outcome {
    let (stream, blas) = start()?;
    let (a, b) = (
        Matrix::<f32>::zeros(&stream, 5, 3)?,
        Matrix::zeros(&stream, 4, 3)?,
    );
    let mut c = Matrix::from_slice(&stream, [5, 4], &[7.0f32; 20])?;
    assert_error(
        blas.gemm(1.0, &a, &b, 0.0, &mut c),
        ErrorKind::ShapeMismatch,
        &["gemm of 5x3, 4x3 and 5x4"],
    );
    assert_eq!(stream.download(&c)?, [7.0; 20]);
    Ok(())
}

fn batches_must_agree() -> Outcome {
    let (stream, blas) = start()?;
    let refused = |result, words| assert_error::<()>(result, ErrorKind::ShapeMismatch, words);
    let (two, mut three) = (
        Batch::<f32>::zeros(&stream, 2, 2, 2)?,
        Batch::<f32>::zeros(&stream, 3, 2, 2)?,
    );
    let (mut one, small) = (
        Matrix::<f32>::zeros(&stream, 2, 2)?,
        Matrix::zeros(&stream, 1, 1)?,
    );
    refused(
        blas.gemm(1.0, &two, &two, 0.0, &mut three),
        &["2 times 2x2", "3 times 2x2"],
    );
    refused(
        blas.gemm(1.0, &two, &two, 0.0, &mut one),
        &["an output for each item"],
    );
    for odd in [small.view(), one.t()] {
        let ragged = Matrices::list([one.view(), one.view(), odd]);
        refused(
            blas.gemm(1.0, ragged, &one, 0.0, &mut three),
            &["same shape and strides"],
        );
    }
    refused(
        blas.gemm(1.0, &two, &two, 0.0, MatricesMut::list([&mut one])),
        &["same number"],
    );
    refused(blas.nrm2(&one).map(drop), &["_into"]);
    Ok(())
}

fn unsuitable_layouts_say_what_to_do() -> Outcome {
    let (stream, blas) = start()?;
    let refused = |result| assert_error::<()>(result, ErrorKind::InvalidArgument, &["to_dense"]);
    let (a, x) = (
        Matrix::<c32>::zeros(&stream, 4, 4)?,
        Vector::<c32>::zeros(&stream, 4)?,
    );
    let (mut c, mut y) = (
        Matrix::<c32>::zeros(&stream, 4, 4)?,
        Vector::<c32>::zeros(&stream, 4)?,
    );
    let (one, ten) = (c32::ONE, Vector::<c32>::zeros(&stream, 10)?);
    refused(blas.gemm(one, a.view().flip(0)?, &a, one, &mut c));
    refused(blas.gemm(one, x.broadcast([4, 4])?, &a, one, &mut c));
    refused(blas.gemm(one, &a, &a, one, c.view_mut().flip(1)?));
    refused(blas.hemv(one, Hermitian::upper(&a), &x, one, &mut y));
    refused(blas.gbmv(one, Banded::new(&a, 4, 1), &x, one, &mut y));
    refused(blas.trmv(Triangular::upper(Packed(ten.view().flip(0)?)), &mut y));
    refused(blas.symm(Side::Left, one, Symmetric::upper(&a), a.t(), one, &mut c));
    refused(blas.axpy(one, x.view().narrow(0, ..1)?.broadcast([4])?, &mut y));
    refused(
        blas.iamax(x.view().narrow(0, ..1)?.broadcast([4])?)
            .map(drop),
    );
    let a = a.to_dense(&stream, Order::ColumnMajor)?;
    Ok(blas.hemv(one, Hermitian::upper(&a), &x, one, &mut y)?)
}

fn missing_storages_are_unsupported() -> Outcome {
    let (stream, blas) = start()?;
    let (a, x) = (
        Matrix::<c32>::zeros(&stream, 1, 4)?,
        stream.zeros::<c32>(4)?,
    );
    let result = blas.symv(
        c32::ONE,
        Symmetric::upper(Band(&a)),
        &x,
        c32::ONE,
        &mut stream.zeros(4)?,
    );
    assert_error(result, ErrorKind::Unsupported, &["symv", "Complex<f32>"]);
    Ok(())
}

fn a_result_on_the_device_is_a_factor() -> Outcome {
    let (stream, blas) = start()?;
    let (mut x, mut norm) = (stream.upload(&[3.0f32, -4.0])?, stream.zeros::<f32>(1)?);
    blas.asum_into(&x, &mut norm)?;
    blas.scal(&norm, &mut x)?;
    assert_eq!(stream.download(&x)?, [21.0, -28.0]);
    let a = Matrix::<f32>::zeros(&stream, 2, 2)?;
    let mixed = blas.gemv(&norm, &a, &x, 0.0, &mut stream.zeros::<f32>(2)?);
    assert_error(mixed, ErrorKind::InvalidArgument, &["host", "device"]);
    Ok(())
}
