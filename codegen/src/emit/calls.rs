//! Calls into Rust, and failures.

use std::mem::offset_of;
use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    AbiParam, BlockArg, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_codegen::isa::CallConv;
use sqlc_ir::{Op, Repr, Val};
use sqlc_runtime::abi::{COLLECT, Entry, FAIL, HOLD, Kernel, Slot, Status, Word};

use super::frame::PLAIN;
use super::scalar::Scalar;
use super::{Emitter, Held, part_types};

/// The signature that a function's Rust type gave.
pub(super) fn signature_of(entry: Entry, call_conv: CallConv) -> Signature {
    let param = |word: &Word| {
        AbiParam::new(match word {
            Word::I32 => types::I32,
            Word::I64 => types::I64,
            Word::F32 => types::F32,
            Word::F64 => types::F64,
        })
    };
    Signature { params: entry.parameters.iter().map(param).collect(), returns: vec![param(&entry.result)], call_conv }
}

impl Emitter<'_> {
    /// Calls a function by its address.
    pub(super) fn call(&mut self, entry: Entry, args: &[Value]) -> Value {
        let signature = *self.signatures.entry((entry.parameters, entry.result)).or_insert_with(|| {
            self.builder.import_signature(signature_of(entry, self.builder.func.signature.call_conv))
        });
        let address = self.word(entry.address());
        let call = self.builder.ins().call_indirect(signature, address, args);
        self.builder.inst_results(call)[0]
    }

    /// The address of a slot on the stack. Every call uses the same ones.
    fn slot(&mut self, index: usize) -> Value {
        let new = || StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 4);
        let area = *self.slots.get_or_insert_with(|| self.builder.create_sized_stack_slot(new()));
        let size = &mut self.builder.func.sized_stack_slots[area].size;
        *size = (*size).max(((index + 1) * size_of::<Slot>()) as u32);
        self.builder.ins().stack_addr(types::I64, area, (index * size_of::<Slot>()) as i32)
    }

    /// Puts a value in the first two words of a slot, and gives its address.
    fn write_slot(&mut self, index: usize, held: Held, repr: Repr) -> Value {
        let (slot, none) = (self.slot(index), self.word(0));
        let ins = self.builder.ins();
        let (low, high) = match (held, repr) {
            (Held::String { start, length }, _) => (start, length),
            (Held::Number(value), Repr::I128) => ins.isplit(value),
            (Held::Number(value), Repr::Bool) => (ins.uextend(types::I64, value), none),
            (Held::Number(value), Repr::I32) => (ins.sextend(types::I64, value), none),
            (Held::Number(value), Repr::F32) => {
                let bits = ins.bitcast(types::I32, MemFlagsData::new(), value);
                (self.builder.ins().uextend(types::I64, bits), none)
            }
            (Held::Number(value), _) => (value, none),
        };
        self.builder.ins().store(PLAIN, low, slot, offset_of!(Slot, low) as i32);
        self.builder.ins().store(PLAIN, high, slot, offset_of!(Slot, high) as i32);
        slot
    }

    pub(super) fn read_slot(&mut self, base: Value, offset: i32, repr: Repr, flags: MemFlagsData) -> Held {
        let parts =
            part_types(repr).iter().zip([0, 8]).map(|(&ty, at)| self.builder.ins().load(ty, flags, base, offset + at));
        Held::of(&parts.collect::<smallvec::SmallVec<[_; 2]>>())
    }

    /// Ends the function with a failure at `row`, whose operands are in the first slots.
    pub(super) fn fail(&mut self, site: usize, operands: usize, row: Value) {
        let args = [self.frame, self.word(site), self.slot(0), self.word(operands)];
        let status = self.call(FAIL, &args);
        self.finish(row, status);
    }
}

impl Scalar<'_, '_> {
    pub(super) fn call_kernel(&mut self, call: Val, kernel: &Kernel, cold: bool) -> Held {
        let args = &self.routine[call].args;
        self.uses_scratch |= kernel.parameters.contains(&None);
        self.guarded(call, Some(args[1]), cold, |scalar| {
            let held: Vec<_> = args[2..].iter().map(|&arg| scalar.held(arg)).collect();
            let (code, mut held) = (&mut *scalar.code, held.into_iter().zip(1..));
            let mut words = vec![code.context(), code.slot(0)];
            for &repr in kernel.parameters {
                words.push(match repr.and_then(|repr| Some((repr, held.next()?))) {
                    None => words[0],
                    Some((Repr::Bool, (Held::Number(flag), _))) => code.builder.ins().uextend(types::I32, flag),
                    Some((repr, (Held::Number(number), _))) if repr != Repr::I128 => number,
                    Some((repr, (wide, slot))) => code.write_slot(slot, wide, repr),
                });
            }
            let returned = code.call(kernel.entry, &words);
            match kernel.result {
                repr if !kernel.returns_directly() => (code.read_slot(words[1], 0, repr, PLAIN), Some(returned)),
                Repr::Bool => (Held::Number(code.builder.ins().ireduce(types::I8, returned)), None),
                _ => (Held::Number(returned), None),
            }
        })
    }

    pub(super) fn invoke(&mut self, call: Val, index: u32) -> Held {
        let (inst, invocation) = (&self.routine[call], &self.routine.tables.invocations[index as usize]);
        let functions = &self.code.lowered.functions;
        let instance =
            functions.iter().position(|(_, function)| Arc::as_ptr(function).addr() == invocation.function.identity());
        self.uses_scratch |= inst.repr == Repr::Str;
        self.guarded(call, None, false, |scalar| {
            scalar.write_operands(&inst.args[1..]);
            let code = &mut *scalar.code;
            let instance = code.instance(instance.expect("every called function is listed"));
            let signature = code.word(Arc::as_ptr(&invocation.signature).expose_provenance());
            let args = [code.context(), instance, signature, code.slot(0)];
            let status = code.call(invocation.function.entry(), &args);
            (code.read_slot(args[3], 0, inst.repr, PLAIN), Some(status))
        })
    }

    /// Makes a call if its guard, which is its first argument, holds.
    fn guarded(
        &mut self,
        call: Val,
        fallback: Option<Val>,
        cold: bool,
        make: impl FnOnce(&mut Self) -> (Held, Option<Value>),
    ) -> Held {
        let (guard, repr) = (self.routine[call].args[0], self.routine[call].repr);
        let done = self.code.builder.ins().iconst(types::I32, Status::Done as i64);
        if self.routine.number(guard) == Some(1) {
            let (result, status) = make(self);
            self.statuses.insert(call, status.unwrap_or(done));
            return result;
        }
        let (guard, skipped) = (
            self.number(guard),
            match fallback {
                Some(fallback) => self.held(fallback),
                None if repr == Repr::Str => {
                    Held::String { start: self.code.word(Slot::null(repr).low as usize), length: self.code.word(0) }
                }
                None => Held::Number(self.code.constant(repr, 0)),
            },
        );
        let (calling, after) = (self.code.builder.create_block(), self.code.builder.create_block());
        if cold {
            self.code.builder.set_cold_block(calling);
        }
        let result = self.block_parameter(after, repr);
        self.statuses.insert(call, self.code.builder.append_block_param(after, types::I32));
        let args: Vec<_> = skipped.parts().chain([done]).map(BlockArg::from).collect();
        self.code.builder.ins().brif(guard, calling, &[], after, &args);
        self.code.builder.switch_to_block(calling);
        let (made, status) = make(self);
        self.code.jump(after, made.parts().chain([status.unwrap_or(done)]));
        self.code.builder.switch_to_block(after);
        result
    }

    pub(super) fn outcome(&mut self, op: Op, call: Val) -> Held {
        let wanted = if op == Op::Absent { Status::Absent } else { Status::Failed };
        Held::Number(self.code.builder.ins().icmp_imm_u(IntCC::Equal, self.statuses[&call], wanted as i64))
    }

    pub(super) fn check(&mut self, site: usize, condition: Val, operands: &[Val]) {
        let (condition, failing, after) =
            (self.number(condition), self.code.builder.create_block(), self.code.builder.create_block());
        self.code.builder.set_cold_block(failing);
        self.code.builder.ins().brif(condition, failing, &[], after, &[]);
        self.code.builder.switch_to_block(failing);
        self.write_operands(operands);
        self.code.fail(site, operands.len() / 2, self.row);
        self.code.builder.switch_to_block(after);
    }

    pub(super) fn hold(&mut self, operands: &[Val]) {
        self.write_operands(operands);
        let args = [self.code.frame, self.code.slot(0), self.code.word(operands.len() / 2)];
        self.code.call(HOLD, &args);
    }

    /// Gives a row of a table function from a procedure.
    pub(super) fn collect(&mut self, operands: &[Val]) {
        self.write_operands(operands);
        let (code, row) = (&mut *self.code, self.row);
        let args = [code.context(), code.slot(0), code.word(operands.len() / 2)];
        let stops = code.call(COLLECT, &args);
        code.leave_if(stops, |code| code.fail(code.lowered.allocation_site, 0, row));
    }

    /// Fills the first slots from pairs of a value and its validity.
    fn write_operands(&mut self, operands: &[Val]) {
        for (index, &[value, valid]) in operands.as_chunks().0.iter().enumerate() {
            let (held, valid) = (self.held(value), self.number(valid));
            let slot = self.code.write_slot(index, held, self.routine[value].repr);
            self.code.builder.ins().store(PLAIN, valid, slot, offset_of!(Slot, valid) as i32);
        }
    }
}
