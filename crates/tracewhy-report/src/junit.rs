//! The checks of a gate as a JUnit report. There are no times, so the same result gives the same bytes.

use minijinja::HtmlEscape;

use crate::plain;
use crate::text::{Published, defuse_markup};

/// One check.
#[derive(Debug)]
pub struct Case<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its result in a sentence.
    pub message: String,
    /// For one that did not pass: its element, its type and its text.
    pub problem: Option<(&'static str, &'a str, String)>,
}

/// Writes the checks of `command`. `text` is the suite's output, and `warnings` its error output.
pub fn suite(command: &str, cases: &[Case<'_>], text: &str, warnings: &[String]) -> String {
    let _published = Published::default();
    let count = |element| {
        cases
            .iter()
            .flat_map(|case| &case.problem)
            .filter(|problem| problem.0 == element)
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
