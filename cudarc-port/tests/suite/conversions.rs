//! Moving between the port's types and the safe crates'.

use cudarc::cublas::CudaBlas;
use cudarc::curand::CudaRng;
use cudarc::driver::{CudaEvent, CudaGraph, CudaModule, CudaStream, PushKernelArg};
use hip::kernel::{Module, Out};
use hip::{Buffer, ErrorKind, ManagedBuffer, PinnedBuffer};
use testkit::{Outcome, assert_error};

use crate::{block, kernel, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        buffers_keep_their_pending_work,
        views,
        host_memory,
        kernels,
        events_and_graphs,
        library_handles,
        isolated(a_lent_handle_is_busy)
    ]
}

fn buffers_keep_their_pending_work() -> Outcome {
    let (ported, own) = (stream()?, hip::Device::new(0)?.new_stream()?);
    let buffer = own.full(3, 7u32)?;
    let address = buffer.as_raw();
    let mut slice = ported.slice_from_hip(buffer);
    ported.memset_zeros(&mut slice.slice_mut(..1))?;
    let buffer = Buffer::from(slice);
    assert_eq!(
        (own.download(&buffer)?, buffer.as_raw()),
        (vec![0, 7, 7], address)
    );
    assert_eq!(CudaStream::from_hip(&own)?.as_hip(), &own);
    Ok(())
}

fn views() -> Outcome {
    let ported = stream()?;
    let own = ported.as_hip();
    let (mut slice, mut buffer) = (ported.alloc_zeros::<i16>(4)?, own.upload(&[1i16, 2])?);
    own.fill(slice.slice_mut(2..), 9)?;
    ported.memcpy_dtod(&ported.view_from_hip(&buffer), &mut slice)?;
    assert_eq!(own.download(&slice)?, [1, 2, 9, 9]);
    ported.memcpy_dtod(
        &slice.slice(1..3),
        &mut ported.view_mut_from_hip(&mut buffer),
    )?;
    assert_eq!(own.download(&buffer)?, [2, 9]);
    Ok(())
}

fn host_memory() -> Outcome {
    let stream = stream()?;
    let (device, slice) = (stream.context().as_hip(), stream.clone_htod(&[5u8])?);
    let mut pinned = stream
        .context()
        .pinned_from_hip(PinnedBuffer::from_slice(&device, &[1u8, 2])?);
    let mut unified = stream.unified_from_hip(ManagedBuffer::from_slice(&device, &[3u8, 4])?);
    stream.memcpy_dtoh(&slice, &mut pinned)?;
    stream.memcpy_dtod(&slice, &mut unified)?;
    assert_eq!(*PinnedBuffer::from(pinned).read()?, [5, 2]);
    assert_eq!(*ManagedBuffer::from(unified).read()?, [5, 4]);
    Ok(())
}

fn kernels() -> Outcome {
    let stream = stream()?;
    let device = stream.context().as_hip();
    let code = kernel("", "int", "data[t] += 1;")?.code_for(&device)?;
    // SAFETY: the code is what the compiler made.
    let module = CudaModule::from_hip(unsafe { Module::load(&device, &code) }?);
    let (ported, typed) = (
        module.load_function("kernel")?,
        module.as_hip().function::<(Out<i32>,)>("kernel")?,
    );
    let mut slice = stream.clone_htod(&[1])?;
    // SAFETY: the kernel updates 1 element.
    unsafe {
        stream
            .launch_builder(&ported)
            .arg(&mut slice)
            .launch(block(1))?;
        let config = hip::kernel::LaunchConfig::new(1, 1);
        typed.launch(stream.as_hip(), config, (hip::SliceMut::from(&mut slice),))?;
    }
    assert_eq!(stream.clone_dtoh(&slice)?, [3]);
    Ok(())
}

fn events_and_graphs() -> Outcome {
    let stream = stream()?;
    let mut slice = stream.clone_htod(&[1u32])?;
    let start = CudaEvent::from_hip(stream.as_hip().record()?)?;
    let graph = stream
        .as_hip()
        .capture(|| Ok(stream.memset_zeros(&mut slice)?))?;
    CudaGraph::from_hip(graph, &stream).launch()?;
    assert_eq!(stream.clone_dtoh(&slice)?, [0]);
    let end = stream.record_event(None)?;
    assert!(start.elapsed_ms(&end)? > 0.0 && end.elapsed_ms(&start)? < 0.0);
    assert!(end.to_hip().expect("it was recorded").is_done()?);
    Ok(())
}

fn library_handles() -> Outcome {
    let stream = stream()?;
    let blas = CudaBlas::from_rocblas(rocblas::Blas::new(stream.as_hip())?)?;
    let mut slice = stream.clone_htod(&[1.0f32, -2.0])?;
    assert_eq!(
        blas.with_rocblas(|blas| blas.asum::<f32>(hip::VectorView::from(&slice)))?,
        3.0
    );

    let ported = CudaRng::from_rocrand(rocrand::Generator::new(stream.as_hip(), 4)?)?;
    ported.fill_with_uniform(&mut slice)?;
    let first = stream.clone_dtoh(&slice)?;
    CudaRng::new(4, stream.clone())?
        .with_rocrand(|generator| generator.uniform::<f32>(&mut slice))?;
    assert!(first[0] != 1.0 && first == stream.clone_dtoh(&slice)?);
    Ok(())
}

fn a_lent_handle_is_busy() -> Outcome {
    let stream = stream()?;
    let (blas, rng) = (
        CudaBlas::new(stream.clone())?,
        CudaRng::new(4, stream.clone())?,
    );
    let mut slice = stream.clone_htod(&[2.0f32])?;
    let nested = blas.with_rocblas(|_| {
        assert!(blas.get_pointer_mode().is_err());
        blas.with_rocblas(|_| hip::Result::Ok(()))
    });
    assert_error(nested, ErrorKind::Busy, &["rocBLAS handle"]);
    let nested = rng.with_rocrand(|_| {
        assert!(rng.fill_with_uniform(&mut slice).is_err());
        rng.with_rocrand(|_| hip::Result::Ok(()))
    });
    assert_error(nested, ErrorKind::Busy, &["generator"]);
    assert_eq!(stream.clone_dtoh(&slice)?, [2.0]);
    Ok(rng.fill_with_uniform(&mut slice)?)
}
