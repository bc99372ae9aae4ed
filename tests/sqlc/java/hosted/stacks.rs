//! The stacks of the JVM's threads, which glibc hands from one thread to the next.

use std::process::Command;
use std::sync::Barrier;

use super::session_of;
use crate::fixtures::{assert_fails, numbers};
use crate::java::output_of;

/// Starts so many threads at once, or for 0 recurses without end.
const CLASS: &str = "Spawns extends ScalarFunction {
    int down(int depth) { return down(depth + 1) + 1; }
    public int eval(Long count) throws InterruptedException {
        if (count == 0) return down(0);
        java.util.concurrent.Phaser started = new java.util.concurrent.Phaser(count.intValue());
        Thread[] threads = new Thread[count.intValue()];
        for (int at = 0; at < count; at++) (threads[at] = new Thread(started::arriveAndAwaitAdvance)).start();
        for (Thread thread : threads) thread.join();
        return 0; } }";

/// Passes stacks along the chain of owners that `Worker.STACK_BYTES` describes.
#[test]
#[ignore = "needs a JDK"]
fn an_overflow_is_an_error_whoever_had_the_stack_before() {
    // The threads of other tests would take the stacks away.
    if std::env::var_os("ALONE").is_none() {
        let (name, mut alone) = (std::thread::current(), Command::new(std::env::current_exe().unwrap()));
        let output = output_of(alone.args(["--ignored", "--exact", name.name().unwrap()]).env("ALONE", "1"));
        return assert!(output.contains("1 passed"), "{output}");
    }
    let mut session = session_of("jvm", &[CLASS]);
    session.register_input("t", &numbers([1]).schema()).unwrap();
    let query = session.prepare("SELECT spawns(x) FROM t").unwrap();
    let opened = || {
        let mut run = query.start().unwrap();
        run.push_collect("t", &numbers([1])).map(|_| run).unwrap()
    };
    let mut lasting = opened();
    for _ in 0..3 {
        let started = Barrier::new(5);
        std::thread::scope(|scope| {
            let threads = [(); 5].map(|()| scope.spawn(|| started.wait()));
            threads.into_iter().for_each(|thread| _ = thread.join().unwrap());
        });
        lasting.push_collect("t", &numbers([12])).unwrap();
        for mut run in [(); 2].map(|()| opened()) {
            assert_fails(run.push_collect("t", &numbers([0])), "java.lang.StackOverflowError");
        }
    }
}
