//! The tour's `rocfft` stop.

use ndarray::Array2;
use rocm::hip::{Matrix, Stream};
use rocm::reference::{check_close, fft, sample};
use rocm::rocfft::Transform;

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let signals = sample::matrix::<f64>(4, 60, 1);
    let input = Matrix::from_slice(stream, [4, 60], &signals.flatten().to_vec())?;
    let mut spectra = Matrix::zeros(stream, 4, 31)?;

    let plan = Transform::new([4, 60]).axes([1]).rfft::<f64>(stream)?;
    plan.run(&input, &mut spectra)?;

    let spectra = Array2::from_shape_vec((4, 31), stream.download(&spectra)?)?;
    check_close(&spectra, &fft::rfft(&signals, &[1], 1.0))?;
    Ok("the spectra of 4 real signals of 60 points".into())
}
