//! Measures how deep a Parquet schema nests, before the library walks it by recursion.

use crate::open_file::Input;

/// Enough for the deepest type, whose lists and maps take two levels each.
pub(super) const MAX_LEVELS: usize = 100;

/// A footer that can't be followed is left to the library.
pub(super) fn is_too_deep(input: &Input) -> bool {
    let footer = || {
        let end = input.length?.checked_sub(8)?;
        let length = u32::from_le_bytes(*input.range(end, 4).ok()?.first_chunk()?);
        input.range(end.checked_sub(length.into())?, length as usize).ok()
    };
    footer().and_then(|footer| Thrift(&footer).has_deep_schema()).unwrap_or(false)
}

/// What is left of a message in Thrift's compact encoding.
struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    /// The schema is a list of its nodes, parents first, each with its count of children.
    fn has_deep_schema(&mut self) -> Option<bool> {
        const SCHEMA: u64 = 2;
        const CHILDREN: u64 = 5;
        let mut id = 0;
        loop {
            match self.field(&mut id)? {
                _ if id == SCHEMA => break,
                kind => self.skip(kind, 0)?,
            }
        }
        // For each open node, the children that are still to come.
        let mut open = Vec::<u64>::new();
        for _ in 0..self.list()?.0 {
            let (mut id, mut children) = (0, 0);
            while let Some(kind) = self.field(&mut id) {
                if id == CHILDREN { children = self.varint()? >> 1 } else { self.skip(kind, 0)? }
            }
            if let Some(left) = open.last_mut() {
                *left -= 1;
            }
            open.push(children);
            if open.len() > MAX_LEVELS {
                return Some(true);
            }
            while open.pop_if(|left| *left == 0).is_some() {}
        }
        Some(false)
    }

    /// The kind of a structure's next field, whose number replaces `id`.
    fn field(&mut self, id: &mut u64) -> Option<u8> {
        let header = *self.0.split_off_first().filter(|&&header| header != 0)?;
        *id = if header >> 4 == 0 { self.varint()? >> 1 } else { id.saturating_add((header >> 4).into()) };
        Some(header & 15)
    }

    /// The length and the kind of the elements.
    fn list(&mut self) -> Option<(u64, u8)> {
        let header = *self.0.split_off_first()?;
        Some((if header >> 4 == 15 { self.varint()? } else { (header >> 4).into() }, header & 15))
    }

    fn varint(&mut self) -> Option<u64> {
        let bytes = self.0.split_off(..=self.0.iter().position(|byte| byte & 0x80 == 0)?)?;
        Some(bytes.iter().rev().fold(0, |sum: u64, byte| sum << 7 | u64::from(byte & 0x7F)))
    }

    /// Knows the kinds that a schema has: booleans, bytes, integers, strings and structures.
    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            1 | 2 => {}
            3 => _ = self.0.split_off_first()?,
            4..=6 => _ = self.varint()?,
            8 => {
                let length = self.varint()?.try_into().ok()?;
                self.0.split_off(..length)?;
            }
            12 if depth < MAX_LEVELS => {
                while let Some(kind) = self.field(&mut 0) {
                    self.skip(kind, depth + 1)?;
                }
            }
            _ => return None,
        }
        Some(())
    }
}
