//! What is varied.

use serde_json::{Map, Value, json};

use super::lists::Edit;
use super::sections::Section;
use super::{MOST_FACTORS, MOST_LEVELS, Source};
use crate::layout::Levels;
use crate::{Error, text_of};

#[derive(Debug)]
pub(crate) struct Factor {
    pub levels: Levels,
    pub changes: Changes,
}

/// What each level does.
#[derive(Debug)]
pub(crate) enum Changes {
    /// Nothing but its value in the settings.
    Setting,
    Section(usize, Vec<Fate>),
    Tool(String, Vec<Fate>),
    List(String, Vec<Edit>),
}

/// What becomes of a section or a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fate {
    Keep,
    Drop,
    /// Another text, or another description.
    Replace(String),
}

/// What factors may name.
pub(super) struct Targets<'a> {
    pub sections: &'a [Section],
    pub tools: Vec<String>,
    pub lists: Vec<String>,
}

/// The plan's own factors and then, if `by_section`, one for each section that they leave alone.
pub(super) fn read(
    source: &Source,
    given: &Map<String, Value>,
    targets: &Targets<'_>,
    by_section: bool,
) -> Result<Vec<Factor>, Error> {
    let mut factors = Vec::<Factor>::new();
    for (name, value) in given {
        let factor = one(source, name, value, targets)?;
        let shares = |other: &&Factor| match (&other.changes, &factor.changes) {
            (Changes::Section(a, _), Changes::Section(b, _)) => a == b,
            (Changes::Tool(a, _), Changes::Tool(b, _)) => a == b,
            _ => false,
        };
        if let Some(other) = factors.iter().find(shares) {
            let cause = format!("`{name}` changes the same thing as `{}`", other.levels.name);
            return Err(source.mistake(
                &["factors", name],
                cause,
                "make them levels of one factor",
            ));
        }
        factors.push(factor);
    }
    for (at, section) in targets.sections.iter().enumerate().filter(|_| by_section) {
        let is_taken = |it: &Factor| {
            it.levels.name == section.name
                || matches!(it.changes, Changes::Section(own, _) if own == at)
        };
        // Without the task itself there is nothing to answer.
        let text = section.text();
        let lists_alone = text.matches("task").count()
            == targets
                .lists
                .iter()
                .map(|it| text.matches(&format!("task.{it}")).count())
                .sum::<usize>();
        let holds_task = crate::system::variables(&text).contains("task") && !lists_alone;
        if !holds_task && !text.trim().is_empty() && !factors.iter().any(is_taken) {
            let levels = Levels {
                name: section.name.clone(),
                levels: vec![json!("keep"), json!("drop")],
            };
            factors.push(Factor {
                levels,
                changes: Changes::Section(at, vec![Fate::Keep, Fate::Drop]),
            });
        }
    }
    let counts = format!(
        "from 1 to {MOST_FACTORS} factors, such as `format = [\"free\", \"json\"]`, and there are {}",
        factors.len()
    );
    source.demand(
        (1..=MOST_FACTORS).contains(&factors.len()),
        &["factors"],
        &counts,
    )?;
    Ok(factors)
}

fn one(source: &Source, name: &str, value: &Value, targets: &Targets<'_>) -> Result<Factor, Error> {
    let usual = json!(["keep", "drop"]);
    let (given, keys) = match value {
        Value::Object(table) => (
            table.get("levels").unwrap_or(&usual),
            vec!["factors", name, "levels"],
        ),
        _ => (value, vec!["factors", name]),
    };
    let given = given
        .as_array()
        .filter(|it| (2..=MOST_LEVELS).contains(&it.len()));
    source.demand(
        given.is_some(),
        &keys,
        &format!("a list of 2 to {MOST_LEVELS} levels, the baseline first"),
    )?;
    let given = given.map_or(&[][..], Vec::as_slice);
    let at_level = |at: usize, cause: String, hint: &str| {
        source.mistake(&[&keys[..], &[&at.to_string()]].concat(), cause, hint)
    };
    let mut levels = given.to_vec();
    let mut changes = Changes::Setting;
    if let Value::Object(table) = value {
        let mut kinds = table.iter().filter(|it| it.0 != "levels");
        let target = kinds
            .next()
            .filter(|_| kinds.next().is_none())
            .and_then(|(kind, it)| Some((&**kind, it.as_str()?)));
        let find = |kind: &str, wanted: &str, known: &[String]| {
            let exact = known.iter().position(|it| it == wanted);
            exact
                .or(known
                    .iter()
                    .position(|it| it.eq_ignore_ascii_case(wanted.trim())))
                .ok_or_else(|| {
                    let hint = if known.is_empty() {
                        format!("the plan has no {kind}s")
                    } else {
                        format!("there are: {}", known.join("; "))
                    };
                    source.mistake(
                        &["factors", name, kind],
                        format!("there is no {kind} `{wanted}`"),
                        hint,
                    )
                })
        };
        let fates = |key: &str| -> Result<Vec<_>, Error> {
            let hint = format!("a level is \"keep\", \"drop\" or {{ {key} = \"…\" }}");
            given
                .iter()
                .enumerate()
                .map(|(at, it)| {
                    fate(it, key)
                        .ok_or_else(|| at_level(at, format!("{it} is no level of `{name}`"), &hint))
                })
                .collect()
        };
        changes = match target {
            Some(("section", wanted)) => {
                let names = Vec::from_iter(targets.sections.iter().map(|it| it.name.clone()));
                Changes::Section(find("section", wanted, &names)?, fates("replace")?)
            }
            Some(("tool", wanted)) => Changes::Tool(
                targets.tools[find("tool", wanted, &targets.tools)?].clone(),
                fates("describe")?,
            ),
            Some(("list", wanted)) => {
                let list = targets.lists[find("list", wanted, &targets.lists)?].clone();
                let read = |(at, level): (usize, &Value)| {
                    let hint = "a level is \"keep\", \"drop\", \"reverse\", \"shuffle\" or a table such as { first = 2 }";
                    let mut edit = edit(level).map_err(|cause| at_level(at, cause, hint))?;
                    if let Some(other) = &mut edit.replace {
                        *other = source
                            .records(
                                &[&keys[..], &[&at.to_string(), "replace"]].concat(),
                                other,
                                &[],
                            )?
                            .into_iter()
                            .map(|it| it.1)
                            .collect();
                    }
                    Ok(edit)
                };
                Changes::List(
                    list,
                    given
                        .iter()
                        .enumerate()
                        .map(read)
                        .collect::<Result<_, Error>>()?,
                )
            }
            _ => {
                let cause = format!(
                    "`{name}` must have one of `section`, `list` and `tool`, and no other key but `levels`"
                );
                return Err(source.mistake(
                    &["factors", name],
                    cause,
                    "a plain setting is a list, as in retries = [0, 2]",
                ));
            }
        };
        levels = given.iter().map(|it| level_name(it).into()).collect();
    }
    if let Some(at) = (1..levels.len()).find(|&at| {
        levels[..at]
            .iter()
            .any(|it| text_of(it) == text_of(&levels[at]))
    }) {
        return Err(at_level(
            at,
            format!("`{name}` has two levels called {}", levels[at]),
            "remove one, or give each a `name`",
        ));
    }
    Ok(Factor {
        levels: Levels {
            name: name.to_owned(),
            levels,
        },
        changes,
    })
}

fn unnamed(level: &Value) -> Value {
    let mut level = level.clone();
    level.as_object_mut().map(|it| it.shift_remove("name"));
    level
}

fn fate(level: &Value, key: &str) -> Option<Fate> {
    match unnamed(level) {
        word if word == "keep" => Some(Fate::Keep),
        word if word == "drop" => Some(Fate::Drop),
        Value::Object(table) if table.len() == 1 => {
            Some(Fate::Replace(table.get(key)?.as_str()?.to_owned()))
        }
        _ => None,
    }
}

fn edit(level: &Value) -> Result<Edit, String> {
    let table = match level.as_str() {
        Some("keep") => json!({}),
        Some("drop") => json!({"first": 0}),
        Some(word @ ("reverse" | "shuffle")) => json!({word: true}),
        _ if level.is_object() => unnamed(level),
        _ => return Err(format!("{level} is no level of a list")),
    };
    serde_json::from_value(table).map_err(|cause| cause.to_string())
}

/// Its own, or else what it does, such as `top 3`.
fn level_name(level: &Value) -> String {
    let Some(table) = level.as_object().filter(|it| !it.contains_key("name")) else {
        return text_of(level.get("name").unwrap_or(level));
    };
    let part = |(key, value): (&String, &Value)| {
        if value.is_number() {
            format!("{key} {value}")
        } else {
            key.clone()
        }
    };
    Vec::from_iter(table.iter().map(part)).join(" ")
}
