//! Tells a server's log from other text.

const LEVELS: [&str; 5] = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"];

/// Messages that are often copied without the start of their line.
const MESSAGES: [&str; 3] =
    ["Failed to advance FSM for request", "Unexpected: grammar rejected tokens", "non-default args: {"];

/// A model may quote a log in its answer, so the text must start as one, or be mostly one.
pub(crate) fn is_log(text: &str) -> bool {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).take(100).map(is_log_line).collect();
    lines.first() == Some(&true) || lines.iter().filter(|is_log| **is_log).count() * 2 > lines.len()
}

/// vLLM writes `INFO 07-02 09:14:31 [file.py:12] …`, and SGLang `[2026-07-02 09:14:31 TP0] …`. A process's or a
/// container's name may stand first.
pub(crate) fn is_log_line(line: &str) -> bool {
    let head = line.split(['"', '{', '<']).next().unwrap_or_default();
    let words: Vec<_> = head.split_whitespace().take(12).collect();
    let is_vllm = words.windows(3).any(|words| {
        LEVELS.iter().any(|level| words[0].ends_with(level))
            && has_shape(words[1], "00-00")
            && has_shape(words[2], "00:00:00")
    });
    let is_sglang = words.windows(3).any(|words| {
        has_shape(words[0], "[0000-00-00") && ["TP", "DP", "server_args="].iter().any(|mark| words[2].starts_with(mark))
    });
    let is_process = words.get(1).is_some_and(|word| word.starts_with("pid=")) && words[0].contains('(');
    is_vllm || is_sglang || is_process || MESSAGES.iter().any(|message| line.trim_start().starts_with(message))
}

/// Whether `word` starts as `shape` does, in which 0 stands for any digit.
fn has_shape(word: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit());
    word.len() >= shape.len() && word.bytes().zip(shape.bytes()).all(fits)
}
