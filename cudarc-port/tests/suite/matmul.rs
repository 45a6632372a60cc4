//! The batches and the plans of `cublaslt`.

use cudarc::cublaslt::{Activation, CudaBlasLT, Matmul, MatmulConfig};
use half::f16;
use testkit::Outcome;

use crate::{assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        a_bias_for_each_item,
        cpu_only(the_plan_used_longest_ago_is_dropped),
    ]
}

/// A 2×2 matrix times a column.
#[rustfmt::skip]
const ONE: MatmulConfig = MatmulConfig {
    transa: false, transb: false, transc: false, m: 2, n: 1, k: 2, alpha: 1.0, lda: 2, ldb: 2, beta: 0.0, ldc: 2,
    stride_a: None, stride_b: None, stride_c: None, stride_bias: None, batch_size: None,
};

fn a_bias_for_each_item() -> Outcome {
    let stream = stream()?;
    if hipblaslt::check_kernels(&stream.context().as_hip()).is_err() {
        return testkit::skip("hipBLASLt has no kernels");
    }
    let blas = CudaBlasLT::new(stream.clone())?;
    let upload = |values: &[f32]| {
        stream.clone_htod(&values.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>())
    };
    let (a, b) = (
        upload(&[1.0, 2.0, 3.0, 4.0])?,
        upload(&[1.0, 1.0, 2.0, 0.0])?,
    );
    let bias = upload(&[1.0, -9.0, 10.0, 20.0])?;
    let run = |config| -> crate::Result<Vec<f32>> {
        let (mut c, relu) = (upload(&[7.0; 4])?, Some(&Activation::Relu));
        // SAFETY: the port asks for nothing.
        unsafe { blas.matmul(config, &a, &b, &mut c, Some(&bias), relu) }?;
        Ok(Vec::from_iter(
            stream.clone_dtoh(&c)?.into_iter().map(f32::from),
        ))
    };
    let two = MatmulConfig {
        stride_bias: Some(2),
        batch_size: Some(2),
        ..ONE
    };
    assert_eq!(
        run(two)?,
        [5.0, 0.0, 7.0, 7.0],
        "without strides it is one product"
    );
    let batch = MatmulConfig {
        stride_a: Some(0),
        stride_b: Some(2),
        stride_c: Some(2),
        ..two
    };
    assert_eq!(run(batch)?, [5.0, 0.0, 12.0, 24.0]);

    let mut c = upload(&[7.0; 4])?;
    let beyond = MatmulConfig {
        stride_bias: Some(3),
        ..batch
    };
    // SAFETY: the port asks for nothing.
    let refused = unsafe { blas.matmul(beyond, &a, &b, &mut c, Some(&bias), None) };
    assert_fails(refused, &["the bias"]);
    assert_eq!(stream.clone_dtoh(&c)?, [f16::from_f32(7.0); 4]);
    Ok(())
}

fn the_plan_used_longest_ago_is_dropped() -> Outcome {
    let stream = stream()?;
    let blas = CudaBlasLT::new(stream.clone())?;
    let (a, mut c) = (stream.alloc_zeros::<f32>(2048)?, stream.alloc_zeros(2)?);
    let searches = || rocm_cpu::calls("hipblasLtMatmulAlgoGetHeuristic");
    let mut is_planned = |lda| -> crate::Result<bool> {
        let before = searches();
        // SAFETY: the port asks for nothing.
        unsafe { blas.matmul(MatmulConfig { lda, ..ONE }, &a, &a, &mut c, None, None) }?;
        Ok(searches() > before)
    };
    for lda in (2..).take(1024) {
        assert!(is_planned(lda)?, "{lda} is new");
    }
    assert!(!is_planned(2)?, "1024 plans are kept");
    assert!(is_planned(2000)? && !is_planned(2)? && !is_planned(4)?);
    assert!(is_planned(3)?, "it made room for the last");
    Ok(())
}
