//! The launchers, and the variables that each one sets.

/// A program that starts the processes of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Launcher {
    /// `torchrun`, `deepspeed`, or anything else that sets `RANK` and `WORLD_SIZE`.
    Torchrun,
    /// Open MPI's `mpirun`.
    OpenMpi,
    /// Hydra, the `mpiexec` of MPICH and Intel MPI.
    Mpich,
    /// Slurm's `srun`.
    Slurm,
    /// `horovodrun`, with its Gloo controller.
    Horovod,
    /// MVAPICH's `mpirun_rsh`.
    Mvapich,
    /// `flux run` or `flux submit`.
    Flux,
    /// LSF's `jsrun`.
    Jsrun,
    /// The `mpiexec` of Cray PALS.
    Pals,
    /// The `aprun` of Cray ALPS.
    Alps,
    /// Anything else that sets `PMI_RANK`.
    Pmi,
    /// Anything else that sets `PMIX_RANK`.
    Pmix,
}

/// The names that a value can have. The first one that is set holds it.
pub(super) type Names = &'static [&'static str];

/// The names of a launcher's variables.
pub(super) struct Dialect {
    pub(super) launcher: Launcher,
    /// A variable that must be set besides the rank, where the rank alone proves nothing.
    pub(super) sign: Option<&'static str>,
    pub(super) rank: Names,
    /// A launcher that does not always give the size takes it from the user's `WORLD_SIZE`.
    pub(super) size: Names,
    pub(super) local_rank: Names,
    pub(super) local_size: Names,
    /// The number of machines, for a launcher that gives no local size.
    pub(super) machines: Names,
    /// Together they tell the job from others.
    pub(super) identity: Names,
}

impl Dialect {
    const fn new(launcher: Launcher, rank: Names, size: Names) -> Self {
        Self {
            launcher,
            sign: None,
            rank,
            size,
            local_rank: &[],
            local_size: &[],
            machines: &[],
            identity: &[],
        }
    }

    /// Whether its job of one task is often a shell, in which another launcher is run.
    pub(super) fn is_scheduler(&self) -> bool {
        matches!(
            self.launcher,
            Launcher::Slurm | Launcher::Flux | Launcher::Jsrun
        )
    }
}

/// Inner launchers come first, since they inherit the variables of the schedulers, which follow.
/// The last four are also interfaces that the schedulers offer, and say less than those do.
pub(super) const DIALECTS: &[Dialect] = &[
    Dialect {
        local_rank: &["LOCAL_RANK"],
        local_size: &["LOCAL_WORLD_SIZE"],
        identity: &["TORCHELASTIC_RUN_ID", "MASTER_PORT"],
        ..Dialect::new(Launcher::Torchrun, &["RANK"], &["WORLD_SIZE"])
    },
    Dialect {
        local_rank: &["HOROVOD_LOCAL_RANK"],
        local_size: &["HOROVOD_LOCAL_SIZE"],
        identity: &["HOROVOD_GLOO_RENDEZVOUS_PORT"],
        ..Dialect::new(Launcher::Horovod, &["HOROVOD_RANK"], &["HOROVOD_SIZE"])
    },
    Dialect {
        local_rank: &["OMPI_COMM_WORLD_LOCAL_RANK"],
        local_size: &["OMPI_COMM_WORLD_LOCAL_SIZE"],
        identity: &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
        ..Dialect::new(
            Launcher::OpenMpi,
            &["OMPI_COMM_WORLD_RANK"],
            &["OMPI_COMM_WORLD_SIZE"],
        )
    },
    Dialect {
        local_rank: &["MV2_COMM_WORLD_LOCAL_RANK"],
        local_size: &["MV2_COMM_WORLD_LOCAL_SIZE"],
        identity: &["MPIRUN_ID"],
        ..Dialect::new(
            Launcher::Mvapich,
            &["MV2_COMM_WORLD_RANK"],
            &["MV2_COMM_WORLD_SIZE"],
        )
    },
    // With `-pmi-port`, Hydra sets PMI_ID and no size.
    Dialect {
        sign: Some("MPI_LOCALRANKID"),
        local_rank: &["MPI_LOCALRANKID"],
        local_size: &["MPI_LOCALNRANKS"],
        ..Dialect::new(
            Launcher::Mpich,
            &["PMI_RANK", "PMI_ID"],
            &["PMI_SIZE", "WORLD_SIZE"],
        )
    },
    Dialect {
        local_rank: &["FLUX_TASK_LOCAL_ID"],
        machines: &["FLUX_JOB_NNODES"],
        identity: &["FLUX_JOB_ID"],
        ..Dialect::new(Launcher::Flux, &["FLUX_TASK_RANK"], &["FLUX_JOB_SIZE"])
    },
    Dialect {
        local_rank: &["JSM_NAMESPACE_LOCAL_RANK"],
        local_size: &["JSM_NAMESPACE_LOCAL_SIZE"],
        identity: &["LSB_JOBID", "PMIX_NAMESPACE"],
        ..Dialect::new(
            Launcher::Jsrun,
            &["JSM_NAMESPACE_RANK"],
            &["JSM_NAMESPACE_SIZE"],
        )
    },
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, although it is a single process.
    Dialect {
        sign: Some("SLURM_STEP_NUM_TASKS"),
        local_rank: &["SLURM_LOCALID"],
        // It reads "4(x2)" or "4,3" for several machines.
        local_size: &["SLURM_STEP_TASKS_PER_NODE"],
        identity: &["SLURM_JOB_ID", "SLURM_STEP_ID"],
        ..Dialect::new(
            Launcher::Slurm,
            &["SLURM_PROCID"],
            &["SLURM_STEP_NUM_TASKS"],
        )
    },
    Dialect {
        local_rank: &["PALS_LOCAL_RANKID", "PMI_LOCAL_RANK"],
        local_size: &["PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"],
        identity: &["PALS_APID"],
        ..Dialect::new(
            Launcher::Pals,
            &["PALS_RANKID"],
            &["PMI_SIZE", "WORLD_SIZE"],
        )
    },
    Dialect {
        local_rank: &["PMI_LOCAL_RANK"],
        local_size: &["PMI_LOCAL_SIZE"],
        identity: &["PMI_JOBID"],
        ..Dialect::new(
            Launcher::Pmi,
            &["PMI_RANK", "PMI_ID"],
            &["PMI_SIZE", "WORLD_SIZE"],
        )
    },
    Dialect {
        identity: &["PMIX_NAMESPACE"],
        ..Dialect::new(Launcher::Pmix, &["PMIX_RANK"], &["WORLD_SIZE"])
    },
    Dialect {
        identity: &["ALPS_APP_ID"],
        ..Dialect::new(Launcher::Alps, &["ALPS_APP_PE"], &["WORLD_SIZE"])
    },
];

/// Other variables that number a process or its machine from 0. No job is read from them.
pub(super) const OTHER_RANKS: Names = &[
    "NODE_RANK",
    "GROUP_RANK",
    "PALS_NODEID",
    "MPIRUN_RANK",
    "MP_CHILD",
];

/// Other variables that count a job's processes. No job is read from them.
pub(super) const OTHER_SIZES: Names = &["MPIRUN_NPROCS", "MP_PROCS"];
