//! One problem's descriptors and algorithms, and the call that runs it.

use std::ffi::c_int;
use std::ptr;
use std::time::Duration;

use hip::interop::{allocating, refuse_during_capture};
use hip::{Error, ErrorKind, Result, call};
use hipblaslt_sys::{
    self as sys, hipDataType, hipblasComputeType_t as Compute,
    hipblasLtMatmulDescAttributes_t as Attribute, hipblasLtMatmulMatrixScale_t as ScaleMode,
    hipblasLtMatmulPreferenceAttributes_t as Wish,
};

use crate::defects::tagged;
use crate::descriptor::{MatrixLayout, Operation, Preference, operation};
use crate::element::Type;
use crate::handle::Call;
use crate::layout::Pointers;
use crate::problem::{Lowered, Problem, Scales};
use crate::{BlasLt, support};

/// The most algorithms that one search asks for.
const MOST_ALGORITHMS: usize = 1024;

/// A kernel and its settings, which hipBLASLt offers for one [`Plan`](crate::Plan).
#[derive(Clone, Copy, Debug)]
#[doc(alias = "hipblasLtMatmulHeuristicResult_t")]
pub struct Algorithm {
    raw: sys::hipblasLtMatmulAlgo_t,
    workspace: usize,
    pub(crate) time: Option<Duration>,
}

impl Algorithm {
    /// The bytes of workspace that it needs.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace
    }

    /// The time of one run, if [`Plan::autotune`](crate::Plan::autotune) has measured it.
    pub fn time(&self) -> Option<Duration> {
        self.time
    }

    /// hipBLASLt's own value.
    pub fn as_raw(&self) -> sys::hipblasLtMatmulAlgo_t {
        self.raw
    }
}

/// A problem that is ready to run.
#[derive(Debug)]
pub(crate) struct Launcher {
    context: BlasLt,
    problem: Problem,
    swapped: bool,
    vector: Option<Type>,
    has_aux: bool,
    /// Each run stores its pointers in this, while it has the lock of the `context`'s handle.
    operation: Operation,
    layouts: [MatrixLayout; 4],
    /// Never empty. The handle's workspace is large enough for the first, which is the one that runs.
    algorithms: Vec<Algorithm>,
}

impl Launcher {
    /// Checks `problem` and finds it an algorithm, or gives `None` if its result is empty or zero.
    pub(crate) fn new(context: &BlasLt, problem: Problem) -> Result<Option<Self>> {
        refuse_during_capture("planning a matmul")?;
        let Some(lowered) = problem.lower()? else {
            return Ok(None);
        };
        let device = context.stream().device();
        support::check_flavour(device, &problem)?;
        let explain = |error: Error| match error.kind() {
            ErrorKind::Unsupported => support::no_kernel(device, &problem),
            _ => error,
        };
        let [a, b, c, d] = lowered.matrices.each_ref().map(MatrixLayout::of);
        let mut launcher = Self {
            context: context.clone(),
            problem,
            swapped: lowered.swapped,
            vector: lowered.vector,
            has_aux: lowered.aux.is_some(),
            operation: describe(&problem, &lowered).map_err(explain)?,
            layouts: [a?, b?, c?, d?],
            algorithms: Vec::new(),
        };
        match launcher.search(1) {
            Err(error) if problem.tf32 && error.kind() == ErrorKind::Unsupported => {
                let mut exact = problem;
                exact.tf32 = false;
                Self::new(context, exact)
            }
            found => found.map(|()| Some(launcher)),
        }
    }

    /// The shape of its result.
    pub(crate) fn shape(&self) -> [usize; 3] {
        self.problem.d.shape
    }

    pub(crate) fn algorithms(&self) -> &[Algorithm] {
        &self.algorithms
    }

    pub(crate) fn as_raw(&self) -> sys::hipblasLtMatmulDesc_t {
        self.operation.raw()
    }

    /// Replaces the algorithms with up to `count` from hipBLASLt's heuristics.
    pub(crate) fn search(&mut self, count: usize) -> Result<()> {
        refuse_during_capture("searching for matmul algorithms")?;
        let (device, limit) = (self.context.stream().device(), self.context.workspace_limit);
        device.make_current()?;
        // SAFETY: `self` is borrowed mutably.
        unsafe { self.bind(Pointers::PLACEHOLDERS) }?;
        // SAFETY: on success the call has stored a new preference.
        let mut preference =
            unsafe { Preference::new(|out| call!(sys::hipblasLtMatmulPreferenceCreate(out))) }?;
        preference.set(
            Wish::HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
            tagged(limit, self.vector),
        )?;

        let count = count.clamp(1, MOST_ALGORITHMS);
        let mut results = vec![sys::hipblasLtMatmulHeuristicResult_t::default(); count];
        let (mut found, [a, b, c, d]) = (0, self.layouts.each_ref().map(MatrixLayout::raw));
        let handle = self.context.handle.lock()?;
        // SAFETY: every object is alive and ours alone, and `results` has `count` elements.
        let searched = allocating(|| unsafe {
            call!(sys::hipblasLtMatmulAlgoGetHeuristic(
                handle.as_raw(),
                self.operation.raw(),
                a,
                b,
                c,
                d,
                preference.raw(),
                count as c_int,
                results.as_mut_ptr(),
                &raw mut found,
            ))
        });
        drop(handle);
        let refused = |error: &Error| {
            matches!(
                error.kind(),
                ErrorKind::Unsupported | ErrorKind::InvalidArgument
            )
        };
        match searched {
            Err(error) if refused(&error) => found = 0,
            other => other?,
        }
        let usable = (results.iter().take(found.try_into().unwrap_or(0)))
            .filter(|it| it.state == sys::hipblasStatus_t::HIPBLAS_STATUS_SUCCESS)
            .filter(|it| it.workspaceSize <= limit)
            .map(|it| Algorithm {
                raw: it.algo,
                workspace: it.workspaceSize,
                time: None,
            });
        let algorithms: Vec<_> = usable.collect();
        if algorithms.is_empty() {
            return Err(support::no_kernel(device, &self.problem));
        }
        self.adopt(algorithms)
    }

    /// Takes a list of this problem's algorithms, and grows the handle's workspace for the first.
    pub(crate) fn adopt(&mut self, algorithms: Vec<Algorithm>) -> Result<()> {
        let mut workspace = self.context.handle.lock()?;
        if workspace.len() < algorithms[0].workspace {
            *workspace = self.context.stream().zeros(algorithms[0].workspace)?;
        }
        self.algorithms = algorithms;
        Ok(())
    }

    /// Sets every pointer that the descriptor keeps.
    ///
    /// # Safety
    /// No other thread uses the descriptor meanwhile.
    unsafe fn bind(&self, mut pointers: Pointers) -> Result<()> {
        if self.swapped {
            pointers.scales.swap(0, 1);
        }
        let [a, b, c, d] = self.problem.scale_lens.map(|len| len.is_some());
        let amax = self.problem.amax_len.is_some();
        let (bias, [of_a, of_b, of_c, of_d]) = (self.vector.is_some(), pointers.scales);
        let set = |is_used: bool, attribute, pointer| match is_used {
            // SAFETY: the caller's promise.
            true => unsafe { self.operation.set_shared(attribute, pointer) },
            false => Ok(()),
        };
        set(a, Attribute::HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER, of_a)?;
        set(b, Attribute::HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER, of_b)?;
        set(c, Attribute::HIPBLASLT_MATMUL_DESC_C_SCALE_POINTER, of_c)?;
        set(d, Attribute::HIPBLASLT_MATMUL_DESC_D_SCALE_POINTER, of_d)?;
        let attribute = Attribute::HIPBLASLT_MATMUL_DESC_BIAS_POINTER;
        set(bias, attribute, pointers.vector)?;
        let attribute = Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER;
        set(self.has_aux, attribute, pointers.aux)?;
        let attribute = Attribute::HIPBLASLT_MATMUL_DESC_AMAX_D_POINTER;
        set(amax, attribute, pointers.amax)
    }

    /// Queues the product.
    ///
    /// # Safety
    /// `call` is of the handle that this was made with. `pointers` are those of operands that were
    /// declared to it and are exactly as the problem describes them. `S` is the result's scalar type.
    pub(crate) unsafe fn launch<S>(
        &self,
        call: &mut Call<'_>,
        [alpha, beta]: [S; 2],
        pointers: Pointers,
    ) -> Result<()> {
        // SAFETY: `call` holds the handle's lock, as every other run of this launcher must.
        unsafe { self.bind(pointers) }?;
        let Pointers { a, b, c, d, .. } = pointers;
        let (a, b) = if self.swapped { (b, a) } else { (a, b) };
        let [of_a, of_b, of_c, of_d] = self.layouts.each_ref().map(MatrixLayout::raw);
        // cuBLASLt works in place only if C and D have the very same descriptor.
        let of_c = if ptr::eq(c, d) { of_d } else { of_c };
        let bytes = self.algorithms[0].workspace;
        let workspace = match bytes {
            0 => ptr::null_mut(),
            _ => call.workspace(|workspace| workspace)?.cast(),
        };
        // SAFETY: the caller vouches for the operands, every pointer in the descriptor has just
        // been set, the algorithm was found for this problem, and `adopt` grew the workspace for it.
        unsafe {
            call!(sys::hipblasLtMatmul(
                call.handle.as_raw(),
                self.operation.raw(),
                (&raw const alpha).cast(),
                a,
                of_a,
                b,
                of_b,
                (&raw const beta).cast(),
                c,
                of_c,
                d,
                of_d,
                &raw const self.algorithms[0].raw,
                workspace,
                bytes,
                call.work.raw_stream(),
            ))
        }
    }
}

/// Makes the descriptor of the operation, but for its pointers.
fn describe(problem: &Problem, lowered: &Lowered) -> Result<Operation> {
    let (compute, scalar) = if problem.d.element.is_integer() {
        (Compute::HIPBLAS_COMPUTE_32I, hipDataType::HIP_R_32I)
    } else if problem.tf32 {
        (
            Compute::HIPBLAS_COMPUTE_32F_FAST_TF32,
            hipDataType::HIP_R_32F,
        )
    } else {
        (Compute::HIPBLAS_COMPUTE_32F, hipDataType::HIP_R_32F)
    };
    // SAFETY: on success the call has stored a new descriptor.
    let mut it = unsafe {
        Operation::new(|out| call!(sys::hipblasLtMatmulDescCreate(out, compute, scalar)))
    }?;
    it.set(
        Attribute::HIPBLASLT_MATMUL_DESC_TRANSA,
        operation(lowered.transposed[0]),
    )?;
    it.set(
        Attribute::HIPBLASLT_MATMUL_DESC_TRANSB,
        operation(lowered.transposed[1]),
    )?;
    it.set(Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE, lowered.epilogue)?;
    if let Some(element) = lowered.vector {
        it.set(Attribute::HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, element.raw)?;
    }
    if let Some(aux) = lowered.aux {
        let lead = aux.lead as i64;
        let stride = if aux.count > 1 {
            aux.stride as i64
        } else {
            lead * aux.columns as i64
        };
        it.set(Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, lead)?;
        it.set(
            Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE,
            stride,
        )?;
    }
    let mode = match problem.scales {
        Scales::None | Scales::Scalar => return Ok(it),
        Scales::Outer => ScaleMode::HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
        Scales::Blocks => ScaleMode::HIPBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0,
    };
    it.set(Attribute::HIPBLASLT_MATMUL_DESC_A_SCALE_MODE, mode)?;
    it.set(Attribute::HIPBLASLT_MATMUL_DESC_B_SCALE_MODE, mode)?;
    Ok(it)
}
