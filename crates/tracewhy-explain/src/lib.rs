//! The [`Explanation`] that agent runs and services share, with its gate and its report.

mod agents;
mod causes;
mod detail;
mod explanation;
mod propagation;
mod run_table;
mod services;
mod words;

use tracewhy_model::counted;
use tracewhy_report::junit::{Case, suite};
use tracewhy_report::{Error, Format, Published, Report, SCREEN_COLUMNS, first};

use self::detail::Detail;

pub use self::explanation::*;
pub use self::run_table::{TableRun, run_rows, run_table};

/// Lays out an explanation for a terminal of `width` columns: the answer, then its evidence.
///
/// The text takes at most 35 lines at 100 columns. Warnings are left out, as they belong on
/// standard error.
pub fn terminal(explanation: &Explanation, width: usize) -> String {
    let at = |width, detail| report(explanation, &[], Format::Terminal(width), detail);
    let mut levels = Detail::levels(explanation.agents.is_some());
    let detail = levels.find(|&detail| at(SCREEN_COLUMNS, detail).fits_screen());
    at(width, detail.unwrap_or(Detail::LEAST)).text(width)
}

/// Writes an explanation as GitHub-flavoured Markdown, with the result of the gate if `checks` has any.
pub fn markdown(explanation: &Explanation, checks: &[Check]) -> String {
    let _published = Published::default();
    report(explanation, checks, Format::Markdown, Detail::MARKDOWN).markdown()
}

/// Writes an explanation as a page. If the propagation cannot be drawn, the page says so and still
/// lists every hop.
pub fn html(explanation: &Explanation) -> Result<String, Error> {
    report(explanation, &[], Format::Html, Detail::PAGE).html()
}

/// Writes one JUnit test case for each check. The explanation is the suite's output, and is repeated
/// in each failure, where CI servers show it.
pub fn junit(explanation: &Explanation, checks: &[Check]) -> String {
    let _published = Published::default();
    let text = terminal(explanation, SCREEN_COLUMNS);
    let cases = checks.iter().map(|check| Case {
        name: check.name,
        message: check.message.clone(),
        problem: (!check.passed).then(|| ("failure", check.name, text.clone())),
    });
    suite(
        "explain",
        &Vec::from_iter(cases),
        &text,
        &explanation.warnings,
    )
}

/// The report of one explanation while it is written.
struct Writer<'a> {
    explanation: &'a Explanation,
    format: Format,
    detail: Detail,
    report: Report,
}

fn report(explanation: &Explanation, checks: &[Check], format: Format, detail: Detail) -> Report {
    let mut report = Report::new("explain", &explanation.summary, &explanation.warnings);
    report.verdict = explanation.verdict.name();
    report.title = format!("tracewhy: {}", report.verdict.replace('_', " "));
    report.paragraph_columns = detail.columns;
    report.periods([
        &explanation.traffic.baseline,
        &explanation.traffic.candidate,
    ]);
    let mut writer = Writer {
        explanation,
        format,
        detail,
        report,
    };
    if !writer.is_terminal() {
        writer.caveats();
    }
    match &explanation.agents {
        Some(findings) => writer.agents(findings, checks),
        None => writer.services(checks),
    }
    if !writer.is_page() {
        writer
            .report
            .section("", "")
            .paragraph("For the query behind each claim, add --json or --html FILE.");
    }
    writer.report
}

impl Writer<'_> {
    fn is_page(&self) -> bool {
        self.format == Format::Html
    }

    fn is_terminal(&self) -> bool {
        matches!(self.format, Format::Terminal(_))
    }

    /// What more is needed, and what was not checked. A terminal has them last, and the others first.
    fn caveats(&mut self) {
        let explanation = self.explanation;
        let needed = explanation.needed.as_deref().unwrap_or_default();
        if self.is_terminal() {
            // With harm found, the screen is better spent on its cause.
            let unchecked = words::unchecked_line(explanation)
                .filter(|_| explanation.verdict != Verdict::Worse);
            self.report
                .fact("Needed", needed.to_owned())
                .fact("Not checked", unchecked);
            return;
        }
        let unchecked = first(
            words::unchecked_items(explanation).into_iter(),
            self.detail.items,
        );
        let skipped = Some(explanation.skipped_records).filter(|&records| records > 0);
        self.report
            .action("Needed", needed)
            .facts("Not checked", unchecked)
            .fact(
                "Skipped",
                skipped.map(|records| counted(records, "damaged record")),
            );
    }

    fn gate(&mut self, checks: &[Check]) {
        let heading = match checks.iter().all(|check| check.passed) {
            true => "Gate passed",
            false => "Gate tripped",
        };
        let line = |check: &Check| {
            let result = if check.passed { "passed" } else { "FAILED" };
            format!("{} {result}: {}", check.name, check.message)
        };
        self.report
            .section(heading, "")
            .list(checks.iter().map(line));
    }
}
