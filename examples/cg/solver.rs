//! The iteration. Its scalars stay on the device, so that a graph replays many steps at a time.

use std::time::{Duration, Instant};

use rocm::hip::map::{Expr, Fold, Sum};
use rocm::hip::{Buffer, Result, Stream};
use rocm::rocsparse::format::Csr;
use rocm::rocsparse::{CsrMatrix, Operation, Sparse, SpmvPlan};

use crate::Outcome;
use crate::system::System;

const TOLERANCE: f64 = 1e-8;
const STEPS_IN_A_GRAPH: usize = 8;
/// The recurrence drifts away from the true residual, and is then started again from that.
const MOST_STARTS: usize = 8;

pub(crate) struct Solution {
    pub x: Vec<f64>,
    /// Relative to `b`, and computed on the host.
    pub residual: f64,
    pub iterations: usize,
    /// What the iterations took, without the set-up.
    pub time: Duration,
}

struct State {
    a: CsrMatrix<f64>,
    spmv: SpmvPlan<Csr, f64>,
    /// The preconditioner: one over the diagonal.
    inverse: Buffer<f64>,
    x: Buffer<f64>,
    residual: Buffer<f64>,
    direction: Buffer<f64>,
    /// The matrix times the direction.
    image: Buffer<f64>,
    /// The fields of [`Scalars`].
    scalars: Buffer<f64>,
    /// The squared length of a residual that is small enough.
    target: f64,
}

/// The squared length of the residual, its product with its preconditioned self and the one before
/// that, the direction's curvature, the step's length, and the number of steps taken.
type Scalars<T> = [T; 6];

fn six<T>(items: impl IntoIterator<Item = T>) -> Scalars<T> {
    let mut items = items.into_iter();
    std::array::from_fn(|_| items.next().expect("the buffer has six scalars"))
}

impl State {
    /// Queues one iteration. It changes nothing once the target is met or the method breaks down.
    fn step(&mut self, stream: &Stream) -> Result<()> {
        let [
            mut error,
            mut rho,
            mut old_rho,
            mut curvature,
            mut alpha,
            mut steps,
        ] = six(self.scalars.chunks_mut(1)?);
        let target = self.target;
        stream.update(
            (&old_rho, &rho, &self.residual, &self.inverse, &alpha),
            &mut self.direction,
            |(old_rho, rho, r, inverse, alpha), p| {
                alpha.eq(0.0).select(p, r * inverse + rho / old_rho * p)
            },
        )?;
        self.spmv
            .run(1.0, &self.a, &self.direction, 0.0, &mut self.image)?;
        stream.reduce_into(
            Sum,
            (&self.direction, &self.image),
            &mut curvature,
            |(p, q)| p * q,
        )?;
        stream.update(
            (&error, &rho, &curvature),
            (&mut alpha, &mut old_rho, &mut steps),
            |(error, rho, curvature), (_, _, steps)| {
                let goes_on = error.gt(target) & curvature.gt(0.0);
                (
                    goes_on.select(rho / curvature, 0.0),
                    rho,
                    goes_on.select(steps + 1.0, steps),
                )
            },
        )?;
        stream.update(
            (&alpha, &self.direction, &self.image),
            (&mut self.x, &mut self.residual),
            |(alpha, p, q), (x, r)| (x + alpha * p, r - alpha * q),
        )?;
        type Pair = (Expr<f64>, Expr<f64>);
        let sums = Fold::new((0.0, 0.0), |a: Pair, b: Pair| (a.0 + b.0, a.1 + b.1));
        stream.reduce_into(
            sums,
            (&self.residual, &self.inverse),
            (&mut error, &mut rho),
            |(r, inverse)| (r * r, r * r * inverse),
        )
    }
}

pub(crate) fn solve(stream: &Stream, system: &System) -> Outcome<Solution> {
    let order = system.diagonal.len();
    let a = CsrMatrix::from_triplets(stream, [order; 2], system.entries.iter().copied())?;
    let inverse: Vec<f64> = system.diagonal.iter().map(|pivot| pivot.recip()).collect();
    let mut state = State {
        spmv: Sparse::new(stream)?.plan_spmv(Operation::Plain, &a)?,
        a,
        inverse: stream.upload(&inverse)?,
        x: stream.zeros(order)?,
        residual: stream.zeros(order)?,
        direction: stream.zeros(order)?,
        image: stream.zeros(order)?,
        scalars: stream.zeros(6)?,
        target: TOLERANCE * TOLERANCE * order as f64,
    };
    let graph = stream.capture(|| (0..STEPS_IN_A_GRAPH).try_for_each(|_| state.step(stream)))?;

    let (limit, mut iterations, mut time) = (10 * order + 100, 0, Duration::ZERO);
    let relative = |squared: f64| (squared / order.max(1) as f64).sqrt();
    let mut starts = 0;
    loop {
        let x = stream.download(&state.x)?;
        let r = system.residual(&x);
        let z: Vec<f64> = r
            .iter()
            .zip(&inverse)
            .map(|(r, inverse)| r * inverse)
            .collect();
        let times_r = |other: &[f64]| r.iter().zip(other).map(|(r, other)| r * other).sum();
        let error = times_r(&r);
        let residual = relative(error);
        if error <= state.target {
            return Ok(Solution {
                x,
                residual,
                iterations,
                time,
            });
        }
        starts += 1;
        if starts > MOST_STARTS {
            let cause = "the matrix is too badly conditioned for double precision";
            return Err(format!("the relative residual stalls at {residual:.2e}: {cause}").into());
        }
        stream.upload_into(&r, &mut state.residual)?;
        stream.upload_into(&z, &mut state.direction)?;
        stream.upload_into(
            &[error, times_r(&z), 0.0, 0.0, 0.0, iterations as f64],
            &mut state.scalars,
        )?;

        let begun = Instant::now();
        loop {
            graph.replay(stream)?;
            let [error, _, _, curvature, _, steps] = six(stream.download(&state.scalars)?);
            iterations = steps as usize;
            let cause = if error <= state.target {
                break;
            } else if !error.is_finite() || !curvature.is_finite() {
                "the numbers overflow, so the matrix is singular or badly scaled".into()
            } else if curvature <= 0.0 {
                format!(
                    "the matrix is not positive definite (a direction has curvature {curvature:.2e})"
                )
            } else if iterations >= limit {
                format!(
                    "the relative residual is still {:.2e}, so the matrix is singular or badly conditioned",
                    relative(error)
                )
            } else {
                continue;
            };
            return Err(format!("no convergence after {iterations} iterations: {cause}").into());
        }
        time += begun.elapsed();
    }
}

#[cfg(test)]
mod tests {
    use super::{Outcome, System, solve};
    use crate::market::Matrix;

    #[test]
    fn solves_what_is_definite_and_explains_what_is_not() -> Outcome {
        rocm::platform::allow_cpu_fallback();
        let stream = rocm::hip::Device::best()?.new_stream()?;
        let system = |off| System {
            entries: vec![(0, 0, 1.0), (0, 1, off), (1, 0, off), (1, 1, 5.0)],
            diagonal: vec![1.0, 5.0],
        };
        let found = solve(&stream, &system(2.0))?;
        assert!((found.x[0] - 3.0).hypot(found.x[1] + 1.0) < 1e-12 && found.iterations == 2);
        let entries = vec![(0, 0, 2.0), (0, 1, 1e-17), (1, 1, 4.0)];
        let shape = [2, 2];
        let found = solve(&stream, &System::new(Matrix { shape, entries })?)?;
        assert!((found.x[0] - 0.5).hypot(found.x[1] - 0.25) < 1e-12);
        let error = solve(&stream, &system(3.0)).err().ok_or("it converged")?;
        assert!(
            error.to_string().contains("not positive definite"),
            "{error}"
        );
        Ok(())
    }
}
