//! The array that `split` gives for a separator of one byte. Until it escapes or is written to, it is only the text
//! and where its parts lie. For a short text that is a bit for each part's start and one for its end, and else a table.

use sqlc_ir::{Access, Binary, Repr, Unary, Val, Width};
use sqlc_runtime::abi::{Bytes, Context, Kernel};

use super::{Datum, Shape, Step, Text, Translator};
use crate::class::ClassRef;

static PART_ENDS: Kernel = Kernel::new("part_ends", part_ends);

/// -1, and then the end of each part, as `i32`s. With `keeps_empty` false, empty parts at the end are left out.
fn part_ends<'a>(context: &'a Context, text: Bytes<'_>, separator: i32, keeps_empty: bool) -> Bytes<'a> {
    let separator = separator as u8;
    let dropped = text.iter().rev().take_while(|&&byte| byte == separator && !keeps_empty).count();
    let kept = &text[..text.len() - dropped];
    let last = (dropped == 0 || !kept.is_empty()).then_some(kept.len());
    let ends = || memchr::memchr_iter(separator, kept).chain(last).map(|end| end as i32);
    context.filled(size_of::<i32>() * (1 + ends().count()), |table| {
        table
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip([-1].into_iter().chain(ends()))
            .for_each(|(entry, end)| *entry = end.to_ne_bytes());
        table.len()
    })
}

/// The content of such an array.
pub(super) struct Split {
    text: Datum,
    table: Val,
    /// Zero where the table counts.
    ends: Val,
    starts: Val,
}

impl Translator<'_> {
    /// None if the array must be made in memory.
    pub fn split_at_byte(
        &mut self,
        class: &ClassRef,
        text: Text,
        separator: u8,
        keeps_empty: bool,
    ) -> Step<Option<Datum>> {
        let site = self.new_site();
        if !self.may_be_virtual(site, class) {
            return Ok(None);
        }
        let ir = &mut self.ir;
        let (size, one) = (ir.length(text.bytes), ir.int(Repr::I64, 1));
        let (found, last) = (ir.places_of_byte(text.bytes, separator, 0), ir.binary(Binary::Shl, one, size));
        let (within, after_found) = (ir.sub(last, one), ir.with(Binary::Shl, found, 1));
        let (separators, trailing) = (ir.and(found, within), ir.and(after_found, last));
        let (is_long, has_last_part) =
            (ir.is_above(size, 63), if keeps_empty { ir.bool(true) } else { ir.is(trailing, 0) });
        let (is_short, ends, none) = (ir.and_not(has_last_part, is_long), ir.or(separators, last), ir.zero(Repr::I64));
        let (ends, needs_table, no_table) = (ir.select(is_short, ends, none), ir.not(is_short), ir.zero(Repr::Str));
        let args = [text.bytes, ir.int(Repr::I32, separator), ir.bool(keeps_empty)];
        let (table, after_ends) =
            (ir.slow_path(&PART_ENDS, needs_table, no_table, &args), ir.with(Binary::Shl, ends, 1));
        let starts = ir.or(after_ends, one);
        let places = [table, ends, starts].map(|value| Datum::new(Shape::Number(self.ir.repr(value)), &[value]));
        let content = [self.string(text)?].into_iter().chain(places).collect();
        Ok(Some(self.new_virtual(site, class, content)))
    }

    pub(super) fn as_split(&mut self, array: &Datum) -> Option<Split> {
        let [text, table, ends, starts] = &self.virtual_content(array)?[..] else { return None };
        (table.shape == Shape::Number(Repr::Str)).then(|| Split {
            text: text.clone(),
            table: table.number(),
            ends: ends.number(),
            starts: starts.number(),
        })
    }

    pub(super) fn part_count(&mut self, Split { table, ends, .. }: Split) -> Val {
        let ir = &mut self.ir;
        let (bytes, marked, is_listed) = (ir.length(table), ir.unary(Unary::CountOnes, ends), ir.is(ends, 0));
        let entries = ir.with(Binary::UnsignedShr, bytes, size_of::<i32>().ilog2());
        let listed = ir.with(Binary::Sub, entries, 1);
        let count = ir.select(is_listed, listed, marked);
        ir.convert(count, Repr::I32)
    }

    /// The index has been checked.
    pub(super) fn part_at(&mut self, Split { text, table, ends, starts }: Split, index: Val) -> Step {
        let (text, ir) = (self.text(&text)?, &mut self.ir);
        let (listed, found, is_listed) = (ir.label(&[]), ir.label(&[Repr::I64; 2]), ir.is(ends, 0));
        ir.jump_if(is_listed, listed, &[]);
        let marked = [starts, ends].map(|marks| ir.nth_one(marks, index));
        ir.jump(found, &marked);

        ir.enter(listed);
        let (start, index) = (ir.address(table), ir.convert(index, Repr::I64));
        let offset = ir.with(Binary::Shl, index, size_of::<i32>().ilog2());
        let entry = ir.add(start, offset);
        let [before, end] = [0, size_of::<i32>() as i32].map(|offset| {
            let position = ir.load(Repr::I32, entry, Access { offset, width: Width::Whole, immutable: false });
            ir.convert(position, Repr::I64)
        });
        let from = ir.with(Binary::Add, before, 1);
        ir.jump(found, &[from, end]);

        let place = ir.enter(found);
        let bytes = ir.slice(text.bytes, place[0], place[1]);
        let part = if self.is_surely_ascii(text) { self.ascii(bytes) } else { self.text_of(bytes, text.whole) };
        self.string(part)
    }
}
