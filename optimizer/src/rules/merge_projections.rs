//! Makes one projection of two, so that a call in both is seen to be the same.
//!
//! The inner expressions are then evaluated where they are used, and so perhaps on fewer rows. That is only done
//! where no function can tell, and where none would be evaluated twice.

use recursive::recursive;
use sqlc_frontend::{Expr, Plan, limits};

use sqlc_runtime::Column;

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    match plan.map_inputs(|input| apply(input, context)) {
        Plan::Project { input, exprs, columns } => match *input {
            Plan::Project { input, exprs: inner, .. } if can_merge(&exprs, &inner) => {
                context.note(|| format!("a projection of {} columns went into the one above it", inner.len()));
                let exprs =
                    exprs.iter().map(|expr| expr.replace_columns(&mut |index, _| inner[index].clone())).collect();
                Plan::Project { input, exprs, columns }
            }
            input
                if is_alike(&input.columns(), &columns)
                    && exprs.iter().map(Expr::as_column).eq((0..exprs.len()).map(Some)) =>
            {
                input
            }
            input => Plan::Project { input: Box::new(input), exprs, columns },
        },
        other => other,
    }
}

fn is_alike(own: &[Column], wanted: &[Column]) -> bool {
    own.len() == wanted.len() && own.iter().zip(wanted).all(|(a, b)| a.name == b.name && a.nullable == b.nullable)
}

fn can_merge(outer: &[Expr], inner: &[Expr]) -> bool {
    let mut uses = vec![0; inner.len()];
    outer.iter().for_each(|expr| expr.visit_columns(|index| uses[index] += 1));
    let deepest = |exprs: &[Expr]| exprs.iter().map(|expr| expr.depth).max().unwrap_or(0);
    deepest(outer) + deepest(inner) <= limits::DEPTH
        && inner.iter().zip(uses).all(|(expr, uses)| expr.properties.is_repeatable() && (uses <= 1 || expr.size == 1))
}
