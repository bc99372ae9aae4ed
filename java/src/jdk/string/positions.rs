//! The methods of `String` that count UTF-16 units. On ASCII they are a few instructions.

use std::sync::Arc;

use sqlc_ir::{Access, Repr, Val, Width};
use sqlc_runtime::abi::{Bytes, Context};
use sqlc_runtime::kernels::strings::scan;

use super::{OUT_OF_BOUNDS, near_ends};
use crate::jdk::Body::{Inline, Throwing};
use crate::jdk::{Methods, kernels};
use crate::machine::Ref;
use crate::translate::{Datum, Step, Text, Thrown, Translator};
use crate::wtf8;

/// Up to this many bytes, walking from the start costs less than an index.
const WALKED: usize = 48;

#[rustfmt::skip]
pub(super) const METHODS: Methods = &[
    ("length()I", Inline(|t, a| t.text(&a[0]).map(|text| t.number(text.length)))),
    ("isEmpty()Z", Inline(|t, a| t.text(&a[0]).map(|text| t.ir.length(text.bytes)).map(|size| t.ir.is(size, 0)).map(|is| t.number(is)))),
    ("charAt(I)C", Inline(char_at)),
    ("substring(I)Ljava/lang/String;", Inline(substring)),
    ("substring(II)Ljava/lang/String;", Inline(substring)),
    ("subSequence(II)Ljava/lang/CharSequence;", Inline(substring)),
    ("codePointAt(I)I", Inline(code_point_at)),
    ("codePointBefore(I)I", Inline(code_point_before)),
    ("codePointCount(II)I", Throwing(&POINT_COUNT, Thrown::bare("java/lang/IndexOutOfBoundsException"))),
    ("offsetByCodePoints(II)I", Throwing(&OFFSET_BY_POINTS, Thrown::bare("java/lang/IndexOutOfBoundsException"))),
    ("toCharArray()[C", Inline(to_char_array)),
    ("getChars(II[CI)V", Inline(get_chars)),
    ("static new([C)V", Inline(from_chars)),
    ("static new([CII)V", Inline(from_chars)),
    ("static valueOf([C)Ljava/lang/String;", Inline(from_chars)),
    ("static valueOf([CII)Ljava/lang/String;", Inline(from_chars)),
    ("static copyValueOf([C)Ljava/lang/String;", Inline(from_chars)),
];

/// For each unit, and the end, where its character starts.
fn starts(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let characters = (0..).zip(bytes).filter(|(_, byte)| **byte & 0xc0 != 0x80);
    characters
        .flat_map(|(at, &byte)| std::iter::repeat_n(at, 1 + usize::from(byte >= 0xf0)))
        .chain([bytes.len() as u32])
}

fn index(context: &Context, bytes: Bytes<'_>) -> Arc<[u32]> {
    context.index(bytes, || starts(&bytes).collect())
}

/// Where the character of a unit starts, or the end, and whether the unit is the second half of it.
#[inline]
pub(in crate::jdk) fn locate(context: &Context, bytes: Bytes<'_>, unit: usize) -> (usize, bool) {
    if bytes.len() > WALKED && unit > 0 {
        let index = index(context, bytes);
        return index.get(unit).map_or((bytes.len(), false), |&start| (start as usize, start == index[unit - 1]));
    }
    if unit == 0 || wtf8::has_no_pair(bytes) {
        return (if unit == 0 { 0 } else { scan::offset(bytes, unit) }, false);
    }
    let (mut at, mut left) = (0, unit);
    while let Some(&byte) = bytes.get(at).filter(|_| left > 0) {
        if byte >= 0xf0 && left == 1 {
            return (at, true);
        }
        (at, left) = (at + wtf8::width(byte), left - 1 - usize::from(byte >= 0xf0));
    }
    (at.min(bytes.len()), false)
}

/// The position of the unit that starts at a byte.
pub(in crate::jdk) fn unit_at(context: &Context, bytes: Bytes<'_>, at: usize) -> usize {
    if bytes.len() > WALKED {
        index(context, bytes).partition_point(|&start| (start as usize) < at)
    } else {
        wtf8::length(&bytes[..at])
    }
}

/// The position, if it lies in the string or at its end.
fn within(context: &Context, bytes: Bytes<'_>, position: i32) -> Option<usize> {
    usize::try_from(position).ok().filter(|&position| position <= unit_at(context, bytes, bytes.len()))
}

kernels! {
    CHAR_AT = fn unit_of(context: &Context, bytes: Bytes<'_>, unit: i32) -> i32 {
        let (at, is_second) = locate(context, bytes, unit as usize);
        wtf8::units(&bytes[at..]).nth(is_second.into()).unwrap_or(0).into()
    }

    CHAR_AT_FAULT = fn char_at_fault<'a>(context: &'a Context, bytes: Bytes<'_>, index: i32) -> Bytes<'a> {
        if wtf8::is_latin1(&bytes) { context.bytes(format!("String index out of range: {index}").as_bytes()) } else { point_at_fault(context, bytes, index) }
    }

    POINT_AT_FAULT = fn point_at_fault<'a>(context: &'a Context, bytes: Bytes<'_>, index: i32) -> Bytes<'a> {
        context.bytes(format!("index {index}, length {}", wtf8::length(&bytes)).as_bytes())
    }

    POINT_AT = fn point_at(context: &Context, bytes: Bytes<'_>, unit: i32) -> i32 {
        match locate(context, bytes, unit as usize) {
            (at, false) => wtf8::first(&bytes[at..]).map_or(0, |(point, _)| point as i32),
            (_, true) => unit_of(context, bytes, unit),
        }
    }

    POINT_BEFORE = fn point_before(context: &Context, bytes: Bytes<'_>, unit: i32) -> Option<i32> {
        let last = within(context, bytes, unit)?.checked_sub(1)?;
        Some(if locate(context, bytes, last).1 { point_at(context, bytes, unit - 2) } else { unit_of(context, bytes, last as i32) })
    }

    POINT_COUNT = fn point_count(context: &Context, bytes: Bytes<'_>, begin: i32, end: i32) -> Option<i32> {
        (within(context, bytes, begin)? <= within(context, bytes, end)?).then(|| wtf8::points(&part(context, bytes, begin, end)).count() as i32)
    }

    OFFSET_BY_POINTS = fn offset_by_points(context: &Context, bytes: Bytes<'_>, from: i32, points: i32) -> Option<i32> {
        within(context, bytes, from)?;
        (0..points.unsigned_abs()).try_fold(from, |at, _| {
            if points < 0 {
                return Some(at - 1 - i32::from(point_before(context, bytes, at)? > 0xffff));
            }
            within(context, bytes, at + 1).map(|_| at + 1 + i32::from(point_at(context, bytes, at) > 0xffff))
        })
    }

    pub(in crate::jdk) SUBSTRING = fn part<'a>(context: &'a Context, bytes: Bytes<'a>, begin: i32, end: i32) -> Bytes<'a> {
        match (locate(context, bytes, begin as usize), locate(context, bytes, end as usize)) {
            ((from, false), (to, false)) => bytes.containing(&bytes[from..to.max(from)]).unwrap_or(Bytes::EMPTY),
            ((from, skips), _) => context.bytes(&wtf8::encode(wtf8::units(&bytes[from..]).skip(skips.into()).take((end - begin) as usize))),
        }
    }

    FILL_CHARS.effectful = fn fill_chars(array: Ref, bytes: Bytes<'_>) -> bool {
        array.elements::<u16>().iter().zip(wtf8::units(&bytes)).for_each(|(cell, unit)| cell.set(unit));
        true
    }

    OF_CHARS.impure = fn of_chars(context: &Context, array: Ref, offset: i32, count: i32) -> Option<Bytes<'_>> {
        let units = array.elements::<u16>().get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(count).ok()?)?;
        Some(context.bytes(&wtf8::encode(units.iter().map(std::cell::Cell::get))))
    }
}

/// The unit or the code point at a position, which a kernel finds unless the string is ASCII.
fn read_at(
    t: &mut Translator<'_>,
    args: &[Datum],
    kernel: &'static sqlc_runtime::abi::Kernel,
    fault: &'static sqlc_runtime::abi::Kernel,
) -> Step {
    let (text, index) = (t.text(&args[0])?, args[1].number());
    let inside = t.ir.below(index, text.length);
    let outside = t.ir.not(inside);
    t.throw_with_message(outside, OUT_OF_BOUNDS, fault, &[text.bytes, index])?;
    if t.ir.as_bytes(text.bytes).is_some() && t.ir.as_number(index).is_some() {
        return t.kernel(kernel, &[text.bytes, index]).map(|unit| t.number(unit));
    }
    // A string has at least as many bytes as units, so the load is in bounds either way.
    let (start, offset, is_wide) = (t.ir.address(text.bytes), t.ir.convert(index, Repr::I64), is_wide(t, text));
    let address = t.ir.add(start, offset);
    let byte = t.ir.load(Repr::I32, address, Access { offset: 0, width: Width::Unsigned(8), immutable: true });
    let unit = t.ir.slow_path(kernel, is_wide, byte, &[text.bytes, index]);
    Ok(t.number(unit))
}

fn is_wide(t: &mut Translator<'_>, text: Text) -> Val {
    let is_ascii = t.is_ascii(text);
    t.ir.not(is_ascii)
}

fn char_at(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    read_at(t, args, &CHAR_AT, &CHAR_AT_FAULT)
}

fn code_point_at(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    read_at(t, args, &POINT_AT, &POINT_AT_FAULT)
}

fn code_point_before(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (text, index) = (t.text(&args[0])?, args[1].number());
    let (point, outside) = t.try_kernel(&POINT_BEFORE, &[text.bytes, index]);
    t.throw_if(outside, Thrown::new(OUT_OF_BOUNDS, "String index out of range: {}").with(&[index]))
        .map(|()| t.number(point))
}

fn substring(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (text, begin) = (t.text(&args[0])?, args[1].number());
    let end = args.get(2).map_or(text.length, Datum::number);
    let (too_far, backwards) = (t.ir.below(text.length, end), t.ir.below(end, begin));
    let outside = t.ir.or(too_far, backwards);
    t.throw_if(outside, Thrown::new(OUT_OF_BOUNDS, "begin {}, end {}, length {}").with(&[begin, end, text.length]))?;
    let (mut bounds, mut is_slow) = ([begin, end].map(|position| t.ir.convert(position, Repr::I64)), is_wide(t, text));
    if !t.is_surely_ascii(text)
        && let Some((found, are_wrong)) = near_ends::byte_positions(&mut t.ir, text, [begin, end])
    {
        let is_found = t.ir.and_not(is_slow, are_wrong);
        bounds = [0, 1].map(|at| t.ir.select(is_found, found[at], bounds[at]));
        is_slow = t.ir.and(is_slow, are_wrong);
    }
    let usual = t.ir.slice(text.bytes, bounds[0], bounds[1]);
    let (bytes, length) = (t.ir.slow_path(&SUBSTRING, is_slow, usual, &[text.bytes, begin, end]), t.ir.sub(end, begin));
    let part = if t.is_surely_ascii(text) { t.ascii(bytes) } else { Text { bytes, length, whole: false } };
    t.string(part)
}

fn to_char_array(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let text = t.text(&args[0])?;
    let array = t.new_array("[C", text.length)?;
    t.pointer_to(&array).and_then(|(address, _)| t.kernel(&FILL_CHARS, &[address, text.bytes])).map(|_| array)
}

fn get_chars(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (part, offset) = (substring(t, &args[..3])?, args[4].number());
    let (count, room) = (t.text(&part)?.length, t.array_length(&args[3])?);
    let (end, is_beyond) = (t.ir.add(offset, count), t.ir.below(room, offset));
    let overruns = t.ir.below(room, end);
    let outside = t.ir.or(is_beyond, overruns);
    t.throw_if(outside, Thrown::new(OUT_OF_BOUNDS, "offset {}, count {}, length {}").with(&[offset, count, room]))?;
    let copied = [to_char_array(t, &[part])?, t.zero_of("I"), args[3].clone(), args[4].clone(), t.number(count)];
    t.invoke_static("java/lang/System", "arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V", &copied)
}

fn from_chars(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (length, (array, _), start) = (t.array_length(&args[0])?, t.pointer_to(&args[0])?, t.ir.zero(Repr::I32));
    let (offset, count) = (args.get(1).map_or(start, Datum::number), args.get(2).map_or(length, Datum::number));
    let (bytes, outside) = t.try_kernel(&OF_CHARS, &[array, offset, count]);
    t.throw_if(outside, Thrown::new(OUT_OF_BOUNDS, "offset {}, count {}, length {}").with(&[offset, count, length]))?;
    t.string(Text { bytes, length: count, whole: false })
}
