//! Makes the result of rows and their answers.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;
use arrow_select::take::take;

use super::LookupJoin;
use crate::execution::{Flow, Next, Shared, batch_of};
use crate::lookup::Answer;
use crate::operators::Joined;
use crate::operators::keys::MISSING;
use crate::operators::residual::Tester;
use crate::operators::rows::{Stored, rows_per_batch};
use crate::{Result, layout};

/// So many values at most become one array.
const PIECE_ROWS: usize = 1024;

/// Some answers, as columns.
pub(super) struct Found {
    /// Those that the join reads.
    columns: Vec<Option<Stored>>,
    /// The first row of each answer, and then the number of rows.
    starts: Vec<u32>,
    /// How many of the first answers have one row each.
    singles: u32,
}

impl Found {
    pub fn of(results: &Results, answers: &[Arc<Answer>]) -> Result<Self> {
        let (join, rows): (_, Vec<_>) = (&results.join, answers.iter().flat_map(|answer| &answer.rows).collect());
        let read = || join.outputs.iter().chain(join.residual.iter().flat_map(|own| &own.inputs));
        let columns = join.asking.columns.iter().enumerate().map(|(index, column)| {
            let arrays =
                rows.chunks(PIECE_ROWS).map(|rows| layout::array_of(rows.iter().map(|row| &row[index]), column.ty));
            let is_read = read().any(|own| *own == Joined::Held(index));
            is_read.then(|| Stored::new(&layout::arrow_type(column.ty), arrays.collect())).transpose()
        });
        let ends =
            answers.iter().scan(0, |end, answer| Some(*end + answer.rows.len() as u32).inspect(|own| *end = *own));
        let singles = answers.iter().take_while(|answer| answer.rows.len() == 1).count() as u32;
        Ok(Self { columns: columns.collect::<Result<_>>()?, starts: [0].into_iter().chain(ends).collect(), singles })
    }

    fn rows(&self, answer: u32) -> Range<u32> {
        if answer == MISSING { 0..0 } else { self.starts[answer as usize]..self.starts[answer as usize + 1] }
    }
}

/// Rows of a batch in ascending order, each beside a found one or [`MISSING`].
#[derive(Default)]
struct Pairs {
    /// None if they are all the batch's, once each.
    own: Option<Vec<u32>>,
    found: Vec<u32>,
}

impl Pairs {
    fn push(&mut self, own: u32, found: u32) {
        self.own.get_or_insert_default().push(own);
        self.found.push(found);
    }

    fn columns(self, batch: &RecordBatch, found: &Found, wanted: &[Joined]) -> Result<Vec<ArrayRef>> {
        let is_whole = |own: &Vec<u32>| own.len() == batch.num_rows() && (0..).zip(own).all(|(at, &row)| at == row);
        let rows: UInt32Array = match self.own.is_some() && self.found.contains(&MISSING) {
            true => self.found.iter().map(|&row| (row != MISSING).then_some(row)).collect(),
            false => self.found.into(),
        };
        let own = self.own.filter(|own| !is_whole(own)).map(UInt32Array::from);
        let column = |joined: &Joined| match (*joined, &own) {
            (Joined::Probing(column), None) => Ok(batch.column(column).clone()),
            (Joined::Probing(column), Some(own)) => Ok(take(batch.column(column), own, None)?),
            (Joined::Held(column), _) => found.columns[column].as_ref().expect("it is read").gather(&rows),
            (Joined::IsMatched, _) => {
                Ok(Arc::new(rows.iter().map(|row| Some(row.is_some())).collect::<BooleanArray>()) as _)
            }
        };
        wanted.iter().map(column).collect()
    }
}

pub(super) struct Results {
    join: Arc<LookupJoin>,
    schema: SchemaRef,
    residual: Option<Tester>,
}

impl Results {
    pub fn open(shared: &Shared, join: &Arc<LookupJoin>, schema: &SchemaRef) -> Result<Self> {
        let residual = Tester::open(shared, join.residual.as_ref())?;
        Ok(Self { join: join.clone(), schema: schema.clone(), residual })
    }

    pub fn close(&mut self, shared: &Shared) -> Result<()> {
        self.residual.as_mut().map_or(Ok(()), |own| own.close(shared))
    }

    /// Gives the result for some rows of a batch, or all. Each has the answer that `answers` names, or else the next.
    pub fn give(
        &mut self,
        shared: &Shared,
        batch: &RecordBatch,
        rows: Option<&[u32]>,
        found: &Found,
        answers: Option<Vec<u32>>,
        next: &mut Next<'_>,
    ) -> Flow {
        let answers = answers.unwrap_or_else(|| (0..found.starts.len() as u32 - 1).collect());
        let most =
            rows_per_batch(found.columns.iter().flatten().map(|column| column.widest), shared.options.batch_size);
        let are_single = answers.iter().fold(0, |greatest, &answer| answer.max(greatest)) < found.singles;
        if are_single && self.residual.is_none() && answers.len() <= most {
            return self.pass(batch, found, Pairs { own: rows.map(Vec::from), found: answers }, next);
        }
        let (row_at, mut pairs, mut start) = (|at: usize| rows.map_or(at as u32, |rows| rows[at]), Pairs::default(), 0);
        for (at, &answer) in answers.iter().enumerate() {
            found.rows(answer).for_each(|row| pairs.push(row_at(at), row));
            if pairs.found.len() >= most || at + 1 == answers.len() {
                let matches = self.matches(shared, batch, found, std::mem::take(&mut pairs))?;
                let listed = (std::mem::replace(&mut start, at + 1)..=at).map(row_at);
                self.pass(batch, found, if self.join.pads { padded(matches, listed) } else { matches }, next)?;
            }
        }
        Ok(())
    }

    fn pass(&self, batch: &RecordBatch, found: &Found, pairs: Pairs, next: &mut Next<'_>) -> Flow {
        match pairs.found.len() {
            0 => Ok(()),
            count => next(batch_of(&self.schema, pairs.columns(batch, found, &self.join.outputs)?, count)?),
        }
    }

    fn matches(&mut self, shared: &Shared, batch: &RecordBatch, found: &Found, pairs: Pairs) -> Result<Pairs> {
        let (Some(residual), Some(own)) = (&mut self.residual, &pairs.own) else { return Ok(pairs) };
        let (all, mut kept) = (Pairs { own: Some(own.clone()), found: pairs.found.clone() }, Pairs::default());
        let inputs = all.columns(batch, found, &residual.inputs)?;
        residual.test(shared, inputs, own.len(), |at| kept.push(own[at], pairs.found[at]))?;
        Ok(kept)
    }
}

/// Adds those of some rows that have no match, in their places.
fn padded(matches: Pairs, rows: impl Iterator<Item = u32>) -> Pairs {
    let (mut matches, mut all) = (matches.own.into_iter().flatten().zip(matches.found).peekable(), Pairs::default());
    for row in rows {
        all.push(row, matches.next_if(|&(own, _)| own == row).map_or(MISSING, |(_, found)| found));
        while let Some((_, found)) = matches.next_if(|&(own, _)| own == row) {
            all.push(row, found);
        }
    }
    all
}
