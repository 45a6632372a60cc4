//! What the plans of rocSPARSE's routines share.

use std::ffi::c_void;
use std::fmt;

use hip::interop::{Lock, Resource};
use hip::{Buffer, Result};

use crate::format::Format;
use crate::handle::{Call, scratch};
use crate::{Index, Sparse, SparseMatrix, Structure, Value, sys};

/// The structure that a plan has analysed, rocSPARSE's objects `O`, and the plan's own state `S`.
pub(super) struct Analysis<F, I, O, S = ()> {
    routine: &'static str,
    pub sparse: Sparse,
    pub structure: Structure<F, I>,
    objects: Resource<O>,
    /// The workspace, in which rocSPARSE may keep results of the analysis, and the state.
    memory: Lock<(Buffer<u8>, S)>,
}

/// The arguments that a plan gives to one run. The handle's lock keeps the objects to that run.
pub(super) struct Run<'a, O> {
    pub call: Call<'a>,
    pub objects: &'a O,
    pub workspace: *mut c_void,
    pub bytes: usize,
}

impl<F: Format, I: Index, O: Send + Sync + 'static, S> Analysis<F, I, O, S> {
    /// `analyse` gives rocSPARSE's objects, the workspace for runs, and the state.
    pub(super) fn new(
        routine: &'static str,
        sparse: &Sparse,
        structure: &Structure<F, I>,
        analyse: impl Fn() -> Result<(O, (Buffer<u8>, S))>,
    ) -> Result<Self> {
        let what = format_args!("planning {routine} for a {structure}");
        let (objects, memory) = sparse.create(what, analyse)?;
        Ok(Self {
            routine,
            sparse: sparse.clone(),
            structure: structure.clone(),
            objects,
            memory: Lock::new("the rocSPARSE plan", memory),
        })
    }

    /// Gives `work` the workspace and the state, if `found` is the analysed structure.
    #[inline]
    pub(super) fn lock<R>(
        &self,
        found: &Structure<F, I>,
        work: impl FnOnce(&mut Buffer<u8>, &mut S) -> Result<R>,
    ) -> Result<R> {
        let attempt = || {
            self.structure.require(found)?;
            let (workspace, state) = &mut *self.memory.lock()?;
            work(workspace, state)
        };
        attempt().map_err(|error| error.context(format_args!("{} with a {found}", self.routine)))
    }

    /// Makes `calls` in a submission that has the objects, the structure and the `workspace`.
    #[inline]
    pub(super) fn run<'a, R>(
        &'a self,
        workspace: &'a mut Buffer<u8>,
        calls: impl FnOnce(Run<'a, O>) -> Result<R>,
    ) -> Result<R> {
        self.sparse.submit(|mut call| {
            call.work.mutates(&self.objects)?;
            self.structure.declare(&mut call.work)?;
            calls(Run {
                bytes: workspace.len(),
                workspace: scratch(&mut call.work, workspace)?,
                objects: &self.objects,
                call,
            })
        })
    }
}

impl<F: Format, I: Index, O, S> fmt::Debug for Analysis<F, I, O, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for a {}", self.routine, self.structure)
    }
}

impl Sparse {
    /// Takes a routine through the stages that size its workspace and analyse `matrix`. `routine`
    /// is its C function, with all arguments but the handle, the stage and those of the workspace.
    pub(super) fn preprocess<S, F: Format, T: Value, I: Index>(
        &self,
        matrix: &SparseMatrix<F, T, I>,
        [size, analyse]: [S; 2],
        routine: impl Fn(sys::rocsparse_handle, S, *mut usize, *mut c_void) -> Result<()>,
    ) -> Result<Buffer<u8>> {
        let mut bytes = 0;
        self.with_raw(|work, handle| {
            matrix.declare(work)?;
            routine(handle, size, &mut bytes, std::ptr::null_mut())
        })?;
        // These routines can take a null workspace for a question about its size.
        let mut workspace = self.stream().zeros(bytes.max(1))?;
        self.with_raw(|work, handle| {
            matrix.declare(work)?;
            routine(handle, analyse, &mut bytes, scratch(work, &mut workspace)?)
        })?;
        Ok(workspace)
    }
}
