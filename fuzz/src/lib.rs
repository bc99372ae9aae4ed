//! What the fuzz targets share. Any input may be refused, but none may crash, hang or give an internal error.

mod tokens;

use std::io::Write;
use std::path::{Path, PathBuf};

use rawzip::ZipArchiveWriter;
use sqlc::{ErrorKind, Result, Session};
pub use tokens::mutate_tokens;

/// A session whose memory limit is well below the fuzzer's.
pub fn limited(mut session: Session) -> Session {
    session.set("sqlc.memory-limit", "64 MiB").unwrap();
    session.set("sqlc.threads", "1").unwrap();
    session
}

/// The value, or none for an error that blames the input.
pub fn accepted<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert!(error.kind() != ErrorKind::Internal, "{error}")).ok()
}

/// A file that `scripts/fuzz` has put beside the corpora.
pub fn prepared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name)
}

/// This process's own folder.
pub fn scratch() -> PathBuf {
    let folder = prepared(&format!("scratch/{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// Writes a JAR of one class.
pub fn jar_of(name: &str, class: &[u8]) -> PathBuf {
    let (path, name, mut bytes) = (scratch().join("input.jar"), format!("{name}.class"), Vec::new());
    let mut archive = ZipArchiveWriter::new(&mut bytes);
    let (mut entry, config) = archive.new_file(&*name).start().unwrap();
    let mut content = config.wrap(&mut entry);
    content.write_all(class).unwrap();
    let (_, descriptor) = content.finish().unwrap();
    entry.finish(descriptor).unwrap();
    archive.finish().unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}
