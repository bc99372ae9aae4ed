//! Refuses a query in which several instances would each have their own copy of a variable that they should share.
//! The binder has compared different functions already. What shows only here is one function in several pipelines.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlc_frontend::external::declined;
use sqlc_runtime::Result;
use sqlc_runtime::execution::{Origin, Pipeline, Prelude};

pub(crate) fn check(pipelines: &[Pipeline]) -> Result<()> {
    let (mut users, mut owner) = (BTreeMap::<String, (BTreeMap<_, _>, bool)>::new(), 0);
    let rounds: Vec<_> = pipelines.iter().flat_map(|own| &own.prelude).flat_map(Prelude::pipelines).collect();
    for (index, pipeline) in pipelines.iter().enumerate().filter(|(index, _)| !rounds.contains(index)) {
        // The pipelines that an operator drives follow its own, and share their instances.
        if !matches!(pipeline.origin, Origin::Driven) {
            owner = index;
        }
        for (name, function) in &pipeline.functions {
            for (global, changes) in function.globals() {
                let (instances, is_changed) = users.entry(global).or_default();
                instances.insert((owner, Arc::as_ptr(function).addr()), &**name);
                *is_changed |= changes;
            }
        }
    }
    let Some((global, (instances, _))) =
        users.iter().find(|(_, (instances, is_changed))| *is_changed && instances.len() > 1)
    else {
        return Ok(());
    };
    let mut names: Vec<_> = instances.values().copied().collect();
    names.dedup();
    Err(declined(format!("the calls of {} share {global}, which change", names.join(" and "))))
}
