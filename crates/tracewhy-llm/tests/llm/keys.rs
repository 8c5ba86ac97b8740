//! A key goes to the endpoint and nowhere else.

use serde_json::json;
use tempfile::TempDir;
use tracewhy_llm::{Client, Endpoint, Key, Options};

use crate::cache::entries;
use crate::mock::{Mock, options, question, respond};

const KEY: &str = "sk-test-0f9e8d7c6b5a4321";

/// The three places for a key, each with what the server then sees.
fn endpoints(url: &str) -> [(Endpoint, String); 3] {
    let keyed = Endpoint {
        key: Some(Key::new(format!("{KEY}\n"))),
        ..Endpoint::new(url, "m")
    };
    let login = url.replace("://", &format!("://me:{KEY}@"));
    [
        (keyed, format!("authorization: Bearer {KEY}\r\n")),
        (
            Endpoint::new(login, "m"),
            "authorization: Basic bWU6c2stdGVzdC0wZjll".into(),
        ),
        (
            Endpoint::new(format!("{url}/v1?key={KEY}"), "m"),
            format!("/v1/chat/completions?key={KEY} "),
        ),
    ]
}

#[test]
fn an_echo_of_the_key_is_neither_shown_nor_stored() {
    let call =
        json!({"id": KEY, "function": {"name": "f", "arguments": json!({KEY: [KEY]}).to_string()}});
    for echo in [
        respond(
            401,
            "",
            json!({"error": {"message": format!("Bad key: {KEY}.")}}),
        ),
        respond(
            401,
            "",
            format!("Bad key {}... or sk-t****4321", &KEY[..16]),
        ),
        respond(200, "", format!("{}{KEY}", "x".repeat(285))),
        respond(200, "", json!({"you_sent": KEY})),
        respond(
            200,
            "",
            json!({"choices": [{"message": {"content": KEY, "tool_calls": [call]}}]}),
        ),
    ] {
        let mock = Mock::new(&[echo]);
        for (endpoint, sent) in endpoints(&mock.url) {
            let cache = TempDir::new().unwrap();
            let options = Options {
                cache: Some(cache.path().into()),
                ..options()
            };
            let client = Client::new(&endpoint, options).unwrap();
            let outcome = client.ask(&question());
            assert!(mock.seen().pop().unwrap().head.contains(&sent), "{sent}");
            let stored = entries(&cache)
                .iter()
                .map(|it| std::fs::read_to_string(it).unwrap())
                .collect::<String>();
            assert_eq!(stored.is_empty(), outcome.is_err());
            let shown = format!("{endpoint:?} {client:?} {outcome:?} {stored}");
            assert!(
                !shown.contains("sk-t") && !shown.contains("b5a4321"),
                "{shown}"
            );
        }
    }
}

#[test]
fn a_key_that_cannot_be_a_header_is_refused_unsent() {
    let mock = Mock::new(&[respond(200, "", "")]);
    let key = Some(Key::new(format!("{KEY}\r\nsecond line")));
    let error = Client::new(
        &Endpoint {
            key,
            ..Endpoint::new(&mock.url, "m")
        },
        options(),
    )
    .unwrap_err();
    assert!(error.is_bad_input() && !error.to_string().contains(KEY) && mock.seen().is_empty());
}
