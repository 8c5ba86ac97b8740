//! A report as a page, and the one place where values become markup.

use std::collections::BTreeSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{Environment, UndefinedBehavior, context, escape_formatter};

use crate::Report;
use crate::report::Block;
use crate::text::{defuse_markup, plain};

/// A name that ends in `.html` turns escaping on.
const TEMPLATES: &[(&str, &str)] = &[
    ("report.html", include_str!("../templates/report.html")),
    ("chart.html", include_str!("../templates/chart.html")),
    ("claim.html", include_str!("../templates/claim.html")),
    ("graph.html", include_str!("../templates/graph.html")),
    ("plot.html", include_str!("../templates/plot.html")),
    ("style.css", include_str!("../templates/style.css")),
    ("chart.css", include_str!("../templates/chart.css")),
];

/// A page could not be rendered. This is a bug in tracewhy, never a fault of the input.
#[derive(Debug, thiserror::Error)]
#[error("could not render the page: {0}")]
pub struct Error(minijinja::Error);

impl Report {
    /// Writes it as one page that needs no network and no script. The same report gives the same bytes.
    pub fn html(&self) -> Result<String, Error> {
        let render = || {
            let (mut templates, mut styles) = (environment()?, BTreeSet::new());
            for block in self.cards().flat_map(|card| &card.blocks) {
                if let Block::Drawing(template, _) = block
                    && styles.insert(template.style)
                {
                    templates.add_template(template.name, template.source)?;
                }
            }
            let styles = Value::from_safe_string(String::from_iter(styles));
            let page = templates.get_template("report.html")?;
            page.render(context! { styles, report => Serde(self) })
        };
        render().map(|page| defuse_markup(&page)).map_err(Error)
    }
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
pub fn coordinate(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
