//! Progress on stderr. A bar is drawn only on a terminal, and is cleared when it is dropped.

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

/// Where no bar can be drawn, one line says why the program waits.
pub(crate) fn download(model: &str, bytes: Option<u64>) -> ProgressBar {
    let message = format!("Downloading {model}");
    let bar = bar("{msg} {wide_bar} {bytes}/{total_bytes}", bytes, &message);
    if bar.is_hidden() {
        let size = bytes.map(|bytes| format!(" ({})", HumanBytes(bytes)));
        eprintln!("{message}{}", size.unwrap_or_default());
    }
    bar
}

pub(crate) fn inference(message: &str, inputs: usize) -> ProgressBar {
    let template = "{msg} {wide_bar} {pos}/{len}, {eta} left";
    bar(template, Some(inputs as u64), message)
}

fn bar(template: &str, length: Option<u64>, message: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(message.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
