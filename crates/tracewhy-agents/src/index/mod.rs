//! A run, prepared for analysis. Causes, the component matrix and blame all read runs through it.
//!
//! What takes parsing or searching is worked out when it is first asked for.

mod align;
mod call;
mod expected;
mod origin;
mod repeats;
pub mod text;
mod turns;

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::HashSet;
use tracewhy_model::run::{Action, Run, Step};

pub use align::{Pair, assign};
pub use call::{Argument, Call, leaves};
pub use expected::Wanted;
use origin::Context;
pub use origin::{Origin, UsedValue};
pub use repeats::{LOOP_REPEATS, repeats};
use text::Label;
pub use turns::{Role, Turn};

/// The component that stands for an agent whose log gives it no name.
const NAMELESS: &str = "agent";
/// How many values of one call or answer are followed.
const MOST_VALUES: usize = 64;

pub struct IndexedRun<'a> {
    pub run: &'a Run,
    pub agent: Label,
    /// The wording of a crash.
    pub reason: Label,
    /// Tool calls, and the turns of agents other than the first.
    pub calls: Vec<Call<'a>>,
    /// The agent's last message, if no call follows it.
    pub answer: Option<Answer<'a>>,
    says_expected: OnceCell<Option<bool>>,
}

pub struct Answer<'a> {
    pub step: usize,
    pub text: &'a str,
    pub wording: Label,
    context: Rc<Context<'a>>,
    values: OnceCell<Vec<UsedValue>>,
}

impl Answer<'_> {
    /// The numbers, dates, ids and addresses in it.
    pub fn values(&self) -> &[UsedValue] {
        self.values.get_or_init(|| {
            let values = text::values(self.text).take(MOST_VALUES);
            let find = |value| self.context.find(value, self.step);
            values.map(find).collect()
        })
    }
}

impl<'a> IndexedRun<'a> {
    pub fn new(run: &'a Run) -> Self {
        let context = Rc::new(Context::new(run));
        let names = [&run.setup.agent, context.first_agent, NAMELESS];
        let agent = names.into_iter().find(|name| !name.is_empty());
        let (mut calls, mut answer) = (Vec::new(), None);
        for (step, Step { actor, action, .. }) in run.steps.iter().enumerate() {
            match action {
                Action::Say(_) if actor == Step::USER => {}
                Action::Say(text) => {
                    answer = Some((step, text.as_str()));
                    if context.is_other_agent(actor) {
                        calls.push(Call::of_turn(&context, step, actor, Some(text)));
                    }
                }
                Action::Call(call) => {
                    calls.push(Call::of_tool(&context, step, call));
                    answer = answer.filter(|_| actor == Step::USER);
                }
            }
        }
        Self {
            run,
            agent: Label::new(agent.unwrap_or(NAMELESS)),
            reason: text::wording(&run.head.reason),
            calls,
            answer: answer.map(|(step, text)| Answer {
                step,
                text,
                wording: text::wording(text),
                context,
                values: OnceCell::new(),
            }),
            says_expected: OnceCell::new(),
        }
    }

    pub fn all(runs: &'a [Run]) -> Vec<Self> {
        runs.iter().map(Self::new).collect()
    }

    /// The calls to tools, without the turns of other agents.
    pub fn tool_calls(&self) -> impl Iterator<Item = &Call<'a>> + Clone {
        self.calls.iter().filter(|call| call.is_tool)
    }

    /// The calls to tools that an agent made, and not a simulated user.
    pub fn own_calls(&self) -> impl Iterator<Item = &Call<'a>> + Clone {
        self.tool_calls().filter(|call| !call.by_user)
    }

    /// Which of the task's expected calls it makes.
    pub fn fulfilled(&self) -> HashSet<usize> {
        self.calls
            .iter()
            .flat_map(Call::expected)
            .copied()
            .collect()
    }

    /// Whether the agent says all that the task expects. `None` if nothing is expected or said.
    pub fn says_expected(&self) -> Option<bool> {
        *(self.says_expected).get_or_init(|| expected::is_said(self.run))
    }

    /// The step of a call or, past the last call, the step after it.
    pub fn step_of(&self, call: usize) -> usize {
        let after = || self.calls.last().map_or(0, |last| last.step + 1);
        self.calls.get(call).map_or_else(after, |call| call.step)
    }

    /// The step of the answer, or the one at which it is missing.
    pub fn end(&self) -> usize {
        let answer = self.answer.as_ref().map(|answer| answer.step);
        answer
            .unwrap_or(self.run.steps.len())
            .max(self.step_of(usize::MAX).saturating_sub(1))
    }

    pub fn call_at(&self, step: usize) -> Option<&Call<'a>> {
        let found = self.calls.binary_search_by_key(&step, |call| call.step);
        found.ok().map(|index| &self.calls[index])
    }

    /// The values that step `to` has from the result of step `from`.
    pub fn passed(&self, from: usize, to: usize) -> impl Iterator<Item = &str> {
        let arguments = self.call_at(to).into_iter().flat_map(Call::arguments);
        let answer = self.answer.iter().filter(move |answer| answer.step == to);
        let used = arguments.flat_map(|argument| &argument.parts);
        used.chain(answer.flat_map(Answer::values))
            .filter(move |used| used.origin == Origin::Result(from))
            .map(|used| used.value.as_str())
    }
}
