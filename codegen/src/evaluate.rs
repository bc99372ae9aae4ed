//! Answers the optimizer's questions with the compiler itself.

use sqlc_frontend::lower::{Lowerer, Row};
use sqlc_frontend::{Evaluator, Expr, Plan, Settings};
use sqlc_ir::{Op, Repr, Routine};
use sqlc_runtime::abi::{Bytes, Slot};
use sqlc_runtime::execution::Execution;
use sqlc_runtime::{Column, Value, layout};

/// What a condition may cost to count as cheap, in simple instructions.
const CHEAP: u32 = 64;

/// A constant call that takes longer is left for run time, where it can be cancelled.
const FOLDING_TIME: std::time::Duration = std::time::Duration::from_secs(1);

/// The same for a batch function, whose runtime may have to warm up first.
const BATCH_FOLDING_TIME: std::time::Duration = std::time::Duration::from_secs(10);

/// An [`Evaluator`] under a session's settings.
pub struct Compiler<'a>(pub &'a Settings);

impl Evaluator for Compiler<'_> {
    fn evaluate(&self, constant: &Expr) -> Option<Value> {
        if constant.calls_in_batches {
            return self.run(constant, true);
        }
        let mut lowerer = Lowerer::new(self.0);
        let row = lowerer.input_row(&[]);
        let (result, builder) = (lowerer.value(constant, &row), &lowerer.builder);
        let (routine, has_residents) = (builder.routine(), !builder.routine().tables.residents.is_empty());
        let has_effects = has_residents || routine.instructions().any(|value| routine[value].op.has_effect());
        let slot = builder.constant_slot(result.value).zip(builder.as_bool(result.valid)).filter(|_| !has_effects);
        let Some((slot, valid)) = slot else {
            // The IR has folded every built-in that can be; only a user's function is left to run.
            let may_loop = routine.instructions().any(|value| routine[value].op == Op::Interrupted) || has_residents;
            return constant.calls_user_function.then(|| self.run(constant, may_loop))?;
        };
        // SAFETY: the slot is a constant of the expression's type, and the builder that holds its bytes is alive.
        let value = unsafe { Slot { valid, ..slot }.to_value(constant.ty) };
        lowerer.finish().ok()?;
        // A timestamp may carry digits that its type doesn't show, which a literal would lose.
        let ticks = |slot: Slot| slot.integer(Repr::of(constant.ty));
        let is_whole = !valid
            || !constant.ty.is_timestamp()
            || ticks(Slot::from_value(&value, constant.ty, |_| Bytes::EMPTY)) == ticks(slot);
        is_whole.then_some(value)
    }

    fn is_cheap_and_safe(&self, expr: &Expr) -> bool {
        self.routine(expr).is_some_and(|routine| {
            let costs = routine
                .instructions()
                .filter(|&value| routine[value].op != Op::Emit)
                .map(|value| sqlc_ir::cost(&routine, value));
            !routine.may_fail() && costs.sum::<Option<u32>>().is_some_and(|cost| cost <= CHEAP)
        })
    }

    fn is_safe(&self, expr: &Expr) -> bool {
        expr.args.is_empty() && !expr.calls_user_function
            || self.routine(expr).is_some_and(|routine| !routine.may_fail())
    }

    fn never_holds(&self, condition: &Expr) -> bool {
        if condition.calls_in_batches {
            return false;
        }
        let (mut lowerer, row, condition) = self.lowerer_for(condition);
        let holds = lowerer.holds(&condition, &row);
        lowerer.builder.is_reachable() && lowerer.builder.as_bool(holds) == Some(false)
    }
}

impl Compiler<'_> {
    /// A lowerer, a row of only the columns that the expression reads, and the expression over that row.
    fn lowerer_for(&self, expr: &Expr) -> (Lowerer<'_>, Row, Expr) {
        let (mut columns, mut places) = (Vec::new(), rustc_hash::FxHashMap::default());
        expr.visit(&mut |node| {
            if let Some(index) = node.as_column()
                && *places.entry(index).or_insert(columns.len()) == columns.len()
            {
                columns.push(Column::new("", node.ty, true));
            }
        });
        let mut lowerer = Lowerer::new(self.0);
        let row = lowerer.input_row(&columns);
        (lowerer, row, expr.renumbered(|index| places[&index]))
    }

    fn routine(&self, expr: &Expr) -> Option<Routine> {
        if expr.calls_in_batches {
            return None;
        }
        let (mut lowerer, row, expr) = self.lowerer_for(expr);
        let result = lowerer.value(&expr, &row);
        lowerer.builder.emit(&[result]);
        lowerer.finish().ok().map(|lowered| sqlc_ir::optimize(lowered.routine))
    }
    fn run(&self, constant: &Expr, may_loop: bool) -> Option<Value> {
        let plan =
            Plan::Values { rows: vec![Vec::new()], columns: Vec::new() }.project([(String::new(), constant.clone())]);
        let compiled = crate::compile(plan, Vec::new(), self.0, crate::Purpose::default()).ok()?;
        let (mut execution, mut value) = (Execution::start(compiled.program, self.0.run.clone(), &[]).ok()?, None);
        let mut keep = |batch: arrow_array::RecordBatch| {
            value = Some(layout::value_at(batch.column(0), constant.ty, 0));
            Ok(())
        };
        let canceller = execution.canceller();
        let mut run = || {
            while execution.advance(&mut keep).ok()? {}
            Some(())
        };
        let limit = if constant.calls_in_batches { BATCH_FOLDING_TIME } else { FOLDING_TIME };
        if may_loop { canceller.after(limit, run) } else { run() }?;
        execution.close().ok().and(value)
    }
}
