//! Builds routines, and simplifies each instruction as it is added.
//!
//! Whatever is constant is folded, and whatever a dominating block has computed is reused. Passes get the same
//! simplifications by replaying a routine through a fresh builder.

mod arithmetic;
mod ascii;
mod calls;
mod control;
mod dominance;
mod fold;
mod memory;
mod range;
mod simplify;
mod strings;

pub use calls::Called;
pub use control::{Label, Loop, Suspended};
pub(crate) use dominance::Dominators;
use range::Range;
use rustc_hash::{FxHashMap, FxHashSet};
use sqlc_runtime::abi::{Object, PaddedBytes, Repr, Storage};

use crate::{Block, BlockId, Inst, Op, Operand, Routine, Tables, Val};

/// A routine under construction.
#[derive(Clone)]
pub struct Builder {
    routine: Routine,
    /// Where instructions go.
    current: BlockId,
    /// False once control can't get here. What is built then is never run.
    reachable: bool,
    labels: Vec<control::Incoming>,
    dominators: Dominators,
    /// The latest copy of each pure instruction, and its block.
    known: FxHashMap<Inst, (Val, BlockId)>,
    /// Booleans whose value is settled from some block on.
    facts: FxHashMap<Val, (bool, BlockId)>,
    /// The bounds of each integer, and the narrower ones that comparisons have shown from some block on.
    ranges: Vec<Range>,
    narrowed: FxHashMap<Val, Vec<(Range, BlockId)>>,
    loop_variables: FxHashSet<Val>,
    /// The input columns that hold only ASCII.
    pub(crate) ascii_columns: Vec<usize>,
    strings: FxHashMap<PaddedBytes, u32>,
}

impl Default for Builder {
    fn default() -> Self {
        Self::with_tables(Tables::default())
    }
}

impl Builder {
    /// Continues with the tables of another routine.
    pub(crate) fn with_tables(tables: Tables) -> Self {
        Self {
            strings: tables.strings.iter().cloned().zip(0..).collect(),
            routine: Routine { insts: Vec::new(), blocks: vec![Block::default()], tables },
            current: BlockId::ENTRY,
            reachable: true,
            labels: Vec::new(),
            dominators: Dominators::default(),
            known: FxHashMap::default(),
            facts: FxHashMap::default(),
            ranges: Vec::new(),
            narrowed: FxHashMap::default(),
            loop_variables: FxHashSet::default(),
            ascii_columns: Vec::new(),
        }
    }

    /// The routine. A block that was left open returns.
    pub fn finish(self) -> Routine {
        self.routine
    }

    pub(crate) fn tables_mut(&mut self) -> &mut Tables {
        &mut self.routine.tables
    }

    /// The routine so far.
    pub fn routine(&self) -> &Routine {
        &self.routine
    }

    /// A value's form.
    pub fn repr(&self, value: Val) -> Repr {
        self.routine[value].repr
    }

    /// The number, or a float's bits, if the value is constant here.
    pub fn as_number(&self, value: Val) -> Option<i128> {
        self.routine.number(value).or_else(|| self.fact(value).map(i128::from))
    }

    /// The boolean, if it is constant here.
    pub fn as_bool(&self, value: Val) -> Option<bool> {
        self.as_number(value).map(|number| number != 0)
    }

    /// The float, if it is constant.
    pub fn as_float(&self, value: Val) -> Option<f64> {
        self.routine.number(value).map(|bits| fold::to_float(self.repr(value), bits))
    }

    /// The bytes, if the string is constant.
    pub fn as_bytes(&self, value: Val) -> Option<&[u8]> {
        self.routine.bytes(value)
    }

    /// The text, if the string is constant and UTF-8.
    pub fn as_str(&self, value: Val) -> Option<&str> {
        str::from_utf8(self.as_bytes(value)?).ok()
    }

    /// An integer or boolean constant, wrapped to its form.
    pub fn int(&mut self, repr: Repr, number: impl Into<i128>) -> Val {
        self.intern(Op::Number(fold::wrap(repr, number.into())), repr, &[])
    }

    /// A constant in the form of another value.
    pub fn like(&mut self, other: Val, number: impl Into<i128>) -> Val {
        let repr = self.repr(other);
        if repr.is_float() { self.float(repr, number.into() as f64) } else { self.int(repr, number) }
    }

    /// A boolean constant.
    pub fn bool(&mut self, value: bool) -> Val {
        self.int(Repr::Bool, value)
    }

    /// A float constant, rounded to its form.
    pub fn float(&mut self, repr: Repr, value: f64) -> Val {
        self.int(repr, fold::from_float(repr, value))
    }

    /// A string constant.
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Val {
        let table = &mut self.routine.tables.strings;
        let index = *self.strings.entry(PaddedBytes::new(bytes.as_ref())).or_insert_with_key(|bytes| {
            table.push(bytes.clone());
            table.len() as u32 - 1
        });
        self.intern(Op::String(index), Repr::Str, &[])
    }

    /// Something for a kernel to take as `Prepared`.
    pub fn object(&mut self, value: impl std::any::Any + Send + Sync) -> Val {
        self.routine.tables.objects.push(Object::new(value));
        self.intern(Op::Object(self.routine.tables.objects.len() as u32 - 1), Repr::Object, &[])
    }

    /// Zero, false or the empty string.
    pub fn zero(&mut self, repr: Repr) -> Val {
        if repr == Repr::Str { self.string("") } else { self.int(repr, 0) }
    }

    /// NULL.
    pub fn null(&mut self, repr: Repr) -> Operand {
        Operand { value: self.zero(repr), valid: self.bool(false) }
    }

    /// A value that is never NULL.
    pub fn not_null(&mut self, value: Val) -> Operand {
        Operand { value, valid: self.bool(true) }
    }

    /// The current row's cell in an input column.
    pub fn input(&mut self, column: usize, storage: Storage, repr: Repr, nullable: bool) -> Operand {
        let stored = match (storage, repr) {
            (Storage::Nothing, _) => return self.null(repr),
            (Storage::Fixed(8), Repr::I128) => Repr::I64,
            _ => repr,
        };
        let value = self.op(Op::Input(column as u32, storage), stored, &[]);
        let valid = if nullable { self.op(Op::InputValid(column as u32), Repr::Bool, &[]) } else { self.bool(true) };
        Operand { value: self.convert(value, repr), valid }
    }

    /// The value of a `?`.
    pub fn parameter(&mut self, index: usize, repr: Repr) -> Operand {
        let value = self.op(Op::Parameter(index as u32), repr, &[]);
        Operand { value, valid: self.op(Op::ParameterValid(index as u32), Repr::Bool, &[]) }
    }

    /// Adds one to a row counter.
    pub fn count(&mut self, counter: usize) {
        self.append(Op::Count(counter as u32), Repr::Bool, &[]);
    }

    /// Appends a row to the output.
    pub fn emit(&mut self, row: &[Operand]) {
        // What lies under a NULL doesn't matter.
        let unguarded = |&Operand { value, valid }: &Operand| match &self.routine[value] {
            Inst { op: Op::Select, args, repr } if args[0] == valid && *repr != Repr::Str => {
                Operand { value: args[1], valid }
            }
            _ => Operand { value, valid },
        };
        let row: Vec<_> = row.iter().map(unguarded).collect();
        self.append(Op::Emit, Repr::Bool, &flatten(&row));
    }

    /// Sets the first values of the rows that the next call of a table function gives.
    pub fn hold(&mut self, values: &[Operand]) {
        self.append(Op::Hold, Repr::Bool, &flatten(values));
    }

    /// See [`Op::HasCollected`].
    pub fn has_collected(&mut self) -> Val {
        self.op(Op::HasCollected, Repr::I64, &[])
    }

    /// A pure instruction, or something simpler that equals it.
    pub(crate) fn op(&mut self, op: Op, repr: Repr, args: &[Val]) -> Val {
        let args: smallvec::SmallVec<[Val; 4]> = args.iter().map(|&arg| self.settled(arg)).collect();
        if let Some(folded) = fold::fold(&self.routine, op, repr, &args) {
            return self.int(repr, folded);
        }
        self.simplify(op, repr, &args).unwrap_or_else(|| self.intern(op, repr, &args))
    }

    /// The constant that a boolean is known to be here, or else the value itself.
    fn settled(&mut self, value: Val) -> Val {
        self.fact(value).map_or(value, |truth| self.bool(truth))
    }

    fn fact(&self, value: Val) -> Option<bool> {
        let inst = &self.routine[value];
        if inst.op == Op::Unary(crate::Unary::Not) {
            return self.fact(inst.args[0]).map(|truth| !truth);
        }
        let &(truth, block) = (inst.repr == Repr::Bool).then(|| self.facts.get(&value))??;
        self.is_available(block).then_some(truth)
    }

    /// Notes that a boolean has this value in the current block and all that it dominates.
    fn learn(&mut self, value: Val, truth: bool) {
        let mut pending = vec![(value, truth)];
        while let Some((value, truth)) = pending.pop().filter(|_| self.reachable) {
            if self.as_bool(value).is_some() {
                continue;
            }
            self.facts.insert(value, (truth, self.current));
            let inst = &self.routine[value];
            match (inst.op, truth) {
                (Op::Unary(crate::Unary::Not), _) => pending.push((inst.args[0], !truth)),
                (Op::Binary(crate::Binary::And), true) | (Op::Binary(crate::Binary::Or), false) => {
                    pending.extend(inst.args.iter().map(|&arg| (arg, truth)));
                }
                (Op::Compare(op), _) => self.narrow_by(op, [inst.args[0], inst.args[1]], truth),
                _ => {}
            }
        }
    }

    /// The same instruction from a dominating block, or else a new one.
    fn intern(&mut self, op: Op, repr: Repr, args: &[Val]) -> Val {
        let inst = Inst { op, repr, args: args.into() };
        if let Some(&(value, _)) = self.known.get(&inst).filter(|(_, block)| self.is_available(*block)) {
            return value;
        }
        let (value, block) = if op.is_constant() {
            (self.define(op, repr, args), BlockId::ENTRY)
        } else {
            (self.append(op, repr, args), self.current)
        };
        self.known.insert(inst, (value, block));
        value
    }

    fn append(&mut self, op: Op, repr: Repr, args: &[Val]) -> Val {
        let value = self.define(op, repr, args);
        self.routine[self.current].insts.push(value);
        value
    }

    fn define(&mut self, op: Op, repr: Repr, args: &[Val]) -> Val {
        self.ranges.push(self.range_of(op, repr, args));
        self.routine.add(op, repr, args)
    }
}

fn flatten(operands: &[Operand]) -> Vec<Val> {
    operands.iter().flat_map(|operand| [operand.value, operand.valid]).collect()
}
