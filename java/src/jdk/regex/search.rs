//! The kernels behind patterns. They take a pattern as its text with its flags in front, and count in UTF-16 units.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use sqlc_runtime::Result;
use sqlc_runtime::abi::{Bytes, Context};
use sqlc_runtime::kernels::patterns::cache::Cache;
use sqlc_runtime::regex::{BadPattern, Detail, Regex, Survey};

use crate::class::Class;
use crate::jdk::kernels;
use crate::jdk::string::{joined, locate, part, unit_at};
use crate::machine::Machine;
use crate::placement::FORCE_HOSTING;
use crate::wtf8;

/// Where a match may be.
pub(super) const ANYWHERE: i32 = 0;
pub(super) const START: i32 = 1;
pub(super) const WHOLE: i32 = 2;

const FLAG_LETTERS: [(i32, u8); 7] = [(1, b'd'), (2, b'i'), (4, b'x'), (8, b'm'), (32, b's'), (64, b'u'), (256, b'U')];
const LITERAL: i32 = 16;
pub(super) const KNOWN_FLAGS: i32 = 0x17f;

pub(super) const NO_GROUP: &str = "No group ";
pub(super) const NO_NAMED_GROUP: &str = "No group with name ";

/// What a pattern sees in place of half a pair: a character that is as wide, and in none of the usual classes.
const STAND_IN: char = '\u{ffff}';

/// Where each group begins and ends, or -1 twice.
type Bounds = smallvec::SmallVec<[i32; 8]>;

pub(super) fn compiled(pattern: &[u8]) -> Result<Rc<Regex>, BadPattern> {
    thread_local!(static COMPILED: Cache<Regex> = Cache::new());
    let pattern = str::from_utf8(pattern).map_err(|_| BadPattern::Declined("it holds half a surrogate pair".into()))?;
    COMPILED.with(|cache| cache.get(pattern, None, |pattern, _| Regex::new(pattern)))
}

/// Whether a pattern might tell [`STAND_IN`] from half a pair: by a back-reference, a category, or a range near them.
fn may_see_stand_in(pattern: &[u8]) -> bool {
    let is_telling = |at: usize| {
        matches!(
            pattern[at..],
            [b'\\', b'1'..=b'9' | b'k' | b'N', ..]
                | [b'\\', b'x', b'{', ..]
                | [b'\\', b'u', b'd'..=b'f' | b'D'..=b'F', ..]
                | [b'p' | b'P' | b'{' | b's' | b'=', b'C', ..]
                | [b'-', 0xee | 0xef, ..]
                | [0xee | 0xef, _, _, b'-', ..]
                | [0xef, 0xbf, 0xbf, ..]
        )
    };
    (0..pattern.len()).any(is_telling)
}

fn searchable<'a>(pattern: &[u8], text: &'a [u8]) -> Result<Cow<'a, str>, BadPattern> {
    match str::from_utf8(text) {
        Ok(text) => Ok(text.into()),
        _ if may_see_stand_in(pattern) => Err(BadPattern::Declined("the text holds half a surrogate pair".into())),
        _ => Ok(wtf8::points(text).map(|point| char::from_u32(point).unwrap_or(STAND_IN)).collect()),
    }
}

/// A text being searched.
struct Search<'a> {
    context: &'a Context,
    regex: Rc<Regex>,
    bytes: Bytes<'a>,
    text: Cow<'a, str>,
    survey: Option<Survey>,
    is_ascii: bool,
}

impl<'a> Search<'a> {
    fn new(context: &'a Context, pattern: &[u8], bytes: Bytes<'a>) -> Result<Self> {
        let with_remedy = |fault| match fault {
            BadPattern::Declined(reason) => BadPattern::Declined(format!("{reason}; {FORCE_HOSTING}")),
            invalid => invalid,
        };
        let regex = compiled(pattern).map_err(with_remedy)?;
        let (text, survey) = match context.as_text(bytes) {
            Some((text, survey)) => (text.into(), survey),
            None => (searchable(pattern, bytes.as_slice()).map_err(with_remedy)?, None),
        };
        let is_ascii = survey.map_or_else(|| bytes.is_ascii(), |survey| survey.is_ascii);
        Ok(Self { context, regex, bytes, text, survey, is_ascii })
    }

    fn unit_at(&self, at: usize) -> i32 {
        (if self.is_ascii { at } else { unit_at(self.context, self.bytes, at) }) as i32
    }

    fn length(&self) -> i32 {
        self.unit_at(self.bytes.len())
    }

    fn part(&self, start: i32, end: i32) -> Bytes<'a> {
        let within = self.is_ascii.then(|| self.bytes.containing(&self.bytes[start as usize..end as usize])).flatten();
        within.unwrap_or_else(|| part(self.context, self.bytes, start, end))
    }

    /// The first match from a position on. Its groups are listed if they are wanted and can be told exactly.
    fn find(&self, from: i32, extent: i32, wants_groups: bool) -> Result<Option<Bounds>> {
        if from > self.length() {
            return Ok(None);
        }
        let (start, is_inside) =
            if self.is_ascii { (from as usize, false) } else { locate(self.context, self.bytes, from as usize) };
        // After an empty match Java goes on between the halves of a pair, and sees each by itself.
        let parted =
            is_inside.then(|| format!("{}{STAND_IN}{STAND_IN}{}", &self.text[..start], &self.text[start + 4..]));
        let (text, start) =
            parted.as_ref().map_or((&*self.text, start), |parted| (parted, start + STAND_IN.len_utf8()));
        let unit = |at: usize| if is_inside { wtf8::length(&text.as_bytes()[..at]) as i32 } else { self.unit_at(at) };
        let bounds = |span: Option<Range<usize>>| span.map_or([-1; 2], |span| [unit(span.start), unit(span.end)]);
        let found: Option<Bounds> = if wants_groups
            && self.regex.group_count() > 0
            && self.regex.supports(Detail::Groups).is_ok()
        {
            let groups = if extent == WHOLE {
                self.regex.whole_captures(text)
            } else {
                self.regex.captures_surveyed(text, self.survey, start)
            }?;
            groups.map(|groups| (0..=self.regex.group_count()).flat_map(|group| bounds(groups.range(group))).collect())
        } else {
            let span = if extent == WHOLE {
                self.regex.matches(text)?.then_some(0..text.len())
            } else {
                self.regex.find_surveyed(text, self.survey, start)?
            };
            span.map(|span| bounds(Some(span)).into_iter().collect())
        };
        Ok(found.filter(|bounds| extent != START || bounds[0] == 0))
    }

    fn all(&self, wants_groups: bool) -> impl Iterator<Item = Result<Bounds>> {
        let next =
            move |from: i32| self.context.poll().and_then(|()| self.find(from, ANYWHERE, wants_groups)).transpose();
        std::iter::successors(next(0), move |last| {
            last.as_ref().ok().and_then(|last| next(last[1] + i32::from(last[0] == last[1])))
        })
    }

    fn expand(&self, pieces: &[Piece<'_>], bounds: &[i32], out: &mut Vec<u8>) -> Result<()> {
        for piece in pieces {
            let bytes = match *piece {
                Piece::Text(text) => text,
                Piece::Group(group) => {
                    self.regex.supports(if group == 0 { Detail::Span } else { Detail::Groups })?;
                    if bounds[2 * group] < 0 {
                        &[]
                    } else {
                        self.part(bounds[2 * group], bounds[2 * group + 1]).as_slice()
                    }
                }
            };
            self.context.allow(out.len() + bytes.len())?;
            out.extend_from_slice(bytes);
        }
        Ok(())
    }
}

enum Piece<'a> {
    Text(&'a [u8]),
    Group(usize),
}

/// A replacement's pieces, or Java's message for what is wrong with it.
fn pieces<'a>(regex: &Regex, mut rest: &'a [u8]) -> Result<Vec<Piece<'a>>, String> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let (piece, taken) = match rest {
            [b'\\'] => return Err("character to be escaped is missing".into()),
            [b'\\', ..] => (Piece::Text(&rest[1..2]), 2),
            [b'$'] => return Err("Illegal group reference: group index is missing".into()),
            [b'$', b'{', tail @ ..] => {
                let (name, after) = tail.split_at(tail.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
                let name = match (wtf8::lossy(name), after) {
                    (name, _) if name.is_empty() => return Err("named capturing group has 0 length name".into()),
                    (name, [b'}', ..]) if name.starts_with(|c: char| c.is_ascii_digit()) => {
                        return Err(format!("capturing group name {{{name}}} starts with digit character"));
                    }
                    (name, [b'}', ..]) => name,
                    _ => return Err("named capturing group is missing trailing '}'".into()),
                };
                (
                    Piece::Group(regex.group_named(&name).ok_or_else(|| format!("{NO_NAMED_GROUP}{{{name}}}"))?),
                    name.len() + 3,
                )
            }
            [b'$', first @ b'0'..=b'9', more @ ..] => {
                // A further digit belongs to the number as long as there is such a group.
                let (mut group, mut taken) = (usize::from(first - b'0'), 2);
                for digit in more.iter().map_while(|&byte| char::from(byte).to_digit(10)) {
                    let Some(longer) =
                        Some(group * 10 + digit as usize).filter(|&longer| longer <= regex.group_count())
                    else {
                        break;
                    };
                    (group, taken) = (longer, taken + 1);
                }
                if group > regex.group_count() {
                    return Err(format!("{NO_GROUP}{group}"));
                }
                (Piece::Group(group), taken)
            }
            [b'$', ..] => return Err("Illegal group reference".into()),
            _ => {
                let plain = memchr::memchr2(b'\\', b'$', rest).unwrap_or(rest.len());
                (Piece::Text(&rest[..plain]), plain)
            }
        };
        pieces.push(piece);
        rest = &rest[taken..];
    }
    Ok(pieces)
}

/// The one ASCII character that a pattern stands for, if it is that simple.
pub(super) fn plain_byte(pattern: &[u8]) -> Option<u8> {
    match *pattern {
        [byte] if !b".$|()[{^?*+\\".contains(&byte) => Some(byte),
        [b'\\', byte] if byte.is_ascii_punctuation() => Some(byte),
        _ => None,
    }
}

kernels! {
    pub(super) WITH_FLAGS = fn with_flags<'a>(context: &'a Context, pattern: Bytes<'a>, flags: i32) -> Bytes<'a> {
        let (pattern, flags) = if flags & LITERAL == 0 { (pattern, flags) } else { (quote(context, pattern), flags & (2 | 64 | 256)) };
        let letters: Vec<_> = FLAG_LETTERS.iter().filter(|(flag, _)| flags & flag != 0).map(|&(_, letter)| letter).collect();
        if letters.is_empty() { pattern } else { context.bytes(&[b"(?", &letters[..], b")", &pattern].concat()) }
    }

    pub(super) FAULT = fn pattern_fault<'a>(context: &'a Context, pattern: Bytes<'_>) -> Result<Option<Bytes<'a>>> {
        match plain_byte(&pattern).map_or_else(|| compiled(&pattern).map(drop), |_| Ok(())) {
            Err(BadPattern::Invalid(fault)) => Ok(Some(context.bytes(fault.as_bytes()))),
            other => Ok(other.map(|()| None)?),
        }
    }

    pub(super) QUOTE = fn quote<'a>(context: &'a Context, text: Bytes<'_>) -> Bytes<'a> {
        let inside = text.iter().enumerate().flat_map(|(at, byte)| {
            if *byte == b'E' && text[..at].ends_with(b"\\") { &b"E\\\\E\\Q"[..] } else { std::slice::from_ref(byte) }
        });
        context.bytes(&b"\\Q".iter().chain(inside).chain(b"\\E").copied().collect::<Vec<_>>())
    }

    pub(super) QUOTE_REPLACEMENT = fn quote_replacement<'a>(context: &'a Context, text: Bytes<'_>) -> Bytes<'a> {
        let escaped = text.iter().flat_map(|&byte| matches!(byte, b'\\' | b'$').then_some(b'\\').into_iter().chain([byte]));
        context.bytes(&escaped.collect::<Vec<_>>())
    }

    pub(super) MATCHES = fn matches_whole(pattern: Bytes<'_>, text: Bytes<'_>) -> Result<bool> {
        compiled(&pattern)?.matches(&searchable(&pattern, &text)?)
    }

    pub(super) SEARCH = fn search<'a>(context: &'a Context, pattern: Bytes<'_>, text: Bytes<'a>, from: i32, extent: i32) -> Result<Option<Bytes<'a>>> {
        let found = Search::new(context, &pattern, text)?.find(from, extent, true)?;
        Ok(found.map(|bounds| context.bytes(&bounds.iter().flat_map(|bound| bound.to_le_bytes()).collect::<smallvec::SmallVec<[_; 32]>>())))
    }

    pub(super) BOUND = fn group_bound(groups: Bytes<'_>, index: i32) -> i32 {
        groups.as_chunks().0.get(index as usize).map_or(-1, |&bound| i32::from_le_bytes(bound))
    }

    pub(super) GROUP_COUNT = fn group_count(pattern: Bytes<'_>) -> Result<i32> {
        Ok(compiled(&pattern)?.group_count() as i32)
    }

    pub(super) GROUP_NAMED = fn group_named(pattern: Bytes<'_>, name: Bytes<'_>) -> Result<Option<i32>> {
        Ok(compiled(&pattern)?.group_named(&wtf8::lossy(&name)).map(|group| group as i32))
    }

    pub(super) HAS_GROUP = fn has_group(pattern: Bytes<'_>, group: i32) -> Result<Option<bool>> {
        let regex = compiled(&pattern)?;
        regex.supports(if group == 0 { Detail::Verdict } else { Detail::Groups })?;
        Ok((group as usize <= regex.group_count()).then_some(true))
    }

    pub(super) REPLACEMENT_FAULT = fn replacement_fault<'a>(context: &'a Context, pattern: Bytes<'_>, replacement: Bytes<'_>) -> Result<Bytes<'a>> {
        Ok(context.bytes(pieces(&*compiled(&pattern)?, &replacement).err().unwrap_or_default().as_bytes()))
    }

    pub(super) EXPAND = fn expand<'a>(context: &'a Context, pattern: Bytes<'_>, text: Bytes<'a>, groups: Bytes<'_>, replacement: Bytes<'_>) -> Result<Option<Bytes<'a>>> {
        let (search, mut out) = (Search::new(context, &pattern, text)?, Vec::new());
        let Ok(pieces) = pieces(&search.regex, &replacement) else { return Ok(None) };
        let bounds: Bounds = groups.as_chunks().0.iter().map(|&bound| i32::from_le_bytes(bound)).collect();
        search.expand(&pieces, &bounds, &mut out).map(|()| Some(joined(context, &out)))
    }

    pub(super) REPLACE = fn replace_matches<'a>(context: &'a Context, pattern: Bytes<'_>, text: Bytes<'a>, replacement: Bytes<'_>, times: i32) -> Result<Option<Bytes<'a>>> {
        let (search, mut out, mut copied) = (Search::new(context, &pattern, text)?, Vec::new(), 0);
        let pieces = pieces(&search.regex, &replacement);
        for bounds in search.all(replacement.contains(&b'$')).take(times as usize) {
            let (bounds, Ok(pieces)) = (bounds?, &pieces) else { return Ok(None) };
            out.extend_from_slice(&search.part(copied, bounds[0]));
            search.expand(pieces, &bounds, &mut out)?;
            copied = bounds[1];
        }
        out.extend_from_slice(&search.part(copied, search.length()));
        Ok(Some(joined(context, &out)))
    }

    pub(super) SPLIT.impure = fn split_at_matches(context: &Context, machine: &Machine, class: &Class, pattern: Bytes<'_>, text: Bytes<'_>, limit: i32) -> Result<i64> {
        let (most, mut parts) = (if limit > 0 { limit as usize } else { usize::MAX }, smallvec::SmallVec::<[Bytes<'_>; 16]>::new());
        if let Some(separator) = plain_byte(&pattern) {
            parts.extend(text.as_slice().splitn(most, |&byte| byte == separator).map(|part| text.containing(part).unwrap_or(Bytes::EMPTY)));
        } else {
            let (search, mut copied) = (Search::new(context, &pattern, text)?, 0);
            // An empty match at the start makes no empty first part.
            for bounds in search.all(false).filter(|bounds| !bounds.as_ref().is_ok_and(|bounds| bounds[1] == 0)).take(most - 1) {
                let bounds = bounds?;
                parts.push(search.part(std::mem::replace(&mut copied, bounds[1]), bounds[0]));
            }
            parts.push(search.part(copied, search.length()));
        }
        if limit == 0 && parts.len() > 1 {
            parts.truncate(parts.iter().rposition(|part| !part.is_empty()).map_or(0, |last| last + 1));
        }
        let array = machine.new_array(context, class, parts.len())?;
        for (index, part) in parts.into_iter().enumerate() {
            array.set_element(index, machine.new_string(context, part)?);
        }
        Ok(array.address())
    }
}
