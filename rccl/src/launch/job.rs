//! What a launcher tells a process through its environment.

use std::str::FromStr;

use hip::{Device, Error, ErrorKind, Result};

use super::socket::Address;
use crate::invalid;

const ADDRESS: &str = "ROCM_RS_RENDEZVOUS";
const NAME: &str = "ROCM_RS_JOB";

/// Ports below those that Linux hands out by itself.
const PORTS: std::ops::Range<u16> = 20_000..30_000;

/// A program that starts the processes of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Launcher {
    /// `torchrun`, or anything else that sets `RANK` and `WORLD_SIZE`.
    Torchrun,
    /// Open MPI's `mpirun`.
    OpenMpi,
    /// MPICH's `mpiexec`.
    Mpich,
    /// Slurm's `srun`.
    Slurm,
}

/// The names of a launcher's variables.
struct Dialect {
    launcher: Launcher,
    /// Set by this launcher alone.
    sign: &'static str,
    rank: &'static str,
    size: &'static str,
    local_rank: &'static str,
    local_size: &'static str,
    /// Together they tell the job from others.
    identity: &'static [&'static str],
}

/// Inner launchers come first, since they inherit the variables of outer ones.
const DIALECTS: [Dialect; 4] = [
    Dialect {
        launcher: Launcher::Torchrun,
        sign: "RANK",
        rank: "RANK",
        size: "WORLD_SIZE",
        local_rank: "LOCAL_RANK",
        local_size: "LOCAL_WORLD_SIZE",
        identity: &["TORCHELASTIC_RUN_ID", "MASTER_PORT"],
    },
    Dialect {
        launcher: Launcher::OpenMpi,
        sign: "OMPI_COMM_WORLD_RANK",
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        local_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
        local_size: "OMPI_COMM_WORLD_LOCAL_SIZE",
        identity: &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
    },
    Dialect {
        launcher: Launcher::Mpich,
        sign: "MPI_LOCALRANKID",
        rank: "PMI_RANK",
        size: "PMI_SIZE",
        local_rank: "MPI_LOCALRANKID",
        local_size: "MPI_LOCALNRANKS",
        identity: &[],
    },
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, although it is a single process.
    Dialect {
        launcher: Launcher::Slurm,
        sign: "SLURM_STEP_NUM_TASKS",
        rank: "SLURM_PROCID",
        size: "SLURM_STEP_NUM_TASKS",
        local_rank: "SLURM_LOCALID",
        // It reads "4(x2)" or "4,3" for several machines.
        local_size: "SLURM_STEP_TASKS_PER_NODE",
        identity: &["SLURM_JOB_ID", "SLURM_STEP_ID"],
    },
];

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
    /// Reads the environment. Without a launcher, this process is the whole job.
    ///
    /// # Errors
    /// If a variable is missing or makes no sense, or nothing says where rank 0 is.
    pub fn from_env() -> Result<Self> {
        Self::read(&|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    pub(super) fn read(lookup: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let variables = Variables(lookup);
        let Some(dialect) = DIALECTS.iter().find(|d| variables.text(d.sign).is_some()) else {
            return Ok(Self {
                launcher: None,
                rank: 0,
                size: 1,
                local_rank: 0,
                name: 0,
                address: None,
            });
        };
        let launcher = dialect.launcher;
        let failed = |error: Error| error.context(format_args!("reading the {launcher:?} job"));
        variables.job(dialect).map_err(failed)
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

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.0(name).filter(|text| !text.is_empty())
    }

    fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: String| {
            let wrong = |_| {
                invalid(format_args!(
                    "{name} holds {text:?}, which is out of range or no number"
                ))
            };
            text.parse().map_err(wrong)
        };
        self.text(name).map(parse).transpose()
    }

    fn count(&self, name: &str) -> Result<usize> {
        let count = self.number::<u32>(name)?.map(|count| count as usize);
        count.ok_or_else(|| invalid(format_args!("{name} is not set")))
    }

    fn job(&self, dialect: &Dialect) -> Result<Job> {
        let (rank, size) = (self.count(dialect.rank)?, self.count(dialect.size)?);
        if rank >= size {
            let Dialect {
                rank: a, size: b, ..
            } = dialect;
            return Err(invalid(format_args!(
                "{a} is {rank}, but {b} is only {size}"
            )));
        }
        let one_machine = self.text(dialect.local_size) == Some(size.to_string());
        let name = self.text(NAME).unwrap_or_else(|| {
            let parts = dialect.identity.iter().filter_map(|name| self.text(name));
            match parts.collect::<Vec<_>>().join("\n") {
                name if name.is_empty() && one_machine => {
                    std::os::unix::process::parent_id().to_string()
                }
                name => name,
            }
        });
        let name = digest(&name);
        let address = (size > 1).then(|| self.address(dialect.launcher, name, one_machine));
        Ok(Job {
            launcher: Some(dialect.launcher),
            rank,
            size,
            local_rank: self.count(dialect.local_rank)?,
            name,
            address: address.transpose()?,
        })
    }

    fn address(&self, launcher: Launcher, name: u64, one_machine: bool) -> Result<Address> {
        if let Some(text) = self.text(ADDRESS) {
            let parsed = text.rsplit_once(':').and_then(|(host, port)| {
                let port = port
                    .parse()
                    .ok()
                    .filter(|&port| port != 0 && !host.is_empty())?;
                Some(Address::Tcp(host.trim_matches(['[', ']']).to_owned(), port))
            });
            return parsed
                .ok_or_else(|| invalid(format_args!("{ADDRESS} holds {text:?}, not host:port")));
        }
        if one_machine {
            let folder = self.text("TMPDIR").unwrap_or_else(|| "/tmp".into());
            return Ok(Address::Unix(
                format!("{folder}/rocm-rs-{name:016x}").into(),
            ));
        }
        let nodes = self
            .text("SLURM_STEP_NODELIST")
            .filter(|_| launcher == Launcher::Slurm);
        let host = self.text("MASTER_ADDR").or_else(|| first_host(&nodes?));
        let host = host.ok_or_else(|| {
            invalid("nothing says which machine has rank 0")
                .with_hint("pass MASTER_ADDR to every process, as in mpirun -x MASTER_ADDR=host")
        })?;
        let port = match self.number::<u16>("MASTER_PORT")? {
            Some(port) => port.checked_add(1).unwrap_or(port.wrapping_sub(1)),
            None => PORTS.start + (name % PORTS.len() as u64) as u16,
        };
        Ok(Address::Tcp(host, port))
    }
}

/// The first name of a Slurm host list, such as `gpu[08-11,14],login`.
fn first_host(list: &str) -> Option<String> {
    let (mut host, mut rest) = (String::new(), list);
    loop {
        let end = rest.find(['[', ',']).unwrap_or(rest.len());
        host += &rest[..end];
        let Some(bracketed) = rest[end..].strip_prefix('[') else {
            return Some(host).filter(|host| !host.is_empty());
        };
        let (ranges, after) = bracketed.split_once(']')?;
        host += ranges.split([',', '-']).next()?;
        rest = after;
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every build.
fn digest(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
