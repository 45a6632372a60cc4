//! Made-up environments, and meetings on sockets of the tests' own.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use hip::{ErrorKind, Result};
use testkit::assert_error;

use super::socket::Address;
use super::{Job, Launcher};
use crate::UniqueId;

const LONG: Option<Duration> = Some(Duration::from_secs(60));
const SHORT: Option<Duration> = Some(Duration::from_millis(200));

const TORCHRUN: &str = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 LOCAL_WORLD_SIZE=4 MASTER_ADDR=head \
    MASTER_PORT=29500 TORCHELASTIC_RUN_ID=run";
const SRUN: &str = "SLURM_PROCID=6 SLURM_STEP_NUM_TASKS=16 SLURM_LOCALID=2 SLURM_JOB_ID=77 \
    SLURM_STEP_ID=0 SLURM_STEP_TASKS_PER_NODE=4(x4) SLURM_STEP_NODELIST=gpu[08-10,14]";
const MPIRUN: &str = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 \
    OMPI_COMM_WORLD_LOCAL_SIZE=2 PMIX_NAMESPACE=9";

/// The job of `NAME=value` words, of which later ones win. A `~` stands for a space.
fn job(words: &[&str]) -> Result<Job> {
    let words = words.join(" ");
    Job::read(&|name| {
        let mut pairs = words
            .split_whitespace()
            .rev()
            .filter_map(|word| word.split_once('='));
        pairs
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1.replace('~', " "))
    })
}

fn place(job: &Job) -> (Option<Launcher>, [usize; 3]) {
    (job.launcher(), [job.rank(), job.size(), job.local_rank()])
}

fn tcp(words: &[&str]) -> (String, u16) {
    match job(words).unwrap().address {
        Some(Address::Tcp(host, port)) => (host, port),
        other => panic!("{other:?} is no TCP address"),
    }
}

#[test]
fn each_launcher_is_read_and_the_inner_one_wins() -> Result<()> {
    let mpich = "PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=2 MPI_LOCALNRANKS=3";
    assert_eq!(place(&job(&[SRUN])?), (Some(Launcher::Slurm), [6, 16, 2]));
    assert_eq!(
        place(&job(&[SRUN, TORCHRUN])?),
        (Some(Launcher::Torchrun), [5, 8, 1])
    );
    assert_eq!(
        place(&job(&[SRUN, mpich])?),
        (Some(Launcher::Mpich), [2, 3, 2])
    );
    let mpirun = job(&[SRUN, MPIRUN, "MASTER_ADDR=head"])?;
    assert_eq!(place(&mpirun), (Some(Launcher::OpenMpi), [3, 4, 1]));
    Ok(())
}

#[test]
fn a_batch_script_is_one_process() -> Result<()> {
    let script = job(&["SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_LOCALID=0 SLURM_JOB_ID=77"])?;
    assert_eq!((place(&script), script.address), ((None, [0, 1, 0]), None));
    Ok(())
}

/// Rank 2 of 3 with the local rank 1, as each launcher gives it, and what says "on one machine".
const LAUNCHES: [(Launcher, &str, &str); 12] = [
    (
        Launcher::Torchrun,
        "RANK=2 WORLD_SIZE=3 LOCAL_RANK=1",
        "LOCAL_WORLD_SIZE=3",
    ),
    (
        Launcher::Horovod,
        "HOROVOD_RANK=2 HOROVOD_SIZE=3 HOROVOD_LOCAL_RANK=1",
        "HOROVOD_LOCAL_SIZE=3",
    ),
    (
        Launcher::OpenMpi,
        "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_RANK=1 PMIX_RANK=2",
        "OMPI_COMM_WORLD_LOCAL_SIZE=3",
    ),
    (
        Launcher::Mvapich,
        "MV2_COMM_WORLD_RANK=2 MV2_COMM_WORLD_SIZE=3 MV2_COMM_WORLD_LOCAL_RANK=1 PMI_ID=2",
        "MV2_COMM_WORLD_LOCAL_SIZE=3",
    ),
    (
        Launcher::Mpich,
        "PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=1",
        "MPI_LOCALNRANKS=3",
    ),
    (
        Launcher::Mpich,
        "PMI_ID=2 WORLD_SIZE=3 MPI_LOCALRANKID=1",
        "MPI_LOCALNRANKS=3",
    ),
    (
        Launcher::Flux,
        "FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3 FLUX_TASK_LOCAL_ID=1 PMI_RANK=2 PMI_SIZE=3",
        "FLUX_JOB_NNODES=1",
    ),
    (
        Launcher::Jsrun,
        "JSM_NAMESPACE_RANK=2 JSM_NAMESPACE_SIZE=3 JSM_NAMESPACE_LOCAL_RANK=1 PMIX_RANK=2",
        "JSM_NAMESPACE_LOCAL_SIZE=3",
    ),
    (
        Launcher::Slurm,
        "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3 SLURM_LOCALID=1 PALS_RANKID=2 PMI_RANK=2 PMI_SIZE=3",
        "SLURM_STEP_TASKS_PER_NODE=3",
    ),
    (
        Launcher::Pals,
        "PALS_RANKID=2 PMI_SIZE=3 PALS_LOCAL_RANKID=1",
        "PALS_LOCAL_SIZE=3",
    ),
    (
        Launcher::Pals,
        "PALS_RANKID=2 PMIX_RANK=2 WORLD_SIZE=3 PALS_LOCAL_RANKID=1",
        "PALS_LOCAL_SIZE=3",
    ),
    (
        Launcher::Pmi,
        "PMI_RANK=2 PMI_SIZE=3 PMI_LOCAL_RANK=1",
        "PMI_LOCAL_SIZE=3",
    ),
];

/// The shell of `salloc`, or of `srun --pty`.
const SHELL: &str = "SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967290 \
    SLURM_STEP_NUM_TASKS=1 SLURM_STEP_TASKS_PER_NODE=1";

#[test]
fn every_launcher_is_joined_from_any_shell() -> Result<()> {
    for (launcher, words, one_machine) in LAUNCHES {
        for shell in ["", SHELL] {
            let spread = job(&[shell, words, "MASTER_ADDR=head"])?;
            assert_eq!(place(&spread), (Some(launcher), [2, 3, 1]), "{words}");
            assert!(matches!(spread.address, Some(Address::Tcp(..))), "{words}");
            let local = job(&[shell, words, one_machine])?;
            assert!(matches!(local.address, Some(Address::Unix(_))), "{words}");
        }
    }
    for (launcher, rank) in [
        (Launcher::Pmix, "PMIX_RANK=2"),
        (Launcher::Alps, "ALPS_APP_PE=2"),
    ] {
        let completed = job(&[rank, "WORLD_SIZE=3 LOCAL_RANK=1 MASTER_ADDR=head"])?;
        assert_eq!(place(&completed), (Some(launcher), [2, 3, 1]));
    }
    Ok(())
}

#[test]
fn no_part_of_a_launch_makes_a_job_of_one() {
    for (_, words, _) in LAUNCHES {
        let words = Vec::from_iter(words.split(' '));
        for kept in 1..1 << words.len() {
            let part = (0..words.len()).filter(|index| kept >> index & 1 != 0);
            let part = Vec::from_iter(part.map(|index| words[index])).join(" ");
            for around in ["", "MASTER_ADDR=head", SHELL, "RANK=0 WORLD_SIZE=1"] {
                let outcome = job(&[around, &part]).map(|job| job.size());
                assert!(!matches!(outcome, Ok(1)), "{around} {part}");
            }
        }
    }
}

#[test]
fn an_incomplete_launch_is_refused_by_name() -> Result<()> {
    for (words, named) in [
        ("PMI_RANK=1 PMI_SIZE=4", ["PMI_RANK=1", "MASTER_ADDR"]),
        (
            "PMI_RANK=1 PMI_SIZE=4 MASTER_ADDR=head",
            ["PMI_RANK=1", "LOCAL_RANK is not set"],
        ),
        ("WORLD_SIZE=8 LOCAL_RANK=3", ["WORLD_SIZE=8", "its RANK"]),
        ("RANK=~ WORLD_SIZE=8", ["WORLD_SIZE=8", "its RANK"]),
        ("WORLD_SIZE=eight", ["WORLD_SIZE=eight", "its RANK"]),
        ("PMIX_RANK=0", ["PMIX_RANK=0", "WORLD_SIZE is not set"]),
        ("ALPS_APP_PE=0", ["ALPS_APP_PE=0", "WORLD_SIZE is not set"]),
        (
            "PALS_RANKID=0 PALS_LOCAL_SIZE=1",
            ["PALS_RANKID=0", "WORLD_SIZE is not set"],
        ),
        (
            "SLURM_PROCID=3 SLURM_NTASKS=8",
            ["SLURM_PROCID=3", "one of several"],
        ),
        (
            "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=2",
            ["SLURM_NTASKS=8", "one of several"],
        ),
        ("MP_CHILD=0 MP_PROCS=2", ["MP_PROCS=2", "one of several"]),
        ("NODE_RANK=1", ["NODE_RANK=1", "one of several"]),
        (
            &format!("{MPIRUN} RANK=0 WORLD_SIZE=1"),
            ["OMPI_COMM_WORLD_SIZE=4", "Torchrun job has only one"],
        ),
        (
            &format!("{SRUN} RANK=0 WORLD_SIZE=1"),
            ["SLURM_STEP_NUM_TASKS=16", "ROCM_RS_ALONE=1"],
        ),
    ] {
        assert_error(job(&[words]), ErrorKind::InvalidArgument, &named);
        assert_error(
            job(&[words, "ROCM_RS_ALONE=0"]),
            ErrorKind::InvalidArgument,
            &named,
        );
        assert_eq!(place(&job(&[words, "ROCM_RS_ALONE=1"])?), (None, [0, 1, 0]));
    }
    Ok(())
}

#[test]
fn a_job_of_one_needs_nothing_more() -> Result<()> {
    for (words, launcher) in [
        ("RANK=0 WORLD_SIZE=1", Some(Launcher::Torchrun)),
        (
            "RANK=0 WORLD_SIZE=1 LOCAL_RANK=-1 MASTER_PORT=x",
            Some(Launcher::Torchrun),
        ),
        ("PMI_RANK=0 PMI_SIZE=1", Some(Launcher::Pmi)),
        ("PMIX_RANK=0 WORLD_SIZE=1", Some(Launcher::Pmix)),
        (&format!("{SHELL} PMIX_RANK=0"), Some(Launcher::Slurm)),
        (
            "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967291",
            None,
        ),
        ("WORLD_SIZE=1 LOCAL_RANK=0 MASTER_ADDR=head", None),
        ("RANK= WORLD_SIZE=~ PMI_RANK=", None),
    ] {
        let job = job(&[words])?;
        assert_eq!(
            (place(&job), job.address),
            ((launcher, [0, 1, 0]), None),
            "{words}"
        );
    }
    Ok(())
}

#[test]
fn a_missing_local_rank_comes_from_a_launcher_that_agrees() -> Result<()> {
    let copied = job(&[SRUN, "RANK=6 WORLD_SIZE=16 MASTER_ADDR=head"])?;
    assert_eq!(place(&copied), (Some(Launcher::Torchrun), [6, 16, 2]));
    let other = job(&[SRUN, "RANK=6 WORLD_SIZE=32 MASTER_ADDR=head"]);
    assert_error(
        other,
        ErrorKind::InvalidArgument,
        &["LOCAL_RANK is not set"],
    );
    assert_eq!(
        job(&["RANK=2 WORLD_SIZE=3 LOCAL_WORLD_SIZE=3"])?.local_rank(),
        2
    );
    Ok(())
}

#[test]
fn values_may_be_padded() -> Result<()> {
    let padded = job(&["RANK=~02 WORLD_SIZE=3~ LOCAL_RANK=~1~ LOCAL_WORLD_SIZE=~03"])?;
    assert_eq!(place(&padded), (Some(Launcher::Torchrun), [2, 3, 1]));
    assert!(matches!(padded.address, Some(Address::Unix(_))));
    assert_eq!(
        tcp(&[TORCHRUN, "MASTER_ADDR=~head~ MASTER_PORT=~7~"]),
        ("head".into(), 8)
    );
    Ok(())
}

#[test]
fn an_ipv6_address_may_have_brackets() {
    for (given, host) in [
        ("[::1]", "::1"),
        ("::1", "::1"),
        ("[fe80::1%eth0]", "fe80::1%eth0"),
    ] {
        let found = tcp(&[TORCHRUN, &format!("MASTER_ADDR={given}")]);
        assert_eq!(found, (host.into(), 29501));
    }
    assert_eq!(Address::Tcp("::1".into(), 7).to_string(), "[::1]:7");
}

#[test]
fn addresses_follow_the_launcher() {
    assert_eq!(tcp(&[TORCHRUN]), ("head".into(), 29501));
    assert_eq!(
        tcp(&[TORCHRUN, "ROCM_RS_RENDEZVOUS=[::1]:7"]),
        ("::1".into(), 7)
    );
    assert_eq!(tcp(&[SRUN]), tcp(&[SRUN, "SLURM_PROCID=0"]));
    assert_ne!(tcp(&[SRUN]), tcp(&[SRUN, "SLURM_STEP_ID=1"]));
    for (list, first) in [
        ("gpu[08-10,14]", "gpu08"),
        ("a,b[1-2]", "a"),
        ("r[2,3]n[01-4].x,c", "r2n01.x"),
    ] {
        assert_eq!(
            tcp(&[SRUN, &format!("SLURM_STEP_NODELIST={list}")]).0,
            first
        );
    }
    let local = job(&[SRUN, "SLURM_STEP_TASKS_PER_NODE=16"]).unwrap();
    assert!(matches!(local.address, Some(Address::Unix(_))));
}

#[test]
fn a_wrong_variable_is_named() {
    for (words, named) in [
        ([TORCHRUN, "RANK=8"], "WORLD_SIZE is only 8"),
        ([TORCHRUN, "RANK=-1"], "RANK holds \"-1\""),
        ([TORCHRUN, "WORLD_SIZE="], "WORLD_SIZE is not set"),
        ([TORCHRUN, "MASTER_PORT=70000"], "MASTER_PORT"),
        ([TORCHRUN, "ROCM_RS_RENDEZVOUS=head"], "not host:port"),
        ([TORCHRUN, "ROCM_RS_RENDEZVOUS=::1"], "not host:port"),
        ([TORCHRUN, "ROCM_RS_RENDEZVOUS=[]:7"], "not host:port"),
        ([TORCHRUN, "MASTER_PORT=0"], "MASTER_PORT holds"),
        ([TORCHRUN, "MASTER_ADDR=head:29500"], "MASTER_ADDR holds"),
        ([TORCHRUN, "MASTER_ADDR=[::1"], "MASTER_ADDR holds"),
        ([TORCHRUN, "ROCM_RS_ALONE=yes"], "ROCM_RS_ALONE holds"),
        ([SRUN, "SLURM_STEP_NODELIST=gpu[1"], "which machine"),
        ([MPIRUN, ""], "-x MASTER_ADDR"),
    ] {
        assert_error(job(&words), ErrorKind::InvalidArgument, &[named]);
    }
}

fn id() -> Result<UniqueId> {
    Ok(UniqueId::from_bytes(std::array::from_fn(|index| {
        index as u8
    })))
}

/// A process of a job that meets at `address`.
fn process(address: &Address, name: &str, rank: usize, size: usize) -> Job {
    let words = format!("RANK={rank} WORLD_SIZE={size} ROCM_RS_JOB={name}");
    let mut job = job(&[TORCHRUN, &words]).unwrap();
    job.address = Some(address.clone());
    job
}

fn ask(job: &Job, timeout: Option<Duration>) -> Result<UniqueId> {
    job.share(timeout, || panic!("only rank 0 makes the identifier"))
}

fn socket_in(folder: &tempfile::TempDir) -> (PathBuf, Address) {
    let path = folder.path().join("socket");
    (path.clone(), Address::Unix(path))
}

fn connect(path: &Path) -> UnixStream {
    let attempt = |_| {
        UnixStream::connect(path)
            .inspect_err(|_| thread::sleep(Duration::from_millis(10)))
            .ok()
    };
    (0..3000).find_map(attempt).expect("rank 0 listens")
}

#[test]
fn ranks_meet_over_tcp() -> Result<()> {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let address = Address::Tcp("127.0.0.1".into(), port);
    let jobs = [3, 1, 2].map(|rank| process(&address, "a", rank, 4));
    let guests = jobs.map(|job| thread::spawn(move || ask(&job, LONG)));
    process(&address, "a", 0, 4).share(LONG, id)?;
    for guest in guests {
        assert_eq!(guest.join().unwrap()?, id()?);
    }
    Ok(())
}

#[test]
fn strangers_are_turned_away_and_the_job_goes_on() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, address) = socket_in(&folder);
    let host = process(&address, "a", 0, 3);
    let host = thread::spawn(move || host.share(LONG, id));

    let _silent = connect(&path);
    let mut talkative = connect(&path);
    assert!(
        talkative.write_all(&vec![b'x'; 16 << 20]).is_err(),
        "rank 0 read on"
    );
    let refused = |job, why| assert_error(ask(&job, LONG), ErrorKind::InvalidArgument, &[why]);
    refused(process(&address, "b", 1, 3), "another job");
    refused(process(&address, "a", 1, 4), "another number");
    assert_eq!(ask(&process(&address, "a", 1, 3), LONG)?, id()?);
    refused(process(&address, "a", 1, 3), "has this rank");
    assert_eq!(ask(&process(&address, "a", 2, 3), LONG)?, id()?);
    host.join().unwrap()?;
    assert!(!path.exists());
    Ok(())
}

#[test]
fn both_sides_have_a_deadline() {
    let folder = tempfile::tempdir().unwrap();
    let (path, address) = socket_in(&folder);
    let (host, guest) = (process(&address, "a", 0, 3), process(&address, "a", 1, 3));
    assert_error(
        ask(&guest, SHORT),
        ErrorKind::Timeout,
        &["rank 0 had not answered"],
    );

    let mute = UnixListener::bind(&path).unwrap();
    assert_error(ask(&guest, SHORT), ErrorKind::Timeout, &["timed out"]);
    assert_error(
        host.share(SHORT, id),
        ErrorKind::Io,
        &["ROCM_RS_RENDEZVOUS"],
    );

    // The socket's file stays, as after a crash.
    drop(mute);
    assert_error(
        host.share(SHORT, id),
        ErrorKind::Timeout,
        &["2 had not come", "[1, 2]"],
    );
}

#[test]
fn another_programs_answer_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let (path, address) = socket_in(&folder);
    let listener = UnixListener::bind(path).unwrap();
    let server = thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.read_exact(&mut [0; 32]).unwrap();
        socket.write_all(&vec![b'x'; 16 << 20]).is_err()
    });
    let outcome = ask(&process(&address, "a", 1, 2), LONG);
    assert_error(outcome, ErrorKind::InvalidArgument, &["another program"]);
    assert!(server.join().unwrap(), "the guest read on");
}
