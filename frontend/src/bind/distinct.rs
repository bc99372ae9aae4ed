//! A list of expressions that can be searched.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use crate::Expr;

/// Expressions that differ, in the order in which they first came.
#[derive(Default)]
pub(super) struct Distinct {
    exprs: Vec<Expr>,
    places: FxHashMap<Expr, usize>,
}

impl Distinct {
    /// The place of an expression, which is added if it is new.
    pub fn place(&mut self, expr: Expr) -> usize {
        *self.places.entry(expr).or_insert_with_key(|expr| {
            self.exprs.push(expr.clone());
            self.exprs.len() - 1
        })
    }
}

impl Deref for Distinct {
    type Target = [Expr];

    fn deref(&self) -> &[Expr] {
        &self.exprs
    }
}
