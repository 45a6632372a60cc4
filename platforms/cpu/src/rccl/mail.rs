//! Messages between ranks: in memory within a process, and otherwise files in a private folder.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::lock;

static LETTERS: Mutex<BTreeMap<Label, Vec<u8>>> = Mutex::new(BTreeMap::new());

/// Messages between two ranks arrive in order within a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Channel {
    Setup,
    Collective,
    Sent,
    /// Says that a receive has begun, without which a send does not end.
    Receiving,
}

/// What tells one message from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Label {
    pub communicator: u128,
    pub from: usize,
    pub to: usize,
    pub channel: Channel,
    pub number: u64,
    pub in_memory: bool,
}

fn folder(communicator: u128) -> PathBuf {
    std::env::temp_dir().join(format!("rocm-cpu-rccl-1-{communicator:032x}"))
}

impl Label {
    fn path(&self) -> PathBuf {
        let name = format!(
            "{}-{}-{:?}-{}",
            self.from, self.to, self.channel, self.number
        );
        folder(self.communicator).join(name)
    }

    pub(super) fn post(self, bytes: Vec<u8>) -> io::Result<()> {
        if self.in_memory {
            lock(&LETTERS).insert(self, bytes);
            return Ok(());
        }
        let path = self.path();
        let draft = path.with_extension("draft");
        // A rank that leaves removes the folder whenever it is empty.
        while let Err(error) = fs::write(&draft, &bytes) {
            if error.kind() != ErrorKind::NotFound {
                return Err(error);
            }
            match DirBuilder::new()
                .mode(0o700)
                .create(folder(self.communicator))
            {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        fs::rename(draft, path)
    }

    /// The message, if it has arrived.
    pub(super) fn collect(&self) -> io::Result<Option<Vec<u8>>> {
        if self.in_memory {
            return Ok(lock(&LETTERS).remove(self));
        }
        let path = self.path();
        match fs::read(&path).and_then(|bytes| fs::remove_file(path).map(|()| bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

/// Discards the messages to a rank that leaves, and if it is `aborted` also those from it.
pub(super) fn discard(communicator: u128, rank: usize, aborted: bool) {
    let doomed = |from, to| to == rank || (aborted && from == rank);
    lock(&LETTERS).retain(|l, _| l.communicator != communicator || !doomed(l.from, l.to));
    let folder = folder(communicator);
    for file in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let name = file.file_name();
        let mut ends = name.to_str().unwrap_or_default().split('-').map(str::parse);
        if let (Some(Ok(from)), Some(Ok(to))) = (ends.next(), ends.next())
            && doomed(from, to)
        {
            let _ = fs::remove_file(file.path());
        }
    }
    let _ = fs::remove_dir(folder);
}
