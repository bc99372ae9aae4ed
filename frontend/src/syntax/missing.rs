//! Syntax of Flink's that sqlc lacks, so that using it isn't taken for a slip of the pen.

use sqlc_runtime::Error;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use super::cursor::Cursor;
use super::position::located;

/// How those statements begin.
const STATEMENTS: &[&str] = &[
    "ALTER CATALOG",
    "ALTER MATERIALIZED TABLE",
    "ANALYZE",
    "CALL",
    "COMPILE AND EXECUTE PLAN",
    "COMPILE PLAN",
    "CREATE CATALOG",
    "CREATE MATERIALIZED TABLE",
    "CREATE OR REPLACE",
    "DELETE",
    "DROP CATALOG",
    "DROP MATERIALIZED TABLE",
    "EXECUTE PLAN",
    "EXPLAIN STATEMENT SET",
    "LOAD MODULE",
    "REPLACE TABLE",
    "SHOW CREATE CATALOG",
    "SHOW FULL MODULES",
    "SHOW JOBS",
    "SHOW MODULES",
    "SHOW PARTITIONS",
    "SHOW PROCEDURES",
    "STOP JOB",
    "TRUNCATE",
    "UNLOAD MODULE",
    "UPDATE",
    "USE MODULES",
];

/// Some of these words can be names too, so they count only in a statement that doesn't parse.
const PHRASES: &[&str] = &[
    "CHARACTER SET",
    "DESC CATALOG",
    "DESC JOB",
    "DESCRIBE CATALOG",
    "DESCRIBE JOB",
    "DISTRIBUTED BY",
    "DISTRIBUTED INTO",
    "GROUP BY DISTINCT",
    "MATCH_RECOGNIZE",
];

/// The missing statement that comes next.
pub(super) fn statement(parser: &Parser<'_>) -> Option<&'static str> {
    STATEMENTS.iter().copied().find(|words| parser.at(words))
}

/// The refusal of `{fn ...}` or a literal such as `{d '...'}`, if this word begins one. The parser would take some.
pub(super) fn jdbc_escape(before: Option<&TokenWithSpan>, word: &Word) -> Option<Error> {
    let brace = before.filter(|own| own.token == Token::LBrace)?;
    let kind = ["fn", "d", "t", "ts"].into_iter().find(|kind| kind.eq_ignore_ascii_case(&word.value))?;
    Some(Error::unsupported(format!("JDBC escapes such as {{{kind} ...}}")).at(located(brace.span.start)))
}

/// The refusal of the first missing phrase, anywhere among the parser's tokens.
pub(super) fn phrase(parser: &Parser<'_>) -> Option<Error> {
    let all = (0..).map(|index| parser.token_at(index)).take_while(|own| own.token != Token::EOF);
    let tokens: Vec<_> = all.filter(|own| !matches!(own.token, Token::Whitespace(_))).collect();
    let is_word = |at: usize, expected: &str| match tokens.get(at).map(|own| &own.token) {
        Some(Token::Word(word)) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(expected),
        _ => false,
    };
    let order_in_call = |name: usize| {
        let mut depth = 0;
        let mut within = (name + 1..tokens.len()).map_while(|at| {
            depth += i32::from(tokens[at].token == Token::LParen) - i32::from(tokens[at].token == Token::RParen);
            (depth > 0).then_some((at, depth))
        });
        within.find_map(|(at, depth)| (depth == 1 && is_word(at, "ORDER")).then_some(at))
    };
    (0..tokens.len()).find_map(|start| {
        if is_word(start, "JSON_ARRAYAGG")
            && let Some(order) = order_in_call(start)
        {
            return Some(Error::unsupported("ORDER BY in JSON_ARRAYAGG").at(located(tokens[order].span.start)));
        }
        let found = PHRASES.iter().find(|phrase| (start..).zip(phrase.split(' ')).all(|(at, word)| is_word(at, word)));
        Some(Error::unsupported(found?).at(located(tokens[start].span.start)))
    })
}
