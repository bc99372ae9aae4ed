//! What is read from a statement's text, since its syntax tree doesn't tell, or sqlc can't parse it.

use sqlc_runtime::secrets::Secrets;

/// Words, quoted texts with their quotes, and other characters. Comments are left out, and hints unless `in_hints`.
fn tokens(mut sql: &str, in_hints: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            sql = sql.trim_start();
            let first = sql.chars().next()?;
            let until = |from: usize, end: &str| sql[from..].find(end).map_or(sql.len(), |at| from + at + end.len());
            let is_in_word = |c: char| c.is_alphanumeric() || "_$".contains(c);
            let (length, counts) = match (first, sql.get(..2)) {
                (_, Some("--" | "//")) => (until(2, "\n"), false),
                (_, Some("/*")) if !(in_hints && sql.starts_with("/*+")) => (until(2, "*/"), false),
                ('\'' | '`' | '"', _) => {
                    let mut end = until(1, &sql[..1]);
                    while sql[end..].starts_with(first) {
                        end = until(end + 1, &sql[..1]);
                    }
                    (end, true)
                }
                _ if is_in_word(first) => (sql.find(|c| !is_in_word(c)).unwrap_or(sql.len()), true),
                _ => (first.len_utf8(), true),
            };
            let token;
            (token, sql) = sql.split_at(length);
            if counts {
                return Some(token);
            }
        }
    })
}

/// Whether the outermost query has an `ORDER BY`. A plan doesn't tell it from a subquery's, which promises nothing.
pub fn is_ordered(query: &str) -> bool {
    let (mut depth, mut least, mut ordered) = (0, i32::MAX, None);
    for token in tokens(query, false) {
        match token {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => least = least.min(depth),
        }
        if token.eq_ignore_ascii_case("ORDER") && depth == least {
            ordered = Some(depth);
        }
    }
    ordered == Some(least)
}

/// Adds those of each `'key' = 'value'`, which Flink's messages may quote.
pub fn add_secrets(sql: &str, secrets: &mut Secrets) {
    let literal = |token: &str| Some(token.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'"));
    for tokens in tokens(sql, true).collect::<Vec<_>>().windows(3).filter(|tokens| tokens[1] == "=") {
        if let (Some(key), Some(value)) = (literal(tokens[0]), literal(tokens[2])) {
            secrets.add_option(&key, &value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_order_counts() {
        for query in ["SELECT a FROM t order by a", "((TABLE t ORDER BY a))", "(VALUES (1)) UNION (TABLE t) ORDER BY 1"]
        {
            assert!(is_ordered(query), "{query}");
        }
        let unordered = [
            "SELECT * FROM (SELECT a FROM t ORDER BY a)",
            "(TABLE t ORDER BY a LIMIT 1) UNION (TABLE u)",
            "SELECT RANK() OVER (ORDER BY a), 'it''s ORDER BY', `order`, my_order FROM t -- ORDER BY a",
            "SELECT /* ORDER BY */ 'é",
        ];
        for query in unordered {
            assert!(!is_ordered(query), "{query}");
        }
    }

    #[test]
    fn secrets_are_found_in_options_and_hints() {
        let mut secrets = Secrets::default();
        add_secrets(
            "-- it's\nSET 'a.token' = 'one''s own'; TABLE t /*+ OPTIONS('pwd' = 'other', 'x' = 'open') */",
            &mut secrets,
        );
        assert_eq!(secrets.scrubbed("one's own, other, open"), "******, ******, open");
    }
}
