//! Large bf16 and FP8 products beside PyTorch's.
//!
//! Both sides multiply the same normally distributed data, in turns that start with the same pause
//! and the same untimed calls, and time themselves with events.

use std::time::Duration;

use rocm::hip::{Matrix, Slice, bf16};
use rocm::hipblaslt::{BlasLt, Matmul, Number};
use rocm::lowp::F8E4M3;

use crate::measure::{take_turns, uniform};
use crate::python::Python;
use crate::{Gpu, Outcome};

const SIDE: usize = 8192;
/// The values of a matrix repeat after this many, which is prime.
const PERIOD: usize = 1_000_003;
const CANDIDATES: usize = 16;
const ROUNDS: usize = 60;
/// Much longer than it takes to pass the turn to Python or back.
const PAUSE: Duration = Duration::from_millis(2);
const UNTIMED: u32 = 20;
const TIMED: u32 = 60;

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

struct Race<'a> {
    gpu: &'a Gpu,
    torch: Python,
    /// One period of each matrix.
    values: Vec<f32>,
}

impl Race<'_> {
    fn run<T: Number>(
        &mut self,
        kind: &str,
        narrow: fn(f32) -> T,
        scale: Option<Slice<'_, f32>>,
    ) -> Outcome {
        let (stream, context) = (&self.gpu.stream, BlasLt::new(&self.gpu.stream)?);
        let matrix = |period: &[f32]| {
            let period = Vec::from_iter(period.iter().copied().map(narrow));
            let values = period.repeat(SIDE * SIDE / PERIOD + 1);
            Matrix::from_slice(stream, [SIDE; 2], &values[..SIDE * SIDE])
        };
        let (a, b) = self.values.split_at(PERIOD);
        let (inputs, mut d) = ([matrix(a)?, matrix(b)?], Matrix::zeros(stream, SIDE, SIDE)?);
        let plan = |d: &mut _| context.plan(&product(&inputs, d, scale));
        let mut plans = [plan(&mut d)?, plan(&mut d)?];
        plans[0].autotune(product(&inputs, &mut d, scale), CANDIDATES)?;

        let (names, mut theirs) = (["PyTorch", "autotuned", "first heuristic"], f32::NAN);
        let times = take_turns(ROUNDS, names.len(), |rival| {
            std::thread::sleep(PAUSE);
            let Some(plan) = rival.checked_sub(1).map(|index| &plans[index]) else {
                let answer = self.torch.ask(format!("{kind} {UNTIMED} {TIMED}\n"))?;
                let (seconds, last) = answer.split_once(' ').ok_or("PyTorch's answer is short")?;
                theirs = last.parse()?;
                return Ok(seconds.parse()?);
            };
            let mut run = |calls| {
                (0..calls).try_for_each(|_| plan.run(product(&inputs, &mut d, scale)))?;
                stream.record()
            };
            let (start, end) = (run(UNTIMED)?, run(TIMED)?);
            end.synchronize()?;
            Ok(end.duration_since(&start)?.as_secs_f64() / f64::from(TIMED))
        })?;
        for plan in &plans {
            // Neither plan may pass on what the other wrote.
            stream.fill(&mut d, bf16::NAN)?;
            plan.run(product(&inputs, &mut d, scale))?;
            let ours = stream.download(d.slice(SIDE - 1.., SIDE - 1..)?)?[0].to_f32();
            if !((ours - theirs) / theirs).abs().le(&0.02) {
                return Err(
                    format!("the product ends with {ours}, but PyTorch's with {theirs}").into(),
                );
            }
        }
        let title = format!("autotuned 8192³ {kind} matmul");
        self.gpu.results.record(&title, Some(1.0), &names, &times);
        Ok(())
    }
}

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let Some(mut torch) = Python::start(gpu, "PyTorch", include_str!("torch_matmul.py"), SIDE)
    else {
        return Ok(());
    };
    let mut uniform = uniform(1);
    let normal = |_| (-2.0 * uniform().ln()).sqrt() * (std::f32::consts::TAU * uniform()).cos();
    let values = Vec::from_iter((0..2 * PERIOD).map(normal));
    let mut request = format!("{PERIOD}\n").into_bytes();
    request.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
    torch.ask(request)?;

    let (mut race, one) = (Race { gpu, torch, values }, gpu.stream.upload(&[1.0])?);
    race.run("bf16", bf16::from_f32, None)?;
    race.run("FP8", F8E4M3::from_f32, Some(one.as_slice()))
}
