//! The check of an answer before it is committed. It knows only the telemetry.

use std::collections::BTreeSet;

use tracewhy_services::check_answer;
use tracewhy_sql::Error;

use super::{Case, tools};
use crate::results::Answer;

/// How many of the cited queries are run. Each may take a minute.
const MOST_QUERIES: usize = 40;

/// Why the answer should be sent back.
pub(crate) fn objections(case: Case<'_>, answer: &Answer) -> Result<Vec<String>, Error> {
    let [before, after] = case.sides;
    let mut objections = check_answer(before, after, answer).objections;
    let causes = answer
        .root_causes
        .iter()
        .map(|it| (it.service.clone(), &it.evidence));
    let hops = answer.propagation.iter();
    let claims = causes.chain(hops.map(|it| (format!("{} → {}", it.from, it.to), &it.evidence)));
    let mut tried = BTreeSet::new();
    for (subject, evidence) in claims {
        objections.extend(
            evidence
                .is_empty()
                .then(|| format!("No query is cited for {subject}.")),
        );
        for citation in evidence {
            if tried.len() == MOST_QUERIES || !tried.insert(&citation.sql) {
                continue;
            }
            let problem = match tools::blamed_on_query(case.database.first_rows(&citation.sql, 1))?
            {
                Ok(result) if !result.rows.is_empty() => continue,
                Ok(_) => "it returns no rows; to show an absence, count".to_owned(),
                Err(cause) => cause,
            };
            objections.push(format!(
                "A query cited for {subject} shows nothing: {problem}."
            ));
        }
    }
    Ok(objections)
}
