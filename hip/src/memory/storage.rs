//! How a [`Span`](crate::Span) or [`Strided`](crate::Strided) holds its memory.
//!
//! These types appear only as parameters of aliases such as [`Buffer`](crate::Buffer) and
//! [`MatrixView`](crate::MatrixView).

use std::marker::PhantomData;
use std::sync::Arc;

use crate::work::Tracker;

pub(crate) mod sealed {
    use super::{Arc, Tracker};

    pub trait Sealed {
        const MUTABLE: bool;

        fn tracker(&self) -> &Arc<Tracker>;
    }

    pub trait Share {
        /// What a shared view holds: a view of a view borrows the memory, not that view.
        type Shared<'s>: super::Storage + Copy
        where
            Self: 's;

        fn share(&self) -> Self::Shared<'_>;
    }
}

/// A way to hold memory that can be read.
pub trait Storage: sealed::Sealed + sealed::Share + Send + Sync {}

/// A way to hold memory that can be written.
pub trait StorageMut: Storage {}

/// A kind of memory that the host can use directly.
pub trait HostMemory: private::Kind {}

mod private {
    pub trait Kind: Send + Sync + 'static {}
}

/// A device's own memory.
#[derive(Debug)]
pub enum Global {}

/// Host memory that is locked in place.
#[derive(Debug)]
pub enum Pinned {}

/// Memory that migrates between the host and devices.
#[derive(Debug)]
pub enum Managed {}

impl private::Kind for Managed {}
impl HostMemory for Managed {}
impl private::Kind for Pinned {}
impl HostMemory for Pinned {}

/// Owns memory of kind `M`.
#[derive(Debug)]
pub struct Owned<M = Global>(pub(crate) Arc<Tracker>, PhantomData<fn() -> M>);

impl<M> Owned<M> {
    pub(crate) fn new(tracker: Arc<Tracker>) -> Self {
        Self(tracker, PhantomData)
    }
}

/// Borrows memory, like `&`.
#[derive(Clone, Copy, Debug)]
pub struct Shared<'a>(pub(crate) &'a Arc<Tracker>);

/// Borrows memory exclusively, like `&mut`.
#[derive(Debug)]
pub struct Unique<'a>(pub(crate) &'a Arc<Tracker>);

impl<M> sealed::Sealed for Owned<M> {
    const MUTABLE: bool = true;

    #[inline]
    fn tracker(&self) -> &Arc<Tracker> {
        &self.0
    }
}

impl<M> sealed::Share for Owned<M> {
    type Shared<'s>
        = Shared<'s>
    where
        Self: 's;

    #[inline]
    fn share(&self) -> Shared<'_> {
        Shared(&self.0)
    }
}

impl sealed::Sealed for Shared<'_> {
    const MUTABLE: bool = false;

    #[inline]
    fn tracker(&self) -> &Arc<Tracker> {
        self.0
    }
}

impl sealed::Share for Shared<'_> {
    type Shared<'s>
        = Self
    where
        Self: 's;

    #[inline]
    fn share(&self) -> Self {
        *self
    }
}

impl sealed::Sealed for Unique<'_> {
    const MUTABLE: bool = true;

    #[inline]
    fn tracker(&self) -> &Arc<Tracker> {
        self.0
    }
}

impl sealed::Share for Unique<'_> {
    type Shared<'s>
        = Shared<'s>
    where
        Self: 's;

    #[inline]
    fn share(&self) -> Shared<'_> {
        Shared(self.0)
    }
}

impl<M> Storage for Owned<M> {}
impl<M> StorageMut for Owned<M> {}
impl Storage for Shared<'_> {}
impl Storage for Unique<'_> {}
impl StorageMut for Unique<'_> {}
