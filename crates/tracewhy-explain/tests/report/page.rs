//! The markup of a page. `tests/browser` in the repository's root has it rendered.

use tracewhy_explain::{Verdict, html};

use crate::cases;

/// Each piece of `text` that follows `open`, up to `close`.
fn between<'a>(text: &'a str, open: &str, close: &str) -> Vec<&'a str> {
    let pieces = text.split(open).skip(1);
    pieces
        .filter_map(|rest| Some(rest.split_once(close)?.0))
        .collect()
}

/// The arrows of the page's first drawing.
fn arrows(page: &str) -> Vec<&str> {
    let drawing = between(page, "<div class=\"graph\">", "</svg>");
    let titles = between(drawing.first().unwrap_or(&""), "<title>", "</title>");
    titles.into_iter().filter(|it| it.contains('→')).collect()
}

#[test]
fn arrows_run_from_the_cause_to_users() {
    let page = html(&cases::incident()).unwrap();
    let expected = [
        "payment → checkout",
        "checkout → frontend",
        "payment → refunds",
        "frontend → users",
    ];
    assert_eq!(arrows(&page), expected);
    assert!(between(&page, "class=\"node cause\"", "</a>")[0].contains("network delay"));
}

#[test]
fn users_are_drawn_only_when_they_were_hurt() {
    let mut explanation = cases::incident();
    explanation.verdict = Verdict::Changed;
    assert!(!html(&explanation).unwrap().contains("node users"));
}

#[test]
fn a_service_named_users_is_not_the_users() {
    let mut explanation = cases::incident();
    explanation.propagation.push(cases::hop("payment", "users"));
    let page = html(&explanation).unwrap();
    let affected = between(&page, "class=\"node affected\"", "</a>");
    assert!(affected.iter().any(|it| it.contains("<title>users<")));
    assert!(page.contains("node users"));
}

#[test]
fn a_cause_with_no_hops_stands_alone() {
    let page = html(&cases::contained()).unwrap();
    assert!(page.contains("class=\"node cause\""));
    assert!(arrows(&page).is_empty());
    assert!(page.contains("none verified to users"));
}

#[test]
fn with_no_finding_the_page_says_what_is_needed() {
    let page = html(&cases::thin()).unwrap();
    assert!(page.contains("At least 29 more traces"));
    assert!(!page.contains("<svg"));
}

#[test]
fn forty_services_with_cycles_are_drawn_the_same_every_time() {
    let explanation = cases::sprawl(40);
    let page = html(&explanation).unwrap();
    let hops = explanation.propagation.iter();
    let between_services = hops.filter(|hop| hop.from != hop.to).count();
    assert_eq!(arrows(&page).len(), between_services + 1);
    for _ in 0..3 {
        assert!(html(&explanation).unwrap() == page);
    }
}

#[test]
fn a_graph_that_cannot_be_laid_out_leaves_its_hops_listed() {
    let explanation = cases::sprawl(120);
    let page = html(&explanation).unwrap();
    assert!(page.contains("could not be drawn"));
    let listed = page.matches("id=\"hop-").count();
    assert_eq!(listed, explanation.propagation.len());
}

#[test]
fn every_link_leads_to_one_place_on_the_page() {
    let page = html(&cases::incident()).unwrap();
    let ids = between(&page, " id=\"", "\"");
    let mut links = between(&page, "href=\"", "\"");
    links.extend(between(&page, "url(", ")"));
    assert!(!links.is_empty());
    for link in links {
        let targets = ids.iter().filter(|id| link.strip_prefix('#') == Some(id));
        assert_eq!(targets.count(), 1, "{link}");
    }
}

#[test]
fn a_side_with_no_points_says_so() {
    let mut explanation = cases::contained();
    let plot = explanation.root_causes[0].evidence[0]
        .plot
        .as_mut()
        .unwrap();
    plot.candidate = vec![(plot.candidate[0].0, f64::NAN)];
    let page = html(&explanation).unwrap();
    assert!(between(&page, "panel after", "</figure>")[0].contains("no data"));
    assert!(!page.contains("NaN"));
}
