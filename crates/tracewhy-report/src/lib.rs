//! Lays out results for a terminal, and as HTML, Markdown, JUnit and CSV. Nothing here computes a
//! figure.
//!
//! Every string in a result may come from a trace, so none is trusted: it passes through
//! [`plain`] on its way to a terminal, which masks its credentials, and is escaped as well on its
//! way to any other format.

mod agents;
mod blame;
mod causal;
mod comparison;
mod experiment;
mod grade;
mod grid;
mod html;
mod junit;
mod label;
mod leaderboard;
mod markdown;
mod run_table;
mod sheet;
mod table;
mod terminal;
mod text;
mod words;
mod workflow;

pub use causal::{
    discovery_sheet, effect_sheet, paths_sheet, shap_csv, shap_sheet, uplift_csv, uplift_sheet,
};
pub use comparison::comparison;
pub use experiment::experiment_sheet;
pub use html::grade::grade_html;
pub use html::{Error, blame_html, calibration_html, diff_html, html, label_html};
pub use junit::{diff_junit, junit};
pub use leaderboard::leaderboard_sheet;
pub use markdown::{calibration_markdown, diff_markdown, markdown, screen_markdown};
pub use run_table::{TableRun, label_table, run_table};
pub use sheet::Sheet;
pub use table::table;
pub use terminal::forecast::forecast_text;
pub use terminal::grade::grade_text;
pub use terminal::investigation::investigation_text;
pub use terminal::rca::{curation_text, cut_text, label_text, rules_text};
pub use terminal::score::score_text;
pub use terminal::{blame_text, calibration_text, diff_text, prompt_text, terminal};
pub use text::{Published, plain, plain_json};
