//! A size that no data stands behind gives a result or an error at once, never an abort or a hang.

use std::iter::repeat_n;

use rocm::ErrorKind::OutOfMemory;
use rocm::hip::{Batch, Device, Matrix, Stream};
use rocm::rocblas::Blas;
use rocm::rocfft::{fftfreq, rfftfreq};
use rocm::rocsolver::Solver;
use rocm::rocsparse::{CsrMatrix, SparseVector};
use testkit::{CountingAllocator, Outcome, assert_error};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(frequencies_that_do_not_fit_do_not_abort),
        isolated(entries_that_do_not_fit_are_an_error),
        isolated(a_broadcast_view_is_downloaded_once),
        isolated(a_batch_of_empty_products_is_one_call),
        isolated(a_batch_of_empty_factorisations_needs_no_memory),
    ]
}

const HUGE: usize = 1 << 40;

/// A stream, on a host that refuses large allocations however much memory it has.
fn start() -> rocm::Result<Stream> {
    CountingAllocator::refuse_above(256 << 20);
    Device::best()?.new_stream()
}

fn frequencies_that_do_not_fit_do_not_abort() -> Outcome {
    // The limit is high because printing the backtrace of a panic takes memory too.
    CountingAllocator::refuse_above(1 << 32);
    for len in [HUGE, usize::MAX] {
        for frequencies in [fftfreq, rfftfreq] {
            let panic = std::panic::catch_unwind(|| frequencies(len, 1.0)).unwrap_err();
            assert!(panic.downcast::<String>().unwrap().contains("the host"));
        }
    }
    Ok(())
}

fn entries_that_do_not_fit_are_an_error() -> Outcome {
    let stream = start()?;
    let one = Matrix::from_slice(&stream, [1, 1], &[1f32])?;
    CountingAllocator::refuse_above(1 << 20);
    let matrix = CsrMatrix::<f32>::from_triplets(&stream, [1, 1], repeat_n((0, 0, 1.0), HUGE));
    assert_error(matrix, OutOfMemory, &["the host"]);
    let vector = SparseVector::<f32>::from_pairs(&stream, 1, repeat_n((0, 1.0), HUGE));
    assert_error(vector, OutOfMemory, &["the host"]);
    // The elements fit, and their triplets, whose number is not known beforehand, do not.
    let matrix = CsrMatrix::<f32>::from_dense(&stream, one.view().broadcast([256, 512])?);
    assert_error(matrix, OutOfMemory, &["the host"]);
    Ok(())
}

fn a_broadcast_view_is_downloaded_once() -> Outcome {
    let stream = start()?;
    let column = Matrix::from_slice(&stream, [3, 1], &[1u8, 2, 3])?;
    let repeated = |times| column.view().flip(0)?.broadcast([2, 3, times]);
    assert_error(stream.download(repeated(HUGE)?), OutOfMemory, &["the host"]);

    // A copy for each element would be millions of calls, and as many entries in the queue.
    const TIMES: usize = 1 << 19;
    CountingAllocator::refuse_above(4 << 20);
    let expected = [3, 2, 1, 3, 2, 1].map(|value| vec![value; TIMES]).concat();
    assert!(stream.download(repeated(TIMES)?)? == expected);
    assert!(pollster::block_on(stream.download_async(repeated(TIMES)?))? == expected);
    let mut values = vec![0; expected.len()];
    stream.download_into(repeated(TIMES)?, &mut values)?;
    assert!(values == expected);
    Ok(())
}

fn a_batch_of_empty_products_is_one_call() -> Outcome {
    let stream = start()?;
    let (a, b) = (
        Matrix::<f32>::zeros(&stream, 0, 2)?,
        Matrix::zeros(&stream, 2, 2)?,
    );
    let mut c = Batch::<f32>::zeros(&stream, 1 << 60, 0, 2)?;
    Ok(Blas::new(&stream)?.gemm(1.0, &a, &b, 0.0, &mut c)?)
}

fn a_batch_of_empty_factorisations_needs_no_memory() -> Outcome {
    let stream = start()?;
    let solver = Solver::new(&stream)?;
    let empty = Batch::<f32>::zeros(&stream, i32::MAX as usize, 0, 0)?;
    let lu = solver.lu(&empty)?;
    assert!(lu.permutation().is_empty());
    assert_error(lu.determinants(), OutOfMemory, &["the host"]);
    assert_error(
        solver.cholesky(&empty)?.determinants(),
        OutOfMemory,
        &["the host"],
    );
    solver.qr(&empty)?;
    Ok(())
}
