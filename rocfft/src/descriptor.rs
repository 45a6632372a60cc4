//! rocFFT's objects: making a plan, and executing it.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use hip::interop::{Borrow, Lock, Object, Resource, Submission, Type, output};
use hip::{Buffer, Element, ErrorKind, Result, Stream, Strided, TensorViewMut, call};

use crate::defects::hermitian::Symmetry;
use crate::defects::{Table, Tables};
use crate::element::Planes;
use crate::element::sealed::Kind;
use crate::geometry::{Direction, Placement, Request};
use crate::handle::set_up;
use crate::sys::{
    self, rocfft_array_type, rocfft_precision, rocfft_result_placement, rocfft_transform_type,
};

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

    fn describe(&self) -> Result<Object<sys::rocfft_plan_description_t>> {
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
            let create = |out| call!(sys::rocfft_plan_description_create(out));
            let description = Object::new(create, &sys::rocfft_plan_description_destroy)?;
            let raw = description.as_raw();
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

    fn create_plan(&self) -> Result<Object<sys::rocfft_plan_t>> {
        let (description, lengths) = (self.describe()?, &self.geometry.lengths);
        let placement = match self.placement {
            Placement::InPlace => rocfft_result_placement::rocfft_placement_inplace,
            Placement::OutOfPlace => rocfft_result_placement::rocfft_placement_notinplace,
        };
        let precision = match self.precision {
            Type::F16 => rocfft_precision::rocfft_precision_half,
            Type::F32 => rocfft_precision::rocfft_precision_single,
            _ => rocfft_precision::rocfft_precision_double,
        };
        // SAFETY: the lengths come with their number, and the description is alive. `out` starts
        // as null, and a failure can leave a half-made plan there, which is ours to destroy.
        let create = |out| unsafe {
            call!(sys::rocfft_plan_create(
                out,
                placement,
                self.transform_type(),
                precision,
                lengths.len(),
                lengths.as_ptr(),
                self.geometry.batch,
                description.as_raw(),
            ))
            .inspect_err(|_| {
                if !(*out).is_null() {
                    drop(Object::from_raw(*out, &sys::rocfft_plan_destroy));
                }
            })
        };
        // rocFFT has no status for a lack of memory. Its general failure is taken for one, so
        // that `Object::new` releases the cache and tries again, and is then reported as it was.
        let (general, memory) = (ErrorKind::Vendor, ErrorKind::OutOfMemory);
        let create = |out| create(out).map_err(change_kind(general, memory));
        // SAFETY: the two functions are a pair.
        unsafe { Object::new(create, &sys::rocfft_plan_destroy) }
            .map_err(change_kind(memory, general))
    }

    fn create(&self, live: &mut Tables) -> Result<Objects> {
        set_up()?;
        Ok(Objects {
            plan: self.create_plan()?,
            // SAFETY: the two functions are a pair.
            info: unsafe {
                let create = |out| call!(sys::rocfft_execution_info_create(out));
                Object::new(create, &sys::rocfft_execution_info_destroy)
            }?,
            _tables: live.claim(self),
        })
    }
}

fn change_kind(from: ErrorKind, to: ErrorKind) -> impl Fn(hip::Error) -> hip::Error {
    move |error| match error.kind() == from {
        true => error.with_kind(to),
        false => error,
    }
}

struct Objects {
    plan: Object<sys::rocfft_plan_t>,
    info: Object<sys::rocfft_execution_info_t>,
    /// Dropped after the plan.
    _tables: Arc<[Table]>,
}

/// A plan of rocFFT's, with its workspace and its stream.
pub(crate) struct Executor {
    objects: Resource<Objects>,
    /// rocFFT remembers its address. Its lock also keeps `objects` to one thread at a time.
    workspace: Lock<Buffer<u8>>,
    pub(crate) workspace_bytes: usize,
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
        let (plan, info) = (objects.plan.as_raw(), objects.info.as_raw());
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
            workspace: Lock::new("the FFT plan", workspace),
            workspace_bytes: bytes,
            stream: stream.clone(),
        })
    }

    pub(crate) fn as_raw(&self) -> sys::rocfft_plan {
        self.objects.plan.as_raw()
    }

    /// Queues the transform.
    ///
    /// # Safety
    /// The operands have the formats and layouts that were planned for, and are not empty. The
    /// input is a mutable view, unless the plan [`keeps_input`](Self::keeps_input).
    pub(crate) unsafe fn run<I: Element, O: Element, const N: usize>(
        &self,
        mut input: Planes<Strided<I, impl Borrow, N>>,
        mut output: Planes<TensorViewMut<'_, O, N>>,
    ) -> Result<()> {
        let mut workspace = self.workspace.lock()?;
        let mut work = self.stream.submit()?;
        work.uses(&self.objects)?;
        work.write(&mut *workspace)?;
        let mut input = declare(&mut work, &mut input)?;
        let mut output = declare(&mut work, &mut output)?;
        if let Some(symmetry) = &self.symmetry {
            // SAFETY: a plan with that step does not keep its input, so the spectrum is a mutable
            // view, which has been declared as written.
            unsafe { symmetry.impose(&mut work, input) }?;
        }
        let (plan, info) = (self.as_raw(), self.objects.info.as_raw());
        // SAFETY: the caller's promise. All that the work touches has been declared, and the lock
        // of the workspace keeps other threads from the plan.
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

/// Declares an operand's arrays, and gives their addresses as rocFFT takes them.
fn declare<'a, T: Element, B: Borrow, const N: usize>(
    work: &mut Submission<'a>,
    planes: &'a mut Planes<Strided<T, B, N>>,
) -> Result<[*mut c_void; 2]> {
    let mut pointers = [ptr::null_mut(); 2];
    for (pointer, plane) in pointers.iter_mut().zip(planes.iter_mut().flatten()) {
        *pointer = B::declare(plane, work)?.cast_mut().cast();
    }
    Ok(pointers)
}
