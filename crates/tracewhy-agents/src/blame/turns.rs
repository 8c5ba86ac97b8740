//! A run as moves: what the agent was told, what it did, and what came back.

use std::borrow::Cow;
use std::collections::BTreeSet;

use tracewhy_model::run::{Action, Failure, Reply, Run, Step, ToolCall};

use crate::causes::indexed_run::NAMELESS;

pub(super) const CHARACTERS_A_TOKEN: f64 = 4.0;
/// A program's exit code is looked for this far into a message.
const EXIT_CODE_BYTES: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A message of the user's. It is never blamed.
    Told,
    /// A message of an agent's, with the calls in it.
    Act,
    Result,
}

#[derive(Debug)]
pub(super) struct Turn<'a> {
    pub position: u32,
    pub role: Role,
    pub actor: &'a str,
    /// The message, or the result.
    pub text: &'a str,
    /// An act's calls, or the call that a result answers.
    pub calls: Vec<&'a ToolCall>,
    /// For a result, the act that it answers.
    pub asker: Option<usize>,
    pub failed: bool,
}

impl<'a> Turn<'a> {
    pub(super) fn tool(&self) -> Option<&'a str> {
        let program = (self.role == Role::Result).then_some(self.actor);
        self.calls
            .first()
            .map(|call| call.tool.as_str())
            .or(program)
    }

    /// The call that it is the result of.
    pub(super) fn answered(&self) -> Option<&'a ToolCall> {
        self.calls
            .first()
            .copied()
            .filter(|_| self.role == Role::Result)
    }

    /// Whether it is an agent's message without calls.
    pub(super) fn is_speech(&self) -> bool {
        self.role == Role::Act && self.calls.is_empty()
    }

    /// All of it, as a reader would see it.
    pub(super) fn shown(&self) -> Cow<'a, str> {
        if self.role != Role::Act || self.calls.is_empty() {
            return self.text.into();
        }
        let call = |call: &&ToolCall| {
            format!(
                "{} {}",
                call.tool,
                call.arguments.text().unwrap_or_default()
            )
        };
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

pub(super) fn moves(run: &Run) -> Vec<Turn<'_>> {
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
            (Action::Say(text), _) if actor == Step::USER => spoken.push(new(Role::Told, text)),
            (Action::Say(text), _) => spoken.push(new(Role::Act, text)),
            (Action::Call(call), Some(act)) => act.calls.push(call),
            (Action::Call(call), None) => spoken.push(Turn {
                calls: vec![call],
                ..new(Role::Act, "")
            }),
        }
    }
    let mut moves = Vec::new();
    for each in spoken {
        let answered = each
            .calls
            .iter()
            .filter(|call| call.reply != Reply::Missing);
        let results: Vec<_> = answered
            .map(|call| Turn {
                position: call.reply_position.unwrap_or(each.position),
                role: Role::Result,
                actor: each.actor,
                text: call.reply.text().unwrap_or_default(),
                calls: vec![call],
                asker: Some(moves.len()),
                failed: call.failure != Failure::None,
            })
            .collect();
        moves.push(each);
        moves.extend(results);
    }
    mark_programs(&mut moves);
    moves
}

/// In a group chat, code is run by a speaker who answers with an exit code. All that such a speaker
/// says is a result.
fn mark_programs(moves: &mut [Turn<'_>]) {
    let exit = |each: &Turn<'_>| exit_code(each.text).filter(|_| each.is_speech());
    let runs_code = |pair: &&[Turn<'_>]| {
        pair[0].text.contains("```") && pair[0].actor != pair[1].actor && exit(&pair[1]).is_some()
    };
    let programs: BTreeSet<_> = moves
        .windows(2)
        .filter(runs_code)
        .map(|pair| pair[1].actor)
        .collect();
    let mut code = None;
    for (index, each) in moves
        .iter_mut()
        .enumerate()
        .filter(|(_, each)| each.is_speech())
    {
        if programs.contains(each.actor) {
            let status = exit(each);
            each.role = Role::Result;
            each.failed = status.is_some_and(|status| status != 0);
            each.asker = status.and(code);
        } else if each.text.contains("```") {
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
