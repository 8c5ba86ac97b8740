//! Agent results in words and tables, which the terminal, the page and Markdown share.

pub(crate) mod example;
pub(crate) mod facts;
pub(crate) mod grids;

use tracewhy_model::{Exposure, RootCause};

use crate::words::counted;

/// What must be said wherever the component matrix is shown.
pub(crate) const ASSOCIATIONS: &str =
    "These are associations: a wrong step may not be why a run failed.";

/// How many runs a cause touches, and how many of them it harms.
pub(crate) fn reach(exposure: &Exposure) -> String {
    let runs = counted(exposure.exposed, "run");
    match exposure.is_judged {
        true => format!("{runs} exposed, {} harmed", exposure.harmed),
        false => format!("{runs} exposed"),
    }
}

/// The other tools and agents at which a cause shows.
pub(crate) fn elsewhere(cause: &RootCause) -> impl Iterator<Item = &str> {
    let all = cause.exposure.iter().flat_map(|it| &it.components);
    all.filter(|it| **it != cause.component).map(String::as_str)
}
