//! Makes one operator of a window function and the `GROUP BY` of its windows, so that a row is accumulated once, however
//! many windows it is in, and none is held.
//!
//! What stands between the two must read no window, and then goes first. As in Flink, a filter there thus decides which
//! rows make up a session.

use recursive::recursive;
use sqlc_frontend::plan::{Stream, StreamStep, named};
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::operators::Action;
use sqlc_runtime::operators::stream::{Shape, WindowKey};

use crate::Context;

/// In batch mode, a row that lies in no more windows than this is repeated for each, which all threads can do.
const MOST_COPIES: i64 = 8;

/// The window function below some projections and filters.
struct Source<'a> {
    windows: &'a Stream,
    shape: Shape,
    /// For each column above them, the function's that it is.
    origins: Vec<Option<usize>>,
}

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let plan = plan.map_inputs(|input| apply(input, context));
    let Plan::Aggregate { input, keys, calls, .. } = &plan else { return plan };
    let Some(stream) = source(input).and_then(|source| fused(&source, keys, calls, context.streams)) else {
        return plan;
    };
    let Plan::Aggregate { input, columns, .. } = plan else { unreachable!("it is an aggregation") };
    let input = without_windows(*input);
    Stream { time: Expr::columns(&input.columns()).pop(), ..stream }.after(input, 0, columns)
}

#[recursive]
fn source(plan: &Plan) -> Option<Source<'_>> {
    match plan {
        Plan::Stream { stream, .. } if let StreamStep::Windows(shape) = stream.step => {
            Some(Source { windows: stream, shape, origins: (0..stream.columns.len()).map(Some).collect() })
        }
        Plan::Filter { input, conjuncts } => {
            source(input).filter(|own| !conjuncts.iter().any(|test| own.is_read_by(test)))
        }
        Plan::Project { input, exprs, .. } => {
            let own = source(input)?;
            let origin = |expr: &Expr| match expr.as_column() {
                Some(index) => Some(own.origins[index]),
                None => (!own.is_read_by(expr)).then_some(None),
            };
            Some(Source { origins: exprs.iter().map(origin).collect::<Option<_>>()?, ..own })
        }
        _ => None,
    }
}

impl Source<'_> {
    fn property(&self, column: usize) -> Option<WindowKey> {
        let added = self.origins[column]?.checked_sub(self.windows.kept.len())?;
        Some([WindowKey::Start, WindowKey::End, WindowKey::Time][added])
    }

    fn is_read_by(&self, expr: &Expr) -> bool {
        let mut is_read = false;
        expr.visit_columns(|index| is_read |= self.property(index).is_some());
        is_read
    }

    /// Whether the sessions are by just these keys.
    fn is_partitioned_by(&self, keys: &[Expr]) -> bool {
        let restated = keys.iter().map(|key| {
            let mut is_passed = true;
            key.visit_columns(|index| is_passed &= self.origins[index].is_some());
            is_passed.then(|| key.renumbered(|index| self.origins[index].unwrap_or(0)))
        });
        let (Some(keys), own) = (restated.collect::<Option<Vec<_>>>(), &self.windows.keys) else { return false };
        keys.iter().all(|key| own.contains(key)) && own.iter().all(|key| keys.contains(key))
    }
}

/// The one operator, as yet without its time.
fn fused(source: &Source<'_>, keys: &[Expr], calls: &[Expr], streams: bool) -> Option<Stream> {
    let (mut own, mut all) = (Vec::new(), Vec::new());
    for key in keys {
        let property = key.as_column().and_then(|index| source.property(index));
        all.push(property.unwrap_or(WindowKey::Own(own.len())));
        own.extend(property.is_none().then(|| key.clone()));
    }
    let (mut has_distinct, mut merges) = (false, true);
    for call in calls {
        call.visit(&mut |part| {
            if let ExprKind::Aggregate(call) = &part.kind {
                has_distinct |= call.distinct > 0;
                merges &= call.aggregator.kind(Action::Merge).is_some();
            }
        });
    }
    // The values that DISTINCT has seen don't merge.
    let is_suited = match source.shape {
        Shape::Grid(grid) if streams => grid.depth() == 1 || !has_distinct,
        Shape::Grid(grid) => grid.depth() > MOST_COPIES && merges && !has_distinct,
        Shape::Session(_) => source.is_partitioned_by(&own) && (merges || streams) && !has_distinct,
    };
    let is_by_window = [WindowKey::Start, WindowKey::End].iter().all(|key| all.contains(key));
    (is_suited && is_by_window && !own.iter().chain(calls).any(|expr| source.is_read_by(expr))).then(|| {
        let step = StreamStep::WindowAggregate { shape: Some(source.shape), keys: all };
        Stream { keys: own, exprs: calls.to_vec(), ..Stream::new(step) }
    })
}

/// The same plan with NULL for the windows, and then each row's time.
#[recursive]
fn without_windows(plan: Plan) -> Plan {
    match if matches!(plan, Plan::Stream { .. }) { plan } else { plan.map_inputs(without_windows) } {
        Plan::Stream { input, stream } => {
            let nulls = stream.columns[stream.kept.len()..].iter().map(|own| (own.name.clone(), Expr::null(own.ty)));
            input.extend(nulls.chain(stream.time.clone().map(named)))
        }
        Plan::Project { input, mut exprs, mut columns } => {
            columns.extend(input.columns().last().cloned());
            exprs.extend(Expr::columns(&input.columns()).pop());
            Plan::Project { input, exprs, columns }
        }
        filter => filter,
    }
}
