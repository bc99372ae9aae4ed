//! The [`Kernel`](crate::abi::Kernel)s behind operators, casts and built-in functions, by family.

pub mod bag;
pub mod cast;
pub mod collections;
pub mod cpu;
pub mod decimal;
pub mod encodings;
pub mod hash_code;
pub mod json;
pub mod kept;
pub mod math;
pub mod membership;
pub mod patterns;
pub mod primitive;
pub mod print;
pub mod strings;
pub mod temporal;
