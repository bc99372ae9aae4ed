//! The data structures of the IR.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index, IndexMut};
use std::sync::Arc;

use smallvec::SmallVec;
use sqlc_runtime::abi::{Kernel, Object, PaddedBytes, Repr, Storage};
use sqlc_runtime::execution::FailureSite;
use sqlc_runtime::function::{BoundSignature, NativeFunction, Resident};

/// An instruction, and the value that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Val(pub(crate) u32);

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub(crate) u32);

impl Val {
    /// Its position in side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The [`Op::Absent`] and [`Op::Failed`] of a call, which directly follow it.
    pub fn outcomes(self) -> (Self, Self) {
        (Self(self.0 + 1), Self(self.0 + 2))
    }
}

impl BlockId {
    /// Where every routine starts.
    pub const ENTRY: Self = Self(0);

    /// Its position in side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A value that may be NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The value. Under a NULL it is arbitrary, but harmless to compute with.
    pub value: Val,
    /// False for NULL.
    pub valid: Val,
}

/// An operation on two values of one form. Integers wrap; floats follow IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`. Integers truncate, and take a zero divisor as 1.
    Div,
    /// What an integer [`Binary::Div`] leaves.
    Rem,
    /// Bitwise or logical.
    And,
    /// Bitwise or logical.
    Or,
    /// Bitwise or logical.
    Xor,
    /// Shifts left, by `b` modulo the width.
    Shl,
    /// Shifts right and keeps the sign.
    Shr,
    /// Shifts right and fills with zeros.
    UnsignedShr,
}

/// An operation on one value, whose form it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Logical negation.
    Not,
    /// Flips a float's sign.
    Neg,
    /// Clears a float's sign.
    Abs,
    /// A float's square root.
    Sqrt,
    /// Rounds a float down.
    Floor,
    /// Rounds a float up.
    Ceil,
    /// Rounds a float to the nearest whole number, and a half to the even one.
    Nearest,
    /// An integer's set bits.
    CountOnes,
    /// An integer's clear bits above the highest set one.
    LeadingZeros,
    /// An integer's clear bits below the lowest set one.
    TrailingZeros,
}

/// A comparison of integers or floats. With a NaN, only `Ne` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `a == b`.
    Eq,
    /// `a != b`.
    Ne,
    /// `a < b`.
    Lt,
    /// `a <= b`.
    Le,
    /// `a < b`, with both integers taken as unsigned.
    Below,
}

/// How much of a value lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// All of its form.
    Whole,
    /// The low 8 or 16 bits of an `I32`, whose sign a load extends.
    Signed(u8),
    /// The same, which a load extends with zeros.
    Unsigned(u8),
}

/// Where a load or a store goes, from its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Bytes to add.
    pub offset: i32,
    /// How much is there.
    pub width: Width,
    /// Whether it never changes once it can be loaded, so that loads may be shared.
    pub immutable: bool,
}

/// How [`Op::ByteMask`] compares two bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteTest {
    /// They are equal.
    Equal,
    /// The first is less, both taken as signed.
    SignedLess,
}

/// A kernel, compared by identity.
#[derive(Clone, Copy, Debug)]
pub struct KernelRef(pub &'static Kernel);

impl Deref for KernelRef {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        self.0
    }
}

impl PartialEq for KernelRef {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for KernelRef {}

impl Hash for KernelRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// What an instruction does. Its arguments are given in parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A boolean, an integer, or the bits of a float. Like the next two, it stands in no block.
    Number(i128),
    /// One of [`Tables::strings`].
    String(u32),
    /// One of [`Tables::objects`].
    Object(u32),
    /// A block's parameter.
    BlockParameter,
    /// The current row's value in an input column.
    Input(u32, Storage),
    /// Whether that isn't NULL.
    InputValid(u32),
    /// The value of a `?`.
    Parameter(u32),
    /// Whether that isn't NULL.
    ParameterValid(u32),
    /// `(a, b)`.
    Binary(Binary),
    /// `(a)`.
    Unary(Unary),
    /// `(a, b)`.
    Compare(Comparison),
    /// `(a)`: the number in another form. Integers extend their sign or drop their high bits, floats saturate to
    /// integers with NaN as 0, and a boolean is 0 or 1. Nothing converts between floats and 128 bits.
    Convert,
    /// `(a)`: the same bits as a float or as an integer.
    Bitcast,
    /// `(condition, then, otherwise)`.
    Select,
    /// `(string)`: its bytes, as an `I64`.
    Length,
    /// `(string, start, end)`, in bytes, with `0 <= start <= end <= length`.
    Slice,
    /// `(pieces...)`. It costs nothing as long as it is only emitted or joined further.
    Concat,
    /// `(string)`: its first 8 bytes, or padding, as a little-endian `I64`.
    FirstWord,
    /// `(a, b)`: an `I64` with a bit for each of the first 32 bytes, or padding, of two strings.
    ByteMask(ByteTest),
    /// `(string)`: where its bytes are, as an `I64`.
    Address,
    /// `(address, length)`: the padded string that lies there.
    StringAt,
    /// `(address)`. Whoever builds it ensures that the memory is there, so it is never run ahead of its guard.
    Load(Access),
    /// `(address, value)`, with the same duty.
    Store(Access),
    /// The address of this thread's instance of one of [`Tables::residents`], as an `I64`.
    Instance(u32),
    /// Whether a loop must stop, because the run is cancelled or the row has taken too much memory.
    Interrupted,
    /// `(guard, fallback, arguments...)`: calls the kernel if the guard holds, and is the fallback otherwise.
    Call {
        /// What to call.
        kernel: KernelRef,
        /// Whether the guard seldom holds.
        cold: bool,
    },
    /// `(guard, value, valid, ...)`: calls one of [`Tables::invocations`] if the guard holds.
    Invoke(u32),
    /// `(call)`: whether it was made and gave no value.
    Absent,
    /// `(call)`: whether it was made and failed.
    Failed,
    /// `(condition, value, valid, ...)`: if the condition holds, the row fails at one of [`Tables::sites`].
    Check(u32),
    /// Adds one to a row counter.
    Count(u32),
    /// `(value, valid, ...)`: appends a row to the output. In a procedure, these follow the values that are held.
    Emit,
    /// `(value, valid, ...)`: sets the first values of the rows that the next call of a table function gives.
    Hold,
    /// The address of a word that such a call sets when it gives a row, as an `I64`.
    HasCollected,
}

impl Op {
    /// Whether it is a constant.
    pub(crate) fn is_constant(self) -> bool {
        matches!(self, Self::Number(_) | Self::String(_) | Self::Object(_))
    }

    /// Whether it must run even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Call { kernel, .. } => kernel.has_effect,
            _ => matches!(
                self,
                Self::Invoke(_) | Self::Check(_) | Self::Count(_) | Self::Emit | Self::Hold | Self::Store(_)
            ),
        }
    }
}

/// An instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The form of its value; `Bool` if it has none.
    pub repr: Repr,
    /// Its arguments.
    pub args: SmallVec<[Val; 4]>,
}

/// A jump to a block.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The target.
    pub block: BlockId,
    /// The values of its parameters.
    pub args: Vec<Val>,
}

/// How a block ends.
#[derive(Clone, Debug, Default)]
pub enum Exit {
    /// The row is done.
    #[default]
    Return,
    /// Goes on in another block.
    Jump(Edge),
    /// Takes the first edge if the condition holds, and the second otherwise.
    Branch(Val, [Edge; 2]),
}

impl Exit {
    /// The edges that leave.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Return => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    pub(crate) fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Return => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    /// The condition, if it is a branch.
    pub fn condition(&self) -> Option<Val> {
        if let Self::Branch(condition, _) = self { Some(*condition) } else { None }
    }
}

/// A run of instructions.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The values that edges pass in.
    pub params: Vec<Val>,
    /// Its instructions, in order.
    pub insts: Vec<Val>,
    /// How it ends.
    pub exit: Exit,
    /// Whether it seldom runs.
    pub cold: bool,
}

/// A call site of a Rust function.
#[derive(Clone)]
pub struct Invocation {
    /// The function's name.
    pub name: Arc<str>,
    /// The function.
    pub function: NativeFunction,
    /// The types at this site.
    pub signature: Arc<BoundSignature>,
}

/// What instructions refer to by index. Machine code points into it, so it must outlive the code.
#[derive(Clone, Default)]
pub struct Tables {
    /// For [`Op::String`].
    pub strings: Vec<PaddedBytes>,
    /// For [`Op::Object`].
    pub objects: Vec<Object>,
    /// For [`Op::Invoke`].
    pub invocations: Vec<Invocation>,
    /// For [`Op::Instance`], by name. Each is opened, whether or not the code uses it.
    pub residents: Vec<(Arc<str>, Arc<dyn Resident>)>,
    /// For [`Op::Check`].
    pub sites: Vec<FailureSite>,
}

/// What one row goes through.
#[derive(Clone, Default)]
pub struct Routine {
    pub(crate) insts: Vec<Inst>,
    pub(crate) blocks: Vec<Block>,
    /// What its instructions refer to.
    pub tables: Tables,
}

impl Routine {
    /// One more than the highest [`Val::index`].
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest [`BlockId::index`].
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The reachable blocks, each after all that lead to it other than by going round a loop, and a branch's first edge before its second.
    pub fn block_order(&self) -> Vec<BlockId> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut stack = vec![(BlockId::ENTRY, self[BlockId::ENTRY].exit.edges().iter())];
        while let Some((block, edges)) = stack.last_mut() {
            match edges.next_back() {
                Some(edge) if std::mem::replace(&mut seen[edge.block.index()], true) => {}
                Some(edge) => stack.push((edge.block, self[edge.block].exit.edges().iter())),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// The instructions of the reachable blocks, in order.
    pub fn instructions(&self) -> impl Iterator<Item = Val> {
        self.block_order().into_iter().flat_map(|block| self[block].insts.iter().copied())
    }

    /// The number, if the value is a constant one.
    pub fn number(&self, value: Val) -> Option<i128> {
        if let Op::Number(number) = self[value].op { Some(number) } else { None }
    }

    /// The bytes, if the value is a constant string.
    pub fn bytes(&self, value: Val) -> Option<&[u8]> {
        let Op::String(index) = self[value].op else { return None };
        Some(self.tables.strings[index as usize].bytes().as_slice())
    }

    /// Whether some row may fail.
    pub fn may_fail(&self) -> bool {
        self.instructions().any(|value| matches!(self[value].op, Op::Check(_)))
    }

    /// A constant, for a pass that edits instructions in place.
    pub fn add_number(&mut self, repr: Repr, number: i128) -> Val {
        self.add(Op::Number(number), repr, &[])
    }

    pub(crate) fn add(&mut self, op: Op, repr: Repr, args: &[Val]) -> Val {
        self.insts.push(Inst { op, repr, args: args.into() });
        Val(self.insts.len() as u32 - 1)
    }
}

impl Index<Val> for Routine {
    type Output = Inst;

    fn index(&self, value: Val) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Val> for Routine {
    fn index_mut(&mut self, value: Val) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl Index<BlockId> for Routine {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }
}

impl IndexMut<BlockId> for Routine {
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.index()]
    }
}
