//! JSON schemas of the types that are written as text.

/// Gives a type the schema of a string: any, or one of some names.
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
pub(crate) use text_schema;
