//! The budget and the rate limit, which every attempt must pass.
//!
//! The most that an attempt can use is written to the ledger before it starts, and what it did not use
//! is taken off after. So an attempt that a kill cuts short stays charged.

use std::ops::{Add, Sub};
use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Halt;
use crate::plan::file::Budget;
use crate::results::Spent;
use crate::store::lines::{self, Lines};
use crate::{Error, lock};

/// Lets ten calls of 0.1 fit a budget of 1.
const ROUNDING: f64 = 1e-9;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Amount {
    pub calls: u64,
    pub cost: f64,
    pub tokens: u64,
}

/// Calls, cost and tokens, each of which may be negative.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Entry([f64; 3]);

impl From<Amount> for Entry {
    fn from(it: Amount) -> Self {
        Self([it.calls as f64, it.cost, it.tokens as f64])
    }
}

impl Add for Entry {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl Sub for Entry {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] - other.0[at]))
    }
}

/// What all runs in a folder have used.
pub(crate) fn spent(ledger: &Path) -> Result<Spent, Error> {
    let mut total = Entry::default();
    lines::scan(ledger, |entry: Entry, _| {
        total = total + entry;
        Ok(true)
    })?;
    let [calls, cost, tokens] = total.0;
    Ok(Spent {
        calls: calls as u64,
        cost: ((cost * 1e9).round() / 1e9).max(0.0),
        tokens: tokens as u64,
    })
}

#[derive(Debug)]
pub(crate) struct Meter {
    limits: [Option<f64>; 3],
    gap: Duration,
    state: Mutex<State>,
    settled: Condvar,
}

#[derive(Debug)]
struct State {
    ledger: Lines,
    /// With the most that open attempts can use.
    total: Entry,
    open: usize,
    next: Instant,
    /// The greatest cost that a command reported beyond what the plan allowed it.
    excess: Option<f64>,
}

/// An attempt under way.
#[derive(Debug)]
pub(crate) struct Ticket<'a> {
    meter: &'a Meter,
    held: Entry,
    is_command: bool,
}

impl Meter {
    pub(crate) fn open(
        ledger: &Path,
        budget: Budget,
        per_minute: Option<f64>,
    ) -> Result<Self, Error> {
        let mut total = Entry::default();
        let (ledger, _) = Lines::open(ledger, |entry: Entry, _| {
            total = total + entry;
            Ok(true)
        })?;
        Ok(Self {
            limits: [
                budget.calls.map(|it| it as f64),
                budget.cost,
                budget.tokens.map(|it| it as f64),
            ],
            gap: per_minute.map_or(Duration::ZERO, |it| Duration::from_secs_f64(60.0 / it)),
            state: Mutex::new(State {
                ledger,
                total,
                open: 0,
                next: Instant::now(),
                excess: None,
            }),
            settled: Condvar::new(),
        })
    }

    /// Waits until an attempt that uses `most` at most may start.
    pub(crate) fn admit(&self, mut most: Amount, is_command: bool) -> Result<Ticket<'_>, Halt> {
        let mut state = lock(&self.state);
        let start = state.next.max(Instant::now());
        state.next = start + self.gap;
        drop(state);
        std::thread::sleep(start.saturating_duration_since(Instant::now()));
        let mut state = lock(&self.state);
        loop {
            tracewhy_model::interrupt::checkpoint();
            most.cost = most
                .cost
                .max(state.excess.filter(|_| is_command).unwrap_or(0.0));
            let total = state.total + most.into();
            match (0..3).find(|&at| {
                self.limits[at].is_some_and(|limit| total.0[at] > limit * (1.0 + ROUNDING))
            }) {
                None => break,
                Some(at) if state.open == 0 => {
                    return Err(Halt::Budget(["calls", "cost", "tokens"][at]));
                }
                Some(_) => {
                    state = self
                        .settled
                        .wait(state)
                        .unwrap_or_else(PoisonError::into_inner)
                }
            }
        }
        let held = most.into();
        state.ledger.append(&held)?;
        (state.total, state.open) = (state.total + held, state.open + 1);
        Ok(Ticket {
            meter: self,
            held,
            is_command,
        })
    }

    pub(crate) fn close(&self) -> Result<Option<String>, Error> {
        let state = lock(&self.state);
        state.ledger.sync()?;
        let excess = state.excess.filter(|_| self.limits[1].is_some());
        Ok(excess.map(|it| format!("a call cost {it}, which is more than `cost_per_call`, so the budget may have been passed")))
    }
}

impl Ticket<'_> {
    pub(crate) fn settle(self, used: Amount) -> Result<(), Halt> {
        let mut state = lock(&self.meter.state);
        if self.is_command && used.cost > self.held.0[1] {
            state.excess = Some(used.cost.max(state.excess.unwrap_or(0.0)));
        }
        let change = Entry::from(used) - self.held;
        state.total = state.total + change;
        if change != Entry::default() {
            state.ledger.append(&change)?;
        }
        Ok(())
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        lock(&self.meter.state).open -= 1;
        self.meter.settled.notify_all();
    }
}
