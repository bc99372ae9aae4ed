//! `ARRAY`, `MAP`, `MULTISET` and `ROW`.
//!
//! Between pipelines such a column is Arrow's List, Map or Struct. Within one, a value is [packed](Items) into a string
//! of bytes, so that all that moves strings moves it too. A column's value is packed only if it is needed whole: an
//! element or a field of it is read in place, through a `View`.

mod arrow;
mod fields;
mod nulls;
mod order;
mod packed;
mod view;

pub(crate) use arrow::{accepts, arrow_type, bytes_in_use, conform, sql_type, unpack};
pub use arrow::{assemble, parts};
pub use fields::Fields;
pub(crate) use nulls::forbidden_null;
pub(crate) use order::canonical;
pub use order::order;
pub use packed::{Item, Packer, pack_value, width_of};
pub(crate) use packed::{Items, unpack_value};
pub(crate) use view::{View, pack_column};
