//! The progress bar.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::connector::Progress;

/// A run that ends before the first tick shows no bar.
const TICK: Duration = Duration::from_millis(200);

/// A bar on stderr, which is wiped when this is dropped.
pub struct Bar {
    stop: Sender<()>,
    painter: Option<JoinHandle<()>>,
}

impl Bar {
    /// None unless stderr is a terminal.
    pub fn start(progress: Arc<Progress>) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let (stop, stopped) = channel();
        let paint = move || {
            let bar = ProgressBar::no_length().with_style(style("{spinner} {elapsed}"));
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                // A pipe has no length.
                if let total @ 1.. = progress.total.load(Relaxed) {
                    bar.set_style(style("{bar:40} {percent:>3}%  {elapsed}, {eta} left"));
                    bar.set_length(total);
                }
                bar.set_position(progress.done.load(Relaxed));
                bar.tick();
            }
            bar.finish_and_clear();
        };
        Some(Self { stop, painter: Some(thread::Builder::new().spawn(paint).ok()?) })
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

impl Drop for Bar {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.painter.take().map(JoinHandle::join);
    }
}
