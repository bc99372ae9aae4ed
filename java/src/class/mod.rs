//! Classes as the translator and the heap see them, whether they come from a JAR or are declared in [`crate::jdk`].

pub(crate) mod code;
mod decode;
pub(crate) mod descriptor;
pub(crate) mod flow;
mod lambda;
mod loader;
mod logged;
mod read;

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use code::{Code, Constant};
pub(crate) use lambda::Lambda;
pub(crate) use loader::Loader;
pub(crate) use read::{Unlinked, read as read_unlinked};
use rustc_hash::FxHashMap;
use sqlc_ir::Repr;

use crate::jdk;

pub(crate) const OBJECT: &str = "java/lang/Object";
pub(crate) const STRING: &str = "java/lang/String";
pub(crate) const THROWABLE: &str = "java/lang/Throwable";

/// A loaded class, compared by identity. Its address is the first word of each of its objects.
#[derive(Clone)]
pub(crate) struct ClassRef(Arc<Class>);

#[derive(Default)]
pub(crate) struct Class {
    /// With slashes, or a descriptor for an array.
    pub name: String,
    pub simple_name: String,
    pub origin: Origin,
    pub superclass: Option<ClassRef>,
    /// Every proper supertype, apart from those that an array has through its elements.
    pub ancestors: Vec<ClassRef>,
    pub is_interface: bool,
    pub is_abstract: bool,
    pub is_final: bool,
    pub layout: Layout,
    /// The fields of an object, inherited ones first. Each takes a word.
    pub fields: Vec<Field>,
    /// The class of the one object that holds the static fields, if there are any or an initializer.
    pub statics: Option<ClassRef>,
    /// By name and descriptor.
    pub methods: FxHashMap<String, Arc<Method>>,
    pub source_file: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Origin {
    Jar,
    Declared(&'static jdk::Declaration),
    /// An array, or the holder of static fields.
    #[default]
    Derived,
    /// Only a name: nothing that is translated can make one.
    Unknown,
}

#[derive(Clone, Default)]
pub(crate) enum Layout {
    #[default]
    Fields,
    /// Immutable, and of these parts, which stay in registers until the object is stored. Only the first may be a
    /// string.
    Value(&'static [Repr]),
    /// An array of the primitive with this descriptor.
    Primitives(u8),
    References(ClassRef),
}

#[derive(Clone)]
pub(crate) struct Field {
    /// The name of the class that declares it.
    pub owner: Arc<str>,
    pub name: String,
    pub descriptor: String,
    pub is_transient: bool,
    pub is_enum_constant: bool,
    /// What a static field holds before the initializer runs.
    pub constant: Option<Constant>,
}

pub(crate) struct Method {
    /// Its name and descriptor.
    pub signature: String,
    pub is_static: bool,
    pub is_private: bool,
    pub is_final: bool,
    pub body: Body,
}

pub(crate) enum Body {
    Abstract,
    Native,
    Code(Code),
    Declared(&'static jdk::Body),
}

/// A method, and the class that declares it.
#[derive(Clone)]
pub(crate) struct Target {
    pub owner: ClassRef,
    pub method: Arc<Method>,
}

impl Target {
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.method).addr()
    }

    pub fn descriptor(&self) -> &str {
        self.method.signature.find('(').map_or("()V", |start| &self.method.signature[start..])
    }
}

impl Class {
    /// The name that `Class.getName` gives.
    pub fn java_name(&self) -> String {
        self.name.replace('/', ".")
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub fn is_value(&self) -> bool {
        matches!(self.layout, Layout::Value(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.layout, Layout::Primitives(_) | Layout::References(_))
    }

    /// Whether an object of this class is also a `target`.
    pub fn is_a(&self, target: &Self) -> bool {
        if let (Layout::References(own), Layout::References(wanted)) = (&self.layout, &target.layout) {
            return own.is_a(wanted);
        }
        std::ptr::eq(self, target) || self.ancestors.iter().any(|ancestor| std::ptr::eq(&**ancestor, target))
    }

    /// Whether it or one of its supertypes has this name.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.ancestors.iter().any(|ancestor| ancestor.name == name)
    }

    /// Whether no other class is one of these.
    pub fn is_leaf(&self) -> bool {
        if let Layout::References(element) = &self.layout { element.is_leaf() } else { self.is_final }
    }

    /// The position of the field that a name means in this class.
    pub fn slot(&self, name: &str) -> Option<usize> {
        self.fields.iter().rposition(|field| field.name == name)
    }
}

impl ClassRef {
    /// The class and its superclasses, nearest first.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |class| class.superclass.as_ref())
    }

    /// The method that an object of this class runs, or that a call naming this class means.
    pub fn find_method(&self, signature: &str) -> Option<Target> {
        let declared =
            |owner: &Self| Some(Target { owner: owner.clone(), method: owner.methods.get(signature)?.clone() });
        let is_inherited =
            |target: &Target| target.owner == *self || !target.method.is_private && !signature.starts_with('<');
        self.lineage().filter_map(declared).find(is_inherited).or_else(|| {
            let interfaces = self.ancestors.iter().filter(|ancestor| ancestor.is_interface);
            let all: Vec<_> =
                interfaces.filter_map(declared).filter(|t| !t.method.is_static && !t.method.is_private).collect();
            let is_overridden =
                |old: &Target| all.iter().any(|new| new.owner != old.owner && new.owner.is_a(&old.owner));
            let nearest = all.iter().filter(|target| !is_overridden(target));
            nearest.min_by_key(|target| matches!(target.method.body, Body::Abstract)).cloned()
        })
    }
}

impl Deref for ClassRef {
    type Target = Class;

    fn deref(&self) -> &Class {
        &self.0
    }
}

impl PartialEq for ClassRef {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for ClassRef {}

impl Hash for ClassRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

/// What messages call a class's static fields. Translated and hosted functions are compared by this name.
pub(crate) fn statics_of(class: &str) -> String {
    format!("the static fields of {}", class.replace('/', "."))
}
