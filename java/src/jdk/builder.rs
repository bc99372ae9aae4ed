//! `StringBuilder` and `StringBuffer`.
//!
//! One that is only appended to, outside loops, is virtual: a concatenation that is built when it is needed. Any
//! other is an array of UTF-16 units in memory, as in the JDK.

use std::cell::Cell;

use sqlc_ir::{Repr, Val};
use sqlc_runtime::Result;
use sqlc_runtime::abi::{Bytes, Context, Kernel};

use super::Body::Inline;
use super::string::{CHAR_SEQUENCE, OUT_OF_BOUNDS, sequence};
use super::{COMPARABLE, Declaration, Kind, NOTHING, SERIALIZABLE, kernels};
use crate::class::STRING;
use crate::machine::{Machine, Ref};
use crate::translate::{Datum, Shape, Step, Text, Thrown, Translator};
use crate::wtf8;

const BASE: &str = "java/lang/AbstractStringBuilder";
const FIELDS: &[(&str, &str)] = &[("units", "[C"), ("count", "I"), ("text", "Ljava/lang/String;")];
const UNITS: usize = 0;
const COUNT: usize = 1;

macro_rules! builder {
    ($class:literal, $($ty:literal)*) => {
        Declaration::new($class, Kind::Final).extends(BASE).implements(&[COMPARABLE, SERIALIZABLE]).methods(&[&[
            ("static new()V", Inline(|t, _| new(t, $class, None))),
            ("static new(I)V", Inline(|t, a| require_capacity(t, a[0].number()).and_then(|()| new(t, $class, None)))),
            ("static new(Ljava/lang/String;)V", Inline(|t, a| new(t, $class, a.first()))),
            ("static new(Ljava/lang/CharSequence;)V", Inline(|t, a| new(t, $class, a.first()))),
            $((concat!("append(", $ty, ")L", $class, ";"), Inline(|t, a| spell(t, &a[1], $ty).and_then(|text| append(t, &a[0], text)))),
            (concat!("insert(I", $ty, ")L", $class, ";"), Inline(|t, a| spell(t, &a[2], $ty).and_then(|text| insert(t, a, text)))),)*
            (concat!("append(Ljava/lang/StringBuffer;)L", $class, ";"), Inline(|t, a| spell(t, &a[1], "Ljava/lang/Object;").and_then(|text| append(t, &a[0], text)))),
            (concat!("append(Ljava/lang/CharSequence;II)L", $class, ";"), Inline(append_part)),
            (concat!("appendCodePoint(I)L", $class, ";"), Inline(append_code_point)),
            (concat!("delete(II)L", $class, ";"), Inline(replace)),
            (concat!("replace(IILjava/lang/String;)L", $class, ";"), Inline(replace)),
            (concat!("deleteCharAt(I)L", $class, ";"), Inline(delete_char)),
            (concat!("reverse()L", $class, ";"), Inline(|t, a| change(t, &REVERSE, &a[0], &[]).map(|_| a[0].clone()))),
        ]])
    };
    ($class:literal) => {
        builder!($class, "Z" "C" "I" "J" "F" "D" "[C" "Ljava/lang/String;" "Ljava/lang/Object;" "Ljava/lang/CharSequence;")
    };
}

#[rustfmt::skip]
pub(super) static CLASSES: &[Declaration] = &[
    Declaration::new("java/lang/Appendable", Kind::Interface),
    Declaration::new(BASE, Kind::Sealed).implements(&[CHAR_SEQUENCE, "java/lang/Appendable"]).fields(FIELDS).methods(&[&[
        ("toString()Ljava/lang/String;", Inline(|t, a| to_string(t, &a[0]))),
        ("length()I", Inline(|t, a| length(t, &a[0]).map(|length| t.number(length)))),
        ("isEmpty()Z", Inline(|t, a| length(t, &a[0]).map(|length| t.ir.is(length, 0)).map(|is| t.number(is)))),
        ("charAt(I)C", Inline(|t, a| require_index(t, a).and_then(|()| t.get(&a[0], BASE, "units")).and_then(|units| t.load_element(&units, a[1].number(), b'C')))),
        ("setCharAt(IC)V", Inline(|t, a| require_index(t, a).and_then(|()| change(t, &SET_UNIT, &a[0], &a[1..])).map(|_| Datum::default()))),
        ("setLength(I)V", Inline(set_length)),
        ("substring(I)Ljava/lang/String;", Inline(substring)),
        ("substring(II)Ljava/lang/String;", Inline(substring)),
        ("indexOf(Ljava/lang/String;)I", Inline(|t, a| search(t, &FIND, "indexOf(Ljava/lang/String;)I", a))),
        ("indexOf(Ljava/lang/String;I)I", Inline(|t, a| search(t, &FIND, "indexOf(Ljava/lang/String;I)I", a))),
        ("lastIndexOf(Ljava/lang/String;)I", Inline(|t, a| search(t, &FIND_LAST, "lastIndexOf(Ljava/lang/String;)I", a))),
        ("ensureCapacity(I)V", NOTHING),
        ("trimToSize()V", NOTHING),
    ]]),
    builder!("java/lang/StringBuilder"),
    builder!("java/lang/StringBuffer"),
];

fn content<'a>(builder: Ref) -> &'a [Cell<u16>] {
    &builder.field(UNITS).elements()[..builder.word(COUNT) as u32 as usize]
}

/// Sets the length, and gives the content, of which what is new is arbitrary.
#[inline]
fn resize<'a>(context: &Context, machine: &Machine, builder: Ref, count: usize) -> Result<&'a [Cell<u16>]> {
    let old = builder.field(UNITS);
    if count > old.length() {
        context.allow(count)?;
        let new = machine.new_array(context, old.class(), count.max(2 * old.length()))?;
        new.elements().iter().zip(content(builder)).for_each(|(to, from): (&Cell<u16>, _)| to.set(from.get()));
        // SAFETY: the new array is of the old one's class.
        unsafe { builder.set_field(UNITS, new) };
    }
    builder.set_word(COUNT, count as u64);
    Ok(content(builder))
}

/// The positions, from one on, at which a string stands.
fn occurrences<'a>(
    units: &'a [Cell<u16>],
    sought: &[u8],
    from: i32,
) -> impl DoubleEndedIterator<Item = usize> + use<'a> {
    let sought: smallvec::SmallVec<[_; 16]> = wtf8::units(sought).map(Cell::new).collect();
    let starts = (from.max(0) as usize).min(units.len())..(units.len() + 1).saturating_sub(sought.len());
    starts.filter(move |&at| units[at..].starts_with(&sought))
}

kernels! {
    APPEND.effectful = fn append_text(context: &Context, machine: &Machine, builder: Ref, text: Bytes<'_>, length: i32) -> Result<bool> {
        let old = content(builder).len();
        let added = resize(context, machine, builder, old + length as usize)?[old..].iter();
        if text.len() == length as usize {
            added.zip(text.iter()).for_each(|(cell, &byte)| cell.set(byte.into()));
        } else {
            added.zip(wtf8::units(&text)).for_each(|(cell, unit)| cell.set(unit));
        }
        Ok(true)
    }

    SPLICE.effectful = fn splice(context: &Context, machine: &Machine, builder: Ref, start: i32, end: i32, text: Bytes<'_>) -> Result<bool> {
        let rest: Vec<_> = wtf8::units(&text).chain(content(builder)[end as usize..].iter().map(Cell::get)).collect();
        resize(context, machine, builder, start as usize + rest.len())?[start as usize..].iter().zip(rest).for_each(|(cell, unit)| cell.set(unit));
        Ok(true)
    }

    SET_LENGTH.effectful = fn set_count(context: &Context, machine: &Machine, builder: Ref, count: i32) -> Result<bool> {
        let old = content(builder).len();
        resize(context, machine, builder, count as usize)?.iter().skip(old).for_each(|cell| cell.set(0));
        Ok(true)
    }

    SET_UNIT.effectful = fn set_unit(_machine: &Machine, builder: Ref, index: i32, unit: i32) -> bool {
        content(builder)[index as usize].set(unit as u16);
        true
    }

    REVERSE.effectful = fn reverse(_machine: &Machine, builder: Ref) -> bool {
        let (units, mut at) = (content(builder), 0);
        units.iter().zip(units.iter().rev()).take(units.len() / 2).for_each(|(a, b)| a.swap(b));
        while let Some([low, high]) = units.get(at..at + 2) {
            let is_pair = low.get() & 0xfc00 == 0xdc00 && high.get() & 0xfc00 == 0xd800;
            is_pair.then(|| low.swap(high));
            at += 1 + usize::from(is_pair);
        }
        true
    }

    FIND.impure = fn builder_find(builder: Ref, sought: Bytes<'_>, from: i32) -> i32 {
        occurrences(content(builder), &sought, from).next().map_or(-1, |at| at as i32)
    }

    FIND_LAST.impure = fn builder_find_last(builder: Ref, sought: Bytes<'_>, from: i32) -> i32 {
        occurrences(content(builder), &sought, from).next_back().map_or(-1, |at| at as i32)
    }

    PART.impure = fn builder_part(context: &Context, builder: Ref, start: i32, end: i32) -> Bytes<'_> {
        context.bytes(&wtf8::encode(content(builder)[start as usize..end as usize].iter().map(Cell::get)))
    }
}

fn is_virtual(builder: &Datum) -> bool {
    matches!(builder.shape, Shape::Virtual(..))
}

fn require_capacity(t: &mut Translator<'_>, capacity: Val) -> Step<()> {
    let negative = t.ir.is_below(capacity, 0);
    t.throw_if(negative, Thrown::new("java/lang/NegativeArraySizeException", "{}").with(&[capacity]))
}

fn new(t: &mut Translator<'_>, class: &str, initial: Option<&Datum>) -> Step {
    let (builder, empty, capacity) =
        (t.class(class).and_then(|class| t.new_object(&class))?, t.literal(b""), t.ir.int(Repr::I32, 48));
    let (field, value) =
        if is_virtual(&builder) { ("text", t.string(empty)?) } else { ("units", t.new_array("[C", capacity)?) };
    t.set(&builder, BASE, field, &value)?;
    initial.map_or(Ok(builder.clone()), |initial| sequence(t, initial).and_then(|text| append(t, &builder, text)))
}

fn spell(t: &mut Translator<'_>, value: &Datum, descriptor: &str) -> Step<Text> {
    if descriptor != "[C" {
        return t.spell(value, descriptor);
    }
    t.invoke_static(STRING, "valueOf([C)Ljava/lang/String;", std::slice::from_ref(value))
        .and_then(|string| t.text(&string))
}

/// Has a kernel change a builder in memory.
fn change_with(t: &mut Translator<'_>, kernel: &'static Kernel, builder: &Datum, rest: &[Val]) -> Step {
    let first = [t.ir.instance(), t.changed_by_kernel(builder)?];
    t.kernel(kernel, &[&first, rest].concat()).map(|_| builder.clone())
}

fn change(t: &mut Translator<'_>, kernel: &'static Kernel, builder: &Datum, rest: &[Datum]) -> Step {
    change_with(t, kernel, builder, &rest.iter().map(Datum::number).collect::<Vec<_>>())
}

fn append(t: &mut Translator<'_>, builder: &Datum, text: Text) -> Step {
    if !is_virtual(builder) {
        return change_with(t, &APPEND, builder, &[text.bytes, text.length]);
    }
    let before = t.get(builder, BASE, "text").and_then(|before| t.text(&before))?;
    let joined = t.join_texts(&[before, text]);
    t.string(joined).and_then(|joined| t.set(builder, BASE, "text", &joined)).map(|()| builder.clone())
}

fn append_part(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (whole, bounds) = (t.spell(&args[1], "Ljava/lang/Object;")?, [args[2].number(), args[3].number()]);
    require_range(t, bounds, whole.length, "java/lang/IndexOutOfBoundsException")?;
    let part = t.string(whole).and_then(|whole| {
        t.invoke_virtual(STRING, "substring(II)Ljava/lang/String;", &[whole, args[2].clone(), args[3].clone()])
    })?;
    t.text(&part).and_then(|part| append(t, &args[0], part))
}

fn append_code_point(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let spelled = t.invoke_static("java/lang/Character", "toString(I)Ljava/lang/String;", &args[1..])?;
    t.text(&spelled).and_then(|text| append(t, &args[0], text))
}

fn length(t: &mut Translator<'_>, builder: &Datum) -> Step<Val> {
    if is_virtual(builder) {
        Ok(to_string(t, builder).and_then(|text| t.text(&text))?.length)
    } else {
        Ok(t.get(builder, BASE, "count")?.number())
    }
}

fn to_string(t: &mut Translator<'_>, builder: &Datum) -> Step {
    if is_virtual(builder) {
        return t.get(builder, BASE, "text");
    }
    let bounds = [t.ir.zero(Repr::I32), length(t, builder)?];
    part(t, builder, bounds)
}

fn part(t: &mut Translator<'_>, builder: &Datum, [start, end]: [Val; 2]) -> Step {
    let (bytes, length) =
        (t.pointer_to(builder).and_then(|(builder, _)| t.kernel(&PART, &[builder, start, end]))?, t.ir.sub(end, start));
    t.string(Text { bytes, length, whole: false })
}

/// Searches a builder in memory where it lies, and any other with the method of `String` that has this signature.
fn search(t: &mut Translator<'_>, kernel: &'static Kernel, signature: &str, args: &[Datum]) -> Step {
    if is_virtual(&args[0]) {
        let string = to_string(t, &args[0])?;
        return t.invoke_virtual(STRING, signature, &[&[string], &args[1..]].concat());
    }
    let (sought, from) = (t.text(&args[1])?, args.get(2).map_or(t.ir.zero(Repr::I32), Datum::number));
    let (builder, _) = t.pointer_to(&args[0])?;
    t.kernel(kernel, &[builder, sought.bytes, from]).map(|position| t.number(position))
}

/// Throws unless the second argument is the position of a unit, which only a builder in memory has.
fn require_index(t: &mut Translator<'_>, args: &[Datum]) -> Step<()> {
    let (index, length) = (args[1].number(), t.in_memory(&args[0]).and_then(|builder| length(t, &builder))?);
    let inside = t.ir.below(index, length);
    let outside = t.ir.not(inside);
    t.throw_if(outside, Thrown::new(OUT_OF_BOUNDS, "index {}, length {}").with(&[index, length]))
}

fn require_range(t: &mut Translator<'_>, [start, end]: [Val; 2], length: Val, exception: &'static str) -> Step<()> {
    let (too_far, backwards) = (t.ir.below(length, end), t.ir.below(end, start));
    let outside = t.ir.or(too_far, backwards);
    t.throw_if(outside, Thrown::new(exception, "start {}, end {}, length {}").with(&[start, end, length]))
}

fn substring(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let length = length(t, &args[0])?;
    let bounds = [args[1].number(), args.get(2).map_or(length, Datum::number)];
    require_range(t, bounds, length, OUT_OF_BOUNDS).and_then(|()| part(t, &args[0], bounds))
}

fn insert(t: &mut Translator<'_>, args: &[Datum], text: Text) -> Step {
    let (at, length) = (args[1].number(), length(t, &args[0])?);
    let outside = t.ir.below(length, at);
    t.throw_if(outside, Thrown::new(OUT_OF_BOUNDS, "offset {}, length {}").with(&[at, length]))?;
    change_with(t, &SPLICE, &args[0], &[at, at, text.bytes])
}

/// Without a string, it deletes.
fn replace(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let length = length(t, &args[0])?;
    let (start, end) = (args[1].number(), t.ir.min(args[2].number(), length));
    require_range(t, [start, end], length, OUT_OF_BOUNDS)?;
    let text = if let Some(string) = args.get(3) { t.text(string)? } else { t.literal(b"") };
    change_with(t, &SPLICE, &args[0], &[start, end, text.bytes])
}

fn delete_char(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let rest = [args[1].number(), t.ir.with(sqlc_ir::Binary::Add, args[1].number(), 1), t.ir.string("")];
    require_index(t, args).and_then(|()| change_with(t, &SPLICE, &args[0], &rest))
}

fn set_length(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let negative = t.ir.is_below(args[1].number(), 0);
    t.throw_if(negative, Thrown::new(OUT_OF_BOUNDS, "String index out of range: {}").with(&[args[1].number()]))?;
    change(t, &SET_LENGTH, &args[0], &args[1..]).map(|_| Datum::default())
}
