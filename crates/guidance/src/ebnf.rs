//! EBNF -> Lark. llguidance's Python package makes this step, so the Rust crate lacks it.
//!
//! The two notations have the same operators, so the text is respelled word by word. The one real decision is which
//! rules become lexemes, because a lexeme matches greedily: all but the root that reach no recursion.

use std::collections::{BTreeMap, BTreeSet};

enum Word<'a> {
    Name(&'a str),
    Defines,
    LineEnd,
    /// A literal, a class or an operator, already in Lark's spelling.
    Spelled(String),
}

type Rules<'a> = BTreeMap<&'a str, Vec<Word<'a>>>;

pub(crate) fn to_lark(text: &str) -> Result<String, String> {
    let rules = rules(words(text)?)?;
    if !rules.contains_key("root") {
        return Err("the grammar has no `root` rule".to_owned());
    }
    let lexemes = lexemes(&rules);
    let rename = |name: &str| match name {
        "root" => "start".to_owned(),
        _ if lexemes.contains(name) => name.replace('-', "_").to_uppercase(),
        _ => name.replace('-', "_").to_lowercase(),
    };
    let mut lark = String::new();
    for (name, body) in &rules {
        lark += &format!("{}:", rename(name));
        let mut is_empty = true;
        for word in body {
            let spelled = match word {
                Word::Name(name) if rules.contains_key(name) => rename(name),
                Word::Name(name) => return Err(format!("the rule `{name}` is not defined")),
                Word::Spelled(text) => text.clone(),
                Word::Defines | Word::LineEnd => return Err(format!("`::=` stands within the rule `{name}`")),
            };
            lark += if is_empty && matches!(spelled.as_str(), "|" | ")") { " \"\" " } else { " " };
            lark += &spelled;
            is_empty = matches!(spelled.as_str(), "|" | "(");
        }
        lark += if is_empty { " \"\"\n" } else { "\n" };
    }
    Ok(lark)
}

/// A rule ends with its line, unless the line ends in `::=` or `|` or a bracket is open.
fn rules(words: Vec<Word<'_>>) -> Result<Rules<'_>, String> {
    let (mut rules, mut words) = (Rules::new(), words.into_iter());
    while let Some(first) = words.find(|word| !matches!(word, Word::LineEnd)) {
        let (Word::Name(name), Some(Word::Defines)) = (first, words.next()) else {
            return Err("a rule must start with a name and `::=`".to_owned());
        };
        let (mut body, mut depth, mut continues) = (Vec::new(), 0_i64, true);
        for word in words.by_ref() {
            let is = |operator: &str| matches!(&word, Word::Spelled(text) if text == operator);
            match word {
                Word::LineEnd if depth > 0 || continues => continue,
                Word::LineEnd => break,
                _ => (depth, continues) = (depth + i64::from(is("(")) - i64::from(is(")")), is("|")),
            }
            body.push(word);
        }
        rules.insert(name, body);
    }
    Ok(rules)
}

/// Peels rules off from the leaves inward. What remains is recursive or uses a rule that is.
fn lexemes<'a>(rules: &Rules<'a>) -> BTreeSet<&'a str> {
    let mut users: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut unsettled: BTreeMap<&str, usize> = rules.keys().map(|name| (*name, usize::from(*name == "root"))).collect();
    for (name, body) in rules {
        for word in body {
            if let Word::Name(used) = word {
                users.entry(used).or_default().push(name);
                *unsettled.entry(name).or_default() += 1;
            }
        }
    }
    let mut ready: Vec<_> = unsettled.iter().filter(|(_, uses)| **uses == 0).map(|(name, _)| *name).collect();
    let mut lexemes = BTreeSet::new();
    while let Some(name) = ready.pop() {
        lexemes.insert(name);
        for user in users.remove(name).unwrap_or_default() {
            let uses = unsettled.entry(user).or_default();
            *uses -= 1;
            ready.extend((*uses == 0).then_some(user));
        }
    }
    lexemes
}

fn words(mut text: &str) -> Result<Vec<Word<'_>>, String> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let up_to = |stop: &dyn Fn(char) -> bool| text.find(stop).unwrap_or(text.len());
        let (word, length) = match first {
            ' ' | '\t' => (None, 1),
            '#' => (None, up_to(&|c| c == '\n' || c == '\r')),
            '\n' | '\r' => (Some(Word::LineEnd), 1),
            ':' if text.starts_with("::=") => (Some(Word::Defines), 3),
            '.' => (Some(Word::Spelled("/./".to_owned())), 1),
            '(' | ')' | '|' | '*' | '+' | '?' => (Some(Word::Spelled(first.into())), 1),
            '"' | '[' => quoted(text).map(|(spelled, length)| (Some(Word::Spelled(spelled)), length))?,
            '{' => {
                let counts: String = text[1..up_to(&|c| c == '}')].split_whitespace().collect();
                let (least, most) = counts.split_once(',').unwrap_or((&counts, &counts));
                least.parse::<u64>().map_err(|_| "a repetition must start with a count")?;
                (Some(Word::Spelled(format!("{{{least},{most}}}"))), up_to(&|c| c == '}') + 1)
            }
            _ if is_name(first) => (Some(Word::Name(&text[..up_to(&|c| !is_name(c))])), up_to(&|c| !is_name(c))),
            _ => return Err(format!("{first:?} cannot stand outside a literal or a class")),
        };
        words.extend(word);
        text = text.get(length..).ok_or("a repetition is not closed")?;
    }
    Ok(words)
}

/// The literal or class that `text` starts with, and its length.
fn quoted(text: &str) -> Result<(String, usize), String> {
    let is_class = text.starts_with('[');
    let mut spelled = String::from(if is_class { "/[" } else { "\"" });
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            ']' if is_class => return Ok((spelled + "]/", at + 1)),
            '"' if !is_class => return Ok((spelled + "\"", at + 1)),
            '/' | '[' if is_class => spelled.extend(['\\', character]),
            '\\' => match characters.next().map(|(_, letter)| letter) {
                Some(letter @ ('"' | '\\' | '[' | ']' | 'n' | 'r' | 't' | 'x')) => spelled.extend(['\\', letter]),
                // The server drops leading zeros here, which makes llguidance refuse `\u00e9`.
                Some(letter @ ('u' | 'U')) => {
                    let digits = characters.by_ref().take(if letter == 'u' { 4 } else { 8 }).map(|(_, digit)| digit);
                    spelled.extend(['\\', letter].into_iter().chain(digits.skip_while(|digit| *digit == '0')));
                }
                other => return Err(format!("`\\{}` is not an escape that llguidance reads", other.unwrap_or(' '))),
            },
            _ => spelled.push(character),
        }
    }
    Err("a literal or a class is not closed".to_owned())
}
