//! Handing rank 0's identifier to the other processes of a job.
//!
//! Each sends a greeting and gets an answer. Both have a fixed length, and nothing more is read.
//!
//! ```text
//! greeting: MAGIC, then the job's name, its size and the rank, as little-endian u64
//! answer:   MAGIC, a verdict of one byte, then the identifier or zeros
//! ```

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, ErrorKind::Interrupted, ErrorKind::WouldBlock};
use std::thread::sleep;
use std::time::{Duration, Instant};

use hip::{Error, ErrorKind, Result};

use super::Job;
use super::socket::{Address, Socket};
use crate::{UniqueId, invalid};

/// The last byte is the protocol's version.
const MAGIC: &[u8; 8] = b"rocm-rs\x01";
const GREETING: usize = MAGIC.len() + 3 * size_of::<u64>();
const ANSWER: usize = MAGIC.len() + 1 + UniqueId::LEN;

const WELCOME: u8 = 0;
const OTHER_JOB: u8 = 1;
const OTHER_SIZE: u8 = 2;
const RANK_TAKEN: u8 = 3;

/// Past this many connections that have not greeted yet, the oldest is closed.
const MOST_WAITING: usize = 128;
const POLL: Duration = Duration::from_millis(2);
const RETRY: Duration = Duration::from_millis(25);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
struct Deadline {
    start: Instant,
    timeout: Duration,
}

impl Deadline {
    fn left(self) -> Option<Duration> {
        self.timeout.checked_sub(self.start.elapsed())
    }

    fn missed(self, what: impl std::fmt::Display) -> Error {
        let message = format_args!("after {:?}, {what}", self.timeout);
        Error::new(ErrorKind::Timeout, message)
            .with_hint("check that every process started, and can reach that address")
    }
}

/// A message of `N` bytes on its way in.
struct Incoming<const N: usize> {
    socket: Box<dyn Socket>,
    bytes: [u8; N],
    filled: usize,
}

impl<const N: usize> Incoming<N> {
    fn new(socket: Box<dyn Socket>) -> Self {
        Self {
            socket,
            bytes: [0; N],
            filled: 0,
        }
    }

    /// Reads what has arrived, and says whether that completes it.
    fn poll(&mut self) -> io::Result<bool> {
        match self.socket.read(&mut self.bytes[self.filled..]) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => self.filled += count,
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {}
            Err(error) => return Err(error),
        }
        Ok(self.filled == N)
    }
}

impl Job {
    /// Gives every process the identifier that rank 0 makes.
    pub(crate) fn share(
        &self,
        timeout: Option<Duration>,
        make: impl FnOnce() -> Result<UniqueId>,
    ) -> Result<UniqueId> {
        let Some(address) = &self.address else {
            return make();
        };
        let deadline = Deadline {
            start: Instant::now(),
            timeout: timeout.unwrap_or(Duration::MAX),
        };
        let (rank, size) = (self.rank(), self.size());
        let shared = match rank {
            0 => make().and_then(|id| self.serve(address, &id, deadline).map(|()| id)),
            _ => self.ask(address, deadline),
        };
        shared.map_err(|e| e.context(format_args!("rank {rank} of {size} meeting at {address}")))
    }

    fn serve(&self, address: &Address, id: &UniqueId, deadline: Deadline) -> Result<()> {
        let listener = address.listen().map_err(|cause| {
            Error::new(ErrorKind::Io, cause)
                .with_hint("set ROCM_RS_RENDEZVOUS to a free host:port on rank 0's machine")
        })?;
        let mut present = BTreeSet::from([0]);
        let mut waiting = VecDeque::<Incoming<GREETING>>::new();
        while present.len() < self.size() {
            if deadline.left().is_none() {
                let absent = (0..self.size() as u64).filter(|rank| !present.contains(rank));
                let first: Vec<_> = absent.take(8).collect();
                let count = self.size() - present.len();
                return Err(deadline.missed(format_args!("{count} had not come, first {first:?}")));
            }
            match listener.accept() {
                Ok(socket) => waiting.push_back(Incoming::new(socket)),
                Err(_) => sleep(POLL),
            }
            if waiting.len() > MOST_WAITING {
                waiting.pop_front();
            }
            waiting.retain_mut(|guest| match guest.poll() {
                Ok(false) => true,
                Ok(true) => {
                    present.extend(self.answer(guest, id, &present));
                    false
                }
                Err(_) => false,
            });
        }
        Ok(())
    }

    /// Answers a greeting, and gives the rank that it has let in.
    fn answer(
        &self,
        guest: &mut Incoming<GREETING>,
        id: &UniqueId,
        present: &BTreeSet<u64>,
    ) -> Option<u64> {
        let (&[name, size, rank], []) = guest.bytes.strip_prefix(MAGIC)?.as_chunks() else {
            return None;
        };
        let [name, size, rank] = [name, size, rank].map(u64::from_le_bytes);
        let (verdict, id) = if name != self.name {
            (OTHER_JOB, &[0; UniqueId::LEN])
        } else if size != self.size() as u64 || rank >= size {
            (OTHER_SIZE, &[0; UniqueId::LEN])
        } else if present.contains(&rank) {
            (RANK_TAKEN, &[0; UniqueId::LEN])
        } else {
            (WELCOME, id.as_bytes())
        };
        let answer = [&MAGIC[..], &[verdict], id].concat();
        guest.socket.write_all(&answer).ok()?;
        (verdict == WELCOME).then_some(rank)
    }

    fn ask(&self, address: &Address, deadline: Deadline) -> Result<UniqueId> {
        let answer = loop {
            let cause = match self.greet(address, deadline) {
                Ok(answer) => break answer,
                Err(cause) => cause,
            };
            sleep(RETRY);
            if deadline.left().is_none() {
                return Err(deadline.missed(format_args!("rank 0 had not answered ({cause})")));
            }
        };
        let refusal = match answer.strip_prefix(MAGIC).and_then(<[u8]>::split_first) {
            Some((&WELCOME, id)) => {
                return Ok(UniqueId::from_bytes(std::array::from_fn(|index| id[index])));
            }
            Some((&OTHER_JOB, _)) => "another job meets there",
            Some((&OTHER_SIZE, _)) => "rank 0 counts another number of processes",
            Some((&RANK_TAKEN, _)) => "another process has this rank",
            _ => "another program, or another version of this one, listens there",
        };
        Err(invalid(refusal).with_hint("give each job its own ROCM_RS_RENDEZVOUS or MASTER_PORT"))
    }

    fn greet(&self, address: &Address, deadline: Deadline) -> io::Result<[u8; ANSWER]> {
        let left = deadline.left().unwrap_or_default();
        let mut socket = address.connect(left.clamp(POLL, CONNECT_TIMEOUT))?;
        let fields = [self.name, self.size() as u64, self.rank() as u64].map(u64::to_le_bytes);
        socket.write_all(&[MAGIC, fields.as_flattened()].concat())?;
        let mut answer = Incoming::new(socket);
        while !answer.poll()? {
            deadline.left().ok_or(io::ErrorKind::TimedOut)?;
            sleep(POLL);
        }
        Ok(answer.bytes)
    }
}
