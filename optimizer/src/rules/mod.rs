//! The rules, one a file, and the order in which they run.

mod ask_ahead;
mod choose_join_keys;
mod drop_derived_keys;
mod drop_unused;
mod drop_watermarks;
mod find_top_n;
mod fold_constants;
mod fuse_windows;
mod merge_projections;
mod order_conjuncts;
mod order_joins;
mod push_calls;
mod push_filters;
mod push_into_scans;
mod read_before_expanding;
mod spare_lookups;

use sqlc_frontend::Plan;

use crate::Context;

/// A rewrite of a whole plan.
pub(crate) struct Rule {
    pub name: &'static str,
    /// Whether `'sqlc.optimizer' = 'false'` turns it off. The others are part of what a query means.
    pub optional: bool,
    pub apply: fn(Plan, &mut Context<'_>) -> Plan,
}

const DROP_UNUSED: Rule = Rule { name: "drop unused columns", optional: false, apply: drop_unused::apply };

pub(crate) const RULES: &[Rule] = &[
    // Before any filter has moved in between the two.
    Rule { name: "fuse windows", optional: false, apply: fuse_windows::apply },
    // Before folding, which would run a call that nothing uses.
    DROP_UNUSED,
    Rule { name: "fold constants", optional: false, apply: fold_constants::apply },
    Rule { name: "find Top-N", optional: false, apply: find_top_n::apply },
    Rule { name: "drop watermarks", optional: false, apply: drop_watermarks::apply },
    Rule { name: "push filters down", optional: true, apply: push_filters::apply },
    Rule { name: "spare lookups", optional: true, apply: spare_lookups::apply },
    // Without the optional rules, this only takes each condition to its join.
    Rule { name: "order joins", optional: false, apply: order_joins::apply },
    Rule { name: "choose join keys", optional: false, apply: choose_join_keys::apply },
    // Folding, pushing and joining leave columns that only they read.
    DROP_UNUSED,
    Rule { name: "merge projections", optional: true, apply: merge_projections::apply },
    Rule { name: "drop derived keys", optional: true, apply: drop_derived_keys::apply },
    Rule { name: "push calls below joins", optional: true, apply: push_calls::apply },
    Rule { name: "read before expanding", optional: true, apply: read_before_expanding::apply },
    Rule { name: "ask ahead", optional: false, apply: ask_ahead::apply },
    // Last of those that read columns, since the others expect a join to give all of its own.
    Rule { name: DROP_UNUSED.name, optional: false, apply: drop_unused::also_from_joins },
    Rule { name: "order conjuncts", optional: true, apply: order_conjuncts::apply },
    Rule { name: "push filters into scans", optional: true, apply: push_into_scans::apply },
];
