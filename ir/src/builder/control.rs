//! Control flow. Code jumps to labels; a label becomes a block, with only the parameters that it needs, when it
//! is entered.

use sqlc_runtime::abi::Repr;

use super::Builder;
use super::strings::MAX_PIECES;
use crate::{Block, BlockId, Edge, Exit, Op, Unary, Val};

/// A place to jump to. All jumps to it come before [`Builder::enter`].
#[derive(Clone, Copy, Debug)]
pub struct Label(usize);

/// The first block of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Loop(BlockId);

/// A block that has been left open, to go on with later.
#[derive(Debug)]
pub struct Suspended(BlockId);

/// The edges that lead to a label.
#[derive(Clone, Default)]
pub(super) struct Incoming {
    reprs: Vec<Repr>,
    /// Each edge's block, which of its edges it is, and the values that it passes.
    edges: Vec<(BlockId, usize, Vec<Val>)>,
}

impl Builder {
    /// A new label that takes values of these forms.
    pub fn label(&mut self, reprs: &[Repr]) -> Label {
        self.labels.push(Incoming { reprs: reprs.to_vec(), edges: Vec::new() });
        Label(self.labels.len() - 1)
    }

    /// Whether control can get here. Nothing that is built elsewhere ever runs.
    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    /// The block being built.
    pub fn current_block(&self) -> BlockId {
        self.current
    }

    /// Whether what was computed in `block` can be used here.
    pub fn is_available(&self, block: BlockId) -> bool {
        self.dominators.dominates(block, self.current)
    }

    /// Goes on at a label.
    pub fn jump(&mut self, label: Label, args: &[Val]) {
        self.connect(label, 0, args);
        self.end(Exit::Jump(unresolved()));
    }

    /// Goes on at the first label if the condition holds, and at the second otherwise.
    pub fn branch(&mut self, condition: Val, targets: [(Label, &[Val]); 2]) {
        let [then, otherwise] = targets;
        match self.as_bool(condition) {
            Some(truth) => {
                let (label, args) = if truth { then } else { otherwise };
                self.jump(label, args);
            }
            None if self.routine[condition].op == Op::Unary(Unary::Not) => {
                self.branch(self.routine[condition].args[0], [otherwise, then]);
            }
            None => {
                self.connect(then.0, 0, then.1);
                self.connect(otherwise.0, 1, otherwise.1);
                self.end(Exit::Branch(condition, [unresolved(), unresolved()]));
            }
        }
    }

    /// Goes to a label if the condition holds, and carries on here otherwise.
    pub fn jump_if(&mut self, condition: Val, label: Label, args: &[Val]) {
        let onward = self.label(&[]);
        self.branch(condition, [(label, args), (onward, &[])]);
        self.enter(onward);
    }

    /// Starts a loop whose variables begin with these values, and gives the variables.
    pub fn begin_loop(&mut self, initial: &[Val]) -> (Loop, Vec<Val>) {
        let (from, header) = (self.current, BlockId(self.routine.blocks.len() as u32));
        if self.reachable {
            self.routine[from].exit = Exit::Jump(Edge { block: header, args: initial.to_vec() });
        }
        self.start_block([from]);
        let variables: Vec<_> =
            initial.iter().map(|&value| self.define(Op::BlockParameter, self.repr(value), &[])).collect();
        self.routine[header].params = variables.clone();
        self.loop_variables.extend(&variables);
        (Loop(header), variables)
    }

    /// Whether every path to here has passed through the start of a loop, so that it can be repeated.
    pub fn is_inside(&self, Loop(header): Loop) -> bool {
        self.is_available(header)
    }

    /// Whether a value is a loop's variable, or a few instructions from one.
    pub(super) fn varies_in_loop(&self, value: Val, depth: u32) -> bool {
        let args = &self.routine[value].args;
        self.loop_variables.contains(&value) || depth > 0 && args.iter().any(|&arg| self.varies_in_loop(arg, depth - 1))
    }

    /// Goes round a loop again, with new values for its variables.
    pub fn repeat(&mut self, Loop(header): Loop, next: &[Val]) {
        self.end(Exit::Jump(Edge { block: header, args: next.to_vec() }));
    }

    /// Leaves the current block open, if control can get here.
    pub fn suspend(&mut self) -> Option<Suspended> {
        let suspended = self.reachable.then_some(Suspended(self.current));
        self.end(Exit::Return);
        suspended
    }

    /// Goes on with a block that was left open. The code before must have jumped away.
    pub fn resume(&mut self, Suspended(block): Suspended) {
        debug_assert!(!self.reachable, "control falls off the end of a block");
        (self.current, self.reachable) = (block, true);
    }

    /// Notes that the block just entered seldom runs.
    pub fn mark_cold(&mut self) {
        self.routine[self.current].cold = self.current != BlockId::ENTRY;
    }

    /// Ends the row.
    pub fn finish_row(&mut self) {
        self.end(Exit::Return);
    }

    /// Starts building at a label, and gives the values that arrive there. The code before must have jumped away.
    pub fn enter(&mut self, label: Label) -> Vec<Val> {
        debug_assert!(!self.reachable, "control falls off the end of a block");
        let Incoming { reprs, mut edges } = std::mem::take(&mut self.labels[label.0]);
        self.reachable = !edges.is_empty();
        if let [(from, _, args)] = &mut edges[..]
            && let Exit::Jump(_) = self.routine[*from].exit
        {
            self.routine[*from].exit = Exit::Return;
            self.current = *from;
            return std::mem::take(args);
        }
        self.start_block(edges.iter().map(|edge| edge.0));
        for &(from, position, _) in &edges {
            self.routine[from].exit.edges_mut()[position].block = self.current;
        }
        if let [(from, position, _)] = edges[..]
            && let Some(condition) = self.routine[from].exit.condition()
        {
            self.learn(condition, position == 0);
        }
        let arriving = |index: usize| edges.iter().map(|edge| edge.2[index]).collect::<Vec<_>>();
        reprs.iter().enumerate().map(|(index, &repr)| self.merge(&edges, repr, &arriving(index))).collect()
    }

    /// One value for what arrives over each edge. Concatenations arrive piece by piece, so as to stay unbuilt.
    fn merge(&mut self, edges: &[(BlockId, usize, Vec<Val>)], repr: Repr, arriving: &[Val]) -> Val {
        let Some(&first) = arriving.first() else { return self.zero(repr) };
        if arriving.iter().all(|&value| value == first) {
            return first;
        }
        let pieces = arriving.iter().map(|value| self.routine.pieces(value).len()).max().unwrap_or(1);
        if (2..=MAX_PIECES / 2).contains(&pieces) {
            let empty = self.string("");
            let merged: Vec<_> = (0..pieces)
                .map(|piece| {
                    let nth = |value| self.routine.pieces(value).get(piece).copied().unwrap_or(empty);
                    let arriving: Vec<_> = arriving.iter().map(nth).collect();
                    self.parameter_for(edges, repr, &arriving)
                })
                .collect();
            return self.concat(&merged);
        }
        self.parameter_for(edges, repr, arriving)
    }

    fn parameter_for(&mut self, edges: &[(BlockId, usize, Vec<Val>)], repr: Repr, arriving: &[Val]) -> Val {
        if arriving.iter().all(|&value| value == arriving[0]) {
            return arriving[0];
        }
        let parameter = self.define(Op::BlockParameter, repr, &[]);
        self.ranges[parameter.index()] = self.range_covering(arriving);
        self.routine[self.current].params.push(parameter);
        for (&(from, position, _), &value) in edges.iter().zip(arriving) {
            self.routine[from].exit.edges_mut()[position].args.push(value);
        }
        parameter
    }

    fn connect(&mut self, label: Label, position: usize, args: &[Val]) {
        if self.reachable {
            self.labels[label.0].edges.push((self.current, position, args.to_vec()));
        }
    }

    fn end(&mut self, exit: Exit) {
        if std::mem::replace(&mut self.reachable, false) {
            self.routine[self.current].exit = exit;
            // Whatever is built before the next label lands in a block that nothing leads to.
            self.start_block([self.current]);
        }
    }

    fn start_block(&mut self, predecessors: impl IntoIterator<Item = BlockId>) {
        self.current = BlockId(self.routine.blocks.len() as u32);
        self.routine.blocks.push(Block::default());
        self.dominators.add(self.current, predecessors);
    }
}

/// An edge whose label hasn't been entered yet.
fn unresolved() -> Edge {
    Edge { block: BlockId(u32::MAX), args: Vec::new() }
}
