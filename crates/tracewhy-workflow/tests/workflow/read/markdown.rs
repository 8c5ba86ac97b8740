use super::{check, refuse};

#[test]
fn ordered_lists_join_and_the_rest_is_notes() {
    check(
        "# Disk full\n\n- Slow writes\n\n1. **Check** the\n   `a  b` [log](http://x)\n\n   \
         ```sh\n   df  -h\n   ```\n   - ~~old~~ <pod>\n\n## Fix\n\n```\nsync\n```\n\n\
         1) Remove /srv/*/tmp/*\n\n- [x] Tell",
        &[
            "Check the `a  b` log (http://x) ~~old~~ <pod> | code.1=df  -h",
            "Remove /srv/*/tmp/*",
            "Tell",
            "Check the `a  b` log (http://x) ~~old~~ <pod> -> Remove /srv/*/tmp/*",
            "Remove /srv/*/tmp/* -> Tell",
            "note 0: Slow writes",
            "note 1: Fix",
            "code 1: sync",
        ],
    );
}

#[test]
fn every_spelling_gives_one_workflow() {
    for text in [
        "1. a\n1. b",
        "Steps:\n1. a\n2. b",
        "Here is the plan:\n\n* a\n* _b_",
        "- [ ] a\n- [x] b",
        "# Plan\n```json\n[\"a\", \"b\"]\n```",
        "```mermaid\ngraph TD\nx[a] --> y[b]\n```",
        "```\nNode:\n1. a\n2. b\nEdge: (1,2)\n```",
    ] {
        check(text, &["a", "b", "a -> b"]);
    }
}

#[test]
fn a_caution_is_no_title() {
    check("Never by day:\n1. a", &["a", "note 0: Never by day:"]);
    check("---\non:\n- x\n---\n- a", &["a", "code 0: on:\n- x"]);
}

#[test]
fn bad_input_names_its_line() {
    refuse("Just words.", 1, "no steps");
    refuse("1. a\n2.\n", 2, "empty");
    refuse(&format!("{}a", "- ".repeat(100_000)), 1, "limit of 64");
    refuse("1. a\n   ```\n   rm -rf /tm", 2, "cut off");
    refuse("# T\n\n```mermaid\ngraph TD\na -->\n```", 5, "cut off");
}

#[test]
fn marks_within_a_name_are_kept() {
    check(
        "1. Edit __init__.py and a**b**c, __now__.",
        &["Edit __init__.py and a**b**c, now."],
    );
}

#[test]
fn a_heading_that_says_when_to_act_is_no_title() {
    check("# Only on staging\n1. a", &["a", "note 0: Only on staging"]);
}
