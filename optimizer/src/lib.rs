//! Rewrites a bound plan into a cheaper one that is ready to be compiled.
//!
//! [`optimize`] applies the `rules` in their order, and then `streaming` puts in the operators of streams.
//! [`distribute()`] cuts a finished plan into stages for a cluster.
//!
//! Invariants, which each rule's opening comment argues for:
//! - No rule changes a result, or makes an error appear. Errors may vanish.
//! - A function that keeps state or isn't deterministic is called on the same rows, in the same order, unless
//!   nothing uses its result.

mod conjuncts;
mod distribute;
mod estimate;
mod rules;
mod streaming;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use distribute::{Cut, Input, Placement, distribute};
use sqlc_frontend::{Evaluator, Expr, Plan};
use sqlc_runtime::Result;
pub use streaming::Planned;

/// What the rules did, for `explain`.
#[derive(Clone, Default)]
pub struct Report {
    /// Each change, in order, after the name of its rule.
    pub changes: Vec<(&'static str, String)>,
    /// The users' functions of which a call was replaced by its value.
    pub folded: BTreeSet<Arc<str>>,
}

/// What a rule has at hand.
struct Context<'a> {
    evaluator: &'a dyn Evaluator,
    rule: &'static str,
    optional_rules: bool,
    streams: bool,
    report: Option<&'a mut Report>,
    /// Whether joins and laterals give only the columns that are needed.
    narrows_joins: bool,
}

impl Context<'_> {
    /// Whether an expression may be computed for rows that it wasn't, and not for rows that it was.
    fn may_move(&self, expr: &Expr) -> bool {
        expr.properties.is_repeatable() && self.evaluator.is_safe(expr)
    }
    fn note(&mut self, change: impl FnOnce() -> String) {
        if let Some(report) = &mut self.report {
            report.changes.push((self.rule, change()));
        }
    }
}

/// What a plan is optimized for.
#[derive(Clone, Copy)]
pub struct Mode {
    /// Whether the optional rules run.
    pub optional_rules: bool,
    /// Whether its tables are streams.
    pub streams: bool,
}

/// Applies the rules. Fails for a plan that can't run on streams, if it is to.
pub fn optimize(plan: Plan, mode: Mode, evaluator: &dyn Evaluator, report: Option<&mut Report>) -> Result<Planned> {
    let Mode { optional_rules, streams } = mode;
    let mut context = Context { evaluator, rule: "", optional_rules, streams, report, narrows_joins: false };
    let plan = rules::RULES.iter().filter(|rule| optional_rules || !rule.optional).fold(plan, |plan, rule| {
        context.rule = rule.name;
        let shape =
            |plan: &Plan| plan.columns().iter().map(|column| (column.name.clone(), column.ty)).collect::<Vec<_>>();
        let before = cfg!(debug_assertions).then(|| shape(&plan));
        let plan = (rule.apply)(plan, &mut context);
        debug_assert_eq!(before, Some(shape(&plan)), "{} changed the result's columns", rule.name);
        plan
    });
    streaming::finish(plan, streams)
}
