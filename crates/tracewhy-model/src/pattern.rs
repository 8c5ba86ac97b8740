//! Log messages reduced to their fixed wording.

/// Writes into `pattern` the wording that `message` shares with other lines of the same statement.
pub fn log_pattern(message: &str, pattern: &mut String) {
    pattern.clear();
    for word in message.split_whitespace().take(8) {
        if !pattern.is_empty() {
            pattern.push(' ');
        }
        let varies = word.bytes().any(|byte| byte.is_ascii_digit());
        pattern.push_str(if varies { "*" } else { word });
    }
}
