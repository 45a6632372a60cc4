//! rocFFT's objects.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use hip::interop::{Handle, Resource, Submission, output};
use hip::{Buffer, Device, Element, Result, Stream, TensorView, TensorViewMut, call};

use crate::defects::{Table, Tables};
use crate::format::Planes;
use crate::format::sealed::Kind;
use crate::geometry::Geometry;
use crate::hermitian::Symmetry;
use crate::sys::{self, rocfft_array_type, rocfft_result_placement, rocfft_transform_type};

/// rocFFT's major, minor and patch version.
///
/// # Errors
/// If rocFFT cannot be loaded.
#[doc(alias = "rocfft_get_version_string")]
pub fn version() -> Result<(u32, u32, u32)> {
    let mut text = [0u8; 256];
    // SAFETY: the buffer is longer than it is said to be.
    unsafe {
        call!(sys::rocfft_get_version_string(
            text.as_mut_ptr().cast(),
            text.len() - 1
        ))
    }?;
    hip::interop::parse_version(&text)
}

/// Sets rocFFT up once. It is never cleaned up, which would break other users in the process.
fn set_up() -> Result<()> {
    static DONE: Mutex<bool> = Mutex::new(false);
    let mut done = DONE.lock().unwrap_or_else(PoisonError::into_inner);
    if !*done {
        // SAFETY: it takes no arguments.
        unsafe { call!(sys::rocfft_setup()) }?;
        *done = true;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Inverse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    InPlace,
    Apart,
}

/// All that rocFFT needs to know for a plan.
#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) device: Device,
    pub(crate) direction: Direction,
    pub(crate) placement: Placement,
    pub(crate) precision: sys::rocfft_precision,
    pub(crate) signal: Kind,
    pub(crate) spectrum: Kind,
    pub(crate) factor: f64,
    pub(crate) geometry: Geometry,
}

impl Request {
    fn array_type(&self, kind: Kind) -> rocfft_array_type {
        use rocfft_array_type as Type;
        match (kind, self.signal) {
            (Kind::Real, _) => Type::rocfft_array_type_real,
            (Kind::Interleaved, Kind::Real) => Type::rocfft_array_type_hermitian_interleaved,
            (Kind::Planar, Kind::Real) => Type::rocfft_array_type_hermitian_planar,
            (Kind::Interleaved, _) => Type::rocfft_array_type_complex_interleaved,
            (Kind::Planar, _) => Type::rocfft_array_type_complex_planar,
        }
    }

    fn transform_type(&self) -> rocfft_transform_type {
        use rocfft_transform_type as Type;
        match (self.direction, self.signal) {
            (Direction::Forward, Kind::Real) => Type::rocfft_transform_type_real_forward,
            (Direction::Inverse, Kind::Real) => Type::rocfft_transform_type_real_inverse,
            (Direction::Forward, _) => Type::rocfft_transform_type_complex_forward,
            (Direction::Inverse, _) => Type::rocfft_transform_type_complex_inverse,
        }
    }

    fn describe(&self) -> Result<Owned<sys::rocfft_plan_description_t>> {
        let mut ends = [
            (self.signal, &self.geometry.signal),
            (self.spectrum, &self.geometry.spectrum),
        ];
        if self.direction == Direction::Inverse {
            ends.reverse();
        }
        let [(from_kind, from), (to_kind, to)] = ends;
        // SAFETY: the description is alive, and each list of strides comes with its length.
        unsafe {
            let raw = output(|out| call!(sys::rocfft_plan_description_create(out)))?;
            let description = Owned(Handle::new(raw), &sys::rocfft_plan_description_destroy);
            call!(sys::rocfft_plan_description_set_data_layout(
                raw,
                self.array_type(from_kind),
                self.array_type(to_kind),
                ptr::null(),
                ptr::null(),
                from.strides.len(),
                from.strides.as_ptr(),
                from.distance,
                to.strides.len(),
                to.strides.as_ptr(),
                to.distance,
            ))?;
            call!(sys::rocfft_plan_description_set_scale_factor(
                raw,
                self.factor
            ))?;
            Ok(description)
        }
    }

    fn create(&self, live: &mut Tables) -> Result<Objects> {
        set_up()?;
        let description = self.describe()?;
        let placement = match self.placement {
            Placement::InPlace => rocfft_result_placement::rocfft_placement_inplace,
            Placement::Apart => rocfft_result_placement::rocfft_placement_notinplace,
        };
        // A failure can leave a half-made plan here, which is ours to destroy.
        let mut raw = ptr::null_mut();
        // SAFETY: the lengths come with their number, and the description is alive.
        let created = unsafe {
            call!(sys::rocfft_plan_create(
                &mut raw,
                placement,
                self.transform_type(),
                self.precision,
                self.geometry.lengths.len(),
                self.geometry.lengths.as_ptr(),
                self.geometry.batch,
                description.0.get(),
            ))
        };
        let plan = Owned(Handle::new(raw), &sys::rocfft_plan_destroy);
        created?;
        // SAFETY: on success the call has written its one output.
        let info = unsafe { output(|out| call!(sys::rocfft_execution_info_create(out))) }?;
        let info = Owned(Handle::new(info), &sys::rocfft_execution_info_destroy);
        Ok(Objects {
            plan,
            info,
            _tables: live.claim(self),
        })
    }
}

type Destroy<T> = rocm_core::Function<unsafe extern "C" fn(*mut T) -> sys::rocfft_status>;

/// An object of rocFFT's, or null, and its destructor.
#[derive(Debug)]
struct Owned<T: 'static>(Handle<T>, &'static Destroy<T>);

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if let (false, Ok(destroy)) = (self.0.get().is_null(), self.1.get()) {
            // SAFETY: this is the only owner, and a `Resource` waits for queued work.
            let _ = hip::interop::check(unsafe { destroy(self.0.get()) }, self.1);
        }
    }
}

#[derive(Debug)]
struct Objects {
    plan: Owned<sys::rocfft_plan_t>,
    info: Owned<sys::rocfft_execution_info_t>,
    /// Dropped after the plan.
    _tables: Arc<[Table]>,
}

/// A vendor plan with its work buffer and stream. The `RefCell` keeps it to one thread at a time.
#[derive(Debug)]
pub(crate) struct Executor {
    objects: Resource<Objects>,
    workspace: RefCell<Buffer<u8>>,
    symmetry: Option<Symmetry>,
    pub(crate) stream: Stream,
    /// Whether the library promises not to write to the input.
    pub(crate) keeps_input: bool,
}

impl Executor {
    /// Plans what `request` asks for, given the tables of the other plans.
    pub(crate) fn new(
        stream: &Stream,
        request: impl FnOnce(&Tables) -> Result<Request>,
    ) -> Result<Self> {
        // Its lock also keeps planning, which can crash on several threads, to one at a time.
        static LIVE: Mutex<Tables> = Mutex::new(Tables::new());
        let mut planned = None;
        let objects = Resource::create(&stream.device(), "planning", || {
            let mut live = LIVE.lock().unwrap_or_else(PoisonError::into_inner);
            planned.insert(request(&live)?).create(&mut live)
        })?;
        let symmetry = planned.as_ref().map_or(Ok(None), Symmetry::of)?;
        let (plan, info) = (objects.plan.0.get(), objects.info.0.get());
        // SAFETY: the plan is alive, and on success the call has written its one output.
        let bytes =
            unsafe { output(|out| call!(sys::rocfft_plan_get_work_buffer_size(plan, out))) }?;
        // SAFETY: only rocFFT uses it, which writes before it reads.
        let workspace = unsafe { stream.uninit::<u8>(bytes) }?;
        if bytes > 0 {
            let start = workspace.as_raw().cast();
            // SAFETY: the buffer has that size, and every execution declares it.
            unsafe {
                call!(sys::rocfft_execution_info_set_work_buffer(
                    info, start, bytes
                ))
            }?;
        }
        let promise = sys::rocm_rs_fft_plan_keeps_input.get();
        Ok(Self {
            keeps_input: symmetry.is_none()
                // SAFETY: the plan is alive.
                && promise.is_ok_and(|keeps_input| unsafe { keeps_input(plan) }),
            symmetry,
            objects,
            workspace: RefCell::new(workspace),
            stream: stream.clone(),
        })
    }

    pub(crate) fn as_raw(&self) -> sys::rocfft_plan {
        self.objects.plan.0.get()
    }

    pub(crate) fn workspace_bytes(&self) -> usize {
        self.workspace.borrow().len()
    }

    /// Queues the transform. rocFFT may write to both operands.
    ///
    /// # Safety
    /// The operands have the formats and layouts that were planned for, and are not empty.
    pub(crate) unsafe fn run<I: Element, O: Element, const N: usize>(
        &self,
        input: Planes<TensorViewMut<'_, I, N>>,
        output: Planes<TensorViewMut<'_, O, N>>,
    ) -> Result<()> {
        let mut work = self.stream.submit()?;
        let input = declare(input, |plane| work.write(plane))?;
        // SAFETY: the caller's promise.
        unsafe { self.finish(work, input, output) }
    }

    /// Queues the transform of an input that is only read.
    ///
    /// # Safety
    /// As for [`Self::run`], and the plan [`keeps_input`](Self::keeps_input).
    pub(crate) unsafe fn run_reading<I: Element, O: Element, const N: usize>(
        &self,
        input: Planes<TensorView<'_, I, N>>,
        output: Planes<TensorViewMut<'_, O, N>>,
    ) -> Result<()> {
        let mut work = self.stream.submit()?;
        let input = declare(input, |plane| Ok(work.read(plane)?.cast_mut()))?;
        // SAFETY: the caller's promise.
        unsafe { self.finish(work, input, output) }
    }

    /// # Safety
    /// As for [`Self::run`], and `input` is declared to `work` for what the plan does to it.
    unsafe fn finish<O: Element, const N: usize>(
        &self,
        work: Submission<'_>,
        mut input: [*mut c_void; 2],
        output: Planes<TensorViewMut<'_, O, N>>,
    ) -> Result<()> {
        let mut workspace = self.workspace.borrow_mut();
        // Moved, so that it ends before the workspace's borrow does.
        let mut work = work;
        work.uses(&self.objects)?;
        work.write(&mut *workspace)?;
        let mut output = declare(output, |plane| work.write(plane))?;
        if let Some(symmetry) = &self.symmetry {
            // SAFETY: a plan with that step does not keep its input, so the caller has declared
            // the spectrum as written.
            unsafe { symmetry.impose(&mut work, input) }?;
        }
        let (plan, info) = (self.as_raw(), self.objects.info.0.get());
        // SAFETY: the caller's promise. All that the work touches has been declared, and no other
        // thread has the plan.
        unsafe {
            call!(sys::rocfft_execution_info_set_stream(
                info,
                work.raw_stream().cast()
            ))?;
            call!(sys::rocfft_execute(
                plan,
                input.as_mut_ptr(),
                output.as_mut_ptr(),
                info
            ))
        }
    }
}

fn declare<V, T>(
    planes: Planes<V>,
    mut address: impl FnMut(V) -> Result<*mut T>,
) -> Result<[*mut c_void; 2]> {
    let mut pointers = [ptr::null_mut(); 2];
    for (pointer, plane) in pointers.iter_mut().zip(planes.into_iter().flatten()) {
        *pointer = address(plane)?.cast();
    }
    Ok(pointers)
}
