//! Building, converting and validating.

use hip::ErrorKind::{InvalidArgument, OutOfBounds, Overflow, ShapeMismatch};
use hip::{Device, Result, Stream};
use proptest::prelude::*;
use rocm_reference::sparse::Entries;
use rocsparse::format::{Coo, Csc, Csr, Ell, Unblocked};
use rocsparse::{
    BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, EllMatrix, Index, SparseMatrix, SparseVector,
};
use testkit::{Outcome, Test, assert_error, property};

use crate::support::{for_cases, instances, upload};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = instances! { "building":
        conversions: <Csr, i32> <Csc, i64> <Coo, i32> <Ell, i64>;
    };
    tests.extend(testkit::tests![
        triplets_are_sorted_and_added_up,
        arrays_have_the_documented_layout,
        corrupt_compressed_arrays_are_named,
        corrupt_arrays_of_other_formats_are_named,
        any_index_is_valid_or_refused,
        sizes_must_fit,
        device_arrays_are_validated_and_copied,
        sprs_round_trips,
    ]);
    tests
}

fn stream() -> Result<Stream> {
    Device::best()?.new_stream()
}

fn conversions<F: Unblocked, I: Index>() -> Outcome {
    let stream = stream()?;
    for_cases::<f32>(12, |case| {
        let entries = case.entries::<f32>(0, 1);
        let a: SparseMatrix<F, f32, I> = upload(&stream, &entries)?;
        let listed = |triplets| Entries::new(entries.shape(), triplets);
        let csr: CsrMatrix<f32, i64> = a.convert(&stream)?;
        assert_eq!(
            csr.to_triplets(&stream)?,
            Vec::from_iter(entries.triplets())
        );
        assert_eq!(
            csr.into_transpose().to_dense(&stream)?.download(&stream)?,
            entries.to_dense().t()
        );
        assert_eq!(
            listed(
                a.transpose(&stream)?
                    .to_triplets(&stream)?
                    .iter()
                    .map(|e| (e.1, e.0, e.2))
                    .collect()
            ),
            entries
        );
        let dense = a.to_dense(&stream)?;
        assert_eq!(
            listed(SparseMatrix::<F, f32, I>::from_dense(&stream, &dense)?.to_triplets(&stream)?),
            entries
        );
        let side = (1..=case.sizes[0].max(1))
            .rfind(|side| a.shape().iter().all(|n| n % side == 0))
            .unwrap_or(1);
        let blocks = a.to_blocks(&stream, side)?.transpose(&stream)?;
        assert_eq!(
            blocks.to_dense(&stream)?.download(&stream)?,
            entries.to_dense().t()
        );
        Ok(())
    })
}

fn triplets_are_sorted_and_added_up() -> Outcome {
    let stream = stream()?;
    property(
        64,
        prop::collection::vec((0..5usize, 0..7usize, -9..9i8), 0..60),
        |triplets| {
            let triplets = triplets
                .iter()
                .map(|&(row, column, value)| (row, column, f64::from(value)));
            let a = CooMatrix::<f64>::from_triplets(&stream, [5, 7], triplets.clone())?;
            assert_eq!(
                a.to_triplets(&stream)?,
                Vec::from_iter(Entries::new([5, 7], triplets).triplets())
            );
            Ok(())
        },
    )?;
    let outside = [(0, 0, 1.0), (1, 7, 1.0)];
    assert_error(
        CscMatrix::<f64>::from_triplets(&stream, [5, 7], outside),
        OutOfBounds,
        &["5x7 CSC", "position 1"],
    );
    let x = SparseVector::<f32>::from_pairs(&stream, 9, [(4, 1.0), (2, 2.0), (4, 3.0)])?;
    assert_eq!(x.to_pairs(&stream)?, [(2, 2.0), (4, 4.0)]);
    assert_error(
        SparseVector::<f32>::from_pairs(&stream, 9, [(4, 1.0), (9, 2.0)]),
        OutOfBounds,
        &["position 1"],
    );
    Ok(())
}

fn arrays_have_the_documented_layout() -> Outcome {
    let (stream, shape) = (stream()?, [2, 4]);
    let dense = [
        CsrMatrix::from_arrays(&stream, shape, &[0, 2, 3], &[1, 3, 0], &[1.0, 2.0, 3.0])?
            .to_dense(&stream)?,
        CscMatrix::from_arrays(
            &stream,
            shape,
            &[0, 1, 2, 2, 3],
            &[1, 0, 0],
            &[3.0, 1.0, 2.0],
        )?
        .to_dense(&stream)?,
        CooMatrix::from_arrays(&stream, shape, &[0, 0, 1], &[1, 3, 0], &[1.0, 2.0, 3.0])?
            .to_dense(&stream)?,
        EllMatrix::from_arrays(&stream, shape, 2, &[1, 0, 3, -1], &[1.0, 3.0, 2.0, 9.0])?
            .to_dense(&stream)?,
        BsrMatrix::from_arrays(
            &stream,
            shape,
            2,
            &[0, 2],
            &[0, 1],
            &[0.0, 1.0, 3.0, 0.0, 0.0, 2.0, 0.0, 0.0],
        )?
        .to_dense(&stream)?,
    ];
    for matrix in dense {
        assert_eq!(
            stream.download(&matrix)?,
            [0.0, 1.0, 0.0, 2.0, 3.0, 0.0, 0.0, 0.0]
        );
    }
    Ok(())
}

fn corrupt_compressed_arrays_are_named() -> Outcome {
    let stream = stream()?;
    let cases: [(&[i32], &[i32], _, _); 11] = [
        (&[0, 2, 3], &[0, 4, 1], OutOfBounds, "position 1 is 4"),
        (&[0, 2, 3], &[0, 1, -1], OutOfBounds, "position 2 is -1"),
        (&[0, 2, 3], &[1, 0, 1], InvalidArgument, "position 1 is 0"),
        (&[0, 2, 3], &[1, 1, 1], InvalidArgument, "position 1 is 1"),
        (
            &[0, 4, 3],
            &[0, 1, 2],
            InvalidArgument,
            "position 2 falls from 4 to 3",
        ),
        (&[0, -1, 3], &[0, 1, 2], InvalidArgument, "position 1 falls"),
        (&[1, 3, 4], &[0, 1, 2], InvalidArgument, "position 0 is 1"),
        (&[0, 2, 4], &[0, 1, 2], ShapeMismatch, "position 2, is 4"),
        (&[0, 3], &[0, 1, 2], ShapeMismatch, "3 offsets, not 2"),
        (&[], &[], ShapeMismatch, "3 offsets, not 0"),
        (&[0, 1, 2], &[0, 1], ShapeMismatch, "values, but there are"),
    ];
    for (offsets, indices, kind, words) in cases {
        assert_error(
            CsrMatrix::from_arrays(&stream, [2, 4], offsets, indices, &[1.0; 3]),
            kind,
            &[words],
        );
        assert_error(
            CscMatrix::from_arrays(&stream, [4, 2], offsets, indices, &[1.0; 3]),
            kind,
            &[words],
        );
        assert_error(
            BsrMatrix::from_arrays(&stream, [4, 8], 2, offsets, indices, &[1.0; 12]),
            kind,
            &[words],
        );
    }
    Ok(())
}

fn corrupt_arrays_of_other_formats_are_named() -> Outcome {
    let stream = stream()?;
    let coo = |rows: &[i64], columns: &[i64]| {
        CooMatrix::from_arrays(&stream, [2, 3], rows, columns, &[1.0; 2])
    };
    assert_error(
        coo(&[0, 2], &[0, 0]),
        OutOfBounds,
        &["row index at position 1"],
    );
    assert_error(
        coo(&[0, 1], &[-1, 0]),
        OutOfBounds,
        &["column index at position 0"],
    );
    assert_error(
        coo(&[1, 0], &[0, 0]),
        InvalidArgument,
        &["position 1", "from_triplets"],
    );
    assert_error(coo(&[0], &[0, 1]), ShapeMismatch, &["1 row and 2 column"]);

    let ell = |columns: &[i32]| EllMatrix::from_arrays(&stream, [2, 3], 2, columns, &[1.0; 4]);
    assert_error(ell(&[0, 0, 3, 1]), OutOfBounds, &["position 2 is 3"]);
    assert_error(ell(&[0, 0, 1, -2]), OutOfBounds, &["position 3 is -2"]);
    assert_error(
        ell(&[0, -1, 1, 1]),
        InvalidArgument,
        &["position 3", "row 1"],
    );
    assert_error(
        ell(&[1, 0, 1, 1]),
        InvalidArgument,
        &["position 2", "row 0"],
    );
    assert_error(ell(&[0, 0, 1]), ShapeMismatch, &["3 indices"]);

    let vector = |indices: &[i32]| SparseVector::from_arrays(&stream, 4, indices, &[1.0; 2]);
    assert_error(vector(&[0, 4]), OutOfBounds, &["position 1 is 4"]);
    assert_error(vector(&[2, 2]), InvalidArgument, &["position 1 is 2"]);
    assert_error(vector(&[0, 1, 2]), ShapeMismatch, &["3 values"]);
    for side in [0, 3] {
        assert_error(
            BsrMatrix::<f32>::from_triplets(&stream, [3, 4], side, []),
            InvalidArgument,
            &["do not tile"],
        );
    }
    Ok(())
}

/// Changes one number of a valid matrix. `sprs` is the second opinion.
fn any_index_is_valid_or_refused() -> Outcome {
    let stream = stream()?;
    let number = prop_oneof![8 => -2..9, 1 => Just(i32::MAX), 1 => Just(i32::MIN)];
    property(512, (0..11usize, number), |(at, number)| {
        let mut numbers = [0, 2, 2, 5, 6, 1, 4, 0, 2, 5, 3];
        numbers[at] = number;
        let (offsets, columns) = numbers.split_at(5);
        let natural = |numbers: &[i32]| Vec::from_iter(numbers.iter().map(|&n| n as u32 as usize));
        let valid = offsets[0] == 0
            && sprs::CsMat::try_new((4, 6), natural(offsets), natural(columns), vec![1.0; 6])
                .is_ok();
        assert_eq!(
            CsrMatrix::from_arrays(&stream, [4, 6], offsets, columns, &[1.0; 6]).is_ok(),
            valid
        );
        Ok(())
    })
}

fn sizes_must_fit() -> Outcome {
    let (stream, huge) = (stream()?, 1 << 31);
    assert_error(
        CsrMatrix::<f32>::from_triplets(&stream, [huge, 1], []),
        Overflow,
        &["rows", "i64"],
    );
    assert_error(
        CsrMatrix::<f32, i64>::from_triplets(&stream, [usize::MAX, 1], []),
        Overflow,
        &["rows"],
    );
    assert_error(
        BsrMatrix::<f32>::from_triplets(&stream, [1 << 16; 2], 1 << 16, []),
        Overflow,
        &["block"],
    );
    assert_error(
        SparseVector::<f32>::from_pairs(&stream, huge + 1, [(huge, 1.0)]),
        Overflow,
        &["i64"],
    );
    let corner = [(huge, huge, 1.0)];
    let wide = CooMatrix::<f32, i64>::from_triplets(&stream, [huge + 1; 2], corner)?;
    assert_eq!(wide.to_triplets(&stream)?, corner);
    assert_error(wide.convert::<Coo, i32>(&stream), Overflow, &["32-bit"]);
    Ok(())
}

fn device_arrays_are_validated_and_copied() -> Outcome {
    let stream = stream()?;
    let (offsets, mut columns) = (stream.upload(&[0, 1, 2])?, stream.upload(&[1, 0])?);
    let corrupt = stream.capture(|| stream.fill(&mut columns, 1000))?;
    let a = CsrMatrix::from_arrays(&stream, [2, 2], &offsets, &columns, &[5.0, 6.0])?;
    corrupt.replay(&stream)?;
    assert_eq!(a.to_triplets(&stream)?, [(0, 1, 5.0), (1, 0, 6.0)]);
    assert_error(
        CsrMatrix::from_arrays(&stream, [2, 2], &offsets, &columns, a.values()),
        OutOfBounds,
        &["position 0 is 1000"],
    );
    assert_error(
        CsrMatrix::new(a.structure().clone(), stream.zeros::<f32>(1)?),
        ShapeMismatch,
        &["2 values"],
    );
    Ok(())
}

fn sprs_round_trips() -> Outcome {
    let stream = stream()?;
    let by_rows = sprs::CsMat::new((3, 4), vec![0, 2, 2, 3], vec![0, 3, 1], vec![1.0, 2.0, 3.0]);
    for view in [
        by_rows.view(),
        by_rows.to_csc().view(),
        by_rows.slice_outer(1..3),
    ] {
        let a = CsrMatrix::<f64>::from_sprs(&stream, view)?;
        assert_eq!(a.to_sprs(&stream)?.to_dense(), view.to_dense());
    }
    let x = sprs::CsVec::new(5, vec![1, 4], vec![2.0, 3.0]);
    assert_eq!(
        SparseVector::<f32, i64>::from_sprs(&stream, x.view())?.to_sprs(&stream)?,
        x
    );
    Ok(())
}
