//! The file of a stored catalog. What loads must load again, unchanged, once sqlc has written it.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use sqlc::Session;
use sqlc_frontend::catalog::Catalog;
use sqlc_fuzz::{accepted, limited, mutate_tokens, scratch};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { mutate_tokens(data, size, max_size, seed) });

fuzz_target!(|data: &[u8]| {
    std::fs::write(scratch().join("catalog.sql"), data).unwrap();
    let Some(session) = accepted(Session::with_catalog(scratch())).map(limited) else { return };
    // Definitions are only bound when they are used. The seeds name theirs `t`.
    for question in ["DESCRIBE t", "SHOW CREATE TABLE t", "SHOW CREATE VIEW t"] {
        accepted(session.prepare(question));
    }
    let rewritten = |script: &str| {
        let mut catalog = Catalog::default();
        catalog.restore(script).unwrap_or_else(|error| panic!("{error}"));
        catalog.permanent_script()
    };
    let written = rewritten(str::from_utf8(data).unwrap().trim_start_matches('\u{feff}'));
    assert_eq!(rewritten(&written), written);
});
