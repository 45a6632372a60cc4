//! The tour's `rocrand` stop.

use rocm::hip::Stream;
use rocm::reference::random::{Distribution, threshold};
use rocm::rocrand::Generator;
use rocm::rocrand::engine::Philox;

use crate::Outcome;

const COUNT: usize = 10_001;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let (mean, deviation) = (3.0, 2.0);
    let mut values = stream.zeros(COUNT)?;
    Generator::<Philox>::new(stream, 1)?.normal(mean as f32, deviation as f32, &mut values)?;

    let values: Vec<_> = stream
        .download(&values)?
        .into_iter()
        .map(f64::from)
        .collect();
    let distance = Distribution::Normal { mean, deviation }.distance(&values);
    if distance > threshold(COUNT, 1e-6) {
        return Err(format!("the values are {distance:.3} from the normal distribution").into());
    }
    Ok(format!(
        "{COUNT} normal values pass a Kolmogorov-Smirnov test"
    ))
}
