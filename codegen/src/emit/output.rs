//! Writes a row straight into the output columns.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use sqlc_ir::{Binary, Op, Repr, Storage, Val};
use sqlc_runtime::abi::{Frame, OutputColumn};
use sqlc_runtime::execution::{Output, Validity};

use super::Rare;
use super::frame::PLAIN;
use super::scalar::Scalar;

/// A computed output, and what an `Emit` gives it.
pub(super) struct Written {
    pub column: usize,
    pub storage: Storage,
    pub value: Val,
    pub valid: Val,
    pub stores_validity: bool,
}

pub(super) fn written<'a>(outputs: &'a [Output], emitted: &'a [Val]) -> impl Iterator<Item = Written> + 'a {
    let computed = outputs.iter().enumerate().filter_map(|(column, output)| match output {
        Output::Computed(ty, validity) => Some((column, Storage::of(*ty), *validity == Validity::PerRow)),
        Output::Shared(_) => None,
    });
    computed.zip(emitted.as_chunks().0).map(|((column, storage, stores_validity), &[value, valid])| Written {
        column,
        storage,
        value,
        valid,
        stores_validity,
    })
}

impl Scalar<'_, '_> {
    pub(super) fn emit(&mut self, operands: &[Val]) {
        let lowered = self.code.lowered;
        if lowered.is_procedure {
            return self.collect(operands);
        }
        let index = match (lowered.expands, lowered.drops_rows) {
            (true, _) => self.code.current(self.code.frame, offset_of!(Frame, emitted)),
            (false, true) => self.code.builder.use_var(self.code.emitted),
            (false, false) => self.row,
        };
        for Written { column, storage, value, valid, stores_validity } in written(&lowered.outputs, operands) {
            match storage {
                Storage::Nothing => {}
                Storage::Bits => self.write_number(column, index, value, 1),
                Storage::Fixed(bytes) => self.write_number(column, index, value, bytes.into()),
                Storage::Offsets => self.write_string(column, index, value, valid),
            }
            if stores_validity {
                let (flags, valid) = (self.code.output_validity(column), self.number(valid));
                let address = self.code.element(flags, index, 1);
                self.code.builder.ins().store(PLAIN, valid, address, 0);
            }
        }
        let (code, row) = (&mut *self.code, self.row);
        let next = code.builder.ins().iadd_imm_u(index, 1);
        if !lowered.expands {
            return code.builder.def_var(code.emitted, next);
        }
        code.builder.ins().store(PLAIN, next, code.frame, offset_of!(Frame, emitted) as i32);
        let room = code.current(code.frame, offset_of!(Frame, quota));
        let is_full = code.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, next, room);
        code.when(is_full, true, |code| {
            let stops = code.call_rarely(Rare::Flush, &[code.frame]);
            code.leave_if(stops, |code| code.fail(lowered.allocation_site, 0, row));
        });
    }

    fn write_number(&mut self, column: usize, index: Value, value: Val, bytes: u32) {
        let (values, number) = (self.code.output_values(column), self.number(value));
        let (address, ins) = (self.code.element(values, index, bytes), self.code.builder.ins());
        let stored = match (self.routine[value].repr, bytes) {
            (Repr::I32, 1) => ins.ireduce(types::I8, number),
            (Repr::I32, 2) => ins.ireduce(types::I16, number),
            (Repr::I64, 16) => ins.sextend(types::I128, number),
            _ => number,
        };
        self.code.builder.ins().store(PLAIN, stored, address, 0);
    }

    fn is_empty_unless(&self, string: Val, condition: Val) -> bool {
        let routine = self.routine;
        let needs = |own: Val| {
            own == condition || routine[own].op == Op::Binary(Binary::And) && routine[own].args.contains(&condition)
        };
        routine
            .pieces(&string)
            .iter()
            .map(|&piece| &routine[piece])
            .all(|inst| inst.op == Op::Select && needs(inst.args[0]) && routine.bytes(inst.args[2]) == Some(&[]))
    }

    fn write_string(&mut self, column: usize, index: Value, value: Val, valid: Val) {
        let mut pieces = self.pieces(value);
        if self.routine.number(valid) != Some(1) && !self.is_empty_unless(value, valid) {
            let (valid, none) = (self.number(valid), self.code.word(0));
            pieces
                .iter_mut()
                .for_each(|piece| piece.length = self.code.builder.ins().select(valid, piece.length, none));
        }
        let (code, row, at) = (&mut *self.code, self.row, column * size_of::<OutputColumn>());
        let (offsets, outputs) = (code.output_values(column), code.fixed(code.frame, offset_of!(Frame, outputs)));
        let (offset, length) = (code.element(offsets, index, 4), code.total_length(&pieces));
        let used = code.builder.ins().uload32(PLAIN, offset, 0);
        let (needed, capacity) =
            (code.builder.ins().iadd(used, length), code.current(outputs, at + offset_of!(OutputColumn, capacity)));
        let is_full = code.builder.ins().icmp(IntCC::UnsignedGreaterThan, needed, capacity);
        code.when(is_full, true, |code| {
            let args = [code.frame, code.word(column), row, used, needed];
            let failed = code.call_rarely(Rare::GrowOutput, &args);
            code.leave_if(failed, |code| code.fail(code.lowered.allocation_site, 0, row));
        });
        let data = code.current(outputs, at + offset_of!(OutputColumn, data));
        let to = code.builder.ins().iadd(data, used);
        code.builder.ins().istore32(PLAIN, needed, offset, 4);
        code.copy(&pieces, to);
    }
}
