//! Flink's rows, and what table functions and aggregates are given.

use sqlc_ir::Repr;
use sqlc_runtime::abi::{Bytes, Context};
use sqlc_runtime::{Column, Result};

use super::Body::{Abstract, Inline};
use super::{COMPARABLE, Declaration, Kind, Methods, NOTHING, SERIALIZABLE, kernels};
use crate::class::{Class, Layout};
use crate::machine::{Machine, Ref};
use crate::translate::{Datum, Shape, Step, Thrown, Translator};

pub(crate) const ROW: &str = "org/apache/flink/types/Row";
pub(crate) const ROW_DATA: &str = "org/apache/flink/table/data/RowData";
/// The one class behind that interface.
pub(crate) const GENERIC_ROW: &str = "org/apache/flink/table/data/GenericRowData";
const KIND: &str = "org/apache/flink/types/RowKind";
/// What `emitValue` and `emitUpdateWithRetract` are given.
pub(crate) const COLLECTOR: &str = "org/apache/flink/sqlc/Collector";
/// What `merge` is given: an `Iterable` of one accumulator.
pub(crate) const SINGLETON: &str = "org/apache/flink/sqlc/Singleton";
const ITERATOR: &str = "org/apache/flink/sqlc/SingletonIterator";
const COLLECTOR_INTERFACE: &str = "org/apache/flink/util/Collector";
const RETRACTABLE: &str = "org/apache/flink/table/functions/TableAggregateFunction$RetractableCollector";
const OBJECTS: &str = "[Ljava/lang/Object;";
pub(super) const ANY: &str = "Ljava/lang/Object;";

#[rustfmt::skip]
pub(super) static CLASSES: &[Declaration] = &[
    // Every row is an insertion, since no other kind can be named.
    Declaration::new(KIND, Kind::Value(&[Repr::I32])).implements(&[COMPARABLE, SERIALIZABLE]).interned().constants(&[("INSERT", insertion)]),
    // A row that is an argument has its fields' names, each followed by a zero.
    Declaration::new(ROW, Kind::Final).implements(&[SERIALIZABLE]).fields(&[("values", OBJECTS), ("names", "Ljava/lang/String;")]).methods(&[BY_POSITION, &[
        ("static new(I)V", Inline(empty_row)),
        ("static withPositions(I)Lorg/apache/flink/types/Row;", Inline(empty_row)),
        ("static of([Ljava/lang/Object;)Lorg/apache/flink/types/Row;", Inline(row_of)),
        ("static new(Lorg/apache/flink/types/RowKind;I)V", Inline(|t, a| check_kind(t, &a[0]).and_then(|_| empty_row(t, &a[1..])))),
        ("static withPositions(Lorg/apache/flink/types/RowKind;I)Lorg/apache/flink/types/Row;", Inline(|t, a| check_kind(t, &a[0]).and_then(|_| empty_row(t, &a[1..])))),
        ("static ofKind(Lorg/apache/flink/types/RowKind;[Ljava/lang/Object;)Lorg/apache/flink/types/Row;", Inline(|t, a| check_kind(t, &a[0]).and_then(|_| row_of(t, &a[1..])))),
        ("static copy(Lorg/apache/flink/types/Row;)Lorg/apache/flink/types/Row;", Inline(copy)),
        ("getKind()Lorg/apache/flink/types/RowKind;", Inline(|t, _| insertion(t))),
        ("setKind(Lorg/apache/flink/types/RowKind;)V", Inline(|t, a| check_kind(t, &a[1]))),
        ("toString()Ljava/lang/String;", Inline(to_string)),
        ("getFieldAs(I)Ljava/lang/Object;", Inline(row_field)),
        ("getField(Ljava/lang/String;)Ljava/lang/Object;", Inline(|t, a| by_name(t, a, UNKNOWN_TO_GET, row_field))),
        ("getFieldAs(Ljava/lang/String;)Ljava/lang/Object;", Inline(|t, a| by_name(t, a, UNKNOWN_TO_GET, row_field))),
        ("setField(Ljava/lang/String;Ljava/lang/Object;)V", Inline(|t, a| by_name(t, a, UNKNOWN_TO_SET, set_field))),
    ]]),
    Declaration::new(ROW_DATA, Kind::Interface),
    Declaration::new(GENERIC_ROW, Kind::Final).implements(&[ROW_DATA]).fields(&[("values", OBJECTS)]).methods(&[BY_POSITION, &[
        ("static new(I)V", Inline(|t, a| t.new_array(OBJECTS, a[0].number()).and_then(|values| new_row(t, GENERIC_ROW, &values)))),
        ("static of([Ljava/lang/Object;)Lorg/apache/flink/table/data/GenericRowData;", Inline(|t, a| copy_values(t, &a[0]).and_then(|values| new_row(t, GENERIC_ROW, &values)))),
    ]]),
    Declaration::new(COLLECTOR_INTERFACE, Kind::Interface),
    Declaration::new(RETRACTABLE, Kind::Interface).implements(&[COLLECTOR_INTERFACE]),
    Declaration::new(COLLECTOR, Kind::Final).implements(&[RETRACTABLE]).methods(&[&[
        ("collect(Ljava/lang/Object;)V", Inline(|t, a| crate::program::rows::collect(t, &a[1], 1))),
        ("retract(Ljava/lang/Object;)V", Inline(|t, a| crate::program::rows::collect(t, &a[1], -1))),
        ("close()V", NOTHING),
    ]]),
    Declaration::new(SINGLETON, Kind::Final).implements(&["java/lang/Iterable"]).fields(&[("item", ANY)]).methods(&[&[
        ("iterator()Ljava/util/Iterator;", Inline(|t, a| t.get(&a[0], SINGLETON, "item").and_then(|item| holding(t, ITERATOR, &item)))),
        ("forEach(Ljava/util/function/Consumer;)V", Inline(|t, a| {
            let args = [a[1].clone(), t.get(&a[0], SINGLETON, "item")?];
            t.invoke_virtual("java/util/function/Consumer", "accept(Ljava/lang/Object;)V", &args)
        })),
    ]]),
    Declaration::new(ITERATOR, Kind::Final).implements(&["java/util/Iterator"]).fields(&[("item", ANY)]).methods(&[&[
        ("hasNext()Z", Inline(|t, a| t.get(&a[0], ITERATOR, "item").map(|item| t.number(item.present())))),
        ("next()Ljava/lang/Object;", Inline(next)),
    ]]),
];

/// For a class whose first field holds the values.
#[rustfmt::skip]
const BY_POSITION: Methods = &[
    ("setField(ILjava/lang/Object;)V", Inline(set_field)),
    ("getField(I)Ljava/lang/Object;", Inline(row_field)),
    ("getArity()I", Inline(|t, a| t.load_field(&a[0], 0).and_then(|all| t.array_length(&all)).map(|n| t.number(n)))),
    // It goes by the fields, so that of `Object` must not stand in.
    ("equals(Ljava/lang/Object;)Z", Abstract),
];

const ILLEGAL: &str = "java/lang/IllegalArgumentException";
const UNKNOWN_TO_GET: Thrown<'_> = Thrown::new(ILLEGAL, "Unknown field name '{}' for mapping to a position.");
const UNKNOWN_TO_SET: Thrown<'_> =
    Thrown::new(ILLEGAL, "Unknown field name '{}' for mapping to a row position.").unworded();

kernels! {
    POSITION = fn position_of_field(names: Bytes<'_>, name: Bytes<'_>) -> Option<i32> {
        let mut names = names.split_inclusive(|&byte| byte == 0);
        names.position(|own| own[..own.len() - 1] == name[..]).map(|position| position as i32)
    }

    COPY_FIELDS.impure = fn copy_fields(context: &Context, machine: &Machine, class: &Class, values: Ref) -> Result<i64> {
        let copy = machine.new_array(context, class, values.length())?;
        values.references().enumerate().for_each(|(index, value)| _ = copy.set_element(index, value));
        Ok(copy.address())
    }
}

pub(super) fn int(t: &mut Translator<'_>, number: i32) -> Datum {
    let value = t.ir.int(Repr::I32, number);
    t.number(value)
}

/// A new object of a class whose one field is `item`.
pub(crate) fn holding(t: &mut Translator<'_>, class: &str, item: &Datum) -> Step {
    let object = t.class(class).and_then(|class| t.new_object(&class))?;
    t.set(&object, class, "item", item).map(|()| object)
}

fn next(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (item, null) = (t.get(&args[0], ITERATOR, "item")?, t.null());
    let is_spent = t.ir.not(item.present());
    t.throw_if(is_spent, Thrown::bare("java/util/NoSuchElementException"))?;
    t.set(&args[0], ITERATOR, "item", &null).map(|()| item)
}

fn new_row(t: &mut Translator<'_>, class: &str, values: &Datum) -> Step {
    let row = t.class(class).and_then(|class| t.new_object(&class))?;
    t.store_field(&row, 0, values).map(|()| row)
}

/// A `Row` as Flink passes one.
pub(crate) fn named_row(t: &mut Translator<'_>, columns: &[Column], values: &[Datum]) -> Step {
    let row = t.array_of(OBJECTS, values).and_then(|values| new_row(t, ROW, &values))?;
    let names = t.literal(columns.iter().flat_map(|column| [&column.name, "\0"]).collect::<String>().as_bytes());
    t.string(names).and_then(|names| t.set(&row, ROW, "names", &names)).map(|()| row)
}

/// Calls a method that takes a position with that of the name in its place.
fn by_name(
    t: &mut Translator<'_>,
    args: &[Datum],
    unknown: Thrown<'_>,
    method: fn(&mut Translator<'_>, &[Datum]) -> Step,
) -> Step {
    let names = t.get(&args[0], ROW, "names")?;
    let has_none = t.ir.not(names.present());
    t.throw_if(
        has_none,
        Thrown::new(ILLEGAL, "Accessing a field by name is not supported in position-based field mode."),
    )?;
    let (names, name) = (t.text(&names)?, t.spell(&args[1], "Ljava/lang/String;")?);
    let ((position, absent), is_null) =
        (t.try_kernel(&POSITION, &[names.bytes, name.bytes]), t.ir.not(args[1].present()));
    let is_unknown = t.ir.or(absent, is_null);
    t.throw_if(is_unknown, unknown.with(&[name.bytes]))?;
    let mut args = args.to_vec();
    args[1] = t.number(position);
    method(t, &args)
}

fn empty_row(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    crate::program::rows::note_arity(t, args[0].number());
    t.new_array(OBJECTS, args[0].number()).and_then(|values| new_row(t, ROW, &values))
}

fn insertion(t: &mut Translator<'_>) -> Step {
    let ordinal = t.ir.zero(Repr::I32);
    t.value(KIND, &[ordinal])
}

fn check_kind(t: &mut Translator<'_>, kind: &Datum) -> Step {
    let is_null = t.ir.not(kind.present());
    t.throw_if(is_null, Thrown::new("java/lang/NullPointerException", "Row kind must not be null."))
        .map(|()| Datum::default())
}

fn copy(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (values, names) = (t.get(&args[0], ROW, "values")?, t.get(&args[0], ROW, "names")?);
    row_of(t, &[values]).and_then(|row| t.set(&row, ROW, "names", &names).map(|()| row))
}

fn to_string(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let list = t.get(&args[0], ROW, "values").and_then(|values| shown(t, values))?;
    let pieces = [t.literal(b"+I"), t.text(&list)?];
    let joined = t.join_texts(&pieces);
    t.string(joined)
}

/// A field as a string, with the elements of arrays. An array that isn't known to be one declines the function.
pub(super) fn shown(t: &mut Translator<'_>, field: Datum) -> Step {
    let class = t.as_pointer(&field.shape)?.bound;
    t.nested(|t| match class.layout {
        Layout::Primitives(_) => super::arrays::list_with(t, &[field], &class.name[1..], |_, element| Ok(element)),
        Layout::References(_) => super::arrays::list_with(t, &[field], ANY, shown),
        _ => t.spell(&field, ANY).and_then(|text| t.string(text)),
    })
}

fn row_of(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    copy_values(t, &args[0]).and_then(|values| new_row(t, ROW, &values))
}

fn copy_values(t: &mut Translator<'_>, array: &Datum) -> Step {
    let length = t.array_length(array)?;
    crate::program::rows::note_arity(t, length);
    Ok(match (&array.shape, t.ir.as_number(length)) {
        (Shape::Virtual(..), Some(length)) => {
            let values = (0..length).map(|index| {
                let index = t.ir.int(Repr::I32, index);
                t.load_element(array, index, b'L')
                    .and_then(|value| crate::program::rows::note_field(t, index, &value).map(|()| value))
            });
            let values = values.collect::<Step<Vec<_>>>()?;
            t.array_of(OBJECTS, &values)?
        }
        _ => {
            let (class, (values, _)) = (t.class(OBJECTS)?, t.pointer_to(array)?);
            let args = [t.ir.instance(), t.class_address(&class), values];
            t.kernel(&COPY_FIELDS, &args).map(|copy| t.made_at(copy, class))?
        }
    })
}

fn set_field(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    crate::program::rows::note_field(t, args[1].number(), &args[2])?;
    t.load_field(&args[0], 0)
        .and_then(|all| t.store_element(&all, args[1].number(), b'L', &args[2]))
        .map(|()| Datum::default())
}

/// `getField`, of a `Row` or a `GenericRowData` that isn't null.
pub(crate) fn row_field(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    t.load_field(&args[0], 0).and_then(|all| t.load_element(&all, args[1].number(), b'L'))
}
