//! What all the translations of one function share.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashSet;
use sqlc_ir::Builder;
use sqlc_runtime::abi::{Context, MAX_VALUE_BYTES};
use sqlc_runtime::execution::Canceller;
use sqlc_runtime::function::FunctionContext;
use sqlc_runtime::{Error, ErrorKind, Instant, Result, Timestamp};

use super::{Facts, Phase, Pointer, Step, Translation, Translator, Unit, translate};
use crate::class::{Class, ClassRef, Layout, Loader, OBJECT, STRING};
use crate::machine::Machine;
use crate::program::Compile;
use crate::program::rows::{Observed, Rows};

/// How long an initializer, a constructor or `open` may take while a query is prepared.
const START_TIME: Duration = Duration::from_secs(10);

/// Something that code can write to, in any object that has it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// A field, by its class's name and its position. Static fields have their holder's address too.
    Field(Arc<str>, usize, Option<usize>),
    /// The elements of arrays, by descriptor; `L` stands for all references.
    Elements(u8),
}

pub(crate) struct World {
    pub loader: Loader,
    /// An instance that has been started while the query is prepared, to learn what start-up leaves behind.
    pub rehearsal: Box<Machine>,
    /// What a new instance runs, in order.
    pub start: Vec<Arc<Unit>>,
    /// The classes whose static fields each root holds, after the function's own object.
    pub(super) roots: Vec<ClassRef>,
    /// The classes that rows use, and that start-up therefore always initializes.
    pub(super) initialized: Vec<ClassRef>,
    /// The classes of which there may be objects in memory.
    pub instantiated: Vec<ClassRef>,
    /// The objects that code may hold without knowing their class: of these classes, or unless exact, subclasses.
    pub(super) widened: Vec<(ClassRef, bool)>,
    /// What a row may change in objects that it hasn't made.
    pub(super) written: FxHashSet<Place>,
    /// Whether a row's code compares boxes by identity, so that they must all be real objects.
    pub(super) compares_boxes: bool,
    /// Whether start-up reads a clock or draws a number, so that the rehearsal says nothing of other instances.
    pub(super) is_unpredictable: bool,
    /// Whether a row reads something that changes outside the heap, such as a counter.
    reads_hidden_state: bool,
    /// Whether start-up logs or registers something, so that it must run even if no row needs it.
    pub starts_visibly: bool,
    /// Whether start-up registers a gauge, which closing must read.
    pub has_gauges: bool,
    /// The classes whose static fields are used, and those whose are changed outside their initializers.
    pub statics_used: BTreeSet<String>,
    pub statics_changed: BTreeSet<String>,
    /// What the code being translated collects, if it may.
    pub rows: Option<Rows>,
    pub observed: Observed,
    compile: Compile,
}

impl World {
    pub fn new(mut loader: Loader, job: &FunctionContext, compile: Compile) -> Result<Self> {
        let string = loader.class(STRING)?;
        Ok(Self {
            rehearsal: Machine::new(job.clone(), string.clone(), true),
            loader,
            start: Vec::new(),
            roots: Vec::new(),
            initialized: Vec::new(),
            instantiated: Vec::new(),
            widened: Vec::new(),
            has_gauges: false,
            written: FxHashSet::default(),
            compares_boxes: false,
            is_unpredictable: false,
            reads_hidden_state: false,
            starts_visibly: false,
            statics_used: BTreeSet::new(),
            statics_changed: BTreeSet::new(),
            rows: None,
            observed: Observed::default(),
            compile,
        })
    }

    /// Translates and compiles something that runs on no row.
    pub fn build(&mut self, phase: Phase, entry: &dyn Fn(&mut Translator<'_>) -> Step<()>) -> Result<Arc<Unit>> {
        let Translation { entry, mut procedures, unit } =
            translate(self, phase, &mut Facts::default(), &Builder::default(), entry)?;
        procedures.push(entry);
        self.compile(&unit, procedures).map(|()| unit)
    }

    pub fn compile(&self, unit: &Unit, routines: Vec<sqlc_ir::Routine>) -> Result<()> {
        unit.fill(routines, self.compile)
    }

    /// Adds a step to every instance's start-up, and rehearses it.
    pub fn extend_start(&mut self, entry: &dyn Fn(&mut Translator<'_>) -> Step<()>) -> Result<()> {
        let (unit, canceller) = (self.build(Phase::Start, entry)?, Canceller::default());
        let context = Context::new(Instant(Timestamp::from_millis(0)), MAX_VALUE_BYTES).cancelled_by(canceller.clone());
        let run = || unit.run(&context, &self.rehearsal);
        if unit.may_loop() { canceller.after(START_TIME, run) } else { run() }.map_err(|error| match error.kind() {
            ErrorKind::Cancelled => {
                Error::sql(format!("starting it takes longer than the limit of {} seconds", START_TIME.as_secs()))
            }
            _ => error.context("starting it failed"),
        })?;
        self.start.push(unit);
        Ok(())
    }

    /// Grows whenever a virtual call may reach another class.
    pub fn classes_known(&self) -> usize {
        self.instantiated.len() + self.widened.len()
    }

    /// The classes that an object in memory may have.
    pub(super) fn classes_of<'a>(&'a self, pointer: &'a Pointer) -> impl Iterator<Item = &'a ClassRef> {
        let is_widened = |class: &Class| {
            self.widened.iter().any(|(bound, exact)| if *exact { bound.name == class.name } else { class.is_a(bound) })
        };
        self.instantiated.iter().filter(move |class| match pointer {
            Pointer { bound, exact: true, .. } => bound == *class,
            Pointer { bound, .. } if bound.name == OBJECT => is_widened(class),
            Pointer { bound, .. } => class.is_a(bound),
        })
    }

    /// Notes that objects of a class, and what they hold if they are arrays, may be taken for any object.
    pub fn widen(&mut self, bound: &ClassRef, exact: bool) {
        let entry = (bound.clone(), exact);
        if (exact || bound.name != OBJECT) && !self.widened.contains(&entry) {
            self.widened.push(entry);
        }
        if let Layout::References(element) = &bound.layout {
            self.widen(element, false);
        }
    }

    /// A number that grows whenever a translation learns something that matters to others.
    pub fn knowledge(&self) -> usize {
        self.classes_known() + self.written.len() + usize::from(self.compares_boxes)
    }

    /// Whether a row may change something that a later row can see.
    pub fn keeps_state(&self) -> bool {
        self.reads_hidden_state
            || self.has_gauges
            || !self.written.is_empty() && (self.is_unpredictable || self.changes_what_hangs_from(0..=self.roots.len()))
    }

    /// The classes whose static fields hold something that changes after their initializers.
    pub fn changing_statics(&self) -> BTreeSet<String> {
        let changed = (1..)
            .zip(&self.roots)
            .filter(|(root, class)| class.statics.is_some() && self.changes_what_hangs_from([*root]));
        changed.map(|(_, class)| class.name.clone()).chain(self.statics_changed.iter().cloned()).collect()
    }

    /// A hash of what a class's static fields lead to after start-up, unless that differs between instances.
    pub fn digest_of_statics(&self, class: &str) -> Option<u64> {
        let root = 1 + self.roots.iter().position(|known| known.name == class).filter(|_| !self.is_unpredictable)?;
        self.rehearsal.root(root).present().map(Machine::digest)
    }

    fn changes_what_hangs_from(&self, roots: impl IntoIterator<Item = usize>) -> bool {
        let reached =
            if self.written.is_empty() { FxHashSet::default() } else { self.rehearsal.classes_reached(roots) };
        let classes = self.instantiated.iter().chain(self.roots.iter().filter_map(|class| class.statics.as_ref()));
        classes.filter(|class| reached.contains(&class.address())).any(|class| {
            let fields = (0..class.fields.len()).map(|slot| Place::field(class, slot));
            fields.chain(Place::elements(class)).any(|place| self.written.contains(&place))
        })
    }
}

impl Place {
    pub fn field(class: &Class, slot: usize) -> Self {
        let is_holder = class.superclass.is_none();
        Self::Field(class.fields[slot].owner.clone(), slot, is_holder.then(|| class.address()))
    }

    pub fn elements(class: &Class) -> Option<Self> {
        match class.layout {
            Layout::Primitives(element) => Some(Self::Elements(element)),
            Layout::References(_) => Some(Self::Elements(b'L')),
            _ => None,
        }
    }
}

impl Translator<'_> {
    /// Notes that the code being translated reads a clock or draws a number.
    pub fn is_unpredictable(&mut self) {
        self.world.is_unpredictable |= self.phase == Phase::Start;
    }

    /// Notes that the code being translated reads something that changes outside the heap.
    pub fn reads_hidden_state(&mut self) {
        self.world.reads_hidden_state |= self.phase == Phase::Row;
    }

    /// Notes that the code being translated logs or registers something.
    pub fn is_visible(&mut self) {
        self.world.starts_visibly |= self.phase == Phase::Start;
    }

    /// Notes that objects of a class may be in memory. A kernel that makes one needs this.
    pub fn instantiates(&mut self, class: &ClassRef) {
        if !self.world.instantiated.contains(class) {
            self.world.instantiated.push(class.clone());
        }
    }
}
