//! Making, asking and ending communicators.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex};

use rccl_sys::{ncclComm_t, ncclConfig_t, ncclResult_t, ncclUniqueId};
use rocm_core::Export;

use super::exchange::{Exchange, Leg};
use super::group::{self, Task};
use super::mail::{self, Channel, Label};
use super::reduction::Factor;
use super::{INVALID, Result, misuse, rank_among};
use crate::engine::{self, handle};
use crate::entry::put;
use crate::lock;
use crate::report::{ReportKind, report};

/// Tells this process from others.
static PROCESS: LazyLock<u64> = LazyLock::new(random);

pub(super) fn exports() -> Vec<Export> {
    entries!(rccl_sys:
        ncclGetUniqueId, ncclCommInitRankConfig, ncclCommSplit, ncclCommDestroy, ncclCommAbort,
        ncclCommGetAsyncError, ncclCommCount, ncclCommUserRank,
    )
}

/// One rank. Queued work locks it, so the engine is never called while it is locked.
#[derive(Default)]
pub(super) struct Rank {
    id: u128,
    pub rank: usize,
    pub size: usize,
    pub device: usize,
    pub blocking: bool,
    /// Whether each rank is in this process; empty until they have met.
    pub local: Vec<bool>,
    /// How many messages have been labelled, by receiver and channel.
    counts: BTreeMap<(usize, Channel), u64>,
    /// What the last group has left to do on the host.
    pub tasks: Vec<Task>,
    pub error: Option<ncclResult_t>,
    pub aborted: bool,
    /// How many pieces of work are queued and have not ended.
    pub unfinished: usize,
    pub factors: BTreeMap<u32, Factor>,
}

pub(super) type Shared = Arc<Mutex<Rank>>;

impl handle::Object for Rank {
    const KIND: &'static str = "RCCL communicator";
}

impl Rank {
    /// The next pair of messages with `peer`, out on one channel and back on the other.
    pub(super) fn leg(&mut self, peer: usize, channels: [Channel; 2], lines: [String; 2]) -> Leg {
        let count = self.counts.entry((peer, channels[0])).or_default();
        *count += 1;
        let out = Label {
            communicator: self.id,
            from: self.rank,
            to: peer,
            channel: channels[0],
            number: *count,
            in_memory: self.local.get(peer) == Some(&true),
        };
        let back = Label {
            from: peer,
            to: self.rank,
            channel: channels[1],
            ..out
        };
        let [says, expects] = lines;
        Leg {
            out,
            back,
            says,
            expects,
        }
    }
}

/// The rank behind `raw`, if it can take a call.
pub(super) fn ready(raw: ncclComm_t) -> Result<Shared> {
    let shared = handle::shared::<Rank>(raw)?;
    let rank = lock(&shared);
    if !rank.tasks.is_empty() {
        return Err(misuse("the communicator's last call is still in progress"));
    }
    rank.error.map_or(Ok(()), Err)?;
    drop(rank);
    Ok(shared)
}

fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Has every rank tell every other two numbers, and gives them to `finish`.
///
/// # Safety
/// As for [`Exchange::new`].
unsafe fn meet(
    shared: Shared,
    what: &str,
    own: [u64; 2],
    finish: impl FnOnce(Vec<[u64; 2]>) -> Result + 'static,
) -> Result {
    let mut rank = lock(&shared);
    let line = format!("{what} of {} ranks", rank.size);
    let leg = |peer| (peer, [Channel::Setup; 2], [line.clone(), line.clone()]);
    let legs = (0..rank.size)
        .map(leg)
        .map(|(peer, on, lines)| rank.leg(peer, on, lines))
        .collect();
    drop(rank);
    let decode = |answer: Vec<u8>| match answer.as_chunks() {
        (&[first, second], []) => Ok([first, second].map(u64::from_ne_bytes)),
        _ => Err(ncclResult_t::ncclInternalError),
    };
    let compose = move |_| own.map(u64::to_ne_bytes).concat();
    let finish =
        move |answers: Vec<_>| finish(answers.into_iter().map(decode).collect::<Result<_>>()?);
    // SAFETY: the caller's promise.
    group::add(
        shared,
        Task::Meet(unsafe { Exchange::new(legs, compose, finish) }),
    )
}

unsafe fn ncclGetUniqueId(out: *mut ncclUniqueId) -> Result {
    let mut id = ncclUniqueId::default();
    let bytes = [random(), random()].map(u64::to_ne_bytes).concat();
    for (place, byte) in id.internal.iter_mut().zip(bytes) {
        *place = c_char::from_ne_bytes([byte]);
    }
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, id) }?)
}

/// Whether `config` asks for blocking calls, if it says.
///
/// # Safety
/// It is null, or has the fields of every version.
unsafe fn is_blocking(config: *const ncclConfig_t) -> Result<Option<bool>> {
    if config.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    match unsafe { ((*config).magic, (*config).blocking) } {
        (0xcafe_beef, rccl_sys::NCCL_CONFIG_UNDEF_INT) => Ok(None),
        (0xcafe_beef, blocking @ (0 | 1)) => Ok(Some(blocking == 1)),
        _ => Err(INVALID),
    }
}

unsafe fn ncclCommInitRankConfig(
    out: *mut ncclComm_t,
    size: c_int,
    id: ncclUniqueId,
    rank: c_int,
    config: *mut ncclConfig_t,
) -> Result {
    engine::current_pose()?;
    let size = usize::try_from(size).or(Err(INVALID))?;
    let device = engine::current_device();
    let new = Rank {
        id: u128::from_ne_bytes(std::array::from_fn(|i| id.internal[i].to_ne_bytes()[0])),
        rank: rank_among(rank, size)?,
        size,
        device,
        // SAFETY: the caller passes a configuration.
        blocking: unsafe { is_blocking(config) }?.unwrap_or(true),
        ..Rank::default()
    };
    // SAFETY: the caller passes a place for the result, which is then readable.
    let raw = unsafe {
        crate::entry::put_with(out, || handle::create(new))?;
        out.read_unaligned()
    };
    let shared = handle::shared::<Rank>(raw)?;
    let joined = Arc::downgrade(&shared);
    let finish = move |places: Vec<[u64; 2]>| {
        if (1..size).any(|rank| places[..rank].contains(&places[rank])) {
            return Err(ncclResult_t::ncclInvalidUsage);
        }
        let local = places.iter().map(|place| place[0] == *PROCESS).collect();
        let joined = joined.upgrade().ok_or(INVALID)?;
        lock(&joined).local = local;
        Ok(())
    };
    // SAFETY: the closure is `Send`.
    unsafe { meet(shared, "a communicator", [*PROCESS, device as u64], finish) }
}

unsafe fn ncclCommSplit(
    raw: ncclComm_t,
    color: c_int,
    key: c_int,
    out: *mut ncclComm_t,
    config: *mut ncclConfig_t,
) -> Result {
    let shared = ready(raw)?;
    // SAFETY: the caller passes a place for the result, and a configuration or null.
    let blocking = unsafe { put(out, std::ptr::null_mut()).map(|()| is_blocking(config)) }??;
    let parent = lock(&shared);
    let (own, device, local) = (parent.rank, parent.device, parent.local.clone());
    let blocking = blocking.unwrap_or(parent.blocking);
    let mut hasher = DefaultHasher::new();
    (parent.id, parent.counts.get(&(own, Channel::Setup)), color).hash(&mut hasher);
    let id = parent.id ^ u128::from(hasher.finish());
    drop(parent);
    let finish = move |choices: Vec<[u64; 2]>| {
        if color == rccl_sys::NCCL_SPLIT_NOCOLOR {
            return Ok(());
        }
        let same_color = |&rank: &usize| choices[rank][0] == color as u64;
        let mut members: Vec<_> = (0..choices.len()).filter(same_color).collect();
        members.sort_by_key(|&rank| choices[rank][1].cast_signed());
        let child = Rank {
            id,
            rank: members.iter().take_while(|&&rank| rank != own).count(),
            size: members.len(),
            device,
            blocking,
            local: members.iter().map(|&rank| local[rank]).collect(),
            ..Rank::default()
        };
        // SAFETY: the place stays valid until the split has ended.
        Ok(unsafe { put(out, handle::create(child)?) }?)
    };
    // SAFETY: the closure captures a raw pointer, and what is `Send`.
    unsafe { meet(shared, "a split", [color as u64, key as u64], finish) }
}

fn end(raw: ncclComm_t, aborted: bool) -> Result {
    if raw.is_null() {
        return Ok(());
    }
    let (id, rank, unfinished) = handle::with(raw, |rank: &mut Rank| {
        rank.aborted = true;
        rank.tasks.clear();
        (rank.id, rank.rank, rank.unfinished)
    })?;
    if unfinished > 0 && !aborted {
        report(
            ReportKind::FreedInUse,
            "queued work still needs the communicator",
        );
    }
    mail::discard(id, rank, aborted);
    Ok(handle::destroy::<Rank>(raw)?)
}

fn ncclCommDestroy(raw: ncclComm_t) -> Result {
    end(raw, false)
}

fn ncclCommAbort(raw: ncclComm_t) -> Result {
    end(raw, true)
}

unsafe fn ncclCommGetAsyncError(raw: ncclComm_t, out: *mut ncclResult_t) -> Result {
    let state = group::advance(&handle::shared(raw)?);
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, state) }?)
}

unsafe fn ncclCommCount(raw: ncclComm_t, out: *mut c_int) -> Result {
    let size = lock(&*ready(raw)?).size;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, size as c_int) }?)
}

unsafe fn ncclCommUserRank(raw: ncclComm_t, out: *mut c_int) -> Result {
    let rank = lock(&*ready(raw)?).rank;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, rank as c_int) }?)
}
