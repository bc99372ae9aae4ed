//! The accumulators that every built-in aggregate is made of. Each is fresh when it is all zeros.

use std::sync::Arc;

use sqlc_ir::{Access, Binary, Comparison, Operand, Repr, Val, Width};
use sqlc_runtime::Type;
use sqlc_runtime::function::Properties;
use sqlc_runtime::kernels::kept;
use sqlc_runtime::operators::Action;

use super::declaration::Gives::Fixed;
use super::{Builtin, Form};
use crate::expr::{AggregateCall, Aggregator};
use crate::lower::decimal::{Exact, overflow_if, to_result};
use crate::lower::{Call, compare};
use crate::{Expr, ExprKind};

/// Every accumulator starts with how many rows it has taken, or with another mark that is 0 for none.
const MARK: usize = 0;
const VALUE: usize = 1;
/// How many times a sum of 128 bits has wrapped upward, less downward.
const CARRY: usize = 3;

/// Declares an accumulator's actions, in the order of [`Action`]. The second form is for one that keeps a value:
/// `$take` is given a row's, or that of the accumulator that is merged.
macro_rules! accumulator {
    ($constant:ident = $name:literal, $accumulate:expr, $merge:expr, $finish:expr) => {
        pub(super) static $constant: Builtin = Builtin::unlisted(
            $name,
            &[
                action(reset),
                action(|call| $accumulate(call, Binary::Add)),
                action(|call| $accumulate(call, Binary::Sub)),
                action($merge),
                action($finish),
            ],
        );
    };
    ($constant:ident = $name:literal, keeping $take:expr) => {
        accumulator!(
            $constant = $name,
            |call, _| with_argument(call, $take),
            |call| with_other(call, $take),
            kept_value
        );
    };
}

accumulator!(COUNT = "COUNT", count, merge_counts, |call| load(call, 0, MARK, Repr::I64));
accumulator!(SUM = "SUM", sum, merge_sums, total);
accumulator!(
    MIN = "MIN",
    |call, _| with_argument(call, |call, new| extreme(call, new, false)),
    |call| merge_extremes(call, false),
    extreme_value
);
accumulator!(
    MAX = "MAX",
    |call, _| with_argument(call, |call, new| extreme(call, new, true)),
    |call| merge_extremes(call, true),
    extreme_value
);
accumulator!(FIRST = "FIRST_VALUE", keeping first);
accumulator!(LAST = "LAST_VALUE", keeping keep);
accumulator!(GATHER = "ARRAY_AGG", keeping gather);
accumulator!(LIST = "LISTAGG", |call, _| list(call), merge_lists, kept_value);
accumulator!(SINGLE = "SINGLE_VALUE", |call, _| single(call), nothing, kept_value);

pub(super) const fn action(lower: fn(&mut Call<'_, '_>) -> Val) -> Form {
    Form::lowered(&[], Fixed(Type::Null), lower).sees_nulls().properties(Properties::VOLATILE)
}

/// A call of an accumulator whose result has the type `ty`. It is NULL only if its argument may be, until the binder
/// finds that it may get no row.
pub(super) fn call(accumulator: &'static Builtin, args: Vec<Expr>, ty: Type) -> Expr {
    let is = |other: &Builtin| std::ptr::eq(accumulator, other);
    // Taking a float from a sum doesn't undo adding it.
    let retracts = is(&COUNT) || is(&SUM) && ty.is_exact();
    let all = [Action::Create, Action::Accumulate, Action::Retract, Action::Merge, Action::Finish];
    let actions = all.into_iter().filter(|&action| match action {
        Action::Retract => retracts,
        Action::Merge => !is(&SINGLE),
        _ => true,
    });
    let aggregator = Aggregator {
        name: accumulator.name.into(),
        words: words(accumulator, ty),
        release: (Repr::of(ty) == Repr::Str).then_some(if is(&LIST) { release_list } else { release }),
        actions: actions
            .map(|action| (action, ExprKind::Builtin(accumulator, &accumulator.forms[action as usize]), ty))
            .collect(),
        starts_as_zeros: true,
        is_portable: true,
        properties: Properties::PURE,
    };
    let nullable = !is(&COUNT) && args[0].nullable;
    Expr::new(
        ExprKind::Aggregate(Arc::new(AggregateCall {
            aggregator: Arc::new(aggregator),
            distinct: 0,
            has_filter: false,
        })),
        args,
        ty,
        nullable,
    )
}

fn words(accumulator: &Builtin, ty: Type) -> usize {
    match (accumulator.name, Repr::of(ty)) {
        ("COUNT", _) => 1,
        ("LISTAGG", _) => VALUE + 2 * kept::WORDS,
        ("SUM", _) if ty.is_decimal() => CARRY + 1,
        ("SUM", _) => VALUE + if ty == Type::BigInt { 2 } else { 1 },
        (_, Repr::Str) => VALUE + kept::WORDS,
        (_, repr) => VALUE + if repr == Repr::I128 { 2 } else { 1 },
    }
}

/// # Safety
/// The slot is that of an accumulator which keeps one string, and it isn't used again.
unsafe fn release(slot: *mut u64) {
    // SAFETY: the duty is the caller's.
    unsafe { kept::release(slot.add(VALUE)) }
}

/// # Safety
/// The same, for one that keeps two.
unsafe fn release_list(slot: *mut u64) {
    // SAFETY: the duty is the caller's.
    unsafe {
        release(slot);
        release(slot.add(kept::WORDS));
    }
}

fn access(word: usize) -> Access {
    Access { offset: 8 * word as i32, width: Width::Whole, immutable: false }
}

/// From the accumulator that is the argument at `slot`. A string lasts until it is next written, and must be there.
fn load(call: &mut Call<'_, '_>, slot: usize, word: usize, repr: Repr) -> Val {
    let address = call.arg(slot);
    if repr != Repr::Str {
        return call.load(repr, address, access(word));
    }
    let [start, length] = [word, word + 1].map(|word| call.load(Repr::I64, address, access(word)));
    call.string_at(start, length)
}

fn store(call: &mut Call<'_, '_>, word: usize, value: Val) {
    let address = call.arg(0);
    if call.repr(value) != Repr::Str {
        return call.store(address, access(word), value);
    }
    let place = call.with(Binary::Add, address, access(word).offset);
    call.kernel(&kept::REPLACE, &[place, value]);
}

fn set_mark(call: &mut Call<'_, '_>, mark: i64) {
    let mark = call.int(Repr::I64, mark);
    store(call, MARK, mark);
}

fn is_marked(call: &mut Call<'_, '_>, slot: usize) -> Val {
    let mark = load(call, slot, MARK, Repr::I64);
    call.is_above(mark, 0)
}

/// Builds `then` for where the condition holds. Gives what an action gives that gives nothing.
pub(super) fn when(call: &mut Call<'_, '_>, condition: Val, then: impl FnOnce(&mut Call<'_, '_>)) -> Val {
    let (done, skips) = (call.label(&[]), call.not(condition));
    call.jump_if(skips, done, &[]);
    then(call);
    call.jump(done, &[]);
    call.enter(done);
    nothing(call)
}

pub(super) fn nothing(call: &mut Call<'_, '_>) -> Val {
    let repr = Repr::of(call.result_type());
    call.zero(repr)
}

fn reset(call: &mut Call<'_, '_>) -> Val {
    let ExprKind::Builtin(accumulator, _) = call.expr.kind else { unreachable!("an action is a built-in") };
    // A string keeps its room.
    let cleared = if Repr::of(call.result_type()) == Repr::Str { 1 } else { words(accumulator, call.result_type()) };
    let zero = call.zero(Repr::I64);
    (0..cleared).for_each(|word| store(call, word, zero));
    nothing(call)
}

fn update(call: &mut Call<'_, '_>, word: usize, op: Binary, change: Val) -> (Val, Val) {
    let old = load(call, 0, word, call.repr(change));
    let new = call.binary(op, old, change);
    store(call, word, new);
    (old, new)
}

fn count(call: &mut Call<'_, '_>, op: Binary) -> Val {
    let validities: Vec<_> = (1..call.arg_count()).map(|index| call.operand(index).valid).collect();
    let counts = call.all(validities);
    let change = call.convert(counts, Repr::I64);
    update(call, MARK, op, change);
    nothing(call)
}

fn merge_counts(call: &mut Call<'_, '_>) -> Val {
    let other = load(call, 1, MARK, Repr::I64);
    update(call, MARK, Binary::Add, other);
    nothing(call)
}

/// Wide enough that only the total can be out of range, whatever the order of the rows.
fn sum_repr(ty: Type) -> Repr {
    match Repr::of(ty) {
        Repr::I32 => Repr::I64,
        Repr::I64 => Repr::I128,
        other => other,
    }
}

fn sum(call: &mut Call<'_, '_>, op: Binary) -> Val {
    let (Operand { value, valid }, repr) = (call.operand(1), sum_repr(call.result_type()));
    // Adding -0 changes no float.
    let none = if repr.is_float() { call.float(repr, -0.0) } else { call.like(value, 0) };
    let term = call.select(valid, value, none);
    let (may_wrap, term) = (call.repr(term) == Repr::I128, call.convert(term, repr));
    let term = if op == Binary::Sub { call.neg(term) } else { term };
    add_to_sum(call, term, may_wrap);
    count(call, op)
}

fn add_to_sum(call: &mut Call<'_, '_>, term: Val, may_wrap: bool) {
    if call.repr(term).is_float() {
        // The first term is the sum, also if it is -0.
        let (has_terms, old) = (is_marked(call, 0), load(call, 0, VALUE, call.repr(term)));
        let added = call.add(old, term);
        let new = call.select(has_terms, added, term);
        return store(call, VALUE, new);
    }
    let (old, new) = update(call, VALUE, Binary::Add, term);
    if may_wrap {
        let [fell, is_negative] =
            [call.lt(new, old), call.is_below(term, 0)].map(|holds| call.convert(holds, Repr::I64));
        let carry = call.sub(fell, is_negative);
        update(call, CARRY, Binary::Add, carry);
    }
}

fn merge_sums(call: &mut Call<'_, '_>) -> Val {
    let (ty, has_terms) = (call.result_type(), is_marked(call, 1));
    when(call, has_terms, |call| {
        let term = load(call, 1, VALUE, sum_repr(ty));
        add_to_sum(call, term, ty.is_decimal());
        if ty.is_decimal() {
            let carry = load(call, 1, CARRY, Repr::I64);
            update(call, CARRY, Binary::Add, carry);
        }
        merge_counts(call);
    })
}

fn total(call: &mut Call<'_, '_>) -> Val {
    let (ty, has_terms) = (call.result_type(), is_marked(call, 0));
    call.null_unless(has_terms);
    let sum = load(call, 0, VALUE, sum_repr(ty));
    match (ty, ty.integer_bits()) {
        (_, Some(bits)) => call.narrow(sum, bits),
        (Type::Decimal(_, scale), _) => {
            let carry = load(call, 0, CARRY, Repr::I64);
            let has_wrapped = call.is_outside(carry, 0, 0);
            overflow_if(call, has_wrapped);
            to_result(call, Exact { unscaled: sum, digits: Type::MAX_PRECISION + 1, scale })
        }
        _ => sum,
    }
}

fn with_argument(call: &mut Call<'_, '_>, take: fn(&mut Call<'_, '_>, Val)) -> Val {
    let Operand { value, valid } = call.operand(1);
    when(call, valid, |call| take(call, value))
}

fn with_other(call: &mut Call<'_, '_>, take: fn(&mut Call<'_, '_>, Val)) -> Val {
    let has_value = is_marked(call, 1);
    when(call, has_value, |call| {
        let value = load(call, 1, VALUE, Repr::of(call.result_type()));
        take(call, value);
    })
}

fn keep(call: &mut Call<'_, '_>, value: Val) {
    store(call, VALUE, value);
    set_mark(call, 1);
}

fn first(call: &mut Call<'_, '_>, value: Val) {
    let has_value = is_marked(call, 0);
    let is_empty = call.not(has_value);
    when(call, is_empty, |call| keep(call, value));
}

fn gather(call: &mut Call<'_, '_>, bytes: Val) {
    let (has_value, slot) = (is_marked(call, 0), call.arg(0));
    let (is_first, place) = (call.not(has_value), call.with(Binary::Add, slot, access(VALUE).offset));
    when(call, has_value, |call| _ = call.kernel(&kept::APPEND, &[place, bytes]));
    when(call, is_first, |call| keep(call, bytes));
}

fn kept_value(call: &mut Call<'_, '_>) -> Val {
    let (repr, has_value) = (Repr::of(call.result_type()), is_marked(call, 0));
    call.null_unless(has_value);
    let (done, none, is_empty) = (call.label(&[repr]), call.zero(repr), call.not(has_value));
    call.jump_if(is_empty, done, &[none]);
    let value = load(call, 0, VALUE, repr);
    call.jump(done, &[value]);
    call.enter(done)[0]
}

/// The mark of a least or greatest float whose first value was NaN. As in Flink, that is then the result, and any
/// later NaN is ignored. The other values are still kept, for an accumulator that this one may be merged into.
const BEGAN_WITH_NAN: i64 = 2;

fn extreme(call: &mut Call<'_, '_>, new: Val, greatest: bool) {
    let (ty, repr, has_value) = (call.result_type(), call.repr(new), is_marked(call, 0));
    let (done, is_first) = (call.label(&[]), call.not(has_value));
    let begin = call.label(&[]);
    call.jump_if(is_first, begin, &[]);
    let old = load(call, 0, VALUE, repr);
    let (a, b) = if greatest { (old, new) } else { (new, old) };
    let wins = compare(call, Comparison::Lt, (a, ty), (b, ty));
    if repr == Repr::Str {
        when(call, wins, |call| store(call, VALUE, new));
    } else {
        let best = call.select(wins, new, old);
        store(call, VALUE, best);
    }
    call.jump(done, &[]);
    call.enter(begin);
    keep(call, new);
    if repr.is_float() {
        let (is_nan, worst) =
            (call.ne(new, new), call.float(repr, if greatest { f64::NEG_INFINITY } else { f64::INFINITY }));
        when(call, is_nan, |call| {
            store(call, VALUE, worst);
            set_mark(call, BEGAN_WITH_NAN);
        });
    }
    call.jump(done, &[]);
    call.enter(done);
}

fn merge_extremes(call: &mut Call<'_, '_>, greatest: bool) -> Val {
    let [own, other] = [0, 1].map(|slot| load(call, slot, MARK, Repr::I64));
    with_other(
        call,
        if greatest { |call, new| extreme(call, new, true) } else { |call, new| extreme(call, new, false) },
    );
    let had_value = call.is_above(own, 0);
    let mark = call.select(had_value, own, other);
    store(call, MARK, mark);
    nothing(call)
}

fn extreme_value(call: &mut Call<'_, '_>) -> Val {
    let value = kept_value(call);
    if !call.result_type().is_float() {
        return value;
    }
    let repr = call.repr(value);
    let (mark, nan) = (load(call, 0, MARK, Repr::I64), call.float(repr, f64::NAN));
    let began_with_nan = call.is(mark, BEGAN_WITH_NAN);
    call.select(began_with_nan, nan, value)
}

/// Where a list keeps its separator, for merging.
const SEPARATOR: usize = VALUE + kept::WORDS;

fn list(call: &mut Call<'_, '_>) -> Val {
    let (Operand { value, valid }, separator) = (call.operand(1), call.arg(2));
    when(call, valid, |call| append(call, separator, value))
}

fn merge_lists(call: &mut Call<'_, '_>) -> Val {
    let has_items = is_marked(call, 1);
    when(call, has_items, |call| {
        let [separator, items] = [SEPARATOR, VALUE].map(|word| load(call, 1, word, Repr::Str));
        append(call, separator, items);
    })
}

fn append(call: &mut Call<'_, '_>, separator: Val, item: Val) {
    let (has_items, slot) = (is_marked(call, 0), call.arg(0));
    let (is_first, place) = (call.not(has_items), call.with(Binary::Add, slot, access(VALUE).offset));
    when(call, has_items, |call| {
        [separator, item].into_iter().for_each(|piece| _ = call.kernel(&kept::APPEND, &[place, piece]))
    });
    when(call, is_first, |call| {
        store(call, SEPARATOR, separator);
        keep(call, item);
    });
}

/// The mark of a single value that is NULL.
const IS_NULL: i64 = -1;

fn single(call: &mut Call<'_, '_>) -> Val {
    let mark = load(call, 0, MARK, Repr::I64);
    let is_second = call.is_outside(mark, 0, 0);
    call.fail_if(is_second, "there is more than one row");
    set_mark(call, IS_NULL);
    with_argument(call, keep)
}
