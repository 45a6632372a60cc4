//! Clusters points by Lloyd's k-means algorithm, with no `unsafe`, and checks the result on the host.
//!
//! The sums come from a reproducible scatter, so every run gives the same bits.
//!
//! `--large` takes a million points of 32 features, and 64 clusters.
#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::time::Instant;

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rocm::hip::map::{ArgMin, Sum, add_into, gather, index, indices, random, repeat};
use rocm::hip::{Device, Matrix, Stream, Vector};
use rocm::reference::rounding::gamma;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const MOST_ROUNDS: usize = 100;

/// No coordinate of a point is larger.
const REACH: f32 = 12.0;

/// Points in `k` boxes, and a first guess at their centres. The last centre is far from every
/// point, so its cluster stays empty.
fn sample(stream: &Stream, [n, features, k]: [usize; 3]) -> rocm::Result<[Matrix<f32>; 2]> {
    let features = stream.map_new(indices([features, n]), |[feature, i]| {
        let draw = |seed, counter| random(seed, (counter, feature)).uniform::<f32>();
        10.0 * draw(1, random(2, (i, 0)).bits().cast::<usize>() % k) + 2.0 * draw(3, i)
    })?;
    // Each feature is contiguous, so threads that take neighbouring points read neighbouring memory.
    let points = features.transpose();
    let centres = stream.map_new(points.slice(..k, ..)?, |x| {
        index(0).eq(k - 1).select(-10.0 * REACH, x)
    })?;
    Ok([points, centres])
}

/// The number of the nearest centre to each point.
fn assign(
    stream: &Stream,
    points: &Matrix<f32>,
    centres: &Matrix<f32>,
) -> rocm::Result<Matrix<usize>> {
    let (pairs, features) = (indices([points.rows(), centres.rows()]), points.columns());
    let inputs = (pairs, gather(points), gather(centres));
    stream.reduce_new(ArgMin, &[1], inputs, |([i, cluster], points, centres)| {
        repeat(features).fold(0f32, |sum, at| {
            sum + (points.get_or([i, at], 0.0) - centres.get_or([cluster, at], 0.0)).powi(2)
        })
    })
}

/// Moves each centre to the mean of its points. One that has none stays where it is.
fn recentre(
    stream: &Stream,
    points: &Matrix<f32>,
    labels: &Matrix<usize>,
    centres: &mut Matrix<f32>,
) -> rocm::Result<()> {
    let mut sums = Matrix::<f32>::zeros(stream, centres.rows(), centres.columns())?;
    let mut sizes = Vector::<u32>::zeros(stream, centres.rows())?;
    stream.scatter(Sum, (points, labels), &mut sums, |(x, label)| {
        ([label, index(1)], x)
    })?;
    stream.for_each((labels, add_into(&mut sizes)), |(label, sizes)| {
        sizes.put(label, 1)
    })?;
    let sizes = sizes.view().insert_axis::<2>(1)?;
    stream.update((&sums, sizes), centres, |(sum, size), centre| {
        size.gt(0).select(sum / size.cast::<f32>(), centre)
    })
}

/// Moves `centres` until no point changes its cluster or the rounds run out, and gives their number.
fn cluster(
    stream: &Stream,
    points: &Matrix<f32>,
    centres: &mut Matrix<f32>,
) -> rocm::Result<usize> {
    let mut labels = assign(stream, points, centres)?;
    for round in 1..=MOST_ROUNDS {
        recentre(stream, points, &labels, centres)?;
        let next = assign(stream, points, centres)?;
        if stream.reduce(Sum, (&labels, &next), |(a, b)| a.ne(b).cast::<u32>())? == 0 {
            return Ok(round);
        }
        labels = next;
    }
    Ok(MOST_ROUNDS)
}

/// Checks a round in plain Rust: each point has the nearest `old` centre, and each new one is the
/// mean of its points, if it has any. It gives the clusters' sizes.
fn check(
    points: &Array2<f32>,
    labels: &[usize],
    [old, centres]: [&Array2<f32>; 2],
) -> Outcome<Vec<usize>> {
    let mut members = vec![Vec::new(); centres.nrows()];
    for (i, (point, &label)) in points.rows().into_iter().zip(labels).enumerate() {
        // The device rounds as the host does, so even near ties agree.
        let distance = |centre: ArrayView1<'_, f32>| -> f32 {
            point.iter().zip(centre).map(|(x, c)| (x - c).powi(2)).sum()
        };
        let distances = old.rows().into_iter().map(distance).enumerate();
        let (nearest, _) = distances
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .ok_or("no centre")?;
        if label != nearest {
            return Err(format!("point {i} is in cluster {label}, not {nearest}").into());
        }
        members[label].push(i);
    }
    for (label, members) in members.iter().enumerate() {
        let mean = points
            .select(Axis(0), members)
            .mapv(f64::from)
            .mean_axis(Axis(0));
        let expected: Array1<f64> = mean.unwrap_or_else(|| old.row(label).mapv(f64::from));
        let bound = gamma::<f32>(members.len() + 1) * f64::from(REACH);
        let errors = centres.row(label).mapv(f64::from) - &expected;
        if !errors.iter().all(|error| error.abs() <= bound) {
            return Err(format!("centre {label} is {}, not {expected}", centres.row(label)).into());
        }
    }
    Ok(members.iter().map(Vec::len).collect())
}

fn run() -> Outcome {
    let sizes @ [n, features, _] = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => [300, 3, 6],
        [option] if option == "--large" => [1_000_000, 32, 64],
        _ => return Err("usage: kmeans [--large]".into()),
    };
    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let [points, mut centres] = sample(&stream, sizes)?;

    let start = Instant::now();
    let rounds = cluster(&stream, &points, &mut centres)?;
    let (took, device) = (start.elapsed(), stream.device());
    println!("{n} points of {features} features on {device}");
    println!("{rounds} rounds of at most {MOST_ROUNDS} took {took:.1?}, with any compiling");

    // The host follows one more round.
    let (old, labels) = (
        centres.download(&stream)?,
        assign(&stream, &points, &centres)?,
    );
    recentre(&stream, &points, &labels, &mut centres)?;
    let (points, centres) = (points.download(&stream)?, centres.download(&stream)?);
    let sizes = check(&points, &stream.download(&labels)?, [&old, &centres])?;
    println!("the clusters have {sizes:?} points");
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
