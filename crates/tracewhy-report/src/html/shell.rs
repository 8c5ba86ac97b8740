//! The templates, and the one place where values become markup.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{Environment, UndefinedBehavior, escape_formatter};
use serde::Serialize;

use crate::text::{defuse_markup, plain};

/// A name that ends in `.html` turns escaping on.
const TEMPLATES: &[(&str, &str)] = &[
    ("chart.html", include_str!("../../templates/chart.html")),
    ("chart.css", include_str!("../../templates/chart.css")),
    ("sheet.html", include_str!("../../templates/sheet.html")),
    ("parts.html", include_str!("../../templates/parts.html")),
    ("diff.html", include_str!("../../templates/diff.html")),
    (
        "calibration.html",
        include_str!("../../templates/calibration.html"),
    ),
    ("blame.html", include_str!("../../templates/blame.html")),
    ("shell.html", include_str!("../../templates/shell.html")),
    ("style.css", include_str!("../../templates/style.css")),
    ("graph.html", include_str!("../../templates/graph.html")),
    ("label.html", include_str!("../../templates/label.html")),
    ("grade.html", include_str!("../../templates/grade.html")),
    ("plot.html", include_str!("../../templates/plot.html")),
    ("claim.html", include_str!("../../templates/claim.html")),
    ("agents.html", include_str!("../../templates/agents.html")),
    ("explain.html", include_str!("../../templates/explain.html")),
];

/// A page could not be rendered. This is a bug in tracewhy, never a fault of the input.
#[derive(Debug, thiserror::Error)]
#[error("could not render the page: {0}")]
pub struct Error(minijinja::Error);

/// Fills the template `name` with the fields of `page`.
pub(super) fn render(name: &str, page: &impl Serialize) -> Result<String, Error> {
    environment()
        .and_then(|templates| templates.get_template(name)?.render(Serde(page)))
        .map(|page| defuse_markup(&page))
        .map_err(Error)
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build()?,
    );
    // Escaping markup is not enough: a bidirectional override reorders a page's text too.
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &Value::from(&*plain(text))),
        _ => escape_formatter(out, state, value),
    });
    for &(name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    Ok(environment)
}

/// A coordinate, without the digits that no screen shows.
pub(super) fn coordinate(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
