//! Moves filters toward the tables, so that less is computed for rows that are dropped.
//!
//! Conjuncts keep their order, so each is tested on no row that it wasn't tested on before. Only one that can't fail
//! overtakes others, or passes an operator that drops rows. None passes a limit, or a function that would notice
//! that rows are missing.

use std::ops::Range;

use recursive::recursive;
use sqlc_frontend::plan::{Join, JoinKind, StreamStep};
use sqlc_frontend::{Expr, ExprKind, Plan};

use sqlc_runtime::operators::stream::Shape;

use crate::Context;
use crate::conjuncts::{factored, implied, is_equality_of_rows};

/// How many operations a conjunct may gain by having a projection's expressions put into it.
const MAX_GROWTH: usize = 500;

const MAY_FAIL: &str = "it may fail, and would see more rows below";
const NOTICED: &str = "a function below must see every row";

pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    push(plan, Vec::new(), context)
}

/// A conjunct on its way down.
#[derive(Clone)]
struct Moving {
    conjunct: Expr,
    original_size: usize,
    has_moved: bool,
}

/// A conjunct as it reads one level down, or why it can't go there.
type Restated = Result<Expr, &'static str>;

fn starting(conjunct: Expr) -> Moving {
    Moving { original_size: conjunct.size, conjunct, has_moved: false }
}

#[recursive]
fn push(plan: Plan, mut moving: Vec<Moving>, context: &mut Context<'_>) -> Plan {
    let plan = match plan {
        Plan::Filter { input, conjuncts } => {
            return push(*input, conjuncts.into_iter().map(starting).chain(moving).collect(), context);
        }
        Plan::Join(join) => return push_into_join(join, moving, context),
        Plan::Union { inputs, columns } => {
            let mut room = sqlc_frontend::limits::INLINED_SIZE / inputs.len();
            let below = take(&mut moving, false, context, |Moving { conjunct, .. }| {
                room = room.checked_sub(conjunct.size).ok_or("it would grow too large")?;
                conjunct
                    .properties
                    .is_repeatable()
                    .then(|| conjunct.clone())
                    .ok_or("it must see the rows of all branches in order")
            });
            let into_branch = |input: Plan| {
                let own = Expr::columns(&input.columns());
                push(input, below.iter().map(|m| Moving { conjunct: m.conjunct.over(&own), ..*m }).collect(), context)
            };
            Plan::Union { inputs: inputs.into_iter().map(into_branch).collect(), columns }
        }
        Plan::Scan(_) | Plan::Values { .. } => {
            for Moving { conjunct, .. } in moving.iter().filter(|moving| moving.has_moved) {
                context.note(|| format!("{conjunct} is tested as the rows are read"));
            }
            plan
        }
        other => {
            let mut below = Some(take(&mut moving, drops_rows(&other), context, |moving| restated(&other, moving)));
            other.map_inputs(|input| push(input, below.take().unwrap_or_default(), context))
        }
    };
    plan.filter(moving.iter().flat_map(|moving| moving.conjunct.conjuncts()).cloned().collect())
}

/// Whether some row of its input may leave no trace in its output.
fn drops_rows(plan: &Plan) -> bool {
    match plan {
        Plan::Lateral { pads, .. } => !pads,
        Plan::Stream { stream, .. } => !matches!(&stream.step, StreamStep::Lookup(step) if step.pads),
        Plan::Aggregate { calls, .. } => {
            calls.iter().any(|call| call.kind.aggregator().is_some_and(|own| own.generator().is_some()))
        }
        _ => false,
    }
}

/// For an operator with one input.
fn restated(plan: &Plan, Moving { conjunct, original_size, .. }: &Moving) -> Restated {
    let (own, passed, reason): (&[Expr], &[Expr], _) = match plan {
        Plan::Limit { .. } | Plan::Sort { fetch: Some(_), .. } => return Err("the limit below counts rows before it"),
        Plan::Project { exprs, .. } => (exprs, exprs, ""),
        _ if !conjunct.properties.is_repeatable() => return Err("it must see the rows as they are here"),
        Plan::Sort { keys, .. } => {
            return keys.iter().all(|(key, _)| key.properties.is_repeatable()).then(|| conjunct.clone()).ok_or(NOTICED);
        }
        Plan::Aggregate { keys, .. } if keys.is_empty() => return Err("an aggregate has a row even without input"),
        Plan::Aggregate { keys, calls, .. } => (calls, keys, "it reads an aggregate"),
        Plan::Lateral { input, call, .. } => {
            (std::slice::from_ref(call), &Expr::columns(&input.columns()), "it reads the table function's rows")
        }
        Plan::Window { input, calls, .. } => {
            let ExprKind::Over(over) = &calls[0].kind else { unreachable!("a window has only calls with OVER") };
            let (partition, mut keeps_partitions) = (over.parts(&calls[0].args).partition, true);
            conjunct.visit(&mut |part| keeps_partitions &= part.as_column().is_none() || partition.contains(part));
            if !keeps_partitions {
                return Err("it would take rows out of a window's partitions");
            }
            (calls, &Expr::columns(&input.columns()), "")
        }
        Plan::Stream { input, stream }
            if matches!(stream.step, StreamStep::Windows(Shape::Grid(_)) | StreamStep::Lookup(_)) =>
        {
            let own = Expr::columns(&input.columns());
            (
                &stream.all_exprs().cloned().collect::<Vec<_>>(),
                &stream.kept.iter().map(|&at| own[at].clone()).collect::<Vec<_>>(),
                "it reads what the operator below adds",
            )
        }
        Plan::Stream { .. } => return Err("the operator below must see every row"),
        _ => unreachable!("the others have arms of their own"),
    };
    if !own.iter().chain(passed).all(|expr| expr.properties.is_repeatable()) {
        return Err(NOTICED);
    }
    let restated = conjunct.reads_only(&(0..passed.len())).then(|| conjunct.over(passed)).ok_or(reason)?;
    (restated.size <= original_size + MAX_GROWTH).then_some(restated).ok_or("it would grow too large")
}

/// Removes the conjuncts that can go one level down, and gives them restated. `sees_more` says that they would be
/// tested on further rows there.
fn take(
    moving: &mut Vec<Moving>,
    sees_more: bool,
    context: &mut Context<'_>,
    mut restate: impl FnMut(&Moving) -> Restated,
) -> Vec<Moving> {
    let (mut below, mut one_stays, mut is_blocked) = (Vec::new(), false, false);
    moving.retain(|old| {
        let moved = match restate(old) {
            Ok(_) if is_blocked => Err("a condition before it must see every row"),
            Ok(conjunct) if (sees_more || one_stays) && !context.may_move(&conjunct) => Err(MAY_FAIL),
            other => other,
        };
        let stays = moved.map(|conjunct| below.push(Moving { conjunct, has_moved: true, ..*old })).err();
        stays
            .into_iter()
            .for_each(|reason| context.note(|| format!("{} stays above its input: {reason}", old.conjunct)));
        (one_stays, is_blocked) =
            (one_stays || stays.is_some(), is_blocked || stays.is_some() && !old.conjunct.properties.is_repeatable());
        stays.is_some()
    });
    below
}

fn push_into_join(mut join: Join, moving: Vec<Moving>, context: &mut Context<'_>) -> Plan {
    let (sides, mut above) = (join.sides(), moving.into_iter().map(|moving| moving.conjunct).collect::<Vec<_>>());
    let is_unobserved = join
        .conditions
        .iter()
        .chain(join.keys.iter().flat_map(|key| &key.sides))
        .all(|expr| expr.properties.is_repeatable());
    if is_unobserved {
        join = without_needless_padding(join, &above, &sides, context);
    }
    let mut conditions = std::mem::take(&mut join.conditions);
    if join.kind == JoinKind::Inner {
        conditions.append(&mut above);
    }
    let ([keeps_left, keeps_right], mut below) = (join.kind.keeps_unmatched(), [Vec::new(), Vec::new()]);
    let (mut conditions, mut above) = (factored(conditions, context), factored(above, context));
    keep_guards_ahead(&mut conditions, &sides, context);
    let own = [!keeps_left, !keeps_right]
        .map(|may| may.then_some(()).ok_or("the join keeps that side's rows without a match"));
    distribute(&mut conditions, (&sides, &join.inputs), own, &mut below, context);
    let outer = [!keeps_right, !keeps_left && join.kind.gives_pairs()].map(|may| match may {
        _ if !is_unobserved => Err(NOTICED),
        true => Ok(()),
        false => Err("it reads a side that may have no match"),
    });
    distribute(&mut above, (&sides, &join.inputs), outer, &mut below, context);
    let mut below = below.into_iter();
    Plan::Join(Join { conditions, ..join })
        .map_inputs(|input| push(input, below.next().unwrap_or_default(), context))
        .filter(above)
}

/// Where the join has a key that can't fail, keeps an equality that may fail from becoming another if a condition that
/// may fail comes before it. Both are then tested on the matching pairs alone.
fn keep_guards_ahead(conjuncts: &mut [Expr], sides: &[Range<usize>; 2], context: &Context<'_>) {
    let is_key = |own: &Expr| is_equality_of_rows(own) && !sides.iter().any(|side| own.reads_only(side));
    let is_guard = |own: &Expr| sides.iter().any(|side| own.reads_only(side)) && !context.may_move(own);
    let Some(guard) = conjuncts.iter().position(is_guard) else { return };
    if conjuncts.iter().any(|own| is_key(own) && context.may_move(own)) {
        for own in conjuncts[guard..].iter_mut().filter(|own| is_key(own) && !context.may_move(own)) {
            *own = Expr::call("IS TRUE", [own.clone()]).expect("it is a condition");
        }
    }
}

/// Whether an equality over a plan's columns links the sides of an inner join in it.
#[recursive]
fn links_a_join(plan: &Plan, equality: &Expr) -> bool {
    match plan {
        Plan::Filter { input, .. } => links_a_join(input, equality),
        Plan::Project { input, exprs, .. } if exprs.iter().all(|expr| expr.as_column().is_some()) => {
            links_a_join(input, &equality.over(exprs))
        }
        Plan::Join(join) => match join.sides().iter().zip(&*join.inputs).find(|(side, _)| equality.reads_only(side)) {
            Some((side, input)) if side.start == 0 || join.kind.gives_pairs() => {
                links_a_join(input, &equality.renumbered(|index| index - side.start))
            }
            _ => join.kind == JoinKind::Inner,
        },
        _ => false,
    }
}

/// Sends each conjunct that reads one side to that side, if it is `open`, and what others imply for a side too.
fn distribute(
    conjuncts: &mut Vec<Expr>,
    (sides, inputs): (&[Range<usize>; 2], &[Plan; 2]),
    open: [Result<(), &'static str>; 2],
    below: &mut [Vec<Moving>; 2],
    context: &mut Context<'_>,
) {
    let mut send = |conjunct: &Expr, side: usize| {
        below[side]
            .push(Moving { has_moved: true, ..starting(conjunct.renumbered(|index| index - sides[side].start)) });
    };
    // A key that may fail is computed for every row of its side, so what guards it must come along.
    let guarded = sides.each_ref().map(|side| {
        let is_risky = |key: &Expr| key.reads_row && key.reads_only(side) && !context.may_move(key);
        conjuncts
            .iter()
            .rposition(|own| own.builtin_name() == Some("=") && !own.reads_only(side) && own.args.iter().any(is_risky))
    });
    let (mut position, mut is_blocked) = (0, false);
    conjuncts.retain(|conjunct| {
        position += 1;
        is_blocked |= !conjunct.properties.is_repeatable();
        let Some(side) = (0..2).find(|&side| conjunct.reads_only(&sides[side])).filter(|_| !is_blocked) else {
            for side in (0..2).filter(|&side| open[side].is_ok() && !is_blocked) {
                implied(conjunct, &sides[side], context).into_iter().for_each(|weaker| send(&weaker, side));
            }
            return true;
        };
        let is_key_below = || {
            is_equality_of_rows(conjunct)
                && links_a_join(&inputs[side], &conjunct.renumbered(|index| index - sides[side].start))
        };
        let may_go = guarded[side].is_some_and(|key| position <= key) || context.may_move(conjunct) || is_key_below();
        let sent = open[side].and_then(|()| may_go.then(|| send(conjunct, side)).ok_or(MAY_FAIL));
        sent.map_err(|reason| context.note(|| format!("{conjunct} stays above the join's input: {reason}"))).is_err()
    });
}

/// An outer join needn't make up the rows that a filter above it drops.
fn without_needless_padding(join: Join, above: &[Expr], sides: &[Range<usize>; 2], context: &mut Context<'_>) -> Join {
    if !matches!(join.kind, JoinKind::Left | JoinKind::Right | JoinKind::Full) {
        return join;
    }
    let rejects_padding = |side: &Range<usize>| {
        let padded = |conjunct: &Expr| {
            conjunct
                .replace_columns(&mut |index, own| if side.contains(&index) { Expr::null(own.ty) } else { own.clone() })
        };
        above
            .iter()
            .take_while(|own| own.properties.is_repeatable())
            .any(|own| context.evaluator.never_holds(&padded(own)))
    };
    let [keeps_left, keeps_right] = join.kind.keeps_unmatched();
    let kind = match (keeps_left && !rejects_padding(&sides[1]), keeps_right && !rejects_padding(&sides[0])) {
        (true, true) => JoinKind::Full,
        (true, false) => JoinKind::Left,
        (false, true) => JoinKind::Right,
        (false, false) => JoinKind::Inner,
    };
    if kind != join.kind {
        context.note(|| {
            format!("a {:?} join becomes {kind:?}, since a filter drops its rows without a match", join.kind)
                .to_lowercase()
        });
    }
    Join::new(kind, *join.inputs, join.keys, join.conditions)
}
