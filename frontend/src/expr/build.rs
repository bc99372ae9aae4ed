//! Constructors that check types and add the conversions that they need.

use sqlc_runtime::{Error, Result, Type, Value};

use super::{CastMode, Expr, ExprKind};
use crate::builtins;
use crate::typing::{common_type, is_castable};

impl Expr {
    /// NULL.
    pub fn null(ty: Type) -> Self {
        Self::literal(Value::Null, ty)
    }

    /// A call of the built-in or operator with this name.
    pub fn call(name: &str, args: impl Into<Vec<Self>>) -> Result<Self> {
        builtins::find(name).ok_or_else(|| Error::unsupported(name))?.call(args.into())
    }

    /// The value as a `ty`, which `CAST` must be able to make of it. A `?` takes its type from this.
    pub fn coerced(self, ty: Type) -> Self {
        match self.kind {
            ExprKind::Parameter(_) if self.ty == Type::Null && ty.length().is_some() => {
                self.retyped(if ty.is_text() { Type::STRING } else { Type::BYTES }).converted(ty, CastMode::Implicit)
            }
            _ => self.converted(ty, CastMode::Implicit),
        }
    }

    /// `CAST` or `TRY_CAST`.
    pub(crate) fn cast(self, ty: Type, mode: CastMode) -> Result<Self> {
        if !is_castable(self.ty, ty) {
            return Err(Error::sql(format!("{} can't be cast to {ty}", self.ty)));
        }
        Ok(self.converted(ty, mode))
    }

    fn converted(self, ty: Type, mode: CastMode) -> Self {
        match (&self.kind, ty) {
            _ if self.ty == ty => self,
            (ExprKind::Parameter(_), _) if self.ty == Type::Null => self.retyped(ty),
            (ExprKind::Literal(Value::Null), _) => Self::null(ty),
            // Flink reads a literal's digits exactly, but divides those of any other short decimal.
            (ExprKind::Literal(number @ Value::Decimal(_)), Type::Double) => {
                Self::literal(number.to_string().parse::<f64>().ok(), ty)
            }
            _ => {
                let nullable = self.nullable || mode == CastMode::Try;
                Self::new(ExprKind::Cast(mode), vec![self], ty, nullable)
            }
        }
    }

    fn retyped(&self, ty: Type) -> Self {
        Self::new(self.kind.clone(), Vec::new(), ty, true)
    }

    /// The type that all convert to. `what` names them for the error.
    pub(crate) fn common_type<'a>(exprs: impl IntoIterator<Item = &'a Self>, what: &str) -> Result<Type> {
        exprs.into_iter().try_fold(Type::Null, |all, expr| {
            let clash = || Error::sql(format!("{what} mix {all} and {}, which have no common type", expr.ty));
            common_type(all, expr.ty).ok_or_else(clash)
        })
    }

    /// The expression as a condition. `what` names it for the error.
    pub(crate) fn into_condition(self, what: &str) -> Result<Self> {
        match self.ty {
            Type::Boolean | Type::Null => Ok(self.coerced(Type::Boolean)),
            other => Err(Error::sql(format!("{what} needs a condition, but {self} is {other}"))),
        }
    }

    /// `AND` of at least one condition.
    pub fn all(terms: Vec<Self>) -> Self {
        Self::connective(ExprKind::And, terms)
    }

    /// `OR` of at least one condition.
    pub fn any(terms: Vec<Self>) -> Self {
        Self::connective(ExprKind::Or, terms)
    }

    fn connective(kind: ExprKind, terms: Vec<Self>) -> Self {
        let is_same = |term: &Self| std::mem::discriminant(&term.kind) == std::mem::discriminant(&kind);
        let parts =
            terms.iter().flat_map(|term| if is_same(term) { &term.args[..] } else { std::slice::from_ref(term) });
        match <[Self; 1]>::try_from(parts.cloned().collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(terms) => {
                let nullable = terms.iter().any(|term| term.nullable);
                Self::new(kind, terms, Type::Boolean, nullable)
            }
        }
    }

    /// `CASE`, from conditions with their results.
    pub fn case(arms: Vec<(Self, Self)>, otherwise: Self) -> Result<Self> {
        let results = || arms.iter().map(|(_, result)| result).chain([&otherwise]);
        let (ty, nullable) = (Self::common_type(results(), "the results")?, results().any(|result| result.nullable));
        let arms = arms.into_iter().flat_map(|(condition, result)| [condition, result.coerced(ty)]);
        Ok(Self::new(ExprKind::Case, arms.chain([otherwise.coerced(ty)]).collect(), ty, nullable))
    }

    /// `COALESCE`.
    pub(crate) fn coalesce(args: Vec<Self>) -> Result<Self> {
        let (ty, nullable) = (Self::common_type(&args, "the arguments")?, args.iter().all(|arg| arg.nullable));
        Ok(Self::new(ExprKind::Coalesce, args.into_iter().map(|arg| arg.coerced(ty)).collect(), ty, nullable))
    }

    /// What `body` makes of this value, which it may use many times, while it is evaluated once. `body` must not
    /// use it inside another such call.
    pub(crate) fn once(self, body: impl FnOnce(Self) -> Result<Self>) -> Result<Self> {
        if matches!(self.kind, ExprKind::Column { .. } | ExprKind::Literal(_) | ExprKind::Parameter(_)) {
            return body(self);
        }
        let body = body(Self::new(ExprKind::Local(self.clone()), Vec::new(), self.ty, self.nullable))?;
        let (ty, nullable) = (body.ty, body.nullable);
        Ok(Self::new(ExprKind::Let, vec![self, body], ty, nullable))
    }
}
