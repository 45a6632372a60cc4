//! Stencils, filters and unrolled loops of the sizes that users bring.

use std::array::from_fn;

use hip::map::{Boundary, Expr, gather, index, neighbours};
use hip::{Complex32, Matrix, Strided, Tensor};
use testkit::{Outcome, Test};

use crate::support::{assert_bits, indices, noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        a_stencil_of_125_views,
        a_stencil_of_125_neighbours,
        a_filter_of_225_neighbours,
        a_filter_of_225_gathers,
        a_thousand_unrolled_steps,
    ]
}

/// Small whole numbers, whose weighted sums are exact.
fn samples(len: usize) -> Vec<f32> {
    Vec::from_iter((0..len as u64).map(|at| (noise(at) % 100) as f32))
}

/// Each term has a weight of its own, which the closure captures.
fn weighted(terms: impl Iterator<Item = Expr<f32>>) -> Expr<f32> {
    terms
        .zip(1u8..)
        .fold(Expr::zero(), |sum, (x, weight)| sum + x * f32::from(weight))
}

/// The weighted sum over the `window` that starts at each index of `shape`.
fn convolved(shape: [usize; 3], window: [usize; 3], read: impl Fn([usize; 3]) -> f32) -> Vec<f32> {
    Vec::from_iter(indices(shape).map(|at| {
        let terms = indices(window).map(|offset| read(from_fn(|axis| at[axis] + offset[axis])));
        terms
            .zip(1u8..)
            .map(|(x, weight)| x * f32::from(weight))
            .sum()
    }))
}

fn a_stencil_of_125_views() -> Outcome {
    let (stream, host) = (stream()?, samples(8 * 8 * 8));
    let (cube, flat) = (stream.upload(&host)?, |[i, j, k]: [usize; 3]| {
        64 * i + 8 * j + k
    });
    let views = indices([5; 3])
        .map(|at| Strided::with_strides(cube.slice(flat(at)..)?, [4; 3], [64, 8, 1]));
    let views = views.collect::<hip::Result<Vec<_>>>()?;
    let sums = stream.map_new(from_fn::<_, 125, _>(|at| views[at]), |all| {
        weighted(all.into_iter())
    })?;
    assert_bits(
        "sums",
        &stream.download(&sums)?,
        &convolved([4; 3], [5; 3], |at| host[flat(at)]),
    );
    Ok(())
}

fn a_stencil_of_125_neighbours() -> Outcome {
    let (stream, host) = (stream()?, samples(6 * 6 * 6));
    let cube = Tensor::from_slice(&stream, [6; 3], &host)?;
    let sums = stream.map_new(neighbours(&cube, Boundary::Wrap), |cube| {
        weighted(indices([5; 3]).map(|at| cube.at(at.map(|it| it as isize - 2))))
    })?;
    let read = |at: [usize; 3]| host[at.iter().fold(0, |flat, it| 6 * flat + (it + 4) % 6)];
    assert_bits(
        "sums",
        &stream.download(&sums)?,
        &convolved([6; 3], [5; 3], read),
    );
    Ok(())
}

const IMAGE: [usize; 2] = [9, 20];

/// `pixel` gets the indices of each tap.
fn check_filter(actual: &[f32], pixel: impl Fn(isize, isize) -> f32) {
    let read = |[_, i, j]: [usize; 3]| pixel(i as isize - 7, j as isize - 7);
    assert_bits(
        "pixels",
        actual,
        &convolved([1, IMAGE[0], IMAGE[1]], [1, 15, 15], read),
    );
}

fn a_filter_of_225_neighbours() -> Outcome {
    let (stream, host) = (stream()?, samples(9 * 20));
    let image = Matrix::from_slice(&stream, IMAGE, &host)?;
    let blurred = stream.map_new(neighbours(&image, Boundary::Clamp), |image| {
        weighted((0..225).map(|tap| image.at([tap / 15 - 7, tap % 15 - 7])))
    })?;
    check_filter(&stream.download(&blurred)?, |i, j| {
        host[(20 * i.clamp(0, 8) + j.clamp(0, 19)) as usize]
    });
    Ok(())
}

fn a_filter_of_225_gathers() -> Outcome {
    let (stream, host) = (stream()?, samples(9 * 20));
    let (image, mut blurred) = (
        Matrix::from_slice(&stream, IMAGE, &host)?,
        Matrix::zeros(&stream, 9, 20)?,
    );
    stream.map(gather(&image), &mut blurred, |image| {
        let tap =
            |[_, dy, dx]: [usize; 3]| image.get_or([index(0) + dy - 7, index(1) + dx - 7], 0.5);
        weighted(indices([1, 15, 15]).map(tap))
    })?;
    check_filter(&stream.download(&blurred)?, |i, j| match (i, j) {
        (0..9, 0..20) => host[(20 * i + j) as usize],
        _ => 0.5,
    });
    Ok(())
}

fn a_thousand_unrolled_steps() -> Outcome {
    let stream = stream()?;
    let points = [0.5, 0.1, 0.01, 0.004, 0.0].map(|im| Complex32::new(-0.75, im));
    let steps = stream.map_new(&stream.upload(&points)?, |c| {
        let (mut z, mut steps) = (c, Expr::<u32>::zero());
        for _ in 0..1000 {
            let is_inside = z.norm_sqr().lt(4.0);
            (z, steps) = (
                is_inside.select(z * z + c, z),
                is_inside.select(steps + 1, steps),
            );
        }
        steps
    })?;
    let expected = points.map(|c| {
        let orbit = std::iter::successors(Some(c), |z| Some(z * z + c)).take(1000);
        orbit.take_while(|z| z.norm_sqr() < 4.0).count() as u32
    });
    assert_eq!(stream.download(&steps)?, expected);
    Ok(())
}
