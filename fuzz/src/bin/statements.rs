//! A script. Its definitions are carried out, and its queries compiled but not run.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use sqlc::{Session, statements};
use sqlc_fuzz::{accepted, limited, mutate_tokens};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { mutate_tokens(data, size, max_size, seed) });

fuzz_target!(|data: &[u8]| {
    let (script, mut session) = (String::from_utf8_lossy(data), limited(Session::new()));
    for mut statement in statements(&script).filter_map(accepted) {
        statement.make_input();
        if statement.jars_mut().is_empty() {
            accepted(session.apply(&statement));
        }
    }
});
