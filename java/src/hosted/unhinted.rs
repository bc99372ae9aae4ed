//! The fields of a `Row` without a hint, in code that the translator can't follow.
//!
//! It goes through each method once, and keeps for every word of the stack and the locals what the instructions declare
//! of it. That is enough for `Row.of(...)`, and for `setField` at constant positions.

use std::collections::{BTreeMap, BTreeSet};

use sqlc_ir::{Binary, Repr};

use super::Effects;
use super::effects::code_of;
use crate::class::code::{Code, Compared, Constant, Dispatch, Instruction, Member};
use crate::class::{STRING, descriptor};
use crate::jdk::ROW;
use crate::program::rows::Observed;

#[derive(Clone, Default, PartialEq)]
enum Word {
    #[default]
    Unknown,
    Null,
    Int(usize),
    /// An object of this class.
    Object(String),
    /// The array that the instruction at this position makes.
    Array(usize),
}

#[derive(Clone, Default)]
struct Frame {
    stack: Vec<Word>,
    locals: BTreeMap<usize, Word>,
}

/// An array's class, its length, and what is stored in it where.
#[derive(Default)]
struct Array {
    class: String,
    length: Option<usize>,
    elements: Vec<(Word, Word)>,
}

#[derive(Default)]
struct Reader {
    frame: Frame,
    arrays: BTreeMap<usize, Array>,
    arities: BTreeSet<Option<usize>>,
    classes: BTreeMap<Option<usize>, BTreeSet<String>>,
}

/// What the code of a function's rows puts into `Row`s.
pub(crate) fn row_in_bytecode(effects: &Effects) -> Observed {
    let mut reader = Reader::default();
    effects.methods.iter().for_each(|method| {
        code_of(method).into_iter().for_each(|code| reader.method(code, &method.signature, method.is_static));
    });
    let classes = reader.classes.into_iter().map(|(index, classes)| (index, Vec::from_iter(classes)));
    Observed { arities: Vec::from_iter(reader.arities), classes: classes.collect() }
}

fn words_of(descriptor: &str) -> Vec<Word> {
    match descriptor {
        "V" => Vec::new(),
        _ if let Some(repr) = descriptor::repr(descriptor) => vec![Word::Unknown; width(Some(repr))],
        _ => vec![Word::Object(descriptor::class_name(descriptor).to_owned())],
    }
}

fn argument_words(descriptor: &str) -> usize {
    descriptor::parameters(descriptor).flat_map(words_of).count()
}

fn width(kind: Option<Repr>) -> usize {
    if matches!(kind, Some(Repr::I64 | Repr::F64)) { 2 } else { 1 }
}

impl Word {
    fn number(&self) -> Option<usize> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    fn join(&mut self, other: &Self) {
        if *self == Self::Null {
            *self = other.clone();
        } else if self != other && *other != Self::Null {
            *self = Self::Unknown;
        }
    }
}

impl Reader {
    fn method(&mut self, code: &Code, signature: &str, is_static: bool) {
        let parameters = descriptor::parameters(signature).flat_map(words_of);
        let locals = (!is_static).then_some(Word::Unknown).into_iter().chain(parameters).enumerate().collect();
        let (mut waiting, mut is_reached) = (BTreeMap::<usize, Frame>::new(), true);
        (self.frame, self.arrays) = (Frame { stack: Vec::new(), locals }, BTreeMap::new());
        for (at, instruction) in code.instructions.iter().enumerate() {
            match waiting.remove(&at) {
                Some(other) if is_reached => self.frame.join(&other),
                Some(other) => self.frame = other,
                // Only a handler is reached by no jump.
                None if !is_reached => self.frame.stack = vec![Word::Unknown],
                None => {}
            }
            self.step(at, instruction);
            let (targets, goes_on) = instruction.successors();
            for target in targets {
                waiting.entry(target).or_insert_with(|| self.frame.clone()).join(&self.frame);
            }
            is_reached = goes_on;
        }
    }

    fn pop(&mut self, count: usize) -> Vec<Word> {
        let mut taken = self.frame.stack.split_off(self.frame.stack.len().saturating_sub(count));
        taken.resize(count, Word::Unknown);
        taken
    }

    fn step(&mut self, at: usize, instruction: &Instruction) {
        use Instruction::*;
        let (numbers, object) =
            (|kind| vec![Word::Unknown; width(kind)], |class: &str| vec![Word::Object(class.into())]);
        let element_width = |kind: &u8| if matches!(kind, b'J' | b'D') { 2 } else { 1 };
        let (popped, pushed) = match instruction {
            Nothing | Goto(_) | Return | Throw | Untranslatable(_) | Adapt(..) | Narrow(_) | Negate(_) => {
                (0, Vec::new())
            }
            Push(Constant::Null) => (0, vec![Word::Null]),
            Push(Constant::Number(Repr::I32, number)) => (0, vec![Word::Int(*number as usize)]),
            Push(Constant::Number(repr, _)) => (0, numbers(Some(*repr))),
            Push(Constant::String(_)) => (0, object(STRING)),
            Push(Constant::Class(_)) => (0, numbers(None)),
            Load(None, local) => (0, vec![self.frame.locals.get(local).cloned().unwrap_or_default()]),
            // A number in a local may change in a loop, which one pass doesn't see.
            Load(kind, _) => (0, numbers(*kind)),
            Increment(..) => (0, Vec::new()),
            Store(kind, local) => {
                let word = self.pop(width(*kind)).swap_remove(0);
                self.frame.locals.insert(*local, word);
                (0, Vec::new())
            }
            LoadElement(kind @ b'L') => {
                let array = self.pop(2).swap_remove(0);
                let element = self.class_of(&array).and_then(|class| Some(words_of(class.strip_prefix('[')?)));
                (0, element.unwrap_or_else(|| vec![Word::Unknown; element_width(kind)]))
            }
            LoadElement(kind) => (2, vec![Word::Unknown; element_width(kind)]),
            StoreElement(kind) => {
                if let [Word::Array(array), index, value, ..] = &self.pop(2 + element_width(kind))[..] {
                    self.arrays.entry(*array).or_default().elements.push((index.clone(), value.clone()));
                }
                (0, Vec::new())
            }
            Pop(count) => (*count, Vec::new()),
            Duplicate(count, below) => {
                let taken = self.pop(count + below);
                (0, [&taken[*below..], &taken].concat())
            }
            Swap => (0, self.pop(2).into_iter().rev().collect()),
            Arithmetic(op, repr) => {
                let is_shift = matches!(op, Binary::Shl | Binary::Shr | Binary::UnsignedShr);
                (width(Some(*repr)) + if is_shift { 1 } else { width(Some(*repr)) }, numbers(Some(*repr)))
            }
            Convert(from, to) => (width(Some(*from)), numbers(Some(*to))),
            Order(repr, _) => (2 * width(Some(*repr)), numbers(None)),
            If(_, Compared::Ints | Compared::References, _) => (2, Vec::new()),
            If(..) | Switch(..) | Monitor => (1, Vec::new()),
            GetField(field) => (1, words_of(&field.descriptor)),
            GetStatic(field) => (0, words_of(&field.descriptor)),
            PutField(field) => (1 + words_of(&field.descriptor).len(), Vec::new()),
            PutStatic(field) => (words_of(&field.descriptor).len(), Vec::new()),
            Invoke(dispatch, method) => {
                let arguments = self.pop(argument_words(&method.descriptor));
                self.note(method, &arguments);
                (usize::from(*dispatch != Dispatch::Static), words_of(descriptor::result(&method.descriptor)))
            }
            Concatenate(_, descriptor) => (argument_words(descriptor), object(STRING)),
            Lambda(lambda) => (argument_words(&lambda.captures), numbers(None)),
            Record(method, _) => (argument_words(&method.descriptor), numbers(None)),
            New(class) => (0, object(class)),
            NewArray(class, lengths) => {
                let length = self.pop(*lengths).first().and_then(Word::number);
                self.arrays.insert(at, Array { class: class.clone(), length, elements: Vec::new() });
                (0, vec![Word::Array(at)])
            }
            ArrayLength | InstanceOf(_) => (1, numbers(None)),
            Cast(class) => (1, object(class)),
        };
        self.pop(popped);
        self.frame.stack.extend(pushed);
    }

    fn class_of(&self, word: &Word) -> Option<String> {
        match word {
            Word::Object(class) => Some(class.clone()),
            Word::Array(at) => self.arrays.get(at).map(|array| array.class.clone()),
            _ => None,
        }
    }

    fn note(&mut self, method: &Member, arguments: &[Word]) {
        let fields = match (&*method.name, arguments) {
            _ if method.class != ROW => return,
            ("of" | "ofKind", [.., array]) => {
                let array = if let Word::Array(at) = array { self.arrays.get(at) } else { None };
                self.arities.insert(array.and_then(|array| array.length));
                array.map(|array| array.elements.clone()).unwrap_or_default()
            }
            ("<init>" | "withPositions", [.., arity]) => {
                self.arities.insert(arity.number());
                Vec::new()
            }
            ("setField", [index, value]) => vec![(index.clone(), value.clone())],
            _ => return,
        };
        for (index, value) in fields.into_iter().filter(|(_, value)| *value != Word::Null) {
            let class = self.class_of(&value).unwrap_or_else(|| crate::class::OBJECT.to_owned());
            self.classes.entry(index.number()).or_default().insert(class);
        }
    }
}

impl Frame {
    fn join(&mut self, other: &Self) {
        self.stack.iter_mut().zip(&other.stack).for_each(|(own, other)| own.join(other));
        self.locals.iter_mut().for_each(|(local, own)| own.join(other.locals.get(local).unwrap_or(&Word::Unknown)));
    }
}
