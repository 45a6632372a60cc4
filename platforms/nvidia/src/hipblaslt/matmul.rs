//! The heuristics and the product.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::{PoisonError, RwLock};

use hipblaslt_sys::*;
use rocm_core::Export;

use super::cublaslt::*;
use super::descriptor::{Layout, Operation, Preference};
use super::{INVALID, Outcome, UNSUPPORTED, put};

/// What algorithms may assume of addresses. hipBLASLt's assume nothing, so for operands that are
/// less aligned another one is chosen at each call.
const ALIGNMENT: usize = 16;

/// Every algorithm that has been offered. hipBLASLt's type has room for an index alone.
static ALGORITHMS: RwLock<Vec<Algorithm>> = RwLock::new(Vec::new());

pub(super) fn exports() -> Vec<Export> {
    entries!(hipblaslt_sys: hipblasLtMatmulAlgoGetHeuristic, hipblasLtMatmul)
}

fn remember(algorithm: Algorithm) -> [u8; 16] {
    let mut known = ALGORITHMS.write().unwrap_or_else(PoisonError::into_inner);
    let index = known
        .iter()
        .position(|it| *it == algorithm)
        .unwrap_or_else(|| {
            known.push(algorithm);
            known.len() - 1
        });
    (index as u128).to_ne_bytes()
}

fn recall(data: [u8; 16]) -> Option<Algorithm> {
    let known = ALGORITHMS.read().unwrap_or_else(PoisonError::into_inner);
    known
        .get(usize::try_from(u128::from_ne_bytes(data)).ok()?)
        .copied()
}

/// A problem in cuBLASLt's objects.
struct Problem<'a> {
    handle: Object,
    operation: &'a Operation,
    layouts: [Object; 4],
    /// Whether C is FP8, which cuBLASLt cannot read.
    lacks_c: bool,
}

impl Problem<'_> {
    /// # Safety
    /// Each is null or live.
    unsafe fn new(
        handle: Object,
        operation: hipblasLtMatmulDesc_t,
        layouts: [hipblasLtMatrixLayout_t; 4],
    ) -> Outcome<Self> {
        // SAFETY: the caller's promise.
        let operation = unsafe { operation.cast::<Operation>().as_ref() }.ok_or(INVALID)?;
        // SAFETY: the caller's promise.
        let [a, b, c, d] = layouts.map(|it| unsafe { Layout::get(it) });
        let lacks_c = !c?.widened.is_null();
        let c = if lacks_c { c?.widened } else { c?.own };
        Ok(Self {
            handle,
            operation,
            layouts: [a?.own, b?.own, c, d?.own],
            lacks_c,
        })
    }

    /// Fills the front of `results`, for operands at `addresses`, and gives how many it found.
    fn search(
        &self,
        workspace: u64,
        addresses: [usize; 4],
        results: &mut [Found],
    ) -> Outcome<usize> {
        /// Partial sums stay in the compute type, as in hipBLASLt.
        const IN_COMPUTE_TYPE: u32 = 2;

        let (mut wish, mut found, [a, b, c, d]) = (null_mut(), 0, self.layouts);
        // SAFETY: the problem's objects are live, and `results` has room for its length.
        unsafe {
            cublasLtMatmulPreferenceCreate(&raw mut wish).check()?;
            let mut search = || {
                let setter = cublasLtMatmulPreferenceSetAttribute;
                set(setter, wish, 1, workspace)?;
                set(setter, wish, 3, IN_COMPUTE_TYPE)?;
                for (attribute, address) in (5..).zip(addresses) {
                    set(
                        setter,
                        wish,
                        attribute,
                        1u32 << (address | ALIGNMENT).trailing_zeros(),
                    )?;
                }
                cublasLtMatmulAlgoGetHeuristic(
                    self.handle,
                    self.operation.own,
                    a,
                    b,
                    c,
                    d,
                    wish,
                    results.len() as c_int,
                    results.as_mut_ptr(),
                    &raw mut found,
                )
                .check()
            };
            search().and(cublasLtMatmulPreferenceDestroy(wish).check())?;
        }
        Ok(found as usize)
    }
}

unsafe fn hipblasLtMatmulAlgoGetHeuristic(
    handle: hipblasLtHandle_t,
    operation: hipblasLtMatmulDesc_t,
    a: hipblasLtMatrixLayout_t,
    b: hipblasLtMatrixLayout_t,
    c: hipblasLtMatrixLayout_t,
    d: hipblasLtMatrixLayout_t,
    preference: hipblasLtMatmulPreference_t,
    wanted: c_int,
    results: *mut hipblasLtMatmulHeuristicResult_t,
    count: *mut c_int,
) -> Outcome {
    // SAFETY: the objects are live, and there is room for `wanted` results and the count.
    unsafe {
        let limit = preference
            .cast::<Preference>()
            .as_ref()
            .ok_or(INVALID)?
            .workspace;
        let mut found = vec![Found::default(); usize::try_from(wanted).or(Err(INVALID))?];
        let len =
            Problem::new(handle, operation, [a, b, c, d])?.search(limit, [0; 4], &mut found)?;
        for (index, it) in found.iter().take(len).enumerate() {
            let result = hipblasLtMatmulHeuristicResult_t {
                algo: hipblasLtMatmulAlgo_t {
                    data: remember(it.algorithm),
                    max_workspace_bytes: limit as usize,
                },
                workspaceSize: it.workspace,
                state: it.state.check().err().unwrap_or_default(),
                wavesCount: it.waves,
                reserved: [0; 4],
            };
            put(results.wrapping_add(index), result)?;
        }
        put(count, len as c_int)
    }
}

unsafe fn hipblasLtMatmul(
    handle: hipblasLtHandle_t,
    operation: hipblasLtMatmulDesc_t,
    alpha: *const c_void,
    a: *const c_void,
    of_a: hipblasLtMatrixLayout_t,
    b: *const c_void,
    of_b: hipblasLtMatrixLayout_t,
    beta: *const c_void,
    mut c: *const c_void,
    of_c: hipblasLtMatrixLayout_t,
    d: *mut c_void,
    of_d: hipblasLtMatrixLayout_t,
    algorithm: *const hipblasLtMatmulAlgo_t,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: hipStream_t,
) -> Outcome {
    // SAFETY: the objects are live, the scalars are on the host, and the contract is the same.
    unsafe {
        let problem = Problem::new(handle, operation, [of_a, of_b, of_c, of_d])?;
        if problem.lacks_c {
            if beta.cast::<f32>().as_ref() != Some(&0.0) {
                return Err(UNSUPPORTED);
            }
            c = null();
        }
        let addresses = [a, b, c, d].map(|it| it.addr());
        let [bias, aux] = [3, 10].map(|attribute| problem.operation.addresses[attribute]);
        let is_aligned = addresses
            .iter()
            .chain([&bias, &aux])
            .all(|it| it.is_multiple_of(ALIGNMENT));
        let algorithm = match algorithm.as_ref() {
            Some(algorithm) if is_aligned => recall(algorithm.data).ok_or(INVALID)?,
            _ => {
                let mut best = [Found::default()];
                match problem.search(workspace_bytes as u64, addresses, &mut best)? {
                    0 => return Err(UNSUPPORTED),
                    _ => best[0].algorithm,
                }
            }
        };
        let [of_a, of_b, of_c, of_d] = problem.layouts;
        cublasLtMatmul(
            handle,
            problem.operation.own,
            alpha,
            a,
            of_a,
            b,
            of_b,
            beta,
            c,
            of_c,
            d,
            of_d,
            &raw const algorithm,
            workspace,
            workspace_bytes,
            stream,
        )
        .check()
    }
}
