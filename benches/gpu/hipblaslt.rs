//! Large bf16 and FP8 products beside PyTorch's, which `PYTHON` (or `python3`) must have.
//!
//! Both sides multiply normally distributed data, in turns, and time themselves with events.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use rocm::hip::{Matrix, Slice, Stream, bf16};
use rocm::hipblaslt::{BlasLt, Matmul, Number};
use rocm::lowp::F8E4M3;

use crate::measure::median;
use crate::{Gpu, Outcome};

const SIDE: usize = 8192;
const CANDIDATES: usize = 16;
const ROUNDS: usize = 45;
const UNTIMED: u32 = 10;
const TIMED: u32 = 40;

struct Torch {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Torch {
    fn start() -> Outcome<Self> {
        let mut child = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
            .args(["-c", include_str!("torch_matmul.py"), &SIDE.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
        let mut torch = Self { child, answers };
        println!("PyTorch {}", torch.answer()?);
        Ok(torch)
    }

    fn answer(&mut self) -> Outcome<String> {
        Ok(self.answers.next().ok_or("Python has stopped")??)
    }

    fn time(&mut self, kind: &str) -> Outcome<f64> {
        writeln!(
            self.child.stdin.as_ref().ok_or("no pipe")?,
            "{kind} {UNTIMED} {TIMED}"
        )?;
        Ok(self.answer()?.parse()?)
    }
}

impl Drop for Torch {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.child.wait();
    }
}

/// A matrix of standard normal values, which repeat with a period that is prime.
fn normal<T: Number>(stream: &Stream, mut state: u64, narrow: fn(f32) -> T) -> Outcome<Matrix<T>> {
    const PERIOD: usize = 1_000_003;
    let mut uniform = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        ((state >> 40) + 1) as f32 / (1 << 24) as f32
    };
    let draw = |_| (-2.0 * uniform().ln()).sqrt() * (std::f32::consts::TAU * uniform()).cos();
    let values = Vec::from_iter((0..PERIOD).map(draw).map(narrow)).repeat(SIDE * SIDE / PERIOD + 1);
    Ok(Matrix::from_slice(
        stream,
        [SIDE; 2],
        &values[..SIDE * SIDE],
    )?)
}

fn product<'a, T: Number>(
    [a, b]: &'a [Matrix<T>; 2],
    d: &'a mut Matrix<bf16>,
    scale: Option<Slice<'a, f32>>,
) -> Matmul<'a, T, T, bf16> {
    let plain = Matmul::new(a, b.t(), d);
    match scale {
        Some(scale) => plain.scales(scale, scale),
        None => plain,
    }
}

fn race<T: Number>(
    context: &BlasLt,
    torch: &mut Option<Torch>,
    kind: &str,
    narrow: fn(f32) -> T,
    scale: Option<Slice<'_, f32>>,
) -> Outcome {
    let stream = context.stream();
    let inputs = [normal(stream, 1, narrow)?, normal(stream, 2, narrow)?];
    let mut d = Matrix::zeros(stream, SIDE, SIDE)?;
    let plan = |d: &mut _| context.plan(&product(&inputs, d, scale));
    let mut plans = [plan(&mut d)?, plan(&mut d)?];
    plans[0].autotune(product(&inputs, &mut d, scale), CANDIDATES)?;

    let names = ["autotuned", "first heuristic", "PyTorch"];
    let mut times = vec![Vec::new(); plans.len() + usize::from(torch.is_some())];
    for round in 0..ROUNDS {
        // Each follows each of the others equally often, since the GPU slows as it heats.
        let mut order = Vec::from_iter(0..times.len());
        order[1..].rotate_left(round % 2);
        for rival in order {
            times[rival].push(match (plans.get_mut(rival), torch.as_mut()) {
                (None, Some(torch)) => torch.time(kind)?,
                (plan, _) => {
                    let plan = plan.ok_or("no such rival")?;
                    let mut run = |calls| {
                        (0..calls).try_for_each(|_| plan.run(product(&inputs, &mut d, scale)))?;
                        stream.record()
                    };
                    let (start, end) = (run(UNTIMED)?, run(TIMED)?);
                    end.synchronize()?;
                    end.duration_since(&start)?.as_secs_f64() / f64::from(TIMED)
                }
            });
        }
    }
    println!(
        "{SIDE}^3 {kind}, {} candidates",
        plans[0].algorithms().len()
    );
    for (name, own) in names.iter().zip(&times) {
        let rate = 2e-12 * (SIDE as f64).powi(3) / median(own.clone());
        let ratio = median(
            own.iter()
                .zip(&times[0])
                .map(|(own, tuned)| own / tuned)
                .collect(),
        );
        println!("  {name:<28}{rate:>8.1} TFLOP/s{ratio:>9.3}x the time");
    }
    Ok(())
}

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let skipped = |error: &_| println!("skipped: the comparison with PyTorch: {error}");
    let mut torch = Torch::start().inspect_err(skipped).ok();
    let (context, one) = (BlasLt::new(&gpu.stream)?, gpu.stream.upload(&[1.0])?);
    race(&context, &mut torch, "bf16", bf16::from_f32, None)?;
    race(
        &context,
        &mut torch,
        "fp8",
        F8E4M3::from_f32,
        Some(one.as_slice()),
    )
}
