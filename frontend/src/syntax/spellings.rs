//! Flink's spellings that `sqlparser` lacks, turned into tokens that it knows.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::is_any;

/// Opens the list of `x = ANY (a, b)`, where `sqlparser` expects one expression.
pub(super) const LIST: &str = "$LIST";

/// Adds a token to those before it, or says why it can't follow them.
pub(super) fn append(tokens: &mut Vec<TokenWithSpan>, next: TokenWithSpan) -> Result<(), &'static str> {
    if opens_list(tokens, &next.token) {
        tokens.push(TokenWithSpan { token: Token::make_word(LIST, None), span: next.span });
    }
    let Some(last) = tokens.last_mut() else {
        tokens.push(next);
        return Ok(());
    };
    match (&mut last.token, &next.token) {
        (
            Token::SingleQuotedString(start)
            | Token::UnicodeStringLiteral(start)
            | Token::NationalStringLiteral(start)
            | Token::HexStringLiteral(start),
            Token::SingleQuotedString(rest),
        ) => {
            if last.span.end.line == next.span.start.line {
                return Err("a string follows another on its line; join them with ||, or write '' for a quote");
            }
            start.push_str(rest);
            last.span.end = next.span.end;
        }
        // All text is Unicode, so a literal's character set changes nothing.
        (Token::Word(word), Token::SingleQuotedString(_))
            if last.span.end == next.span.start && is_character_set(&word.value) =>
        {
            (last.token, last.span.end) = (next.token, next.span.end);
        }
        _ => tokens.push(next),
    }
    Ok(())
}

fn is_character_set(prefix: &str) -> bool {
    ["_UTF8", "_UTF16", "_LATIN1"].iter().any(|known| known.eq_ignore_ascii_case(prefix))
}

fn opens_list(tokens: &[TokenWithSpan], next: &Token) -> bool {
    use Keyword::{ALL, ANY, SELECT, SOME, WITH};
    let [.., comparison, quantifier, open] = tokens else { return false };
    open.token == Token::LParen
        && is_any(&quantifier.token, &[ANY, SOME, ALL])
        && matches!(comparison.token, Token::Eq | Token::Neq | Token::Lt | Token::LtEq | Token::Gt | Token::GtEq)
        && !is_any(next, &[SELECT, WITH])
}
