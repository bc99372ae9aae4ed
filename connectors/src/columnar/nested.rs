//! Matches a file's fields with the declared ones, by name and at every level, and converts their arrays.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, new_null_array};
use arrow_schema::{DataType, FieldRef};
use arrow_select::{filter::filter, nullif::nullif, take::take};
use rustc_hash::FxHashMap;
use sqlc_runtime::{Column, Fields, InvalidResults, Result, Type, did_you_mean, layout, nested};

use super::adapt::Adapter;
use super::tree::inner;
use crate::format::WAY_OUT;
use crate::nested::{Converted, Outline, Problem, join};

/// The position of the field with each name, or `None` if several have it.
fn places(stored: &[FieldRef]) -> FxHashMap<&str, Option<usize>> {
    let mut places = FxHashMap::default();
    for (index, field) in stored.iter().enumerate() {
        places.entry(field.name().as_str()).and_modify(|place| *place = None).or_insert(Some(index));
    }
    places
}

impl Adapter {
    /// Which of the file's fields holds each column, or each field of the `ROW` at `parent`. `None` reads as NULL.
    pub fn find(
        &self,
        stored: &[FieldRef],
        columns: &[Column],
        parent: Option<&str>,
    ) -> Result<Vec<Option<usize>>, String> {
        let places = places(stored);
        let find = |column: &Column| {
            let path = parent.map_or_else(|| column.name.clone(), |parent| format!("{parent}.{}", column.name));
            match places.get(&*column.name) {
                Some(&Some(index)) => self.check(stored[index].data_type(), column.ty, &path).map(|()| Some(index)),
                Some(None) => Err(format!("two columns are named '{path}'")),
                None if self.invalid_results == InvalidResults::Flink => Ok(None),
                None => {
                    let near = did_you_mean(&column.name, stored.iter().map(|field| field.name()));
                    let advice = if near.is_empty() { format!(", and Flink would read NULL; {WAY_OUT}") } else { near };
                    Err(format!("the file has no column '{path}'{advice}"))
                }
            }
        };
        columns.iter().map(find).collect()
    }

    fn check(&self, stored: &DataType, ty: Type, path: &str) -> Result<(), String> {
        match (stored, ty) {
            (DataType::Dictionary(_, values), _) => self.check(values, ty, path),
            (DataType::Struct(stored), Type::Row(fields)) => self.find(stored, fields.as_slice(), Some(path)).map(drop),
            (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _), Type::Array(own)) => {
                self.check(item.data_type(), own[0].ty, &format!("{path}[]"))
            }
            (DataType::Map(entries, _), Type::Map(fields) | Type::Multiset(fields))
                if let [key, value] = inner(entries.data_type()) =>
            {
                self.check(key.data_type(), fields[0].ty, &format!("{path}.key"))?;
                self.check(value.data_type(), fields[1].ty, &format!("{path}.value"))
            }
            _ => match layout::sql_type(stored) {
                Some(found) if self.widens(found, ty) => Ok(()),
                Some(found) => Err(format!("column '{path}' is declared as {ty}, but the file holds {found}")),
                None => Err(format!(
                    "column '{path}' has the type {stored}, which sqlc can't read; select the other columns by name"
                )),
            },
        }
    }

    /// For an array whose field was [found](Self::find).
    pub fn convert(&self, array: &ArrayRef, ty: Type) -> Result<Converted> {
        match (ty.fields(), array.data_type()) {
            (None, _) => Ok(self.convert_scalars(array, ty)),
            (_, DataType::Null) => Ok((new_null_array(&layout::arrow_type(ty), array.len()), None)),
            (_, DataType::Dictionary(..)) => {
                let coded = array.as_any_dictionary();
                self.convert(&take(coded.values(), coded.keys(), None)?, ty)
            }
            (Some(fields), DataType::Struct(_)) => self.convert_rows(array, ty, fields),
            (Some(fields), _) => self.convert_collections(array, ty, fields),
        }
    }

    fn convert_scalars(&self, array: &ArrayRef, ty: Type) -> Converted {
        let mut error = match self.adapt(array, ty) {
            Ok(array) => return (array, None),
            Err(error) => error,
        };
        // Kernels fail as a whole, so bisect for the row.
        let (mut good, mut bad) = (new_null_array(&layout::arrow_type(ty), 0), array.len());
        while good.len() + 1 < bad {
            let middle = good.len().midpoint(bad);
            match self.adapt(&array.slice(0, middle), ty) {
                Ok(array) => good = array,
                Err(earlier) => (bad, error) = (middle, earlier),
            }
        }
        (good, Some(Problem::new(error.message())))
    }

    fn convert_rows(&self, array: &ArrayRef, ty: Type, fields: Fields) -> Result<Converted> {
        // What lies under a NULL may be anything.
        let hidden = array.nulls().map(|nulls| BooleanArray::new(!nulls.inner(), None));
        let (rows, places) = (array.as_struct(), places(array.as_struct().fields()));
        let stored = |field: &Column| Some(rows.column((*places.get(&*field.name)?)?));
        let part = |field: &Column| match (stored(field), &hidden) {
            (Some(own), Some(hidden)) if !own.data_type().is_null() => self.convert(&nullif(own, hidden)?, field.ty),
            (Some(own), _) => self.convert(own, field.ty),
            (None, _) => Ok((new_null_array(&layout::arrow_type(field.ty), array.len()), None)),
        };
        let outline = Outline { starts: (0..=array.len()).collect(), nulls: array.nulls().cloned(), problem: None };
        join(ty, fields, outline, fields.iter().map(part).collect::<Result<_>>()?)
    }

    fn convert_collections(&self, array: &ArrayRef, ty: Type, fields: Fields) -> Result<Converted> {
        let (stored, inner) = nested::parts(array);
        let (first, count) = (stored[0], stored[array.len()] - stored[0]);
        let lengths = || stored.windows(2).enumerate().map(|(row, ends)| (array.is_valid(row), ends[1] - ends[0]));
        let mut starts = vec![0];
        lengths().for_each(|(is_valid, length)| starts.push(starts[starts.len() - 1] + usize::from(is_valid) * length));
        // Some writers leave elements under a NULL.
        let shown = (starts[array.len()] < count).then(|| {
            let flags = lengths().flat_map(|(is_valid, length)| std::iter::repeat_n(is_valid, length));
            BooleanArray::new(flags.collect(), None)
        });
        let parts = inner.iter().zip(fields.iter()).map(|(own, field)| match (own.slice(first, count), &shown) {
            (own, Some(shown)) => self.convert(&filter(&own, shown)?, field.ty),
            (own, None) => self.convert(&own, field.ty),
        });
        let parts = parts.collect::<Result<_>>()?;
        join(ty, fields, Outline { starts, nulls: array.nulls().cloned(), problem: None }, parts)
    }
}
