//! Prints the JSON schemas of all documents, and the arguments of all commands, for `scripts/manual`.

use serde_json::{Value, json};
use tracewhy::cli::parameters::{declaration, parameters};

fn described(command: &clap::Command) -> Value {
    json!({
        "name": command.get_name(),
        "about": command.get_about().map(ToString::to_string),
        "parameters": parameters(command),
        "commands": Vec::from_iter(command.get_subcommands().map(described)),
    })
}

fn main() {
    let documents = tracewhy::cli::schemas();
    let command = described(&declaration());
    println!("{}", json!({"documents": documents, "command": command}));
}
