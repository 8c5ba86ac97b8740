//! The checks of a gate as a JUnit report.

use minijinja::HtmlEscape;
use tracewhy_model::{Check, Explanation};

use crate::{plain, terminal};

/// The width of the explanation in the report.
const COLUMNS: usize = 100;

/// Writes one test case for each check. The explanation is the suite's output, and is repeated in
/// each failure, where CI servers show it. There are no times, so the same result gives the same bytes.
pub fn junit(explanation: &Explanation, checks: &[Check]) -> String {
    let text = terminal(explanation, COLUMNS);
    let text: Vec<_> = text.lines().map(escape).collect();
    let text = text.join("\n");
    let failures = checks.iter().filter(|check| !check.passed).count();
    let counts = format!(
        r#"tests="{}" failures="{failures}" errors="0""#,
        checks.len()
    );
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!(r#"<testsuites name="tracewhy" {counts}>"#),
        format!(r#"  <testsuite name="tracewhy explain" {counts}>"#),
    ];
    for check in checks {
        let (name, message) = (escape(check.name), escape(&check.message));
        lines.push(format!(
            r#"    <testcase classname="tracewhy.gate" name="{name}">"#
        ));
        lines.push(match check.passed {
            true => format!("      <system-out>{message}</system-out>"),
            false => {
                format!(r#"      <failure type="{name}" message="{message}">{text}</failure>"#)
            }
        });
        lines.push("    </testcase>".to_owned());
    }
    let warnings: Vec<_> = explanation.warnings.iter().map(|it| escape(it)).collect();
    lines.push(format!("    <system-out>{text}</system-out>"));
    lines.push(format!(
        "    <system-err>{}</system-err>",
        warnings.join("\n")
    ));
    lines.join("\n") + "\n  </testsuite>\n</testsuites>\n"
}

fn escape(text: &str) -> String {
    HtmlEscape(&plain(text)).to_string()
}
