//! Quantisation on the device against `lowp`, bit for bit.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use hip::quantize::{self, Fp8Flavor, MxMatrix, Narrow, Wide};
use hip::{Device, ErrorKind, Matrix, Order, Strided, bf16, f16};
use lowp::{
    F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxElement, MxInt8, ScaleRule,
};
use testkit::{Outcome, Test, assert_error};

use crate::support::{assert_bits, from_bits, noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    macro_rules! each {
        ($check:ident: $($wide:ident $narrow:ident),*) => {
            vec![$(Test::new(
                concat!("quantize::", stringify!($check), "_", stringify!($wide), "_", stringify!($narrow)),
                $check::<$wide, $narrow>,
            )),*]
        };
    }
    let blocks = each!(mx: f32 F8E4M3, f16 F8E4M3, bf16 F8E4M3, f32 F8E5M2, f16 F8E5M2, f32 F6E2M3,
        bf16 F6E3M2, f32 F4E2M1, f16 F4E2M1, bf16 F4E2M1, f32 MxInt8, bf16 MxInt8);
    let scaled = each!(scaled: f32 F8E4M3, f16 F8E5M2, bf16 F8E4M3Fnuz, f32 F8E5M2Fnuz, f16 F4E2M1);
    let extreme = each!(extreme: f32 F8E4M3, bf16 F8E4M3Fnuz, f32 F8E5M2Fnuz, f32 MxInt8);
    let sweeps =
        each!(sweep: f16 F8E4M3, bf16 F8E4M3, f16 F8E5M2, bf16 F6E3M2, f16 F4E2M1, f16 MxInt8);
    let others = testkit::tests![
        wrong_shapes_write_nothing,
        empty_matrices,
        graphs_quantize_again,
        cpu_only(devices_tell_their_formats),
        blocks_past_32_bits,
    ];
    [blocks, sweeps, scaled, extreme, others]
        .into_iter()
        .flatten()
        .collect()
}

fn mantissa_bits<W: Wide>() -> u64 {
    let is_f16 = std::any::TypeId::of::<W>() == std::any::TypeId::of::<f16>();
    if is_f16 {
        10
    } else {
        8 * size_of::<W>() as u64 - 9
    }
}

/// Rows of like magnitudes, from the subnormal to the largest, with many ties and some zeros. The
/// last row has NaNs of both signs and an infinity.
fn values<W: Wide>(rows: usize, columns: usize) -> Vec<W> {
    let bits = 8 * size_of::<W>() as u64;
    let mantissa = mantissa_bits::<W>();
    let (sign, infinity) = (1 << (bits - 1), (1 << (bits - 1)) - (1 << mantissa));
    let value = |at: usize| {
        let (row, random) = ((at / columns) as u64, noise(at as u64));
        let top = (infinity - 1) * row.max(1) / (rows as u64 - 2).max(row);
        let top = if row == 0 { 1 << mantissa } else { top };
        let magnitude = top.saturating_sub((random >> 8) % (6 << mantissa << (row % 3)));
        from_bits(match (row + 1 == rows as u64, at % columns, random % 8) {
            (true, 1, _) => infinity,
            (true, 3, _) => u64::MAX,
            (true, 34, _) => sign - 1,
            (.., 0) => random & sign,
            (.., 1..4) => random & sign | magnitude >> (mantissa - 4) << (mantissa - 4),
            _ => random & sign | magnitude,
        })
    };
    (0..rows * columns).map(value).collect()
}

fn mx<W: Wide + Debug, E: MxElement>() -> Outcome {
    let stream = stream()?;
    let cases = [
        (96, Order::RowMajor),
        (104, Order::RowMajor),
        (75, Order::RowMajor),
        (33, Order::ColumnMajor),
    ];
    for (columns, order) in cases {
        let (rows, what) = (24, format!("{columns} columns"));
        let host = values::<W>(rows, columns);
        let by_rows = order == Order::RowMajor;
        let stored = |values: &[W]| {
            let source = |at| {
                if by_rows {
                    at
                } else {
                    at % rows * columns + at / rows
                }
            };
            Vec::from_iter((0..values.len()).map(|at| values[source(at)]))
        };
        let mut buffer = stream.upload(&stored(&host))?;
        let strides = if by_rows { [columns, 1] } else { [1, rows] }.map(usize::cast_signed);
        let mut wide = Strided::with_strides(buffer.slice_mut(..)?, [rows, columns], strides)?;
        for rule in [ScaleRule::Ocp, ScaleRule::RoundUp] {
            let expected = lowp::MxMatrix::<E>::quantize_with(&host, rows, columns, rule)?;
            let actual = MxMatrix::<E>::quantize_with(&stream, &wide, rule)?.download(&stream)?;
            assert_bits(&what, actual.scale_bytes(), expected.scale_bytes());
            assert_bits(&what, actual.element_bytes(), expected.element_bytes());
        }

        // Any codes under any scales, but for a NaN under the NaN scale, which may give either.
        let like = lowp::MxMatrix::<E>::quantize(&host, rows, columns)?;
        let mut codes = like.element_bytes().to_vec();
        let mut scales: Vec<u8> = (0..like.scale_bytes().len())
            .map(|at| (at * 37 % 255) as u8)
            .collect();
        for (row, codes) in codes
            .chunks_mut(like.element_bytes().len() / rows)
            .enumerate()
            .skip(1)
        {
            (0..16).for_each(|at| codes[at] = (row * 16 + at) as u8);
        }
        scales[0] = 0xFF;
        let narrow = lowp::MxMatrix::<E>::from_bytes(rows, columns, &codes, &scales)?;
        let mut expected = host;
        narrow.dequantize_into(&mut expected)?;
        MxMatrix::upload(&stream, &narrow)?.dequantize_into(&stream, &mut wide)?;
        assert_bits(&what, &stream.download(&buffer)?, &stored(&expected));
    }
    Ok(())
}

/// Every 16-bit code, in blocks whose largest values are 1, 2⁴ and 2¹² times as large.
fn sweep<W: Wide + Debug, E: MxElement>() -> Outcome {
    let (stream, step) = (stream()?, if testkit::under_runner() { 97 } else { 1 });
    let binade = 1 << mantissa_bits::<W>();
    let block =
        |(first, gap): (u64, u64)| (first..first + 31).chain([(first + gap * binade) & 0x7FFF]);
    let firsts = (0..1 << 16)
        .step_by(31 * step)
        .flat_map(|first| [(first, 0), (first, 4), (first, 12)]);
    let host: Vec<W> = firsts.flat_map(block).map(from_bits).collect();
    let wide = Matrix::from_slice(&stream, [1, host.len()], &host)?;
    let actual = MxMatrix::<E>::quantize(&stream, &wide)?.download(&stream)?;
    let expected = lowp::MxMatrix::<E>::quantize(&host, 1, host.len())?;
    assert_bits("scales", actual.scale_bytes(), expected.scale_bytes());
    assert_bits("elements", actual.element_bytes(), expected.element_bytes());
    Ok(())
}

fn scaled<W: Wide + Debug, E: Narrow>() -> Outcome {
    check_scaled::<W, E>(1e-20..=1e20)
}

fn extreme<W: Wide + Debug, E: Narrow>() -> Outcome {
    check_scaled::<W, E>(0.0..=f32::MAX)
}

/// Finite values outside `magnitudes` are replaced by zero.
fn check_scaled<W: Wide + Debug, E: Narrow>(magnitudes: RangeInclusive<f32>) -> Outcome {
    let (stream, rows, columns) = (stream()?, 12, 40);
    let mut host = values::<W>(rows, columns);
    let infinity = (1 << (8 * size_of::<W>() - 1)) - (1 << mantissa_bits::<W>());
    host[(rows - 2) * columns] = from_bits(infinity - 1);
    for value in &mut host {
        let magnitude = lowp::amax(&[*value]);
        if magnitude != 0.0 && !magnitudes.contains(&magnitude) {
            *value = from_bits(0);
        }
    }
    host[columns..2 * columns].fill(from_bits(0));
    let wide = Matrix::from_slice(&stream, [rows, columns], &host)?;
    let (mut codes, mut back) = (
        Matrix::<E>::zeros(&stream, rows, columns)?,
        Matrix::<W>::zeros(&stream, rows, columns)?,
    );
    let mut scales = stream.zeros(rows)?;
    let (mut host_codes, mut host_scales, mut host_back) = (
        vec![E::default(); host.len()],
        vec![0.0; rows],
        host.clone(),
    );

    quantize::quantize_per_row(&stream, &wide, &mut codes, &mut scales)?;
    quantize::dequantize_per_row(&stream, &codes, &scales, &mut back)?;
    lowp::quantize_per_row(&host, columns, &mut host_codes, &mut host_scales)?;
    lowp::dequantize_per_row(&host_codes, columns, &host_scales, &mut host_back)?;
    assert_bits("row scales", &stream.download(&scales)?, &host_scales);
    assert_bits("row codes", &stream.download(&codes)?, &host_codes);
    assert_bits("rows", &stream.download(&back)?, &host_back);

    // A small scale makes products overflow.
    quantize::quantize_with_scale(&stream, &wide, scales.slice(2..3)?, &mut codes)?;
    lowp::quantize_with_scale(&host, host_scales[2], &mut host_codes)?;
    assert_bits(
        "codes for a given scale",
        &stream.download(&codes)?,
        &host_codes,
    );

    quantize::quantize_per_tensor(&stream, &wide, &mut codes, scales.slice_mut(..1)?)?;
    quantize::dequantize_per_tensor(&stream, &codes, scales.slice(..1)?, &mut back)?;
    host_scales[0] = lowp::quantize_per_tensor(&host, &mut host_codes)?;
    lowp::dequantize_per_tensor(&host_codes, host_scales[0], &mut host_back)?;
    assert_bits("tensor scale", &stream.download(&scales)?, &host_scales);
    assert_bits("tensor codes", &stream.download(&codes)?, &host_codes);
    assert_bits("tensor", &stream.download(&back)?, &host_back);
    Ok(())
}

fn wrong_shapes_write_nothing() -> Outcome {
    let stream = stream()?;
    let (mut wide, mut codes) = (
        Matrix::<f32>::zeros(&stream, 2, 3)?,
        Matrix::<F8E4M3>::zeros(&stream, 2, 3)?,
    );
    let (mut scales, mut blocks) = (
        stream.full(2, 7.0)?,
        MxMatrix::<F4E2M1>::zeros(&stream, 3, 2)?,
    );
    for (result, words) in [
        (
            quantize::quantize_per_row(&stream, &wide, codes.t_mut(), &mut scales),
            "[3, 2]",
        ),
        (
            quantize::quantize_per_row(&stream, wide.t(), codes.t_mut(), &mut scales),
            "needs 3",
        ),
        (
            quantize::quantize_per_tensor(&stream, &wide, &mut codes, &mut scales),
            "needs 1",
        ),
        (
            quantize::dequantize_per_row(&stream, &codes, scales.slice(..1)?, &mut wide),
            "needs 2",
        ),
        (blocks.requantize(&stream, &wide, ScaleRule::Ocp), "[3, 2]"),
        (blocks.dequantize_into(&stream, &mut wide), "[3, 2]"),
    ] {
        assert_error(result, ErrorKind::ShapeMismatch, &[words]);
    }
    assert_eq!(stream.download(&scales)?, [7.0; 2]);
    assert_error(
        MxMatrix::<F4E2M1>::zeros(&stream, usize::MAX, 1),
        ErrorKind::Overflow,
        &[],
    );
    Ok(())
}

fn empty_matrices() -> Outcome {
    let stream = stream()?;
    let (mut wide, mut scales) = (Matrix::<f32>::zeros(&stream, 2, 0)?, stream.zeros(2)?);
    quantize::quantize_per_row(
        &stream,
        &wide,
        &mut Matrix::<F8E4M3>::zeros(&stream, 2, 0)?,
        &mut scales,
    )?;
    assert_eq!(stream.download(&scales)?, [1.0; 2]);
    let blocks = MxMatrix::<F4E2M1>::quantize(&stream, &wide)?;
    blocks.dequantize_into(&stream, &mut wide)?;
    assert_eq!(
        blocks.download(&stream)?,
        lowp::MxMatrix::quantize::<f32>(&[], 2, 0)?
    );
    Ok(())
}

fn graphs_quantize_again() -> Outcome {
    let stream = stream()?;
    let (mut wide, mut back) = (
        Matrix::<f32>::zeros(&stream, 1, 2)?,
        Matrix::<f32>::zeros(&stream, 1, 2)?,
    );
    let graph = stream.capture(|| {
        MxMatrix::<F4E2M1>::quantize(&stream, &wide)?.dequantize_into(&stream, &mut back)
    })?;
    stream.fill(&mut wide, 100.0)?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&back)?, [96.0; 2]);
    Ok(())
}

fn devices_tell_their_formats() -> Outcome {
    use Fp8Flavor::{Fnuz, Ocp};
    let known = [
        ("gfx90a", None, false),
        ("gfx942:sramecc+:xnack-", Some(Fnuz), false),
        ("gfx950", Some(Ocp), true),
        ("gfx1100", None, false),
        ("gfx1201", Some(Ocp), false),
        ("sm_86", None, false),
        ("sm_120", Some(Ocp), false),
        ("gfx1999", None, false),
    ];
    rocm_cpu::pose(&known.map(|(arch, ..)| rocm_cpu::Pose::new(arch)));
    for (device, (arch, fp8, mx)) in Device::all()?.iter().zip(known) {
        assert_eq!(
            (device.properties().fp8(), device.properties().has_mx()),
            (fp8, mx),
            "{arch}"
        );
    }
    let unknown = Device::new(known.len() - 1)?.new_stream()?;
    let blocks =
        MxMatrix::<F4E2M1>::quantize(&unknown, &Matrix::from_slice(&unknown, [1, 1], &[100f32])?)?;
    assert_eq!(blocks.download(&unknown)?.dequantize(), [96.0]);
    Ok(())
}

fn blocks_past_32_bits() -> Outcome {
    let (stream, rows, columns) = (stream()?, 65_537, 65_540);
    let mut wide = Matrix::<bf16>::zeros(&stream, rows, columns)?;
    let expected = || (hip::map::index(0) % 5).cast::<bf16>();
    stream.map((), &mut wide, |()| expected())?;
    let blocks = MxMatrix::<F8E4M3>::quantize(&stream, &wide)?;
    stream.update((), &mut wide, |(), _| bf16::NAN.into())?;
    blocks.dequantize_into(&stream, &mut wide)?;
    assert_eq!(
        stream.reduce(hip::map::Sum, &wide, |x| x.ne(expected()).cast::<u64>())?,
        0
    );
    Ok(())
}
