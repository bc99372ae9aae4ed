//! Lets threads hand in their work in the order of their morsels.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::flow::{Flow, Halt};
use crate::lock;

/// Issues a ticket for each morsel.
#[derive(Default)]
pub(super) struct Turns {
    board: Arc<Board>,
    issued: u64,
}

#[derive(Default)]
struct Board {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Whose turn it is.
    serving: u64,
    /// The first ticket that was dropped before its turn had ended.
    abandoned: Option<u64>,
}

/// A morsel's place in the queue. Dropping it early sends all those behind it away.
pub(crate) struct Ticket {
    board: Arc<Board>,
    number: u64,
}

impl Turns {
    pub fn issue(&mut self) -> Ticket {
        self.issued += 1;
        Ticket { board: self.board.clone(), number: self.issued - 1 }
    }
}

impl Board {
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Ticket {
    /// Waits for the morsel's turn, does the work, and perhaps ends the turn. It halts if an earlier morsel has failed,
    /// whose error is the one to tell.
    pub fn in_turn(&mut self, ends_turn: bool, work: impl FnOnce() -> Flow) -> Flow {
        let is_blocked = |state: &State| state.abandoned.is_some_and(|first| first < self.number);
        let waits = |state: &mut State| state.serving != self.number && !is_blocked(state);
        if is_blocked(&self.board.changed.wait_while(self.board.lock(), waits).unwrap_or_else(PoisonError::into_inner))
        {
            return Err(Halt::Satisfied);
        }
        work()?;
        if ends_turn {
            self.board.lock().serving += 1;
            self.board.changed.notify_all();
        }
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.board.lock();
        if state.serving <= self.number {
            state.abandoned = Some(state.abandoned.map_or(self.number, |first| first.min(self.number)));
            self.board.changed.notify_all();
        }
    }
}
