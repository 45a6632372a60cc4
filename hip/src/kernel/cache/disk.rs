//! The cache's folder, which any number of processes may use at once.
//!
//! An entry appears by a rename, so it is whole or absent, and a checksum catches what a crash
//! leaves. Reading an entry renews its modification time, and the oldest entries are evicted first.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, process};

use super::{Key, entry};
use crate::kernel::code::Compiled;
use crate::settings::FolderSetting;
use crate::{Error, ErrorKind, Result};

const FOLDER_VARIABLE: &str = "ROCM_RS_CACHE";
const LIMIT_VARIABLE: &str = "ROCM_RS_CACHE_MB";
const DEFAULT_LIMIT: u64 = 256 << 20;
/// Only files with this extension are ever removed.
const EXTENSION: &str = "rocm-kernel";

pub(super) struct Folder {
    path: PathBuf,
    limit: u64,
}

fn variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

fn default_path() -> Option<PathBuf> {
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    let base = absolute("XDG_CACHE_HOME")
        .or_else(|| absolute("LOCALAPPDATA"))
        .or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(base.join("rocm-rs").join("kernels"))
}

fn limit() -> Result<u64> {
    let Some(text) = variable(LIMIT_VARIABLE) else {
        return Ok(DEFAULT_LIMIT);
    };
    match text.to_string_lossy().trim().parse::<f64>() {
        Ok(mebibytes) if mebibytes >= 0.0 => Ok((mebibytes * f64::from(1 << 20)) as u64),
        _ => Err(Error::new(
            ErrorKind::InvalidArgument,
            format_args!("{LIMIT_VARIABLE} holds {text:?}, which is not a number of MiB"),
        )),
    }
}

impl Folder {
    /// The folder to use, if any.
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let path = match FolderSetting::read(FOLDER_VARIABLE) {
            FolderSetting::Unset | FolderSetting::On => default_path(),
            FolderSetting::Off => None,
            FolderSetting::At(path) => Some(path),
        };
        let limit = limit()?;
        Ok(path.map(|path| Self { path, limit }))
    }

    fn file(&self, key: &Key) -> PathBuf {
        let hash = entry::hash(key.as_bytes());
        self.path.join(format!("{hash:016x}.{EXTENSION}"))
    }

    pub(super) fn read(&self, key: &Key) -> Option<Compiled> {
        let (mut file, mut bytes) = (File::open(self.file(key)).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        let _ = file.set_modified(SystemTime::now());
        entry::decode(key, &bytes)
    }

    pub(super) fn write(&self, key: &Key, compiled: &Compiled) -> io::Result<()> {
        let bytes = entry::encode(key, compiled);
        if bytes.len() as u64 > self.limit {
            return Ok(());
        }
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.path)?;

        let unique = RandomState::new().hash_one(process::id());
        let draft = self.path.join(format!("draft-{unique:016x}.{EXTENSION}"));
        let written = File::create_new(&draft)?.write_all(&bytes);
        if let Err(error) = written.and_then(|()| fs::rename(&draft, self.file(key))) {
            fs::remove_file(&draft)?;
            return Err(error);
        }
        self.evict()
    }

    /// Removes the oldest files beyond the limit, abandoned drafts included.
    fn evict(&self) -> io::Result<()> {
        let paths = fs::read_dir(&self.path)?.flatten().map(|file| file.path());
        let mut files: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|found| found == EXTENSION))
            .filter_map(|path| Some((fs::metadata(&path).ok()?, path)))
            .map(|(data, path)| (data.modified().ok(), data.len(), path))
            .collect();
        files.sort_unstable();
        let mut total = 0u64;
        for (_, len, path) in files.into_iter().rev() {
            total = total.saturating_add(len);
            if total > self.limit {
                // Another process may have removed the file first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
