//! Small steps on `sqlparser`'s parser, by the spelling of words: many of Flink's aren't among its keywords.

use sqlparser::ast::Ident;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

pub(super) type Parsed<T> = Result<T, ParserError>;

pub(super) trait Cursor {
    /// Whether these unquoted words, separated by spaces, come next.
    fn at(&self, words: &str) -> bool;

    /// Steps over the words if they come next.
    fn eat(&mut self, words: &str) -> bool;

    fn need(&mut self, words: &str) -> Parsed<()>;

    /// Steps over the first of the choices that comes next.
    fn eat_any<'w>(&mut self, choices: &[&'w str]) -> Option<&'w str> {
        choices.iter().copied().find(|words| self.eat(words))
    }

    fn name(&mut self) -> Parsed<Ident>;

    fn string(&mut self) -> Parsed<String>;

    /// `(item, ...)`.
    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>>;

    /// Fails at the next token.
    fn missing<T>(&self, expected: &str) -> Parsed<T>;
}

impl Cursor for Parser<'_> {
    fn at(&self, words: &str) -> bool {
        words.split(' ').enumerate().all(|(ahead, expected)| match &self.peek_nth_token_ref(ahead).token {
            Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(expected),
            _ => false,
        })
    }

    fn eat(&mut self, words: &str) -> bool {
        let found = self.at(words);
        words.split(' ').filter(|_| found).for_each(|_| self.advance_token());
        found
    }

    fn need(&mut self, words: &str) -> Parsed<()> {
        words.split(' ').try_for_each(|word| if self.eat(word) { Ok(()) } else { self.missing(word) })
    }

    fn name(&mut self) -> Parsed<Ident> {
        if matches!(self.peek_token_ref().token, Token::Word(_)) {
            self.parse_identifier()
        } else {
            self.missing("a name")
        }
    }

    fn string(&mut self) -> Parsed<String> {
        let (Token::SingleQuotedString(text) | Token::UnicodeStringLiteral(text)) = self.peek_token().token else {
            return self.missing("a string in single quotes");
        };
        self.advance_token();
        Ok(text)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect_token(&Token::LParen)?;
        let mut items = Vec::new();
        while !self.consume_token(&Token::RParen) {
            if !items.is_empty() && !self.consume_token(&Token::Comma) {
                return self.missing("a comma or )");
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn missing<T>(&self, expected: &str) -> Parsed<T> {
        self.expected_ref(expected, self.peek_token_ref())
    }
}

/// The keyword that a token is, or `NoKeyword`.
pub(super) fn keyword_of(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

pub(super) fn is_any(token: &Token, keywords: &[Keyword]) -> bool {
    keywords.contains(&keyword_of(token))
}
