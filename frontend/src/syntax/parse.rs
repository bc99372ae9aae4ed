//! Parses one statement.

use std::sync::Arc;

use sqlc_runtime::{Error, Position, Result, Type};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token};

use super::cursor::{Cursor, Parsed};
use super::dialect::Flink;
use super::position::located;
use super::tokens::{Height, Tree, tokenize};
use super::*;
use crate::limits;

/// Parses a statement of a script.
pub fn parse(statement: StatementText<'_>) -> Result<Statement> {
    read_whole(statement, |reader| reader.statement())
}

/// Parses a type such as `DECIMAL(10, 2) NOT NULL`, and says whether it admits NULL.
pub fn parse_type(text: &str) -> Result<(Type, bool)> {
    let source = split(text).next().ok_or_else(|| Error::sql("expected a type"))?;
    read_whole(source, |reader| reader.nullable_type()).map_err(Error::unplaced)
}

/// Fails unless the text is exactly one item of a select list, or with `is_item` false, one expression.
pub fn check_fragment(text: &str, is_item: bool) -> Result<()> {
    let source = StatementText::whole(text);
    read_whole(source, |reader| {
        Ok(if is_item { reader.parser.parse_select_item().map(drop) } else { reader.parser.parse_expr().map(drop) }?)
    })
}

fn read_whole<T>(statement: StatementText<'_>, read: impl FnOnce(&mut Reader<'_>) -> Read<T>) -> Result<T> {
    let tokens = tokenize(statement)?;
    let (height, end) = (Height::measure(&tokens)?, tokens.last().and_then(|token| located(token.span.end)));
    // The height is within the limit, and a level takes the parser a few calls.
    let parser = Parser::new(&Flink).with_recursion_limit(8 * limits::DEPTH).with_tokens_with_locations(tokens);
    let mut reader = Reader { parser, source: statement, height };
    let parsed = height.with_stack(|| {
        let parsed = read(&mut reader)?;
        if reader.parser.peek_token_ref().token != Token::EOF {
            reader.parser.missing::<()>("the end of the statement")?;
        }
        Ok(parsed)
    });
    parsed.map_err(|Problem(error)| missing::phrase(&reader.parser).unwrap_or(error).at(end))
}

pub(super) struct Reader<'a> {
    pub parser: Parser<'a>,
    source: StatementText<'a>,
    height: Height,
}

/// An error of ours or of the parser's.
pub(super) struct Problem(Error);

pub(super) type Read<T> = Result<T, Problem>;

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<ParserError> for Problem {
    fn from(error: ParserError) -> Self {
        let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
            return Self(limits::too_deep());
        };
        // The parser has the position only in its text.
        let placed = text.rsplit_once(" at Line: ").and_then(|(message, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((message, Position { line: line.parse().ok()?, column: column.parse().ok()? }))
        });
        let message = placed.map_or(text.as_str(), |(message, _)| message);
        let message = message.replacen("Expected: ", "expected ", 1).replacen(", found: ", ", but found ", 1);
        let message = message.replace("found EOF", "found the end of the statement");
        Self(Error::sql(message).at(placed.map(|(_, position)| position)))
    }
}

impl Reader<'_> {
    fn statement(&mut self) -> Read<Statement> {
        let parser = &mut self.parser;
        if let Some(words) = missing::statement(parser) {
            return Err(self.unsupported(words));
        }
        if parser.eat_any(&["BEGIN STATEMENT SET", "END"]).is_some() {
            return Ok(Statement::Nothing);
        }
        if let Some(words) = parser.eat_any(&["ADD JAR", "REMOVE JAR"]) {
            return self.jar().map(if words == "ADD JAR" { Statement::AddJar } else { Statement::RemoveJar });
        }
        parser.eat_any(&["EXECUTE STATEMENT SET BEGIN", "EXECUTE"]);
        let first = ["CREATE", "ALTER", "DROP", "USE", "SHOW", "DESCRIBE", "DESC", "SET", "RESET", "EXPLAIN"];
        Ok(match parser.eat_any(&first) {
            Some("CREATE") => self.create()?,
            Some("ALTER") => Statement::Define(self.alter()?),
            Some("DROP") => Statement::Define(self.drop()?),
            Some("USE") => Statement::Define(self.use_database()?),
            Some("SHOW") => Statement::Show(self.show()?),
            Some("DESCRIBE" | "DESC") => {
                // Flink says nothing more for `EXTENDED`, which may also be a table's name.
                _ = matches!(parser.peek_nth_token_ref(1).token, Token::Word(_)) && parser.eat("EXTENDED");
                Statement::Show(Show::Columns(path(parser)?, None))
            }
            Some("SET") if parser.peek_token_ref().token == Token::EOF => Statement::Show(Show::Settings),
            Some("SET") => option(parser).map(|(key, value)| Statement::Set(key, value))?,
            Some("RESET") if parser.peek_token_ref().token == Token::EOF => Statement::Reset(None),
            Some("RESET") => Statement::Reset(Some(parser.string()?)),
            Some(_) => {
                let details = ["PLAN FOR", "ESTIMATED_COST", "CHANGELOG_MODE", "PLAN_ADVICE", "JSON_EXECUTION_PLAN"];
                while parser.eat_any(&details).is_some() && parser.consume_token(&Token::Comma) {}
                Statement::Explain(Box::new(self.query_or_insert()?))
            }
            None => self.query_or_insert()?,
        })
    }

    fn query_or_insert(&mut self) -> Read<Statement> {
        if self.parser.eat("INSERT") {
            self.insert().map(Statement::Insert)
        } else {
            self.query().map(Statement::Query)
        }
    }

    fn insert(&mut self) -> Read<Insert> {
        let parser = &mut self.parser;
        let Some(mode) = parser.eat_any(&["INTO", "OVERWRITE"]) else {
            return Ok(parser.missing("INTO or OVERWRITE")?);
        };
        parser.eat("TABLE");
        let table = path(parser)?;
        let mut hinted = Options::new();
        if opens(parser, &["OPTIONS"]) && parser.peek_nth_token_ref(2).token == Token::LParen {
            parser.list(|parser| {
                parser.need("OPTIONS").and_then(|()| options(parser)).map(|found| hinted.extend(found))
            })?;
        }
        let mut partition = Vec::new();
        if parser.eat("PARTITION") {
            self.parser.expect_token(&Token::LParen)?;
            while partition.is_empty() || self.parser.consume_token(&Token::Comma) {
                let column = simple_name(&mut self.parser)?;
                self.parser.expect_token(&Token::Eq)?;
                partition.push((column, self.expr()?));
            }
            self.parser.expect_token(&Token::RParen)?;
        }
        let parser = &mut self.parser;
        let lists_columns = parser.peek_token_ref().token == Token::LParen
            && parser.peek_nth_token_ref(1).token != Token::LParen
            && !opens(parser, &["SELECT", "WITH", "VALUES", "TABLE"]);
        let columns = if lists_columns { parser.list(simple_name)? } else { Vec::new() };
        let (overwrite, query) = (mode == "OVERWRITE", self.query()?);
        Ok(Insert { table, options: hinted, overwrite, partition, columns, query, creates: None })
    }

    fn show(&mut self) -> Read<Show> {
        let parser = &mut self.parser;
        let listings = [
            ("CATALOGS", Listing::Catalogs),
            ("DATABASES", Listing::Databases),
            ("TABLES", Listing::Tables),
            ("VIEWS", Listing::Views),
            ("FUNCTIONS", Listing::Functions),
            ("USER FUNCTIONS", Listing::UserFunctions),
        ];
        if let Some((_, listing)) = listings.into_iter().find(|(words, _)| parser.eat(words)) {
            let within = parser.eat_any(&["FROM", "IN"]).map(|_| path(parser)).transpose()?;
            return Ok(Show::Names(listing, within, name_filter(parser)?));
        }
        let others = [
            "CURRENT CATALOG",
            "CURRENT DATABASE",
            "CREATE TABLE",
            "CREATE VIEW",
            "COLUMNS FROM",
            "COLUMNS IN",
            "JARS",
        ];
        Ok(match parser.eat_any(&others) {
            Some("JARS") => Show::Jars,
            Some("CURRENT CATALOG") => Show::CurrentCatalog,
            Some("CURRENT DATABASE") => Show::CurrentDatabase,
            Some("CREATE TABLE") => Show::Create(ObjectKind::Table, path(parser)?),
            Some("CREATE VIEW") => Show::Create(ObjectKind::View, path(parser)?),
            Some(_) => Show::Columns(path(parser)?, name_filter(parser)?),
            None => parser
                .missing("TABLES, VIEWS, COLUMNS, [USER] FUNCTIONS, JARS, DATABASES, CATALOGS, CURRENT or CREATE")?,
        })
    }

    pub fn query(&mut self) -> Read<QuerySyntax> {
        let starts_query = ["SELECT", "WITH", "VALUES", "TABLE"].iter().any(|word| self.parser.at(word));
        if !starts_query && self.parser.peek_token_ref().token != Token::LParen {
            self.parser.missing::<()>("a statement such as SELECT, INSERT or CREATE")?;
        }
        Ok(QuerySyntax(Arc::new(Tree::new(self.parser.parse_query()?, self.height))))
    }

    pub fn expr(&mut self) -> Read<ExprSyntax> {
        let (tree, text) = self.with_text(|reader| Ok(reader.parser.parse_expr()?))?;
        Ok(ExprSyntax { tree: Arc::new(Tree::new(tree, self.height)), text })
    }

    /// What `read` gives, and the text that it read.
    pub fn with_text<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<(T, String)> {
        let start = self.parser.peek_token_ref().span.start;
        let result = read(self)?;
        let end = self.parser.get_current_token().span.end;
        Ok((result, self.source.text.get(self.offset(start)..self.offset(end)).unwrap_or_default().to_owned()))
    }

    fn offset(&self, location: Location) -> usize {
        let StatementText { text, start, .. } = self.source;
        let lines = (location.line as usize).saturating_sub(start.line);
        let line: usize = text.split_inclusive('\n').take(lines).map(str::len).sum();
        let characters = (location.column as usize).saturating_sub(if lines == 0 { start.column } else { 1 });
        text[line..].char_indices().nth(characters).map_or(text.len(), |(at, _)| line + at)
    }

    /// Refuses what comes next.
    pub fn unsupported(&self, feature: &str) -> Problem {
        Error::unsupported(feature).at(located(self.parser.peek_token_ref().span.start)).into()
    }
}

/// Whether a parenthesis and one of these words come next.
fn opens(parser: &Parser<'_>, words: &[&str]) -> bool {
    let [first, second] = parser.peek_tokens_ref();
    let is_listed = |word: &str| words.iter().any(|listed| listed.eq_ignore_ascii_case(word));
    first.token == Token::LParen
        && matches!(&second.token, Token::Word(w) if w.quote_style.is_none() && is_listed(&w.value))
}

pub(super) fn simple_name(parser: &mut Parser<'_>) -> Parsed<Path> {
    parser.name().map(|name| Path { position: position_of(&name), parts: vec![name.value] })
}

pub(super) fn path(parser: &mut Parser<'_>) -> Parsed<Path> {
    let mut path = simple_name(parser)?;
    while parser.consume_token(&Token::Period) {
        path.parts.push(parser.name()?.value);
    }
    Ok(path)
}

fn option(parser: &mut Parser<'_>) -> Parsed<(String, String)> {
    let key = parser.string()?;
    parser.expect_token(&Token::Eq)?;
    Ok((key, parser.string()?))
}

pub(super) fn options(parser: &mut Parser<'_>) -> Parsed<Options> {
    parser.list(option).map(Options::from_iter)
}

fn name_filter(parser: &mut Parser<'_>) -> Parsed<Option<NameFilter>> {
    let Some(test) = parser.eat_any(&["LIKE", "ILIKE", "NOT LIKE", "NOT ILIKE"]) else { return Ok(None) };
    Ok(Some(NameFilter {
        pattern: parser.string()?,
        negated: test.starts_with("NOT"),
        ignore_case: test.ends_with("ILIKE"),
    }))
}
