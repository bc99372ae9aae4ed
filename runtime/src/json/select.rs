//! Finds what a path stands for in a document.

use super::path::Step;
use super::scan::follow;
use super::string::spells;
use super::tree::{Node, ROOT, Tree};
use super::{Kind, Path};
use crate::Result;
use crate::abi::{Context, Text};

/// What a path finds.
pub enum Selected<'a> {
    /// A value other than `null`. A path that can find several finds an array of them.
    Value(Text<'a>),
    /// Nothing, which is a matter for `ON EMPTY`.
    Empty,
    /// A matter for `ON ERROR`.
    Error,
}

impl Path {
    /// What becomes of a value that is missing, or of the wrong kind.
    pub(crate) fn miss<'a>(&self) -> Selected<'a> {
        if self.is_lax { Selected::Empty } else { Selected::Error }
    }

    /// Looks in a document. It fails only at the context's limits.
    #[inline]
    pub(crate) fn select<'a>(&self, context: &'a Context, document: Text<'a>) -> Result<Selected<'a>> {
        let simple = self.steps.as_deref().filter(|_| self.is_simple).unwrap_or_default();
        let Some((root, found)) = follow(document, simple) else { return Ok(self.miss()) };
        // Jayway refuses to look in `null`, in either mode.
        let Some(steps) = self.steps.as_deref().filter(|_| root != "null") else { return Ok(Selected::Error) };
        let found = match self.is_simple {
            true => found.map(|value| document.part(value)),
            false => self.search(context, document.part(root), steps)?,
        };
        Ok(found.filter(|value| value.as_str() != "null").map_or(self.miss(), Selected::Value))
    }

    fn search<'a>(&self, context: &'a Context, root: Text<'a>, steps: &[Step]) -> Result<Option<Text<'a>>> {
        let (tree, mut nodes, mut is_definite) = (Tree::new(root.as_str()), vec![ROOT], true);
        for step in steps {
            if let (Step::Length, &[node]) = (step, &nodes[..]) {
                let length = (tree.kind(node) != Kind::Scalar).then(|| tree.values(node).len());
                return Ok(length.map(|length| context.text(itoa::Buffer::new().format(length))));
            }
            if is_definite && !self.is_lax && nodes.iter().any(|&node| is_refused(&tree, node, step)) {
                return Ok(None);
            }
            is_definite &= step.is_definite();
            for node in std::mem::take(&mut nodes) {
                take_step(&tree, node, step, &mut nodes);
                // Steps such as `..a` can multiply the nodes.
                context.poll().and_then(|()| context.allow(size_of_val(&nodes[..])))?;
            }
        }
        if is_definite {
            return Ok(nodes.first().map(|&node| root.part(tree.text(node))));
        }
        context.allow(nodes.iter().map(|&node| tree.text(node).len() + 1).sum())?;
        Ok(Some(context.write(|out| {
            out.push('[');
            for (index, &node) in nodes.iter().enumerate() {
                out.extend([if index == 0 { "" } else { "," }, tree.text(node)]);
            }
            out.push(']');
        })))
    }
}

/// Whether a strict path fails here. An index that is out of range only finds nothing.
fn is_refused(tree: &Tree<'_>, node: Node, step: &Step) -> bool {
    match step {
        Step::Key(name) => member(tree, node, name).is_none(),
        Step::Index(_) | Step::Indexes(_) | Step::Slice(..) => tree.kind(node) != Kind::Array,
        Step::Wildcard | Step::Descendants | Step::Length => false,
    }
}

fn member(tree: &Tree<'_>, node: Node, name: &str) -> Option<Node> {
    (tree.kind(node) == Kind::Object).then_some(())?;
    tree.entries(node).filter(|(key, _)| spells(key, name)).last().map(|(_, value)| value)
}

fn take_step(tree: &Tree<'_>, node: Node, step: &Step, found: &mut Vec<Node>) {
    match step {
        Step::Key(name) => found.extend(member(tree, node, name)),
        Step::Wildcard => found.extend(tree.values(node)),
        Step::Descendants => {
            let mut waiting = vec![node];
            while let Some(node) = waiting.pop() {
                found.push(node);
                waiting.extend(tree.values(node).into_iter().rev());
            }
        }
        _ if tree.kind(node) == Kind::Array => pick(&tree.values(node), step, found),
        _ => {}
    }
}

fn pick(elements: &[Node], step: &Step, found: &mut Vec<Node>) {
    let length = elements.len() as i64;
    let from_start = |index: i64| if index < 0 { index + length } else { index };
    let element = |index: i64| elements.get(usize::try_from(from_start(index)).ok()?);
    let range = match *step {
        Step::Index(index) => return found.extend(element(index.into())),
        Step::Indexes(ref indexes) => return found.extend(indexes.iter().filter_map(|&index| element(index.into()))),
        Step::Slice(Some(from), None) => from_start(from.into()).max(0)..length,
        Step::Slice(None, Some(to)) => 0..from_start(to.into()).min(length),
        // Between two bounds Jayway just counts, so `[-1:1]` is the last element and then the first.
        Step::Slice(Some(from), Some(to)) => i64::from(from).max(-length)..i64::from(to).min(length),
        _ => return,
    };
    found.extend(range.filter_map(element));
}
