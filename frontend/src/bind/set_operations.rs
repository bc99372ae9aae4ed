//! `UNION`, `INTERSECT` and `EXCEPT`.

use sqlc_runtime::{Column, Error, Result, Type};
use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier};

use super::Binder;
use super::decorrelate::same_values;
use super::query::{first_position, widen};
use crate::plan::{Join, JoinKind, named};
use crate::{Expr, Plan};

impl Binder<'_> {
    /// A chain of them, which the parser leans to the left.
    pub(super) fn set_operations(&mut self, mut body: &SetExpr) -> Result<Plan> {
        let mut steps = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = body {
            let keeps_copies = match set_quantifier {
                SetQuantifier::All => true,
                SetQuantifier::Distinct | SetQuantifier::None => false,
                other => return Err(Error::sql(format!("Flink SQL has no {op} {other}")).at(first_position(right))),
            };
            steps.push(((*op, keeps_copies), &**right));
            body = left;
        }
        steps.reverse();
        let (mut plan, depth) = (self.set_expr(body)?, self.spent.depth);
        for run in steps.chunk_by(|(a, _), (b, _)| a == b && a.0 == SetOperator::Union) {
            self.spent.depth += 1;
            self.reach(0)?;
            let ((op, keeps_copies), branches) = (run[0].0, run.iter().map(|(_, branch)| *branch));
            let (inputs, columns) =
                self.unified(plan, branches, &format!("{op}{}", if keeps_copies { " ALL" } else { "" }))?;
            plan = match (op, keeps_copies) {
                (SetOperator::Union, true) => Plan::Union { inputs, columns },
                (SetOperator::Union, false) => Plan::Union { inputs, columns }.distinct(),
                (_, true) => by_counts(inputs, columns, op == SetOperator::Intersect)?,
                (_, false) => {
                    let sides: [Plan; 2] =
                        inputs.try_into().map_err(|_| Error::internal("a set operation has two sides"))?;
                    let [left, right] = sides.each_ref().map(|side| Expr::columns(&side.columns()));
                    let kind = if op == SetOperator::Intersect { JoinKind::Semi } else { JoinKind::Anti };
                    Plan::Join(Join::new(kind, sides, same_values(left, right), Vec::new())).distinct()
                }
            };
        }
        self.spent.depth = depth;
        Ok(plan)
    }

    /// The first plan and the branches, converted to common columns.
    fn unified<'s>(
        &mut self,
        first: Plan,
        branches: impl Iterator<Item = &'s SetExpr>,
        what: &str,
    ) -> Result<(Vec<Plan>, Vec<Column>)> {
        let (mut columns, mut inputs) = (first.columns().into_owned(), vec![first]);
        for branch in branches {
            let input = self.set_expr(branch)?;
            widen(&mut columns, &input.columns(), what).map_err(|error| error.at(first_position(branch)))?;
            inputs.push(input);
        }
        self.charge(inputs.len() * columns.len())?;
        let converted = inputs.into_iter().map(|input| {
            let exprs = Expr::columns(&input.columns());
            if exprs.iter().zip(&columns).all(|(expr, column)| expr.ty == column.ty) {
                return input;
            }
            input.project(
                exprs.into_iter().zip(&columns).map(|(expr, column)| (column.name.clone(), expr.coerced(column.ty))),
            )
        });
        Ok((converted.collect(), columns))
    }
}

/// `INTERSECT ALL` or `EXCEPT ALL`: counts each row on both sides, and repeats it as often as that leaves it.
fn by_counts(sides: Vec<Plan>, mut columns: Vec<Column>, intersects: bool) -> Result<Plan> {
    let (width, names) = (columns.len(), ["$left", "$right"]);
    let marked = sides.into_iter().enumerate().map(|(side, plan)| {
        plan.extend((0..2).map(|own| (names[own].to_owned(), Expr::literal(i64::from(own == side), Type::BigInt))))
    });
    columns.extend(names.map(|name| Column::new(name, Type::BigInt, false)));
    let mut keys = Expr::columns(&columns);
    let counts = keys.split_off(width).into_iter().map(|mark| Expr::call("SUM", [mark])).collect::<Result<_>>()?;
    let counted = Plan::Union { inputs: marked.collect(), columns }.aggregate(keys, counts);
    let mut keys = Expr::columns(&counted.columns());
    let copies = Expr::call(if intersects { "LEAST" } else { "-" }, keys.split_off(width))?;
    Ok(counted.lateral(copies.series("$copy"), false).project(keys.into_iter().map(named)))
}
