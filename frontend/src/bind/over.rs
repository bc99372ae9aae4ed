//! `OVER`.

use std::sync::Arc;

use sqlc_runtime::{Error, Result, Type, Value, did_you_mean};
use sqlparser::ast::{self, WindowFrameBound, WindowFrameUnits};

use super::Binder;
use super::scope::Scope;
use super::select::{direction, outermost, refuse, substitute};
use crate::expr::{Direction, FrameBound, Needs, Over, OverFunction};
use crate::syntax::position_of;
use crate::{Expr, ExprKind, Plan};

/// A window's keys and frame, for any function.
pub(super) struct Window {
    /// The keys of the partition and of the order, and the frame's limits.
    args: Vec<Expr>,
    partition: usize,
    order: Vec<Direction>,
    frame: [FrameBound; 2],
}

impl Window {
    /// Whether a frame always holds its own row.
    pub fn is_never_empty(&self) -> bool {
        !matches!(
            self.frame,
            [FrameBound::Rows(1..) | FrameBound::Value(..), _] | [_, FrameBound::Rows(..0) | FrameBound::Value(..)]
        )
    }

    /// A call over this window. It takes only one row for each of the `distinct` values, if there are any.
    pub fn call(&self, function: OverFunction, call: &Expr, distinct: &[Expr], nullable: bool) -> Result<Expr> {
        let (partition, order) = (self.partition, self.order.clone());
        let (keys, frame) = match &function {
            OverFunction::Aggregate(_) => (self.args.len(), self.frame.clone()),
            OverFunction::Ranking(name, _) if order.is_empty() => {
                return Err(Error::sql(format!("{name} needs an ORDER BY in its window")));
            }
            _ => (partition + order.len(), [FrameBound::Unbounded, FrameBound::Unbounded]),
        };
        let args = [&call.args[..], distinct, &self.args[..keys]].concat();
        let over = Over { function, distinct: distinct.len(), partition, order, frame };
        Ok(Expr::new(ExprKind::Over(Arc::new(over)), args, call.ty, nullable))
    }
}

impl Binder<'_> {
    pub(super) fn window(&mut self, syntax: &ast::WindowType, scope: &Scope) -> Result<Window> {
        let ast::WindowSpec { partition_by, order_by, window_frame, .. } = resolve(syntax, &scope.windows)?;
        let mut args = self.exprs(partition_by.iter().chain(order_by.iter().map(|key| &key.expr)), scope)?;
        args.iter().try_for_each(|key| refuse(key, Needs::WINDOW, "a window"))?;
        // Flink compares a window's keys as numbers, so -0 is 0.
        for key in args.iter_mut().filter(|key| key.ty.is_float()) {
            *key = Expr::call("+", [key.clone(), Expr::literal(0, Type::Int)])?;
        }
        let order = order_by.iter().map(direction).collect::<Result<Vec<_>>>()?;
        let mut window =
            Window { args, partition: partition_by.len(), order, frame: [FrameBound::Unbounded, FrameBound::Peers] };
        if let Some(ast::WindowFrame { units, start_bound, end_bound }) = &window_frame {
            let end_bound = end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
            if rank(start_bound) > rank(end_bound) || rank(start_bound) == 4 || rank(end_bound) == 0 {
                return Err(Error::sql(format!("a frame can't go from {start_bound} to {end_bound}")));
            }
            window.frame = [self.bound(start_bound, *units, &mut window)?, self.bound(end_bound, *units, &mut window)?];
        }
        Ok(window)
    }

    fn bound(&mut self, syntax: &WindowFrameBound, units: WindowFrameUnits, window: &mut Window) -> Result<FrameBound> {
        let (distance, precedes) = match (syntax, units) {
            (_, WindowFrameUnits::Groups) => return Err(Error::sql("Flink SQL has no GROUPS frame")),
            (WindowFrameBound::CurrentRow, WindowFrameUnits::Rows) => return Ok(FrameBound::Rows(0)),
            (WindowFrameBound::CurrentRow, _) => return Ok(FrameBound::Peers),
            (WindowFrameBound::Preceding(None) | WindowFrameBound::Following(None), _) => {
                return Ok(FrameBound::Unbounded);
            }
            (WindowFrameBound::Preceding(Some(distance)), _) => (self.expr(distance, &Scope::default())?, true),
            (WindowFrameBound::Following(Some(distance)), _) => (self.expr(distance, &Scope::default())?, false),
        };
        let Some(value) =
            distance.as_literal().filter(|value| **value != Value::Null && !value.to_string().starts_with('-'))
        else {
            return Err(Error::sql("the distance in a frame must be a literal that isn't negative"));
        };
        match (units, value, &window.order[..]) {
            (WindowFrameUnits::Rows, &Value::Integer(rows), _) => {
                Ok(FrameBound::Rows(if precedes { -rows } else { rows }))
            }
            (WindowFrameUnits::Rows, ..) => Err(Error::sql("the distance in a ROWS frame must be a whole number")),
            (.., &[Direction { descending, .. }]) => {
                let millis =
                    if let Value::IntervalMillis(own) = value { Some(own.0).filter(|_| precedes) } else { None };
                // Integers become decimals, so that no limit is out of range.
                let widened = |expr: Expr| if expr.ty.is_integer() { expr.coerced(Type::Decimal(19, 0)) } else { expr };
                let key = widened(window.args[window.partition].clone());
                let key = if key.ty == Type::Date { key.coerced(Type::Timestamp(3)) } else { key };
                let text = format!("{distance} {}", if precedes { "preceding" } else { "following" });
                let limit =
                    Expr::call(if precedes == descending { "+" } else { "-" }, [key.clone(), widened(distance)])?;
                window.args.extend([key.coerced(limit.ty), limit]);
                Ok(FrameBound::Value(text, millis))
            }
            _ => Err(Error::sql("a RANGE frame with a distance needs one key in ORDER BY")),
        }
    }

    /// Adds the columns of the expressions' calls with `OVER`, and has the expressions read them.
    pub(super) fn attach_windows(&mut self, mut plan: Plan, exprs: &mut [Expr]) -> Result<Plan> {
        let (mut waiting, depth) =
            (outermost(exprs, Needs::WINDOW, |part| matches!(part.kind, ExprKind::Over(_))), self.spent.depth);
        while let Some(first) = waiting.first().cloned() {
            self.spent.depth += 1;
            self.reach(0)?;
            let calls: Vec<_> = waiting.extract_if(.., |call| keys_of(call) == keys_of(&first)).collect();
            let width = plan.width();
            plan = plan.window(calls.clone());
            substitute(exprs, calls.into_iter().zip(Expr::columns(&plan.columns()).split_off(width)));
        }
        self.spent.depth = depth;
        Ok(plan)
    }
}

fn keys_of(call: &Expr) -> (&[Expr], &[Expr], &[Direction]) {
    let ExprKind::Over(over) = &call.kind else { unreachable!("only calls with OVER are collected") };
    let parts = over.parts(&call.args);
    (parts.partition, parts.order, &over.order)
}

/// Where a bound lies, from the start of the partition to its end.
fn rank(bound: &WindowFrameBound) -> u8 {
    match bound {
        WindowFrameBound::Preceding(distance) => distance.is_some().into(),
        WindowFrameBound::CurrentRow => 2,
        WindowFrameBound::Following(distance) => 3 + u8::from(distance.is_none()),
    }
}

/// The window with what it inherits from a named one, which can itself inherit only from an earlier one.
fn resolve(syntax: &ast::WindowType, mut named: &[ast::NamedWindowDefinition]) -> Result<ast::WindowSpec> {
    let inheriting = |name: &ast::Ident| ast::WindowSpec {
        window_name: Some(name.clone()),
        partition_by: Vec::new(),
        order_by: Vec::new(),
        window_frame: None,
    };
    let mut window = match syntax {
        ast::WindowType::WindowSpec(own) => own.clone(),
        ast::WindowType::NamedWindow(name) => inheriting(name),
    };
    while let Some(name) = window.window_name.take() {
        let refuse = |message: String| Error::sql(message).at(position_of(&name));
        let near = || did_you_mean(&name.value, named.iter().map(|definition| &definition.0.value));
        let at = named.iter().position(|definition| definition.0.value == name.value);
        let at = at.ok_or_else(|| refuse(format!("there is no window '{}'{}", name.value, near())))?;
        let base = match &named[at].1 {
            ast::NamedWindowExpr::WindowSpec(base) => base.clone(),
            ast::NamedWindowExpr::NamedWindow(other) => inheriting(other),
        };
        let clashes = !window.partition_by.is_empty() && !base.partition_by.is_empty()
            || !window.order_by.is_empty() && !base.order_by.is_empty()
            || window.window_frame.is_some() && base.window_frame.is_some();
        if clashes {
            return Err(refuse(format!("this window sets again what the window '{}' has set", name.value)));
        }
        window.partition_by.extend(base.partition_by);
        window.order_by.extend(base.order_by);
        (window.window_frame, window.window_name, named) =
            (window.window_frame.or(base.window_frame), base.window_name, &named[..at]);
    }
    Ok(window)
}
