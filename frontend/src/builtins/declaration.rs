//! What a built-in declares.

use sqlc_ir::Val;
use sqlc_runtime::abi::Kernel;
use sqlc_runtime::function::Properties;
use sqlc_runtime::{Result, Type};

use super::takes::Takes;
use crate::Expr;
use crate::lower::Call;

/// The built-ins of one section of the reference.
pub struct Family {
    /// The section's title.
    pub title: &'static str,
    /// Its built-ins.
    pub builtins: &'static [Builtin],
}

/// A built-in function or operator. One whose name starts with `$` is for sqlc's own use.
pub struct Builtin {
    /// Its name, in upper case.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// What it does, in a line.
    pub about: &'static str,
    /// An expression that uses it, and its value as text.
    pub example: (&'static str, &'static str),
    /// Its overloads. The first that takes the arguments is chosen.
    pub forms: &'static [Form],
    /// Whether it is also written without parentheses.
    pub bare: bool,
}

impl Builtin {
    pub(super) const fn new(
        name: &'static str,
        about: &'static str,
        example: (&'static str, &'static str),
        forms: &'static [Form],
    ) -> Self {
        Self { name, aliases: &[], about, example, forms, bare: false }
    }

    /// One that no family lists. Only rewrites call it.
    pub(super) const fn unlisted(name: &'static str, forms: &'static [Form]) -> Self {
        Self::new(name, "", ("", ""), forms)
    }

    pub(super) const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// It is also written without parentheses.
    pub(super) const fn bare(self) -> Self {
        Self { bare: true, ..self }
    }

    /// Its name and its aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

/// One overload of a [`Builtin`].
pub struct Form {
    pub(super) takes: &'static [Takes],
    /// Whether the last parameter repeats.
    pub(super) variadic: bool,
    /// Whether the arguments are converted to their common type.
    pub(super) unified: bool,
    /// Converts the arguments further, or refuses them.
    pub(super) arrange: Option<Arrange>,
    pub(super) gives: Gives,
    pub(crate) nulls: Nulls,
    pub(crate) body: Body,
    pub(crate) properties: Properties,
    pub(crate) notation: Notation,
}

type Arrange = fn(Vec<Expr>) -> Result<Vec<Expr>>;

/// A result's type.
#[derive(Clone, Copy)]
pub(super) enum Gives {
    Fixed(Type),
    /// That of the argument at this position.
    Like(usize),
    /// Worked out from the arguments, which it may refuse.
    Derived(fn(&[Expr]) -> Result<Type>),
}

/// How NULL gets in and out. Whatever is declared, a body may still give NULL, as Flink's do.
#[derive(Clone, Copy)]
pub(crate) struct Nulls {
    /// Whether a NULL argument makes the result NULL, without a failure.
    pub strict: bool,
    /// Whether Flink's type for the result admits NULL whatever the arguments are.
    pub nullable: bool,
    /// Whether that type admits NULL when an argument's does.
    pub inherited: bool,
    /// Whether the result is NULL where the first argument is, whatever the others are.
    pub follows_first: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Body {
    /// One call of a kernel that takes the arguments as they are; see [`Call::kernel`].
    Kernel(&'static Kernel),
    /// Instructions.
    Lowered(fn(&mut Call<'_, '_>) -> Val),
    /// Another expression, which stands in the call's place.
    Rewritten(fn(Vec<Expr>) -> Result<Expr>),
}

/// How a call is spelled in plans and messages.
#[derive(Clone, Copy)]
pub enum Notation {
    /// `NAME(a, b)`.
    Call,
    /// `NAME[a, b]`, with these brackets.
    Listed(char, char),
    /// `a[b]`.
    Subscript,
    /// `a NAME b`, with its [`precedence`].
    Infix(u8),
    /// A text, with its [`precedence`], in which `{0}` is the first argument, and `[0]` the keyword that it holds.
    Template(u8, &'static str),
}

/// How tightly operators bind.
pub mod precedence {
    /// `OR`.
    pub const OR: u8 = 1;
    /// `AND`.
    pub const AND: u8 = 2;
    /// `NOT`.
    pub const NOT: u8 = 3;
    /// `=`, `IS`, `LIKE` and their kin.
    pub const COMPARISON: u8 = 4;
    /// `+`, `-` and `||`.
    pub const SUM: u8 = 5;
    /// `*` and `/`.
    pub const PRODUCT: u8 = 6;
    /// A sign.
    pub const SIGN: u8 = 7;
    /// A call.
    pub const TIGHTEST: u8 = 8;
}

impl Form {
    const fn new(takes: &'static [Takes], gives: Gives, body: Body) -> Self {
        let (nulls, properties) =
            (Nulls { strict: true, nullable: false, inherited: true, follows_first: false }, Properties::PURE);
        Self {
            takes,
            variadic: false,
            unified: false,
            arrange: None,
            gives,
            nulls,
            body,
            properties,
            notation: Notation::Call,
        }
    }

    pub(super) const fn kernel(takes: &'static [Takes], gives: Gives, kernel: &'static Kernel) -> Self {
        Self::new(takes, gives, Body::Kernel(kernel))
    }

    pub(super) const fn lowered(takes: &'static [Takes], gives: Gives, lower: fn(&mut Call<'_, '_>) -> Val) -> Self {
        Self::new(takes, gives, Body::Lowered(lower))
    }

    pub(super) const fn rewritten(takes: &'static [Takes], rewrite: fn(Vec<Expr>) -> Result<Expr>) -> Self {
        Self::new(takes, Gives::Fixed(Type::Null), Body::Rewritten(rewrite))
    }

    /// The last parameter takes one or more arguments.
    pub(super) const fn variadic(self) -> Self {
        Self { variadic: true, ..self }
    }

    /// The arguments are converted to their common type.
    pub(super) const fn unified(self) -> Self {
        Self { unified: true, ..self }
    }

    /// The result's type admits NULL whatever the arguments are.
    pub(super) const fn nullable(self) -> Self {
        Self { nulls: Nulls { nullable: true, ..self.nulls }, ..self }
    }

    /// The body sees NULL arguments, and the result's type is NOT NULL unless it is [`Form::nullable`].
    pub(super) const fn sees_nulls(self) -> Self {
        Self { nulls: Nulls { strict: false, inherited: false, ..self.nulls }, ..self }
    }

    /// The body sees NULL arguments, and the result's type admits NULL when an argument's does.
    pub(super) const fn skips_nulls(self) -> Self {
        Self { nulls: Nulls { strict: false, ..self.nulls }, ..self }
    }

    /// The body sees NULL in all arguments but the first.
    pub(super) const fn like_first_for_nulls(self) -> Self {
        Self { nulls: Nulls { follows_first: true, strict: false, inherited: false, ..self.nulls }, ..self }
    }

    pub(super) const fn arranged(self, arrange: Arrange) -> Self {
        Self { arrange: Some(arrange), ..self }
    }

    pub(super) const fn listed(self, open: char, close: char) -> Self {
        Self { notation: Notation::Listed(open, close), ..self }
    }

    pub(super) const fn subscripted(self) -> Self {
        Self { notation: Notation::Subscript, ..self }
    }

    /// For a function that isn't [`Properties::PURE`].
    pub(super) const fn properties(self, properties: Properties) -> Self {
        Self { properties, ..self }
    }

    pub(super) const fn infix(self, precedence: u8) -> Self {
        Self { notation: Notation::Infix(precedence), ..self }
    }

    pub(super) const fn spelled(self, precedence: u8, template: &'static str) -> Self {
        Self { notation: Notation::Template(precedence, template), ..self }
    }
}
