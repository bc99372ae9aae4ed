//! All the JNI there is: making the JVM, and the native methods of `sqlc.boot.Bridge`.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jni::errors::ThrowRuntimeExAndDefault;
use jni::objects::{JByteArray, JClass, JClassLoader, JString};
use jni::strings::JNIStr;
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, InitArgsBuilder, JavaVM, NativeMethod, jni_sig, jni_str};
use log::Level;
use sqlc_runtime::{Error, Result, lock, secrets};

use super::channel::{FarEnd, Inbox};
use crate::embedded;

/// The classes of `java/host`, and their sources.
static HOST_JAR: &[u8] = include_bytes!("../../host/host.jar");

/// By their numbers. Java code never holds an address of ours.
static ENDS: Mutex<BTreeMap<u64, Arc<End>>> = Mutex::new(BTreeMap::new());

struct End {
    requests: Mutex<Inbox<Vec<u8>>>,
    replies: Sender<Result<Vec<u8>, String>>,
}

/// Lets the JVM's threads find a channel.
pub(super) fn connect(number: u64, FarEnd { requests, replies }: FarEnd) {
    lock(&ENDS).insert(number, Arc::new(End { requests: Mutex::new(requests), replies }));
}

/// Makes the JVM, on a thread that goes on to serve the control channel. The process's first thread won't do, since
/// the JVM would put guard pages in the middle of its stack.
pub(super) fn start(library: &Path, options: Vec<String>, control: u64) -> Result<()> {
    let ((made, outcome), library) = (channel(), library.to_owned());
    std::thread::Builder::new().name("sqlc-jvm".into()).spawn(move || {
        let vm = create(&library, &options);
        _ = made.send(vm.as_ref().map(drop).map_err(Error::clone));
        if let Some(Err(error)) = vm.ok().map(|vm| vm.attach_current_thread(|env| serve(env, control))) {
            hang_up(control, format!("the JVM has failed: {error}"));
        }
    })?;
    outcome.recv().map_err(Error::internal)?
}

fn create(library: &Path, options: &[String]) -> Result<JavaVM> {
    let refusal = |cause: &dyn std::fmt::Display| {
        let shown = secrets::hidden_in_option("", &options.join(" "));
        Error::sql(format!("'{}' doesn't start with the options {shown}: {cause}", library.display()))
    };
    let arguments = options.iter().fold(InitArgsBuilder::new(), |all, option| all.option(option)).build();
    JavaVM::with_libjvm(arguments.map_err(|error| refusal(&error))?, || Ok(library)).map_err(|error| refusal(&error))
}

fn serve(env: &mut Env<'_>, control: u64) -> jni::errors::Result<()> {
    let loader = JClassLoader::get_system_class_loader(env)?;
    let mut classes = BTreeMap::new();
    for (name, bytes) in embedded::files(HOST_JAR, "sqlc/boot/") {
        classes.insert(name, env.define_class(None::<&JNIStr>, &loader, &bytes)?);
    }
    // SAFETY: each function has the parameters and the result of its descriptor, after those of a static method.
    unsafe {
        let natives = [
            NativeMethod::from_raw_parts(jni_str!("exchange"), jni_str!("(J[BI)[B"), exchange as *mut c_void),
            NativeMethod::from_raw_parts(
                jni_str!("hangUp"),
                jni_str!("(JLjava/lang/String;)V"),
                hung_up as *mut c_void,
            ),
            NativeMethod::from_raw_parts(jni_str!("logs"), jni_str!("(ILjava/lang/String;)Z"), logs as *mut c_void),
            NativeMethod::from_raw_parts(
                jni_str!("log"),
                jni_str!("(ILjava/lang/String;Ljava/lang/String;)V"),
                log as *mut c_void,
            ),
        ];
        env.register_native_methods(&classes["sqlc/boot/Bridge.class"], &natives)?;
    }
    let (boot, jar) = (&classes["sqlc/boot/Boot.class"], env.byte_array_from_slice(HOST_JAR)?);
    env.call_static_method(boot, jni_str!("serve"), jni_sig!("(J[B)V"), &[(control as jlong).into(), (&jar).into()])?;
    Ok(())
}

fn hang_up(channel: u64, reason: String) {
    lock(&ENDS).remove(&channel).into_iter().zip([reason]).for_each(|(end, reason)| _ = end.replies.send(Err(reason)));
}

extern "system" fn exchange<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    channel: jlong,
    reply: JByteArray<'a>,
    length: jint,
) -> JByteArray<'a> {
    let outcome = env.with_env(|env| -> jni::errors::Result<_> {
        let Some(end) = lock(&ENDS).get(&(channel as u64)).cloned() else { return Ok(JByteArray::default()) };
        let mut bytes = vec![0; length.max(0) as usize];
        if !bytes.is_empty() {
            reply.get_region(env, 0, &mut bytes)?;
            _ = end.replies.send(Ok(bytes.into_iter().map(i8::cast_unsigned).collect()));
        }
        let request = lock(&end.requests).receive(Duration::MAX);
        request.map_or_else(|_| Ok(JByteArray::default()), |request| env.byte_array_from_slice(&request))
    });
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}

extern "system" fn hung_up<'a>(mut env: EnvUnowned<'a>, _: JClass<'a>, channel: jlong, reason: JString<'a>) {
    env.with_env(|env| reason.try_to_string(env).map(|reason| hang_up(channel as u64, reason)))
        .resolve::<ThrowRuntimeExAndDefault>();
}

fn level_numbered(number: jint) -> Level {
    Level::iter().find(|&level| level as jint == number).unwrap_or(Level::Error)
}

extern "system" fn logs<'a>(mut env: EnvUnowned<'a>, _: JClass<'a>, level: jint, target: JString<'a>) -> jboolean {
    env.with_env(|env| {
        target.try_to_string(env).map(|target| log::log_enabled!(target: &target, level_numbered(level)))
    })
    .resolve::<ThrowRuntimeExAndDefault>()
}

extern "system" fn log<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    level: jint,
    target: JString<'a>,
    text: JString<'a>,
) {
    let outcome = env.with_env(|env| -> jni::errors::Result<()> {
        let (target, text) = (target.try_to_string(env)?, text.try_to_string(env)?);
        log::log!(target: &target, level_numbered(level), "{}", secrets::scrubbed_for_log(&text));
        Ok(())
    });
    outcome.resolve::<ThrowRuntimeExAndDefault>();
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_embedded_jar_was_built_from_these_sources() {
        crate::embedded::assert_current(super::HOST_JAR, "host");
    }
}
