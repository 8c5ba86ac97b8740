//! A run as turns: what the agent was told, what it did, and what came back.

use std::borrow::Cow;
use std::collections::BTreeSet;

use tracewhy_model::run::{Action, Step};

use super::{Call, IndexedRun, NAMELESS};

/// A program's exit code is looked for this far into a message.
const EXIT_CODE_BYTES: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A message of the user's. It is never blamed.
    User,
    /// A message of an agent's, with the calls in it.
    Act,
    Result,
}

pub struct Turn<'a> {
    pub position: u32,
    pub role: Role,
    pub actor: &'a str,
    /// The message, or the result.
    pub text: &'a str,
    /// An act's calls, or the call that a result answers.
    pub calls: Vec<&'a Call<'a>>,
    /// For a result, the act that it answers.
    pub asker: Option<usize>,
    pub failed: bool,
}

impl<'a> Turn<'a> {
    pub fn tool(&self) -> Option<&'a str> {
        let program = (self.role == Role::Result).then_some(self.actor);
        self.calls.first().map(|call| call.name()).or(program)
    }

    /// The call that it is the result of.
    pub fn answered(&self) -> Option<&'a Call<'a>> {
        self.calls
            .first()
            .copied()
            .filter(|_| self.role == Role::Result)
    }

    /// Whether it is an agent's message without calls.
    pub fn is_speech(&self) -> bool {
        self.role == Role::Act && self.calls.is_empty()
    }

    /// All of it, as a reader would see it.
    pub fn shown(&self) -> Cow<'a, str> {
        if self.role != Role::Act || self.calls.is_empty() {
            return self.text.into();
        }
        let call = |call: &&Call<'_>| format!("{} {}", call.name(), call.text.unwrap_or_default());
        let said = (!self.text.is_empty()).then(|| self.text.to_owned());
        self.calls
            .iter()
            .map(call)
            .chain(said)
            .collect::<Vec<_>>()
            .join("\n")
            .into()
    }
}

impl<'a> IndexedRun<'a> {
    pub fn turns(&'a self) -> Vec<Turn<'a>> {
        let (run, mut calls) = (self.run, self.tool_calls());
        let main = [&run.setup.agent, NAMELESS]
            .into_iter()
            .find(|name| !name.is_empty());
        let mut spoken = Vec::<Turn<'_>>::new();
        for Step {
            position,
            actor,
            action,
        } in &run.steps
        {
            let actor = if actor.is_empty() {
                main.unwrap_or_default()
            } else {
                actor
            };
            let new = |role, text| Turn {
                position: *position,
                role,
                actor,
                text,
                calls: Vec::new(),
                asker: None,
                failed: false,
            };
            let is_open = |last: &Turn<'_>| {
                (last.position, last.role, last.actor) == (*position, Role::Act, actor)
            };
            match (action, spoken.last_mut().filter(|last| is_open(last))) {
                (Action::Say(text), _) if actor == Step::USER => spoken.push(new(Role::User, text)),
                (Action::Say(text), _) => spoken.push(new(Role::Act, text)),
                (Action::Call(_), Some(act)) => act.calls.extend(calls.next()),
                (Action::Call(_), None) => spoken.push(Turn {
                    calls: Vec::from_iter(calls.next()),
                    ..new(Role::Act, "")
                }),
            }
        }
        let mut turns = Vec::new();
        for turn in spoken {
            let answered = turn.calls.iter().filter(|call| !call.unanswered);
            let results: Vec<_> = answered
                .map(|&call| Turn {
                    position: (run.steps[call.step].call())
                        .and_then(|logged| logged.reply_position)
                        .unwrap_or(turn.position),
                    role: Role::Result,
                    actor: turn.actor,
                    text: call.result.unwrap_or_default(),
                    calls: vec![call],
                    asker: Some(turns.len()),
                    failed: call.failed,
                })
                .collect();
            turns.push(turn);
            turns.extend(results);
        }
        mark_programs(&mut turns);
        turns
    }
}

/// In a group chat, code is run by a speaker who answers with an exit code. All that such a speaker
/// says is a result.
fn mark_programs(turns: &mut [Turn<'_>]) {
    let exit = |turn: &Turn<'_>| exit_code(turn.text).filter(|_| turn.is_speech());
    let runs_code = |pair: &&[Turn<'_>]| {
        pair[0].text.contains("```") && pair[0].actor != pair[1].actor && exit(&pair[1]).is_some()
    };
    let programs: BTreeSet<_> = turns
        .windows(2)
        .filter(runs_code)
        .map(|pair| pair[1].actor)
        .collect();
    let mut code = None;
    for (index, turn) in turns
        .iter_mut()
        .enumerate()
        .filter(|(_, turn)| turn.is_speech())
    {
        if programs.contains(turn.actor) {
            let status = exit(turn);
            turn.role = Role::Result;
            turn.failed = status.is_some_and(|status| status != 0);
            turn.asker = status.and(code);
        } else if turn.text.contains("```") {
            code = Some(index);
        }
    }
}

fn exit_code(text: &str) -> Option<i32> {
    let start = text[..text.floor_char_boundary(EXIT_CODE_BYTES)].to_ascii_lowercase();
    let (_, rest) = start.split_once("exit")?;
    let rest = rest.trim_start_matches([' ', '_']).strip_prefix("code")?;
    rest.trim_start_matches([':', ' ', '='])
        .split_whitespace()
        .next()?
        .trim_end_matches([',', '.'])
        .parse()
        .ok()
}
