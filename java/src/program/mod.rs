//! A translated function class, from its start-up to the routines of its calls.
//!
//! `calls` picks the [`Site`]s that a call needs, each of which becomes one routine. `accumulator` lays out an
//! aggregate's state, and `rows` takes what is collected.

mod accumulator;
pub(crate) mod calls;
pub(crate) mod rows;
pub(crate) mod site;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;
use sqlc_frontend::external::{Global, Translated, declined};
use sqlc_ir::{Builder, Op, Operand, Repr, Routine};
use sqlc_runtime::abi::{Context, Object};
use sqlc_runtime::execution::Procedures;
use sqlc_runtime::function::{FunctionContext, Instance, Properties, Resident};
use sqlc_runtime::{Error, ErrorKind, Result};

use self::accumulator::Accumulator;
use self::rows::Observed;
use self::site::Site;
use crate::archive::ClassPath;
use crate::class::code::{Dispatch, Instruction};
use crate::class::{Body, ClassRef, Loader, Origin, STRING, statics_of};
use crate::jdk::{FUNCTION_CONTEXT, TABLE_FUNCTION};
use crate::machine::Machine;
use crate::translate::{Facts, Phase, Step, Translation, Translator, Unit, World, translate};

/// Compiles routines that run on no row.
pub type Compile = fn(Vec<Routine>) -> Result<Procedures>;

const OPEN: &str = "open(Lorg/apache/flink/table/functions/FunctionContext;)V";
const FINISH: &str = "finish()V";
const CLOSE: &str = "close()V";

/// A function class under one set of job parameters. All its calls in a pipeline share an instance.
pub(crate) struct Program {
    pub class: ClassRef,
    /// What the class says of itself.
    declared: Properties,
    state: Arc<Mutex<State>>,
    overloads: Mutex<FxHashMap<Site, Weak<Overload>>>,
}

struct State {
    world: World,
    keeps_state: bool,
    /// Whether accumulators hold objects, which then outlive their rows.
    holds_objects: bool,
    /// `close`, and how many classes were known to have objects when it was translated.
    close: Option<(Arc<Unit>, usize)>,
}

impl Program {
    /// Runs the static initializers, the constructor and `open`, as Flink would.
    pub fn load(class_path: Arc<ClassPath>, name: &str, job: &FunctionContext, compile: Compile) -> Result<Arc<Self>> {
        guarded(name, || {
            let mut world = World::new(Loader::new(class_path), job, compile)?;
            let class = world.loader.class(name)?;
            world.extend_start(&|t| construct(t, &class))?;
            let [deterministic, foldable] = [0, 1].map(|flag| world.rehearsal.argument(flag) & 1 == 1);
            world.rehearsal.ship_function()?;
            if overrides(&class, OPEN) {
                world.extend_start(&|t| {
                    let args = [
                        t.function_object(&class),
                        t.class(FUNCTION_CONTEXT).and_then(|context| t.new_object(&context))?,
                    ];
                    t.invoke_virtual(&class.name, OPEN, &args).map(drop)
                })?;
            }
            let declared = Properties { deterministic, foldable, stateful: has_overloads_and_setters(&class) };
            let state = Arc::new(Mutex::new(State { world, keeps_state: false, holds_objects: false, close: None }));
            Ok(Arc::new(Self { class, declared, state, overloads: Mutex::default() }))
        })
    }

    /// How the function's accumulator lies in a slot.
    pub fn accumulator(&self) -> Result<Accumulator> {
        let found = std::cell::RefCell::new(None);
        self.with_state(|state| {
            translate(&mut state.world, Phase::Row, &mut Facts::default(), &Builder::default(), &|t| {
                let created = site::call(t, &self.class, site::CREATE_ACCUMULATOR, &[])?;
                Accumulator::of(t, &created).map(|accumulator| *found.borrow_mut() = Some(accumulator))
            })?;
            let accumulator: Accumulator = found.take().ok_or_else(|| Error::sql("createAccumulator always throws"))?;
            state.holds_objects |= !accumulator.is_portable();
            Ok(accumulator)
        })
    }

    /// What a site's code puts into its `Row`s.
    pub fn observe_rows(&self, site: &Site) -> Result<Observed> {
        self.translate_for_any(site, &mut Facts::default())?;
        self.with_state(|state| Ok(std::mem::take(&mut state.world.observed)))
    }

    /// Repeats some translations until none learns something that an earlier one would have had to know.
    pub fn until_settled<T>(&self, translate: impl Fn() -> Result<T>) -> Result<T> {
        let known = || self.with_state(|state| Ok(state.world.knowledge()));
        loop {
            let (before, translated) = (known()?, translate()?);
            if known()? == before {
                return Ok(translated);
            }
        }
    }

    fn translate_for_any(&self, site: &Site, facts: &mut Facts) -> Result<Translation> {
        let (mut template, (addresses, arguments)) = (Builder::default(), site.parameters());
        let forms = std::iter::repeat_n((Repr::I64, false), addresses)
            .chain(arguments.iter().map(|own| (Repr::of(own.ty), own.nullable)));
        let operands = forms.enumerate().map(|(index, (repr, nullable))| {
            let parameter = template.parameter(index, repr);
            if nullable { parameter } else { template.not_null(parameter.value) }
        });
        let operands: Vec<_> = operands.collect();
        self.with_state(|state| self.translate(state, site, facts, &template, &operands))
    }

    /// Translates one site for any arguments of some types, which decides whether it can be.
    pub fn overload(self: &Arc<Self>, site: Site) -> Result<Arc<Overload>> {
        let mut overloads = self.overloads.lock().map_err(Error::internal)?;
        if let Some(known) = overloads.get(&site).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let mut facts = Facts::default();
        let translation = self.translate_for_any(&site, &mut facts)?;
        let collects_in_procedures = collects_in_procedures(&translation);
        facts.has_ascii_version =
            translation.procedures.is_empty() && crate::translate::gains_from_ascii(&translation.entry);
        let overload = Arc::new(Overload {
            program: self.clone(),
            site: site.clone(),
            facts: Mutex::new(facts),
            collects_in_procedures,
            may_write: may_write(&translation.entry, site.has_all_state_in_slots()),
        });
        overloads.retain(|_, overload| overload.strong_count() > 0);
        overloads.insert(site, Arc::downgrade(&overload));
        Ok(overload)
    }

    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        guarded(&self.class.name, || work(&mut *self.state.lock().map_err(Error::internal)?))
    }

    fn translate(
        &self,
        state: &mut State,
        site: &Site,
        facts: &mut Facts,
        template: &Builder,
        arguments: &[Operand],
    ) -> Result<Translation> {
        let State { world, keeps_state, close, .. } = state;
        world.rows = site.rows().cloned();
        let translation =
            translate(world, Phase::Row, facts, template, &|t| site.translate(t, &self.class, arguments))?;
        *keeps_state = world.keeps_state();
        if (overrides(&self.class, CLOSE) || self.finishes() || world.has_gauges)
            && close.as_ref().is_none_or(|(_, classes)| *classes < world.classes_known())
        {
            *close = Some((self.build_close(world)?, world.classes_known()));
        }
        Ok(translation)
    }

    /// Whether it is a table function with a `finish` of its own.
    fn finishes(&self) -> bool {
        self.class.is_named(TABLE_FUNCTION)
            && overrides(&self.class, FINISH)
            && self.class.find_method(FINISH).is_some_and(|own| !own.method.is_private && !own.method.is_static)
    }

    fn build_close(&self, world: &mut World) -> Result<Arc<Unit>> {
        let call = |t: &mut Translator<'_>, method| site::call(t, &self.class, method, &[]).map(drop);
        let finish = |t: &mut Translator<'_>| if self.finishes() { call(t, FINISH) } else { Ok(()) };
        translate(world, Phase::Finish, &mut Facts::default(), &Builder::default(), &finish)?;
        world
            .build(Phase::Close, &|t| finish(t).and_then(|()| crate::jdk::read_gauges(t)).and_then(|()| call(t, CLOSE)))
    }

    /// The static fields that the calls so far use, by class.
    pub fn static_fields(&self) -> Vec<Global> {
        let listed = self.with_state(|State { world, .. }| {
            let changing = world.changing_statics();
            let global = |class: &String| Global {
                name: statics_of(class),
                changes: changing.contains(class),
                digest: world.digest_of_statics(class),
                is_copy: true,
            };
            Ok(world.statics_used.iter().map(global).collect())
        });
        listed.unwrap_or_default()
    }
}

/// Runs the translator, whose input is untrusted, and names the class in what it refuses.
fn guarded<T>(class: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let class = class.replace('/', ".");
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::internal("the translator gave up")));
    outcome.map_err(|error| match error.kind() {
        ErrorKind::Unsupported => declined(format!("{class} {}", reason(&error))),
        _ => error.context(class),
    })
}

/// What a function does that can't be translated.
pub(crate) fn reason(refusal: &Error) -> &str {
    refusal.message().trim_start_matches(Error::unsupported("").message())
}

fn overrides(class: &ClassRef, signature: &str) -> bool {
    class.find_method(signature).is_some_and(|target| matches!(target.owner.origin, Origin::Jar))
}

/// Whether one overload may change a field that another reads. The first is bound before the second is seen.
fn has_overloads_and_setters(class: &ClassRef) -> bool {
    let methods = || class.lineage().flat_map(|class| class.methods.values());
    let sets_own_field = |instruction: &Instruction| matches!(instruction, Instruction::PutField(field) | Instruction::PutStatic(field) if class.is_named(&field.class));
    let mut in_rows =
        methods().filter(|method| !method.signature.starts_with('<') && ![OPEN, CLOSE].contains(&&*method.signature));
    methods().filter(|method| ["eval(", "accumulate("].iter().any(|name| method.signature.starts_with(name))).count()
        > 1
        && in_rows
            .any(|method| matches!(&method.body, Body::Code(code) if code.instructions.iter().any(sets_own_field)))
}

fn construct(t: &mut Translator<'_>, class: &ClassRef) -> Step<()> {
    let this = [t.initialize(class).and_then(|()| t.new_object(class))?];
    t.pointer_to(&this[0]).map(|(address, _)| t.set_root(0, address))?;
    t.invoke(Dispatch::Special, &class.name, "<init>()V", &this)?;
    let flags = [
        t.invoke_virtual(&class.name, "isDeterministic()Z", &this)?,
        t.invoke_virtual(&class.name, "supportsConstantFolding()Z", &this)?,
    ];
    flags.iter().enumerate().for_each(|(index, flag)| t.report(index, flag));
    Ok(())
}

/// One site of a program.
pub(crate) struct Overload {
    program: Arc<Program>,
    site: Site,
    facts: Mutex<Facts>,
    collects_in_procedures: bool,
    /// Whether it may change something and then return.
    pub may_write: bool,
}

fn may_write(routine: &Routine, only_stores_count: bool) -> bool {
    let ops = || routine.instructions().map(|value| routine[value].op);
    let writes =
        |op| matches!(op, Op::Store(_)) || !only_stores_count && matches!(op, Op::Call { .. }) && op.has_effect();
    ops().any(|op| op == Op::Emit) && ops().any(writes)
}

fn collects_in_procedures(translation: &Translation) -> bool {
    translation.procedures.iter().any(|routine| routine.instructions().any(|value| routine[value].op == Op::Emit))
}

impl Translated for Overload {
    fn properties(&self) -> Properties {
        let declared = self.program.declared;
        Properties { stateful: declared.stateful || self.program.is_stateful(), ..declared }
    }

    fn describe(&self) -> String {
        self.program.class.java_name()
    }

    fn collects_in_procedures(&self) -> bool {
        self.collects_in_procedures
    }

    fn routine(&self, template: Builder, arguments: &[Operand]) -> Result<(Routine, Option<Arc<dyn Resident>>)> {
        let (program, mut facts) = (&self.program, self.facts.lock().map_err(Error::internal)?);
        program.with_state(|state| {
            let translation = program.translate(state, &self.site, &mut facts, &template, arguments)?;
            if collects_in_procedures(&translation) && !self.collects_in_procedures {
                return Err(Error::unsupported("is too large to translate for these constant arguments"));
            }
            let Translation { mut entry, procedures, unit } = translation;
            if !procedures.is_empty() {
                state.world.compile(&unit, procedures)?;
            }
            entry.tables.objects.push(Object::new((unit, program.state.clone())));
            let uses_instance = entry.instructions().any(|value| matches!(entry[value].op, Op::Instance(_)));
            let must_start = uses_instance
                || state.world.starts_visibly
                || state.close.is_some()
                || !state.world.statics_changed.is_empty();
            Ok((entry, must_start.then(|| program.clone() as Arc<dyn Resident>)))
        })
    }
}

impl Resident for Program {
    fn is_stateful(&self) -> bool {
        self.state.lock().map_or(true, |state| state.keeps_state)
    }

    fn globals(&self) -> Vec<(String, bool)> {
        self.static_fields().into_iter().map(|global| (global.name, global.changes)).collect()
    }

    fn open(&self, job: &FunctionContext, context: &Context) -> Result<Box<dyn Instance>> {
        let (start, close, keeps_objects, string) =
            self.with_state(|State { world, keeps_state, holds_objects, close }| {
                let close = close.clone().map(|(unit, _)| unit);
                Ok((world.start.clone(), close, *keeps_state || *holds_objects, world.loader.class(STRING)?))
            })?;
        let mut machine = Machine::new(job.clone(), string, false);
        start[0].run(context, &machine).and_then(|()| machine.ship_function())?;
        start[1..].iter().try_for_each(|unit| unit.run(context, &machine))?;
        if !keeps_objects {
            machine.stop_keeping_objects();
        }
        Ok(Box::new(Started { machine, close, _classes: self.state.clone() }))
    }
}

struct Started {
    machine: Box<Machine>,
    close: Option<Arc<Unit>>,
    _classes: Arc<Mutex<State>>,
}

impl Instance for Started {
    fn address(&mut self) -> *mut () {
        (&raw mut *self.machine).cast()
    }

    fn between_rows(&mut self) {
        self.machine.tidy();
    }

    fn close(&mut self, context: &Context) -> Result<()> {
        self.close.as_ref().map_or(Ok(()), |unit| unit.run(context, &self.machine))
    }

    fn memory(&self) -> usize {
        self.machine.memory()
    }

    fn metrics(&self) -> Vec<(String, i64)> {
        self.machine
            .metrics
            .borrow()
            .iter()
            .flat_map(|(names, value)| names.iter().map(|name| (name.clone(), *value)))
            .collect()
    }
}
