//! The class of a function or a POJO with its superclasses and interfaces, and the methods that it ends up with.

use cafebabe::MethodAccessFlags as Flags;
use sqlc_runtime::{Error, Result};

use super::class::{Class, Hint, Method};
use super::descriptor::{internal_name, java_name};
use super::generics::{self, Bindings, Resolved};
use crate::archive::ClassPath;

/// How many classes and interfaces a function may inherit from.
const MAX_SUPERTYPES: usize = 256;

pub(super) struct Hierarchy {
    /// The class and its superclasses, as far as they are the user's, and then their interfaces.
    types: Vec<(Class, Bindings)>,
    /// How many of them are classes.
    classes: usize,
}

/// A method as a subclass sees it.
pub(super) struct Member {
    pub method: Method,
    /// The parameters' types, with type variables replaced.
    pub parameters: Vec<Resolved>,
    pub result: Resolved,
}

impl Hierarchy {
    pub fn read(class_path: &ClassPath, name: &str) -> Result<Self> {
        let missing = || Error::sql(format!("the class {} isn't found", name.replace('/', ".")));
        Self::of(class_path, Class::find(class_path, name)?.ok_or_else(missing)?, &[])
    }

    /// For a class with these type arguments.
    pub fn of(class_path: &ClassPath, class: Class, arguments: &[Resolved]) -> Result<Self> {
        let bindings = bind(&class, arguments);
        let mut hierarchy = Self { types: vec![(class, bindings)], classes: 1 };
        while let Some(superclass) = hierarchy.types[hierarchy.classes - 1].0.superclass.clone() {
            if hierarchy.has(&superclass) {
                return Err(Error::sql(format!("the class {} extends itself", superclass.replace('/', "."))));
            }
            if !hierarchy.add(class_path, &superclass, hierarchy.classes - 1)? {
                break;
            }
            hierarchy.classes += 1;
        }
        let mut next = 0;
        while let Some((class, _)) = hierarchy.types.get(next) {
            for interface in class.interfaces.clone() {
                if !hierarchy.has(&interface) {
                    hierarchy.add(class_path, &interface, next)?;
                }
            }
            next += 1;
        }
        Ok(hierarchy)
    }

    fn has(&self, name: &str) -> bool {
        self.types.iter().any(|(class, _)| class.name == name)
    }

    /// Adds a direct supertype of the type at `heir`, if it is the user's.
    fn add(&mut self, class_path: &ClassPath, name: &str, heir: usize) -> Result<bool> {
        // A fat JAR may hold copies of these, which Flink doesn't load either.
        let is_provided = name.starts_with("java/")
            || name.starts_with("org/apache/flink/table/functions/") && super::Kind::of(name).is_some();
        let Some(class) = (if is_provided { None } else { Class::find(class_path, name)? }) else { return Ok(false) };
        if self.types.len() > MAX_SUPERTYPES {
            let name = self.class().name.replace('/', ".");
            return Err(Error::sql(format!(
                "the class {name} has more than {MAX_SUPERTYPES} superclasses and interfaces"
            )));
        }
        let (heir, inherited) = &self.types[heir];
        let supertypes = heir.generic.as_deref().and_then(|signature| generics::supertypes(signature, inherited));
        let given =
            supertypes.into_iter().flatten().find(|ty| ty.class.as_deref().and_then(internal_name) == Some(name));
        let bindings = bind(&class, &given.unwrap_or_default().arguments);
        self.types.push((class, bindings));
        Ok(true)
    }

    pub fn class(&self) -> &Class {
        &self.types[0].0
    }

    /// The first superclass that isn't the user's.
    pub fn base(&self) -> &str {
        self.types[self.classes - 1].0.superclass.as_deref().unwrap_or("java/lang/Object")
    }

    /// The first type argument of that class, which is what all but a scalar function give.
    pub fn output(&self) -> Resolved {
        let (class, bindings) = &self.types[self.classes - 1];
        let supertypes = class.generic.as_deref().and_then(|signature| generics::supertypes(signature, bindings));
        supertypes.into_iter().flatten().next().and_then(|base| base.arguments.first().cloned()).unwrap_or_default()
    }

    /// [`Hierarchy::members`] that take an accumulator first, as if they took only the rest.
    pub fn members_after_accumulator(&self, name: &str) -> Vec<Member> {
        let mut members = self.members(name);
        members.retain(|member| !member.parameters.is_empty());
        for Member { method, parameters, .. } in &mut members {
            parameters.remove(0);
            method.accumulator = method.parameters.remove(0).class;
        }
        members
    }

    /// The `eval`s of an asynchronous function, as if they took no future, and returned what completes it.
    pub fn members_after_future(&self) -> Vec<Member> {
        let futures = self.members("eval").into_iter().filter_map(|member| member.parameters.into_iter().next());
        let with_result = |(member, future): (Member, Resolved)| Member {
            result: future.arguments.first().cloned().unwrap_or_default(),
            ..member
        };
        self.members_after_accumulator("eval").into_iter().zip(futures).map(with_result).collect()
    }

    pub fn implements(&self, interface: &str) -> bool {
        self.types.iter().any(|(class, _)| class.interfaces.iter().any(|name| name == interface))
    }

    /// The hints on the classes, from the topmost down.
    pub fn hints(&self) -> impl Iterator<Item = &Hint> {
        self.types[..self.classes].iter().rev().flat_map(|(class, _)| &class.hints)
    }

    /// The class and its superclasses, nearest first.
    pub fn classes(&self) -> &[(Class, Bindings)] {
        &self.types[..self.classes]
    }

    /// Every method of the classes, overridden or not.
    pub fn declared(&self) -> impl Iterator<Item = &Method> {
        self.types[..self.classes].iter().flat_map(|(class, _)| &class.methods)
    }

    /// The public methods of a name, in the order of `Method.toString`, in which Flink tries them.
    pub fn members(&self, name: &str) -> Vec<Member> {
        let mut found: Vec<(String, Member)> = Vec::new();
        for (index, (class, bindings)) in self.types.iter().enumerate() {
            let in_interface = index >= self.classes;
            // A bridge leads to another of these methods.
            let is_member = |method: &&Method| {
                method.name == name
                    && method.is(Flags::PUBLIC)
                    && !(method.is(Flags::BRIDGE)
                        || method.is(Flags::ABSTRACT)
                        || in_interface && method.is(Flags::STATIC))
            };
            let inheriting = found.len();
            for method in class.methods.iter().filter(is_member) {
                let mut member = Member::new(method, bindings);
                let overrides = |(_, lower): &(_, Member)| {
                    lower.method.classes().eq(method.classes())
                        || member.classes().all(|class| class.is_some()) && lower.classes().eq(member.classes())
                };
                if !found[..inheriting].iter().any(overrides) && !has_varargs_twin(method, class) {
                    let (shown, owner) = self.revealing_bridge(method, index).unwrap_or((method, class));
                    let parameters = member.method.parameters.iter_mut().zip(&shown.parameters);
                    parameters.for_each(|(own, shown)| own.name.clone_from(&shown.name));
                    found.push((reflected_text(shown, owner, in_interface), member));
                }
            }
        }
        found.sort_by(|(a, _), (b, _)| a.cmp(b));
        found.into_iter().map(|(_, member)| member).collect()
    }

    /// What reflection shows in place of a method of the class at `owner`, if that isn't public and a subclass is.
    fn revealing_bridge(&self, method: &Method, owner: usize) -> Option<(&Method, &Class)> {
        let heirs = self.classes().get(..owner).filter(|_| !self.types[owner].0.is_public)?;
        let mut methods = heirs.iter().flat_map(|(class, _)| class.methods.iter().map(move |method| (method, class)));
        methods.find(|(other, _)| other.is(Flags::BRIDGE) && other.signature() == method.signature())
    }
}

fn bind(class: &Class, arguments: &[Resolved]) -> Bindings {
    let variables = class.generic.as_deref().and_then(generics::variables).unwrap_or_default();
    variables.into_iter().map(str::to_owned).zip(arguments.iter().cloned()).collect()
}

impl Member {
    pub fn new(method: &Method, bindings: &Bindings) -> Self {
        let erased: Vec<_> = method.classes().chain([&*method.result]).map(Resolved::plain).collect();
        let generic = method.generic.as_deref().and_then(|signature| generics::method_types(signature, bindings));
        let mut parameters = generic.filter(|types| types.len() == erased.len()).unwrap_or(erased);
        Self { method: method.clone(), result: parameters.pop().unwrap_or_default(), parameters }
    }

    /// The parameters' classes; none for a variable that stays open.
    pub fn classes(&self) -> impl Iterator<Item = Option<&str>> {
        self.parameters.iter().map(|ty| ty.class.as_deref())
    }
}

/// Scala's `@varargs` makes two methods of one, of which Java calls that with an array.
fn has_varargs_twin(method: &Method, class: &Class) -> bool {
    let Some((last, fixed)) = method.parameters.split_last() else { return false };
    let is_twin = |other: &Method| {
        (&other.name, other.parameters.len()) == (&method.name, fixed.len() + 1)
            && other.varargs().is_some()
            && other.classes().zip(fixed).all(|(class, parameter)| class == parameter.class)
    };
    last.class.starts_with("Lscala/collection/") && last.class.ends_with("/Seq;") && class.methods.iter().any(is_twin)
}

fn reflected_text(method: &Method, class: &Class, is_default: bool) -> String {
    let modifiers = [
        ("default ", is_default),
        ("static ", method.is(Flags::STATIC)),
        ("final ", method.is(Flags::FINAL)),
        ("synchronized ", method.is(Flags::SYNCHRONIZED)),
        ("native ", method.is(Flags::NATIVE)),
        ("strictfp ", method.is(Flags::STRICT)),
    ];
    let modifiers: String = modifiers.into_iter().filter_map(|(word, applies)| applies.then_some(word)).collect();
    format!("{modifiers}{} {}.{method}", java_name(&method.result), class.name.replace('/', "."))
}
