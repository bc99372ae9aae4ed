//! Writes a tree in the syntax of `fancy-regex`.
//!
//! Java's `$`, `^` and `\b` take look-arounds to spell, which force the slow, backtracking engine. On most text
//! they equal the engine's own anchors, so a pattern has a spelling for such text and one for any.

use std::fmt::Write;

use super::sets::{self, Set, TERMINATORS};
use super::tree::{Anchor, Node};

/// The text that a spelling is right for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Text {
    /// What [`Shortcuts::classify`] finds plain.
    Plain,
    Any,
}

/// What is known of a long text, so that each search of it needn't read it all.
#[derive(Clone, Copy, Debug)]
pub struct Survey {
    /// Whether each character is one byte.
    pub is_ascii: bool,
    has_terminator: bool,
}

impl Survey {
    pub(crate) fn of(text: &str) -> Self {
        let is_ascii = text.is_ascii();
        // Looking for each by itself takes a vector at a time.
        let has_terminator = TERMINATORS.iter().any(|&c| (c.is_ascii() || !is_ascii) && text.contains(c));
        Self { is_ascii, has_terminator }
    }
}

/// What a pattern's plain spelling assumes of the text.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shortcuts {
    no_final_terminator: bool,
    /// One line that isn't empty.
    one_line: bool,
    ascii: bool,
}

impl Shortcuts {
    pub fn of(tree: &Node) -> Self {
        let has = |test: fn(&Anchor) -> bool| tree.any(&|node| matches!(node, Node::Anchor(anchor) if test(anchor)));
        Self {
            no_final_terminator: has(|anchor| matches!(anchor, Anchor::LastLineEnd { .. })),
            one_line: has(|anchor| matches!(anchor, Anchor::LineStart { .. } | Anchor::LineEnd { .. })),
            ascii: has(|anchor| matches!(anchor, Anchor::WordBoundary { .. })),
        }
    }

    pub fn classify(self, text: &str, survey: Option<Survey>) -> Text {
        let is_broken = (self.no_final_terminator && text.ends_with(TERMINATORS))
            || (self.one_line
                && (text.is_empty() || survey.map_or_else(|| text.contains(TERMINATORS), |own| own.has_terminator)))
            || (self.ascii && !survey.map_or_else(|| text.is_ascii(), |own| own.is_ascii));
        if is_broken { Text::Any } else { Text::Plain }
    }
}

pub(super) fn emit(tree: &Node, text: Text) -> String {
    let mut out = String::new();
    write_node(&mut out, tree, text);
    out
}

fn write_node(out: &mut String, node: &Node, text: Text) {
    let mut enclose = |opening: &str, body: &Node| {
        out.push_str(opening);
        write_node(out, body, text);
        out.push(')');
    };
    match node {
        Node::Set(set) => out.push_str(&class(set)),
        Node::Sequence(nodes) => nodes.iter().for_each(|node| write_node(out, node, text)),
        Node::Choice(nodes) => {
            for (i, node) in nodes.iter().enumerate() {
                out.push_str(if i == 0 { "(?:" } else { "|" });
                write_node(out, node, text);
            }
            out.push(')');
        }
        Node::Group(_, body) => enclose("(", body),
        Node::Atomic(body) => enclose("(?>", body),
        Node::Look { behind, negative, body } => {
            enclose([["(?=", "(?!"], ["(?<=", "(?<!"]][usize::from(*behind)][usize::from(*negative)], body);
        }
        // The engine refuses to repeat what has no length. Once is as good as often.
        Node::Repeat { body, min, lazy, .. } if body.length().1 == 0 => {
            let body = emit(body, text);
            _ = match (min, lazy) {
                (1.., _) => write!(out, "{body}"),
                (0, false) => write!(out, "(?:{body}|)"),
                (0, true) => write!(out, "(?:|{body})"),
            };
        }
        Node::Repeat { body, min, max, lazy } => {
            enclose("(?:", body);
            let max = max.map_or_else(String::new, |max| max.to_string());
            _ = write!(out, "{{{min},{max}}}{}", if *lazy { "?" } else { "" });
        }
        Node::Anchor(Anchor::WordBoundary { negative }) if text == Text::Any => out.push_str(&word_boundary(*negative)),
        Node::Anchor(anchor) => out.push_str(spell_anchor(*anchor, text)),
        Node::LineBreak => out.push_str(r"(?:\r\n|[\n-\r\x85\u2028\u2029])"),
        Node::BackReference { group, ignore_case } => {
            _ = write!(out, r"(?{}:\k<{group}>)", if *ignore_case { "i" } else { "" });
        }
    }
}

fn class(set: &Set) -> String {
    let code = |c: char| format!(r"\x{{{:x}}}", u32::from(c));
    match set.ranges() {
        [] => r"[^\x00-\x{10ffff}]".to_owned(),
        [only] if only.start() == only.end() => code(only.start()),
        ranges => {
            let ranges: String = ranges.iter().map(|range| code(range.start()) + "-" + &code(range.end())).collect();
            format!("[{ranges}]")
        }
    }
}

/// No line starts or ends inside `\r\n`, and none starts at the end of the text.
fn spell_anchor(anchor: Anchor, text: Text) -> &'static str {
    match (anchor, text) {
        (Anchor::WordBoundary { negative: false }, _) => r"\b",
        (Anchor::WordBoundary { negative: true }, _) => r"\B",
        (Anchor::Start, _) | (Anchor::LineStart { .. }, Text::Plain) => r"\A",
        (Anchor::End, _) | (_, Text::Plain) => r"\z",
        (Anchor::LastLineEnd { unix: true }, _) => r"(?=\n?\z)",
        (Anchor::LastLineEnd { unix: false }, _) => r"(?=(?:\r\n|(?<!\r)\n|[\r\x85\u2028\u2029]|)\z)",
        (Anchor::LineEnd { unix: true }, _) => r"(?m:$)",
        (Anchor::LineEnd { unix: false }, _) => r"(?=(?<!\r)\n|[\r\x85\u2028\u2029]|\z)",
        (Anchor::LineStart { unix: true }, _) => r"(?m:^)(?!\z)",
        (Anchor::LineStart { unix: false }, _) => r"(?>\A|(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n))(?!\z)",
    }
}

/// Up to JDK 18, `\b` knows more word characters than `\w`: all letters and digits, and the accents on them.
fn word_boundary(negative: bool) -> String {
    let [word, mark, near_base, near_mark] =
        [r"\p{L}\p{Nd}_", r"\p{gc=Mn}", r"\p{L}\p{Nd}&&\x00-\uffff", r"\p{gc=Mn}&&\x00-\uffff"]
            .map(|set| class(&sets::unicode(set)));
    let before = format!("(?<={word}|{near_base}{near_mark}+)");
    let after = format!("(?={word}|(?={mark})(?<={near_base}{near_mark}*){mark})");
    if negative {
        format!("(?>{before}{after}|(?!{before})(?!{after}))")
    } else {
        format!("(?>{before}(?!{after})|(?!{before}){after})")
    }
}
