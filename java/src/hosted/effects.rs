//! What a hosted function's bytecode shows of its state.
//!
//! It keeps none if the code that a row can reach calls nothing unknown, changes no field of the function's and no
//! static one, and reads only such fields as hold immutable objects, or containers while it changes no object at all.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use sqlc_frontend::external::Global;

use crate::archive::ClassPath;
use crate::class::code::{Code, Dispatch, Instruction, Member};
use crate::class::{Body, Method, Unlinked, descriptor, read_unlinked, statics_of};

/// Past so many classes, the rest counts as unknown.
const MAX_CLASSES: usize = 300;

/// The methods that Flink calls for rows and groups.
const IN_ROWS: [&str; 8] =
    ["eval", "createAccumulator", "accumulate", "retract", "merge", "getValue", "emitValue", "emitUpdateWithRetract"];

/// The beginnings of the names of classes whose objects no call changes, as far as a result can show.
#[rustfmt::skip]
const IMMUTABLE: &[&str] = &[
    "java/lang/Boolean", "java/lang/Byte", "java/lang/Short", "java/lang/Integer", "java/lang/Long", "java/lang/Float",
    "java/lang/Double", "java/lang/Number", "java/lang/Character", "java/lang/CharSequence", "java/lang/Math",
    "java/lang/StrictMath", "java/math/", "java/time/", "java/nio/charset/Charset;", "java/nio/charset/StandardCharsets",
    "java/lang/String;", "java/util/regex/Pattern", "java/util/Locale", "java/util/UUID", "java/util/Base64",
    "java/util/Objects", "java/util/HexFormat", "java/net/URI;", "java/net/URLEncoder", "java/net/URLDecoder",
    "java/io/PrintStream", "org/slf4j/", "org/apache/logging/", "org/apache/log4j/",
];

/// Those among them that stand for an argument or for `System.out`. In a field, one may be a builder or a file.
const MUTABLE_IN_FIELDS: &[&str] = &["java/lang/CharSequence", "java/io/PrintStream"];

/// Parts of the names of such classes in libraries, which may have been moved to other packages.
#[rustfmt::skip]
const IMMUTABLE_IN_LIBRARIES: &[&str] = &[
    "/jackson/databind/ObjectMapper", "/jackson/databind/ObjectReader", "/jackson/databind/ObjectWriter",
    "/jackson/databind/json/JsonMapper", "/gson/Gson;", "/common/base/Splitter", "/common/base/Joiner",
    "/common/base/Strings", "/common/hash/HashFunction", "/common/hash/Hashing", "/common/collect/Immutable",
    "/commons/lang3/StringUtils", "/commons/lang/StringUtils", "/commons/codec/digest/DigestUtils",
];

/// Classes whose methods change at most the objects that they are given.
#[rustfmt::skip]
const SELF_CONTAINED: &[&str] = &[
    "[", "java/lang/Object;", "java/lang/Enum;", "java/lang/Iterable", "java/lang/Comparable", "java/lang/Throwable",
    "java/lang/String", "java/util/", "java/text/", "java/sql/Date", "java/sql/Time", "java/nio/ByteBuffer",
    "java/security/MessageDigest", "javax/crypto/", "org/apache/flink/types/", "org/apache/flink/api/java/tuple/",
    "org/apache/flink/table/data/", "org/apache/flink/table/api/dataview/", "org/apache/flink/table/functions/",
    "org/apache/flink/util/Collector", "scala/runtime/", "scala/collection/", "scala/Predef", "scala/Option",
];
const SELF_CONTAINED_IN_LIBRARIES: &[&str] = &["/jackson/", "/gson/", "/fastjson", "org/json/", "/common/hash/"];
/// Those among them that reach further.
const REACHING: &[&str] = &["java/util/concurrent/", "java/util/Timer", "java/util/prefs/", "java/util/ServiceLoader"];

/// The methods of those classes that change nothing which a field could hold.
#[rustfmt::skip]
const READING: &[&str] = &[
    "<init>", "get", "getOrDefault", "contains", "containsKey", "containsValue", "size", "isEmpty", "indexOf", "iterator",
    "hasNext", "next", "entrySet", "keySet", "values", "getKey", "getValue", "equals", "hashCode", "toString", "getClass",
    "ordinal", "name", "clone", "collect", "append", "length", "matches", "find", "group", "getMessage",
];

pub(crate) struct Effects {
    pub keeps_state: bool,
    /// For each class whose static fields it uses, whether it may change them or what they hold.
    statics: BTreeMap<String, bool>,
    /// The same for the code of its rows, and whether that plainly does.
    pub statics_in_rows: Vec<(String, bool)>,
    /// Whether it assigns a static field anywhere but in an initializer.
    pub assigns_statics: bool,
    /// The optional methods that do nothing or only throw.
    idle: Vec<&'static str>,
    /// The code that its rows can reach.
    pub(super) methods: Vec<Arc<Method>>,
}

impl Effects {
    pub fn of(class_path: &ClassPath, class: &str) -> Self {
        let mut classes = Classes { class_path, read: FxHashMap::default() };
        let own = classes.lineage(class);
        let all = || own.iter().flat_map(|class| class.class.methods.values());
        let named = |name: &'static str| all().filter(move |method| name_of(method) == name);
        let in_rows = Walk::from(&mut classes, &own, IN_ROWS.into_iter().flat_map(named));
        let anywhere = Walk::from(&mut classes, &own, all().filter(|method| name_of(method) != "<clinit>"));
        let is_idle = |name: &&'static str| named(name).all(|method| code_of(method).is_some_and(is_idle));
        let may_change =
            |class: &String| anywhere.assigned.contains(class) || anywhere.holders.contains(class) && anywhere.mutates;
        Self {
            keeps_state: in_rows.keeps_state
                || in_rows.reads_containers && in_rows.mutates
                || named("finish").next().is_some()
                || named("eval").chain(named("accumulate")).next().is_none(),
            statics: anywhere.statics.iter().map(|class| (statics_of(class), may_change(class))).collect(),
            statics_in_rows: in_rows
                .statics
                .iter()
                .map(|own| (statics_of(own), in_rows.changed.contains(own)))
                .collect(),
            assigns_statics: !anywhere.assigned.is_empty(),
            idle: ["retract", "merge"].into_iter().filter(is_idle).collect(),
            methods: in_rows.methods,
        }
    }

    pub fn globals(&self) -> Vec<Global> {
        let global =
            |(name, &changes): (&String, _)| Global { name: name.clone(), changes, digest: None, is_copy: false };
        self.statics.iter().map(global).collect()
    }

    pub fn is_idle(&self, method: &str) -> bool {
        self.idle.contains(&method)
    }
}

fn name_of(method: &Method) -> &str {
    method.signature.split('(').next().unwrap_or_default()
}

pub(super) fn code_of(method: &Method) -> Option<&Code> {
    if let Body::Code(code) = &method.body { Some(code) } else { None }
}

fn is_idle(Code { instructions, .. }: &Code) -> bool {
    use Instruction::*;
    !instructions.iter().any(|own| matches!(own, Return))
        || !instructions.iter().any(|own| matches!(own, Invoke(..) | PutField(_) | PutStatic(_) | StoreElement(_)))
}

/// An entry that ends in a semicolon stands for the end of a name too.
fn is_among(class: &str, beginnings: &[&str], parts: &[&str]) -> bool {
    let name = format!("{class};");
    beginnings.iter().any(|own| name.starts_with(own)) || parts.iter().any(|own| name.contains(own))
}

fn is_immutable(descriptor: &str) -> bool {
    descriptor::repr(descriptor).is_some()
        || is_among(descriptor::class_name(descriptor), IMMUTABLE, IMMUTABLE_IN_LIBRARIES)
}

fn stays_in_a_field(descriptor: &str) -> bool {
    is_immutable(descriptor) && !is_among(descriptor::class_name(descriptor), MUTABLE_IN_FIELDS, &[])
}

fn is_container(descriptor: &str) -> bool {
    let class = descriptor::class_name(descriptor);
    descriptor.strip_prefix('[').is_some_and(|element| stays_in_a_field(element) || is_container(element))
        || class
            .strip_prefix("java/util/")
            .is_some_and(|own| ["Map", "Set", "List"].iter().any(|kind| own.ends_with(kind)))
}

fn is_plain_data(class: &str) -> bool {
    let descriptor = if class.starts_with('[') { class.to_owned() } else { format!("L{class};") };
    is_immutable(&descriptor) || is_container(&descriptor) || class == "java/util/Map$Entry"
}

/// The user's classes that have been read.
struct Classes<'a> {
    class_path: &'a ClassPath,
    read: FxHashMap<String, Option<Rc<Unlinked>>>,
}

impl Classes<'_> {
    fn get(&mut self, name: &str) -> Option<Rc<Unlinked>> {
        if !self.read.contains_key(name) {
            let is_known = is_among(name, IMMUTABLE, IMMUTABLE_IN_LIBRARIES)
                || is_among(name, SELF_CONTAINED, SELF_CONTAINED_IN_LIBRARIES);
            if is_known || self.read.len() >= MAX_CLASSES {
                return None;
            }
            let bytes = self.class_path.read(name).ok().flatten();
            self.read.insert(name.to_owned(), bytes.and_then(|bytes| read_unlinked(&bytes).ok()).map(Rc::new));
        }
        self.read[name].clone()
    }

    /// A class and those of its supertypes that are the user's.
    fn lineage(&mut self, name: &str) -> Vec<Rc<Unlinked>> {
        let (mut found, mut waiting) = (Vec::<Rc<Unlinked>>::new(), vec![name.to_owned()]);
        while let Some(name) = waiting.pop() {
            if let Some(class) = self.get(&name).filter(|class| !found.iter().any(|known| Rc::ptr_eq(known, class))) {
                waiting.extend(class.interfaces.iter().chain(&class.superclass).cloned());
                found.push(class);
            }
        }
        found
    }
}

/// What some methods do, with all that they call.
#[derive(Default)]
struct Walk {
    methods: Vec<Arc<Method>>,
    seen: FxHashSet<usize>,
    keeps_state: bool,
    reads_containers: bool,
    mutates: bool,
    /// The classes whose static fields are used; are assigned; hold mutable objects; are plainly changed.
    statics: BTreeSet<String>,
    assigned: BTreeSet<String>,
    holders: BTreeSet<String>,
    changed: BTreeSet<String>,
}

impl Walk {
    fn from<'a>(classes: &mut Classes<'_>, own: &[Rc<Unlinked>], roots: impl Iterator<Item = &'a Arc<Method>>) -> Self {
        let (mut walk, mut next) = (Self::default(), 0);
        roots.for_each(|method| walk.reach(method));
        while let Some(method) = walk.methods.get(next).cloned() {
            walk.keeps_state |= matches!(method.body, Body::Native);
            walk.mutates |= matches!(method.body, Body::Abstract);
            code_of(&method).into_iter().for_each(|code| walk.read(classes, own, code, name_of(&method) == "<init>"));
            next += 1;
        }
        walk
    }

    fn reach(&mut self, method: &Arc<Method>) {
        if self.seen.insert(Arc::as_ptr(method).addr()) {
            self.methods.push(method.clone());
        }
    }

    fn read(&mut self, classes: &mut Classes<'_>, own: &[Rc<Unlinked>], code: &Code, constructs: bool) {
        let is_own = |field: &Member| own.iter().any(|class| class.class.name == field.class);
        for instruction in &code.instructions {
            match instruction {
                Instruction::GetField(field) if is_own(field) => self.read_field(&field.descriptor, false),
                Instruction::PutField(field) if is_own(field) => self.keeps_state = true,
                Instruction::PutField(_) => self.mutates |= !constructs,
                Instruction::StoreElement(_) => self.mutates = true,
                Instruction::GetStatic(field) => self.use_static(classes, field, code, false),
                Instruction::PutStatic(field) => self.use_static(classes, field, code, true),
                Instruction::Invoke(dispatch, method) => self.call(classes, own, *dispatch, method),
                Instruction::Lambda(lambda) => self.call(classes, own, lambda.dispatch, &lambda.target),
                // What comes out of a container is cast first, and even a method that seems to read may change it.
                Instruction::Cast(class) => self.mutates |= !is_plain_data(class),
                Instruction::Untranslatable(_) => self.keeps_state = true,
                _ => {}
            }
        }
    }

    fn read_field(&mut self, descriptor: &str, is_enum_constant: bool) {
        if !stays_in_a_field(descriptor) {
            self.reads_containers = true;
            self.keeps_state |= !is_enum_constant && !is_container(descriptor);
        }
    }

    fn use_static(&mut self, classes: &mut Classes<'_>, field: &Member, code: &Code, assigns: bool) {
        let lineage = classes.lineage(&field.class);
        let declared = lineage
            .iter()
            .find_map(|class| Some((class, class.static_fields.iter().find(|own| own.name == field.name)?)));
        let Some((owner, declared)) = declared else {
            let is_known =
                is_among(&field.class, SELF_CONTAINED, SELF_CONTAINED_IN_LIBRARIES) || is_immutable(&field.descriptor);
            self.keeps_state |= assigns || !is_known;
            return;
        };
        let name = || owner.class.name.clone();
        self.read_field(&field.descriptor, declared.is_enum_constant);
        self.keeps_state |= assigns;
        self.statics.insert(name());
        self.assigned.extend(assigns.then(name));
        self.holders.extend((!stays_in_a_field(&field.descriptor)).then(name));
        let changes_it = |instruction: &Instruction| match instruction {
            Instruction::StoreElement(kind) => field.descriptor.as_bytes().get(..2) == Some(&[b'[', *kind]),
            Instruction::Invoke(_, method) => {
                descriptor::class_name(&field.descriptor) == method.class
                    && method.class.starts_with("java/util/")
                    && !is_immutable(&field.descriptor)
                    && !READING.contains(&&*method.name)
            }
            _ => false,
        };
        self.changed.extend((assigns || code.instructions.iter().any(changes_it)).then(name));
    }

    fn call(&mut self, classes: &mut Classes<'_>, own: &[Rc<Unlinked>], dispatch: Dispatch, method: &Member) {
        let (signature, lineage) = (format!("{}{}", method.name, method.descriptor), classes.lineage(&method.class));
        // Any method of an object that is made here may be called, and the function itself may be the receiver.
        let all = lineage.iter().flat_map(|class| class.class.methods.values());
        all.filter(|other| method.name == "<init>" && !other.is_static && !other.signature.starts_with('<'))
            .filter(|_| !own.iter().any(|class| class.class.name == method.class))
            .for_each(|other| self.reach(other));
        let receivers = lineage.iter().chain(own.iter().filter(|_| dispatch == Dispatch::Virtual));
        receivers.filter_map(|class| class.class.methods.get(&signature)).for_each(|target| self.reach(target));
        if lineage.iter().any(|class| class.class.methods.contains_key(&signature)) {
            return;
        }
        let superclasses = lineage.iter().filter_map(|class| class.superclass.as_deref());
        let mut inherited = superclasses.filter(|name| !lineage.iter().any(|class| class.class.name == *name));
        let class = inherited.next().unwrap_or(&method.class);
        let reads_clock = class == "java/lang/System" && ["currentTimeMillis", "nanoTime"].contains(&&*method.name);
        let opens_file = (class, &*method.name) == ("java/io/PrintStream", "<init>");
        if opens_file || !reads_clock && !is_among(class, IMMUTABLE, IMMUTABLE_IN_LIBRARIES) {
            let is_contained = is_among(class, SELF_CONTAINED, SELF_CONTAINED_IN_LIBRARIES)
                && !is_among(class, REACHING, &[])
                || class.starts_with("java/") && class.ends_with("Exception")
                || (class, &*method.name) == ("java/lang/System", "arraycopy");
            self.keeps_state |= !is_contained;
            self.mutates |= !READING.contains(&&*method.name);
        }
    }
}
