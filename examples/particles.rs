//! Molecular dynamics of a Lennard-Jones fluid in a periodic box, with no `unsafe`.
//!
//! Each step of velocity Verlet sorts the particles into cells, and sums the forces from the 27
//! cells around each one. It is replayed as a graph. The host checks the forces against a sum over
//! all pairs, and that energy is conserved.
//!
//! `--large` takes 2000 steps of a million particles.
#![forbid(unsafe_code)]

use std::array::from_fn;
use std::process::ExitCode;
use std::time::Instant;

use rocm::hip::map::{Direction, Expr, Side, Sum, gather, indices, random, range, repeat};
use rocm::hip::{Device, Stream, Vector};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The x, y and z of a particle, and of all particles.
type Triple = [Expr<f64>; 3];
type Triples = [Vector<f64>; 3];

/// The units are those in which the mass, and the potential's depth and length, are one.
const CUTOFF: f64 = 2.5;
const SPACING: f64 = 1.25;
const TIME_STEP: f64 = 0.004;

/// The host checks the forces on about this many particles, or on all if there are fewer.
const CHECKED: usize = 500;
/// The device and the host add up the same forces, in different orders.
const FORCE_TOLERANCE: f64 = 1e-10;
/// The total energy may change by this share of the kinetic energy.
const ENERGY_TOLERANCE: f64 = 1e-3;

fn square([x, y, z]: Triple) -> Expr<f64> {
    x * x + y * y + z * z
}

/// The force over the distance, and the energy, of a pair whose distance has the square `r2`. The
/// energy is shifted to be zero at the cutoff.
fn lennard_jones(r2: Expr<f64>) -> (Expr<f64>, Expr<f64>) {
    let (s, at_cutoff) = (r2.powi(-3), CUTOFF.powi(-6));
    let energy = 4.0 * (s * (s - 1.0) - at_cutoff * (at_cutoff - 1.0));
    (24.0 * s * (2.0 * s - 1.0) / r2, energy)
}

struct Fluid {
    /// The length of the box, and the number of cells along it. With fewer than three, a
    /// particle would meet a cell twice.
    side: f64,
    cells: u32,
    position: Triples,
    velocity: Triples,
    force: Triples,
    /// Each particle's half of the energy of its pairs.
    potential: Vector<f64>,
}

impl Fluid {
    /// A cubic lattice of `n`³ particles, with random velocities.
    fn new(stream: &Stream, n: usize) -> rocm::Result<Self> {
        let (position, velocity, force, potential) =
            stream.map_new(indices([n.pow(3)]), |[i]| {
                let site = [i % n, i / n % n, i / (n * n)].map(|at| at.cast::<f64>() * SPACING);
                let draws = [0, 1, 2].map(|axis| random(1, (i, axis)).uniform::<f64>());
                let zero = Expr::<f64>::zero();
                (site, draws.map(|draw| 4.0 * draw - 2.0), [zero; 3], zero)
            })?;
        let side = n as f64 * SPACING;
        let mut fluid = Self {
            side,
            cells: (side / CUTOFF) as u32,
            position,
            velocity,
            force,
            potential,
        };
        fluid.find_forces(stream).map(|()| fluid)
    }

    fn find_forces(&mut self, stream: &Stream) -> rocm::Result<()> {
        let (side, cells) = (self.side, self.cells);
        let cell_of = |at: Triple| at.map(|x| (x * (f64::from(cells) / side)).cast::<u32>());
        let number = |cell: [Expr<u32>; 3]| {
            let [x, y, z] = cell.map(|at| at % cells);
            (z * cells + y) * cells + x
        };

        // The particles of cell c are those in `order` from `starts[c]` up to `starts[c + 1]`.
        let position = self.position.each_ref();
        let homes = stream.map_new(position, |at| number(cell_of(at)))?;
        let (homes, order) = stream.sorted_with_indices(Direction::Ascending, None, &homes)?;
        let every_cell = indices([cells.pow(3) as usize + 1]);
        let starts = stream.map_new((every_cell, gather(&homes)), |([cell], homes)| {
            homes.search_sorted(Side::Left, cell.cast::<u32>())
        })?;

        let inputs = (
            position,
            position.map(gather),
            gather(&starts),
            gather(&order),
        );
        let outputs = (self.force.each_mut(), &mut self.potential);
        stream.map(inputs, outputs, |(here, all, starts, order)| {
            repeat(27).fold(([0.0; 3], 0.0), |sums, near| {
                let shift = [near % 3, near / 3 % 3, near / 9].map(Expr::<usize>::cast::<u32>);
                let cell = number(from_fn(|a| cell_of(here)[a] + shift[a] + (cells - 1)));
                let (first, last) = (starts.get_or(cell, 0), starts.get_or(cell + 1, 0));
                range(first, last, order.len()).fold(sums, |(force, potential), at| {
                    let apart = from_fn(|a| here[a] - all[a].get_or(order.get_or(at, 0), 0.0));
                    let apart = apart.map(|x| x - side * (x * side.recip()).round());
                    let r2 = square(apart);
                    let is_pair = r2.gt(0.0) & r2.lt(CUTOFF * CUTOFF);
                    let (push, energy) = is_pair.branch(|| lennard_jones(r2), || (0.0, 0.0));
                    (
                        from_fn(|a| force[a] + push * apart[a]),
                        potential + 0.5 * energy,
                    )
                })
            })
        })
    }

    /// One step of velocity Verlet.
    fn step(&mut self, stream: &Stream) -> rocm::Result<()> {
        let kick = |force: Triple, v: Triple| from_fn(|a| v[a] + 0.5 * TIME_STEP * force[a]);
        let wrap = |x: Expr<f64>| x - self.side * (x / self.side).floor();
        let state = (self.position.each_mut(), self.velocity.each_mut());
        stream.update(self.force.each_ref(), state, |force, (x, v)| {
            let v = kick(force, v);
            (from_fn(|a| wrap(x[a] + TIME_STEP * v[a])), v)
        })?;
        self.find_forces(stream)?;
        stream.update(self.force.each_ref(), self.velocity.each_mut(), kick)
    }

    /// The kinetic and the potential energy for each particle.
    fn energies(&self, stream: &Stream) -> rocm::Result<[f64; 2]> {
        let inputs = (self.velocity.each_ref(), &self.potential);
        let totals = stream.reduce(Sum, inputs, |(v, potential)| [0.5 * square(v), potential])?;
        Ok(totals.map(|total| total / self.potential.len() as f64))
    }
}

/// The force on a particle at `here`, from all pairs, in plain Rust.
fn force_from_all(here: [f64; 3], all: &[[f64; 3]], side: f64) -> [f64; 3] {
    all.iter().fold([0.0; 3], |force, there| {
        let apart: [f64; 3] = from_fn(|a| here[a] - there[a]);
        let apart = apart.map(|x| x - side * (x / side).round());
        let r = apart.iter().map(|x| x * x).sum::<f64>().sqrt();
        if r == 0.0 || r >= CUTOFF {
            return force;
        }
        from_fn(|a| force[a] + (48.0 / r.powi(13) - 24.0 / r.powi(7)) * apart[a] / r)
    })
}

fn check_forces(stream: &Stream, fluid: &Fluid) -> Outcome {
    let download = |triples: &Triples| -> rocm::Result<Vec<[f64; 3]>> {
        let [x, y, z] = triples.each_ref().map(|axis| stream.download(axis));
        let (x, y, z) = (x?, y?, z?);
        Ok((0..x.len()).map(|i| [x[i], y[i], z[i]]).collect())
    };
    let (all, forces) = (download(&fluid.position)?, download(&fluid.force)?);
    for i in (0..all.len()).step_by((all.len() / CHECKED) | 1) {
        let (actual, expected) = (forces[i], force_from_all(all[i], &all, fluid.side));
        if !(0..3).all(|a| (actual[a] - expected[a]).abs() <= FORCE_TOLERANCE) {
            return Err(
                format!("the force on particle {i} is {actual:?}, not {expected:?}").into(),
            );
        }
    }
    Ok(())
}

/// Particles that never moved would keep their energy too, so the potential energy must differ.
fn is_conserved(before: [f64; 2], after: [f64; 2]) -> bool {
    let [kinetic, potential] = from_fn(|kind| after[kind] - before[kind]);
    potential != 0.0 && (kinetic + potential).abs() <= ENERGY_TOLERANCE * before[0]
}

fn run() -> Outcome {
    let (n, steps) = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => (8, 30),
        [option] if option == "--large" => (100, 2000),
        _ => return Err("usage: particles [--large]".into()),
    };
    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let mut fluid = Fluid::new(&stream, n)?;
    let before = fluid.energies(&stream)?;

    let step = stream.capture(|| fluid.step(&stream))?;
    let start = Instant::now();
    (0..steps).try_for_each(|_| step.replay(&stream))?;
    stream.synchronize()?;
    let (took, device) = (start.elapsed(), stream.device());

    let after = fluid.energies(&stream)?;
    println!(
        "{steps} steps of {} particles in {took:.1?} on {device}",
        n.pow(3)
    );
    for (when, [kinetic, potential]) in [("before", before), ("after", after)] {
        let total = kinetic + potential;
        println!("{when:<6} kinetic {kinetic:.5}, potential {potential:.5}, total {total:.5}");
    }
    check_forces(&stream, &fluid)?;
    if !is_conserved(before, after) {
        return Err("energy is not conserved".into());
    }
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
