//! The held side of a join.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Schema;

use super::Build;
use crate::Result;
use crate::abi::prefetch;
use crate::execution::{Reservation, Shared};
use crate::operators::keys::{Codec, KeyTable, Keys, MISSING};
use crate::operators::rows::{Gathered, Stored};
use crate::operators::{KeyColumn, Published};

/// Keys of one word are looked up in an array, if that has at most so many places for each row, or is small anyway.
const PLACES_PER_ROW: u64 = 8;
const SMALL_ARRAY: u64 = 1 << 18;

pub(crate) struct Builder {
    pipeline: usize,
    build: Arc<Build>,
    rows: Gathered,
}

pub(crate) struct Table {
    pub(super) rows: usize,
    pub(super) columns: Vec<Stored>,
    codec: Codec,
    index: Index,
    /// None if each row has a key of its own, whose number is the row's.
    lists: Option<Lists>,
    /// Whether each row has had a match.
    pub(super) matched: Vec<AtomicBool>,
    _memory: Reservation,
}

#[expect(clippy::large_enum_variant, reason = "a join has only one")]
enum Index {
    Hashed(KeyTable),
    /// The number of each key from the least on, and then [`MISSING`].
    Direct {
        least: u64,
        ids: Vec<u32>,
    },
}

/// The rows of each key, in order.
struct Lists {
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Builder {
    pub fn new(shared: &Shared, pipeline: usize, build: &Arc<Build>) -> Self {
        Self { pipeline, build: build.clone(), rows: Gathered::new(shared.budget.reservation(build.name.clone())) }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows.push(batch)
    }

    pub fn finish(&mut self, shared: &Shared) -> Result<()> {
        let gathered =
            std::mem::replace(&mut self.rows, Gathered::new(shared.budget.reservation(self.build.name.clone())));
        let table = Table::new(shared, &self.build, &shared.program.pipelines()[self.pipeline].schema, gathered)?;
        shared.published[self.pipeline].get_or_init(|| Published::Table(Arc::new(table)));
        Ok(())
    }
}

impl Table {
    /// The rows have this schema.
    pub(in crate::operators) fn new(
        shared: &Shared,
        build: &Build,
        schema: &Schema,
        mut gathered: Gathered,
    ) -> Result<Self> {
        let (rows, codec) = (gathered.rows, Codec::new(&build.keys));
        gathered.memory.grow(rows * (3 * size_of::<u32>() + 1))?;
        let mut index = match build.key_range(&gathered, &codec) {
            Some((least, span)) if span < SMALL_ARRAY.min(1024 * rows as u64).max(PLACES_PER_ROW * rows as u64) => {
                gathered.memory.grow(span as usize * size_of::<u32>())?;
                Index::Direct { least, ids: vec![MISSING; span as usize + 2] }
            }
            _ => Index::Hashed(KeyTable::new(codec.width, 0, shared.budget.reservation(build.name.clone()))),
        };
        let (ids, count) = build.number_keys(shared, &gathered, &codec, &mut index)?;
        let fields = schema.fields().iter().take(build.held_columns);
        Ok(Self {
            rows,
            columns: gathered.take_columns(fields.map(|field| field.data_type().clone()))?,
            codec,
            index,
            lists: (count < rows).then(|| Lists::new(&ids, count)),
            matched: (0..rows).map(|_| AtomicBool::new(false)).collect(),
            _memory: gathered.memory,
        })
    }
}

impl Build {
    /// The least key and how far the greatest lies above it, if keys are one word.
    fn key_range(&self, gathered: &Gathered, codec: &Codec) -> Option<(u64, u64)> {
        let (mut keys, mut least, mut greatest) = (Keys::default(), i64::MAX, i64::MIN);
        for batch in gathered.batches.iter().take_while(|_| codec.width == 1) {
            codec.encode(&self.keys, batch.columns(), batch.num_rows(), &mut keys);
            for word in present_rows(&keys, batch.num_rows()).into_iter().map(|row| keys.words[row as usize] as i64) {
                (least, greatest) = (least.min(word), greatest.max(word));
            }
        }
        (least <= greatest).then(|| (least as u64, greatest.abs_diff(least)))
    }

    /// The number of each row's key, and how many keys there are.
    fn number_keys(
        &self,
        shared: &Shared,
        gathered: &Gathered,
        codec: &Codec,
        index: &mut Index,
    ) -> Result<(Vec<u32>, usize)> {
        let (mut all, mut count, mut keys, mut ids) =
            (Vec::with_capacity(gathered.rows), 0, Keys::default(), Vec::new());
        for batch in &gathered.batches {
            shared.canceller.check()?;
            codec.encode(&self.keys, batch.columns(), batch.num_rows(), &mut keys);
            let (rows, start) = (present_rows(&keys, batch.num_rows()), all.len());
            match index {
                Index::Hashed(table) => count = table.insert(&keys, &rows, &mut ids).map(|()| table.len())?,
                Index::Direct { least, ids: places } => {
                    ids.clear();
                    ids.extend(rows.iter().map(|&row| {
                        let id = &mut places[keys.words[row as usize].wrapping_sub(*least) as usize];
                        if *id == MISSING {
                            (*id, count) = (count as u32, count + 1);
                        }
                        *id
                    }));
                }
            }
            all.resize(start + batch.num_rows(), MISSING);
            rows.iter().zip(&ids).for_each(|(&row, &id)| all[start + row as usize] = id);
        }
        Ok((all, count))
    }
}

fn present_rows(keys: &Keys, rows: usize) -> Vec<u32> {
    keys.present
        .as_ref()
        .map_or_else(|| (0..rows as u32).collect(), |present| present.inner().set_indices_u32().collect())
}

impl Lists {
    fn new(ids: &[u32], count: usize) -> Self {
        let keyed = || (0..ids.len() as u32).zip(ids).filter(|(_, id)| **id != MISSING);
        let mut starts = vec![0; count + 1];
        keyed().for_each(|(_, &id)| starts[id as usize] += 1);
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut rows = vec![0; end as usize];
        for (row, &id) in keyed().rev() {
            starts[id as usize] -= 1;
            rows[starts[id as usize] as usize] = row;
        }
        Self { starts, rows }
    }
}

impl Table {
    /// Sets `ids` to the number of each probing row's key, or to [`MISSING`].
    pub(in crate::operators) fn look_up(
        &self,
        columns: &[KeyColumn],
        (batch, rows): (&[ArrayRef], usize),
        keys: &mut Keys,
        ids: &mut Vec<u32>,
    ) {
        match &self.index {
            Index::Hashed(table) => {
                self.codec.encode(columns, batch, rows, keys);
                table.find(keys, ids);
            }
            Index::Direct { least, ids: places } => {
                let (least, last) = (*least, places.len() - 1);
                let words = self.codec.words(columns, batch, rows, keys);
                ids.clear();
                ids.extend(words.iter().map(|word| places[(word.wrapping_sub(least) as usize).min(last)]));
            }
        }
        if let Some(present) = &keys.present {
            (!present.inner()).set_indices().for_each(|row| ids[row] = MISSING);
        }
        if let Some(lists) = &self.lists {
            ids.iter().for_each(|&id| prefetch(lists.starts.as_ptr().wrapping_add(id as usize)));
        }
    }

    pub(super) fn has_unique_keys(&self) -> bool {
        self.lists.is_none()
    }

    /// The places of a key's rows, for [`Table::row_at`].
    #[inline]
    pub(super) fn places(&self, id: u32) -> Range<u32> {
        match &self.lists {
            _ if id == MISSING => 0..0,
            Some(lists) => lists.starts[id as usize]..lists.starts[id as usize + 1],
            None => id..id + 1,
        }
    }

    #[inline]
    pub(super) fn row_at(&self, place: u32) -> u32 {
        self.lists.as_ref().map_or(place, |lists| lists.rows[place as usize])
    }
}
