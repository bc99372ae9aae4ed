//! Finds each row's frame. Neither end of a frame ever moves back.

use std::ops::Range;

use arrow_array::RecordBatch;

use super::{Bound, Place, Sorted, Window};
use crate::Result;
use crate::execution::Shared;
use crate::operators::SortKey;
use crate::operators::collate::Collator;

/// The positions in each position's frame.
pub(super) fn of(
    shared: &Shared,
    window: &Window,
    [start, end]: [Bound; 2],
    sorted: &Sorted,
    batches: &[RecordBatch],
) -> Result<Vec<Range<u32>>> {
    let (starts, ends) =
        (edges(shared, window, start, false, sorted, batches)?, edges(shared, window, end, true, sorted, batches)?);
    Ok(starts.into_iter().zip(ends).map(|(start, end)| start..end.max(start)).collect())
}

/// For each position, that of the first row in the frame, or with `is_end`, of the first one after it.
fn edges(
    shared: &Shared,
    window: &Window,
    bound: Bound,
    is_end: bool,
    sorted: &Sorted,
    batches: &[RecordBatch],
) -> Result<Vec<u32>> {
    let each = |edge: &mut dyn FnMut(Place) -> usize| sorted.places().map(|place| edge(place) as u32).collect();
    let end_of = |range: Range<usize>| if is_end { range.end } else { range.start };
    Ok(match bound {
        Bound::Unbounded => each(&mut |place| end_of(place.partition)),
        Bound::Peers => each(&mut |place| end_of(place.peers)),
        Bound::Rows(offset) => each(&mut |Place { position, partition, .. }| {
            (position + usize::from(is_end))
                .saturating_add_signed(offset as isize)
                .clamp(partition.start, partition.end)
        }),
        Bound::Value { key, limit } => {
            let mut memory = shared.budget.reservation(window.name.clone());
            let mut collate = |column| {
                Collator::new(&[SortKey { column, ..window.order[0] }], &batches[0])?.collate(batches, &mut memory)
            };
            let (keys, limits, mut edge) = (collate(key)?, collate(limit)?, 0);
            each(&mut |Place { position, partition, .. }| {
                let limit = limits.row(sorted.rows[position] as usize).data();
                let is_before = |key: &[u8]| key < limit || is_end && key == limit;
                edge = edge.max(partition.start);
                while edge < partition.end && is_before(keys.row(sorted.rows[edge] as usize).data()) {
                    edge += 1;
                }
                edge
            })
        }
    })
}
