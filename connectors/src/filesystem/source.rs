//! Lists a table's files and reads them one after another.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::SchemaRef;
use arrow_select::take::take;
use sqlc_runtime::connector::{ColumnPredicate, Morsel, Scan, ScanRequest, Source};
use sqlc_runtime::{Error, Result, layout};

use super::{Table, visible_entries};
use crate::format::{batch, requested_schema, until_error};
use crate::open_file::{Input, io_error};
use crate::prune::Summary;
use crate::stdin;

const STDIN: &str = "/dev/stdin";

struct DataFile {
    path: PathBuf,
    size: u64,
    /// The partition keys' values, each as an array of one row.
    partition: Vec<ArrayRef>,
}

impl Source for Table {
    fn describe(&self) -> String {
        self.description()
    }

    fn uses_predicates(&self) -> bool {
        self.format.uses_predicates() || !self.partitioning.keys.is_empty()
    }

    /// In batch mode, threads gather a pipe's rows as they do a file's.
    fn is_live(&self) -> bool {
        self.streams && is_pipe(&self.path)
    }

    fn uses_up(&self) -> Option<String> {
        let name =
            || if *self.path == *STDIN { stdin::NAME.to_owned() } else { format!("the pipe {}", self.path.display()) };
        is_pipe(&self.path).then(name)
    }

    /// The largest file stands for all. A pipe has no size, and isn't opened.
    fn estimated_rows(&self) -> Option<u64> {
        let mut files = Vec::new();
        self.list(&self.path, &[], &[], &mut files).ok()?;
        let largest = files.iter().max_by_key(|file| file.size).filter(|file| file.size > 0)?;
        let rows = self.format.estimated_rows(&Input::open(&largest.path).ok()?)?;
        Some((rows as f64 * files.iter().map(|file| file.size as f64).sum::<f64>() / largest.size as f64) as u64)
    }

    fn scan(&self, request: &ScanRequest) -> Result<Scan> {
        if *self.path == *STDIN && is_pipe(&self.path) {
            stdin::claim_for_scan()?;
        }
        // Listing comes first, so that a statement never reads the files that it writes.
        let mut files = Vec::new();
        self.list(&self.path, &[], &request.predicates, &mut files)?;
        request.progress.total.fetch_add(files.iter().map(|file| file.size).sum(), Relaxed);
        let (table, stored_request) = (self.clone(), self.stored_request(request));
        let (schema, columns) = (requested_schema(&self.columns, request), request.columns.clone());
        let (mut files, mut current): (_, Scan) = (files.into_iter(), Box::new(std::iter::empty()));
        Ok(until_error(move || {
            loop {
                if let Some(morsel) = current.next() {
                    return morsel.map(Some);
                }
                let Some(file) = files.next() else { return Ok(None) };
                let mut scan = table.format.clone().read(Input::open(&file.path)?, &stored_request)?;
                if !file.partition.is_empty() {
                    let constants: Arc<[_]> = columns.iter().map(|&c| table.constant(&file, c)).collect();
                    let schema = schema.clone();
                    scan = Box::new(
                        scan.map(move |morsel| Ok(with_constants(morsel?, constants.clone(), schema.clone()))),
                    );
                }
                current = scan;
            }
        }))
    }
}

impl Table {
    /// Adds the files at or below `path`, which lies in a partition whose outer keys have the given values.
    fn list(
        &self,
        path: &Path,
        partition: &[ArrayRef],
        predicates: &[ColumnPredicate],
        files: &mut Vec<DataFile>,
    ) -> Result<()> {
        let metadata = fs::metadata(path).map_err(io_error(path))?;
        let next_key = self.partitioning.keys.get(partition.len());
        if !metadata.is_dir() {
            if let Some(&key) = next_key {
                let (path, name) = (path.display(), &self.columns[key].name);
                return Err(Error::data(format!("{path}: expected a folder with partitions named '{name}=...'")));
            }
            let size = if metadata.is_file() { metadata.len() } else { 0 };
            files.push(DataFile { path: path.to_owned(), size, partition: partition.to_vec() });
            return Ok(());
        }
        for entry in visible_entries(path).map_err(io_error(path))? {
            let Some(&key) = next_key else {
                self.list(&entry, partition, predicates, files)?;
                continue;
            };
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            let value = self.partitioning.value(partition.len(), &name).map_err(|e| e.context(entry.display()))?;
            let Some(value) = value else { continue };
            let known = Summary::of(layout::value_at(&value, self.columns[key].ty, 0));
            if !predicates.iter().any(|predicate| predicate.column == key && known.rules_out(&predicate.test)) {
                self.list(&entry, &[partition, &[value]].concat(), predicates, files)?;
            }
        }
        Ok(())
    }

    /// The part of a request that concerns the files, in terms of their columns.
    fn stored_request(&self, request: &ScanRequest) -> ScanRequest {
        let stored = |column: &usize| self.stored.binary_search(column).ok();
        let predicate =
            |p: &ColumnPredicate| Some(ColumnPredicate { column: stored(&p.column)?, test: p.test.clone() });
        ScanRequest {
            columns: request.columns.iter().filter_map(stored).collect(),
            predicates: request.predicates.iter().filter_map(predicate).collect(),
            ..request.clone()
        }
    }

    fn constant(&self, file: &DataFile, column: usize) -> Option<ArrayRef> {
        self.partitioning.keys.iter().position(|&key| key == column).map(|depth| file.partition[depth].clone())
    }
}

#[cfg(unix)]
fn is_pipe(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type()))
}

#[cfg(not(unix))]
fn is_pipe(_: &Path) -> bool {
    false
}

/// Puts the partition's values among a file's columns, which go where `constants` has none.
fn with_constants(morsel: Morsel, constants: Arc<[Option<ArrayRef>]>, schema: SchemaRef) -> Morsel {
    Box::new(morsel.map(move |stored| {
        let stored = stored?;
        let (zeros, mut arrays) = (UInt32Array::from_value(0, stored.num_rows()), stored.columns().to_vec());
        for (index, constant) in constants.iter().enumerate() {
            if let Some(constant) = constant {
                arrays.insert(index, take(constant, &zeros, None)?);
            }
        }
        batch(&schema, arrays, stored.num_rows())
    }))
}
