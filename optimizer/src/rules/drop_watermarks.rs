//! Drops a table's watermark if no operator above can look at it, so that the table's loop goes on unbroken.

use recursive::recursive;
use sqlc_frontend::plan::{StreamStep, named};
use sqlc_frontend::{Expr, Plan};

use crate::Context;

pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    if context.streams { unwatched(plan) } else { plan }
}

#[recursive]
fn unwatched(plan: Plan) -> Plan {
    let mut reads_time = false;
    plan.visit_own_exprs(&mut |expr| {
        expr.visit(&mut |part| {
            reads_time |= match plan {
                Plan::Aggregate { .. } | Plan::Project { .. } | Plan::Filter { .. } | Plan::Lateral { .. } => {
                    part.builtin_name() == Some("CURRENT_WATERMARK")
                }
                _ => part.ty.is_timestamp(),
            }
        });
    });
    match plan {
        Plan::Stream { input, stream } if matches!(stream.step, StreamStep::Watermark { .. }) => {
            let own = Expr::columns(&input.columns());
            input.project(stream.kept.iter().map(|&index| named(own[index].clone())))
        }
        // What decides whether a join is bounded in time may still stand in a filter above it.
        Plan::Join(_) => plan,
        _ if reads_time => plan,
        _ => plan.map_inputs(unwatched),
    }
}
