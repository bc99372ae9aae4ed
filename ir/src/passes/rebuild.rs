//! Replays a routine through a [`Builder`], which simplifies it as it would new code. That also inlines one.

use std::sync::Arc;

use crate::{BlockId, Builder, Called, Edge, Exit, Label, Loop, Op, Operand, Repr, Routine, Val};

pub(super) fn run(old: Routine) -> Routine {
    assuming_ascii(old, &[])
}

pub(super) fn assuming_ascii(mut old: Routine, columns: &[usize]) -> Routine {
    let mut builder = Builder::with_tables(std::mem::take(&mut old.tables));
    builder.ascii_columns = columns.to_vec();
    Replay::new(&old, &mut builder, None).run(&mut Builder::emit);
    builder.finish()
}

impl Builder {
    /// A new builder for a routine that [`Builder::inline`] will give these arguments, and the arguments in it.
    /// What is constant here is constant there.
    pub fn template(&self, arguments: &[Operand]) -> (Self, Vec<Operand>) {
        let mut template = Self::default();
        let operands = arguments.iter().enumerate().map(|(index, &Operand { value, valid })| {
            let parameter = template.parameter(index, self.repr(value));
            let number = self.as_number(value).map(|number| template.int(self.repr(value), number));
            let constant = number.or_else(|| self.as_bytes(value).map(|bytes| template.string(bytes)));
            let known = self.as_bool(valid).map(|valid| template.bool(valid));
            Operand { value: constant.unwrap_or(parameter.value), valid: known.unwrap_or(parameter.valid) }
        });
        let operands = operands.collect();
        (template, operands)
    }

    /// Runs a routine here, with `arguments` as its parameters, and gives the one value that it emits.
    pub fn inline(&mut self, routine: Routine, arguments: &[Operand], result: Repr) -> Operand {
        let done = self.label(&[result, Repr::Bool]);
        self.replay(&routine, arguments, None, &mut |builder, row| builder.jump(done, &[row[0].value, row[0].valid]));
        let arrived = self.enter(done);
        Operand { value: arrived[0], valid: arrived[1] }
    }

    /// Runs a routine here, with `each` in the place of every row that it emits, and goes on where it returns.
    pub fn inline_each(&mut self, routine: &Routine, arguments: &[Operand], each: &mut Each<'_>) {
        let returned = self.label(&[]);
        self.replay(routine, arguments, Some(returned), each);
        self.enter(returned);
    }

    fn replay(&mut self, routine: &Routine, arguments: &[Operand], returned: Option<Label>, each: &mut Each<'_>) {
        let tables = self.tables_mut();
        let (objects, sites) = (tables.objects.len() as u32, tables.sites.len() as u32);
        tables.objects.extend_from_slice(&routine.tables.objects);
        tables.sites.extend_from_slice(&routine.tables.sites);
        let instance = routine.tables.residents.first().map_or(0, |resident| {
            tables.residents.iter().position(|(_, known)| Arc::ptr_eq(known, &resident.1)).unwrap_or_else(|| {
                tables.residents.push(resident.clone());
                tables.residents.len() - 1
            })
        });
        Replay::new(routine, self, Some(Caller { arguments, returned, objects, sites, instance: instance as u32 }))
            .run(each);
    }
}

/// Builds what happens to a row that a routine emits.
type Each<'a> = dyn FnMut(&mut Builder, &[Operand]) + 'a;

/// Where a routine is inlined, and where its tables begin among the caller's.
#[derive(Clone, Copy)]
struct Caller<'a> {
    arguments: &'a [Operand],
    returned: Option<Label>,
    objects: u32,
    sites: u32,
    instance: u32,
}

struct Replay<'a> {
    old: &'a Routine,
    builder: &'a mut Builder,
    caller: Option<Caller<'a>>,
    values: Vec<Option<Val>>,
    /// Where an edge to each block goes: its label, or once that has been entered, its loop.
    targets: Vec<Option<Result<Label, Loop>>>,
}

impl<'a> Replay<'a> {
    fn new(old: &'a Routine, builder: &'a mut Builder, caller: Option<Caller<'a>>) -> Self {
        Self { old, builder, caller, values: vec![None; old.value_count()], targets: vec![None; old.block_count()] }
    }

    fn run(mut self, each: &mut Each<'_>) {
        let (old, order) = (self.old, self.old.block_order());
        let mut starts_loop = vec![false; old.block_count()];
        for &block in &order {
            let reprs: Vec<_> = old[block].params.iter().map(|&param| old[param].repr).collect();
            self.targets[block.index()] = Some(Ok(self.builder.label(&reprs)));
            old[block]
                .exit
                .edges()
                .iter()
                .for_each(|edge| starts_loop[edge.block.index()] |= self.targets[edge.block.index()].is_some());
        }
        for block in order {
            if let Some(Ok(label)) = self.targets[block.index()].filter(|_| block != BlockId::ENTRY) {
                self.enter(block, label, starts_loop[block.index()]);
            }
            if self.builder.is_reachable() {
                old[block].insts.iter().for_each(|&value| self.instruction(value, each));
                self.exit(&old[block].exit);
            }
        }
    }

    fn enter(&mut self, block: BlockId, label: Label, starts_loop: bool) {
        let mut arriving = self.builder.enter(label);
        if starts_loop {
            let (start, variables) = self.builder.begin_loop(&arriving);
            (self.targets[block.index()], arriving) = (Some(Err(start)), variables);
        }
        if self.old[block].cold {
            self.builder.mark_cold();
        }
        for (param, value) in self.old[block].params.iter().zip(arriving) {
            self.values[param.index()] = Some(value);
        }
    }

    fn exit(&mut self, exit: &Exit) {
        match exit {
            Exit::Return => match self.caller.and_then(|caller| caller.returned) {
                Some(returned) => self.builder.jump(returned, &[]),
                None => self.builder.finish_row(),
            },
            Exit::Jump(edge) => match self.edge(edge) {
                (Ok(label), args) => self.builder.jump(label, &args),
                (Err(start), args) => self.builder.repeat(start, &args),
            },
            Exit::Branch(condition, edges) => {
                let (condition, edges) = (self.value(*condition), edges.each_ref().map(|edge| self.edge(edge)));
                let targets = edges.each_ref().map(|(target, args)| match *target {
                    Ok(label) => (label, &args[..]),
                    Err(_) => (self.builder.label(&[]), &[][..]),
                });
                self.builder.branch(condition, targets);
                for ((target, args), (detour, _)) in edges.iter().zip(targets) {
                    if let Err(start) = *target {
                        self.builder.enter(detour);
                        self.builder.repeat(start, args);
                    }
                }
            }
        }
    }

    fn instruction(&mut self, value: Val, each: &mut Each<'_>) {
        let inst = &self.old[value];
        let args: smallvec::SmallVec<[Val; 8]> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let (builder, caller) = (&mut *self.builder, self.caller);
        let mut define = |new: Val| self.values[value.index()] = Some(new);
        let Called { value: result, absent, failed } = match (inst.op, caller) {
            (Op::Call { kernel, cold }, _) => builder.guarded_call(kernel, cold, args[0], args[1], &args[2..]),
            (Op::Invoke(index), _) => builder.invoke_listed(index, args[0], &args[1..]),
            (Op::Absent | Op::Failed, _) => return,
            (Op::Check(site), _) => {
                return builder.check_listed(site + caller.map_or(0, |caller| caller.sites), args[0], &args[1..]);
            }
            (Op::Count(counter), _) => return builder.count(counter as usize),
            (Op::Emit | Op::Hold, _) => {
                let row: Vec<_> = args.as_chunks().0.iter().map(|&[value, valid]| Operand { value, valid }).collect();
                return if inst.op == Op::Emit { each(builder, &row) } else { builder.hold(&row) };
            }
            (Op::Store(access), _) => return builder.store(args[0], access, args[1]),
            (Op::Load(access), _) => return define(builder.load(inst.repr, args[0], access)),
            (Op::Interrupted, _) => return define(builder.interrupted()),
            (Op::Parameter(index), Some(caller)) => return define(caller.arguments[index as usize].value),
            (Op::ParameterValid(index), Some(caller)) => return define(caller.arguments[index as usize].valid),
            (Op::Instance(_), Some(caller)) => {
                return define(builder.op(Op::Instance(caller.instance), inst.repr, &[]));
            }
            (op, _) => return define(builder.op(op, inst.repr, &args)),
        };
        for (old, new) in [(value, result), (value.outcomes().0, absent), (value.outcomes().1, failed)] {
            self.values[old.index()] = Some(new);
        }
    }

    fn value(&mut self, old: Val) -> Val {
        let inst = &self.old[old];
        *self.values[old.index()].get_or_insert_with(|| match (inst.op, self.caller) {
            (Op::String(_), Some(_)) => self.builder.string(self.old.bytes(old).unwrap_or_default()),
            (Op::Object(index), Some(caller)) => self.builder.op(Op::Object(index + caller.objects), inst.repr, &[]),
            (op, _) => {
                assert!(op.is_constant(), "a value is defined before it is used");
                self.builder.op(op, inst.repr, &[])
            }
        })
    }

    fn edge(&mut self, edge: &Edge) -> (Result<Label, Loop>, Vec<Val>) {
        let target = self.targets[edge.block.index()].expect("every reachable block has a label");
        (target, edge.args.iter().map(|&arg| self.value(arg)).collect())
    }
}
