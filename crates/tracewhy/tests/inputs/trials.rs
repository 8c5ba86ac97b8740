//! An experiment's folder and its log, as the input of other commands.

use serde_json::Value;

use crate::inputs::readers::Samples;

fn result(samples: &Samples, line: &str) -> Value {
    let answer = samples
        .answer(line)
        .unwrap_or_else(|it| panic!("{line}: {it:?}"));
    serde_json::from_str(&answer.json().unwrap()).unwrap()
}

#[test]
fn its_own_files_raise_no_warning() {
    let warnings = result(&Samples::new(), "explain @trials")["warnings"].to_string();
    assert!(!warnings.contains("skipped"), "{warnings}");
}

#[test]
fn a_setting_is_one_column_under_both_its_names() {
    let samples = Samples::new();
    for input in ["@trials", "@trials/trials.jsonl"] {
        for name in ["style", "settings.style"] {
            let line = format!("causal effect {input} --treatment {name} --outcome score");
            let estimate = result(&samples, &line)["estimate"].as_f64().unwrap();
            assert!((estimate - 1.0).abs() < 1e-9, "{line}");
        }
    }
    let shap = result(
        &samples,
        "causal shap @trials --outcome score --learner linear",
    )
    .to_string();
    assert!(
        shap.contains("settings.style") && !shap.contains("\"style\""),
        "{shap}"
    );
}

#[test]
fn a_column_of_numbers_and_words_is_left_out_unless_it_is_named() {
    let samples = Samples::new();
    let rows = samples.read("rows.csv");
    let note = |nth: usize| match nth {
        0 => "note".to_owned(),
        1 => "unsure".to_owned(),
        _ => (nth % 13).to_string(),
    };
    let lines = rows
        .lines()
        .enumerate()
        .map(|(nth, row)| format!("{row},{}\n", note(nth)));
    samples.write("rows.csv", String::from_iter(lines));
    let warnings = result(&samples, "causal discover @rows.csv")["warnings"].to_string();
    assert!(
        warnings.contains("`note` holds numbers, but also `unsure`, so it is left out"),
        "{warnings}"
    );
    assert!(
        samples
            .answer("causal discover @rows.csv --columns note,score")
            .is_err()
    );
}
