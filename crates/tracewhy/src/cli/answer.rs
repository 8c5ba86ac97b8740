//! What a command gives: one result, in every format that it has.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use tracewhy_report::{Format as Layout, Published, Report};

use super::flags::{JsonFlag, ReportFlags};
use super::output::{self, Failure};

/// The exit status of a gate that tripped.
pub(super) const GATE_TRIPPED: u8 = 1;

/// A format that goes to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A self-contained page.
    Html,
    /// A summary for a pull request.
    Markdown,
    /// JUnit XML.
    Junit,
}

type Render = Box<dyn Fn() -> Result<String, Failure> + Send + Sync>;

/// A result that has not been shown yet. Each format is made only when it is asked for.
pub struct Answer {
    json: Render,
    text: Arc<dyn Fn(usize) -> String + Send + Sync>,
    files: Vec<(Format, Option<PathBuf>, Render)>,
    as_json: bool,
    /// What follows it on standard error, each with its label.
    pub notes: Vec<(&'static str, String)>,
    /// The exit status.
    pub status: u8,
}

/// An [`Answer`] that still knows the type of its result.
pub(super) struct Of<T> {
    pub result: Arc<T>,
    pub answer: Answer,
}

impl<T: Serialize + Send + Sync + 'static> Of<T> {
    /// `text` lays the result out for some width, and is printed unless JSON is asked for.
    pub(super) fn new(
        result: T,
        printed: &JsonFlag,
        text: impl Fn(&T, usize) -> String + Send + Sync + 'static,
    ) -> Self {
        let result = Arc::new(result);
        let [one, other] = [result.clone(), result.clone()];
        let answer = Answer {
            json: Box::new(move || output::json(&*one)),
            text: Arc::new(move |width| text(&other, width)),
            files: Vec::new(),
            as_json: printed.json,
            notes: Vec::new(),
            status: 0,
        };
        Self { result, answer }
    }

    /// In all formats, from one report.
    pub(super) fn report(result: T, flags: &ReportFlags, report: fn(&T, Layout) -> Report) -> Self {
        let text = move |result: &T, width| report(result, Layout::Terminal(width)).text(width);
        Self::new(result, &flags.printed, text)
            .html(&flags.html, move |result| {
                report(result, Layout::Html).html()
            })
            .markdown(&flags.markdown, move |result| {
                report(result, Layout::Markdown).markdown()
            })
    }

    fn file(
        mut self,
        format: Format,
        path: &Option<PathBuf>,
        render: impl Fn(&T) -> Result<String, Failure> + Send + Sync + 'static,
    ) -> Self {
        let result = self.result.clone();
        self.answer
            .files
            .push((format, path.clone(), Box::new(move || render(&result))));
        self
    }

    pub(super) fn html(
        self,
        path: &Option<PathBuf>,
        render: impl Fn(&T) -> Result<String, tracewhy_report::Error> + Send + Sync + 'static,
    ) -> Self {
        self.file(Format::Html, path, move |it| Ok(render(it)?))
    }

    pub(super) fn markdown(
        self,
        path: &Option<PathBuf>,
        render: impl Fn(&T) -> String + Send + Sync + 'static,
    ) -> Self {
        self.file(Format::Markdown, path, move |it| {
            // A report cuts its texts before the document is begun.
            let _published = Published::default();
            Ok(render(it))
        })
    }

    pub(super) fn junit(
        self,
        path: &Option<PathBuf>,
        render: impl Fn(&T) -> String + Send + Sync + 'static,
    ) -> Self {
        self.file(Format::Junit, path, move |it| Ok(render(it)))
    }

    /// The answer, with the result's warnings.
    pub(super) fn warning(mut self, warnings: impl FnOnce(&T) -> &[String]) -> Answer {
        self.answer.notes.extend(
            warnings(&self.result)
                .iter()
                .map(|it| ("warning", it.clone())),
        );
        self.answer
    }
}

impl Answer {
    /// The JSON document.
    pub fn json(&self) -> Result<String, Failure> {
        (self.json)()
    }

    /// The text for a terminal of `width` columns.
    pub fn text(&self, width: usize) -> String {
        (self.text)(width)
    }

    /// The content of a file, if the command has that format.
    pub fn render(&self, format: Format) -> Result<Option<String>, Failure> {
        self.files
            .iter()
            .find(|it| it.0 == format)
            .map(|it| it.2())
            .transpose()
    }

    /// Writes the files that were asked for, prints, and gives the exit status.
    pub(super) fn deliver(&self) -> Result<u8, Failure> {
        for (_, path, render) in &self.files {
            path.iter()
                .try_for_each(|path| output::write_file(path, &render()?))?;
        }
        output::print(&if self.as_json {
            self.json()?
        } else {
            self.text(output::text_width())
        })?;
        self.notes
            .iter()
            .for_each(|(label, message)| output::note(label, message));
        Ok(self.status)
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer")
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}
