//! The README, the changelog and the pages under `docs/`: their examples run, and their links lead somewhere.

mod examples;
mod links;

use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

struct Page {
    /// From the repository's root.
    path: String,
    text: String,
}

impl Page {
    fn read(path: &str) -> Self {
        Self { path: path.to_owned(), text: fs::read_to_string(root().join(path)).unwrap() }
    }

    fn all() -> Vec<Self> {
        let docs = fs::read_dir(root().join("docs")).unwrap();
        let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
        let docs = docs.filter(|path| path.ends_with(".md"));
        let mut paths: Vec<_> = docs.chain(["README.md".into(), "CHANGELOG.md".into()]).collect();
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    /// Its Markdown, each piece with its offset.
    fn events(&self) -> impl Iterator<Item = (Event<'_>, usize)> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES).into_offset_iter().map(|(event, at)| (event, at.start))
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path, self.text[..offset].split('\n').count())
    }
}

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
}
