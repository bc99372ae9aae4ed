//! Parses `CREATE`, `ALTER`, `DROP` and `USE`, after their first word.

use std::path::PathBuf;

use sqlc_runtime::{Error, Type};
use sqlparser::tokenizer::Token;

use super::cursor::Cursor;
use super::data_type::{parse_data_type, to_type};
use super::parse::{Read, Reader, options, path, simple_name};
use super::position::located;
use super::*;

impl Reader<'_> {
    pub fn create(&mut self) -> Read<Statement> {
        let definition = self.definition("IF NOT EXISTS", |reader, kind| {
            Ok(match kind {
                ObjectKind::Table => Action::CreateTable(reader.table()?),
                ObjectKind::View => Action::CreateView(reader.view()?),
                ObjectKind::Function => Action::CreateFunction(reader.function()?),
                ObjectKind::Database => {
                    reader.comment()?;
                    reader.with_options()?;
                    Action::CreateDatabase
                }
            })
        })?;
        let Definition { scope, name, lenient, action: Action::CreateTable(table), .. } = &definition else {
            return Ok(Statement::Define(definition));
        };
        if !self.parser.eat("AS") {
            return Ok(Statement::Define(definition));
        }
        let has_schema = !table.columns.is_empty() || table.watermark.is_some() || !table.primary_key.is_empty();
        if *scope != Scope::Permanent || has_schema || !table.partition_keys.is_empty() {
            let rule = "CREATE TABLE ... AS takes no TEMPORARY, columns, keys, WATERMARK or PARTITIONED BY; \
                        declare the table, and INSERT INTO it";
            return Err(Error::sql(rule).at(name.position).into());
        }
        Ok(Statement::Insert(Insert {
            table: name.clone(),
            options: Options::new(),
            overwrite: false,
            partition: Vec::new(),
            columns: Vec::new(),
            query: self.query()?,
            creates: Some(Box::new(NewTable { table: table.clone(), lenient: *lenient })),
        }))
    }

    pub fn alter(&mut self) -> Read<Definition> {
        self.definition("IF EXISTS", |reader, kind| {
            let parser = &mut reader.parser;
            Ok(match kind {
                ObjectKind::Function => Action::AlterFunction(reader.function()?),
                ObjectKind::Table | ObjectKind::View if parser.eat("RENAME TO") => Action::Rename(path(parser)?),
                ObjectKind::View => Action::AlterView(reader.view()?),
                ObjectKind::Table if parser.eat("SET") => Action::SetOptions(options(parser)?),
                ObjectKind::Table if parser.eat("RESET") => Action::ResetOptions(parser.list(Cursor::string)?),
                ObjectKind::Table => return Err(reader.unsupported("ALTER TABLE other than SET, RESET and RENAME TO")),
                ObjectKind::Database => return Err(reader.unsupported("ALTER DATABASE")),
            })
        })
    }

    pub fn drop(&mut self) -> Read<Definition> {
        self.definition("IF EXISTS", |reader, kind| {
            let cascade =
                kind == ObjectKind::Database && reader.parser.eat_any(&["CASCADE", "RESTRICT"]) == Some("CASCADE");
            Ok(Action::Drop { cascade })
        })
    }

    /// `USE CATALOG c` is `USE c.default_database`.
    pub fn use_database(&mut self) -> Read<Definition> {
        let of_catalog = self.parser.eat("CATALOG");
        let mut name = path(&mut self.parser)?;
        name.parts.extend(of_catalog.then(|| crate::catalog::DEFAULT_DATABASE.to_owned()));
        Ok(Definition {
            kind: ObjectKind::Database,
            scope: Scope::Permanent,
            name,
            lenient: false,
            action: Action::Use,
        })
    }

    /// `[TEMPORARY [SYSTEM]] kind [condition] name`, and what `action` reads after it.
    fn definition(
        &mut self,
        condition: &str,
        action: impl FnOnce(&mut Self, ObjectKind) -> Read<Action>,
    ) -> Read<Definition> {
        use ObjectKind::*;
        let parser = &mut self.parser;
        let (scope, kinds, expected): (_, &[_], _) = match parser.eat_any(&["TEMPORARY SYSTEM", "TEMPORARY"]) {
            Some("TEMPORARY") => (Scope::Temporary, &[Table, View, Function], "TABLE, VIEW or FUNCTION"),
            Some(_) => (Scope::TemporarySystem, &[Function], "FUNCTION"),
            None => (Scope::Permanent, &[Table, View, Function, Database], "TABLE, VIEW, FUNCTION or DATABASE"),
        };
        let Some(&kind) = kinds.iter().find(|kind| parser.eat(&format!("{kind:?}"))) else {
            return Ok(parser.missing(expected)?);
        };
        let (lenient, name) = (parser.eat(condition), path(parser)?);
        Ok(Definition { kind, scope, name, lenient, action: action(self, kind)? })
    }

    fn table(&mut self) -> Read<TableSyntax> {
        let mut table = TableSyntax::default();
        if self.parser.consume_token(&Token::LParen) {
            self.table_element(&mut table)?;
            while !self.parser.consume_token(&Token::RParen) {
                if !self.parser.consume_token(&Token::Comma) {
                    self.parser.missing::<()>("a comma or )")?;
                }
                self.table_element(&mut table)?;
            }
        }
        table.comment = self.comment()?;
        if self.parser.eat("PARTITIONED BY") {
            table.partition_keys = self.parser.list(simple_name)?;
        }
        table.options = self.with_options()?;
        if self.parser.at("LIKE") {
            return Err(self.unsupported("CREATE TABLE ... LIKE"));
        }
        if table.columns.is_empty() && !self.parser.at("AS") {
            self.parser.missing::<()>("the table's columns, after its name")?;
        }
        Ok(table)
    }

    fn table_element(&mut self, table: &mut TableSyntax) -> Read<()> {
        if self.parser.eat("WATERMARK FOR") {
            let column = simple_name(&mut self.parser)?;
            self.parser.need("AS")?;
            let position = column.position;
            return match table.watermark.replace((column, self.expr()?)) {
                Some(_) => Err(Error::sql("a table can have only one WATERMARK").at(position).into()),
                None => Ok(()),
            };
        }
        if self.primary_key(table, None)? {
            return Ok(());
        }
        let name = simple_name(&mut self.parser)?;
        let content = if self.parser.eat("AS") {
            ColumnContent::Computed(self.expr()?)
        } else {
            let (ty, nullable) = self.nullable_type()?;
            if self.parser.at("METADATA") {
                return Err(self.unsupported("METADATA columns"));
            }
            self.primary_key(table, Some(&name))?;
            ColumnContent::Stored(ty, nullable)
        };
        table.columns.push(ColumnSyntax { name, content, comment: self.comment()? });
        Ok(())
    }

    /// Reads a column's or the table's primary key, if one comes next.
    fn primary_key(&mut self, table: &mut TableSyntax, column: Option<&Path>) -> Read<bool> {
        let parser = &mut self.parser;
        if parser.eat("CONSTRAINT") {
            parser.name()?;
        } else if !parser.at("PRIMARY KEY") {
            return Ok(false);
        }
        parser.need("PRIMARY KEY")?;
        let key = column.map_or_else(|| parser.list(simple_name), |column| Ok(vec![column.clone()]))?;
        parser.need("NOT ENFORCED")?;
        let position = key.first().and_then(|column| column.position);
        if !std::mem::replace(&mut table.primary_key, key).is_empty() {
            return Err(Error::sql("a table can have only one PRIMARY KEY").at(position).into());
        }
        Ok(true)
    }

    fn view(&mut self) -> Read<ViewSyntax> {
        let listed = self.parser.peek_token_ref().token == Token::LParen;
        let columns = if listed { self.parser.list(simple_name)? } else { Vec::new() };
        self.comment()?;
        self.parser.need("AS")?;
        let (query, text) = self.with_text(Self::query)?;
        Ok(ViewSyntax { columns, query, text })
    }

    fn function(&mut self) -> Read<FunctionBody> {
        if self.parser.eat("AS") {
            return self.class().map(FunctionBody::Class);
        }
        if !self.parser.consume_token(&Token::LParen) {
            self.parser.missing::<()>("AS 'class', or (parameters) RETURNS type RETURN expression")?;
        }
        let mut parameters = Vec::new();
        while !self.parser.consume_token(&Token::RParen) {
            if !parameters.is_empty() && !self.parser.consume_token(&Token::Comma) {
                self.parser.missing::<()>("a comma or )")?;
            }
            let (name, (ty, nullable)) = (simple_name(&mut self.parser)?, self.nullable_type()?);
            parameters.push((name, ty, nullable));
        }
        self.parser.need("RETURNS")?;
        let result = to_type(&parse_data_type(&mut self.parser)?)?;
        self.parser.eat("LANGUAGE SQL");
        self.parser.need("RETURN")?;
        Ok(FunctionBody::Sql(FunctionSyntax { parameters, result, body: self.expr()? }))
    }

    fn class(&mut self) -> Read<ClassSyntax> {
        let (class, mut jars) = (self.parser.string()?, Vec::new());
        let language = self.parser.eat("LANGUAGE").then(|| self.parser.name()).transpose()?;
        let mut has_more = self.parser.eat("USING");
        while has_more {
            self.parser.need("JAR")?;
            jars.push(self.jar()?);
            has_more = self.parser.consume_token(&Token::Comma);
        }
        Ok(ClassSyntax { class, language: language.map(|name| name.value.to_uppercase()), jars })
    }

    /// A path or a `file:` URI, in which Flink reads `%` as itself.
    pub fn jar(&mut self) -> Read<PathBuf> {
        let position = located(self.parser.peek_token_ref().span.start);
        let text = self.parser.string()?;
        let local = ["file://localhost/", "file:///", "file:/"].iter().find_map(|start| {
            text.get(..start.len()).filter(|given| given.eq_ignore_ascii_case(start)).map(|_| &text[start.len() - 1..])
        });
        match local {
            Some(path) if !path.starts_with("//") => Ok(path.into()),
            _ if text.is_empty() => Err(Error::sql("the JAR's path is empty").at(position).into()),
            _ if text.contains("://") => {
                Err(Error::unsupported(format!("remote JARs; copy '{text}' to a local file")).at(position).into())
            }
            _ => Ok(text.into()),
        }
    }

    pub fn nullable_type(&mut self) -> Read<(Type, bool)> {
        let ty = to_type(&parse_data_type(&mut self.parser)?)?;
        Ok((ty, self.parser.eat_any(&["NOT NULL", "NULL"]) != Some("NOT NULL")))
    }

    fn comment(&mut self) -> Read<Option<String>> {
        Ok(self.parser.eat("COMMENT").then(|| self.parser.string()).transpose()?)
    }

    fn with_options(&mut self) -> Read<Options> {
        Ok(if self.parser.eat("WITH") { options(&mut self.parser)? } else { Options::new() })
    }
}
