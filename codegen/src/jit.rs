//! Runs Cranelift, and owns the machine code.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{LazyLock, Mutex};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{AbiParam, Signature, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleReloc};
use sqlc_ir::Tables;
use sqlc_runtime::abi::PipelineCode;
use sqlc_runtime::{Error, Result};

use crate::CodeListing;
use crate::emit::{Detours, Rare};
use crate::routine::Lowered;

/// Loops run faster from the start of a cache line.
const ALIGNMENT: usize = 64;

/// A thread keeps Cranelift's buffers for its next query, unless one of more instructions than this grew them.
const KEPT_INSTRUCTIONS: usize = 5_000;

static HOST: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let chosen = [
        ("opt_level", "speed"),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
        ("use_colocated_libcalls", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    chosen.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

/// Every query's code calls them, so they are kept for as long as the process runs.
static DETOURS: LazyLock<Result<(Detours, Box<dyn Any + Send + Sync>)>> = LazyLock::new(|| {
    let (mut jit, mut detours) = (Jit::new()?, Detours::default());
    for (index, helper) in Rare::ALL.into_iter().enumerate() {
        jit.finish(index, &mut Context::for_function(helper.detour(&*jit.isa)))?;
    }
    let owner = jit.link(|index, code| detours[index] = code as usize)?;
    Ok((detours, owner))
});

thread_local! {
    static BUFFERS: RefCell<Option<(Context, FunctionBuilderContext)>> = const { RefCell::new(None) };
}

/// The code of one query, before it has an address.
pub(crate) struct Jit {
    isa: OwnedTargetIsa,
    functions: Vec<Unlinked>,
    tables: Vec<Tables>,
    /// Whether [`Self::compile`] drops what it is given.
    pub is_idle: bool,
}

struct Unlinked {
    pipeline: usize,
    code: Vec<u8>,
    relocations: Vec<ModuleReloc>,
}

impl Jit {
    pub fn new() -> Result<Self> {
        let isa = HOST.clone().map_err(|reason| Error::unsupported(format!("this processor: {reason}")))?;
        Ok(Self { isa, functions: Vec::new(), tables: Vec::new(), is_idle: false })
    }

    /// Compiles a pipeline's loop.
    pub fn compile(&mut self, pipeline: usize, lowered: Lowered, list: bool) -> Result<Option<CodeListing>> {
        if self.is_idle {
            return Ok(None);
        }
        // This is called from deep within walks over plans and expressions, and Cranelift's frames are large.
        stacker::maybe_grow(768 << 10, 2 << 20, || self.compile_on_this_stack(pipeline, lowered, list))
    }

    #[inline(never)]
    fn compile_on_this_stack(&mut self, pipeline: usize, lowered: Lowered, list: bool) -> Result<Option<CodeListing>> {
        let (mut context, mut building) =
            BUFFERS.take().unwrap_or_else(|| (Context::new(), FunctionBuilderContext::new()));
        context.func.signature = self.signature();
        let (detours, _) = DETOURS.as_ref().map_err(Clone::clone)?;
        let vectorized = crate::emit::pipeline(&lowered, (&*self.isa, *detours), &mut context.func, &mut building);
        let clif = list.then(|| context.func.display().to_string());
        context.set_disasm(list);
        let compiled = self.finish(pipeline, &mut context)?;
        let listing = clif.map(|clif| CodeListing {
            ir: lowered.gate.iter().map(|gate| format!("{gate}\n")).chain([lowered.routine.to_string()]).collect(),
            clif,
            bytes: compiled.code_buffer().len(),
            asm: compiled.vcode.unwrap_or_default(),
            gated: lowered.gate.is_some(),
            vectorized,
        });
        self.tables.extend(lowered.gate.map(|gate| gate.routine.tables).into_iter().chain([lowered.routine.tables]));
        if context.func.dfg.num_insts() <= KEPT_INSTRUCTIONS {
            context.clear();
            BUFFERS.set(Some((context, building)));
        }
        Ok(listing)
    }

    /// Turns a function that has been built into machine code.
    fn finish(&mut self, pipeline: usize, context: &mut Context) -> Result<CompiledCode> {
        context
            .compile(&*self.isa, &mut ControlPlane::default())
            .map_err(|error| Error::internal(format!("{:?}", error.inner)))?;
        let compiled = context.take_compiled_code().expect("the function has just been compiled");
        let id = FuncId::from_u32(self.functions.len() as u32);
        let relocations =
            compiled.buffer.relocs().iter().map(|reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, id));
        self.functions.push(Unlinked {
            pipeline,
            code: compiled.code_buffer().to_vec(),
            relocations: relocations.collect(),
        });
        Ok(compiled)
    }

    /// Makes the code executable, and gives `receive` each pipeline's. It stays valid until the result is dropped.
    pub fn link(self, mut receive: impl FnMut(usize, PipelineCode)) -> Result<Box<dyn Any + Send + Sync>> {
        if self.functions.is_empty() {
            return Ok(Box::new(()));
        }
        let size: usize = self.functions.iter().map(|function| function.code.len() + ALIGNMENT).sum();
        // The arena grows by whole pages, and may skip the rest of one.
        let memory = ArenaMemoryProvider::new_with_size(2 * size + (256 << 10));
        let memory =
            memory.map_err(|error| Error::from(std::io::Error::other(error)).context("reserving memory for code"))?;
        let mut builder = JITBuilder::with_isa(self.isa.clone(), cranelift_module::default_libcall_names());
        builder.memory_provider(Box::new(memory));
        let (signature, mut owner) =
            (self.signature(), Code { module: Mutex::new(Some(JITModule::new(builder))), _tables: self.tables });
        let module = owner.module.get_mut().ok().and_then(Option::as_mut).expect("the module is new");
        let mut ids = Vec::new();
        for Unlinked { code, relocations, .. } in &self.functions {
            let id = *ids.push_mut(module.declare_anonymous_function(&signature).map_err(Error::internal)?);
            module.define_function_bytes(id, ALIGNMENT as u64, code, relocations).map_err(Error::internal)?;
        }
        module.finalize_definitions().map_err(Error::internal)?;
        for (function, id) in self.functions.iter().zip(ids) {
            // SAFETY: the function was compiled with `signature`, which is `PipelineCode`'s.
            let code = unsafe { std::mem::transmute::<*const u8, PipelineCode>(module.get_finalized_function(id)) };
            receive(function.pipeline, code);
        }
        Ok(Box::new(owner))
    }

    fn signature(&self) -> Signature {
        let (params, returns) = (vec![AbiParam::new(types::I64)], vec![AbiParam::new(types::I32)]);
        Signature { params, returns, call_conv: self.isa.default_call_conv() }
    }
}

/// The one owner of a query's code, and of the constants that it points to.
struct Code {
    /// The lock only makes it `Sync`.
    module: Mutex<Option<JITModule>>,
    _tables: Vec<Tables>,
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: the `Program` that holds the only pointers to the code owns this, and every run holds the program.
            unsafe { module.free_memory() };
        }
    }
}
