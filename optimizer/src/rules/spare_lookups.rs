//! Has a left lookup join ask for no row that its `ON` rules out whatever the answer is.
//!
//! Such a row gets a NULL in its key, and so has no match, as before. Only a condition that can't fail moves.

use recursive::recursive;
use sqlc_frontend::plan::StreamStep;
use sqlc_frontend::{Expr, Plan};

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let mut plan = plan.map_inputs(|input| apply(input, context));
    if let Plan::Stream { stream, .. } = &mut plan
        && let (StreamStep::Lookup(step), Some(key)) = (&mut stream.step, stream.keys.first_mut())
        && key.properties.is_repeatable()
        && step.conditions.iter().all(|condition| condition.properties.is_repeatable())
    {
        let row = &stream.exprs;
        let is_guard = |own: &mut Expr| own.reads_only(&(0..row.len())) && context.may_move(&own.over(row));
        let guards: Vec<_> = step.conditions.extract_if(.., is_guard).map(|own| own.over(row)).collect();
        if !guards.is_empty() {
            let guard = Expr::all(guards);
            context.note(|| format!("'{}' is asked only where {guard}", step.asking.name));
            *key = Expr::case(vec![(guard, key.clone())], Expr::null(key.ty)).expect("both results have one type");
        }
    }
    plan
}
