//! Joins.

use sqlc_runtime::{Column, Type};

use super::{Plan, StreamJoin};
use crate::Expr;

/// A join of two plans.
#[derive(Clone)]
pub struct Join {
    /// Which rows it gives.
    pub kind: JoinKind,
    /// The left and the right one.
    pub inputs: Box<[Plan; 2]>,
    /// What must be equal in a pair of rows.
    pub keys: Vec<JoinKey>,
    /// What else must hold, in order. They are over the columns of both inputs.
    pub conditions: Vec<Expr>,
    /// Whether the left input is the one that is held in memory.
    pub holds_left: bool,
    /// About how many rows it gives, once the optimizer has planned it.
    pub rows: Option<f64>,
    /// Which of the columns of its [kind](JoinKind) it gives. Only the optimizer's last rule leaves some out.
    pub selected: Vec<usize>,
    /// Those columns.
    pub columns: Vec<Column>,
    /// Set in the end, if both inputs are streams.
    pub streaming: Option<Box<StreamJoin>>,
}

/// Which rows a join gives. They have the columns of both inputs, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    /// The matching pairs.
    Inner,
    /// Those, and the left rows without a match.
    Left,
    /// Those, and the right rows without a match.
    Right,
    /// Those, and the rows of both sides without a match.
    Full,
    /// Like `Left`, with a second match for a row being an error.
    Single,
    /// The left rows with a match, by themselves.
    Semi,
    /// The left rows without one, by themselves.
    Anti,
    /// Each left row, and whether it has a match.
    Mark,
}

/// An expression of each side, of one type.
#[derive(Clone)]
pub struct JoinKey {
    /// Each is over the columns of its own input.
    pub sides: [Expr; 2],
    /// Whether NULL equals NULL. Floats are equal only if nothing tells them apart.
    pub nulls_match: bool,
}

impl JoinKind {
    /// Whether the rows of the left and of the right side may be kept without a match.
    pub fn keeps_unmatched(self) -> [bool; 2] {
        [!matches!(self, Self::Inner | Self::Right | Self::Semi), matches!(self, Self::Right | Self::Full)]
    }

    /// Whether it gives the right input's columns.
    pub fn gives_pairs(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti | Self::Mark)
    }

    /// The columns that it gives for inputs with these.
    pub fn columns(self, [left, right]: [&[Column]; 2]) -> Vec<Column> {
        let [pads_right, pads_left] = self.keeps_unmatched();
        let padded = |pads: bool| move |column: &Column| Column { nullable: column.nullable || pads, ..column.clone() };
        let right = right.iter().filter(|_| self.gives_pairs()).map(padded(pads_right));
        let mark = (self == Self::Mark).then(|| Column::new("$exists", Type::Boolean, false));
        left.iter().map(padded(pads_left)).chain(right).chain(mark).collect()
    }
}

impl Join {
    /// One that gives all its columns.
    pub fn new(kind: JoinKind, inputs: [Plan; 2], keys: Vec<JoinKey>, conditions: Vec<Expr>) -> Self {
        let columns = kind.columns([&inputs[0].columns(), &inputs[1].columns()]);
        let selected = (0..columns.len()).collect();
        Self {
            kind,
            inputs: Box::new(inputs),
            keys,
            conditions,
            holds_left: false,
            rows: None,
            selected,
            columns,
            streaming: None,
        }
    }

    /// The positions of each side's columns in its conditions.
    pub fn sides(&self) -> [std::ops::Range<usize>; 2] {
        let [left, right] = self.inputs.each_ref().map(Plan::width);
        [0..left, left..left + right]
    }
}
