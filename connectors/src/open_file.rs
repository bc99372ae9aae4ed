//! An open file that several threads read.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use flate2::read::MultiGzDecoder;
use sqlc_runtime::connector::Progress;
use sqlc_runtime::{Error, Result};

/// Puts a path in front of the operating system's error.
pub(crate) fn io_error(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |error| Error::from(error).context(path.display())
}

/// An open file or pipe. Readers of a file each have their own position. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Input {
    /// The path, for messages.
    pub name: Arc<str>,
    /// The length in bytes; a pipe has none.
    pub length: Option<u64>,
    file: Arc<File>,
    /// Whether a read that has waited a while gives up, with [`io::ErrorKind::WouldBlock`].
    pauses: bool,
}

impl Input {
    /// The standard input from where it stands, as a pipe whose reads pause.
    pub fn stdin() -> Result<Self> {
        #[cfg(unix)]
        let copy = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
        #[cfg(windows)]
        let copy = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
        let file = File::from(copy.map_err(io_error(Path::new("stdin")))?);
        Ok(Self { name: "stdin".into(), length: None, file: Arc::new(file), pauses: true })
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(io_error(path))?;
        let metadata = file.metadata().map_err(io_error(path))?;
        let length = metadata.is_file().then_some(metadata.len());
        Ok(Self { name: path.display().to_string().into(), length, file: Arc::new(file), pauses: false })
    }

    /// The same bytes, readable in any order and any number of times: a pipe is copied to a temporary file.
    pub fn seekable(self) -> Result<Self> {
        if self.length.is_some() {
            return Ok(self);
        }
        let spool = || {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut &*self.file, &mut file).map(|length| (file, length))
        };
        let (file, length) = spool().map_err(|error| Error::from(error).context(&self.name))?;
        Ok(Self { name: self.name, length: Some(length), file: Arc::new(file), pauses: false })
    }

    pub fn reader_at(&self, position: u64) -> Reader {
        Reader { input: self.clone(), position, progress: None }
    }

    /// Reads from the start, and reports each byte as done.
    pub fn reader(&self, progress: &Arc<Progress>) -> Reader {
        Reader { progress: self.length.map(|_| progress.clone()), ..self.reader_at(0) }
    }

    /// Like [`Input::reader`], but unpacks a file named `*.gz`, as Flink does for text.
    pub fn unpacked(&self, progress: &Arc<Progress>) -> Box<dyn Read + Send> {
        let reader = self.reader(progress);
        if self.name.ends_with(".gz") { Box::new(MultiGzDecoder::new(reader)) } else { Box::new(reader) }
    }

    /// Up to `length` bytes from the start.
    pub fn head(&self, length: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.reader_at(0).take(length).read_to_end(&mut head)?;
        Ok(head)
    }

    /// Bytes that the file's own content points at, so the range is checked before anything is allocated.
    pub fn range(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        if start.checked_add(length as u64).is_none_or(|end| Some(end) > self.length) {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it points past its own end"));
        }
        let mut bytes = vec![0; length];
        self.reader_at(start).read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// A position in an [`Input`].
pub(crate) struct Reader {
    input: Input,
    position: u64,
    progress: Option<Arc<Progress>>,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = &*self.input.file;
        let count = match self.input.length {
            #[cfg(unix)]
            Some(_) => std::os::unix::fs::FileExt::read_at(file, buffer, self.position)?,
            #[cfg(windows)]
            Some(_) => std::os::windows::fs::FileExt::seek_read(file, buffer, self.position)?,
            None if self.input.pauses && !wait_for_bytes(file)? => return Err(io::ErrorKind::WouldBlock.into()),
            None => file.read(buffer)?,
        };
        self.position += count as u64;
        if let Some(progress) = &self.progress {
            progress.done.fetch_add(count as u64, Relaxed);
        }
        Ok(count)
    }
}

/// Waits a little, and says whether to read now.
#[cfg(target_os = "linux")]
fn wait_for_bytes(file: &File) -> io::Result<bool> {
    use std::io::IsTerminal;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, poll};

    let is_ready_within = |wait: Duration| -> io::Result<bool> {
        let wait = wait.try_into().map_err(io::Error::other)?;
        Ok(poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&wait))? > 0)
    };
    // The run may have ended during the wait, and what is typed then is meant for the shell.
    Ok(is_ready_within(Duration::ZERO)? || is_ready_within(crate::pace::LONGEST_WAIT)? && !file.is_terminal())
}

/// Elsewhere `poll` is missing or doesn't serve terminals, so the read itself waits.
#[cfg(not(target_os = "linux"))]
fn wait_for_bytes(_: &File) -> io::Result<bool> {
    Ok(true)
}
