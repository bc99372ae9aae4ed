//! The accumulators that stand in for the usual ones where rows are taken back. They keep every value, in a bag.

use std::sync::Arc;

use sqlc_ir::{Operand, Repr, Val};
use sqlc_runtime::abi::Kernel;
use sqlc_runtime::kernels::bag::{self, Choice};
use sqlc_runtime::operators::Action;

use super::accumulators::{SUM, action, nothing, when};
use super::{Builtin, Form};
use crate::ExprKind;
use crate::expr::Aggregator;
use crate::lower::{Call, nested};

/// In the order of [`Action`].
const ACTIONS: [Form; 5] = [
    action(|call| on_bag(call, &bag::CLEAR, &[])),
    action(|call| change(call, &bag::ADD)),
    action(|call| change(call, &bag::TAKE)),
    action(merge),
    action(choose),
];

static BAGS: [Builtin; 6] = {
    const fn bag(name: &'static str) -> Builtin {
        Builtin::unlisted(name, &ACTIONS)
    }
    [bag("MIN"), bag("MAX"), bag("FIRST_VALUE"), bag("LAST_VALUE"), bag("LISTAGG"), bag("ARRAY_AGG")]
};

/// The same aggregate as one that can retract, if there is such a one.
pub fn retracting(aggregator: &Arc<Aggregator>) -> Option<Arc<Aggregator>> {
    if aggregator.kind(Action::Retract).is_some() {
        return Some(aggregator.clone());
    }
    let (_, ExprKind::Builtin(usual, _), ty) = aggregator.actions[0] else { return None };
    let (own, words, release) = match std::ptr::eq(usual, &SUM) {
        // As in Flink, a sum of floats is left with the rounding of what it has had.
        true => (usual, aggregator.words, None),
        false => (BAGS.iter().find(|own| own.name == usual.name)?, 1, Some(bag::release as _)),
    };
    let actions = [Action::Create, Action::Accumulate, Action::Retract, Action::Merge, Action::Finish];
    let actions = actions.map(|action| (action, ExprKind::Builtin(own, &own.forms[action as usize]), ty)).into();
    Some(Arc::new(Aggregator { name: aggregator.name.clone(), words, release, actions, ..**aggregator }))
}

fn choice(call: &mut Call<'_, '_>) -> Val {
    let choice = match call.expr.builtin_name() {
        Some("MIN") => Choice::Least(call.result_type()),
        Some("MAX") => Choice::Greatest(call.result_type()),
        Some("FIRST_VALUE") => Choice::First,
        Some("LAST_VALUE") => Choice::Last,
        _ => Choice::All,
    };
    call.object(choice)
}

fn on_bag(call: &mut Call<'_, '_>, kernel: &'static Kernel, rest: &[Val]) -> Val {
    let args = [&[call.arg(0)], rest].concat();
    call.kernel(kernel, &args);
    nothing(call)
}

/// `LISTAGG` has its separator as a further argument.
fn change(call: &mut Call<'_, '_>, kernel: &'static Kernel) -> Val {
    let Operand { value, valid } = call.operand(1);
    when(call, valid, |call| {
        let separator = if call.arg_count() > 2 { call.arg(2) } else { call.string([]) };
        let rest = [nested::bytes_of(call, value), separator, choice(call)];
        on_bag(call, kernel, &rest);
    })
}

fn merge(call: &mut Call<'_, '_>) -> Val {
    let rest = [call.arg(1), choice(call)];
    on_bag(call, &bag::MERGE, &rest)
}

fn choose(call: &mut Call<'_, '_>) -> Val {
    let (args, ty, first) = ([call.arg(0), choice(call)], call.result_type(), call.zero(Repr::I64));
    let chosen = call.kernel(&bag::CHOOSE, &args);
    let chosen = call.not_null(chosen);
    let item = nested::item(call, chosen, first, ty);
    call.null_unless(item.valid);
    item.value
}
