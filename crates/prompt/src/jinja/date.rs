//! `strftime` in the C locale, for the directives that templates use.

use minijinja::Error;

use super::UNSUPPORTED;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// From the weekday of 1 January 1970.
const DAYS: [&str; 7] = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];

/// The last second of the year 9999, where Python's dates end.
const LATEST: i64 = 253_402_300_799;

pub(super) fn strftime(format: &str, now: i64) -> Result<String, Error> {
    let now = now.clamp(0, LATEST);
    let (days, seconds) = (now / 86_400, now % 86_400);
    let (year, month, day) = calendar(days);
    let (month_name, weekday) = (MONTHS[month as usize - 1], DAYS[days as usize % 7]);
    let (mut text, mut characters) = (String::new(), format.chars().peekable());
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }
        let width = if characters.next_if_eq(&'-').is_some() { 0 } else { 2 };
        let padded = |number: i64| format!("{number:0width$}");
        text += &match characters.next() {
            Some('Y') => year.to_string(),
            Some('y') => padded(year % 100),
            Some('m') => padded(month),
            Some('d') => padded(day),
            Some('H') => padded(seconds / 3600),
            Some('M') => padded(seconds / 60 % 60),
            Some('S') => padded(seconds % 60),
            Some('F') => format!("{year}-{month:02}-{day:02}"),
            Some('B') => month_name.to_owned(),
            Some('b') => month_name[..3].to_owned(),
            Some('A') => weekday.to_owned(),
            Some('a') => weekday[..3].to_owned(),
            Some('%') => "%".to_owned(),
            _ => return Err(Error::new(UNSUPPORTED, format!("the date format `{format}` is not modelled"))),
        };
    }
    Ok(text)
}

/// The year, month and day that lie `days` after 1 January 1970.
fn calendar(mut days: i64) -> (i64, i64, i64) {
    let (mut year, mut month) = (1970, 1);
    loop {
        let length = match month {
            2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if days < length {
            return (year, month, days + 1);
        }
        days -= length;
        (year, month) = if month == 12 { (year + 1, 1) } else { (year, month + 1) };
    }
}
