//! What depends on what: values passed on, calls and results, delegation and retries.

use foldhash::{HashMap, HashSet};
use tracewhy_agents::index::{Call, Role, Turn, leaves};
use tracewhy_model::run::Run;

use super::terms::{Known, facts, is_id, key, pieces, terms};

/// How many earlier turns one turn is tied to by values, the latest first.
const MOST_SOURCES: usize = 6;
/// How many facts of one turn are followed.
const MOST_FACTS: usize = 200;
/// An argument of more terms than this is prose or code, which the agent writes and does not copy.
const LONGEST_VALUE: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependency {
    Result,
    Value,
    Retry,
    Delegation,
    /// Nothing but the order of the run.
    Next,
}

impl Dependency {
    pub(super) fn name(self) -> &'static str {
        ["result", "value", "retry", "delegation", "next"][self as usize]
    }
}

/// One term of an argument, and where the run first met it.
pub(super) struct Passed<'a> {
    pub call: &'a Call<'a>,
    pub name: String,
    pub value: String,
    pub is_id: bool,
    /// A turn, [`Known::SETUP`], or none if nothing earlier gave it.
    pub origin: Option<usize>,
    /// For a value that nothing gave, the one most like it and the turn that had that.
    pub like: Option<(&'a str, usize)>,
}

#[derive(Default)]
pub(super) struct Flow<'a> {
    /// For each turn, the earlier turns that it depends on.
    pub parents: Vec<Vec<(usize, Dependency)>>,
    /// For each turn, the terms of its arguments.
    pub passed: Vec<Vec<Passed<'a>>>,
    /// For each turn, the facts that it is the first to say.
    pub fresh: Vec<Vec<&'a str>>,
    /// For each turn, the origin of each other fact that it says.
    pub repeated: Vec<Vec<usize>>,
    all_passed: HashSet<u64>,
}

impl<'a> Flow<'a> {
    pub(super) fn new(run: &'a Run, turns: &[Turn<'a>]) -> Self {
        let (mut flow, mut known) = (Self::default(), Known::default());
        let schemas = run
            .setup
            .tools
            .values()
            .flat_map(|tool| [&tool.description, &tool.parameters]);
        schemas
            .chain([&run.setup.system_prompt])
            .for_each(|text| known.add(text, Known::SETUP));
        let mut failures = HashMap::default();
        for (index, turn) in turns.iter().enumerate() {
            let calls = turn.calls.iter().filter(|_| turn.role == Role::Act);
            let passed: Vec<_> = calls
                .clone()
                .flat_map(|call| passed(call, &known))
                .take(MOST_FACTS)
                .collect();
            let said = if turn.role == Role::Act {
                turn.text
            } else {
                ""
            };
            let mut facts: Vec<_> = facts(said).take(MOST_FACTS).collect();
            let mut seen = HashSet::default();
            facts.retain(|fact| seen.insert(key(fact)));
            let repeated: Vec<_> = facts.iter().filter_map(|fact| known.origin(fact)).collect();
            facts.retain(|fact| known.origin(fact).is_none());

            let mut sources: Vec<_> = passed
                .iter()
                .filter_map(|it| it.origin)
                .chain(repeated.clone())
                .collect();
            sources.retain(|&source| source != Known::SETUP);
            sources.sort_unstable_by(|a, b| b.cmp(a));
            sources.dedup();
            let mut parents: Vec<_> = sources
                .into_iter()
                .take(MOST_SOURCES)
                .map(|it| (it, Dependency::Value))
                .collect();
            parents.extend(turn.asker.map(|asker| (asker, Dependency::Result)));
            parents.extend(
                calls
                    .clone()
                    .filter_map(|call| Some((failures.remove(call.name())?, Dependency::Retry))),
            );
            if let Some(before) = index.checked_sub(1).filter(|_| turn.asker.is_none()) {
                let is_handed = [&turns[before], turn].iter().all(|it| it.role == Role::Act)
                    && turns[before].actor != turn.actor;
                parents.push((
                    before,
                    if is_handed {
                        Dependency::Delegation
                    } else {
                        Dependency::Next
                    },
                ));
            }
            parents.sort_unstable();
            parents.dedup_by_key(|parent| parent.0);

            failures.extend(
                turn.tool()
                    .filter(|_| turn.failed)
                    .map(|tool| (tool, index)),
            );
            known.add(turn.text, index);
            calls
                .filter_map(|call| call.text)
                .for_each(|text| known.add(text, index));
            flow.parents.push(parents);
            flow.all_passed
                .extend(passed.iter().map(|it| key(&it.value)));
            flow.passed.push(passed);
            flow.fresh.push(facts);
            flow.repeated.push(repeated);
        }
        flow
    }

    /// Whether any call of the run is given a value.
    pub(super) fn is_passed(&self, value: &str) -> bool {
        self.all_passed.contains(&key(value))
    }
}

fn passed<'a>(call: &'a Call<'a>, known: &Known<'a>) -> Vec<Passed<'a>> {
    let mut passed = Vec::new();
    for (name, values) in leaves(call.json()) {
        for value in values
            .into_iter()
            .filter(|value| value.is_string() || value.is_number())
        {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            let all: Vec<_> = terms(&text).take(LONGEST_VALUE + 1).collect();
            let is_named_id = all.len() == 1
                && name
                    .to_ascii_lowercase()
                    .trim_end_matches("s[]")
                    .ends_with("id");
            for term in all.iter().filter(|_| all.len() <= LONGEST_VALUE) {
                let is_id = is_named_id || is_id(term);
                // A date or a name may be put together from parts that were each given.
                let parts = || {
                    pieces(term)
                        .map(|piece| known.origin(piece))
                        .min()
                        .flatten()
                        .filter(|_| !is_id)
                };
                let origin = known.origin(term).or_else(parts);
                let like = origin
                    .is_none()
                    .then(|| {
                        if is_id {
                            known.nearest(term)
                        } else {
                            known.misspelt(term)
                        }
                    })
                    .flatten();
                passed.push(Passed {
                    call,
                    name: name.clone(),
                    value: (*term).to_owned(),
                    is_id,
                    origin,
                    like,
                });
            }
        }
    }
    passed
}
