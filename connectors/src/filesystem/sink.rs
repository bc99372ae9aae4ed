//! Writes a statement's rows to hidden files, one for each partition, and publishes them at the end. A stream
//! also publishes each when its rolling policy says.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::take::take_record_batch;
use rustc_hash::FxHashMap;
use sqlc_runtime::connector::{Sink, Writer};
use sqlc_runtime::{Error, Result};
use tempfile::TempPath;

use super::Table;
use super::publish::{Change, publish};
use super::rolling::Rolling;
use crate::atomic_file::hidden_file;
use crate::open_file::io_error;

impl Sink for Table {
    fn describe(&self) -> String {
        self.description()
    }

    fn open(&self, overwrite: bool) -> Result<Box<dyn Writer>> {
        let root = path::absolute(&self.path).map_err(io_error(&self.path))?;
        // A new table's folder appears only with its rows, so that a failed write doesn't leave an empty table.
        let staging = root.ancestors().find(|folder| folder.exists()).unwrap_or(&root).to_owned();
        if !staging.is_dir() {
            let file = staging.display();
            return Err(Error::sql(format!(
                "{file} is a file, but INSERT adds files to a folder; give 'path' a folder"
            )));
        }
        Ok(Box::new(Insert {
            table: self.clone(),
            root,
            staging,
            overwrite,
            parts: FxHashMap::default(),
            next_roll: None,
        }))
    }
}

struct Insert {
    table: Table,
    root: PathBuf,
    /// The folder of the hidden files.
    staging: PathBuf,
    overwrite: bool,
    /// By their folder, relative to `root`.
    parts: FxHashMap<String, Part>,
    /// No part is due before this.
    next_roll: Option<Instant>,
}

struct Part {
    writer: Box<dyn Writer>,
    file: TempPath,
    bytes: Arc<AtomicU64>,
    first_write: Instant,
    last_write: Instant,
}

impl Part {
    fn due(&self, rolling: Rolling) -> Instant {
        rolling.due(self.first_write, self.last_write, self.bytes.load(Relaxed))
    }

    fn finish(self, folder: &str) -> Result<Change> {
        self.writer.commit()?;
        OpenOptions::new().write(true).open(&self.file)?.sync_all()?;
        Ok(Change { folder: Path::new(folder).components().collect(), file: Some(self.file) })
    }
}

impl Insert {
    fn write_part(&mut self, folder: &str, rows: &RecordBatch) -> Result<()> {
        let now = Instant::now();
        let part = match self.parts.get_mut(folder) {
            Some(part) => part,
            None => {
                let (file, bytes) = (hidden_file(&self.staging)?.into_temp_path(), Arc::default());
                let out = BufWriter::with_capacity(1 << 16, Appender(file.to_path_buf()));
                let writer = self.table.format.writer(Box::new(Counting { out, bytes: Arc::clone(&bytes) }))?;
                let part = Part { writer, file, bytes, first_write: now, last_write: now };
                self.parts.entry(folder.to_owned()).or_insert(part)
            }
        };
        part.writer.write(rows)?;
        part.last_write = now;
        self.next_roll = self.table.rolling.map(|rolling| part.due(rolling)).into_iter().chain(self.next_roll).min();
        Ok(())
    }

    fn write_parts(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.table.partitioning.keys.is_empty() {
            return self.write_part("", batch);
        }
        let mut groups = FxHashMap::<String, Vec<u32>>::default();
        let (mut folder, mut scratch) = (String::new(), String::new());
        for row in 0..batch.num_rows() {
            folder.clear();
            self.table.partitioning.write_folder(&mut folder, batch, row, &mut scratch);
            match groups.get_mut(&folder) {
                Some(rows) => rows.push(row as u32),
                None => _ = groups.insert(folder.clone(), vec![row as u32]),
            }
        }
        let stored = batch.project(&self.table.stored)?;
        groups.into_iter().try_for_each(|(folder, rows)| {
            self.write_part(&folder, &take_record_batch(&stored, &UInt32Array::from(rows))?)
        })
    }

    /// Names sort by time, so that rows are read in the order in which they were inserted.
    fn file_name(&self) -> String {
        let micros = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        format!("part-{micros:017}-{:08x}.{}", fastrand::u32(..), self.table.format.name())
    }

    /// Publishes the files that are due, each by a rename, which takes no longer in a large table.
    fn roll(&mut self) -> Result<()> {
        let now = Instant::now();
        let Some(rolling) = self.table.rolling.filter(|_| self.next_roll.is_some_and(|due| due <= now)) else {
            return Ok(());
        };
        let name = self.file_name();
        for (folder, part) in self.parts.extract_if(|_, part| part.due(rolling) <= now) {
            publish(&self.root, &name, vec![part.finish(&folder)?], false)?;
        }
        self.next_roll = self.parts.values().map(|part| part.due(rolling)).min();
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let name = self.file_name();
        let mut changes =
            self.parts.into_iter().map(|(folder, part)| part.finish(&folder)).collect::<Result<Vec<_>>>()?;
        // As in Flink, a partitioned table keeps the partitions that got no rows.
        if changes.is_empty() && self.table.partitioning.keys.is_empty() {
            changes.push(Change { folder: PathBuf::new(), file: None });
        }
        Ok(publish(&self.root, &name, changes, self.overwrite)?)
    }
}

impl Writer for Insert {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.write_parts(batch).map_err(|error| error.context(self.table.path.display()))
    }

    fn flush(&mut self) -> Result<()> {
        self.roll().map_err(|error| error.context(self.table.path.display()))
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let path = self.table.path.clone();
        self.finish().map_err(|error| error.context(path.display()))
    }
}

struct Counting {
    out: BufWriter<Appender>,
    bytes: Arc<AtomicU64>,
}

impl Write for Counting {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| _ = self.bytes.fetch_add(count as u64, Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Opens its file for each write, so that thousands of partitions don't run out of descriptors.
struct Appender(PathBuf);

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        OpenOptions::new().append(true).open(&self.0)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
