//! Infers the columns of JSON Lines: every key, in the order of first appearance.

use sqlc_runtime::{Column, Error, Result};

use super::sample;
use super::shape::Members;
use crate::json::syntax::{Cursor, Expected, next_line};
use crate::open_file::Input;
use crate::text::chunks::Framing;

/// More keys than this are data, such as ids, rather than the names of columns.
const MAX_KEYS: usize = 10_000;

pub(super) fn infer(input: &Input) -> Result<Vec<Column>> {
    let mut keys = Members::default();
    sample(input, Framing::Lines, |text| {
        let mut position = 0;
        while let Some(mut cursor) = next_line(&text.content, &mut position) {
            let start = cursor.position;
            if let Err(expected) = add(&mut keys, &text.content, &mut cursor) {
                return Err(text.error_at(start, &cursor.complaint(start, expected)));
            } else if keys.count() > MAX_KEYS {
                let message = format!("there are more than {MAX_KEYS} keys; declare those you need with CREATE TABLE");
                return Err(text.error_at(start, &message));
            }
        }
        Ok(())
    })?;
    if keys.count() == 0 {
        return Err(Error::data(format!("{}: no object has a key, so the columns are unknown", input.name)));
    }
    Ok(keys.columns())
}

fn add(keys: &mut Members, text: &str, cursor: &mut Cursor) -> Result<(), Expected> {
    let mut more = cursor.open_object()?;
    while more {
        let (key, value) = (cursor.key()?, cursor.value()?);
        keys.entry(&key.text(text)).add(&value.text(text), value.kind, 0);
        more = cursor.next_member()?;
    }
    Ok(())
}
