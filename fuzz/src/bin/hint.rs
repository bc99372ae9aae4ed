//! The text of a `@DataTypeHint`, on the `eval` of a class that is otherwise sound.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use sqlc::Session;
use sqlc_fuzz::{accepted, jar_of, limited, mutate_tokens};

fn shorts(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

/// A scalar function with a constructor and an `eval` that gives this class, both native.
fn class_file(result: &str, hint: &[u8]) -> Vec<u8> {
    let texts: [&[u8]; 10] = [
        b"F",
        b"org/apache/flink/table/functions/ScalarFunction",
        b"<init>",
        b"()V",
        b"eval",
        &[b"()", result.as_bytes()].concat(),
        b"RuntimeVisibleAnnotations",
        b"Lorg/apache/flink/table/annotation/DataTypeHint;",
        b"value",
        hint,
    ];
    let constants = texts.iter().flat_map(|text| [&[1], &shorts(&[text.len() as u16])[..], text].concat());
    let (classes, constructor) = (vec![7, 0, 1, 7, 0, 2], shorts(&[0x101, 3, 4, 0]));
    let eval = [shorts(&[0x101, 5, 6, 1, 7, 0, 11, 1, 8, 1, 9]), vec![b's', 0, 10]].concat();
    let (version, heading) = (shorts(&[0xcafe, 0xbabe, 0, 52, 13]), shorts(&[0x21, 11, 12, 0, 0, 2]));
    [version, constants.collect(), classes, heading, constructor, eval, shorts(&[0])].concat()
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { mutate_tokens(data, size, max_size, seed) });

fuzz_target!(|hint: &[u8]| {
    for result in ["Ljava/lang/Object;", "[Ljava/lang/Object;"] {
        let found = accepted(limited(Session::new()).inspect_jar(jar_of("F", &class_file(result, hint))));
        assert!(hint != b"INT" || found.unwrap()[0].signatures[0].0.ends_with("INT") || result.starts_with('['));
    }
});
