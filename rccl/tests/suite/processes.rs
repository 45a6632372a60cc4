//! One rank in each process, under made-up launchers. The ranks are this program again.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rccl::{Collectives, Communicator, Reduction};
use testkit::{Outcome, Test, skip, tests};

const FLAG: &str = "--rank";

pub(crate) fn tests() -> Vec<Test> {
    tests![
        cpu_only(a_torchrun_job_meets_over_tcp),
        cpu_only(a_job_meets_at_a_bracketed_address),
        cpu_only(a_slurm_step_meets_on_one_machine),
        cpu_only(a_killed_rank_makes_the_others_fail),
    ]
}

/// If this process is a rank, does its work and exits.
pub(crate) fn run_if_rank() {
    if let [_, flag, rounds] = &Vec::from_iter(std::env::args())[..]
        && flag == FLAG
    {
        let outcome = work(rounds.parse().expect("a number"));
        let outcome = outcome.inspect_err(|error| println!("{:?}", error.kind()));
        std::process::exit(i32::from(
            outcome.is_err() || !rocm_cpu::take_reports().is_empty(),
        ));
    }
}

fn work(rounds: u64) -> hip::Result<()> {
    let world = Communicator::builder()
        .timeout(Duration::from_secs(4))
        .join_env()?;
    let (stream, rank, size) = (world.stream(), world.rank(), world.size());
    let mut x = stream.zeros::<u32>(1)?;
    for round in 0..rounds {
        stream.fill(&mut x, rank as u32 + 1)?;
        world.all_reduce_in_place(&mut x, Reduction::Sum)?;
        world.synchronize()?;
        assert_eq!(stream.download(&x)?, [6]);
        if round == 0 {
            println!(
                "rank {rank} of {size} on device {}",
                stream.device().ordinal()
            );
        }
    }
    let half = world
        .split(Some(rank as u32 % 2), 0)?
        .expect("it has a colour");
    stream.fill(&mut x, rank as u32 + 1)?;
    half.all_reduce_in_place(&mut x, Reduction::Sum)?;
    let mut y = stream.zeros::<u32>(1)?;
    rccl::group(|group| {
        group.on(&world).send(&x, (rank + 1) % size)?;
        group.on(&world).receive(&mut y, (rank + size - 1) % size)
    })?;
    println!("{:?}", stream.download(&y)?);
    world.check()
}

/// A rank's process, which does not outlive the test.
struct Rank(Child);

impl Drop for Rank {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Rank {
    /// The rest of its output, and its exit code.
    fn finish(&mut self) -> std::io::Result<(String, Option<i32>)> {
        let mut text = String::new();
        self.0
            .stdout
            .take()
            .expect("it is piped")
            .read_to_string(&mut text)?;
        Ok((text, self.0.wait()?.code()))
    }
}

/// Starts three ranks, with `#` in the `NAME=value` words standing for the rank.
fn launch(folder: &Path, words: &str, rounds: u64) -> std::io::Result<Vec<Rank>> {
    let start = |rank: usize| {
        let words = words.replace('#', &rank.to_string());
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([FLAG, &rounds.to_string()])
            .stdout(Stdio::piped())
            .env_clear();
        command.env("TMPDIR", folder).env("ROCM_RS_PLATFORM", "cpu");
        command.env("ROCM_RS_CPU_DEVICES", "gfx942,gfx942,gfx942");
        command.envs(
            words
                .split_whitespace()
                .filter_map(|word| word.split_once('=')),
        );
        command.spawn().map(Rank)
    };
    (0..3).map(start).collect()
}

fn succeeds(words: &str) -> Outcome {
    let folder = tempfile::tempdir()?;
    for (rank, mut process) in launch(folder.path(), words, 3)?.into_iter().enumerate() {
        let expected = format!("rank {rank} of 3 on device {rank}\n[{}]\n", [4, 4, 2][rank]);
        assert_eq!(process.finish()?, (expected, Some(0)));
    }
    assert_eq!(folder.path().read_dir()?.count(), 0, "files were left");
    Ok(())
}

fn a_torchrun_job_meets_over_tcp() -> Outcome {
    let free = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let place = "RANK=# LOCAL_RANK=# WORLD_SIZE=3 TORCHELASTIC_RUN_ID=none";
    succeeds(&format!(
        "{place} MASTER_ADDR=127.0.0.1 MASTER_PORT={}",
        free - 1
    ))
}

fn a_job_meets_at_a_bracketed_address() -> Outcome {
    let Ok(free) = TcpListener::bind("[::1]:0").and_then(|it| it.local_addr()) else {
        return skip("this machine has no IPv6 loopback");
    };
    let place = "PMI_RANK=# PMI_SIZE=3 LOCAL_RANK=#";
    succeeds(&format!(
        "{place} MASTER_ADDR=[::1] MASTER_PORT={}",
        free.port() - 1
    ))
}

const SRUN: &str = "SLURM_PROCID=# SLURM_LOCALID=# SLURM_STEP_NUM_TASKS=3 \
    SLURM_STEP_TASKS_PER_NODE=3 SLURM_JOB_ID=12 SLURM_STEP_ID=0";

fn a_slurm_step_meets_on_one_machine() -> Outcome {
    succeeds(SRUN)
}

fn a_killed_rank_makes_the_others_fail() -> Outcome {
    let folder = tempfile::tempdir()?;
    let mut ranks = launch(folder.path(), SRUN, u64::MAX)?;
    let mut victim = ranks.remove(1);
    let mut line = String::new();
    BufReader::new(victim.0.stdout.as_mut().expect("it is piped")).read_line(&mut line)?;
    assert!(line.starts_with("rank 1 of 3"), "{line}");
    drop(victim);
    for mut survivor in ranks {
        let (text, code) = survivor.finish()?;
        assert!(
            text.ends_with("Timeout\n") && code == Some(1),
            "{code:?}: {text}"
        );
    }
    Ok(())
}
