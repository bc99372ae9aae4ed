//! Flink's Java functions: translated to routines where that can be done, and otherwise hosted on a JVM.
//!
//! `signature` reads what a class takes and gives, and `placement` decides how its calls run. Both ways give the same
//! answers. Only `hosted` starts a JVM within the process, and only for a call that needs one.

mod archive;
mod class;
mod crossing;
#[cfg(any(feature = "jvm", test))]
mod embedded;
mod function;
mod hosted;
mod inspect;
mod jdk;
mod language;
mod machine;
mod placement;
mod program;
mod reference;
mod signature;
mod translate;
mod wtf8;

pub use inspect::{Inspected, Outlook};
pub use jdk::declared_methods;
pub use language::Java;
pub use program::Compile;
pub use reference::{mend_flink, reference_command};
