//! A sheet as a page.

use super::shell::{Error, render};
use crate::Sheet;

impl Sheet {
    /// Writes it as one page that needs nothing else.
    pub fn html(&self) -> Result<String, Error> {
        render("sheet.html", self)
    }
}
