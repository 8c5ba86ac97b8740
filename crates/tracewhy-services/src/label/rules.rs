//! The propagation rules that come with tracewhy.

use crate::injection::Layer::{self, *};
use crate::injection::Rule;
use crate::injection::State::{self, *};

/// An id, the cause's layer and states, the layers between, and the effect's states.
type Row = (
    &'static str,
    Layer,
    &'static [State],
    &'static [Layer],
    &'static [State],
);

/// PAVE's 13 rules (Fang et al., 2026, table 7), and then ours.
#[rustfmt::skip]
const TABLE: &[Row] = &[
    ("C-01", Container, &[HighCpu, HighMemory], &[Pod, Service], &[Slow, SlowTail, Timeout, Missing, Failing]),
    ("C-02", Container, &[Restarting],          &[Pod, Service], &[Missing, Failing, Timeout]),
    ("P-01", Pod,       &[HighCpu, HighMemory], &[Service],      &[Slow, SlowTail, Timeout]),
    ("S-01", Service,   &[],                    &[],             &[Slow, SlowTail, Timeout]),
    ("S-02", Service,   &[Failing, Unavailable], &[],            &[Failing, Timeout, Reset, Missing, LogErrors]),
    ("H-01", Span,      &[Slow, SlowTail],      &[],             &[Slow, SlowTail, Timeout]),
    ("H-02", Span,      &[Failing, Timeout],    &[],             &[Failing, Timeout]),
    ("H-03", Span,      &[Missing],             &[],             &[Failing, Timeout, Missing]),
    ("H-04", Span,      &[Failing, Missing],    &[Span],         &[Failing, Missing]),
    ("H-05", Span,      &[Failing, Timeout],    &[],             &[Timeout]),
    ("H-06", Span,      &[Injected],            &[],             &[Failing, Slow, SlowTail, Timeout, Missing]),
    ("H-07", Span,      &[Healthy],             &[Span],         &[Failing, Slow, SlowTail, Missing]),
    ("X-01", Span,      &[Slow, SlowTail],      &[Service, Pod, Service], &[Slow, SlowTail, Timeout]),
    // A caller that retries turns failures into delay, for which the paper has no rule.
    ("R-01", Span,      &[Failing, Missing],    &[],             &[Slow, SlowTail]),
];

/// The rules by which [`label`](super::label) follows a fault, unless it is given others.
pub fn default_rules() -> Vec<Rule> {
    let rule = |&(id, from, states, through, to): &Row| Rule {
        id: id.to_owned(),
        from,
        states: states.to_vec(),
        through: through.to_vec(),
        to: to.to_vec(),
    };
    TABLE.iter().map(rule).collect()
}

/// The states of the cause to which a rule applies.
pub(super) fn causes(rule: &Rule) -> &[State] {
    if rule.states.is_empty() {
        State::ALL
    } else {
        &rule.states
    }
}
