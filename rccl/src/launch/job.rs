//! This process's place in a job, from what a launcher tells it through its environment.

use hip::{Device, Error, ErrorKind, Result};

use super::launcher::{DIALECTS, Dialect, OTHER_RANKS, OTHER_SIZES};
use super::socket::Address;
use super::variables::{Variable, Variables};
use super::{Launcher, address};
use crate::invalid;

const ALONE: &str = "ROCM_RS_ALONE";
const NAME: &str = "ROCM_RS_JOB";

/// Slurm gives this number and those above to steps that `srun` did not start for a program.
const SPECIAL_STEPS: u32 = 0xFFFF_FFF0;

/// This process's place in a job, and where the job's processes meet.
///
/// Rank 0 hands the others a [`UniqueId`](crate::UniqueId) at the first of these that applies:
///
/// 1. `ROCM_RS_RENDEZVOUS`, as `host:port`;
/// 2. a Unix socket in the temporary folder, if the whole job is on one machine;
/// 3. `MASTER_ADDR`, or the first machine of the Slurm step. The port is the one after
///    `MASTER_PORT`, which torchrun keeps for itself, or else is derived from the job's name.
///
/// The name comes from the launcher, or from `ROCM_RS_JOB`. A process with another name is turned
/// away. That guards against accidents; like RCCL's own traffic, it is not authenticated.
#[derive(Clone, Debug)]
pub struct Job {
    launcher: Option<Launcher>,
    rank: usize,
    size: usize,
    local_rank: usize,
    /// A digest of the job's name.
    pub(super) name: u64,
    /// `None` if there is nobody to meet.
    pub(super) address: Option<Address>,
}

impl Job {
    /// Reads the environment. Without a launcher, or with `ROCM_RS_ALONE=1`, this process is the
    /// whole job. Among nested launchers, the inner one counts.
    ///
    /// # Errors
    /// If a variable is missing or makes no sense, or nothing says where rank 0 is. Also if this
    /// would be a job of one, but some variable shows that the process is one of several.
    pub fn from_env() -> Result<Self> {
        Self::read(&|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    pub(super) fn read(lookup: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let variables = Variables(lookup);
        match variables.get(ALONE) {
            Some(alone) if alone.text == "1" => return Ok(Self::alone(None)),
            Some(alone) if alone.text != "0" => return Err(alone.wrong("not 0 or 1")),
            _ => {}
        }
        let job = match variables.innermost() {
            Some((dialect, rank)) => variables.job(dialect, &rank).map_err(|error| {
                let launcher = dialect.launcher;
                error.context(format_args!("reading the {launcher:?} job with {rank}"))
            })?,
            None => Self::alone(None),
        };
        match variables.any_sign_of_several() {
            Some(sign) if job.size == 1 => Err(job.not_alone(&sign)),
            _ => Ok(job),
        }
    }

    fn alone(launcher: Option<Launcher>) -> Self {
        Self {
            launcher,
            rank: 0,
            size: 1,
            local_rank: 0,
            name: 0,
            address: None,
        }
    }

    /// The error for a job of one that `sign` contradicts.
    fn not_alone(&self, sign: &Variable) -> Error {
        let but = match self.launcher {
            Some(launcher) => format!("its {launcher:?} job has only one"),
            None => "no known launcher gives its rank and the job's size".into(),
        };
        let message = format_args!("{sign} shows that this process is one of several, but {but}");
        invalid(message).with_hint(format_args!(
            "give every process its RANK, LOCAL_RANK, WORLD_SIZE and MASTER_ADDR; \
             if each is meant to run by itself, set {ALONE}=1"
        ))
    }

    /// What started it.
    pub fn launcher(&self) -> Option<Launcher> {
        self.launcher
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// This process's number among those on its machine.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    /// This process's GPU: the one numbered as its local rank, or the only one that it sees.
    /// A job of one process gets [`Device::best`].
    ///
    /// # Errors
    /// If the machine has too few.
    pub fn device(&self) -> Result<Device> {
        let (count, local_rank) = (Device::count()?, self.local_rank);
        if self.size == 1 || count <= 1 {
            return Device::best();
        }
        if local_rank >= count {
            let message = format_args!("local rank {local_rank} has no GPU among {count}");
            let error = Error::new(ErrorKind::NoDevice, message);
            return Err(error.with_hint("start at most one process for each GPU"));
        }
        Device::new(local_rank)
    }
}

impl Variables<'_> {
    /// The launchers that have given this process a rank, each with that variable.
    fn launchers(&self) -> impl Iterator<Item = (&'static Dialect, Variable)> {
        let signed = |dialect: &&Dialect| dialect.sign.is_none_or(|sign| self.get(sign).is_some());
        let ranked = |dialect: &'static Dialect| Some((dialect, self.first(dialect.rank)?));
        DIALECTS.iter().filter(signed).filter_map(ranked)
    }

    /// The launcher that started this process.
    fn innermost(&self) -> Option<(&'static Dialect, Variable)> {
        let (first, rank) = self.launchers().next()?;
        let several = |(dialect, _): &(&Dialect, _)| self.sign_of_several(dialect).is_some();
        let inner = first.is_scheduler().then(|| self.launchers().find(several));
        inner.flatten().or(Some((first, rank)))
    }

    /// A variable of `dialect` that no job of one would have.
    fn sign_of_several(&self, dialect: &Dialect) -> Option<Variable> {
        let counts = [dialect.size, dialect.local_size, dialect.machines].concat();
        self.above(&counts, 1)
            .or_else(|| self.above(&[dialect.rank, dialect.local_rank].concat(), 0))
    }

    /// A variable of any launcher that no job of one would have.
    fn any_sign_of_several(&self) -> Option<Variable> {
        // SLURM_NTASKS counts a step's tasks, but outside a step the tasks that were asked for.
        let step = self
            .get("SLURM_STEP_ID")
            .and_then(|id| id.text.parse().ok());
        let in_uncounted_step = step.is_some_and(|step: u32| step < SPECIAL_STEPS)
            && self.get("SLURM_STEP_NUM_TASKS").is_none();
        (DIALECTS.iter())
            .find_map(|dialect| self.sign_of_several(dialect))
            .or_else(|| self.above(OTHER_SIZES, 1))
            .or_else(|| self.above(OTHER_RANKS, 0))
            .or_else(|| {
                self.above(&["SLURM_NTASKS"], 1)
                    .filter(|_| in_uncounted_step)
            })
    }

    fn job(&self, dialect: &Dialect, rank: &Variable) -> Result<Job> {
        let size = self.first(dialect.size).ok_or_else(|| {
            let name = dialect.size[dialect.size.len() - 1];
            invalid(format_args!("{name} is not set")).with_hint(format_args!(
                "pass the number of processes to each of them in {name}; \
                 if each is meant to run by itself, set {ALONE}=1"
            ))
        })?;
        let (rank_name, size_name) = (rank.name, size.name);
        let (rank, size) = (rank.count()?, size.count()?);
        if rank >= size {
            return Err(invalid(format_args!(
                "{rank_name} is {rank}, but {size_name} is only {size}"
            )));
        }
        if size == 1 {
            return Ok(Job::alone(Some(dialect.launcher)));
        }
        let one_machine = self.holds(dialect.local_size, size) || self.holds(dialect.machines, 1);
        let name = digest(&self.name(dialect, one_machine));
        Ok(Job {
            launcher: Some(dialect.launcher),
            rank,
            size,
            address: Some(address::choose(self, dialect.launcher, name, one_machine)?),
            local_rank: self.local_rank(dialect, rank, size, one_machine)?,
            name,
        })
    }

    fn name(&self, dialect: &Dialect, one_machine: bool) -> String {
        let parts = Vec::from_iter(self.all(dialect.identity).map(|part| part.text));
        match self.get(NAME) {
            Some(name) => name.text,
            None if parts.is_empty() && one_machine => {
                std::os::unix::process::parent_id().to_string()
            }
            None => parts.join("\n"),
        }
    }

    /// A script that copies a launcher's rank and size into `RANK` and `WORLD_SIZE` often leaves
    /// out the local rank, so any launcher that agrees on those two may give it.
    fn local_rank(
        &self,
        dialect: &Dialect,
        rank: usize,
        size: usize,
        one_machine: bool,
    ) -> Result<usize> {
        let agrees =
            |other: &&Dialect| self.holds(other.rank, rank) && self.holds(other.size, size);
        let others = self.launchers().map(|(other, _)| other).filter(agrees);
        let found = (std::iter::once(dialect).chain(others))
            .find_map(|dialect| self.first(dialect.local_rank))
            .or_else(|| self.get("LOCAL_RANK"));
        match found {
            Some(local_rank) => local_rank.count(),
            None if one_machine => Ok(rank),
            None => Err(invalid("LOCAL_RANK is not set").with_hint(
                "give each process its number among those on its machine, which chooses its GPU",
            )),
        }
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every build.
fn digest(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
