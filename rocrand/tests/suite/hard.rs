//! Extreme parameters and points, judged by SciPy.

use hip::f16;
use rocm_reference::Scalar;
use rocm_reference::hard::SIZES;
use rocrand::engine::{Philox, Quasi, Seekable, Sobol32, Sobol64};
use rocrand::{Float, Generator};
use testkit::{Outcome, Test, numpy};

use crate::{draw, stream};

pub(crate) fn tests() -> Vec<Test> {
    vec![
        Test::new("hard::parameters::half", parameters::<f16>),
        Test::new("hard::parameters::single", parameters::<f32>),
        Test::new("hard::parameters::double", parameters::<f64>),
        Test::new("hard::means::poisson", means),
        Test::new("hard::quantiles::in_f16", quantiles::<Sobol32, f16, f32>),
        Test::new("hard::quantiles::single", quantiles::<Sobol32, f32, f32>),
        Test::new("hard::quantiles::double", quantiles::<Sobol64, f64, f64>),
        Test::new("hard::quasi_counts::double", quasi_counts),
    ]
}

/// Each fill has the values of a standard one from the same seed, scaled and shifted.
fn parameters<T: Float + Scalar>() -> Outcome {
    let (large, small) = (T::LARGEST / 16.0, T::SMALLEST / T::UNIT_ROUNDOFF);
    let cases = [
        (33.3, 0.0),
        (large, 1.0),
        (-large, large),
        (0.0, small),
        (-8.0, 1.0),
    ];
    let stream = stream()?;
    for (parameters, len) in cases.into_iter().zip(SIZES.into_iter().step_by(3)) {
        let [mean, deviation] = <[f64; 2]>::from(parameters).map(T::narrow);
        let [zero, one] = [0.0, 1.0].map(T::narrow);
        let fresh = || Generator::<Philox>::new(&stream, 7);
        let z = draw(&fresh()?, len, |it, out| it.normal(zero, one, out))?;
        let x = draw(&fresh()?, len, |it, out| it.normal(mean, deviation, out))?;
        let y = draw(&fresh()?, len, |it, out| {
            it.log_normal(mean, deviation, out)
        })?;
        numpy!(x, y, z, parameters = [mean, deviation]; "
            mean, deviation = parameters
            assert scipy.stats.kstest(double(z), 'norm').pvalue > 1e-6
            want, bound = mean + deviation * z, 4 * u * (abs(mean) + abs(deviation * z))
            close(x, want, bound)
            assert (np.exp(want - bound) * (1 - 8 * u) - smallest <= y).all()
            most = np.exp(want + bound) * (1 + 8 * u) + smallest
            assert ((y <= most) | (most > largest)).all()")?;
    }
    Ok(())
}

fn means() -> Outcome {
    let generator = Generator::<Philox>::new(&stream()?, 7)?;
    for mean in [1e-300, 1e-9, 0.01, 3989.5, 4000.0, 4000.5, 4e9] {
        let counts = draw(&generator, 2049, |it, out| it.poisson(mean, out))?;
        let counts = Vec::from_iter(counts.into_iter().map(f64::from));
        numpy!(counts, mean; "
            law = scipy.stats.poisson(float(mean))
            seen = np.arange(1, len(counts) + 1) / len(counts)
            counts = double(np.sort(counts))
            assert (law.cdf(counts - 1) - seen).max() < 0.06 > (seen - law.cdf(counts)).max()
            assert law.sf(counts[-1] - 1) > 1e-10 < law.cdf(counts[0])")?;
    }
    Ok(())
}

/// The first offset starts with the lowest point, and the second has the highest.
fn quantiles<E: Quasi + Seekable, T: Float + Scalar, Uniform: Float + Scalar>() -> Outcome {
    let generator = Generator::<E>::with_dimensions(&stream()?, 1)?;
    for offset in [0, 0xAAAA_AAA0] {
        let [mean, deviation] = [0.5, 2.0].map(T::narrow);
        generator.set_offset(offset)?;
        let p = draw(&generator, 258, |it, out| it.uniform::<Uniform>(out))?;
        generator.set_offset(offset)?;
        let x = draw(&generator, 258, |it, out| it.normal(mean, deviation, out))?;
        generator.set_offset(offset)?;
        let y = draw(&generator, 258, |it, out| {
            it.log_normal(mean, deviation, out)
        })?;
        numpy!(x, y, p, step = Uniform::UNIT_ROUNDOFF; "
            z = scipy.special.ndtri(double(np.minimum(p, 1 - step)))
            bound = 16 * step * (1 + 2 * abs(z))
            close(x, 0.5 + 2 * z, bound)
            close(y, np.exp(0.5 + 2 * z), bound * np.exp(0.5 + 2 * z))")?;
    }
    Ok(())
}

fn quasi_counts() -> Outcome {
    let fresh = || Generator::<Sobol64>::with_dimensions(&stream()?, 1);
    let p = draw(&fresh()?, 66, |it, out| it.uniform::<f64>(out))?;
    let counts = draw(&fresh()?, 66, |it, out| it.poisson(4e9, out))?;
    let counts = Vec::from_iter(counts.into_iter().map(f64::from));
    numpy!(counts, p; "close(counts, 4e9 + 4e9**0.5 * scipy.special.ndtri(double(p)), 0.51)")
}
