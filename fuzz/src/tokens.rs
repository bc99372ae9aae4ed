//! Mutates SQL by whole tokens, since few mutations of its bytes get past the parser.

use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;

/// The tokens of the conformance cases, one a line.
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    std::fs::read_to_string(crate::prepared("words.txt")).unwrap().lines().map(str::to_owned).collect()
});

/// A mutator for `fuzz_mutator!`. One time in four it leaves the work to libFuzzer.
pub fn mutate_tokens(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let (rng, mut text) = (&mut Rng::with_seed(seed.into()), data[..size].to_vec());
    if size == 0 || rng.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let (target, other) = (piece(&text, rng), piece(&text, rng));
    let word = WORDS[rng.usize(..WORDS.len())].as_bytes();
    let replacement = match rng.u8(..8) {
        0 => Vec::new(),
        1 | 2 => text[other].to_vec(),
        3 => [&text[target.clone()], b" ", word, b" "].concat(),
        4 => [word, b"(", &text[target.clone()], b")"].concat(),
        _ => word.to_vec(),
    };
    text.splice(target, replacement);
    let size = text.len().min(max_size);
    data[..size].copy_from_slice(&text[..size]);
    size
}

/// A word or a sign, or else a parenthesis with all that it holds.
fn piece(text: &[u8], rng: &mut Rng) -> Range<usize> {
    let (at, is_in_word) =
        (rng.usize(..text.len()), |byte: &&u8| byte.is_ascii_alphanumeric() || b"_'`".contains(byte));
    if text[at] == b'(' {
        let depths = text[at..].iter().scan(0, |depth, &byte| {
            *depth += i32::from(byte == b'(') - i32::from(byte == b')');
            Some(*depth)
        });
        return at..text.len().min(at + 1 + depths.take_while(|&depth| depth > 0).count());
    }
    match text[at..].iter().take_while(is_in_word).count() {
        0 => at..at + 1,
        after => at - text[..at].iter().rev().take_while(is_in_word).count()..at + after,
    }
}
