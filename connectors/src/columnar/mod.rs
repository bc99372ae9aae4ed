//! The `parquet` and `arrow` formats, whose files carry a schema of their own.

mod adapt;
pub(crate) mod arrow;
mod depth;
mod flat;
mod guard;
mod int96;
mod nested;
mod pages;
pub(crate) mod parquet;
mod statistics;
mod tree;
pub(crate) mod write;

use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{Field, Schema, SchemaRef};
use sqlc_runtime::connector::Morsel;
use sqlc_runtime::{Column, Error, Result, Type, layout};

use self::adapt::Adapter;
use crate::format::{batch, until_error};
use crate::nested::{Converted, Problem, first_null};

/// The columns of a file that has no declaration. One that sqlc can't read is listed as a STRING, so that only a
/// query that needs it fails, and `SELECT *` never leaves it out silently.
pub(crate) fn columns_of(schema: &Schema) -> Result<Vec<Column>> {
    let (mut columns, mut names) = (Vec::new(), rustc_hash::FxHashSet::default());
    for field in schema.fields() {
        if !names.insert(field.name()) {
            return Err(Error::data(format!("two columns are named '{}'", field.name())));
        }
        let ty = layout::sql_type(field.data_type()).unwrap_or(Type::STRING);
        columns.push(Column::new(field.name(), ty, field.is_nullable() || ty == Type::Null));
    }
    Ok(columns)
}

/// For a batch whose columns are known by their positions.
fn schema_of(arrays: &[ArrayRef]) -> SchemaRef {
    let field = |array: &ArrayRef| Field::new("", array.data_type().clone(), true);
    Schema::new(arrays.iter().map(field).collect::<Vec<_>>()).into()
}

/// The requested columns, matched by name with those of one file.
struct Binding {
    columns: Vec<Column>,
    schema: SchemaRef,
    /// For each column, its index in the file.
    sources: Vec<Option<usize>>,
    /// The file's columns to decode, ascending.
    projection: Vec<usize>,
    adapter: Adapter,
}

impl Binding {
    fn new(file: &Schema, columns: Vec<Column>, adapter: Adapter) -> Result<Self> {
        let sources = adapter.find(file.fields(), &columns, None).map_err(Error::data)?;
        let mut projection: Vec<_> = sources.iter().flatten().copied().collect();
        projection.sort_unstable();
        Ok(Self { schema: layout::schema(&columns), columns, sources, projection, adapter })
    }

    /// Converts the batches that `decode` gives, which hold the columns of `projection`. A row's number follows
    /// `place` in messages, and counts on from `rows_before`.
    fn morsel(
        self: std::sync::Arc<Self>,
        place: String,
        mut rows_before: usize,
        mut decode: impl FnMut() -> Result<Option<RecordBatch>> + Send + 'static,
    ) -> Morsel {
        let mut pending = None;
        until_error(move || {
            pending.take().map_or(Ok(()), Err)?;
            let Some(decoded) = decode()? else { return Ok(None) };
            let mut rows = decoded.num_rows();
            let mut arrays = Vec::with_capacity(self.columns.len());
            for (column, source) in self.columns.iter().zip(&self.sources) {
                let array = match source.and_then(|source| self.projection.binary_search(&source).ok()) {
                    Some(index) => decoded.column(index).slice(0, rows),
                    None => new_null_array(&layout::arrow_type(column.ty), rows),
                };
                let (array, problem) = self.convert(&array, column)?;
                if let Some(problem) = problem {
                    rows = array.len();
                    let row = rows_before + rows + 1;
                    pending = Some(Error::data(format!("{place} {row}: {}", problem.in_column(column))));
                }
                arrays.push(array);
            }
            rows_before += rows;
            batch(&self.schema, arrays.iter().map(|array| array.slice(0, rows)).collect(), rows).map(Some)
        })
    }

    fn convert(&self, array: &ArrayRef, column: &Column) -> Result<Converted> {
        let (array, problem) = self.adapter.convert(array, column.ty)?;
        Ok(match if column.nullable { None } else { first_null(&array, None) } {
            Some(row) => (array.slice(0, row), Some(Problem::new("the value is NULL, but the column is NOT NULL"))),
            None => (array, problem),
        })
    }
}
