//! Versions of stored formats, and JSON schemas of the types that are written as text.

/// Why a file that names its format as `found` is refused, if that is another version of `known`.
///
/// ```
/// use tracewhy_model::other_version;
/// assert!(other_version(Some("tracewhy.rules/2"), "tracewhy.rules/1").is_some());
/// assert!(other_version(Some("tracewhy.graph/2"), "tracewhy.rules/1").is_none());
/// ```
pub fn other_version(found: Option<&str>, known: &str) -> Option<String> {
    let found =
        found.filter(|it| *it != known && it.split('/').next() == known.split('/').next())?;
    Some(format!(
        "its format is {found:.40}, and this version reads {known}"
    ))
}

/// Gives a type the schema of a string: any, or one of some names.
#[macro_export]
macro_rules! text_schema {
    ($type:ident, $($keywords:tt)+) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", $($keywords)+})
            }
        }
    };
}
