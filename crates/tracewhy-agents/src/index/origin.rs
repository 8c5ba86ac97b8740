//! Where a run first met each value that it uses.

use std::cell::OnceCell;

use memchr::memmem;
use tracewhy_model::run::{Action, Run, Step};

use super::Wanted;

/// How much of a run's text is searched for a value, which keeps long runs linear.
const SEARCHED_BYTES: usize = 256 << 10;

/// A value in a call or an answer, and where the run first met it.
pub struct UsedValue {
    pub value: String,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// In the prompt or from the user.
    Prompt,
    /// In the result of the call at this step.
    Result(usize),
    /// Nowhere: the agent made it up or worked it out.
    Nowhere,
}

/// What the calls of one run share.
pub(super) struct Context<'a> {
    pub run: &'a Run,
    /// The first actor but the user.
    pub first_agent: &'a str,
    inputs: OnceCell<Inputs>,
    expected: OnceCell<Vec<Wanted>>,
}

/// All that the agent reads, in lower case.
#[derive(Default)]
struct Inputs {
    text: Vec<u8>,
    /// For the system prompt and then each step, where its text ends and what it was.
    pieces: Vec<(usize, Origin)>,
}

impl<'a> Context<'a> {
    pub(super) fn new(run: &'a Run) -> Self {
        let mut actors = run.steps.iter().map(|step| step.actor.as_str());
        Self {
            run,
            first_agent: (actors.find(|&actor| actor != Step::USER)).unwrap_or_default(),
            inputs: OnceCell::new(),
            expected: OnceCell::new(),
        }
    }

    pub(super) fn is_other_agent(&self, actor: &str) -> bool {
        actor != self.first_agent && !actor.is_empty()
    }

    /// The calls that the task expects.
    pub(super) fn expected(&self) -> &[Wanted] {
        self.expected.get_or_init(|| {
            let calls = self.run.expected.calls.iter().flatten().enumerate();
            (calls.map(|(place, call)| Wanted::new(&call.tool, &call.arguments, place))).collect()
        })
    }

    /// Looks for a value in what was read before a step: at the start, and in the latest part.
    pub(super) fn find(&self, value: &str, step: usize) -> UsedValue {
        let Inputs { text, pieces } = self.inputs.get_or_init(|| self.read());
        let (wanted, end) = (value.to_ascii_lowercase(), pieces[step].0);
        let search = |start: usize, end: usize| {
            memmem::find(&text[start..end], wanted.as_bytes()).map(|at| start + at)
        };
        let head = end.min(SEARCHED_BYTES / 2);
        let tail = end.saturating_sub(SEARCHED_BYTES / 2);
        let found = search(0, head).or_else(|| search(tail, end).filter(|_| head < end));
        let piece = |at| pieces[pieces.partition_point(|&(end, _)| end <= at)].1;
        UsedValue {
            value: value.to_owned(),
            origin: found.map_or(Origin::Nowhere, piece),
        }
    }

    fn read(&self) -> Inputs {
        let mut inputs = Inputs::default();
        inputs.add(&self.run.setup.system_prompt, Origin::Prompt);
        for (step, Step { actor, action, .. }) in self.run.steps.iter().enumerate() {
            let result = Origin::Result(step);
            match action {
                Action::Say(text) if actor == Step::USER => inputs.add(text, Origin::Prompt),
                Action::Say(text) if self.is_other_agent(actor) => inputs.add(text, result),
                Action::Say(_) => inputs.add("", Origin::Nowhere),
                Action::Call(call) => inputs.add(call.reply.text().unwrap_or_default(), result),
            }
        }
        inputs
    }
}

impl Inputs {
    fn add(&mut self, text: &str, origin: Origin) {
        (self.text).extend(text.bytes().map(|byte| byte.to_ascii_lowercase()));
        self.text.push(0);
        self.pieces.push((self.text.len(), origin));
    }
}
