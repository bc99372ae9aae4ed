//! Drops the columns that nothing reads, with the calls that compute them, as Flink does. A table's unused columns
//! aren't read either, which can show: what JSON text a STRING gets depends on the columns that are read with it.

use recursive::recursive;
use sqlc_frontend::expr::Name;
use sqlc_frontend::plan::{Join, Stream, StreamStep};
use sqlc_frontend::{Expr, Plan};
use sqlc_runtime::Column;

use crate::Context;

pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let all = vec![true; plan.width()];
    prune(plan, all, context).0
}

/// Also has joins and laterals give no column that only they read.
pub(crate) fn also_from_joins(plan: Plan, context: &mut Context<'_>) -> Plan {
    context.narrows_joins = true;
    apply(plan, context)
}

/// A plan with at least the needed columns, and which ones it has kept.
#[recursive]
fn prune(plan: Plan, needed: Vec<bool>, context: &mut Context<'_>) -> (Plan, Vec<bool>) {
    let plan = match plan {
        Plan::Scan(_) if !needed.contains(&false) => plan,
        Plan::Scan(mut scan) => {
            scan.selected = kept(scan.selected, &needed);
            context.note(|| {
                format!("{}: reads {} of {} columns", Name(&scan.name), scan.selected.len(), scan.declared.len())
            });
            Plan::Scan(scan)
        }
        Plan::Values { rows, columns } => Plan::Values {
            rows: rows.into_iter().map(|row| kept(row, &needed)).collect(),
            columns: kept(columns, &needed),
        },
        Plan::Limit { input, limit } => {
            let (input, has) = prune(*input, needed, context);
            return (Plan::Limit { input: Box::new(input), limit }, has);
        }
        Plan::Filter { input, conjuncts } => {
            let (input, conjuncts, has) = prune_under(*input, conjuncts, needed, context);
            return (input.filter(conjuncts), has);
        }
        Plan::Project { input, exprs, columns } => {
            for (expr, _) in exprs.iter().zip(&needed).filter(|(expr, needed)| !**needed && !expr.args.is_empty()) {
                context.note(|| format!("{expr} is never used"));
            }
            let none = vec![false; input.width()];
            let (input, exprs, _) = prune_under(*input, kept(exprs, &needed), none, context);
            Plan::Project { input: Box::new(input), exprs, columns: kept(columns, &needed) }
        }
        Plan::Union { inputs, columns } => {
            let inputs = inputs.into_iter().map(|input| prune_exactly(input, &needed, context)).collect();
            Plan::Union { inputs, columns: kept(columns, &needed) }
        }
        Plan::Aggregate { input, keys, calls, columns } => {
            return prune_aggregate(*input, keys, calls, columns, needed, context);
        }
        Plan::Join(join) => return prune_join(join, needed, context),
        Plan::Stream { input, stream } => return prune_stream(*input, stream, needed, context),
        Plan::Lateral { input, call, pads, columns, .. } => {
            return prune_lateral(*input, call, pads, columns, needed, context);
        }
        Plan::Sort { input, keys, fetch } => {
            let (exprs, directions): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
            let (input, exprs, has) = prune_held(*input, exprs, needed, context);
            return (
                Plan::Sort { input: Box::new(input), keys: exprs.into_iter().zip(directions).collect(), fetch },
                has,
            );
        }
        Plan::Window { input, calls, columns } => {
            let (own, is_called) = needed.split_at(columns.len() - calls.len());
            let (input, calls, has) = prune_held(*input, kept(calls, is_called), own.to_vec(), context);
            return (if calls.is_empty() { input } else { input.window(calls) }, [&has, is_called].concat());
        }
    };
    (plan, needed)
}

fn prune_aggregate(
    input: Plan,
    keys: Vec<Expr>,
    calls: Vec<Expr>,
    columns: Vec<Column>,
    mut needed: Vec<bool>,
    context: &mut Context<'_>,
) -> (Plan, Vec<bool>) {
    needed[..if gives_rows(&calls) { columns.len() } else { keys.len() }].fill(true);
    let (count, none) = (keys.len(), vec![false; input.width()]);
    let (input, mut keys, _) = prune_under(input, kept([keys, calls].concat(), &needed), none, context);
    let calls = keys.split_off(count);
    (Plan::Aggregate { input: Box::new(input), keys, calls, columns: kept(columns, &needed) }, needed)
}

fn gives_rows(calls: &[Expr]) -> bool {
    calls.iter().any(|call| call.kind.aggregator().is_some_and(|own| own.generator().is_some()))
}

fn prune_stream(
    input: Plan,
    mut stream: Box<Stream>,
    mut needed: Vec<bool>,
    context: &mut Context<'_>,
) -> (Plan, Vec<bool>) {
    let width = stream.kept.len();
    match &mut stream.step {
        StreamStep::Watermark { reads_all: true, .. } => needed.fill(true),
        StreamStep::Rank { gives_numbers, .. } => *gives_numbers = needed.get(width) == Some(&true),
        StreamStep::WindowAggregate { keys, .. } if !gives_rows(&stream.exprs) => {
            needed[..keys.len()].fill(true);
            stream.exprs = kept(std::mem::take(&mut stream.exprs), &needed[keys.len()..]);
        }
        StreamStep::Lookup(step) => step.selected = kept(std::mem::take(&mut step.selected), &needed[width..]),
        _ => needed[width..].fill(true),
    }
    let (passed, mut read) = (kept(std::mem::take(&mut stream.kept), &needed), vec![false; input.width()]);
    passed.iter().for_each(|&index| read[index] = true);
    let (input, exprs, has) = prune_under(input, stream.all_exprs().cloned().collect(), read, context);
    stream.all_exprs_mut().zip(exprs).for_each(|(old, new)| *old = new);
    let positions = positions(&has);
    stream.kept = passed.into_iter().map(|index| positions[index]).collect();
    stream.columns = kept(std::mem::take(&mut stream.columns), &needed);
    (Plan::Stream { input: Box::new(input), stream }, needed)
}

/// Where each column is once those that it no longer has are gone.
pub(super) fn positions(has: &[bool]) -> Vec<usize> {
    has.iter().scan(0, |count, &has| Some(std::mem::replace(count, *count + usize::from(has)))).collect()
}

fn prune_lateral(
    input: Plan,
    call: Expr,
    pads: bool,
    columns: Vec<Column>,
    mut needed: Vec<bool>,
    context: &mut Context<'_>,
) -> (Plan, Vec<bool>) {
    needed.truncate(input.width());
    let (input, mut call, has) = prune_under(input, vec![call], needed.clone(), context);
    let mut given = if context.narrows_joins { needed } else { has.clone() };
    let positions = kept((0..input.width()).collect(), &kept(given.clone(), &has));
    given.resize(columns.len(), true);
    (
        Plan::Lateral {
            input: Box::new(input),
            call: call.remove(0),
            pads,
            kept: positions,
            columns: kept(columns, &given),
        },
        given,
    )
}

fn prune_join(join: Join, needed: Vec<bool>, context: &mut Context<'_>) -> (Plan, Vec<bool>) {
    let ([left, right], Join { kind, inputs, mut keys, conditions, holds_left, rows, .. }) = (join.sides(), join);
    let mut read = needed[..if kind.gives_pairs() { right.end } else { left.end }].to_vec();
    read.resize(right.end, false);
    conditions.iter().for_each(|condition| condition.visit_columns(|index| read[index] = true));
    let (mut has, mut sides) = (Vec::new(), [left.clone(), right].into_iter().enumerate());
    let inputs = inputs.map(|input| {
        let (side, range) = sides.next().expect("there are two sides");
        let (input, own, present) =
            prune_under(input, keys.iter().map(|key| key.sides[side].clone()).collect(), read[range].to_vec(), context);
        keys.iter_mut().zip(own).for_each(|(key, own)| key.sides[side] = own);
        has.extend(present);
        input
    });
    let positions = positions(&has);
    let conditions = conditions.iter().map(|condition| condition.renumbered(|index| positions[index])).collect();
    let mut join = Join { holds_left, rows, ..Join::new(kind, inputs, keys, conditions) };
    if !kind.gives_pairs() {
        has.truncate(left.end);
        has.resize(needed.len(), true);
    }
    if !context.narrows_joins {
        return (Plan::Join(join), has);
    }
    let wanted = kept(needed.clone(), &has);
    (join.selected, join.columns) = (kept(join.selected, &wanted), kept(join.columns, &wanted));
    (Plan::Join(join), needed)
}

/// [`prune_under`] for an operator that holds all of its input's columns.
fn prune_held(
    input: Plan,
    exprs: Vec<Expr>,
    mut needed: Vec<bool>,
    context: &mut Context<'_>,
) -> (Plan, Vec<Expr>, Vec<bool>) {
    exprs.iter().for_each(|expr| expr.visit_columns(|index| needed[index] = true));
    let input = prune_exactly(input, &needed, context);
    let exprs = renumbered(exprs, &input, &needed);
    (input, exprs, needed)
}

/// The expressions over an input that has only some of the columns that it had.
fn renumbered(exprs: Vec<Expr>, input: &Plan, has: &[bool]) -> Vec<Expr> {
    if !has.contains(&false) {
        return exprs;
    }
    let mut columns = Expr::columns(&input.columns()).into_iter();
    let renumbered: Vec<_> = has.iter().map(|&has| if has { columns.next() } else { None }).collect();
    let renumber = |expr: Expr| expr.replace_columns(&mut |index, _| renumbered[index].clone().expect("it was needed"));
    exprs.into_iter().map(renumber).collect()
}

/// Prunes the input of some expressions, and renumbers their columns.
fn prune_under(
    input: Plan,
    exprs: Vec<Expr>,
    mut needed: Vec<bool>,
    context: &mut Context<'_>,
) -> (Plan, Vec<Expr>, Vec<bool>) {
    exprs.iter().for_each(|expr| expr.visit_columns(|index| needed[index] = true));
    let (input, has) = prune(input, needed, context);
    let exprs = renumbered(exprs, &input, &has);
    (input, exprs, has)
}

fn prune_exactly(plan: Plan, needed: &[bool], context: &mut Context<'_>) -> Plan {
    let (plan, has) = prune(plan, needed.to_vec(), context);
    if has == needed {
        return plan;
    }
    let (columns, wanted): (Vec<Column>, _) = (plan.columns().into_owned(), kept(needed.to_vec(), &has));
    Plan::Project {
        input: Box::new(plan),
        exprs: kept(Expr::columns(&columns), &wanted),
        columns: kept(columns, &wanted),
    }
}

pub(super) fn kept<T>(mut items: Vec<T>, keep: &[bool]) -> Vec<T> {
    let mut keep = keep.iter();
    items.retain(|_| keep.next() == Some(&true));
    items
}
