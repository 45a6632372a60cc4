//! Running a convolution: by a plan of MIOpen's where there is one, and otherwise directly.

use std::any::Any;
use std::collections::VecDeque;

use hip::interop::is_capturing;
use hip::{ErrorKind, Order, Result, Stream, Tensor};
use miopen::{Convolution, Dnn, Layout, Number, Plan};

use super::direct;
use super::problem::{Job, Pass};
use crate::status::Class;

/// How many plans a handle keeps.
const PLANS: usize = 1024;

/// How a problem is run, which depends on whether MIOpen accepted it.
enum Route<T, const N: usize> {
    Planned(Plan<T, N>),
    TooLarge,
    Refused,
}

type Entry<T, const N: usize> = ((Convolution<N>, Pass), Route<T, N>);

/// MIOpen, and the plans that it has made.
#[derive(Debug)]
pub(super) struct Engine {
    dnn: Dnn,
    /// An `Entry` for each problem, the last used first.
    plans: VecDeque<Box<dyn Any + Send>>,
}

impl Engine {
    pub(super) fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            dnn: Dnn::new(stream)?,
            plans: VecDeque::new(),
        })
    }

    /// Queues a job that has `S` axes of space.
    pub(super) fn run<T: Number, const N: usize, const S: usize>(
        &mut self,
        mut job: Job<'_, T, N>,
    ) -> Result<()> {
        let stream = self.dnn.stream().clone();
        if is_capturing() || self.dnn.as_raw().is_null() {
            return direct::run(&stream, job);
        }
        if job.factors != [1.0, 0.0] {
            return self.blend::<T, N, S>(&stream, job);
        }
        let [first, second] = job.inputs;
        let views = [first, second, job.output.view()];
        let [x, filter, y] = job.pass.tensors(views);
        let layout = match [x, y].map(|image| Layout::of(&image)) {
            [Some(Layout::ChannelsLast), Some(Layout::ChannelsLast)] => Layout::ChannelsLast,
            _ => Layout::ChannelsFirst,
        };
        let convolution = job.window.convolution::<N, S>(x.shape(), filter.shape());
        let batch = first.shape()[0];
        match self.route(convolution.layout(layout), job.pass)? {
            Route::Planned(plan) => plan.run(first, second, job.output),
            Route::TooLarge if batch > 1 && job.pass != Pass::FilterGradient => {
                [0..batch / 2, batch / 2..batch]
                    .into_iter()
                    .try_for_each(|images| {
                        self.run::<T, N, S>(Job {
                            inputs: [first.narrow(0, images.clone())?, second],
                            output: job.output.view_mut().narrow(0, images)?,
                            ..job
                        })
                    })
            }
            Route::TooLarge | Route::Refused => direct::run(&stream, job),
        }
    }

    /// Applies the factors, which MIOpen does not take. It works on copies in `f32`, so that a
    /// 16-bit result is rounded only after it has been scaled.
    fn blend<T: Number, const N: usize, const S: usize>(
        &mut self,
        stream: &Stream,
        job: Job<'_, T, N>,
    ) -> Result<()> {
        let zeros = |shape| Tensor::<f32, N>::zeros_with_order(stream, shape, Order::RowMajor);
        let [first, second] = job.inputs.map(|input| -> Result<_> {
            let mut copy = zeros(input.shape())?;
            stream.map(input, &mut copy, |x| x.cast()).map(|()| copy)
        });
        let (first, second, mut sums) = (first?, second?, zeros(job.output.shape())?);
        self.run::<f32, N, S>(Job {
            pass: job.pass,
            window: job.window,
            factors: [1.0, 0.0],
            inputs: [first.view(), second.view()],
            output: sums.view_mut(),
        })?;
        match job.factors.map(|factor| factor as f32) {
            [alpha, 0.0] => stream.map(&sums, job.output, |sum| (sum * alpha).cast()),
            [alpha, beta] => stream.update(&sums, job.output, |sum, old| {
                old.cast::<f32>().mul_add(beta, sum * alpha).cast()
            }),
        }
    }

    fn route<T: Number, const N: usize>(
        &mut self,
        convolution: Convolution<N>,
        pass: Pass,
    ) -> Result<&Route<T, N>> {
        let key = (convolution, pass);
        let fits = |entry: &Entry<T, N>| entry.0 == key;
        let known = (self.plans.iter()).position(|entry| entry.downcast_ref().is_some_and(fits));
        let entry = match known.and_then(|index| self.plans.remove(index)) {
            Some(entry) => entry,
            None => Box::new((key, self.plan::<T, N>(convolution, pass)?)),
        };
        self.plans.truncate(PLANS - 1);
        self.plans.push_front(entry);
        let entry = self.plans[0].downcast_ref::<Entry<T, N>>();
        Ok(&entry.expect("it was found or made with this type").1)
    }

    fn plan<T: Number, const N: usize>(
        &self,
        convolution: Convolution<N>,
        pass: Pass,
    ) -> Result<Route<T, N>> {
        let plan = match pass {
            Pass::Forward => convolution.forward(&self.dnn),
            Pass::InputGradient => convolution.input_gradient(&self.dnn),
            Pass::FilterGradient => convolution.filter_gradient(&self.dnn),
        };
        plan.map(Route::Planned)
            .or_else(|error| match Class::of(&error) {
                _ if error.kind() == ErrorKind::Overflow => Ok(Route::TooLarge),
                Class::Invalid | Class::Unsupported => Ok(Route::Refused),
                _ => Err(error),
            })
    }
}
