//! `CREATE TABLE ... AS`, which as in Flink is a `CREATE TABLE` with the query's columns, and then an `INSERT INTO`.

use sqlc_frontend::bind::Binder;
use sqlc_frontend::syntax::{
    self, Action, ColumnContent, ColumnSyntax, Definition, Insert, ObjectKind, Path, Scope, TableSyntax,
};
use sqlc_runtime::{Column, Error, Result, Type};

use crate::{Session, Statement};

impl Session {
    /// Declares the table of a `CREATE TABLE ... AS`, and writes nothing to it. For any other statement it does nothing.
    pub(crate) fn declare_new_table(&mut self, statement: &Statement<'_>) -> Result<()> {
        let syntax::Statement::Insert(insert) = &statement.syntax else { return Ok(()) };
        let definition = self.until_accepted(|session| session.new_table(insert));
        let declared = definition.and_then(|own| own.map_or(Ok(()), |definition| self.define(&definition)));
        declared.map_err(|error| statement.placed(error))
    }

    /// The definition that must come before the `INSERT`, if there is one.
    pub(crate) fn new_table(&self, insert: &Insert) -> Result<Option<Definition>> {
        let Some(new) = &insert.creates else { return Ok(None) };
        let rows = Binder::new(&self.catalog, &self.settings).bind_query(&insert.query)?.plan;
        let columns = rows.columns().iter().map(declared).collect::<Result<_>>()?;
        Ok(Some(Definition {
            kind: ObjectKind::Table,
            scope: Scope::Permanent,
            name: insert.table.clone(),
            lenient: new.lenient,
            action: Action::CreateTable(TableSyntax { columns, ..new.table.clone() }),
        }))
    }
}

fn declared(Column { name, ty, nullable, .. }: &Column) -> Result<ColumnSyntax> {
    // A stored catalog keeps the type as text.
    if ty.holds(|part| part == Type::Null) || syntax::parse_type(&ty.to_string()).is_err() {
        return Err(Error::sql(format!("the column '{name}' is {ty}, which a table can't declare; CAST it")));
    }
    Ok(ColumnSyntax {
        name: Path { parts: vec![name.clone()], position: None },
        content: ColumnContent::Stored(*ty, *nullable),
        comment: None,
    })
}
