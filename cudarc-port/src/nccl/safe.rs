//! The safe layer. An operand that is too short is an error, and nothing is queued.

use std::ffi::c_char;
use std::marker::PhantomData;
use std::sync::Arc;

use rccl::{Communicator, UniqueId};

use super::queue::{Operation, Result, Routine};
use super::result::NcclError;
pub use super::result::{group_end, group_start};
use super::sys::ncclDataType_t;
use crate::driver::{
    CudaContext, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, Operand, input, output,
};
use crate::status::WithStatus;
use crate::status::size;

/// The name under which ranks meet.
#[derive(Clone, Copy)]
pub struct Id([c_char; UniqueId::LEN]);

impl Id {
    /// Makes a new one.
    pub fn new() -> std::result::Result<Self, NcclError> {
        Ok(Self(UniqueId::new().status()?.as_raw().internal))
    }

    /// The one whose [`internal`](Self::internal) this is.
    pub fn uninit(internal: [c_char; 128]) -> Self {
        Self(internal)
    }

    /// Its bytes, to send to another process.
    pub fn internal(&self) -> &[c_char; 128] {
        &self.0
    }
}

/// Anyone with the bytes can join the communicator, so they are not shown.
impl std::fmt::Debug for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Id").finish_non_exhaustive()
    }
}

/// How the ranks' elements are combined.
#[derive(Clone, Copy, Debug)]
pub enum ReduceOp {
    /// The sum.
    Sum,
    /// The product.
    Prod,
    /// The greatest.
    Max,
    /// The least.
    Min,
    /// The mean.
    Avg,
}

/// An element that RCCL knows. No other type can be one, since a sum may have any bits.
pub trait NcclType: rccl::Number {
    /// Its name in C.
    fn as_nccl_type() -> ncclDataType_t;
}

macro_rules! elements {
    ($($type:ty: $name:ident),*) => {$(
        impl NcclType for $type {
            fn as_nccl_type() -> ncclDataType_t {
                ncclDataType_t::$name
            }
        }
    )*};
}

elements! {
    i8: ncclInt8, u8: ncclUint8, i32: ncclInt32, u32: ncclUint32, i64: ncclInt64, u64: ncclUint64,
    half::f16: ncclFloat16, half::bf16: ncclBfloat16, f32: ncclFloat32, f64: ncclFloat64
}

/// One rank's end of a communicator. An operation that takes over ten minutes fails.
#[derive(Debug)]
pub struct Comm {
    inner: Arc<Communicator>,
    stream: Arc<CudaStream>,
}

impl Comm {
    /// Makes one rank for each stream, in that order.
    pub fn from_devices(
        streams: Vec<Arc<CudaStream>>,
    ) -> std::result::Result<Vec<Self>, NcclError> {
        let queues: Vec<_> = streams
            .iter()
            .map(|stream| stream.as_hip().clone())
            .collect();
        let ranks = Communicator::all(&queues)
            .status()?
            .into_iter()
            .map(Arc::new);
        Ok(ranks
            .zip(streams)
            .map(|(inner, stream)| Self { inner, stream })
            .collect())
    }

    /// Joins the communicator `id`, and waits for the other ranks.
    pub fn from_rank(
        stream: Arc<CudaStream>,
        rank: usize,
        world_size: usize,
        id: Id,
    ) -> std::result::Result<Self, NcclError> {
        let id = UniqueId::from_bytes(id.0.map(|byte| byte.to_ne_bytes()[0]));
        let inner = Arc::new(Communicator::join(stream.as_hip(), &id, rank, world_size).status()?);
        Ok(Self { inner, stream })
    }

    /// Takes over a rank of the `rccl` crate.
    pub fn from_rccl(rank: Communicator) -> hip::Result<Self> {
        Ok(Self {
            stream: CudaStream::from_hip(rank.stream())?,
            inner: Arc::new(rank),
        })
    }

    /// The same rank in the `rccl` crate.
    pub fn as_rccl(&self) -> &Communicator {
        &self.inner
    }

    /// The stream that its operations run on.
    pub fn stream(&self) -> Arc<CudaStream> {
        Arc::clone(&self.stream)
    }

    /// Its context.
    pub fn context(&self) -> &Arc<CudaContext> {
        self.stream.context()
    }

    /// The number of its device.
    pub fn ordinal(&self) -> usize {
        self.context().ordinal()
    }

    /// Its number, from 0.
    pub fn rank(&self) -> usize {
        self.inner.rank()
    }

    /// The number of ranks.
    pub fn world_size(&self) -> usize {
        self.inner.size()
    }

    /// Opens a group, which ends when the result is dropped.
    pub fn group(&self) -> Group<'_> {
        Group {
            comm: self,
            started: group_start().map(drop),
            thread: PhantomData,
        }
    }

    fn read<'a, T>(
        &'a self,
        slice: Option<&'a impl DevicePtr<T>>,
    ) -> hip::Result<Option<Operand<'a>>> {
        slice.map(|slice| input(slice, &self.stream)).transpose()
    }

    fn write<'a, T>(
        &'a self,
        slice: Option<&'a mut impl DevicePtrMut<T>>,
    ) -> hip::Result<Option<Operand<'a>>> {
        slice.map(|slice| output(slice, &self.stream)).transpose()
    }

    fn run<T: NcclType>(
        &self,
        routine: Routine,
        input: Option<Operand<'_>>,
        output: Option<Operand<'_>>,
    ) -> Result {
        let (rank, element) = (Arc::clone(&self.inner), T::as_nccl_type());
        Operation {
            rank,
            routine,
            element,
            input: None,
            output: None,
        }
        .submit(input, output)
    }

    fn out_of_place<T: NcclType>(
        &self,
        routine: Routine,
        from: &impl DevicePtr<T>,
        to: &mut impl DevicePtrMut<T>,
    ) -> Result {
        self.run::<T>(
            routine,
            self.read(Some(from)).status()?,
            self.write(Some(to)).status()?,
        )
    }

    fn in_place<T: NcclType>(&self, routine: Routine, data: &mut impl DevicePtrMut<T>) -> Result {
        self.run::<T>(routine, None, self.write(Some(data)).status()?)
    }

    /// Sends `data` to `peer`.
    pub fn send<S: DevicePtr<T>, T: NcclType>(
        &self,
        data: &S,
        peer: i32,
    ) -> std::result::Result<(), NcclError> {
        self.run::<T>(
            Routine::Send(size(peer, "the peer").status()?),
            self.read(Some(data)).status()?,
            None,
        )
        .map(drop)
    }

    /// Fills `buff` with what `peer` sends.
    pub fn recv<R: DevicePtrMut<T>, T: NcclType>(&self, buff: &mut R, peer: i32) -> Result {
        self.in_place(Routine::Receive(size(peer, "the peer").status()?), buff)
    }

    /// Fills every rank's `recvbuff` from the root's `sendbuff`.
    pub fn broadcast<S: DevicePtr<T>, R: DevicePtrMut<T>, T: NcclType>(
        &self,
        sendbuff: Option<&S>,
        recvbuff: &mut R,
        root: i32,
    ) -> Result {
        self.run::<T>(
            Routine::Broadcast(size(root, "the root").status()?),
            self.read(sendbuff).status()?,
            self.write(Some(recvbuff)).status()?,
        )
    }

    /// Replaces every rank's data with the root's.
    pub fn broadcast_in_place<R: DevicePtrMut<T>, T: NcclType>(
        &self,
        recvbuff: &mut R,
        root: i32,
    ) -> Result {
        self.in_place(
            Routine::BroadcastInPlace(size(root, "the root").status()?),
            recvbuff,
        )
    }

    /// Copies each rank's `sendbuff` to its part of every rank's `recvbuff`.
    pub fn all_gather<S: DevicePtr<T>, R: DevicePtrMut<T>, T: NcclType>(
        &self,
        sendbuff: &S,
        recvbuff: &mut R,
    ) -> Result {
        self.out_of_place(Routine::AllGather, sendbuff, recvbuff)
    }

    /// Combines the ranks' `sendbuff` into every rank's `recvbuff`.
    pub fn all_reduce<S: DevicePtr<T>, R: DevicePtrMut<T>, T: NcclType>(
        &self,
        sendbuff: &S,
        recvbuff: &mut R,
        reduce_op: &ReduceOp,
    ) -> Result {
        self.out_of_place(Routine::AllReduce(*reduce_op), sendbuff, recvbuff)
    }

    /// Combines the ranks' data, and replaces each with the result.
    pub fn all_reduce_in_place<R: DevicePtrMut<T>, T: NcclType>(
        &self,
        buff: &mut R,
        reduce_op: &ReduceOp,
    ) -> Result {
        self.in_place(Routine::AllReduce(*reduce_op), buff)
    }

    /// Combines the ranks' `sendbuff` into the root's `recvbuff`.
    pub fn reduce<S: DevicePtr<T>, R: DevicePtrMut<T>, T: NcclType>(
        &self,
        sendbuff: &S,
        recvbuff: Option<&mut R>,
        reduce_op: &ReduceOp,
        root: i32,
    ) -> Result {
        let routine = Routine::Reduce(*reduce_op, size(root, "the root").status()?);
        self.run::<T>(
            routine,
            self.read(Some(sendbuff)).status()?,
            self.write(recvbuff).status()?,
        )
    }

    /// Combines the ranks' data, and replaces the root's with the result.
    pub fn reduce_in_place<R: DevicePtrMut<T>, T: NcclType>(
        &self,
        recvbuff: &mut R,
        reduce_op: &ReduceOp,
        root: i32,
    ) -> Result {
        self.in_place(
            Routine::Reduce(*reduce_op, size(root, "the root").status()?),
            recvbuff,
        )
    }

    /// Combines the ranks' `sendbuff`, and gives each rank its part of the result.
    pub fn reduce_scatter<S: DevicePtr<T>, R: DevicePtrMut<T>, T: NcclType>(
        &self,
        sendbuff: &S,
        recvbuff: &mut R,
        reduce_op: &ReduceOp,
    ) -> Result {
        self.out_of_place(Routine::ReduceScatter(*reduce_op), sendbuff, recvbuff)
    }
}

/// An open group, from [`Comm::group`]. A failure at its end goes to the context's `check_err`.
///
/// It stays on the thread whose operations it holds back.
#[derive(Debug)]
pub struct Group<'a> {
    comm: &'a Comm,
    started: std::result::Result<(), NcclError>,
    thread: PhantomData<*const ()>,
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        self.comm
            .context()
            .record_err(group_end().map_err(hip::Error::from).status());
    }
}

macro_rules! forward {
    ($($name:ident($($parameters:tt)*) => $arguments:tt;)*) => {$(
        #[doc = concat!("Adds a [`Comm::", stringify!($name), "`].")]
        pub fn $name<T: NcclType>(&mut self, $($parameters)*) -> Result {
            self.started?;
            self.comm.$name $arguments
        }
    )*};
}

impl<'g> Group<'g> {
    /// Its rank.
    pub fn comm(&self) -> &'g Comm {
        self.comm
    }

    /// Adds a [`Comm::send`].
    pub fn send<T: NcclType>(
        &mut self,
        data: CudaView<'g, T>,
        peer: i32,
    ) -> std::result::Result<(), NcclError> {
        self.started?;
        self.comm.send(&data, peer)
    }

    forward! {
        recv(mut to: CudaViewMut<'g, T>, peer: i32) => (&mut to, peer);
        broadcast(from: Option<CudaView<'g, T>>, mut to: CudaViewMut<'g, T>, root: i32) => (from.as_ref(), &mut to, root);
        broadcast_in_place(mut data: CudaViewMut<'g, T>, root: i32) => (&mut data, root);
        all_gather(from: CudaView<'g, T>, mut to: CudaViewMut<'g, T>) => (&from, &mut to);
        all_reduce(from: CudaView<'g, T>, mut to: CudaViewMut<'g, T>, op: &ReduceOp) => (&from, &mut to, op);
        all_reduce_in_place(mut data: CudaViewMut<'g, T>, op: &ReduceOp) => (&mut data, op);
        reduce(from: CudaView<'g, T>, mut to: Option<CudaViewMut<'g, T>>, op: &ReduceOp, root: i32) => (&from, to.as_mut(), op, root);
        reduce_in_place(mut data: CudaViewMut<'g, T>, op: &ReduceOp, root: i32) => (&mut data, op, root);
        reduce_scatter(from: CudaView<'g, T>, mut to: CudaViewMut<'g, T>, op: &ReduceOp) => (&from, &mut to, op);
    }
}
