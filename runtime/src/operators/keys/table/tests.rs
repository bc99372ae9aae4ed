use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray};

use super::*;
use crate::Type;
use crate::execution::Budget;
use crate::operators::keys::{Codec, KeyColumn};

/// Zeros, NULLs, and short and long strings among them.
fn column(ty: Type, keys: &[u32]) -> ArrayRef {
    let text = |&key: &u32| (key != 1).then(|| format!("{key}{}", ".".repeat(key as usize % 15)));
    match ty {
        Type::BigInt => Arc::new(keys.iter().map(|&key| i64::from(key) << (key % 2 * 30)).collect::<Int64Array>()),
        _ => Arc::new(keys.iter().map(text).collect::<StringArray>()),
    }
}

#[test]
fn numbers_keys_as_a_map_does_however_many_there_are() {
    let mut random = fastrand::Rng::with_seed(1);
    let [number, text] = [Type::BigInt, Type::STRING];
    for types in [&[number][..], &[text], &[number, text], &[text, text], &[text, number, text]] {
        let columns: Vec<_> =
            types.iter().zip(0..).map(|(&ty, column)| KeyColumn { column, ty, null_is_value: ty == text }).collect();
        let (codec, mut keys, mut ids) = (Codec::new(&columns), Keys::default(), Vec::new());
        let mut table = KeyTable::new(codec.width, 0, Budget::new(usize::MAX).reservation("keys".into()));
        let (mut known, mut freed) = (HashMap::new(), Vec::new());
        for (round, spread) in [5, 5, 300, 5, 300, 3_000, 5, 90_000, 90_000, 90_000, 300].into_iter().enumerate() {
            let drawn: Vec<_> =
                (0..random.usize(1..4) + spread as usize / 4 + 600).map(|_| random.u32(..spread)).collect();
            codec.encode(
                &columns,
                &types.iter().map(|&ty| column(ty, &drawn)).collect::<Vec<_>>(),
                drawn.len(),
                &mut keys,
            );
            table.find(&keys, &mut ids);
            assert!(drawn.iter().map(|key| known.get(key).unwrap_or(&MISSING)).eq(&ids));

            let rows: Vec<_> = (0..drawn.len() as u32).filter(|_| round % 4 < 3 || random.bool()).collect();
            table.insert(&keys, &rows, &mut ids).unwrap();
            for (&row, &id) in rows.iter().zip(&ids) {
                let next = known.len() as u32;
                assert_eq!(id, *known.entry(drawn[row as usize]).or_insert_with(|| freed.pop().unwrap_or(next)));
            }
            for id in [0, 2, drawn[0]].iter().filter_map(|key| known.remove(key)) {
                codec.remove(&mut table, *freed.push_mut(id));
            }
        }
    }
}
