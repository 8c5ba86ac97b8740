use tracewhy_io::ci::defuse;

#[test]
fn commands_are_defused_once() {
    for (text, safe) in [
        ("::error::x", r"\::error::x"),
        ("a\r\u{a0}\t::add-mask::x", "a\r\u{a0}\t\\::add-mask::x"),
        ("a ###[error]x", r"a ###\[error]x"),
        ("a ##VSO[task.complete]", r"a ##VSO\[task.complete]"),
        ("é##teamcity[message]", r"é##teamcity\[message]"),
        (
            "std::io a[0] #[derive] ## [x]",
            "std::io a[0] #[derive] ## [x]",
        ),
    ] {
        assert_eq!(defuse(text), safe);
        assert_eq!(defuse(safe), safe);
    }
}
