//! Keeps passwords and tokens out of all that is shown.
//!
//! What is secret follows from an option's name and from the shape of its value, so it is known for any connector. Text
//! that sqlc writes has those parts hidden. From text that others write, such as a library's errors, the secrets of the
//! statement are scrubbed.

mod options;
mod sql;

use crate::lock;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

pub use options::{hidden_in_option, option_has_secret};
pub(crate) use sql::{Quotation, quotation};
pub use sql::{hidden_in_sql, sql_has_secret};

/// What stands in a secret's place.
const HIDDEN: &str = "******";

/// Scrubbing a shorter text would hide keys and counts instead.
const SHORTEST: usize = 4;
/// A shorter text is scrubbed only where it is a whole word.
const DISTINCTIVE: usize = 8;
/// A message may cut a long secret off, so it is known by this many characters.
const TELLING_PREFIX: usize = 16;

/// Those that a session or a query still has.
static IN_USE: Mutex<Vec<Weak<str>>> = Mutex::new(Vec::new());

/// The secret texts among some options.
#[derive(Clone, Default)]
pub struct Secrets(Vec<Arc<str>>);

impl Secrets {
    /// Adds those of an option.
    pub fn add_option(&mut self, key: &str, value: &str) {
        for text in options::telltales(key, value).into_iter().filter(|text| text.len() >= SHORTEST) {
            if self.0.iter().all(|known| **known != text) {
                let mut in_use = lock(&IN_USE);
                in_use.retain(|own| own.strong_count() > 0);
                in_use.push(Arc::downgrade(self.0.push_mut(text.into())));
            }
        }
    }

    /// The text without any of them.
    pub fn scrubbed(&self, text: &str) -> String {
        scrubbed(text, self.0.iter().map(|own| &**own))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// A line for the log, without the [`Secrets`] of any session: all share one log, and one JVM.
pub fn scrubbed_for_log(line: &str) -> String {
    let in_use = lock(&IN_USE).iter().filter_map(Weak::upgrade).collect();
    Secrets(in_use).scrubbed(line)
}

fn scrubbed<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let mut spans = Vec::new();
    for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
        for (start, _) in text.match_indices(&secret[..secret.ceil_char_boundary(TELLING_PREFIX)]) {
            let common = text[start..].chars().zip(secret.chars()).take_while(|(a, b)| a == b);
            let end = start + common.map(|(own, _)| own.len_utf8()).sum::<usize>();
            let is_word =
                !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric);
            spans.extend((is_word || secret.len() >= DISTINCTIVE).then_some(start..end));
        }
    }
    hidden(text, spans)
}

/// The spans may overlap, be in any order, and reach past the text.
fn hidden(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.retain(|span| !span.is_empty() && span.start < text.len());
    spans.sort_by_key(|span| span.start);
    let (mut shown, mut done) = (String::new(), None);
    for span in spans {
        if done.is_none_or(|done| span.start > done) {
            shown.extend([&text[done.unwrap_or(0)..span.start], HIDDEN]);
        }
        done = done.max(Some(span.end.min(text.len())));
    }
    shown + &text[done.unwrap_or(0)..]
}

/// The places of the runs of characters that a name may have.
fn names(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (is_in_name, mut end) = (|c: char| c.is_alphanumeric() || "._-".contains(c), 0);
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_in_name)?;
        end = text[start..].find(|c| !is_in_name(c)).map_or(text.len(), |length| start + length);
        Some(start..end)
    })
}
