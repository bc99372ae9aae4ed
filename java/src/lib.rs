//! Flink's Java functions: translated to routines where that can be done, and otherwise hosted on a JVM.
//!
//! In come JARs, a class's name and the types of a call. Out goes its body: routine IR, a batch function or a lookup.
//!
//! `archive` reads the JARs, `signature` finds what a class takes and gives, and `placement` decides how its calls run.
//! A `program` has `translate` run the bytecode of a `class`, with the declarations of `jdk`, into code whose objects
//! live in a `machine`. What that declines is `hosted`.
//!
//! Invariants:
//! - Both ways give the same answers.
//! - Only `hosted` starts a JVM within the process, and only for a call that needs one.
//! - A class file is untrusted: a malformed one is refused, and translated code touches only its own objects.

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
