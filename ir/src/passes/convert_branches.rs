//! If-conversion: runs cheap arms ahead of their branch and selects between their values, since one mispredicted
//! branch costs as much as dozens of instructions.
//!
//! Only pure, bounded instructions are run ahead. Checks and slow paths among them take the arm's condition as a
//! further guard, so no new error appears and no new call is made.

use sqlc_runtime::abi::Repr;

use crate::{Binary, BlockId, Edge, Exit, Op, Routine, Unary, Val};

/// What an arm may cost, in simple instructions.
const ARM_BUDGET: u32 = 48;

/// What a routine may cost if that leaves it with no branch at all, and so fit for SIMD.
const ROUTINE_BUDGET: u32 = 160;

/// A longer block is no arm, and is joined to the one before it only in the end, so that it is moved once.
const LONG_BLOCK: usize = 1024;

/// Says whether anything changed.
pub(super) fn run(routine: &mut Routine) -> bool {
    let order = routine.block_order();
    let mut predecessors = vec![0; routine.block_count()];
    for edge in order.iter().flat_map(|&block| routine[block].exit.edges()) {
        predecessors[edge.block.index()] += 1;
    }
    let costs = routine.instructions().filter(|&value| routine[value].op != Op::Emit).map(|value| cost(routine, value));
    let total = costs.sum::<Option<u32>>();
    let budget = if total.is_some_and(|total| total <= ROUTINE_BUDGET) { u32::MAX } else { ARM_BUDGET };

    let mut converter = Converter { routine, predecessors, budget };
    let mut changed = false;
    for &block in order.iter().rev() {
        while converter.step(block) {
            changed = true;
        }
    }
    for &block in &order {
        while let Exit::Jump(edge) = converter.routine[block].exit.clone()
            && converter.predecessors[edge.block.index()] == 1
        {
            converter.routine[block].exit = converter.absorb(block, &edge, None);
            changed = true;
        }
    }
    changed
}

/// What running an instruction ahead of its guard costs; none if that isn't allowed.
pub fn cost(routine: &Routine, value: Val) -> Option<u32> {
    let inst = &routine[value];
    Some(match inst.op {
        Op::Invoke(_) | Op::Count(_) | Op::Emit | Op::Hold | Op::Concat => return None,
        Op::Load(_) | Op::Store(_) | Op::StringAt | Op::Interrupted => return None,
        // Strings take two registers each, so whatever lives across their slow paths is spilled.
        Op::Call { kernel, cold: true } if kernel.pure && kernel.parameters.contains(&Some(Repr::Str)) => 12,
        Op::Call { kernel, .. } if kernel.lanes.is_some() => 20,
        Op::Call { kernel, cold } => (cold && kernel.pure).then_some(2)?,
        Op::Length | Op::Bitcast | Op::Absent | Op::Failed | Op::Parameter(_) | Op::ParameterValid(_) => 0,
        Op::Binary(Binary::Div | Binary::Rem) if !inst.repr.is_float() && routine.number(inst.args[1]).is_none() => 16,
        Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) | Op::ByteMask(_) => 4,
        _ if inst.repr == Repr::I128 => 2,
        _ => 1,
    })
}

struct Converter<'a> {
    routine: &'a mut Routine,
    predecessors: Vec<u32>,
    budget: u32,
}

impl Converter<'_> {
    /// Makes one change at the end of `block`, if there is one to make.
    fn step(&mut self, block: BlockId) -> bool {
        let exit = match self.routine[block].exit.clone() {
            Exit::Jump(edge) if self.routine[edge.block].insts.len() > LONG_BLOCK => None,
            Exit::Jump(edge) if self.predecessors[edge.block.index()] == 1 => Some(self.absorb(block, &edge, None)),
            Exit::Branch(condition, [then, otherwise]) if then.block == otherwise.block => {
                Some(Exit::Jump(self.join(block, condition, &then, &otherwise)))
            }
            Exit::Branch(condition, edges) => (0..2).find_map(|side| self.speculate(block, condition, &edges, side)),
            _ => None,
        };
        exit.map(|exit| self.routine[block].exit = exit).is_some()
    }

    /// Runs one side's arm ahead, if that brings the two sides to one block.
    fn speculate(&mut self, block: BlockId, condition: Val, edges: &[Edge; 2], side: usize) -> Option<Exit> {
        let (arm, other) = (&edges[side], &edges[1 - side]);
        let rejoins = match &self.routine[arm.block].exit {
            Exit::Return => false,
            Exit::Jump(onward) => {
                let meets = matches!(&self.routine[other.block].exit, Exit::Jump(edge) if edge.block == onward.block);
                onward.block == other.block || meets && self.is_cheap(other.block)
            }
            Exit::Branch(_, onward) => onward.iter().any(|edge| edge.block == other.block),
        };
        if !rejoins || !self.is_cheap(arm.block) {
            return None;
        }
        let taken = self.polarity(block, condition, side);
        Some(match self.absorb(block, arm, Some(taken)) {
            Exit::Branch(inner, onward) => {
                // `a && b`: the edge that doesn't rejoin is taken only if both conditions lead there.
                let apart = usize::from(onward[0].block == other.block);
                let inner = self.polarity(block, inner, apart);
                let both = self.append(block, Op::Binary(Binary::And), &[taken, inner]);
                Exit::Branch(both, [onward[apart].clone(), self.join(block, taken, &onward[1 - apart], other)])
            }
            Exit::Jump(onward) => Exit::Branch(taken, [onward, other.clone()]),
            Exit::Return => unreachable!("an arm that returns doesn't rejoin"),
        })
    }

    fn is_cheap(&self, arm: BlockId) -> bool {
        let (routine, mut spent) = (&*self.routine, 0_u32);
        self.predecessors[arm.index()] == 1
            && !routine[arm].cold
            && routine[arm].insts.iter().all(|&value| {
                let inst = &routine[value];
                let reads = matches!(inst.op, Op::FirstWord | Op::ByteMask(_));
                spent = cost(routine, value).map_or(u32::MAX, |cost| spent.saturating_add(cost));
                spent < self.budget && (!reads || inst.args.iter().all(|&arg| self.is_readable(arg, arm, 3)))
            })
    }

    /// Whether a string can be read without an arm's condition. Wherever a slice stands, it may itself have been run
    /// ahead of the guard that its bounds need.
    fn is_readable(&self, string: Val, arm: BlockId, depth: u32) -> bool {
        let (routine, args) = (&*self.routine, &self.routine[string].args);
        let sources = match routine[string].op {
            Op::String(_) | Op::Parameter(_) => return true,
            Op::BlockParameter => return !routine[arm].params.contains(&string),
            Op::Slice if routine.number(args[1]) == Some(0) => &args[..1],
            Op::Select => &args[1..],
            _ => return routine.is_end_of_input(string),
        };
        depth > 0 && sources.iter().all(|&source| self.is_readable(source, arm, depth - 1))
    }

    /// Moves the instructions of an edge's target to the end of `block`, and gives the target's exit.
    fn absorb(&mut self, block: BlockId, edge: &Edge, guard: Option<Val>) -> Exit {
        let target = std::mem::take(&mut self.routine[edge.block]);
        for (&param, &arg) in target.params.iter().zip(&edge.args) {
            // A conversion to the same form is a copy, which rebuilding removes.
            (self.routine[param].op, self.routine[param].args) = (Op::Convert, [arg][..].into());
            self.routine[block].insts.push(param);
        }
        for value in target.insts {
            if let (Some(guard), Op::Check(_) | Op::Call { .. }) = (guard, self.routine[value].op) {
                let own = self.routine[value].args[0];
                self.routine[value].args[0] = self.append(block, Op::Binary(Binary::And), &[guard, own]);
            }
            self.routine[block].insts.push(value);
        }
        target.exit
    }

    /// One edge in place of two that lead to the same block.
    fn join(&mut self, block: BlockId, condition: Val, then: &Edge, otherwise: &Edge) -> Edge {
        self.predecessors[then.block.index()] -= 1;
        let pairs = then.args.iter().zip(&otherwise.args);
        let args = pairs.map(|(&a, &b)| if a == b { a } else { self.append(block, Op::Select, &[condition, a, b]) });
        Edge { block: then.block, args: args.collect() }
    }

    /// The condition under which a branch takes the edge on this side.
    fn polarity(&mut self, block: BlockId, condition: Val, side: usize) -> Val {
        if side == 0 { condition } else { self.append(block, Op::Unary(Unary::Not), &[condition]) }
    }

    /// Adds an instruction whose form is that of its last argument.
    fn append(&mut self, block: BlockId, op: Op, args: &[Val]) -> Val {
        let value = self.routine.add(op, self.routine[args[args.len() - 1]].repr, args);
        self.routine[block].insts.push(value);
        value
    }
}
