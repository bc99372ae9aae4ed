//! What falls away where some input columns are known to hold only ASCII.

use sqlc_runtime::abi::Repr;
use sqlc_runtime::kernels::primitive::{CHAR_OFFSET, IS_ASCII};

use super::Builder;
use crate::{ByteTest, KernelRef, Op, Routine, Val};

/// How many slices and choices a string is followed through.
const DEPTH: u32 = 8;

impl Routine {
    /// The input columns that a routine would have less to do for, if they held only ASCII.
    pub fn columns_counted_in_characters(&self) -> Vec<usize> {
        let mut columns = std::collections::BTreeSet::new();
        for inst in self.instructions().map(|value| &self[value]) {
            let counted = match inst.op {
                Op::ByteMask(test) if self.finds_only_wide_bytes(test, inst.args[1]) => inst.args[0],
                Op::Call { kernel, .. } if counts_characters(kernel) => inst.args[2],
                _ => continue,
            };
            let mut own = Vec::new();
            let mut notes = |column| {
                own.push(column);
                true
            };
            if self.is_made_of(counted, DEPTH, &mut notes) {
                columns.extend(own);
            }
        }
        columns.into_iter().collect()
    }

    /// Whether all of a string's bytes come from ASCII constants, and from input columns that `accepts` accepts.
    fn is_made_of(&self, string: Val, depth: u32, accepts: &mut dyn FnMut(usize) -> bool) -> bool {
        let inst = &self[string];
        let sources = match inst.op {
            Op::Input(column, _) => return accepts(column as usize),
            Op::String(_) => return self.bytes(string).is_some_and(<[u8]>::is_ascii),
            Op::Slice => &inst.args[..1],
            Op::Select => &inst.args[1..],
            _ => return false,
        };
        depth > 0 && sources.iter().all(|&source| self.is_made_of(source, depth - 1, accepts))
    }

    fn finds_only_wide_bytes(&self, test: ByteTest, bounds: Val) -> bool {
        test == ByteTest::SignedLess && self.bytes(bounds).is_some_and(|all| all.iter().all(|&byte| byte as i8 <= 0))
    }
}

fn counts_characters(kernel: KernelRef) -> bool {
    kernel.is_length_of_ascii || kernel == KernelRef(&IS_ASCII) || kernel == KernelRef(&CHAR_OFFSET)
}

impl Builder {
    fn is_surely_ascii(&self, string: Val) -> bool {
        let known = &self.ascii_columns;
        !known.is_empty() && self.routine.is_made_of(string, DEPTH, &mut |column| known.contains(&column))
    }

    /// The bits of the padding are arbitrary, so they may be clear too.
    pub(super) fn mask_of_ascii(&mut self, test: ByteTest, string: Val, bounds: Val) -> Option<Val> {
        (self.is_surely_ascii(string) && self.routine.finds_only_wide_bytes(test, bounds)).then(|| self.zero(Repr::I64))
    }

    /// What a kernel gives, if it counts the characters of ASCII.
    pub(super) fn call_on_ascii(&mut self, kernel: KernelRef, args: &[Val]) -> Option<Val> {
        if !counts_characters(kernel) || !self.is_surely_ascii(args[0]) {
            return None;
        }
        let length = self.length(args[0]);
        Some(match args {
            _ if kernel == KernelRef(&IS_ASCII) => self.bool(true),
            &[_, count] => {
                let is_within = self.below(count, length);
                self.select(is_within, count, length)
            }
            _ => length,
        })
    }
}
