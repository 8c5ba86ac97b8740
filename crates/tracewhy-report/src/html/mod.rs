//! Self-contained pages.

use minijinja::{Environment, context};
use tracewhy_model::Explanation;

/// A page could not be rendered. This is a bug in tracewhy, never a fault of the input.
#[derive(Debug, thiserror::Error)]
#[error("could not render the page: {0}")]
pub struct Error(minijinja::Error);

/// Renders an explanation as one page that needs no network and no script.
pub fn html(explanation: &Explanation) -> Result<String, Error> {
    let text = crate::terminal(explanation, 100);
    let page = "<!doctype html><meta charset=utf-8><title>tracewhy</title><pre>{{ text }}</pre>";
    Environment::new()
        .render_named_str("explain.html", page, context! { text })
        .map_err(Error)
}
