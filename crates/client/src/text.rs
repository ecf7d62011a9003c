//! Fitting other people's text into our sentences.

/// `text` on one line, cut to `limit` characters.
pub fn excerpt(text: &str, limit: usize) -> String {
    let mut characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() {
        line.push('…');
    }
    line
}

/// Names in backticks, such as "`a`, `b` and 3 more".
pub fn name_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 6;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| format!("`{}`", excerpt(name, 80))).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A share from 0 to 1 as a percentage, which reads 0% or 100% only if it is.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        points if points <= 0.0 => "0%".to_owned(),
        points if points < 0.05 => "<0.1%".to_owned(),
        points if points >= 100.0 => "100%".to_owned(),
        points if points >= 99.95 => ">99.9%".to_owned(),
        points => format!("{points:.1}%"),
    }
}
