//! The columns that an expression can name.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use sqlc_runtime::{Column, Error, Result, Type, did_you_mean};
use sqlparser::ast::{self, Ident};

use super::Binder;
use super::distinct::Distinct;
use super::time_windows::GroupWindow;
use crate::plan::JoinKind;
use crate::syntax::position_of;
use crate::{Expr, ExprKind};

/// The columns of a `FROM` clause, and what else the clause that is being bound can use.
#[derive(Clone, Default)]
pub(super) struct Scope {
    from: Rc<Tables>,
    /// The items of the select list by their names, which hide those of columns in `ORDER BY`.
    pub aliases: Rc<FxHashMap<String, Vec<Expr>>>,
    pub windows: Rc<[ast::NamedWindowDefinition]>,
    pub group_window: Option<Rc<GroupWindow>>,
    /// Whether an aggregate here always has a row.
    pub has_keys: bool,
}

#[derive(Clone, Default)]
struct Tables {
    columns: Vec<Column>,
    /// Each table's alias, or else its full name, and its columns.
    tables: Vec<(Vec<String>, Range<usize>)>,
    /// What `*` stands for. Each is one column, or the columns that `USING` has made one.
    visible: Vec<Vec<usize>>,
    /// For each name, its places among the visible ones, and among the columns.
    places: FxHashMap<String, [Vec<usize>; 2]>,
}

/// The scope around a subquery, and what the subquery has used of it and of those further out.
pub(super) struct Enclosing {
    pub scope: Scope,
    pub captured: Distinct,
}

impl Enclosing {
    /// What an expression of this scope is within the subquery.
    pub fn capture(&mut self, expr: Expr) -> Expr {
        let (ty, nullable) = (expr.ty, expr.nullable);
        Expr::new(ExprKind::Outer(self.captured.place(expr)), Vec::new(), ty, nullable)
    }
}

impl Scope {
    pub fn new(table: Vec<String>, columns: &[Column]) -> Self {
        let (tables, visible) =
            (vec![(table, 0..columns.len())], (0..columns.len()).map(|index| vec![index]).collect());
        Self::of(columns.to_vec(), tables, visible)
    }

    fn of(columns: Vec<Column>, tables: Vec<(Vec<String>, Range<usize>)>, visible: Vec<Vec<usize>>) -> Self {
        let mut places = FxHashMap::<_, [Vec<usize>; 2]>::default();
        columns.iter().enumerate().for_each(|(at, column)| places.entry(column.name.clone()).or_default()[1].push(at));
        for (at, merged) in visible.iter().enumerate() {
            places.get_mut(&columns[merged[0]].name).expect("every column is listed")[0].push(at);
        }
        Self { from: Rc::new(Tables { columns, tables, visible, places }), ..Self::default() }
    }

    pub fn width(&self) -> usize {
        self.from.columns.len()
    }

    /// The scope of a join. The columns with the `shared` names become one, and come first.
    pub fn joined(&self, kind: JoinKind, right: &Self, shared: &[Ident]) -> Result<Self> {
        let (left, right, shift) = (&*self.from, &*right.from, self.width());
        if let Some((name, _)) =
            right.tables.iter().find(|(name, _)| !name.is_empty() && left.tables.iter().any(|(own, _)| own == name))
        {
            return Err(Error::sql(format!(
                "the table '{}' is named twice in FROM; give it an alias",
                name[name.len() - 1]
            )));
        }
        let columns = kind.columns([&left.columns, &right.columns]);
        let moved = right.tables.iter().map(|(name, own)| (name.clone(), own.start + shift..own.end + shift));
        let mut sides = [
            left.visible.clone(),
            right.visible.iter().map(|merged| merged.iter().map(|at| at + shift).collect()).collect(),
        ];
        let merge = |name: &Ident| {
            let mut both = [(0, left), (1, right)].map(|(side, own)| {
                let at = own.places.get(&name.value).and_then(|[visible, _]| visible.first());
                at.map(|&at| std::mem::take(&mut sides[side][at])).unwrap_or_default()
            });
            let is_uniform = both.iter().flatten().all(|&at| columns[at].ty == columns[both[0][0]].ty);
            match kind {
                JoinKind::Inner | JoinKind::Left if is_uniform => std::mem::take(&mut both[0]),
                _ => both.concat(),
            }
        };
        let merged: Vec<_> = shared.iter().map(merge).collect();
        let visible = merged.into_iter().chain(sides.into_iter().flatten().filter(|own| !own.is_empty())).collect();
        Ok(Self::of(columns, left.tables.iter().cloned().chain(moved).collect(), visible))
    }

    /// The same scope, in which these columns may be NULL.
    pub fn with_nullable(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let mut from = Tables::clone(&self.from);
        columns.into_iter().for_each(|index| from.columns[index].nullable = true);
        Self { from: Rc::new(from), ..self.clone() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.from.places.contains_key(name)
    }

    /// The names that `*` gives.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.from.visible.iter().map(|merged| &*self.from.columns[merged[0]].name)
    }

    /// The column of a name that may be qualified, unless that isn't a matter of this scope.
    pub fn find(&self, parts: &[Ident]) -> Result<Option<Expr>> {
        let (name, qualifier) = parts.split_last().expect("a name has a part");
        let [visible, all] = self.from.places.get(&name.value).map_or([&[][..]; 2], |places| [&places[0], &places[1]]);
        let found: Vec<_> = match qualifier {
            [] if let Some(aliased) = self.aliases.get(&name.value) => aliased.clone(),
            [] => visible.iter().map(|&at| self.merged(&self.from.visible[at])).collect::<Result<_>>()?,
            _ => match self.table(qualifier) {
                Some(own) if !all.iter().any(|at| own.contains(at)) => return Err(self.no_column(name)),
                own => {
                    all.iter().filter(|at| own.is_some_and(|own| own.contains(at))).map(|&at| self.column(at)).collect()
                }
            },
        };
        if found.len() > 1 {
            let message = format!("there is more than one column '{}'; put its table's name before it", name.value);
            return Err(Error::sql(message).at(position_of(name)));
        }
        Ok(found.into_iter().next())
    }

    /// The one column that is a row with a field of this name, which may follow a table's, and the names from there.
    pub fn row_with_field<'p>(&self, parts: &'p [Ident]) -> Option<(Expr, &'p [Ident])> {
        let (columns, names) = self
            .table(&parts[..1])
            .filter(|_| parts.len() > 1)
            .map_or((0..self.width(), parts), |own| (own.clone(), &parts[1..]));
        let has_field = |&at: &usize| matches!(self.from.columns[at].ty, Type::Row(fields) if fields.iter().any(|field| field.name == names[0].value));
        if let [only] = columns.filter(has_field).collect::<Vec<_>>()[..] {
            Some((self.column(only), names))
        } else {
            None
        }
    }

    /// The error for a name that no scope has.
    pub fn missing(&self, parts: &[Ident]) -> Error {
        let (name, qualifier) = parts.split_last().expect("a name has a part");
        if qualifier.is_empty() { self.no_column(name) } else { self.no_table(qualifier) }
    }

    /// What `*` stands for.
    pub fn all(&self, qualifier: &[Ident]) -> Result<Vec<(String, Expr)>> {
        let name = |at: usize| self.from.columns[at].name.clone();
        if qualifier.is_empty() {
            return self.from.visible.iter().map(|merged| Ok((name(merged[0]), self.merged(merged)?))).collect();
        }
        Ok(self
            .table(qualifier)
            .ok_or_else(|| self.no_table(qualifier))?
            .clone()
            .map(|at| (name(at), self.column(at)))
            .collect())
    }

    fn column(&self, index: usize) -> Expr {
        Expr::column(index, &self.from.columns[index])
    }

    fn merged(&self, columns: &[usize]) -> Result<Expr> {
        match columns {
            &[only] => Ok(self.column(only)),
            all => Expr::coalesce(all.iter().map(|&at| self.column(at)).collect()),
        }
    }

    fn table(&self, qualifier: &[Ident]) -> Option<&Range<usize>> {
        let written: Vec<_> = qualifier.iter().map(|part| part.value.clone()).collect();
        self.from.tables.iter().find(|(name, _)| name.ends_with(&written)).map(|(_, columns)| columns)
    }

    fn no_column(&self, name: &Ident) -> Error {
        Error::sql(format!("there is no column '{}'{}", name.value, did_you_mean(&name.value, self.names())))
            .at(position_of(name))
    }

    fn no_table(&self, qualifier: &[Ident]) -> Error {
        let (written, names): (Vec<_>, Vec<_>) = (
            qualifier.iter().map(|part| &*part.value).collect(),
            self.from.tables.iter().filter_map(|(name, _)| name.last()).collect(),
        );
        let hint = match names[..] {
            [name] => format!("; the table here is named '{name}'"),
            _ => did_you_mean(&written.join("."), names),
        };
        Error::sql(format!("there is no table '{}' in FROM{hint}", written.join("."))).at(position_of(&qualifier[0]))
    }
}

impl Binder<'_> {
    /// The column of this scope, or else of the nearest around it that has the name.
    pub(super) fn column(&mut self, parts: &[Ident], scope: &Scope) -> Result<Expr> {
        if let Some(own) = scope.find(parts)? {
            return Ok(own);
        }
        for level in (0..self.enclosing.len()).rev() {
            if let Some(outer) = self.enclosing[level].scope.find(parts)? {
                return Ok(self.enclosing[level..].iter_mut().fold(outer, |expr, enclosing| enclosing.capture(expr)));
            }
        }
        Err(scope.missing(parts))
    }
}
