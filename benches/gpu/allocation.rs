//! Allocating and dropping with the default allocator, beside PyTorch's.

use crate::measure::{Method, take_turns, uniform};
use crate::python::Python;
use crate::{Gpu, Outcome};

const ROUNDS: usize = 100;
const CALLS: u32 = 200;
/// The `f32` elements of the array that is doubled.
const DOUBLED: usize = 16 << 20;

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let script = include_str!("torch_allocation.py");
    let Some(mut torch) = Python::start(gpu, "PyTorch", script, DOUBLED) else {
        return Ok(());
    };
    let mut race = |title: &str, target, request: String, ours: &mut dyn FnMut() -> Outcome| {
        let times = take_turns(ROUNDS, 2, |rival| match rival {
            0 => Ok(torch.ask(format!("{CALLS} {request}\n"))?.parse()?),
            _ => Method::finished(1, CALLS).time(gpu, ours),
        })?;
        gpu.results
            .record(title, target, &["PyTorch", "rocm"], &times);
        Outcome::Ok(())
    };

    let (stream, mut random) = (&gpu.stream, uniform(1));
    let mixed = (0..CALLS).map(|_| 2f32.powf(12.0 + 16.0 * random()) as usize);
    for (name, sizes) in [
        ("4 KiB", vec![4 << 10]),
        ("1 MiB", vec![1 << 20]),
        ("64 MiB", vec![64 << 20]),
        ("1 GiB", vec![1 << 30]),
        ("200 sizes from 4 KiB to 256 MiB", mixed.collect()),
    ] {
        let request = Vec::from_iter(sizes.iter().map(usize::to_string)).join(" ");
        let mut sizes = sizes.iter().cycle();
        race(
            &format!("allocate and drop {name}"),
            Some(0.5),
            request,
            &mut || {
                // SAFETY: nothing reads it.
                drop(unsafe { stream.uninit::<u8>(*sizes.next().ok_or("no sizes")?) }?);
                Ok(())
            },
        )?;
    }

    let x = stream.full(DOUBLED, 1f32)?;
    race(
        "y = 2x into a new array of 64 MiB",
        None,
        String::new(),
        &mut || Ok(stream.map_new(&x, |x| x * 2.0).map(drop)?),
    )
}
