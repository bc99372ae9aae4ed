//! Regular expressions with the syntax and meaning of JDK 17's `java.util.regex`.
//!
//! A pattern is parsed by Java's rules into a tree whose sets of characters are spelled out (`parse`, `class`,
//! `sets`), checked for shapes on which engines disagree (`exactness`), and written for `fancy-regex` (`emit`).
//!
//! Text is matched by whole code points, and positions count bytes. Java counts UTF-16 units in two places: after
//! an empty match, where it may split a character beyond U+FFFF, and in the length of a look-behind.

mod class;
mod emit;
mod exactness;
mod parse;
mod runs;
mod sets;
mod similar;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;
use std::sync::OnceLock;

pub use emit::Survey;
use emit::{Shortcuts, Text};
use exactness::Doubt;
use regex_automata::{Input, meta};
use runs::Runs;
pub(crate) use sets::{Set, TERMINATORS, unicode};
pub use similar::similar_to;
use tree::Node;

pub use crate::text::BadPattern;
use crate::{Error, Result};

/// How often one search may backtrack, in a text of up to so many bytes. The first is a fraction of a second's work. Each
/// position at which no match starts counts as once, so a longer text needs more.
const BACKTRACK_LIMITS: [(usize, usize); 3] =
    [(10_000_000, 1 << 20), (160_000_000, 16 << 20), (2_560_000_000, usize::MAX)];

/// Groups with lower numbers are found without allocating, where the pattern allows.
const QUICK_GROUPS: usize = 16;

/// How much a caller wants to know of a match. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Whether there is one: [`Regex::is_match`] and [`Regex::matches`].
    Verdict,
    /// Where it is: [`Regex::find_at`] and `Regex::find_iter`.
    Span,
    /// What its groups hold: [`Regex::captures_at`] and [`Regex::whole_captures`].
    Groups,
}

/// A compiled Java pattern. Threads may share it, but each searches faster with a clone of its own.
///
/// A search fails if it backtracks without end, or asks for a [`Detail`] that [`Regex::supports`] denies.
#[derive(Clone, Debug)]
pub struct Regex {
    tree: Node,
    /// The name of each group, from 1 on.
    names: Vec<Option<String>>,
    /// The [`Node::margins`] of the first groups, from 1 on.
    margins: Vec<Option<(usize, usize)>>,
    runs: Option<Runs>,
    doubt: Option<Doubt>,
    shortcuts: Shortcuts,
    /// By their limits, by [`Extent`] and by [`Text`].
    engines: [[[Engine; 2]; 2]; BACKTRACK_LIMITS.len()],
    /// The automaton that `fancy-regex` hands a plain pattern to, which finds groups without allocating.
    automaton: OnceLock<Option<meta::Regex>>,
}

/// It is compiled when first needed.
type Engine = OnceLock<Result<Box<fancy_regex::Regex>, BadPattern>>;

/// How much of the text must match.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Part,
    Whole,
}

/// The groups of one match.
#[derive(Debug)]
pub struct Captures<'t>(fancy_regex::Captures<'t, str>);

impl<'t> Captures<'t> {
    /// A group's text, if there is such a group and it took part. Group 0 is the whole match.
    pub fn get(&self, group: usize) -> Option<&'t str> {
        self.0.get(group).map(|found| found.as_str())
    }

    /// Where that text is.
    pub fn range(&self, group: usize) -> Option<Range<usize>> {
        self.0.get(group).map(|found| found.range())
    }
}

impl Regex {
    /// Compiles a pattern, as `Pattern.compile` does. Flags go in front of it, as in `(?i)`.
    pub fn new(pattern: &str) -> Result<Self, BadPattern> {
        let (tree, names) = parse::parse(pattern)?;
        Self::from_tree(tree, names)
    }

    fn from_tree(tree: Node, names: Vec<Option<String>>) -> Result<Self, BadPattern> {
        let (doubt, shortcuts) = (exactness::doubt(&tree), Shortcuts::of(&tree));
        let margins = (1..QUICK_GROUPS.min(names.len() + 1)).map(|group| tree.margins(group)).collect();
        let (runs, engines, automaton) = (Runs::of(&tree), Default::default(), OnceLock::new());
        let regex = Self { tree, names, margins, runs, doubt, shortcuts, engines, automaton };
        regex.supports(Detail::Verdict)?;
        regex.engine(0, Extent::Part, Text::Plain)?;
        Ok(regex)
    }

    /// Whether searches can tell this much exactly as Java does. For a few patterns, such as `(a*)*`, only the
    /// verdict is sure. Ask when planning, to refuse them before the first row.
    pub fn supports(&self, detail: Detail) -> Result<(), BadPattern> {
        match self.doubt {
            Some(doubt) if doubt.about <= detail => BadPattern::declined(doubt.reason),
            _ => Ok(()),
        }
    }

    /// The number of capturing groups, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.names.len()
    }

    /// The number of the group with this name.
    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| other.as_deref() == Some(name)).map(|index| index + 1)
    }

    /// Whether any part of the text matches: Java's `find`.
    pub(crate) fn is_match(&self, text: &str) -> Result<bool> {
        self.engine_for((text, None), Extent::Part, Detail::Verdict)?.is_match(text).map_err(gave_up)
    }

    /// Whether the whole text matches: Java's `matches`.
    pub fn matches(&self, text: &str) -> Result<bool> {
        self.engine_for((text, None), Extent::Whole, Detail::Verdict)?.is_match(text).map_err(gave_up)
    }

    /// The first match that begins at or after `start`. Anchors and look-behinds still see the text before it.
    pub fn find_at(&self, text: &str, start: usize) -> Result<Option<Range<usize>>> {
        self.find_surveyed(text, None, start)
    }

    /// [`find_at`](Self::find_at), for one of many searches of a text.
    pub fn find_surveyed(&self, text: &str, survey: Option<Survey>, start: usize) -> Result<Option<Range<usize>>> {
        find(self.engine_for((text, survey), Extent::Part, Detail::Span)?, text, start)
    }

    /// The groups of the match that [`find_at`](Self::find_at) finds. Unlike that, this allocates.
    pub fn captures_at<'t>(&self, text: &'t str, start: usize) -> Result<Option<Captures<'t>>> {
        self.captures_surveyed(text, None, start)
    }

    /// [`captures_at`](Self::captures_at), for one of many searches of a text.
    pub fn captures_surveyed<'t>(
        &self,
        text: &'t str,
        survey: Option<Survey>,
        start: usize,
    ) -> Result<Option<Captures<'t>>> {
        captures(self.engine_for((text, survey), Extent::Part, Detail::Groups)?, text, start)
    }

    /// Where one group of the first match is, if it took part. Group 0 needs only [`Detail::Span`].
    pub(crate) fn first_group(&self, text: &str, group: usize) -> Result<Option<Range<usize>>> {
        self.supports(if group == 0 { Detail::Span } else { Detail::Groups })?;
        let (anchored, floating) = match &self.runs {
            Some(runs) if runs.is_anchored() => (Some(runs), None),
            runs => (None, runs.as_ref()),
        };
        if let Some(found) = anchored.and_then(|runs| runs.group(text, 0, group)) {
            return Ok(Some(found));
        }
        if group == 0 {
            return self.find_at(text, 0);
        }
        if let Some(&Some((before, after))) = self.margins.get(group - 1) {
            // Finding only the match is several times faster.
            return Ok(self.find_at(text, 0)?.map(|found| {
                let before: usize = text[found.start..].chars().take(before).map(char::len_utf8).sum();
                found.start + before
                    ..found.end - text[..found.end].chars().rev().take(after).map(char::len_utf8).sum::<usize>()
            }));
        }
        if let Some(runs) = floating {
            let Some(whole) = self.find_at(text, 0)? else { return Ok(None) };
            if let Some(found) = runs.group(text, whole.start, group) {
                return Ok(Some(found));
            }
        }
        let mut slots = [None; 2 * QUICK_GROUPS];
        if group < QUICK_GROUPS
            && self.shortcuts.classify(text, None) == Text::Plain
            && let Some(automaton) =
                self.automaton.get_or_init(|| meta::Regex::new(&emit::emit(&self.tree, Text::Plain)).ok())
        {
            let found = automaton.search_slots(&Input::new(text), &mut slots[..2 * group + 2]);
            return Ok(found
                .and(slots[2 * group].zip(slots[2 * group + 1]))
                .map(|(start, end)| start.get()..end.get()));
        }
        Ok(self.captures_at(text, 0)?.and_then(|groups| groups.range(group)))
    }

    /// The groups, if the whole text matches.
    pub fn whole_captures<'t>(&self, text: &'t str) -> Result<Option<Captures<'t>>> {
        captures(self.engine_for((text, None), Extent::Whole, Detail::Groups)?, text, 0)
    }

    /// The matches of repeated `find`s. As in Java, an empty match may directly follow another match.
    pub(crate) fn find_iter(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>>> {
        let mut next = Some((self.engine_for((text, None), Extent::Part, Detail::Span), 0));
        std::iter::from_fn(move || {
            let (engine, start) = next.take()?;
            let found = engine.clone().and_then(|engine| find(engine, text, start)).transpose()?;
            next = found.as_ref().ok().map(|found| (engine, found.end + usize::from(found.is_empty())));
            Some(found)
        })
    }

    fn engine_for(
        &self,
        (text, survey): (&str, Option<Survey>),
        extent: Extent,
        detail: Detail,
    ) -> Result<&fancy_regex::Regex> {
        self.supports(detail)?;
        let limit = BACKTRACK_LIMITS.iter().take_while(|&&(_, longest)| text.len() > longest).count();
        Ok(self.engine(limit, extent, self.shortcuts.classify(text, survey))?)
    }

    fn engine(&self, limit: usize, extent: Extent, text: Text) -> Result<&fancy_regex::Regex, BadPattern> {
        let compile = || {
            let pattern = emit::emit(&self.tree, text);
            let pattern = if extent == Extent::Whole { format!(r"\A(?:{pattern})\z") } else { pattern };
            let built = fancy_regex::RegexBuilder::new(&pattern)
                .backtrack_limit(BACKTRACK_LIMITS[limit].0)
                .backref_fold(Some(|c| c.to_ascii_lowercase()))
                .build();
            built
                .map(Box::new)
                .or_else(|error| BadPattern::declined(format!("it is too large or too intricate ({error})")))
        };
        self.engines[limit][extent as usize][text as usize].get_or_init(compile).as_deref().map_err(Clone::clone)
    }
}

fn find(engine: &fancy_regex::Regex, text: &str, start: usize) -> Result<Option<Range<usize>>> {
    let Some(start) = boundary(text, start) else { return Ok(None) };
    Ok(engine.find_from_pos(text, start).map_err(gave_up)?.map(|found| found.range()))
}

fn captures<'t>(engine: &fancy_regex::Regex, text: &'t str, start: usize) -> Result<Option<Captures<'t>>> {
    let Some(start) = boundary(text, start) else { return Ok(None) };
    Ok(engine.captures_from_pos(text, start).map_err(gave_up)?.map(Captures))
}

/// The first position between characters at or after `start`.
fn boundary(text: &str, start: usize) -> Option<usize> {
    (start <= text.len()).then(|| text.ceil_char_boundary(start))
}

fn gave_up(_: fancy_regex::Error) -> Error {
    Error::data("the regular expression backtracks too much on this text; try possessive quantifiers, such as a++")
}
