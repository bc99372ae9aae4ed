//! What a nested type is made of.

use std::collections::HashSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex};

use crate::{Column, Error, Result, Type, lock};

/// The one field of a `RAW` type. No field of Java's can have this name.
const SERIALIZED: &str = "serialized object";

/// The fields of a `ROW`, the element of an `ARRAY`, the key and the value of a `MAP`, or the element and the count of
/// a `MULTISET`. Equal ones are stored once, for the life of the process, which keeps a [`Type`] small and `Copy`.
#[derive(Clone, Copy)]
pub struct Fields(&'static Stored);

#[derive(PartialEq, Eq, Hash)]
struct Stored {
    columns: Vec<Column>,
    class: Option<String>,
    depth: usize,
    size: usize,
}

impl Fields {
    /// How deep types may nest.
    pub const MAX_DEPTH: usize = 32;
    /// How many fields a type may have, at all its levels together.
    pub const MAX_SIZE: usize = 100_000;

    fn new(columns: Vec<Column>, class: Option<String>) -> Self {
        static ALL: LazyLock<Mutex<HashSet<&'static Stored>>> = LazyLock::new(Mutex::default);
        let inner = || columns.iter().filter_map(|column| column.ty.fields());
        let depth = 1 + inner().map(|fields| fields.0.depth).max().unwrap_or(0);
        let size = inner().fold(columns.len(), |size, fields| size.saturating_add(fields.0.size));
        let (wanted, mut all) = (Stored { columns, class, depth, size }, lock(&ALL));
        let stored = all.get(&wanted).copied().unwrap_or_else(|| Box::leak(Box::new(wanted)));
        all.insert(stored);
        Self(stored)
    }

    /// The Java class, if they are those of a structured type.
    pub fn class(self) -> Option<&'static str> {
        self.0.class.as_deref()
    }

    /// The fields, for as long as you like.
    pub fn as_slice(self) -> &'static [Column] {
        &self.0.columns
    }

    /// Fails if they pass a limit.
    pub fn check(self) -> Result<()> {
        match self.0 {
            stored if stored.depth > Self::MAX_DEPTH => {
                Err(Error::sql(format!("a type nests deeper than the limit of {} levels", Self::MAX_DEPTH)))
            }
            stored if stored.size > Self::MAX_SIZE => {
                Err(Error::sql(format!("a type has more fields than the limit of {}", Self::MAX_SIZE)))
            }
            _ => Ok(()),
        }
    }
}

impl Deref for Fields {
    type Target = [Column];

    fn deref(&self) -> &[Column] {
        self.as_slice()
    }
}

impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Fields {}

impl Hash for Fields {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

impl Type {
    /// `ARRAY<element>`, whose elements may be NULL if `nullable` says so.
    pub fn array(element: Self, nullable: bool) -> Self {
        Self::Array(Fields::new(vec![Column::new("element", element, nullable)], None))
    }

    /// `MAP<key, value>`. Each comes with whether it may be NULL.
    pub fn map(key: (Self, bool), value: (Self, bool)) -> Self {
        Self::Map(Fields::new(vec![Column::new("key", key.0, key.1), Column::new("value", value.0, value.1)], None))
    }

    /// `MULTISET<element>`.
    pub fn multiset(element: Self, nullable: bool) -> Self {
        Self::Multiset(Fields::new(
            vec![Column::new("key", element, nullable), Column::new("value", Self::Int, false)],
            None,
        ))
    }

    /// `ROW<fields>`.
    pub fn row(fields: Vec<Column>) -> Self {
        Self::Row(Fields::new(fields, None))
    }

    /// The structured type of a Java class, which is a `ROW` that shows its fields' names.
    pub fn structured(class: &str, fields: Vec<Column>) -> Self {
        Self::Row(Fields::new(fields, Some(class.to_owned())))
    }

    /// Flink's `RAW` type of a Java class, which is a structured type that holds an object's serialized bytes.
    pub fn raw(class: &str) -> Self {
        Self::structured(class, vec![Column::new(SERIALIZED, Self::BYTES, true)])
    }

    /// The class of a [`RAW`](Self::raw) type.
    pub(crate) fn raw_class(self) -> Option<&'static str> {
        self.fields().filter(|fields| fields.first().is_some_and(|field| field.name == SERIALIZED))?.class()
    }

    /// Whether it is a [`RAW`](Self::raw) type.
    pub fn is_raw(self) -> bool {
        self.raw_class().is_some()
    }

    /// What it is made of, if it is nested.
    pub fn fields(self) -> Option<Fields> {
        match self {
            Self::Array(fields) | Self::Map(fields) | Self::Multiset(fields) | Self::Row(fields) => Some(fields),
            _ => None,
        }
    }

    /// An `ARRAY`, a `MAP`, a `MULTISET` or a `ROW`.
    pub fn is_nested(self) -> bool {
        self.fields().is_some()
    }

    /// A `MAP` or a `MULTISET`.
    pub fn has_keys(self) -> bool {
        matches!(self, Self::Map(_) | Self::Multiset(_))
    }

    /// The same kind of nested type, with other fields.
    pub fn with_fields(self, columns: Vec<Column>) -> Self {
        match self {
            Self::Array(_) => Self::Array(Fields::new(columns, None)),
            Self::Map(_) => Self::Map(Fields::new(columns, None)),
            Self::Multiset(_) => Self::Multiset(Fields::new(columns, None)),
            Self::Row(own) => Self::Row(Fields::new(columns, own.0.class.clone())),
            scalar => scalar,
        }
    }

    /// The pairs of two nested types' fields, if the types are of one kind and size.
    pub fn paired_with(self, other: Self) -> Option<impl Iterator<Item = (&'static Column, &'static Column)>> {
        let (own, others) = (self.fields()?.as_slice(), other.fields()?.as_slice());
        (std::mem::discriminant(&self) == std::mem::discriminant(&other) && own.len() == others.len())
            .then(|| own.iter().zip(others))
    }

    /// Whether it or any type within it passes a test.
    pub fn holds(self, test: fn(Self) -> bool) -> bool {
        test(self) || self.fields().is_some_and(|fields| fields.iter().any(|field| field.ty.holds(test)))
    }

    pub(crate) fn write_nested(self, fields: Fields, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(class) = self.raw_class() {
            return write!(f, "RAW('{class}', '...')");
        }
        let (name, shown) = match (self, fields.class()) {
            (Self::Array(_), _) => ("ARRAY", 1),
            (Self::Map(_), _) => ("MAP", 2),
            (Self::Multiset(_), _) => ("MULTISET", 1),
            (_, class) => (class.unwrap_or("ROW"), fields.len()),
        };
        let star = if fields.class().is_some() { "*" } else { "" };
        write!(f, "{star}{name}<")?;
        for (index, field) in fields[..shown].iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            if matches!(self, Self::Row(_)) {
                write!(f, "`{}` ", field.name.replace('`', "``"))?;
            }
            write!(f, "{}{}", field.ty, if field.nullable { "" } else { " NOT NULL" })?;
        }
        write!(f, ">{star}")
    }
}
