//! Syntax to typed plans: looks names up, checks types, and makes every conversion explicit.

mod aggregate_call;
mod arguments;
mod asking;
mod call;
mod decorrelate;
mod distinct;
mod expr;
mod from;
mod grouping;
mod insert;
mod literal;
mod lookup;
mod nested;
mod over;
mod predicates;
mod query;
mod scope;
mod select;
mod set_operations;
mod subquery;
mod table;
mod time_windows;
mod user_functions;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use asking::policy_of;
pub(crate) use call::call_native;
use rustc_hash::{FxHashMap, FxHashSet};
use sqlc_runtime::function::BatchSite;
use sqlc_runtime::secrets::Secrets;
use sqlc_runtime::{Error, Position, Result, Type};

use crate::builtins::embed_built_columns;
use crate::catalog::{Catalog, Key};
use crate::external::Loaded;
use crate::syntax::{Insert, QuerySyntax};
use crate::{Expr, ExprKind, Plan, Settings, limits};
pub use insert::Target;
pub use select::make_names_distinct;

/// A query, or an `INSERT`, ready for the optimizer.
#[derive(Clone)]
pub struct Bound {
    /// What computes the rows.
    pub plan: Plan,
    /// The types of its `?` parameters.
    pub parameters: Vec<Type>,
    /// Where an `INSERT` writes them.
    pub target: Option<Target>,
    /// Whether it runs in streaming mode.
    pub streams: bool,
    /// Those of its tables and of the settings, which no error of a run may show.
    pub secrets: Secrets,
}

impl From<Plan> for Bound {
    fn from(plan: Plan) -> Self {
        Self { plan, parameters: Vec::new(), target: None, streams: false, secrets: Secrets::default() }
    }
}

/// Binds one statement.
pub struct Binder<'a> {
    catalog: &'a Catalog,
    settings: &'a Settings,
    /// The database of unqualified names.
    context: &'a str,
    /// The views and functions being expanded, outermost first.
    expanding: Vec<(&'static str, Key)>,
    bodies: FxHashMap<Key, Expr>,
    classes: FxHashMap<Key, Arc<dyn Loaded>>,
    /// The site of each function that is asked, by its lookup's address.
    asked: FxHashMap<usize, Arc<BatchSite>>,
    /// Those of the `FROM` that is being bound.
    surroundings: Rc<lookup::Surroundings>,
    /// The tables of the enclosing `WITH` clauses.
    common_tables: query::CommonTables,
    /// See [`limits::COMMON_TABLES_SIZE`].
    common_tables_size: usize,
    /// The scopes around the subquery being bound, innermost last.
    enclosing: Vec<scope::Enclosing>,
    /// Whether the call being bound is that of a table aggregate in a window.
    is_for_window: bool,
    spent: Spent,
    secrets: RefCell<Secrets>,
    /// Where each `?` stands.
    parameters: Vec<Option<Position>>,
}

/// How much of the [`limits`] a statement has used.
#[derive(Clone, Copy, Default)]
struct Spent {
    size: usize,
    cells: usize,
    depth: usize,
    deepest: usize,
}

impl<'a> Binder<'a> {
    /// A binder for the next statement of a session.
    pub fn new(catalog: &'a Catalog, settings: &'a Settings) -> Self {
        Self {
            catalog,
            settings,
            context: catalog.current_database(),
            expanding: Vec::new(),
            bodies: FxHashMap::default(),
            classes: FxHashMap::default(),
            asked: FxHashMap::default(),
            surroundings: Rc::default(),
            common_tables: query::CommonTables::default(),
            common_tables_size: 0,
            enclosing: Vec::new(),
            is_for_window: false,
            spent: Spent::default(),
            secrets: RefCell::new(settings.secrets.clone()),
            parameters: Vec::new(),
        }
    }

    /// Binds a query.
    pub fn bind_query(mut self, query: &QuerySyntax) -> Result<Bound> {
        let plan = self.query(&query.0).map_err(|error| error.scrubbed(&self.secrets.borrow()))?;
        self.finish(plan, None)
    }

    /// Binds an `INSERT`.
    pub fn bind_insert(mut self, insert: &Insert) -> Result<Bound> {
        let (plan, target) = self.insert(insert).map_err(|error| error.scrubbed(&self.secrets.borrow()))?;
        self.finish(plan, Some(target))
    }

    fn finish(self, plan: Plan, target: Option<Target>) -> Result<Bound> {
        let mut uses = vec![FxHashSet::default(); self.parameters.len()];
        if !uses.is_empty() {
            plan.visit_exprs(&mut |expr| {
                expr.visit(&mut |node| {
                    if let ExprKind::Parameter(index) = node.kind {
                        uses[index].insert(node.ty);
                    }
                });
            });
        }
        let types = uses.into_iter().zip(self.parameters).map(|(types, position)| match Vec::from_iter(types)[..] {
            [ty] if ty != Type::Null => Ok(ty),
            _ => Err(Error::sql("the type of this parameter isn't clear; write CAST(? AS type)").at(position)),
        });
        let (parameters, streams) = (types.collect::<Result<_>>()?, self.settings.run.streams);
        Ok(Bound { plan: embed_built_columns(plan), parameters, target, streams, secrets: self.secrets.into_inner() })
    }

    fn charge(&mut self, size: usize) -> Result<()> {
        self.spent.size = self.spent.size.saturating_add(size);
        if self.spent.size > limits::INLINED_SIZE { Err(limits::too_large()) } else { Ok(()) }
    }

    /// Runs `bind` one level deeper.
    fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.spent.depth += 1;
        let bound = self.reach(0).and_then(|()| bind(self));
        self.spent.depth -= 1;
        bound
    }

    /// Notes that something goes so many levels below this one.
    fn reach(&mut self, levels: usize) -> Result<()> {
        self.spent.deepest = self.spent.deepest.max(self.spent.depth + levels);
        if self.spent.deepest > limits::DEPTH { Err(limits::too_deep()) } else { Ok(()) }
    }

    /// Binds the stored definition of a view, table or function, which sees nothing of the statement that uses it.
    fn expand<T>(
        &mut self,
        (noun, key): (&'static str, &Key),
        context: &'a str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if let Some(start) = self.expanding.iter().position(|(kind, open)| *kind == noun && open == key) {
            let cycle: Vec<_> = self.expanding[start..].iter().map(|(_, key)| &*key.name).chain([&*key.name]).collect();
            return Err(Error::sql(format!("the {noun} '{}' is recursive: {}", key.name, cycle.join(" uses "))));
        }
        self.expanding.push((noun, key.clone()));
        let outer = (
            std::mem::replace(&mut self.context, context),
            std::mem::take(&mut self.common_tables),
            std::mem::take(&mut self.enclosing),
        );
        let bound = self.nested(bind);
        (self.context, self.common_tables, self.enclosing) = outer;
        self.expanding.pop();
        bound
    }
}

/// An error from inside a stored definition, whose text the user isn't looking at.
fn inside(noun: &str, name: &str) -> impl FnOnce(Error) -> Error {
    move |error| match error.message() {
        // The innermost definition is the one to mend.
        placed if placed.starts_with("in the ") => error.unplaced(),
        _ => error.unplaced().context(format!("in the {noun} '{name}'")),
    }
}

pub(crate) fn require_distinct<'n>(
    names: impl IntoIterator<Item = (&'n str, Option<Position>)>,
    noun: &str,
) -> Result<()> {
    let mut seen = FxHashSet::default();
    match names.into_iter().find(|(name, _)| !seen.insert(*name)) {
        Some((name, position)) => Err(Error::sql(format!("the {noun} '{name}' is named twice")).at(position)),
        None => Ok(()),
    }
}
