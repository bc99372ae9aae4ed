//! Gives each defined column its round.
//!
//! Within a round, the loop and each function's calls go row by row, in the order of the definitions. So state sees its
//! uses in the right order if they all share the loop or the crossing of one round. Where they can't, because one needs
//! the result of another, each row goes through all the rounds by itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sqlc_frontend::{Expr, ExprKind, limits};
use sqlc_runtime::function::{BatchFunction, Gives};

use super::hoist::{Definition, Hoister, uses_slot};

pub(super) struct Schedule {
    /// For each definition its round, or none if nothing needs it.
    pub rounds: Vec<Option<usize>>,
    pub is_row_by_row: bool,
}

/// Something whose uses must stay in order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    /// The accumulators that loops use.
    Slots,
    /// A function that loops call.
    Named(Arc<str>),
    /// A batch function, by its address.
    Batched(usize),
}

impl Definition {
    pub fn visit_columns(&self, visit: impl FnMut(usize)) {
        match self {
            Self::Computed(expr) => expr.visit_columns(visit),
            Self::Called(_, own) => own.guard.into_iter().chain(own.arguments.iter().copied()).for_each(visit),
        }
    }

    fn states(&self) -> BTreeSet<State> {
        match self {
            Self::Computed(expr) => states_in(expr),
            Self::Called(_, own) => {
                let has_state = own.site.action.is_some() || own.site.function.properties().stateful;
                BTreeSet::from_iter(has_state.then(|| State::Batched(address(&own.site.function))))
            }
        }
    }

    fn function(&self) -> Option<&Arc<dyn BatchFunction>> {
        if let Self::Called(_, own) = self { Some(&own.site.function) } else { None }
    }
}

fn address(function: &Arc<dyn BatchFunction>) -> usize {
    Arc::as_ptr(function).addr()
}

fn states_in(expr: &Expr) -> BTreeSet<State> {
    let mut states = BTreeSet::new();
    expr.visit(&mut |node| states.extend(uses_slot(node).then_some(State::Slots)));
    expr.visit_user_calls(&mut |name, call| {
        let has_state = !matches!(call.kind, ExprKind::Inlined { .. }) && call.kind.own_properties().stateful;
        states.extend(has_state.then(|| State::Named(name.clone())));
    });
    states
}

/// `used` are the columns that are read after the rounds, and `later` the expressions that are computed then.
pub(super) fn schedule(hoister: &Hoister, used: &[usize], later: &[&Expr]) -> Schedule {
    let all = &hoister.definitions;
    let (is_needed, states) = (needed(hoister, used), all.iter().map(Definition::states).collect::<Vec<_>>());
    let is_split =
        later.iter().flat_map(|expr| states_in(expr)).any(|state| states.iter().any(|own| own.contains(&state)));
    let batched = if is_split || share_globals(all) { None } else { earliest(hoister, &states) };
    let is_row_by_row = batched.is_none();
    let rounds = batched.unwrap_or_else(|| {
        let after_each_call = |round: &mut usize, own: &Definition| {
            Some(std::mem::replace(round, *round + usize::from(own.function().is_some())))
        };
        all.iter().scan(0, after_each_call).collect()
    });
    Schedule {
        rounds: rounds.into_iter().zip(is_needed).map(|(round, kept)| kept.then_some(round)).collect(),
        is_row_by_row,
    }
}

fn needed(Hoister { width, definitions, .. }: &Hoister, used: &[usize]) -> Vec<bool> {
    let mut is_needed = vec![false; width + definitions.len()];
    used.iter().for_each(|&column| is_needed[column] = true);
    for (index, definition) in definitions.iter().enumerate().rev() {
        is_needed[width + index] |=
            !matches!(definition, Definition::Computed(expr) if expr.properties.is_repeatable());
        if is_needed[width + index] {
            definition.visit_columns(|column| is_needed[column] = true);
        }
    }
    is_needed.split_off(*width)
}

/// Whether one function changes a global variable that another uses.
fn share_globals(definitions: &[Definition]) -> bool {
    let functions: BTreeMap<_, _> =
        definitions.iter().filter_map(Definition::function).map(|own| (address(own), own)).collect();
    let mut users = BTreeMap::<String, (usize, bool)>::new();
    for (name, changes) in functions.values().flat_map(|function| function.globals()) {
        let (count, is_changed) = users.entry(name).or_default();
        (*count, *is_changed) = (*count + 1, *is_changed || changes);
    }
    users.values().any(|&(count, is_changed)| count > 1 && is_changed)
}

/// The first rounds in which all the uses of each state are together, if there are such.
fn earliest(Hoister { width, definitions, .. }: &Hoister, states: &[BTreeSet<State>]) -> Option<Vec<usize>> {
    let (mut floors, calls) = (BTreeMap::new(), definitions.iter().filter_map(Definition::function).count());
    loop {
        let (mut rounds, known) = (Vec::<usize>::new(), floors.clone());
        for (definition, states) in definitions.iter().zip(states) {
            let mut round = states.iter().filter_map(|state| floors.get(state).copied()).max().unwrap_or(0);
            definition.visit_columns(|column| {
                if let Some(source) = column.checked_sub(*width) {
                    round = round.max(rounds[source] + usize::from(definitions[source].function().is_some()));
                }
            });
            floors.extend(states.iter().map(|state| (state, round)));
            rounds.push(round);
        }
        let last = rounds.iter().copied().max().unwrap_or(0);
        if last > calls.min(limits::ROUNDS) {
            return None;
        } else if floors == known {
            // A table function comes last, and with it the calls on its accumulators, whose results nothing needs.
            if let Some(Definition::Called(_, own)) = definitions.last()
                && matches!(own.site.gives, Gives::Rows(_))
            {
                let is_same =
                    |other: &Definition| other.function().is_some_and(|other| Arc::ptr_eq(other, &own.site.function));
                rounds
                    .iter_mut()
                    .zip(definitions)
                    .filter(|(_, other)| is_same(other))
                    .for_each(|(round, _)| *round = last);
            }
            return Some(rounds);
        }
    }
}
