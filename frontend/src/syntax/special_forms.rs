//! The expressions that start with a word.
//!
//! `sqlparser` reads a keyword's own syntax tentatively and falls back to a name, which misplaces errors and can take
//! exponential time. Here nothing backtracks. Functions with a syntax of their own become plain calls, with their
//! keywords as strings: `EXTRACT(DAY FROM d)` is `EXTRACT('DAY', d)`.

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{
    BinaryOperator, CaseWhen, CastKind, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList,
    FunctionArguments, Ident, ObjectName, UnaryOperator, Value,
};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::cursor::{Cursor, Parsed, is_any};
use super::data_type::parse_data_type;
use super::dialect::Flink;
use super::json;
use super::spellings::LIST;

/// The units that may follow an expression rather than a literal.
const UNITS: [&str; 6] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"];

/// Words that never start an expression, so that a missing one is reported where it is missing.
const CLAUSE_WORDS: [&str; 17] = [
    "AND", "AS", "ELSE", "END", "FETCH", "FROM", "GROUP", "HAVING", "LIMIT", "ON", "OR", "ORDER", "SELECT", "THEN",
    "UNION", "WHEN", "WHERE",
];

pub(super) fn parse_word(parser: &mut Parser<'_>) -> Parsed<Expr> {
    // After a dot, `sqlparser` tries this and then a plain call. Reading the arguments twice would double at each level.
    if parser.get_current_token().token == Token::Period {
        return parser.missing("a name");
    }
    if CLAUSE_WORDS.iter().any(|word| parser.at(word)) {
        return parser.missing("an expression");
    }
    let token = parser.peek_token();
    let name = parser.name()?;
    let word = if name.quote_style.is_none() { name.value.to_uppercase() } else { String::new() };
    let value = |value: Value| Ok(Expr::Value(value.with_span(token.span)));
    match (word.as_str(), &parser.peek_token_ref().token) {
        ("NULL", _) => value(Value::Null),
        ("TRUE" | "FALSE", _) => value(Value::Boolean(word == "TRUE")),
        ("UNKNOWN", _) => Ok(call(Ident::with_span(name.span, "$UNKNOWN"), Vec::new())),
        ("CASE", _) => parse_case(parser, AttachedToken(token)),
        ("NOT", _) => {
            let operand = parser.parse_subexpr(Flink.prec_value(Precedence::UnaryNot))?;
            Ok(Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(operand) })
        }
        ("SYMMETRIC" | "ASYMMETRIC", _) => {
            let low = parser.parse_subexpr(Flink.prec_value(Precedence::Between))?;
            Ok(if word == "SYMMETRIC" { call(Ident::with_span(name.span, "$SYMMETRIC"), vec![low]) } else { low })
        }
        ("DATE" | "TIME" | "TIMESTAMP", Token::SingleQuotedString(_)) => {
            let text = keyword(parser.string()?, name.span);
            Ok(call(Ident::with_span(name.span, format!("${word}")), vec![text]))
        }
        (LIST, _) if is_unusual_query(parser, 0) => parser.parse_query().map(Expr::Subquery),
        (LIST, _) => separated(parser, &[]).map(Expr::Tuple),
        ("INTERVAL", _) if is_at_count(parser) => parse_multiple(parser, name.span),
        ("INTERVAL", Token::SingleQuotedString(_) | Token::Number(..) | Token::Minus | Token::Plus) => {
            parse_interval(parser, name.span)
        }
        ("TABLE", Token::Word(_)) => parse_table_argument(parser, name.span),
        ("EXISTS", Token::LParen) => parser.parse_exists_expr(false),
        ("ARRAY" | "MAP", Token::LBracket) => {
            parser.advance_token();
            let items = separated(parser, &[])?;
            parser.expect_token(&Token::RBracket).map(|_| call(Ident::with_span(name.span, word + "[]"), items))
        }
        (_, Token::LParen) => parse_call(parser, name, &word),
        _ => Ok(Expr::Identifier(name)),
    }
}

/// `TABLE t PARTITION BY (a, b)`, the rows of a window function, is `$TABLE(t, a, b)`.
fn parse_table_argument(parser: &mut Parser<'_>, span: Span) -> Parsed<Expr> {
    let mut path = vec![parser.name()?];
    while parser.consume_token(&Token::Period) {
        path.push(parser.name()?);
    }
    let keys = match parser.eat("PARTITION").then(|| parser.need("BY").and_then(|_| parser.parse_expr())).transpose()? {
        Some(Expr::Tuple(keys)) => keys,
        key => Vec::from_iter(key),
    };
    Ok(call(Ident::with_span(span, "$TABLE"), [Expr::CompoundIdentifier(path)].into_iter().chain(keys).collect()))
}

/// Whether `VALUES ...` or `(query) UNION ...` begins so many tokens ahead. `sqlparser` takes them for expressions.
fn is_unusual_query(parser: &Parser<'_>, start: usize) -> bool {
    let at = |ahead: usize| &parser.token_at(parser.index() + start + ahead).token;
    let combines = || {
        let first = (0..).find(|&ahead| *at(ahead) != Token::LParen).filter(|&ahead| ahead > 0)?;
        is_any(at(first), &[Keyword::SELECT, Keyword::WITH, Keyword::VALUES]).then_some(())?;
        let mut depth = 0;
        let end = (0..).find(|&ahead| {
            depth += i32::from(*at(ahead) == Token::LParen) - i32::from(*at(ahead) == Token::RParen);
            depth == 0 || *at(ahead) == Token::EOF
        })?;
        is_any(at(end + 1), &[Keyword::UNION, Keyword::INTERSECT, Keyword::EXCEPT]).then_some(())
    };
    is_any(at(0), &[Keyword::VALUES]) || combines().is_some()
}

/// Such a query in parentheses.
pub(super) fn parse_unusual_subquery(parser: &mut Parser<'_>) -> Option<Parsed<Expr>> {
    is_unusual_query(parser, 1).then(|| {
        parser.advance_token();
        let query = parser.parse_query()?;
        parser.expect_token(&Token::RParen).map(|_| Expr::Subquery(query))
    })
}

/// A value or a row in parentheses. `(a - b) DAY`, the interval between two times, is `$DIFFERENCE('DAY', b, a)`.
pub(super) fn parse_parentheses(parser: &mut Parser<'_>) -> Option<Parsed<Expr>> {
    let is_query = is_any(&parser.peek_nth_token_ref(1).token, &[Keyword::SELECT, Keyword::WITH]);
    (!is_query).then(|| {
        let span = parser.next_token().span;
        let items = separated(parser, &[])?;
        parser.expect_token(&Token::RParen)?;
        Ok(match <[_; 1]>::try_from(items) {
            Ok([Expr::BinaryOp { left, op: BinaryOperator::Minus, right }]) if is_at_unit(parser, 0) => {
                let [leading, _] = units(parser)?;
                call(Ident::with_span(span, "$DIFFERENCE"), vec![leading, *right, *left])
            }
            Ok([only]) => Expr::Nested(Box::new(only)),
            Err(fields) => Expr::Tuple(fields),
        })
    })
}

fn parse_call(parser: &mut Parser<'_>, name: Ident, word: &str) -> Parsed<Expr> {
    let arguments: fn(&mut Parser<'_>) -> Parsed<Vec<Expr>> = match word {
        "CAST" => return parse_cast(parser, CastKind::Cast),
        "TRY_CAST" => return parse_cast(parser, CastKind::TryCast),
        "SUBSTRING" => |parser| separated(parser, &["FROM", "FOR"]),
        "OVERLAY" => |parser| separated(parser, &["PLACING", "FROM", "FOR"]),
        "POSITION" => position_arguments,
        "TRIM" => trim_arguments,
        "FLOOR" | "CEIL" | "CEILING" => rounding_arguments,
        "EXTRACT" | "TIMESTAMPADD" | "TIMESTAMPDIFF" => unit_and_arguments,
        "JSON_EXISTS" => json::exists_arguments,
        "JSON_VALUE" => json::value_arguments,
        "JSON_QUERY" => json::query_arguments,
        "JSON_OBJECT" | "JSON_OBJECTAGG" => json::object_arguments,
        "JSON_ARRAY" | "JSON_ARRAYAGG" => json::array_arguments,
        _ => return parse_plain_call(parser, name),
    };
    parser.expect_token(&Token::LParen)?;
    let args = arguments(parser)?;
    parser.expect_token(&Token::RParen)?;
    Ok(call(name, args))
}

/// `f(x) AS (a, b)`, which names the columns of a table aggregate, is `$AS(f(x), a, b)`.
fn parse_plain_call(parser: &mut Parser<'_>, name: Ident) -> Parsed<Expr> {
    let (span, function) = (name.span, parser.parse_function(ObjectName::from(vec![name]))?);
    if parser.peek_nth_token_ref(1).token != Token::LParen || !parser.eat("AS") {
        return Ok(function);
    }
    let columns = parser.list(|parser| parser.name().map(Expr::Identifier))?;
    Ok(call(Ident::with_span(span, "$AS"), [function].into_iter().chain(columns).collect()))
}

/// Arguments separated by commas, or by these words in order.
fn separated(parser: &mut Parser<'_>, words: &[&str]) -> Parsed<Vec<Expr>> {
    let (mut args, mut words) = (vec![parser.parse_expr()?], words.iter());
    while words.next().is_some_and(|word| parser.eat(word)) || parser.consume_token(&Token::Comma) {
        args.push(parser.parse_expr()?);
    }
    Ok(args)
}

fn position_arguments(parser: &mut Parser<'_>) -> Parsed<Vec<Expr>> {
    let needle = parser.parse_subexpr(Flink.prec_value(Precedence::Between))?;
    parser.need("IN")?;
    Ok(std::iter::once(needle).chain(separated(parser, &["FROM"])?).collect())
}

/// `(text)`, or `(text, characters, side)`.
fn trim_arguments(parser: &mut Parser<'_>) -> Parsed<Vec<Expr>> {
    let span = parser.peek_token_ref().span;
    let side = parser.eat_any(&["BOTH", "LEADING", "TRAILING"]);
    let first = if parser.at("FROM") { keyword(" ", span) } else { parser.parse_expr()? };
    Ok(match (parser.eat("FROM"), side) {
        (true, _) => vec![parser.parse_expr()?, first, keyword(side.unwrap_or("BOTH"), span)],
        (false, Some(side)) => vec![first, keyword(" ", span), keyword(side, span)],
        (false, None) => vec![first],
    })
}

fn rounding_arguments(parser: &mut Parser<'_>) -> Parsed<Vec<Expr>> {
    let mut args = separated(parser, &[])?;
    if parser.eat("TO") {
        args.push(unit(parser)?);
    }
    Ok(args)
}

fn unit_and_arguments(parser: &mut Parser<'_>) -> Parsed<Vec<Expr>> {
    let unit = unit(parser)?;
    if !parser.consume_token(&Token::Comma) {
        parser.need("FROM")?;
    }
    Ok(std::iter::once(unit).chain(separated(parser, &[])?).collect())
}

fn unit(parser: &mut Parser<'_>) -> Parsed<Expr> {
    let Ok(unit) = parser.name() else { return parser.missing("a unit of time, such as DAY") };
    Ok(keyword(unit.value.to_uppercase().trim_start_matches("SQL_TSI_"), unit.span))
}

fn parse_cast(parser: &mut Parser<'_>, kind: CastKind) -> Parsed<Expr> {
    parser.expect_token(&Token::LParen)?;
    let expr = Box::new(parser.parse_expr()?);
    parser.need("AS")?;
    let data_type = parse_data_type(parser)?;
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Cast { kind, expr, data_type, format: None })
}

/// With an operand, each `WHEN` has a tuple of the values to compare it with.
fn parse_case(parser: &mut Parser<'_>, case_token: AttachedToken) -> Parsed<Expr> {
    let operand = if parser.at("WHEN") { None } else { Some(Box::new(parser.parse_expr()?)) };
    let mut conditions = Vec::new();
    parser.need("WHEN")?;
    while conditions.is_empty() || parser.eat("WHEN") {
        let condition = if operand.is_some() { Expr::Tuple(separated(parser, &[])?) } else { parser.parse_expr()? };
        parser.need("THEN")?;
        conditions.push(CaseWhen { condition, result: parser.parse_expr()? });
    }
    let else_result = if parser.eat("ELSE") { Some(Box::new(parser.parse_expr()?)) } else { None };
    parser.need("END")?;
    Ok(Expr::Case { case_token, end_token: AttachedToken::empty(), operand, conditions, else_result })
}

/// `$INTERVAL(sign, text, leading unit, last unit)`. Precisions are read and not enforced.
fn parse_interval(parser: &mut Parser<'_>, span: Span) -> Parsed<Expr> {
    let sign = if parser.consume_token(&Token::Minus) { "-" } else { "+" };
    _ = parser.consume_token(&Token::Plus);
    let text = match parser.peek_token().token {
        Token::Number(digits, _) => parser.parse_number_value().map(|_| digits)?,
        _ => parser.string()?,
    };
    let [leading, last] = units(parser)?;
    Ok(call(Ident::with_span(span, "$INTERVAL"), vec![keyword(sign, span), keyword(text, span), leading, last]))
}

fn is_at_unit(parser: &Parser<'_>, ahead: usize) -> bool {
    matches!(&parser.peek_nth_token_ref(ahead).token,
        Token::Word(word) if word.quote_style.is_none() && UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(&word.value)))
}

/// Whether parentheses come next, or a column and a unit, perhaps after a minus.
fn is_at_count(parser: &Parser<'_>) -> bool {
    let at = |ahead: usize| &parser.peek_nth_token_ref(ahead).token;
    let start = usize::from(*at(0) == Token::Minus);
    let end = (start + 1..).step_by(2).find(|&ahead| *at(ahead) != Token::Period).expect("the tokens end");
    *at(start) == Token::LParen || matches!(at(start), Token::Word(_)) && is_at_unit(parser, end)
}

/// `INTERVAL n DAY` is `n * INTERVAL '1' DAY`.
fn parse_multiple(parser: &mut Parser<'_>, span: Span) -> Parsed<Expr> {
    let sign = if parser.consume_token(&Token::Minus) { "-" } else { "+" };
    let count = if parser.consume_token(&Token::LParen) {
        let inner = parser.parse_expr()?;
        parser.expect_token(&Token::RParen).map(|_| inner)?
    } else {
        parser.parse_expr()?
    };
    let unit = unit(parser)?;
    let one =
        call(Ident::with_span(span, "$INTERVAL"), vec![keyword(sign, span), keyword("1", span), unit.clone(), unit]);
    Ok(Expr::BinaryOp { left: Box::new(one), op: BinaryOperator::Multiply, right: Box::new(count) })
}

/// An interval's leading unit and its last.
fn units(parser: &mut Parser<'_>) -> Parsed<[Expr; 2]> {
    let unit_with_precision = |parser: &mut Parser<'_>| {
        let unit = unit(parser)?;
        if parser.peek_token_ref().token == Token::LParen {
            parser.list(Parser::parse_literal_uint)?;
        }
        Parsed::Ok(unit)
    };
    let leading = unit_with_precision(parser)?;
    let last = if parser.eat("TO") { unit_with_precision(parser)? } else { leading.clone() };
    Ok([leading, last])
}

pub(super) fn keyword(text: impl Into<String>, span: Span) -> Expr {
    Expr::Value(Value::SingleQuotedString(text.into()).with_span(span))
}

fn call(name: Ident, args: Vec<Expr>) -> Expr {
    let args = args.into_iter().map(|arg| FunctionArg::Unnamed(FunctionArgExpr::Expr(arg))).collect();
    Expr::Function(Function {
        name: ObjectName::from(vec![name]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        within_group: Vec::new(),
        filter: None,
        null_treatment: None,
        over: None,
    })
}
