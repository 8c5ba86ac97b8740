//! The reports of the `rca` commands.

mod benchmark;
mod grade;
mod grades;
mod investigation;
mod label;
mod label_page;
mod leaderboard;
mod score;
mod walk;

pub use self::benchmark::{curation_report, cut_report, rules_report};
pub use self::grade::grade_report;
pub use self::investigation::investigation_report;
pub use self::label::label_report;
pub use self::leaderboard::leaderboard_report;
pub use self::score::score_report;
