//! Calls that would wait for their own thread, in every library.

use std::cell::RefCell;
use std::sync::{Arc, Barrier};

use rocm::ErrorKind::{self, Busy};
use rocm::hip::{Capture, Device, Stream, Tensor, TensorViewMut};
use rocm::miopen::{Convolution, Dnn, Pooling, PoolingMode, Search};
use rocm::rocblas::Blas;
use rocm::rocsparse::Sparse;
use testkit::{Outcome, Test, assert_error, skip};

use crate::stops;

pub(crate) fn tests() -> Vec<Test> {
    let behind = |&(name, stop): &(&str, stops::Stop)| {
        let name = format!("hangs::{name}_behind_a_callback");
        Test::new(name, move || behind_a_callback(stop)).isolated()
    };
    let mut tests = testkit::tests![
        isolated(a_handle_is_busy_inside_its_raw_call),
        isolated(a_handle_made_behind_a_callback_is_captured_after_it),
        isolated(a_search_of_miopen_returns_behind_a_callback),
        isolated(a_conversion_cannot_start_a_capture_under_miopen),
    ];
    tests.extend(stops::ALL.iter().map(behind));
    tests
}

fn stream() -> rocm::Result<Stream> {
    Device::best()?.new_stream()
}

/// Runs `work` while a callback on another stream waits for it to end.
fn while_blocked<R>(work: impl FnOnce() -> R) -> rocm::Result<R> {
    let (other, meeting) = (stream()?, Arc::new(Barrier::new(2)));
    let callbacks_side = Arc::clone(&meeting);
    std::thread::scope(|scope| {
        // On a thread of its own, since some settings of HIP make the host wait for a callback.
        let queueing = scope.spawn(|| {
            other.enqueue_callback(move || {
                callbacks_side.wait();
                callbacks_side.wait();
            })?;
            other.synchronize()
        });
        meeting.wait();
        let result = work();
        meeting.wait();
        queueing.join().unwrap().map(|()| result)
    })
}

/// One of the tour's jobs, from making its handle to dropping it.
fn behind_a_callback(stop: stops::Stop) -> Outcome {
    let stream = stream()?;
    let Err(error) = while_blocked(|| stop(&stream))? else {
        return Ok(());
    };
    match error.downcast_ref().map(rocm::Error::kind) {
        Some(ErrorKind::Unsupported | ErrorKind::MissingKernels) => skip(error),
        _ => Err(error.to_string().into()),
    }
}

fn a_handle_is_busy_inside_its_raw_call() -> Outcome {
    let stream = stream()?;
    let (blas, sparse) = (Blas::new(&stream)?, Sparse::new(&stream)?);
    let mut x = stream.upload(&[1.0f32, -2.0])?;
    let mut attempts = || {
        assert_error(blas.asum::<f32>(&x), Busy, &[]);
        assert_error(sparse.version(), Busy, &[]);
        assert_error(
            stream.fill(&mut x, 0.0),
            Busy,
            &["this thread", "the stream"],
        );
        Ok(())
    };
    blas.with_raw(0, |_, _| attempts())?;
    sparse.with_raw(|_, _| attempts())?;
    assert_eq!(blas.asum::<f32>(&x)?, 3.0);
    Ok(sparse.version().map(drop)?)
}

fn a_handle_made_behind_a_callback_is_captured_after_it() -> Outcome {
    let stream = stream()?;
    let mut x = stream.upload(&[1.0f32, -2.0])?;
    let blas = while_blocked(|| Blas::new(&stream))??;
    // A graph cannot own the workspace that rocBLAS made.
    let refused = stream.capture(|| blas.scal(2.0f32, &mut x));
    assert_error(refused, Busy, &["callback", "call any routine"]);

    blas.scal(2.0f32, &mut x)?;
    stream
        .capture(|| blas.scal(2.0f32, &mut x))?
        .replay(&stream)?;
    assert_eq!(stream.download(&x)?, [4.0, -8.0]);
    Ok(())
}

fn a_search_of_miopen_returns_behind_a_callback() -> Outcome {
    let stream = stream()?;
    let dnn = Dnn::new(&stream)?;
    let x = Tensor::from_slice(&stream, [1, 1, 2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
    let mut y = Tensor::from_slice(&stream, [1; 4], &[-1.0f32])?;
    let convolution = Convolution::new(x.shape(), x.shape()).search(Search::Find);
    while_blocked(|| convolution.forward(&dnn))??.run(&x, &x, &mut y)?;
    assert_eq!(stream.download(&y)?, [30.0]);
    Ok(())
}

fn a_conversion_cannot_start_a_capture_under_miopen() -> Outcome {
    struct Sly<'a>(
        &'a mut Tensor<f32, 4>,
        &'a Stream,
        &'a RefCell<Option<Capture>>,
    );

    impl<'a> From<Sly<'a>> for TensorViewMut<'a, f32, 4> {
        fn from(Sly(tensor, stream, capture): Sly<'a>) -> Self {
            capture.replace(Capture::begin(stream).ok());
            tensor.into()
        }
    }

    let (stream, capture) = (stream()?, RefCell::new(None));
    let dnn = Dnn::new(&stream)?;
    let x = Tensor::from_slice(&stream, [1, 1, 2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
    let mut y = Tensor::from_slice(&stream, [1; 4], &[-1.0f32])?;
    let pooling = Pooling::new(PoolingMode::Max, [2, 2]);
    let pooled = dnn.pool(pooling, &x, Sly(&mut y, &stream, &capture));
    assert_error(pooled, ErrorKind::Capture, &["pool"]);
    assert_eq!(
        capture
            .take()
            .ok_or("no capture began")?
            .end()?
            .node_count()?,
        0
    );
    assert_eq!(stream.download(&y)?, [-1.0]);
    Ok(())
}
