//! Choosing a convolution's kernel.
//!
//! Both searches end in the number of a solver, which then runs in MIOpen's immediate mode. The
//! classic calls name only an algorithm, whose solver and workspace a later search can change.

use std::ffi::c_void;
use std::ptr;
use std::time::Duration;

use hip::interop::{Object, await_freeing, explain_missing_kernels, output};
use hip::{Device, Error, ErrorKind, Result, call};
use rocm_core::Function;

use crate::algorithm::Algorithm;
use crate::defects::{self, Fallbacks};
use crate::descriptor::Described;
use crate::sys::{
    self, miopenConvSolution_t, miopenConvolutionDescriptor_t as Conv, miopenHandle_t as Handle,
    miopenProblemDirection_t, miopenStatus_t as Status, miopenTensorArgumentId_t as Argument,
    miopenTensorDescriptor_t as Tensor,
};

/// How a convolution's kernel is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Search {
    /// Takes the best in MIOpen's databases, or else its best guess. No kernel runs.
    #[default]
    #[doc(alias = "miopenConvolutionForwardGetSolution")]
    Immediate,
    /// Compiles and times the candidates on tensors of MIOpen's own, unless its databases have
    /// the answer, and adds to the user's database. It blocks, perhaps for minutes.
    ///
    /// MIOpen waits for the whole device as it searches. Behind a callback or collective that is
    /// still pending after a second, that might never end, so the choice is then `Immediate`'s.
    /// So it is if MIOpen gives up because a candidate does not compile.
    #[doc(
        alias = "miopenFindSolutions",
        alias = "miopenFindConvolutionForwardAlgorithm"
    )]
    Find,
}

/// The most solvers that are considered.
const CANDIDATES: usize = 32;

type List = unsafe extern "C" fn(
    Handle,
    Tensor,
    Tensor,
    Conv,
    Tensor,
    usize,
    *mut usize,
    *mut miopenConvSolution_t,
) -> Status;
type Measure =
    unsafe extern "C" fn(Handle, Tensor, Tensor, Conv, Tensor, u64, *mut usize) -> Status;
type Compile = unsafe extern "C" fn(Handle, Tensor, Tensor, Conv, Tensor, u64) -> Status;
type Run = unsafe extern "C" fn(
    Handle,
    Tensor,
    *const c_void,
    Tensor,
    *const c_void,
    Conv,
    Tensor,
    *mut c_void,
    *mut c_void,
    usize,
    u64,
) -> Status;

/// One of MIOpen's three directions, whose functions all take two inputs and an output.
#[derive(Debug)]
pub(super) struct Direction {
    raw: miopenProblemDirection_t,
    pub(super) tensors: fn(&Described) -> [Tensor; 3],
    list: &'static Function<List>,
    measure: &'static Function<Measure>,
    compile: &'static Function<Compile>,
    pub(super) run: &'static Function<Run>,
    fallbacks: Fallbacks,
}

pub(super) static FORWARD: Direction = Direction {
    raw: miopenProblemDirection_t::miopenProblemDirectionForward,
    tensors: |all| [all.w.as_raw(), all.x.as_raw(), all.y.as_raw()],
    list: &sys::miopenConvolutionForwardGetSolution,
    measure: &sys::miopenConvolutionForwardGetSolutionWorkspaceSize,
    compile: &sys::miopenConvolutionForwardCompileSolution,
    run: &sys::miopenConvolutionForwardImmediate,
    fallbacks: defects::FORWARD_FALLBACKS,
};

pub(super) static BACKWARD_DATA: Direction = Direction {
    raw: miopenProblemDirection_t::miopenProblemDirectionBackward,
    tensors: |all| [all.y.as_raw(), all.w.as_raw(), all.x.as_raw()],
    list: &sys::miopenConvolutionBackwardDataGetSolution,
    measure: &sys::miopenConvolutionBackwardDataGetSolutionWorkspaceSize,
    compile: &sys::miopenConvolutionBackwardDataCompileSolution,
    run: &sys::miopenConvolutionBackwardDataImmediate,
    fallbacks: defects::DATA_FALLBACKS,
};

pub(super) static BACKWARD_WEIGHTS: Direction = Direction {
    raw: miopenProblemDirection_t::miopenProblemDirectionBackwardWeights,
    tensors: |all| [all.y.as_raw(), all.x.as_raw(), all.w.as_raw()],
    list: &sys::miopenConvolutionBackwardWeightsGetSolution,
    measure: &sys::miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize,
    compile: &sys::miopenConvolutionBackwardWeightsCompileSolution,
    run: &sys::miopenConvolutionBackwardWeightsImmediate,
    fallbacks: defects::WEIGHTS_FALLBACKS,
};

/// A compiled kernel for one problem.
#[derive(Clone, Copy, Debug)]
pub(super) struct Solver {
    pub(super) id: u64,
    pub(super) algorithm: Algorithm,
    pub(super) workspace: usize,
}

/// A search, which has the handle to itself.
pub(super) struct Searcher<'a> {
    pub(super) handle: Handle,
    pub(super) direction: &'a Direction,
    pub(super) problem: &'a Described,
    /// Whether the GEMM solvers would give wrong values.
    pub(super) avoids_gemm: bool,
}

impl Searcher<'_> {
    /// The best solver that compiles: a build of MIOpen may list some whose sources it lacks.
    pub(super) fn choose(&self, search: Search, device: &Device) -> Result<Solver> {
        // MIOpen's GEMM solvers call rocBLAS, which ends the process if it has no kernels.
        let no_gemm = rocblas::check_kernels(device).err();
        let no_gemm = no_gemm.filter(|error| error.kind() == ErrorKind::MissingKernels);
        let (has_gemm, mut first_failure) = (no_gemm.is_none() && !self.avoids_gemm, None);
        let candidates = match (search, no_gemm) {
            (Search::Immediate, _) => self.list()?,
            (Search::Find, None) => match await_freeing(Duration::from_secs(1)) {
                Some(_freeing) => match self.find(device) {
                    Err(error) if defects::may_lack_a_kernel(&error) => self.list()?,
                    found => found?,
                },
                None => self.list()?,
            },
            (Search::Find, Some(error)) => {
                return Err(error.with_hint("use Search::Immediate, which passes over rocBLAS"));
            }
        };
        let is_fatal = |it: &Error| it.is_device_fault() || it.kind() == ErrorKind::OutOfMemory;
        for (id, algorithm) in candidates.into_iter().chain(self.direction.fallbacks) {
            match (has_gemm || algorithm != Algorithm::Gemm).then(|| self.compile(id)) {
                Some(Ok(workspace)) => {
                    return Ok(Solver {
                        id,
                        algorithm,
                        workspace,
                    });
                }
                Some(Err(error)) if is_fatal(&error) => return Err(error),
                Some(Err(error)) => first_failure = first_failure.or(Some(error)),
                None => {}
            }
        }
        let none = || Error::new(ErrorKind::MissingKernels, "MIOpen offers no usable solver");
        let advice = "try another layout or element type; MIOPEN_LOG_LEVEL=6 shows what was tried";
        Err(explain_missing_kernels(
            first_failure.unwrap_or_else(none),
            advice,
        ))
    }

    fn list(&self) -> Result<Vec<(u64, Algorithm)>> {
        let ([a, b, c], conv) = self.descriptors();
        let mut found = [miopenConvSolution_t::default(); CANDIDATES];
        let (handle, list, start) = (self.handle, self.direction.list, found.as_mut_ptr());
        // SAFETY: the descriptors are alive, and `found` has that many elements.
        let count =
            unsafe { output(|n| call!((list)(handle, a, b, conv, c, CANDIDATES, n, start))) }?;
        let found = found.iter().take(count);
        Ok(Vec::from_iter(found.map(|it| {
            (it.solution_id, Algorithm::from_raw(it.algorithm))
        })))
    }

    fn find(&self, device: &Device) -> Result<Vec<(u64, Algorithm)>> {
        // MIOpen allocates tensors and workspaces here, and reports a failure as an unknown error.
        device.empty_cache();
        let Described {
            convolution,
            x,
            w,
            y,
        } = self.problem;
        let mut found = [ptr::null_mut(); CANDIDATES];
        // SAFETY: the descriptors are alive, and `found` holds that many solutions, which are
        // ours to destroy. With no options, MIOpen allocates the tensors that it overwrites.
        unsafe {
            let (conv, direction) = (convolution.as_raw(), self.direction.raw);
            let create = |out| call!(sys::miopenCreateConvProblem(out, conv, direction));
            let problem = Object::new(create, &sys::miopenDestroyProblem)?;
            for (name, tensor) in [
                (Argument::miopenTensorConvolutionX, x),
                (Argument::miopenTensorConvolutionW, w),
                (Argument::miopenTensorConvolutionY, y),
            ] {
                call!(sys::miopenSetProblemTensorDescriptor(
                    problem.as_raw(),
                    name,
                    tensor.as_raw()
                ))?;
            }
            let (handle, options, start) = (self.handle, ptr::null_mut(), found.as_mut_ptr());
            let count = output(|count| {
                call!(sys::miopenFindSolutions(
                    handle,
                    problem.as_raw(),
                    options,
                    start,
                    count,
                    CANDIDATES
                ))
            })?;
            let own = |&raw| Object::from_raw(raw, &sys::miopenDestroySolution);
            let identify = |solution: Object<_>| {
                let id =
                    output(|out| call!(sys::miopenGetSolutionSolverId(solution.as_raw(), out)))?;
                let algorithm = output(|out| call!(sys::miopenGetSolverIdConvAlgorithm(id, out)))?;
                Ok((id, Algorithm::from_raw(algorithm)))
            };
            let solutions = Vec::from_iter(found.iter().take(count).map(own));
            solutions.into_iter().map(identify).collect()
        }
    }

    /// Compiles a solver, and gives the size of its workspace.
    fn compile(&self, id: u64) -> Result<usize> {
        let (([a, b, c], conv), handle) = (self.descriptors(), self.handle);
        // SAFETY: the descriptors are alive. Measuring fails for a GEMM solver that does not apply to
        // them, so it comes first. Any other solver is one that MIOpen offered, or applies to all.
        unsafe {
            let bytes =
                output(|out| call!((self.direction.measure)(handle, a, b, conv, c, id, out)))?;
            call!((self.direction.compile)(handle, a, b, conv, c, id)).map(|()| bytes)
        }
    }

    fn descriptors(&self) -> ([Tensor; 3], Conv) {
        (
            (self.direction.tensors)(self.problem),
            self.problem.convolution.as_raw(),
        )
    }
}
