//! A product that is set up once and run often.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use hip::interop::refuse_during_capture;
use hip::{Error, ErrorKind, Order, Result, Tensor};

use crate::defects::along_k;
use crate::defects::split::Split;
use crate::launch::Launcher;
use crate::matmul::no_result;
use crate::problem::{Problem, no_terms};
use crate::{Algorithm, BlasLt, Matmul, Number, sys};

/// Autotuning times each algorithm in this many rounds.
const ROUNDS: usize = 5;
const MOST_RUNS_IN_A_ROUND: u128 = 128;
const SHORT_ROUND: Duration = Duration::from_millis(5);
/// The best few run again for long enough that the GPU's power limit sets its clock, as it does in
/// sustained use. The fastest in a burst is not always the fastest then.
const FINALISTS: usize = 3;
const LONG_ROUND: Duration = Duration::from_millis(100);

/// An algorithm for products of `A` and `B` into `D` that have one set of
/// shapes, strides and options. See [`BlasLt::plan`]. Threads can share it.
///
/// The types are part of the plan, so FNUZ data cannot be taken for OCP data.
pub struct Plan<A, B, D> {
    problem: Problem,
    context: BlasLt,
    /// One for each shape of part, the largest first. An empty or zero result needs none.
    launchers: Vec<Launcher>,
    split: Option<Split>,
    /// Whether each run [first copies](along_k) `a` to row-major order.
    copies_a: bool,
    types: PhantomData<fn(A, B) -> D>,
}

impl BlasLt {
    /// Plans products with the types, layouts and epilogue of `matmul`, whose data is not touched.
    ///
    /// # Errors
    /// If the operands do not fit together; [`ErrorKind::Unsupported`], with what would work, if
    /// there is no kernel for them; or during graph capture.
    #[doc(alias = "hipblasLtMatmulAlgoGetHeuristic")]
    pub fn plan<A: Number, B: Number, D: Number, const N: usize>(
        &self,
        matmul: &Matmul<'_, A, B, D, N>,
    ) -> Result<Plan<A, B, D>> {
        Plan::new(self, matmul.problem)
    }

    /// Plans `matmul` and runs it once. Keep a [`Plan`] for a product that recurs.
    ///
    /// # Errors
    /// Those of [`Self::plan`] and [`Plan::run`].
    pub fn run<A: Number, B: Number, D: Number, const N: usize>(
        &self,
        matmul: Matmul<'_, A, B, D, N>,
    ) -> Result<()> {
        self.plan(&matmul)?.run(matmul)
    }

    /// Plans `matmul` and runs it once, into a new array.
    ///
    /// # Errors
    /// Those of [`Self::plan`] and [`Plan::run_new`].
    pub fn run_new<A: Number, B: Number, D: Number, const N: usize>(
        &self,
        matmul: Matmul<'_, A, B, D, N>,
    ) -> Result<Tensor<D, N>> {
        self.plan(&matmul)?.run_new(matmul)
    }
}

impl<A: Number, B: Number, D: Number> Plan<A, B, D> {
    pub(crate) fn new(context: &BlasLt, problem: Problem) -> Result<Self> {
        Self::prepare(context, problem).map_err(|error| error.context(problem))
    }

    fn prepare(context: &BlasLt, problem: Problem) -> Result<Self> {
        refuse_during_capture("planning a matmul")?;
        let detour = along_k(&problem, &context.stream().device().properties().arch);
        let whole = detour.unwrap_or(problem);
        let (split, mut launchers) = (Split::of(&whole, size_of::<D>())?, Vec::<Launcher>::new());
        match split {
            None => launchers.extend(Launcher::new(context, whole)?),
            Some(split) => {
                for (_, shape) in split.parts() {
                    if launchers.iter().all(|it| it.shape() != shape) {
                        launchers.extend(Launcher::new(context, split.problem(shape))?);
                    }
                }
            }
        }
        Ok(Self {
            problem,
            context: context.clone(),
            copies_a: detour.is_some() && !launchers.is_empty(),
            launchers,
            split,
            types: PhantomData,
        })
    }

    /// Whether `matmul` has the planned shapes, strides and options. Its addresses, `alpha` and
    /// `beta` do not count.
    pub fn accepts<const N: usize>(&self, matmul: &Matmul<'_, A, B, D, N>) -> bool {
        matmul.problem == self.problem
    }

    /// Queues `matmul`. It can be captured in a graph.
    ///
    /// # Errors
    /// Unless the plan [`accepts`](Self::accepts) it and its operands are on the stream's device.
    /// Also if memory for a temporary runs out.
    #[doc(alias = "hipblasLtMatmul")]
    pub fn run<const N: usize>(&self, mut matmul: Matmul<'_, A, B, D, N>) -> Result<()> {
        self.queue(&mut matmul)
    }

    /// Queues a [`Matmul::product`], into a new row-major array that is never zeroed.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::Matrix;
    /// use hipblaslt::{BlasLt, Matmul};
    ///
    /// let x = Matrix::from_slice(&stream, [2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
    /// let product = Matmul::product(&x, x.t());
    /// let y: Matrix<f32> = BlasLt::new(&stream)?.plan(&product)?.run_new(product)?;
    /// assert_eq!(stream.download(&y)?, [5.0, 11.0, 11.0, 25.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::run`], and if `matmul` has a result already, or
    /// [`accumulate`](Matmul::accumulate)s.
    pub fn run_new<const N: usize>(&self, matmul: Matmul<'_, A, B, D, N>) -> Result<Tensor<D, N>> {
        if matmul.d.is_some() || matmul.reads_its_result() {
            let message = format_args!("{matmul:?}: it needs a result that exists already");
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_hint("run_new takes a Matmul::product, without accumulate"));
        }
        let shape = std::array::from_fn(|axis| matmul.problem.d.shape[3 - N + axis]);
        // SAFETY: the product writes every element. It reads none, since `beta` is zero or belongs
        // to another `c`. If it fails, `d` is dropped.
        let mut d = unsafe { Tensor::uninit(self.context.stream(), shape, Order::RowMajor) }?;
        let mut matmul: Matmul<'_, A, B, D, N> = matmul;
        // The problem of a `Matmul::product` has this shape, in row-major order.
        matmul.d = Some(d.view_mut());
        self.run(matmul).map(|()| d)
    }

    fn queue<const N: usize>(&self, matmul: &mut Matmul<'_, A, B, D, N>) -> Result<()> {
        if !self.accepts(matmul) {
            let message = format_args!("{matmul:?}: the plan is for a {}", self.problem);
            return Err(Error::new(ErrorKind::ShapeMismatch, message)
                .with_hint("make a plan for each set of shapes, strides and options"));
        }
        self.queue_parts(matmul)
            .map_err(|error| error.context(self.problem))
    }

    /// `matmul` has the planned problem.
    fn queue_parts<const N: usize>(&self, matmul: &mut Matmul<'_, A, B, D, N>) -> Result<()> {
        let (stream, mut copy) = (self.context.stream(), None);
        let d = matmul.d.as_mut().ok_or_else(no_result)?;
        if self.problem.is_zero() {
            return match matmul.beta == 0.into() {
                true => stream.fill(d, D::zeroed()),
                false => Err(no_terms()),
            };
        }
        if self.copies_a {
            // SAFETY: the map writes every element.
            let dense = unsafe { Tensor::uninit(stream, matmul.a.shape(), Order::RowMajor) }?;
            stream.map(matmul.a, copy.insert(dense), |x| x)?;
        }
        // Each part of a split product stores its own amax.
        let with_amax = self.split.filter(|_| self.problem.amax_len.is_some());
        let maxima = with_amax.map(|split| stream.zeros::<f32>(split.parts().len()));
        let mut maxima = maxima.transpose()?;
        let scalars = [matmul.alpha, matmul.beta];
        let mut queue = |index: usize, (first, shape)| {
            let Some(launcher) = self.launchers.iter().find(|it| it.shape() == shape) else {
                return Ok(());
            };
            let mut call = self.context.handle.submit()?;
            let mut pointers = matmul.declare(&mut call.work)?;
            if let Some(copy) = &copy {
                pointers.a = call.work.read(copy)?.cast();
            }
            if let Some(maxima) = &mut maxima {
                pointers.amax = call.work.write(maxima.slice_mut(index..=index)?)?.cast();
            }
            if let Some(split) = &self.split {
                split.shift(
                    &mut pointers,
                    first,
                    [size_of::<A>(), size_of::<B>(), size_of::<D>()],
                );
            }
            // SAFETY: the operands were just declared, and their description is the plan's. The
            // launcher is this handle's, and is for the part of them that the pointers start at.
            unsafe { launcher.launch(&mut call, scalars, pointers) }
        };
        let Some(split) = self.split else {
            return queue(0, ([0; 3], self.problem.d.shape));
        };
        (split.parts().enumerate()).try_for_each(|(index, part)| queue(index, part))?;
        matmul.join(stream, &split, maxima.as_ref())
    }

    /// The known algorithms. The first is the one that runs; an empty product has none. Those of
    /// a result that is computed in parts are for its largest parts.
    pub fn algorithms(&self) -> &[Algorithm] {
        self.launchers.first().map_or(&[], Launcher::algorithms)
    }

    /// Asks hipBLASLt's heuristics for up to `count` algorithms, and at least one, best guess
    /// first. They replace the known ones.
    ///
    /// # Errors
    /// During graph capture, or if memory runs out.
    #[doc(alias = "hipblasLtMatmulAlgoGetHeuristic")]
    pub fn search(&mut self, count: usize) -> Result<&[Algorithm]> {
        if let Some(launcher) = self.launchers.first_mut() {
            launcher
                .search(count)
                .map_err(|error| error.context(self.problem))?;
        }
        Ok(self.algorithms())
    }

    /// Moves the algorithm at `index` to the front, so that it is the one that runs.
    ///
    /// # Errors
    /// If there is no such algorithm, during graph capture, or if memory runs out.
    pub fn select(&mut self, index: usize) -> Result<()> {
        refuse_during_capture("selecting a matmul algorithm")?;
        let mut algorithms = self.algorithms().to_vec();
        let Some(front) = algorithms.get_mut(..=index) else {
            let message = format_args!("there is no algorithm {index} among {}", algorithms.len());
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        };
        front.rotate_right(1);
        self.adopt(algorithms)
    }

    fn adopt(&mut self, algorithms: Vec<Algorithm>) -> Result<()> {
        self.launchers
            .first_mut()
            .map_or(Ok(()), |launcher| launcher.adopt(algorithms))
    }

    /// Times up to `count` algorithms on `matmul`, sorts them by their median time, and runs
    /// `matmul` with the fastest. It blocks. Give it real data: zeros run faster.
    ///
    /// The first three are timed and sorted again under sustained load, which takes up to about
    /// two seconds more, so their times may exceed those of the rest.
    ///
    /// # Errors
    /// Those of [`Self::run`]; during graph capture; or if `matmul`
    /// [`accumulate`](Matmul::accumulate)s, since it is run many times.
    pub fn autotune<const N: usize>(
        &mut self,
        mut matmul: Matmul<'_, A, B, D, N>,
        count: usize,
    ) -> Result<()> {
        refuse_during_capture("autotuning a matmul")?;
        if matmul.reads_its_result() {
            let message = "autotuning would add to the result many times";
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_hint("tune without accumulate; the plan accepts both"));
        }
        self.queue(&mut matmul)?;
        let mut algorithms = self.search(count)?.to_vec();
        self.rank(&mut matmul, &mut algorithms, SHORT_ROUND)?;
        let finalists = algorithms.len().min(FINALISTS);
        if finalists > 1 {
            self.rank(&mut matmul, &mut algorithms[..finalists], LONG_ROUND)?;
        }
        self.adopt(algorithms)?;
        self.queue(&mut matmul)
    }

    /// Sorts `algorithms` by their median time in rounds that each give one about `span`.
    fn rank<const N: usize>(
        &mut self,
        matmul: &mut Matmul<'_, A, B, D, N>,
        algorithms: &mut [Algorithm],
        span: Duration,
    ) -> Result<()> {
        // The algorithms alternate, so that a drifting clock slows all alike.
        let mut times = vec![Vec::new(); algorithms.len()];
        for _ in 0..=ROUNDS {
            for (algorithm, times) in algorithms.iter().zip(&mut times) {
                self.adopt(vec![*algorithm])?;
                let fitting = |last: Duration| span.as_nanos() / last.as_nanos().max(1);
                let last = times.last().copied().or(algorithm.time);
                let runs = last.map_or(1, fitting).clamp(1, MOST_RUNS_IN_A_ROUND);
                times.push(self.time(matmul, runs as u32)?);
            }
        }
        for (algorithm, times) in algorithms.iter_mut().zip(&mut times) {
            // The first round loads the kernel, or warms the GPU.
            times[1..].sort();
            algorithm.time = Some(times[1 + ROUNDS / 2]);
        }
        algorithms.sort_by_key(Algorithm::time);
        Ok(())
    }

    fn time<const N: usize>(
        &self,
        matmul: &mut Matmul<'_, A, B, D, N>,
        runs: u32,
    ) -> Result<Duration> {
        let start = self.context.stream().record()?;
        (0..runs).try_for_each(|_| self.queue(matmul))?;
        let end = self.context.stream().record()?;
        end.synchronize()?;
        Ok(end.duration_since(&start)? / runs)
    }

    /// The operation's descriptor, or null for an empty product. Do not change it.
    pub fn as_raw(&self) -> sys::hipblasLtMatmulDesc_t {
        self.launchers
            .first()
            .map_or(std::ptr::null_mut(), Launcher::as_raw)
    }
}

impl<A, B, D> fmt::Debug for Plan<A, B, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "plan for a {}", self.problem)
    }
}
