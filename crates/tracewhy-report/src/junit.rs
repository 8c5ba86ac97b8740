//! The checks of a gate as a JUnit report. There are no times, so the same result gives the same bytes.

use minijinja::HtmlEscape;
use tracewhy_model::workflow::{Diff, Verdict};
use tracewhy_model::{Check, Explanation};

use crate::terminal::pair_text;
use crate::text::{Published, defuse_markup};
use crate::workflow::diff::sentence;
use crate::{diff_text, plain, terminal};

/// The width of the text in the report.
const COLUMNS: usize = 100;

struct Case<'a> {
    name: &'a str,
    message: String,
    /// For one that did not pass: its element, its type and its text.
    problem: Option<(&'static str, &'a str, String)>,
}

/// Writes one test case for each check. The explanation is the suite's output, and is repeated in
/// each failure, where CI servers show it.
pub fn junit(explanation: &Explanation, checks: &[Check]) -> String {
    let _published = Published::default();
    let text = terminal(explanation, COLUMNS);
    let cases = checks.iter().map(|check| Case {
        name: check.name,
        message: check.message.clone(),
        problem: (!check.passed).then(|| ("failure", check.name, text.clone())),
    });
    suite(
        "explain",
        &cases.collect::<Vec<_>>(),
        &text,
        &explanation.warnings,
    )
}

/// Writes one test case for each workflow. One that could not be read is an error.
pub fn diff_junit(diff: &Diff) -> String {
    let _published = Published::default();
    let cases = diff.pairs().iter().map(|pair| {
        let (element, kind) = if pair.error.is_some() {
            ("error", "input")
        } else {
            ("failure", pair.verdict.name())
        };
        Case {
            name: pair.id.as_deref().unwrap_or("workflow"),
            message: sentence(pair),
            problem: (pair.verdict != Verdict::Same)
                .then(|| (element, kind, pair_text(pair, COLUMNS))),
        }
    });
    suite(
        "workflow diff",
        &cases.collect::<Vec<_>>(),
        &diff_text(diff, COLUMNS),
        &diff.warnings,
    )
}

fn suite(command: &str, cases: &[Case<'_>], text: &str, warnings: &[String]) -> String {
    let count = |element| {
        cases
            .iter()
            .flat_map(|it| &it.problem)
            .filter(|it| it.0 == element)
            .count()
    };
    let counts = format!(
        r#"tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        count("failure"),
        count("error")
    );
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!(r#"<testsuites name="tracewhy" {counts}>"#),
        format!(r#"  <testsuite name="tracewhy {command}" {counts}>"#),
    ];
    for case in cases {
        let (name, message) = (escape(case.name), escape(&case.message));
        lines.push(format!(
            r#"    <testcase classname="tracewhy.gate" name="{name}">"#
        ));
        lines.push(match &case.problem {
            None => format!("      <system-out>{message}</system-out>"),
            Some((element, kind, text)) => {
                format!(
                    r#"      <{element} type="{kind}" message="{message}">{}</{element}>"#,
                    escape_lines(text.lines())
                )
            }
        });
        lines.push("    </testcase>".to_owned());
    }
    lines.push(format!(
        "    <system-out>{}</system-out>",
        escape_lines(text.lines())
    ));
    lines.push(format!(
        "    <system-err>{}</system-err>",
        escape_lines(warnings.iter().map(String::as_str))
    ));
    defuse_markup(&lines.join("\n")) + "\n  </testsuite>\n</testsuites>\n"
}

fn escape_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(escape).collect::<Vec<_>>().join("\n")
}

fn escape(text: &str) -> String {
    HtmlEscape(&plain(text)).to_string()
}
