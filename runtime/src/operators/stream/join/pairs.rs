//! Pairs of rows: testing them, and making the result of them.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};

use super::{JoinSide, LEFT, RIGHT};
use crate::Result;
use crate::execution::{Flow, Next, Shared, batch_of};
use crate::operators::residual::Tester;
use crate::operators::stream::RowKind;
use crate::operators::stream::changes::kind_column;
use crate::operators::stream::rows::{Encoder, Row};
use crate::operators::{Joined, Operator, Probe};

/// A left and a right row, of which one may be missing.
pub(super) type Pair = [Option<Row>; 2];

/// The pair of one side's row and the other's.
pub(super) fn pair(side: usize, own: &Row, other: Option<&Row>) -> Pair {
    let mut pair = [Some(own.clone()), other.cloned()];
    pair.rotate_left(side);
    pair
}

pub(super) struct Pairs {
    join: Arc<Probe>,
    gives_changes: bool,
    pub encoders: [Encoder; 2],
    residual: Option<Tester>,
    /// The result's next rows, each with whether it has a match.
    waiting: Vec<(RowKind, Pair, bool)>,
}

impl Pairs {
    pub fn open(shared: &Shared, own: &JoinSide) -> Result<Self> {
        let [left, right] = own.pipelines.map(|index| {
            let pipeline = &shared.program.pipelines()[index];
            let Some(Operator::Stream(side)) = &pipeline.operator else { unreachable!("both sides are streams") };
            Encoder::new(&pipeline.schema, 0..side.width)
        });
        let residual = Tester::open(shared, own.join.residual.as_ref())?;
        Ok(Self {
            join: own.join.clone(),
            gives_changes: own.gives_changes,
            encoders: [left?, right?],
            residual,
            waiting: Vec::new(),
        })
    }

    pub fn close(&mut self, shared: &Shared) -> Result<()> {
        self.residual.as_mut().map_or(Ok(()), |own| own.close(shared))
    }

    /// Keeps the candidates whose pairs meet the rest of the join's condition.
    pub fn retain_matches<T>(
        &mut self,
        shared: &Shared,
        candidates: &mut Vec<T>,
        pair: impl Fn(&T) -> Pair,
    ) -> Result<()> {
        let Some(residual) = self.residual.as_mut().filter(|_| !candidates.is_empty()) else { return Ok(()) };
        let (pairs, mut is_match): (Vec<_>, _) = (candidates.iter().map(pair).collect(), vec![false; candidates.len()]);
        let inputs = columns(&self.encoders, pairs.iter().map(|pair| (pair, true)), &residual.inputs)?;
        residual.test(shared, inputs, pairs.len(), |at| is_match[at] = true)?;
        let mut is_match = is_match.into_iter();
        candidates.retain(|_| is_match.next() == Some(true));
        Ok(())
    }

    /// Adds so many copies of a row to the result.
    pub fn push(&mut self, kind: RowKind, pair: Pair, is_matched: bool, copies: u64) {
        self.waiting.extend(std::iter::repeat_n((kind, pair, is_matched), copies as usize));
    }

    /// Gives the result's next rows, once there are so many.
    pub fn give(&mut self, shared: &Shared, least: usize, next: &mut Next<'_>) -> Flow {
        if self.waiting.len() < least {
            return Ok(());
        }
        std::mem::take(&mut self.waiting).chunks(shared.options.batch_size).try_for_each(|rows| {
            let mut columns = columns(
                &self.encoders,
                rows.iter().map(|(_, pair, is_matched)| (pair, *is_matched)),
                &self.join.outputs,
            )?;
            columns.extend(self.gives_changes.then(|| kind_column(rows.iter().map(|&(kind, ..)| kind))));
            next(batch_of(&self.join.schema, columns, rows.len())?)
        })
    }
}

fn columns<'a>(
    encoders: &[Encoder; 2],
    rows: impl Iterator<Item = (&'a Pair, bool)> + Clone,
    wanted: &[Joined],
) -> Result<Vec<ArrayRef>> {
    let [left, right] = [LEFT, RIGHT].map(|side| {
        let encoder = &encoders[side];
        encoder.decode(rows.clone().map(|(pair, _)| &pair[side].as_ref().unwrap_or(&encoder.nulls)[..]))
    });
    let (left, right) = (left?, right?);
    let column = |joined: &Joined| match *joined {
        Joined::Probing(column) => left[column].clone(),
        Joined::Held(column) => right[column].clone(),
        Joined::IsMatched => {
            Arc::new(BooleanArray::from(Vec::from_iter(rows.clone().map(|(_, is_matched)| is_matched))))
        }
    };
    Ok(wanted.iter().map(column).collect())
}
