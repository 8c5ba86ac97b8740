//! The scores of Inspect's samples, as Inspect itself reports them.

use std::collections::HashMap;

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_model::run::{ChosenBy, Reduced};
use tracewhy_model::{Notation, Unchecked};

use crate::draft::Draft;
use crate::outcome;
use crate::scores::{self, Named};

/// The reducer that Inspect uses unless told otherwise, and so does a comparison.
const MEAN: &str = "mean";
/// Means that agree to this differ by rounding alone.
const SAME_MEAN: f64 = 1e-6;

/// What a log's header says of its scores.
pub(super) struct Scoring {
    /// The scorer of the headline metric, and its key if that scorer gives several values.
    scorer: String,
    key: String,
    /// For each scorer whose epochs are not averaged: the reducer, and each sample's value.
    reductions: HashMap<String, (String, HashMap<String, Value>)>,
    /// Set if the headline metric is not the mean of the samples' scores.
    pub(super) other_metric: Option<Unchecked>,
}

impl Scoring {
    pub(super) fn new(header: &Value) -> Self {
        let (eval, results) = (&header["eval"], &header["results"]);
        let declared = [&results["headline"], &eval["headline_metric"]];
        let declared = declared
            .into_iter()
            .find(|it| it.is_set())
            .unwrap_or(&Value::Null);
        let agrees = |score: &&Value| {
            let pairs = [
                ("scorer", "scorer"),
                ("score", "name"),
                ("reducer", "reducer"),
            ];
            pairs
                .iter()
                .all(|(ours, its)| declared[ours].is_null() || declared[ours] == score[its])
        };
        let entry = results["scores"]
            .items()
            .iter()
            .find(agrees)
            .unwrap_or(&Value::Null);
        let first_set = |values: &[&Value]| {
            values
                .iter()
                .find(|it| it.is_set())
                .map_or_else(String::new, |it| it.label())
        };
        let mut scoring = Self {
            scorer: first_set(&[
                &declared["scorer"],
                &entry["scorer"],
                &eval["scorers"][0]["name"],
            ]),
            key: first_set(&[&declared["score"], &entry["name"]]),
            reductions: HashMap::new(),
            other_metric: None,
        };
        let mut views = Vec::from_iter(header["reductions"].items());
        views.sort_by_key(|view| view["reducer"] != entry["reducer"]);
        let headline = views
            .iter()
            .find(|view| view["scorer"] == scoring.scorer.as_str());
        scoring.other_metric = headline.and_then(|view| {
            scoring.check_metric(view, &entry["metrics"], declared["metric"].str())
        });
        for view in views {
            let samples = view["samples"].items().iter();
            let values = samples.map(|it| (it["sample_id"].label(), it["value"].clone()));
            let reducer = view["reducer"].as_str().unwrap_or(MEAN).to_owned();
            (scoring.reductions.entry(view["scorer"].label()))
                .or_insert_with(|| (reducer, values.collect()));
        }
        (scoring.reductions).retain(|_, (reducer, _)| reducer != MEAN);
        scoring
    }

    /// Compares the headline metric's value with the mean of the reduced scores in `view`.
    fn check_metric(&self, view: &Value, metrics: &Value, name: &str) -> Option<Unchecked> {
        let (name, metric) = metrics
            .entries()
            .find(|(key, _)| name.is_empty() || *key == name)?;
        let values = view["samples"].items().iter().map(|it| &it["value"]);
        let values = values
            .filter_map(|value| outcome::score(value.get(&self.key).unwrap_or(value)).ok()?);
        let values = Vec::from_iter(values);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let is_mean = |metric: &Value| {
            (metric["value"].number())
                .is_some_and(|it| (it - mean).abs() <= SAME_MEAN * mean.abs().max(1.0))
        };
        // Such a metric is the mean of one group of samples.
        if metrics
            .entries()
            .any(|(_, metric)| metric["group"] == "grouped")
        {
            let what = "each group of Inspect's grouped metric";
            return Some(Unchecked::new(what, "only --by FIELD compares groups"));
        }
        let stated = Notation::Plain.value(metric["value"].number().filter(|_| !is_mean(metric))?);
        let why = format!(
            "its value of {stated} is not the mean of the samples' scores, which is what is compared"
        );
        Some(
            Unchecked::new(format!("Inspect's headline metric {name}"), why).hiding_harm(format!(
                "--field score={}, if the mean of that score is enough to gate on.",
                self.key
            )),
        )
    }

    pub(super) fn read(&self, sample: &Value, draft: &mut Draft) {
        let id = sample["id"].label();
        let old = sample
            .get("score")
            .filter(|old| old.is_set())
            .map(|old| ("score", old));
        let all = sample["scores"]
            .entries()
            .map(|(name, score)| (&**name, score));
        for (scorer, score) in all.chain(old) {
            let reduced = |key: Option<&str>| {
                let (reducer, values) = self.reductions.get(scorer)?;
                let value = values.get(&id).unwrap_or(&Value::Null);
                Some(Reduced {
                    reducer: reducer.clone(),
                    score: outcome::score(key.map_or(value, |key| &value[key]))
                        .ok()
                        .flatten(),
                })
            };
            let value = score.get("value").unwrap_or(score);
            let keyed = value.entries().map(|(key, it)| (Some(&**key), it));
            for (key, value) in keyed.chain((!value.is_object()).then_some((None, value))) {
                let named = key.map_or_else(
                    || Named::new("", scorer, value),
                    |key| Named::new(scorer, key, value),
                );
                draft.scores.push(Named {
                    reduced: reduced(key),
                    ..named
                });
            }
        }
        draft.run.head.is_invalid = sample["invalidation"].is_set();
        self.choose(draft);
    }

    fn choose(&self, draft: &mut Draft) {
        let is_its = |score: &Named| {
            let scorer = if score.group.is_empty() {
                &score.name
            } else {
                &score.group
            };
            self.scorer.is_empty() || *scorer == self.scorer
        };
        let tests: [&dyn Fn(&Named) -> bool; 3] = [
            &|score| score.name == self.key,
            &|score| !score.group.is_empty() && outcome::is_usual(&score.name),
            &|_| true,
        ];
        // Where the header names a key, another would measure something else.
        let is_exact = !self.key.is_empty() && self.key != self.scorer;
        let mut tests = tests.iter().take(if is_exact { 1 } else { tests.len() });
        match tests.find_map(|test| draft.scores.iter().position(|it| is_its(it) && test(it))) {
            Some(place) => scores::choose(draft, place, ChosenBy::Harness),
            None => scores::set_headline(draft, &self.key, &Value::Null, ChosenBy::Harness),
        }
    }
}
