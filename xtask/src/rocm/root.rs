//! The cached Debian root that holds ROCm 7.

use std::env;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{apt, require};
use crate::cargo::output;

/// The root's folder. Its number goes up with any change to what the root holds.
const NAME: &str = "debian-root-2";

const FROM_SID: &str = "g++ pkgconf libamd-smi-dev";
const FROM_EXPERIMENTAL: &str = "hipcc libamdhip64-dev libhipblas-common-dev libhipblaslt-dev \
    libmiopen-dev librccl-dev librocblas-dev librocfft-dev librocrand-dev librocsolver-dev \
    librocsparse-dev libroctx-dev rocminfo";

/// Installs the newest clang, whose code objects are those of later releases of ROCm.
const NEWEST_CLANG: &str = "--customize-hook=chroot \"$1\" sh -ec '\
    n=$(apt-cache pkgnames clang- | sed -n \"s/^clang-\\([0-9]*\\)$/\\1/p\" | sort -n | tail -n 1); \
    apt-get install --yes --no-install-recommends --target-release experimental \
        clang-$n clang-tools-$n lld-$n llvm-$n; \
    ln -s ../../lib/llvm-$n/bin/clang++ /usr/local/bin/newest-clang++'";

/// What a whole root has.
const PROOF: &str = "usr/bin/hipcc";

/// The root's path. The first caller sets it up while any others wait.
pub(super) fn get_or_create() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache folder; set XDG_CACHE_HOME")?
        .join("rocm-rs");
    let root = cache.join(NAME);
    cached(root.clone(), PROOF, bootstrap).with_context(|| format!("setting up {}", root.display()))
}

/// The folder `root`, which `fill` makes unless it has the file `proof`.
pub(super) fn cached(
    root: PathBuf,
    proof: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let usable = || root.join(proof).exists();
    if usable() {
        return Ok(root);
    }
    fs::create_dir_all(root.with_file_name(""))?;
    let lock = File::create(root.with_extension("lock"))?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        eprintln!("Waiting for another process to set up {}", root.display());
    }
    lock.lock()?;
    if !usable() {
        let partial = root.with_extension("partial");
        for stale in [&root, &partial]
            .into_iter()
            .filter(|folder| folder.exists())
        {
            fs::remove_dir_all(stale)?;
        }
        fs::create_dir(&partial)?;
        fill(&partial).inspect_err(|_| drop(fs::remove_dir_all(&partial)))?;
        fs::rename(&partial, &root)?;
    }
    Ok(root)
}

/// Installs Debian in `folder`. It goes through a tar stream so that the files belong to the user,
/// and not to the subordinate ids that mmdebstrap works under.
fn bootstrap(folder: &Path) -> Result<()> {
    require("mmdebstrap", "mmdebstrap debian-archive-keyring")?;
    let privileged = output(Command::new("id").arg("-u"))?.trim() == "0";
    if !privileged {
        require("newuidmap", "uidmap")?;
    }
    eprintln!(
        "This machine has no ROCm 7. Installing Debian's, once: 2 GB to fetch, 6 GB to keep."
    );
    let install = r#"--customize-hook=chroot "$1" apt-get install --yes --no-install-recommends"#;
    let mut mmdebstrap = Command::new("mmdebstrap")
        .args(["--variant=apt", "--format=tar"])
        .arg(if privileged {
            "--mode=root"
        } else {
            "--mode=unshare"
        })
        .args(
            apt::acquire_settings()?
                .iter()
                .map(|line| format!("--aptopt={line}")),
        )
        .arg(r#"--setup-hook=sed -i "p; s/ sid / experimental /" "$1/etc/apt/sources.list""#)
        .arg(format!("{install} {FROM_SID}"))
        .arg(format!(
            "{install} --target-release experimental {FROM_EXPERIMENTAL}"
        ))
        .arg(NEWEST_CLANG)
        .args(["sid", "-"])
        .args(apt::mirror()?)
        // /tmp is often held in memory, and too small.
        .env("TMPDIR", env::var_os("TMPDIR").unwrap_or("/var/tmp".into()))
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run mmdebstrap")?;
    let stream = mmdebstrap
        .stdout
        .take()
        .context("mmdebstrap has no output")?;
    let unpacked = output(
        Command::new("tar")
            .args([
                "--extract",
                "--file=-",
                "--no-same-owner",
                "--no-same-permissions",
            ])
            // The machine's apt settings may hold a proxy's password.
            .args(["--exclude=./dev", "--exclude=./etc/apt", "--directory"])
            .arg(folder)
            .stdin(stream),
    );
    let status = mmdebstrap.wait()?;
    ensure!(
        status.success(),
        "mmdebstrap failed ({status}). It needs a debian-archive-keyring recent enough for sid \
         and, for a user other than root, user namespaces and a range in /etc/subuid and /etc/subgid"
    );
    unpacked.map(drop)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn fill(folder: &Path) -> Result<()> {
        fs::create_dir_all(folder.join("usr/bin"))?;
        Ok(fs::write(folder.join("usr/bin/hipcc"), "")?)
    }

    #[test]
    fn a_failed_set_up_leaves_no_root_and_a_damaged_root_is_rebuilt() {
        let cache = tempfile::tempdir().unwrap();
        let failing = |folder: &Path| fill(folder).and(Err(anyhow::anyhow!("no network")));
        assert!(cached(cache.path().join(NAME), PROOF, failing).is_err());
        assert_eq!(
            fs::read_dir(cache.path()).unwrap().count(),
            1,
            "only the lock stays"
        );

        let program = cached(cache.path().join(NAME), PROOF, fill)
            .unwrap()
            .join("usr/bin/hipcc");
        fs::remove_file(&program).unwrap();
        cached(cache.path().join(NAME), PROOF, fill).unwrap();
        assert!(program.exists());
    }

    #[test]
    fn callers_at_once_share_one_set_up() {
        let (cache, count) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
        let slow = |folder: &Path| {
            count.fetch_add(1, Ordering::Relaxed);
            std::thread::sleep(std::time::Duration::from_millis(50));
            fill(folder)
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| cached(cache.path().join(NAME), PROOF, slow).unwrap());
            }
        });
        assert_eq!(count.into_inner(), 1);
    }
}
