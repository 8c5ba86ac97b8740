//! Prints the JSON schemas of all documents, as one array, for `scripts/reference`.

fn main() {
    println!("{}", serde_json::json!(tracewhy::cli::schemas()));
}
