//! Prints the JSON schemas of all documents, as one array, for `scripts/manual`.

fn main() {
    println!("{}", serde_json::json!(tracewhy::cli::schemas()));
}
