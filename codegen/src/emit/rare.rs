//! Rare calls that leave every register as it was.
//!
//! Cranelift keeps whatever lives across an ordinary call on the stack, however seldom that call is made. So these go
//! through a function of their own, which saves the registers only when it runs.

use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Signature, StackSlotData, StackSlotKind, Value, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use sqlc_runtime::abi::{Entry, FLUSH, GROW_OUTPUT, RESET_SCRATCH};

use super::Emitter;
use super::calls::signature_of;
use super::frame::PLAIN;

/// The helpers that are called so.
#[derive(Clone, Copy)]
pub(crate) enum Rare {
    GrowOutput,
    Flush,
    ResetScratch,
}

/// The address of each one's function, in the order of [`Rare::ALL`].
pub(crate) type Detours = [usize; Rare::ALL.len()];

impl Rare {
    pub const ALL: [Self; 3] = [Self::GrowOutput, Self::Flush, Self::ResetScratch];

    fn entry(self) -> Entry {
        match self {
            Self::GrowOutput => GROW_OUTPUT,
            Self::Flush => FLUSH,
            Self::ResetScratch => RESET_SCRATCH,
        }
    }

    /// The helper's parameters, and then where to put its status.
    fn signature(self) -> Signature {
        let mut signature = signature_of(self.entry(), CallConv::PreserveAll);
        signature.params.push(AbiParam::new(types::I64));
        signature.returns.clear();
        signature
    }

    pub fn detour(self, isa: &dyn TargetIsa) -> Function {
        let (mut function, mut buffers) = (Function::new(), FunctionBuilderContext::new());
        function.signature = self.signature();
        let mut builder = FunctionBuilder::new(&mut function, &mut buffers);
        let (entry, helper) = (builder.create_block(), signature_of(self.entry(), isa.default_call_conv()));
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let (mut args, helper) = (builder.block_params(entry).to_vec(), builder.import_signature(helper));
        let place = args.pop().expect("the status has a place");
        let address = builder.ins().iconst(types::I64, self.entry().address() as i64);
        let call = builder.ins().call_indirect(helper, address, &args);
        let status = builder.inst_results(call)[0];
        builder.ins().store(PLAIN, status, place, 0);
        builder.ins().return_(&[]);
        builder.seal_all_blocks();
        builder.finalize(isa.frontend_config());
        function
    }
}

impl Emitter<'_> {
    /// Gives the helper's status.
    pub(super) fn call_rarely(&mut self, helper: Rare, args: &[Value]) -> Value {
        let room = || StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<u32>() as u32, 2);
        let slot = *self.rare_status.get_or_insert_with(|| self.builder.create_sized_stack_slot(room()));
        let (place, address) =
            (self.builder.ins().stack_addr(types::I64, slot, 0), self.word(self.detours[helper as usize]));
        let signature = self.builder.import_signature(helper.signature());
        self.builder.ins().call_indirect(signature, address, &[args, &[place]].concat());
        self.builder.ins().load(types::I32, PLAIN, place, 0)
    }
}
