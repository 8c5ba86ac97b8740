//! Credentials in the text of a run, which must not reach a report that is posted or shared.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use tracewhy_model::run::{Action, Arguments, Reply, Run};

use super::pile;

/// Each has one group, the credential. No group can hold a quote or end inside an escape, so JSON
/// stays valid. `\\[nrt]` is a word's start after an escaped line break.
const SHAPES: &[&str] = &[
    r"(?:\b|\\[nrt])((?:sk-|xox[abprs]-|AIza)[\w-]{20,})",
    r"(?:\b|\\[nrt])((?:gh[opsur]|github_pat|hf|gsk|[rs]k_live)_\w{20,})",
    r"(?:\b|\\[nrt])(A[KS]IA[A-Z0-9]{16})",
    r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    r"PRIVATE KEY-----((?:[\w+/=\s]|\\[nr]){32,})",
    r"(?i:bearer|authorization\W{1,6}basic) +([\w.~+/=-]{16,})",
    r"://[\w.%-]*:([\w.~%+!$*=-]+)@",
    r"[?&](?i:key|token|sig|signature)=([\w.~%+/-]{16,})",
    r#"(?i:(?:api|access|secret)[_-]?key|(?:access|api|auth|refresh)[_-]?token|secret|password)\\?["']? ?[:=] ?\\?["']?([\w.~+/=!@#$%^*-]{8,})"#,
];

static CREDENTIAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    RegexBuilder::new(&SHAPES.join("|"))
        .unicode(false)
        .build()
        .ok()
});

/// Replaces each credential with a mark. Equal ones get equal marks, so a changed key still shows.
pub(super) fn mask(run: &mut Run) {
    let Run {
        head,
        setup,
        steps,
        expected,
    } = run;
    let tools = setup.tools.values_mut();
    let calls = expected.calls.iter_mut().flatten();
    [&mut head.reason, &mut setup.model, &mut setup.system_prompt]
        .into_iter()
        .chain(head.fields.values_mut())
        .chain(setup.parameters.values_mut())
        .chain(tools.flat_map(|tool| [&mut tool.description, &mut tool.parameters]))
        .chain(calls.map(|call| &mut call.arguments))
        .chain(&mut expected.answers)
        .for_each(mask_text);
    for step in steps {
        match &mut step.action {
            Action::Say(text) => mask_text(text),
            Action::Call(call) => {
                if let Arguments::Json(text) | Arguments::Unparsed(text) = &mut call.arguments {
                    mask_text(text);
                }
                if let Reply::Text(text) = &mut call.reply {
                    mask_text(text);
                }
            }
        }
    }
}

fn mask_text(text: &mut String) {
    let (mut masked, mut from) = (String::new(), 0);
    for found in credentials(text) {
        let print = pile::key(&text[found.clone()])[0] as u16;
        masked += &text[from..found.start];
        masked += &format!("[secret-{print:04x}]");
        from = found.end;
    }
    if from > 0 {
        *text = masked + &text[from..];
    }
}

/// A word, a name in code and a number are no credentials: one has both letters and digits.
fn credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let shapes = CREDENTIAL.iter().filter(|shapes| shapes.is_match(bytes));
    (shapes.flat_map(|shapes| shapes.captures_iter(bytes)))
        .filter_map(|groups| groups.iter().skip(1).flatten().next())
        .filter(|found| {
            let has = |test: fn(&u8) -> bool| found.as_bytes().iter().any(test);
            has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
        })
        .map(|found| found.range())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        mask_text(&mut text);
        text
    }

    #[test]
    fn a_credential_is_masked_and_json_stays_valid() {
        let value = "Ab1".repeat(8);
        for shape in [
            "é, then\nsk-proj-{}",
            "ghp_{}",
            "Authorization: Bearer {}",
            "postgres://app:{}@db/main",
            "/v1?key={}&q=1",
            "DB_PASSWORD={}",
            r#"{"apiKey": "{}"}"#,
            "-----BEGIN PRIVATE KEY-----\n{}\n{}\"",
        ] {
            let text = shape.replace("{}", &value);
            let json = masked(&serde_json::json!([text]).to_string());
            assert!(!(masked(&text) + &json).contains("Ab1"), "{shape}");
            assert!(serde_json::from_str::<[String; 1]>(&json).is_ok(), "{json}");
        }
    }

    #[test]
    fn other_text_is_kept() {
        for text in [
            "task-0123456789-0123456789-abc",
            "password = request.password",
            r#"{"secret":12345678,"key":"order-2030-01-31-0007"}"#,
            "http://localhost:8080/a@b",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
