//! A file that appears whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use flate2::Compression;
use flate2::write::GzEncoder;
use sqlc_runtime::{Result, lock};
use tempfile::{NamedTempFile, TempPath};

use crate::open_file::io_error;

/// How the names of unfinished files start. Flink, Hive and Spark all skip a name with a leading dot.
pub(crate) const HIDDEN_PREFIX: &str = ".sqlc-inprogress-";

/// An output file that replaces the old one only on [`AtomicFile::commit`]. Dropping it leaves the old one as it was.
///
/// A replaced file keeps its permissions, and a symbolic link to it stays a link. What isn't a regular file, such
/// as `/dev/null` or a pipe, is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    file: Arc<File>,
    target: PathBuf,
    temporary: Option<TempPath>,
    packer: Option<Packer>,
}

/// One gzip stream for all of a file's writers.
#[derive(Clone, Debug)]
struct Packer(Arc<Mutex<GzEncoder<Arc<File>>>>);

impl Packer {
    fn encoder(&self) -> MutexGuard<'_, GzEncoder<Arc<File>>> {
        lock(&self.0)
    }
}

impl Write for Packer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.encoder().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.encoder().flush()
    }
}

impl AtomicFile {
    /// Starts the file that will be at `path`.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(io_error(path))
    }

    /// Has what is written compressed with gzip.
    pub fn gzipped(self) -> Self {
        let encoder = GzEncoder::new(self.file.clone(), Compression::default());
        Self { packer: Some(Packer(Arc::new(Mutex::new(encoder)))), ..self }
    }

    fn open(path: &Path) -> io::Result<Self> {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            old => Some(old?),
        };
        let target = match follow_links(path)? {
            Some(target) if old.as_ref().is_none_or(fs::Metadata::is_file) => target,
            _ => {
                let file = OpenOptions::new().append(true).open(path)?;
                return Ok(Self { file: Arc::new(file), target: path.to_owned(), temporary: None, packer: None });
            }
        };
        if old.is_some() {
            // Renaming would get around the old file's write protection.
            OpenOptions::new().write(true).open(&target)?;
        }
        let (file, temporary) = hidden_file(folder_of(&target))?.into_parts();
        if let Some(old) = old {
            copy_access(&old, &temporary)?;
        }
        Ok(Self { file: Arc::new(file), target, temporary: Some(temporary), packer: None })
    }

    /// Appends to the file, without a buffer unless it is compressed.
    pub fn writer(&self) -> Box<dyn Write + Send> {
        match &self.packer {
            Some(packer) => Box::new(packer.clone()),
            None => Box::new(self.file.clone()),
        }
    }

    /// Puts what has been written on the disk, and then in the old file's place.
    pub fn commit(self) -> Result<()> {
        self.packer.map_or(Ok(()), |packer| packer.encoder().try_finish()).map_err(io_error(&self.target))?;
        let Some(temporary) = self.temporary else { return Ok(()) };
        self.file.sync_all().and_then(|()| Ok(temporary.persist(&self.target)?)).map_err(io_error(&self.target))?;
        sync_folder(folder_of(&self.target));
        Ok(())
    }
}

/// Where a chain of links ends, whether or not a file is there. `None` for an alias of an open descriptor, such as
/// `/dev/stdout`: whoever holds that would keep the old file.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 64;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path).canonicalize()?;
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        } else if !path.is_symlink() {
            return Ok(Some(path));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A new file with a hidden name and normal permissions, which is deleted when it is dropped.
pub(crate) fn hidden_file(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(HIDDEN_PREFIX).make_in(folder, |path| File::create_new(path))
}

/// Gives `path` the permissions of `old` and, as far as this user may, its owner and group.
pub(crate) fn copy_access(old: &fs::Metadata, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        _ = chown(path, Some(old.uid()), Some(old.gid())).or_else(|_| chown(path, None, Some(old.gid())));
    }
    fs::set_permissions(path, old.permissions())
}

/// Makes a folder's renames durable. Some file systems can't, which is no reason to fail a finished write.
pub(crate) fn sync_folder(folder: &Path) {
    _ = File::open(folder).and_then(|folder| folder.sync_all());
}
