//! Norms against the reference.

use hip::Slice;
use miopen::{Dnn, Layout, Running, Statistics};
use ndarray::Array1;
use rocm_reference::check_close;
use rocm_reference::nn::Norm;
use testkit::{Failure, Outcome};

use crate::support::{Guarded, LAYOUTS, Number, dnn, each_type, replay};

const EPSILON: f32 = 1.0 / 1024.0;

pub(crate) fn tests() -> Vec<testkit::Test> {
    each_type![
        batch,
        batch_of_odd_sizes,
        layer,
        layer_of_several_blocks,
        group
    ]
}

/// The operands of a norm of `T`s with parameters of `P`.
struct Operands<T, P, const N: usize> {
    x: Guarded<T, N>,
    dy: Guarded<T, N>,
    scale: Guarded<P, 1>,
    bias: Guarded<P, 1>,
    y: Guarded<T, N>,
    dx: Guarded<T, N>,
    dscale: Guarded<P, 1>,
    dbias: Guarded<P, 1>,
    saved: Statistics<P, N>,
}

impl<T: Number, P: Number, const N: usize> Operands<T, P, N> {
    fn new(dnn: &Dnn, layout: Layout, shape: [usize; N], parameters: usize) -> hip::Result<Self> {
        Ok(Self {
            x: Guarded::random(dnn, layout, shape, 1)?,
            dy: Guarded::random(dnn, layout, shape, 2)?,
            scale: Guarded::random(dnn, layout, [parameters], 3)?,
            bias: Guarded::random(dnn, layout, [parameters], 4)?,
            y: Guarded::blank(dnn, layout, shape)?,
            dx: Guarded::blank(dnn, layout, shape)?,
            dscale: Guarded::blank(dnn, layout, [parameters])?,
            dbias: Guarded::blank(dnn, layout, [parameters])?,
            saved: Statistics::default(),
        })
    }

    /// Checks every output, and gives some of their values.
    fn check(&self, dnn: &Dnn, norm: Norm) -> Result<Vec<f64>, Failure> {
        let download =
            |it: Option<Slice<'_, P>>| dnn.stream().download(it.unwrap()).map(Array1::from);
        let (mean, inverse) = (
            download(self.saved.mean())?,
            download(self.saved.inverse_deviation())?,
        );
        let (x, scale) = (self.x.read(), self.scale.vector());
        let forward = norm.forward(&x, (&scale, &self.bias.vector()), EPSILON.into());
        self.y.check(&forward.y)?;
        check_close(&mean, &forward.mean)?;
        check_close(&inverse, &forward.inverse_deviation)?;
        let by = norm.backward(&x, &scale, (&mean, &inverse), &self.dy.read());
        self.dx.check(&by.x)?;
        self.dscale.check(&by.scale)?;
        self.dbias.check(&by.bias)?;
        Ok([
            self.y.excerpt(),
            self.dx.excerpt(),
            self.dscale.excerpt(),
            self.dbias.excerpt(),
        ]
        .concat())
    }
}

fn check_batch<T: Number, const N: usize>(
    dnn: &Dnn,
    layout: Layout,
    shape: [usize; N],
) -> Result<Vec<f64>, Failure> {
    let mut it = Operands::<T, f32, N>::new(dnn, layout, shape, shape[1])?;
    let mut mean = Guarded::<f32, 1>::random(dnn, layout, [shape[1]], 5)?;
    let mut variance = Guarded::new(dnn, layout, &mean.read().abs())?;
    let old = (mean.vector(), variance.vector());
    let (parameters, running) = (
        (&it.scale, &it.bias),
        Running::new(0.25, &mut mean, &mut variance),
    );
    dnn.batch_norm_training(
        &it.x,
        parameters,
        Some(running),
        EPSILON,
        &mut it.y,
        &mut it.saved,
    )?;
    let gradients = (&mut it.dscale, &mut it.dbias);
    dnn.batch_norm_backward(&it.saved, &it.x, &it.scale, &it.dy, &mut it.dx, gradients)?;
    let excerpt = it.check(dnn, Norm::Batch)?;
    let new = Norm::Batch.running(&it.x.read(), (&old.0, &old.1), 0.25);
    mean.check(&new.0)?;
    variance.check(&new.1)?;

    dnn.batch_norm(&it.x, parameters, (&mean, &variance), EPSILON, &mut it.y)?;
    let (parameters, moments) = (
        (&it.scale.vector(), &it.bias.vector()),
        (&mean.vector(), &variance.vector()),
    );
    it.y.check(&Norm::Batch.inference(&it.x.read(), parameters, moments, EPSILON.into()))?;
    Ok([excerpt, mean.excerpt(), variance.excerpt(), it.y.excerpt()].concat())
}

fn batch<T: Number>() -> Outcome {
    let dnn = dnn()?;
    for layout in LAYOUTS {
        let excerpts = [
            check_batch::<T, 4>(&dnn, layout, [3, 4, 3, 5])?,
            check_batch::<T, 5>(&dnn, layout, [1, 3, 2, 3, 2])?,
            check_batch::<T, 2>(&dnn, layout, [6, 5])?,
        ];
        replay::<T>("batch_norm", &excerpts)?;
    }
    Ok(())
}

fn batch_of_odd_sizes<T: Number>() -> Outcome {
    let dnn = dnn()?;
    for (layout, shape) in [
        (Layout::ChannelsFirst, [2, 2, 8, 12]),
        (Layout::ChannelsFirst, [2, 1, 33, 33]),
        (Layout::ChannelsFirst, [1, 2, 65, 65]),
        (Layout::ChannelsFirst, [2, 12, 9, 9]),
        (Layout::ChannelsLast, [4, 12, 4, 4]),
    ] {
        check_batch::<T, 4>(&dnn, layout, shape)?;
    }
    Ok(())
}

fn check_layer<T: Number>(
    dnn: &Dnn,
    layout: Layout,
    shape: [usize; 3],
    axes: usize,
) -> Result<Vec<f64>, Failure> {
    let mut it = Operands::<T, T, 3>::new(dnn, layout, shape, shape[3 - axes..].iter().product())?;
    dnn.layer_norm(
        axes,
        &it.x,
        (&it.scale, &it.bias),
        EPSILON,
        &mut it.y,
        &mut it.saved,
    )?;
    let gradients = (&mut it.dscale, &mut it.dbias);
    dnn.layer_norm_backward(&it.saved, &it.x, &it.scale, &it.dy, &mut it.dx, gradients)?;
    it.check(dnn, Norm::Layer(axes))
}

fn layer<T: Number>() -> Outcome {
    let dnn = dnn()?;
    let excerpts = [
        check_layer::<T>(&dnn, LAYOUTS[0], [2, 3, 100], 2)?,
        check_layer::<T>(&dnn, LAYOUTS[1], [4, 10, 5], 1)?,
    ];
    replay::<T>("layer_norm", &excerpts)
}

fn layer_of_several_blocks<T: Number>() -> Outcome {
    let dnn = dnn()?;
    let check = |len| check_layer::<T>(&dnn, LAYOUTS[0], [1, 2, len], 1).map(drop);
    [512, 576].into_iter().try_for_each(check)
}

fn group<T: Number>() -> Outcome {
    let (dnn, mut excerpts) = (dnn()?, Vec::new());
    for (layout, shape, groups) in [(LAYOUTS[0], [8, 8, 2, 3], 4), (LAYOUTS[1], [2, 6, 2, 3], 2)] {
        let mut it = Operands::<T, T, 4>::new(&dnn, layout, shape, shape[1])?;
        dnn.group_norm(
            groups,
            &it.x,
            (&it.scale, &it.bias),
            EPSILON,
            &mut it.y,
            &mut it.saved,
        )?;
        let gradients = (&mut it.dscale, &mut it.dbias);
        dnn.group_norm_backward(&it.saved, &it.x, &it.scale, &it.dy, &mut it.dx, gradients)?;
        excerpts.push(it.check(&dnn, Norm::Group(groups))?);
    }
    replay::<T>("group_norm", &excerpts)
}
