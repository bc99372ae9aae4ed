//! Readies a statement's tokens for the parser, and refuses one whose tree would be too deep to walk or drop.

use std::ops::Deref;

use sqlc_runtime::{Error, Result};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace};

use super::cursor::{Cursor, keyword_of};
use super::dialect::Flink;
use super::position::located;
use super::script::with_dashed_comments;
use super::{Options, StatementText, missing, spellings};
use crate::{builtins, limits};

/// The tokens that mean something, placed in the script, with each `?` numbered from 0.
pub(super) fn tokenize(statement: StatementText<'_>) -> Result<Vec<TokenWithSpan>> {
    let StatementText { text, start, .. } = statement;
    if text.len() > limits::STATEMENT_BYTES {
        let limit = limits::STATEMENT_BYTES >> 20;
        return Err(Error::sql(format!("the statement is longer than the limit of {limit} MiB")).at(start));
    }
    let in_script = |Location { line, column }| {
        Location::new(line + start.line as u64 - 1, if line == 1 { column + start.column as u64 - 1 } else { column })
    };
    let all = Tokenizer::new(&Flink, &with_dashed_comments(text)).tokenize_with_location();
    let all = all.map_err(|error| Error::sql(error.message).at(located(in_script(error.location))))?;
    let (mut tokens, mut parameters, mut hint) = (Vec::with_capacity(all.len() / 2), 0.., 0..0);
    for TokenWithSpan { token, mut span } in all {
        (span.start, span.end) = (in_script(span.start), in_script(span.end));
        let refuse = |message: String| Err(Error::sql(message).at(located(span.start)));
        let token = match token {
            Token::Whitespace(Whitespace::MultiLineComment(ref comment))
                if ends_in(&tokens, &[Keyword::SELECT])
                    && !lookup_hints(comment.strip_prefix('+').unwrap_or(""))
                        .map_err(|error| error.at(located(span.start)))?
                        .is_empty() =>
            {
                token
            }
            Token::Whitespace(Whitespace::MultiLineComment(comment)) => {
                let own = options_hint(&comment);
                hint = if own.is_empty() { hint } else { tokens.len()..tokens.len() + own.len() };
                tokens.extend(own.into_iter().map(|token| TokenWithSpan { token, span }));
                continue;
            }
            // The parser takes no arguments before a table's version, so the hint becomes a part of that.
            Token::Word(word)
                if !hint.is_empty()
                    && hint.end + 3 == tokens.len()
                    && ends_in(&tokens, &[Keyword::FOR, Keyword::SYSTEM_TIME, Keyword::AS]) =>
            {
                tokens.push(TokenWithSpan { token: Token::Word(word), span });
                tokens[hint.start..].rotate_left(hint.len());
                Token::StringConcat
            }
            Token::Word(word) if let Some(refusal) = missing::jdbc_escape(tokens.last(), &word) => return Err(refusal),
            Token::Whitespace(_) => continue,
            Token::Placeholder(mark) if mark == "?" => Token::Placeholder(parameters.next().unwrap_or(0).to_string()),
            Token::Placeholder(name) if builtins::is_missing(&name) => Token::make_word(&name, None),
            Token::Placeholder(mark) => return refuse(format!("unexpected {mark}; a parameter is written ?")),
            Token::DoubleQuotedString(text) => {
                return refuse(format!(
                    "double quotes mean nothing; write '{text}' for a string, or `{text}` for a name"
                ));
            }

            // Flink has no such operator, so this closes two types.
            Token::ShiftRight => tokens.push_mut(TokenWithSpan { token: Token::Gt, span }).token.clone(),
            other => other,
        };
        let appended = spellings::append(&mut tokens, TokenWithSpan { token, span });
        appended.map_err(|reason| Error::sql(reason).at(located(span.start)))?;
    }
    Ok(with_rows_in_parentheses(tokens))
}

fn ends_in(tokens: &[TokenWithSpan], keywords: &[Keyword]) -> bool {
    let last = &tokens[tokens.len().saturating_sub(keywords.len())..];
    last.iter().map(|own| keyword_of(&own.token)).eq(keywords.iter().copied())
}

/// The options of each `LOOKUP('key' = 'value', ...)` among some hints. As in Flink, a key may be a bare name.
pub(crate) fn lookup_hints(hints: &str) -> Result<Vec<Options>> {
    let malformed = || Error::sql("a LOOKUP hint holds 'key' = 'value' pairs, with each value in single quotes");
    let Ok(mut parser) = Parser::new(&Flink).try_with_sql(hints) else {
        return if hints.to_uppercase().contains("LOOKUP") { Err(malformed()) } else { Ok(Vec::new()) };
    };
    let option = |parser: &mut Parser<'_>| {
        let key = parser.string().or_else(|_| parser.name().map(|name| name.value))?;
        parser.expect_token(&Token::Eq)?;
        Ok((key, parser.string()?))
    };
    let mut all = Vec::new();
    while parser.peek_token_ref().token != Token::EOF {
        if parser.peek_nth_token_ref(1).token == Token::LParen && parser.eat("LOOKUP") {
            all.push(Options::from_iter(parser.list(option).map_err(|_| malformed())?));
        } else {
            parser.advance_token();
        }
    }
    Ok(all)
}

/// `VALUES 1, 2` is `VALUES (1), (2)`, which alone the parser knows.
fn with_rows_in_parentheses(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    use Keyword::*;
    let is_bare = |pair: &[TokenWithSpan]| {
        keyword_of(&pair[0].token) == VALUES && pair[1].token != Token::LParen && keyword_of(&pair[1].token) != ROW
    };
    let starts: Vec<_> = (0..).zip(tokens.windows(2)).filter_map(|(at, pair)| is_bare(pair).then_some(at)).collect();
    let Some(last) = tokens.last().map(|token| token.span).filter(|_| !starts.is_empty()) else { return tokens };
    // For each list that is open, how many brackets were when it began.
    let (mut all, mut lists, mut depth) = (Vec::new(), Vec::new(), 0);
    for (at, TokenWithSpan { token, span }) in tokens.into_iter().enumerate() {
        let (closes, is_in_list) = (matches!(token, Token::RParen | Token::RBracket), lists.last() == Some(&depth));
        let ends = closes || matches!(keyword_of(&token), UNION | EXCEPT | INTERSECT | ORDER | LIMIT | OFFSET | FETCH);
        let (separates, begins) = (is_in_list && token == Token::Comma, starts.binary_search(&at).is_ok());
        let before = (separates || lists.pop_if(|_| is_in_list && ends).is_some()).then_some(Token::RParen);
        depth += i32::from(matches!(token, Token::LParen | Token::LBracket)) - i32::from(closes);
        lists.extend(begins.then_some(depth));
        let spelled = before.into_iter().chain([token]).chain((separates || begins).then_some(Token::LParen));
        all.extend(spelled.map(|token| TokenWithSpan { token, span }));
    }
    all.extend(lists.iter().map(|_| TokenWithSpan { token: Token::RParen, span: last }));
    all
}

/// `/*+ OPTIONS(...) */` changes a table's rows, so it can't be dropped like other hints. It becomes
/// `(OPTIONS(...))`, which the parser takes for the table's arguments.
fn options_hint(comment: &str) -> Vec<Token> {
    let hints = comment.strip_prefix('+').and_then(|hints| Tokenizer::new(&Flink, hints).tokenize().ok());
    let significant = hints.into_iter().flatten().filter(|token| !matches!(token, Token::Whitespace(_)));
    let hint = significant.skip_while(|token| !matches!(token, Token::Word(word) if word.keyword == Keyword::OPTIONS));
    let mut tokens = vec![Token::LParen];
    tokens.extend(hint.take_while(|token| *token != Token::RParen));
    if tokens.len() == 1 { Vec::new() } else { [tokens, vec![Token::RParen; 2]].concat() }
}

/// An upper bound on the height of a syntax tree.
#[derive(Clone, Copy, Default)]
pub(super) struct Height {
    /// Operators and brackets.
    levels: usize,
    /// `AND`, `OR` and set operators, whose chains the binder walks without recursion.
    links: usize,
}

/// What is known of the tokens since a bracket opened.
#[derive(Default)]
struct Group {
    /// The operators since the last comma or the like, and the tallest group among them.
    operators: usize,
    inner_levels: usize,
    levels: usize,
    inner_links: usize,
    links: usize,
    set_operators: usize,
    most_links: usize,
    awaits_between_and: bool,
}

impl Group {
    fn height(&self) -> Height {
        let levels = self.levels.max(self.operators + self.inner_levels);
        Height { levels, links: self.set_operators + self.most_links.max(self.links) + self.inner_links }
    }

    fn end_operand(&mut self) {
        (self.levels, self.operators, self.inner_levels) = (self.height().levels, 0, 0);
    }

    fn end_expression(&mut self) {
        self.end_operand();
        (self.most_links, self.links) = (self.most_links.max(self.links), 0);
    }

    fn contain(&mut self, inner: Height) {
        self.inner_levels = self.inner_levels.max(inner.levels + 1);
        self.inner_links = self.inner_links.max(inner.links);
    }

    fn add(&mut self, token: &Token) {
        let keyword = keyword_of(token);
        match (token, keyword) {
            (_, Keyword::AND) if std::mem::take(&mut self.awaits_between_and) => {}
            (_, Keyword::AND | Keyword::OR) => {
                self.end_operand();
                self.links += 1;
            }
            (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::MINUS) => {
                self.end_expression();
                self.set_operators += 1;
            }
            (Token::Comma, _) | (_, Keyword::WHEN | Keyword::THEN | Keyword::ELSE) => self.end_expression(),
            (Token::Word(_) | Token::Number(..) | Token::SingleQuotedString(_) | Token::Period, Keyword::NoKeyword) => {
            }
            _ => {
                self.operators += 1;
                self.awaits_between_and |= keyword == Keyword::BETWEEN;
            }
        }
    }
}

impl Height {
    /// Measures the tree that the tokens would give, and refuses it past the limits.
    pub fn measure(tokens: &[TokenWithSpan]) -> Result<Self> {
        let (mut group, mut outer) = (Group::default(), Vec::new());
        for TokenWithSpan { token, span } in tokens {
            let keyword = keyword_of(token);
            if matches!(token, Token::LParen | Token::LBracket) || keyword == Keyword::CASE {
                outer.push(std::mem::take(&mut group));
            } else if (matches!(token, Token::RParen | Token::RBracket) || keyword == Keyword::END)
                && let Some(parent) = outer.pop()
            {
                let inner = std::mem::replace(&mut group, parent).height();
                group.contain(inner);
                group.operators += usize::from(*token == Token::RBracket);
            } else {
                group.add(token);
            }
            group.height().check(outer.len()).map_err(|error| error.at(located(span.start)))?;
        }
        // Brackets that stay open are the parser's to report, but it builds their trees first.
        outer.into_iter().rev().try_fold(group.height(), |inner, mut parent| {
            parent.contain(inner);
            parent.height().check(0)
        })
    }

    fn check(self, enclosing: usize) -> Result<Self> {
        if self.levels + enclosing > limits::DEPTH {
            return Err(limits::too_deep());
        }
        if self.links >= limits::CHAIN_TERMS {
            let limit = limits::CHAIN_TERMS;
            return Err(Error::sql(format!("a chain of AND, OR or UNION is longer than the limit of {limit} terms")));
        }
        Ok(self)
    }

    /// Runs `work` with enough stack to drop a tree of this height, which recurses.
    pub fn with_stack<T>(self, work: impl FnOnce() -> T) -> T {
        let needed = 1024 * (self.levels + self.links);
        stacker::maybe_grow(needed, 2 * needed + (1 << 20), work)
    }
}

/// A syntax tree that can be dropped on any thread's stack.
pub struct Tree<T> {
    root: Option<T>,
    height: Height,
}

impl<T> Tree<T> {
    pub(super) fn new(root: T, height: Height) -> Self {
        Self { root: Some(root), height }
    }
}

impl<T> Deref for Tree<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.root.as_ref().expect("only `drop` takes the root")
    }
}

impl<T> Drop for Tree<T> {
    fn drop(&mut self) {
        self.height.with_stack(|| self.root = None);
    }
}
