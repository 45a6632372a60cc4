//! Wrong operands, early drops, other streams and threads, and failing calls.

use hip::ErrorKind::{InvalidArgument, Overflow, ShapeMismatch, Unsupported};
use hip::{Complex64, Matrix, Order, Vector};
use rocsparse::Diagonal::{Stored, Unit};
use rocsparse::Operation::{Plain, Transpose};
use rocsparse::Triangle::Lower;
use rocsparse::{CsrMatrix, EllMatrix, SparseVector};
use testkit::{CountingAllocator, Outcome, Test, assert_error};

use crate::support::{csr, open};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        a_plan_takes_only_its_structure,
        vectors_are_checked,
        matrices_are_checked,
        unsupported_formats_are_explained,
        a_product_that_may_overflow_is_refused,
        a_product_whose_last_chunk_overflows_is_refused,
        operands_outlive_their_work,
        other_streams_and_threads_are_ordered,
        runs_do_not_allocate,
        raw_calls_get_the_handle,
        a_malformed_switch_is_an_error.env("ROCSPARSE_DEBUG", "2"),
        cpu_only(any_failing_call_leaves_nothing_behind),
        cpu_only(a_lack_of_memory_releases_the_cache),
        cpu_only(the_cpu_device_reports_corrupt_indices),
    ]
}

const A: [[f64; 3]; 2] = [[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]];

fn a_plan_takes_only_its_structure() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, mut twin) = (csr(&stream, &[[1.0]])?, csr(&stream, &[[1.0]])?);
    let (b, mut c) = (
        Matrix::from_slice(&stream, [1, 1], &[2.0])?,
        Matrix::zeros(&stream, 1, 1)?,
    );
    let spmv = sparse.plan_spmv(Plain, &a)?;
    for result in [
        spmv.run(1.0, &twin, b.row(0)?, 0.0, c.row_mut(0)?),
        sparse
            .plan_spmm(Plain, &a, &b, &c)?
            .run(1.0, &twin, &b, 0.0, &mut c),
        sparse
            .plan_sddmm(&b, &b, &a)?
            .run(1.0, &b, &b, 0.0, &mut twin),
        sparse
            .plan_spsv(Lower, Stored, Plain, &a)?
            .solve(1.0, &twin, b.row(0)?, c.row_mut(0)?),
        sparse
            .plan_spsm(Lower, Unit, Plain, &a, &b, &c)?
            .run(1.0, &twin, &b, &mut c),
    ] {
        assert_error(result, InvalidArgument, &["another structure"]);
    }
    let sibling = CsrMatrix::new(a.into_parts().0, stream.upload(&[5.0])?)?;
    spmv.run(1.0, &sibling, b.row(0)?, 0.0, c.row_mut(0)?)?;
    assert_eq!(stream.download(&c)?, [10.0]);
    Ok(())
}

fn vectors_are_checked() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, x, mut y) = (
        csr(&stream, &A)?,
        Vector::zeros(&stream, 3)?,
        stream.zeros(3)?,
    );
    let plan = sparse.plan_spmv(Plain, &a)?;
    assert_error(
        plan.run(1.0, &a, &x, 0.0, &mut y),
        ShapeMismatch,
        &["SpMV", "2x3 CSR", "y has shape [3]"],
    );
    assert_error(
        plan.run(1.0, &a, x.view().narrow(0, 1..)?, 0.0, y.slice_mut(..2)?),
        ShapeMismatch,
        &["x has"],
    );
    assert_error(
        plan.run(1.0, &a, x.view().flip(0)?, 0.0, y.slice_mut(..2)?),
        InvalidArgument,
        &["to_dense"],
    );
    let long = SparseVector::<f64>::from_pairs(&stream, 4, [(3, 1.0)])?;
    assert_error(
        sparse.scatter(&long, &mut y),
        ShapeMismatch,
        &["scatter", "[4]"],
    );
    assert_error(sparse.dot(&long, &y), ShapeMismatch, &["dot"]);
    let complex = SparseVector::<Complex64>::from_pairs(&stream, 1, [])?;
    assert_error(
        sparse.dot(&complex, y.slice(1..)?.cast()?),
        InvalidArgument,
        &["16 bytes"],
    );
    let square = csr(&stream, &[[1.0]])?;
    let plan = sparse.plan_spsv(Lower, Stored, Plain, &square)?;
    assert_error(
        plan.run(1.0, &square, &x, y.slice_mut(..1)?),
        ShapeMismatch,
        &["b has"],
    );
    assert_error(
        sparse.plan_spsv(Lower, Unit, Plain, &a),
        ShapeMismatch,
        &["not square"],
    );
    Ok(())
}

fn matrices_are_checked() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, b, mut c) = (
        csr(&stream, &A)?,
        Matrix::zeros(&stream, 3, 4)?,
        Matrix::zeros(&stream, 2, 4)?,
    );
    assert_error(
        sparse.plan_spmm(Transpose, &a, &b, &c),
        ShapeMismatch,
        &["B has shape [3, 4]"],
    );
    assert_error(
        sparse.plan_spmm(Plain, &a, b.view().flip(1)?, &c),
        InvalidArgument,
        &["strides"],
    );
    assert_error(
        sparse.plan_sddmm(&c, &b, &a),
        ShapeMismatch,
        &["SDDMM", "B has"],
    );
    let plan = sparse.plan_spmm(Plain, &a, &b, &c)?;
    assert_error(
        plan.run(1.0, &a, &b, 0.0, c.slice_mut(..1, ..)?),
        ShapeMismatch,
        &["C has"],
    );
    let other = b.to_dense(&stream, Order::ColumnMajor)?;
    assert_error(
        plan.run(1.0, &a, &other, 0.0, &mut c),
        ShapeMismatch,
        &["ColumnMajor", "RowMajor"],
    );
    assert_error(
        sparse.spgemm(1.0, &a, &a),
        ShapeMismatch,
        &["SpGEMM", "2x3"],
    );
    assert_error(
        sparse.spgeam(1.0, &a, 1.0, &a.transpose(&stream)?),
        ShapeMismatch,
        &["3x2"],
    );
    assert_error(
        sparse.plan_tridiagonal::<f32>(3, usize::MAX),
        Overflow,
        &["tridiagonal"],
    );
    Ok(())
}

fn unsupported_formats_are_explained() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, b) = (csr(&stream, &[[1.0]])?, Matrix::zeros(&stream, 1, 1)?);
    assert_error(
        sparse.plan_spmv(Transpose, &a.to_blocks(&stream, 1)?),
        Unsupported,
        &["BSR", "transpose"],
    );
    let ell: EllMatrix<f64> = a.convert(&stream)?;
    assert_error(
        sparse.plan_spmm(Plain, &ell, &b, &b),
        Unsupported,
        &["ELL", "CSR"],
    );
    Ok(())
}

fn a_product_that_may_overflow_is_refused() -> Outcome {
    let (stream, sparse) = open()?;
    let column = CsrMatrix::<f32>::from_triplets(
        &stream,
        [50_000, 1],
        (0..50_000).map(|row| (row, 0, 1.0)),
    )?;
    assert_error(
        sparse.spgemm(1.0, &column, &column.transpose(&stream)?),
        Overflow,
        &["2500000000", "i64"],
    );
    Ok(())
}

fn a_product_whose_last_chunk_overflows_is_refused() -> Outcome {
    let ((stream, sparse), n) = (open()?, i32::MAX as usize - 1);
    let one = CsrMatrix::<f32>::from_triplets(&stream, [1, 1], [(0, 0, 1.0)])?;
    let entries = (0..70_000).chain([n - 1]).map(|column| (0, column, 1.0));
    let row = CsrMatrix::<f32>::from_triplets(&stream, [1, n], entries)?;
    assert_error(
        sparse.spgemm(1.0, &one, &row),
        Overflow,
        &["columns", "i64"],
    );
    Ok(())
}

fn operands_outlive_their_work() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, x, mut y) = (csr(&stream, &A)?, stream.full(3, 1.0)?, stream.zeros(2)?);
    let plan = sparse.plan_spmv(Plain, &a)?;
    drop(sparse);
    plan.run(1.0, &a, &x, 0.0, &mut y)?;
    drop((x, a, plan));
    assert_eq!(stream.download(&y)?, [3.0, 3.0]);
    Ok(())
}

const _: () = {
    use rocsparse::format::Csr;
    use rocsparse::{
        FactorPlan, SddmmPlan, SpmmPlan, SpmvPlan, SpsmPlan, SpsvPlan, TridiagonalPlan,
    };
    const fn shareable<T: Send + Sync>() {}
    shareable::<(SpmvPlan<Csr, f32>, SpmmPlan<Csr, f32>, SddmmPlan<f32>)>();
    shareable::<(SpsvPlan<f32>, SpsmPlan<f32>, FactorPlan<f32>)>();
    shareable::<(TridiagonalPlan<f32>, rocsparse::Sparse)>();
};

/// Two of the threads share a plan, and all three share the handle.
fn other_streams_and_threads_are_ordered() -> Outcome {
    let (stream, sparse) = open()?;
    let (other, mut a) = (stream.device().new_stream()?, csr(&stream, &A)?);
    let plans = [
        sparse.plan_spmv(Plain, &a)?,
        sparse.clone().plan_spmv(Plain, &a)?,
    ];
    other.fill(a.values_mut(), 2.0)?;
    let (a, other, x) = (&a, &other, &other.full(3, 1.0)?);
    std::thread::scope(|scope| {
        let threads = [&plans[0], &plans[0], &plans[1]].map(|plan| {
            scope.spawn(move || {
                let mut y = other.zeros(2)?;
                (0..5).try_for_each(|_| plan.run(1.0, a, x, 1.0, &mut y))?;
                other.download(&y)
            })
        });
        for thread in threads {
            assert_eq!(
                thread.join().map_err(|_| "a thread panicked")??,
                [20.0, 10.0]
            );
        }
        Ok(())
    })
}

fn runs_do_not_allocate() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, x, mut y) = (csr(&stream, &A)?, stream.full(3, 1.0)?, stream.zeros(2)?);
    let (plan, v) = (
        sparse.plan_spmv(Plain, &a)?,
        SparseVector::<f64>::from_pairs(&stream, 2, [(0, 1.0)])?,
    );
    let mut step = || {
        plan.run(1.0, &a, &x, 0.0, &mut y)
            .and_then(|()| sparse.axpby(1.0, &v, 1.0, &mut y))
    };
    step()?;
    let before = CountingAllocator::allocations();
    step()?;
    assert_eq!(CountingAllocator::allocations(), before);
    Ok(())
}

fn raw_calls_get_the_handle() -> Outcome {
    let ((_, sparse), mut version) = (open()?, 0);
    // SAFETY: `version` is writable.
    sparse.with_raw(|_, handle| unsafe {
        hip::call!(rocsparse::sys::rocsparse_get_version(handle, &mut version))
    })?;
    assert_eq!(version / 100_000, 4);
    assert_eq!(sparse.version()?.0, 4);
    Ok(())
}

fn a_malformed_switch_is_an_error() -> Outcome {
    assert_error(open(), InvalidArgument, &["ROCSPARSE_DEBUG", "0 or 1"]);
    Ok(())
}

fn any_failing_call_leaves_nothing_behind() -> Outcome {
    let job = || {
        let (stream, sparse) = open()?;
        let a = csr(&stream, &[[4.0, 1.0], [1.0, 4.0]])?;
        let a = sparse.spgeam(1.0, &sparse.spgemm(1.0, &a, &a)?, -1.0, &a)?;
        let (b, mut x) = (stream.full(2, 1.0)?, stream.zeros(2)?);
        sparse.plan_spsv(Lower, Stored, Plain, &a)?.solve(
            1.0,
            &sparse.plan_ic0(&a)?.factor(&a)?,
            &b,
            &mut x,
        )?;
        sparse.plan_spmv(Plain, &a)?.run(1.0, &a, &b, 0.0, &mut x)?;
        stream.download(&x)
    };
    assert_eq!(job()?, [20.0, 20.0]);
    let names = rocsparse::sys::SYMBOLS.iter().map(|symbol| symbol.name());
    let counts: Vec<_> = names
        .filter(|name| !name.contains("destroy"))
        .map(|name| (name, rocm_cpu::calls(name)))
        .collect();
    for (name, count) in counts {
        for nth in 0..count {
            rocm_cpu::fail_call(name, nth, 6);
            let error = job()
                .err()
                .ok_or(format!("call {nth} of {name} failed unnoticed"))?;
            assert!(error.message().contains(name), "{error}");
            assert_eq!(rocm_cpu::leaks(), []);
        }
    }
    Ok(())
}

fn a_lack_of_memory_releases_the_cache() -> Outcome {
    let (stream, sparse) = open()?;
    let status = rocsparse::sys::rocsparse_status::rocsparse_status_memory_error.0;
    let (a, x, mut y) = (csr(&stream, &A)?, stream.full(3, 1.0)?, stream.zeros(2)?);
    drop(stream.zeros::<u8>(1 << 20)?);
    rocm_cpu::fail_call("rocsparse_v2_spmv", 0, status);
    sparse.plan_spmv(Plain, &a)?.run(1.0, &a, &x, 0.0, &mut y)?;
    assert!(stream.device().memory_info()?.cached < 1 << 20);
    assert_eq!(stream.download(&y)?, [3.0, 3.0]);
    Ok(())
}

fn the_cpu_device_reports_corrupt_indices() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, x, mut y) = (csr(&stream, &A)?, stream.full(3, 1.0)?, stream.zeros(2)?);
    let (plan, columns) = (
        sparse.plan_spmv(Plain, &a)?,
        a.structure().column_indices().as_raw(),
    );
    // SAFETY: there are three indices, and the CPU device checks them before it uses them.
    unsafe {
        hip::call!(hip::sys::hipMemsetAsync(
            columns.cast(),
            1,
            12,
            stream.as_raw()
        ))
    }?;
    plan.run(1.0, &a, &x, 0.0, &mut y)?;
    stream.synchronize()?;
    let kinds = Vec::from_iter(rocm_cpu::take_reports().iter().map(rocm_cpu::Report::kind));
    assert_eq!(kinds, [rocm_cpu::ReportKind::OutOfRange]);
    Ok(())
}
