//! Writing to a path that the user named.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a result goes. Open it before the work, so that a wrong path costs no time.
pub(crate) struct Output {
    path: PathBuf,
    target: Target,
}

enum Target {
    /// The process's own streams are not opened again, so that they keep their place in a file.
    Stdout,
    Stderr,
    /// A pipe, a device or an inherited descriptor, which is appended to.
    Stream(File),
    /// A plain file, which is replaced by the whole result or left as it was.
    File(PathBuf),
}

impl Output {
    /// Checks that `path` can be written, and changes nothing yet.
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        let target = Target::open(path).map_err(|error| failure(path, &error))?;
        let path = path.into();
        Ok(Self { path, target })
    }

    /// Prints a line for the user, on standard error if the result takes standard output.
    pub(crate) fn report(output: Option<&Self>, line: &str) -> io::Result<()> {
        match output.map(|output| &output.target) {
            Some(Target::Stdout) => writeln!(io::stderr(), "{line}"),
            _ => writeln!(io::stdout(), "{line}"),
        }
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> Result<(), String> {
        let send = |stream: &mut dyn Write| stream.write_all(bytes).and_then(|()| stream.flush());
        match &self.target {
            Target::Stdout => send(&mut io::stdout()),
            Target::Stderr => send(&mut io::stderr()),
            Target::Stream(stream) => send(&mut &*stream),
            Target::File(path) => replace(path, bytes),
        }
        .map_err(|error| failure(&self.path, &error))
    }
}

fn failure(path: &Path, error: &io::Error) -> String {
    format!("writing {}: {error}", path.display())
}

impl Target {
    fn open(path: &Path) -> io::Result<Self> {
        let path = follow_links(path)?;
        let append = || File::options().append(true).open(&path);
        match descriptor(&path) {
            Some(1) => return Ok(Self::Stdout),
            Some(2) => return Ok(Self::Stderr),
            Some(_) => return append().map(Self::Stream),
            None => {}
        }
        match append() {
            Ok(stream) if !stream.metadata()?.is_file() => Ok(Self::Stream(stream)),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => draft(&path).map(|_| Self::File(path)),
        }
    }
}

/// The number in a path such as `/dev/fd/3`.
fn descriptor(path: &Path) -> Option<u32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = fs::canonicalize(path.parent()?).ok()?;
    (folder == fs::canonicalize("/dev/fd").ok()?).then_some(number)
}

/// Follows symbolic links as far as a descriptor, or a file that need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(next) if descriptor(&path).is_none() => path = path.with_file_name(next),
            _ => break,
        }
    }
    Ok(path)
}

/// A new file beside `path`, which is removed unless it is kept.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    // In `missing/`, the last name is a folder's too.
    let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    let folder = path.parent().filter(|_| !is_folder).unwrap_or(path);
    tempfile::Builder::new().make_in(folder, |name| File::create_new(name))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = draft(path)?;
    let mut file = draft.as_file();
    if let Ok(old) = fs::metadata(path) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and only a group's members may give it that group.
            let _ = fchown(file, Some(old.uid()), None);
            let _ = fchown(file, None, Some(old.gid()));
        }
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::{self, File, Permissions};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;
    use std::process::Command;

    use super::{Output, Target};
    use crate::Outcome;

    fn save(path: impl AsRef<Path>) -> Result<(), String> {
        Output::open(path.as_ref())?.write(b"new\n")
    }

    #[test]
    fn descriptors_are_appended_to() -> Outcome {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("log");
        fs::write(&path, "old\n")?;
        let log = File::options().append(true).open(&path)?;
        save(format!("/dev/fd/{}", log.as_raw_fd()))?;
        assert_eq!(fs::read_to_string(path)?, "old\nnew\n");

        let target = |path: &str| Output::open(path.as_ref()).map(|output| output.target);
        assert!(matches!(target("/dev/stdout")?, Target::Stdout));
        assert!(matches!(target("/proc/self/fd/2")?, Target::Stderr));
        Ok(())
    }

    #[test]
    fn a_fifo_is_written_into() -> Outcome {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("fifo");
        assert!(Command::new("mkfifo").arg(&path).status()?.success());
        let same = path.clone();
        let reader = std::thread::spawn(|| fs::read_to_string(same));
        save(&path)?;
        assert!(!fs::metadata(path)?.is_file());
        assert_eq!(reader.join().unwrap()?, "new\n");
        Ok(())
    }

    #[test]
    fn links_and_permissions_stay() -> Outcome {
        let folder = tempfile::tempdir()?;
        let [link, file] = ["link", "file"].map(|name| folder.path().join(name));
        symlink("file", &link)?;
        save(&link)?;
        assert_eq!(fs::read_to_string(&file)?, "new\n");

        fs::write(&file, "something longer\n")?;
        fs::set_permissions(&file, Permissions::from_mode(0o604))?;
        save(&link)?;
        assert!(link.is_symlink() && fs::read_to_string(&file)? == "new\n");
        assert_eq!(fs::metadata(&file)?.permissions().mode() & 0o777, 0o604);
        Ok(())
    }

    #[test]
    fn opening_finds_a_wrong_path_and_changes_nothing() -> Outcome {
        let folder = tempfile::tempdir()?;
        let at = |name| folder.path().join(name);
        symlink("loop", at("loop"))?;
        for wrong in [".", "missing/x", "missing/", "loop"] {
            let error = Output::open(&at(wrong)).err().ok_or(wrong)?;
            assert!(error.contains(wrong), "{error}");
        }
        fs::write(at("old"), "old\n")?;
        let _outputs = [Output::open(&at("old"))?, Output::open(&at("new"))?];
        assert_eq!(fs::read_to_string(at("old"))?, "old\n");
        assert_eq!(fs::read_dir(folder.path())?.count(), 2);
        Ok(())
    }
}
