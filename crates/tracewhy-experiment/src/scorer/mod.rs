//! From an answer to its score.

mod judge;
mod rules;

use std::path::Path;

use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};

pub(crate) use self::judge::Judge;
use crate::plan::file::{File, Kind};
use crate::plan::{Source, Task};
use crate::runner::{Halt, Meter};
use crate::system::{Chat, Program};
use crate::{Error, Function, digest, text_of};

/// Allows for the rounding of numbers in binary.
const ROUNDING: f64 = 1e-9;

#[derive(Debug)]
pub(crate) struct Scorer {
    method: Method,
    /// A JSON pointer to the part of the answer that is scored.
    field: Option<String>,
    extract: Option<Regex>,
    ignore_case: bool,
    pub range: Option<[f64; 2]>,
    identity: u128,
}

#[derive(Debug)]
enum Method {
    Exact,
    Contains,
    /// Without one of its own, each task's `expected` is the pattern.
    Pattern(Option<Regex>),
    Schema(Box<jsonschema::Validator>),
    Number {
        tolerance: f64,
        relative: bool,
    },
    Value,
    Similarity(Box<tracewhy_text::Models>),
    Program(Program),
    Judge(Box<Judge>),
}

impl Scorer {
    pub(crate) fn new(
        source: &Source,
        file: &File,
        function: Option<Function>,
        tasks: &[Task],
    ) -> Result<Self, Error> {
        let given = &file.scorer;
        let kind = if function.is_some() {
            Some(Kind::Command)
        } else {
            given.kind
        };
        source.demand(
            kind.is_some(),
            &["scorer", "kind"],
            "exact, contains, pattern, schema, number, value, similarity, command or judge",
        )?;
        let kind = kind.unwrap_or(Kind::Exact);
        check_keys(source, file, kind)?;
        let ignore_case = given.ignore_case.unwrap_or(false);
        let compiled = |key: &str, pattern: &Option<String>| {
            let pattern = pattern
                .as_deref()
                .map(|it| regex(it, ignore_case))
                .transpose();
            pattern.map_err(|cause| {
                source.mistake(
                    &["scorer", key],
                    cause,
                    "patterns have the syntax of Rust's regex crate",
                )
            })
        };
        let is_open = matches!(kind, Kind::Value | Kind::Command);
        let range = given.range.or((!is_open).then_some([0.0, 1.0]));
        source.demand(
            range.is_some() || (given.field.is_none() && given.extract.is_none()),
            &["scorer", "range"],
            "given, as in [0, 10], so that an answer without that part can get the lowest score",
        )?;
        let mut identity = json!([given]);
        let method = match kind {
            Kind::Exact => Method::Exact,
            Kind::Contains => Method::Contains,
            Kind::Value => Method::Value,
            Kind::Pattern => Method::Pattern(compiled("pattern", &given.pattern)?),
            Kind::Number => Method::Number {
                tolerance: given.tolerance.unwrap_or(0.0),
                relative: given.relative.unwrap_or(false),
            },
            Kind::Schema => {
                let keys = ["scorer", "schema"];
                let named = given
                    .schema
                    .as_ref()
                    .and_then(Value::as_str)
                    .unwrap_or("it");
                let unfit = |cause: String| {
                    source.mistake(
                        &keys,
                        format!("{named} is no JSON schema: {cause}"),
                        "give a file's name or a table, with no reference to another file",
                    )
                };
                source.demand(
                    given.schema.is_some(),
                    &keys,
                    "a JSON schema, or the name of its file",
                )?;
                let schema = match &given.schema {
                    Some(Value::String(name)) => {
                        serde_json::from_str(&source.text_file(&keys, Path::new(name))?)
                            .map_err(|it| unfit(it.to_string()))?
                    }
                    schema => json!(schema),
                };
                let validator =
                    jsonschema::validator_for(&schema).map_err(|it| unfit(it.to_string()))?;
                identity = json!([given, schema]);
                Method::Schema(Box::new(validator))
            }
            Kind::Similarity => {
                let mut options = tracewhy_text::Options::default();
                options.embedder = given.model.clone().unwrap_or(options.embedder);
                Method::Similarity(Box::new(tracewhy_text::Models::new(options)))
            }
            Kind::Command => {
                let program = Program::new(
                    source,
                    "scorer",
                    given.command.as_deref(),
                    function,
                    &file.limits,
                )?;
                identity = json!([given, program.identity]);
                Method::Program(program)
            }
            Kind::Judge => {
                let judge = Judge::new(source, file, range.unwrap_or([0.0, 1.0]))?;
                identity = json!([given, judge.chat.address(), judge.model]);
                Method::Judge(Box::new(judge))
            }
        };
        let field = given
            .field
            .as_ref()
            .map(|it| format!("/{}", it.replace('.', "/")));
        let scorer = Self {
            method,
            field,
            extract: compiled("extract", &given.extract)?,
            ignore_case,
            range,
            identity: digest(&identity),
        };
        for task in tasks {
            scorer
                .check(task, given.rubric.is_some())
                .map_err(|cause| {
                    Error::mistake(
                        &task.place,
                        format!("task {}: {cause}", task.id),
                        "fix the task, or choose another scorer",
                    )
                })?;
        }
        Ok(scorer)
    }

    fn check(&self, task: &Task, has_rubric: bool) -> Result<(), String> {
        let expected = task.fields.get("expected").filter(|it| !it.is_null());
        match (&self.method, expected) {
            (
                Method::Pattern(Some(_)) | Method::Schema(_) | Method::Value | Method::Program(_),
                _,
            ) => Ok(()),
            (Method::Judge(_), _) if has_rubric => Ok(()),
            (_, None) => Err("it has no `expected`".into()),
            (Method::Pattern(None), Some(it)) => regex(&text_of(it), self.ignore_case).map(|_| ()),
            (Method::Number { .. }, Some(it)) if rules::whole_number(it).is_none() => {
                Err(format!("its `expected`, {it}, is not a number"))
            }
            (Method::Contains, Some(it)) if rules::contains("", it, false) => {
                Err("its `expected` is empty, which any answer contains".into())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn judge(&self) -> Option<&Chat> {
        self.by_judge().map(|it| &it.chat)
    }

    pub(crate) fn by_judge(&self) -> Option<&Judge> {
        match &self.method {
            Method::Judge(judge) => Some(judge),
            _ => None,
        }
    }

    /// Stands for all that a score depends on, but for the answer.
    pub(crate) fn terms(&self, task: &Task) -> u128 {
        digest(&(self.identity.to_string(), &task.fields))
    }

    /// Gets what scoring needs, so that no answer is paid for in vain.
    pub(crate) fn prepare(&self) -> Result<(), Error> {
        if let Method::Similarity(models) = &self.method {
            models.embed(&["ready"])?;
        }
        Ok(())
    }

    /// The score, or why the scorer has none.
    pub(crate) fn score(
        &self,
        task: &Task,
        whole: &Value,
        meter: &Meter,
    ) -> Result<Result<f64, String>, Halt> {
        let Some(answer) = self.part(&text_of(whole)) else {
            return Ok(Ok(self.range.map_or(0.0, |it| it[0])));
        };
        let expected = task.fields.get("expected").unwrap_or(&Value::Null);
        let is_whole = self.field.is_none() && self.extract.is_none();
        let answer = match self.method {
            Method::Schema(_) | Method::Program(_) | Method::Pattern(_) => answer,
            _ => rules::unwrapped(&answer, expected).unwrap_or(answer),
        };
        let passes = |it: bool| Ok(f64::from(u8::from(it)));
        let score = match &self.method {
            Method::Exact => passes(rules::is_exact(&answer, expected, self.ignore_case)),
            Method::Contains => passes(rules::contains(&answer, expected, self.ignore_case)),
            Method::Pattern(Some(pattern)) => passes(pattern.is_match(&answer)),
            Method::Pattern(None) => regex(&text_of(expected), self.ignore_case)
                .and_then(|it| passes(it.is_match(&answer))),
            Method::Schema(schema) => {
                passes(serde_json::from_str(&answer).is_ok_and(|it: Value| schema.is_valid(&it)))
            }
            Method::Number {
                tolerance,
                relative,
            } => {
                let both = rules::last_number(&answer).zip(rules::whole_number(expected));
                passes(both.is_some_and(|(got, wanted)| {
                    let allowed = tolerance * if *relative { wanted.abs() } else { 1.0 };
                    (got - wanted).abs() <= allowed * (1.0 + ROUNDING)
                }))
            }
            Method::Value => as_score(&answer),
            Method::Similarity(models) => {
                let vectors = models
                    .embed(&[&answer, &text_of(expected)])
                    .map_err(Error::from)?;
                Ok(f64::from(
                    vectors[0]
                        .iter()
                        .zip(&vectors[1])
                        .map(|(a, b)| a * b)
                        .sum::<f32>(),
                )
                .clamp(0.0, 1.0))
            }
            Method::Program(program) => program
                .call(
                    &json!({"task": task.fields, "answer": if is_whole { whole.clone() } else { answer.into() }}),
                    None,
                    |it, _| it,
                )?
                .0
                .and_then(|it| as_score(&text_of(&it))),
            Method::Judge(judge) => judge.score(task, &answer, meter)?,
        };
        Ok(score.and_then(|score| match self.range {
            Some([low, high]) if score < low || score > high => {
                Err(format!("the score {score} is outside `scorer.range`"))
            }
            _ => Ok(score),
        }))
    }

    /// The part of an answer that is scored. An answer without it gets the lowest score.
    fn part(&self, answer: &str) -> Option<String> {
        let mut part = answer.trim().to_owned();
        if let Some(pattern) = &self.extract {
            let found = pattern.captures_iter(&part).last()?;
            part = found.get(1).or(found.get(0))?.as_str().trim().to_owned();
        }
        if let Some(pointer) = &self.field {
            part = text_of(
                serde_json::from_str::<Value>(&part)
                    .ok()?
                    .pointer(pointer)?,
            );
        }
        Some(part)
    }
}

fn regex(pattern: &str, ignore_case: bool) -> Result<Regex, String> {
    let built = RegexBuilder::new(pattern)
        .case_insensitive(ignore_case)
        .build();
    built.map_err(|cause| {
        format!(
            "the pattern is not valid: {}",
            cause
                .to_string()
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
        )
    })
}

/// A number, pass or fail, or an object with one of those as its `score`.
fn as_score(text: &str) -> Result<f64, String> {
    let value = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    let score = tracewhy_transcript::parse_score(value.get("score").unwrap_or(&value)).flatten();
    score.ok_or_else(|| {
        let text = tracewhy_io::mask::mask(text);
        format!("`{}` is not a score", &text[..text.floor_char_boundary(80)])
    })
}

fn check_keys(source: &Source, file: &File, kind: Kind) -> Result<(), Error> {
    use Kind::{Command, Contains, Exact, Judge, Number, Pattern, Schema, Similarity};
    let it = &file.scorer;
    let keys: [(&str, bool, &[Kind]); 13] = [
        (
            "ignore_case",
            it.ignore_case.is_some() && it.extract.is_none(),
            &[Exact, Contains, Pattern],
        ),
        ("pattern", it.pattern.is_some(), &[Pattern]),
        ("schema", it.schema.is_some(), &[Schema]),
        ("tolerance", it.tolerance.is_some(), &[Number]),
        ("relative", it.relative.is_some(), &[Number]),
        ("range", it.range.is_some(), &[Kind::Value, Command, Judge]),
        ("command", it.command.is_some(), &[Command]),
        ("model", it.model.is_some(), &[Similarity, Judge]),
        ("rubric", it.rubric.is_some(), &[Judge]),
        ("url", it.url.is_some(), &[Judge]),
        ("protocol", it.protocol.is_some(), &[Judge]),
        ("key_env", it.key_env.is_some(), &[Judge]),
        ("price", it.price.is_some(), &[Judge]),
    ];
    for (key, is_set, kinds) in keys {
        let names = Vec::from_iter(kinds.iter().map(|it| json!(it).to_string())).join(" or ");
        source.forbid(
            "scorer",
            &[(key, is_set && !kinds.contains(&kind))],
            &format!("the kind is {names}"),
        )?;
    }
    source.demand(
        it.tolerance.is_none_or(|it| it >= 0.0),
        &["scorer", "tolerance"],
        "0 or more",
    )?;
    source.demand(
        it.range
            .is_none_or(|[low, high]| low < high && (high - low).is_finite()),
        &["scorer", "range"],
        "the lowest score and then the highest",
    )
}
