//! Tests a filter's cheap conjuncts first.
//!
//! Only one that can't fail overtakes another, and none overtakes a function that would notice the missing rows.

use recursive::recursive;
use sqlc_frontend::Plan;

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let mut plan = plan.map_inputs(|input| apply(input, context));
    if let Plan::Filter { conjuncts, .. } = &mut plan
        && let movable @ 2.. = conjuncts.iter().take_while(|conjunct| conjunct.properties.is_repeatable()).count()
    {
        let (mut cheap, mut costly) = (Vec::new(), Vec::new());
        for conjunct in &conjuncts[..movable] {
            if !context.evaluator.is_cheap_and_safe(conjunct) {
                costly.push(conjunct.clone());
                continue;
            }
            if let Some(overtaken) = costly.first() {
                context.note(|| format!("{conjunct} is tested before {overtaken}"));
            }
            cheap.push(conjunct.clone());
        }
        conjuncts.splice(..movable, cheap.into_iter().chain(costly));
    }
    plan
}
