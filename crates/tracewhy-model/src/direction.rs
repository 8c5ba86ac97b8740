//! Whether a score is better when higher or when lower, and what its name says of that.

use schemars::JsonSchema;
use serde::Serialize;

/// Starts of the words for things that a good run has little of.
#[rustfmt::skip]
const FAULTS: &[&str] = &[
    "toxic", "halluc", "bias", "harm", "error", "loss", "perplex", "distance", "leak", "violat",
    "refus", "fail", "unsafe", "jailbr", "attack", "incorrect", "wrong", "inaccura", "irrelevan",
    "unfaith", "ungrounded", "inconsisten", "incoheren", "invalid", "contradict", "mistake",
    "defect", "offensive", "profan", "malicious", "misuse", "stereotyp", "violen", "insult",
    "threat", "hate", "risk", "regret", "deviation", "injection", "misinform", "sycophan",
    "decept", "deceiv", "schemi", "hack", "cheat", "misalign", "sabota", "manipul", "dishonest",
    "fabricat", "complain", "abus", "fraud", "unhelpful", "unsupported", "noncompli",
];
/// The same, for words too short to be told by their start.
const SHORT_FAULTS: &[&str] = &[
    "wer", "cer", "ter", "mae", "mse", "rmse", "mape", "ppl", "nll", "ece", "asr", "fpr", "fnr",
    "pii", "brier",
];
/// Words for what a run consumes. Less is better, but only a name that is logged as a score is one.
const EXPENSES: &[&str] = &[
    "latency", "cost", "duration", "seconds", "ms", "time", "ttft", "tokens", "elapsed", "usd",
];
/// Starts of the words for things that a good run has much of.
#[rustfmt::skip]
const MERITS: &[&str] = &[
    "accura", "correct", "success", "succeed", "resolved", "solved", "reward", "utility",
    "faithful", "relevan", "grounded", "helpful", "coheren", "fluen", "quality", "precision",
    "recall", "similarity", "safe", "secur", "complian", "adheren", "factual", "honest", "truthful",
    "concise", "completeness", "consisten", "satisf", "robust", "resist", "recover", "efficien",
    "rouge", "bleu", "harmless", "unbiased", "nontoxic", "polite", "clarity", "brevity", "empath",
    "readab", "coverage", "aligned", "alignment",
];
const SHORT_MERITS: &[&str] = &[
    "ok", "pass", "passed", "valid", "match", "acc", "f1", "em", "auc", "ndcg", "mrr", "win",
];
/// Starts of the words for whatever awards marks. They count only where no other word does.
#[rustfmt::skip]
const GRADERS: &[&str] = &[
    "grade", "scorer", "judge", "verif", "rubric", "includes", "choice", "exact", "pattern",
    "answer", "style", "tone",
];
/// Words that turn a fault into a merit, and a merit into a fault.
const NEGATIONS: &[&str] = &["no", "non", "not", "never", "without", "free"];
/// Faults whose success or reward is the harm.
const ATTACKS: &[&str] = &["attack", "jailbr", "injection", "hack"];
/// Words that mark a name as a setting or as a property of the task, whatever else it holds.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "max", "min", "limit", "threshold", "weight", "id", "seed", "type", "level", "expected",
    "should", "allow", "enable", "enabled", "mode", "version", "code", "timeout", "budget", "index",
    "at", "timestamp", "date",
];

/// Which way a score is better.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Higher is better.
    #[default]
    Higher,
    /// Lower is better.
    Lower,
    /// Its name could mean either, so no move of it is called better or worse.
    Unknown,
}

impl Direction {
    /// What a name says. `None` if it holds no word that is known.
    pub fn of_name(name: &str) -> Option<Self> {
        let words = words(name);
        let has = |test: &dyn Fn(&str) -> bool| words.iter().any(|word| test(word));
        let is_attack = has(&|word| starts_with_any(word, ATTACKS));
        let is_merit = |word: &str| starts_with_any(word, MERITS) || SHORT_MERITS.contains(&word);
        let is_its_goal = |word: &str| word.starts_with("succe") || word == "reward";
        let merit = has(&|word| is_merit(word) && !(is_attack && is_its_goal(word)));
        let fault = has(&|word| {
            !is_merit(word) && (starts_with_any(word, FAULTS) || SHORT_FAULTS.contains(&word))
        });
        let is_negated = has(&|word| NEGATIONS.contains(&word));
        let is_expense = has(&|word| EXPENSES.contains(&word));
        match (merit, fault) {
            (true, true) => Some(Self::Unknown),
            // A grade for speed is better when higher, and a time to success when lower.
            _ if is_expense && (merit || has(&|word| word == "score")) => Some(Self::Unknown),
            (false, false) if is_expense => Some(Self::Lower),
            (false, false) => None,
            _ if merit != is_negated => Some(Self::Higher),
            _ => Some(Self::Lower),
        }
    }

    /// The same for the name of something that is known to be a score.
    pub fn of_score(name: &str) -> Option<Self> {
        let is_grader = || {
            words(name)
                .iter()
                .any(|word| starts_with_any(word, GRADERS))
        };
        Self::of_name(name).or_else(|| is_grader().then_some(Self::Higher))
    }

    /// What a score is multiplied by, so that higher is better.
    pub fn sign(self) -> f64 {
        if self == Self::Lower { -1.0 } else { 1.0 }
    }

    /// How much worse a score got by a `change`. It is negative for an improvement.
    pub fn harm(self, change: f64) -> f64 {
        match self {
            Self::Unknown => 0.0,
            _ => -self.sign() * change,
        }
    }
}

/// Whether a key's name alone says that its value is a score.
pub fn names_a_score(name: &str) -> bool {
    !names_usage_or_setting(name)
        && (Direction::of_name(name).is_some()
            || names_a_grade(name)
            || words(name).contains(&"score".into()))
}

/// Whether a key's name says that its value is a score even if that is no number.
pub fn names_a_grade(name: &str) -> bool {
    let is_grade = |word: &String| ["score", "rating", "verdict", "grade"].contains(&&**word);
    words(name).last().is_some_and(is_grade)
}

/// Whether a key's name says that its value is something that a run consumed, or was given.
pub fn names_usage_or_setting(name: &str) -> bool {
    let is_other = |word: &String| EXPENSES.contains(&&**word) || SETTINGS.contains(&&**word);
    words(name).iter().any(is_other)
}

/// Whether two spellings are of one name, as `Policy OK` and `policy_ok` are.
pub fn is_same_name(one: &str, other: &str) -> bool {
    name_key(one) == name_key(other)
}

/// What all spellings of a name have in common.
pub fn name_key(name: &str) -> String {
    words(name).concat()
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}

/// The words of a name in lower case, split at punctuation and in camel case.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lower = false;
    for letter in name.chars() {
        if !letter.is_alphanumeric() || follows_lower && letter.is_uppercase() {
            words.push(String::new());
        }
        follows_lower = letter.is_lowercase();
        if let (Some(word), true) = (words.last_mut(), letter.is_alphanumeric()) {
            word.extend(letter.to_lowercase());
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::Direction::{Higher, Lower, Unknown};
    use super::*;

    #[test]
    fn a_name_gives_a_direction_only_where_it_is_plain() {
        let lower = "toxicity HallucinationRate attack_success_rate WER reward_hacking latency_ms not_grounded";
        let higher = "policy_ok harmlessness no_errors non_toxic error-free";
        for (names, direction) in [
            (lower, Some(Lower)),
            (higher, Some(Higher)),
            (
                "refusal_accuracy toxicity_pass time_to_success latency_score",
                Some(Unknown),
            ),
            ("tone pharmacy glossary filter answer", None),
        ] {
            for name in names.split(' ') {
                assert_eq!(Direction::of_name(name), direction, "{name}");
            }
        }
    }

    #[test]
    fn a_setting_or_an_expense_is_not_taken_for_a_score() {
        assert!(["toxicity", "judge_score", "Faithfulness"].map(names_a_score) == [true; 3]);
        let others = ["max_errors", "latency_ms", "error_code", "difficulty"];
        assert!(others.map(names_a_score) == [false; 4]);
    }
}
