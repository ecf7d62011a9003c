//! Command lines that start a server, through any `docker run` or `bash -c`, and the way back to one.

use std::rc::Rc;

use serde_json::Value;

use super::launch::{Arg, Launch};
use super::program::{self, Program, file_name};
use super::settings;
use crate::Span;
use crate::shell::{self, Command, Quoting};

/// `bash -c` within `docker run` within `ssh` is as deep as real ones go.
const MAX_SHELLS: usize = 4;

/// The options of `docker run` that take no value.
const DOCKER_SWITCHES: &str = "--rm --detach --interactive --tty --privileged --init --read-only --publish-all \
    --no-healthcheck --oom-kill-disable --replace --quiet";

/// Words that may stand before a command's own name.
const PREFIXES: &str = "$ % sudo time exec nohup env uv uvx run python python3 -m &";

/// Each server that the commands start.
pub(crate) fn launches(commands: &[Command]) -> Vec<Launch> {
    let mut around = Launch::default();
    let mut found: Vec<_> = lines(commands, None).iter().flat_map(|words| scan(words, &mut around, 0)).collect();
    let entry_point = std::mem::take(&mut around.entry_point);
    if !entry_point.is_empty() {
        found.extend(started(&entry_point, around, true, 0));
    } else if found.is_empty() {
        found.extend(settings::of_variables_alone(around));
    }
    found
}

/// Each server that a container starts, given its command and arguments.
pub(super) fn in_container(words: &[Arg], mut container: Launch) -> Vec<Launch> {
    let words = expanded(words, &mut container);
    started(&words, container, true, 0)
}

/// The words of each command. A line that starts with a flag has only lost its backslash.
fn lines(commands: &[Command], within: Option<&Span>) -> Vec<Vec<Arg>> {
    let mut lines: Vec<Vec<Arg>> = Vec::new();
    for command in commands {
        let arg =
            |word: &shell::Word| Arg { text: word.text.trim().to_owned(), span: within.unwrap_or(&word.span).clone() };
        let words = command.words.iter().map(arg);
        match lines.last_mut() {
            Some(last) if command.words[0].text.starts_with("--") => last.extend(words),
            _ => lines.push(words.collect()),
        }
    }
    lines
}

/// The commands in one word, such as the script of `bash -c`.
pub(super) fn script(word: &Arg) -> Vec<Vec<Arg>> {
    lines(&shell::split(&word.text, &(0..word.text.len())), Some(&word.span))
}

/// Reads one command. `around` holds what earlier and enclosing commands have set.
fn scan(words: &[Arg], around: &mut Launch, depth: usize) -> Vec<Launch> {
    if assign_array(words, around).is_some() {
        return Vec::new();
    }
    let words = expanded(words, around);
    if let [instruction, rest @ ..] = &words[..]
        && let Some(found) = dockerfile_line(&instruction.text, rest, around)
    {
        return found;
    }
    let mut launch = around.clone();
    let image = image(&words).inspect(|&index| launch.set_image(&words[index].text));
    started(&words[image.map_or(0, |index| index + 1)..], launch, image.is_some(), depth)
}

/// Notes the words of Bash's `NAME=(…)` or `NAME+=(…)`, if that is what the command is.
fn assign_array(words: &[Arg], around: &mut Launch) -> Option<()> {
    let (name, first) = words.first()?.text.split_once("=(")?;
    let key = format!("{}[@]", name.trim_end_matches('+'));
    let earlier = around.variables.get(&key).filter(|_| name.ends_with('+')).map(ToString::to_string);
    let items = std::iter::once(first).chain(words[1..].iter().map(|word| word.text.as_str()));
    let items = items.map(|item| around.expand(item.trim_end_matches(')'))).filter(|item| !item.is_empty());
    let joined = earlier.into_iter().chain(items.map(|item| quoted(&item))).collect::<Vec<_>>().join(" ");
    Rc::make_mut(&mut around.variables).insert(key, joined.into());
    Some(())
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { word.to_owned() } else { Quoting::Bare.escape(word) }
}

/// `None` for any other line than those of a Dockerfile that bear on the server.
fn dockerfile_line(instruction: &str, words: &[Arg], around: &mut Launch) -> Option<Vec<Launch>> {
    match instruction {
        "FROM" => around.set_image(&words.iter().find(|word| !word.text.starts_with("--"))?.text),
        "ENTRYPOINT" | "CMD" => {
            // The lexer has taken the quotes off the items of a JSON array.
            let items =
                words.iter().map(|word| Arg { text: word.text.trim_matches(['[', ']', ',']).into(), ..word.clone() });
            Rc::make_mut(&mut around.entry_point).extend(items.filter(|item| !item.text.is_empty()));
        }
        _ => return None,
    }
    Some(Vec::new())
}

fn started(words: &[Arg], mut launch: Launch, is_container: bool, depth: usize) -> Vec<Launch> {
    let start = (0..words.len()).rev().find_map(|index| {
        let before = index.checked_sub(1).map_or("", |before| &words[before].text);
        Some((Program::started_by(before, &words[index].text)?, index + 1))
    });
    if let Some((program, first)) = start {
        launch.program = Some(program);
        launch.add_arguments(&words[first..]);
        return vec![launch];
    }
    if let Some(word) = shell_script(words).filter(|_| depth < MAX_SHELLS) {
        let found: Vec<_> = script(word).iter().flat_map(|line| scan(line, &mut launch, depth + 1)).collect();
        if !found.is_empty() {
            return found;
        }
    }
    let name = words.iter().find(|word| !word.text.contains('=') && !is_listed(PREFIXES, file_name(&word.text)));
    let has_settings = words.iter().any(|word| settings::is_telling(&word.text));
    if let Some(other) = name.and_then(|name| Program::other(&name.text)) {
        launch.program = Some(other);
    } else if is_container && (launch.program.is_some() || has_settings) && !words.first().is_some_and(is_program) {
        // The image's own entry point takes them. `--entrypoint vllm` leaves `serve` among them.
        launch.add_arguments(&words[usize::from(words.first().is_some_and(|word| word.text == "serve"))..]);
    } else if has_settings {
        launch.add_arguments(&words[words.iter().take_while(|word| !word.text.starts_with("--")).count()..]);
    } else if is_container && launch.program.is_some() {
        launch.is_partial = true;
        launch.notes.push("The container runs a script that is not here, so its flags are unknown.".to_owned());
    } else {
        return Vec::new();
    }
    vec![launch]
}

/// The word after `-c` or `-lc`.
fn shell_script(words: &[Arg]) -> Option<&Arg> {
    let is_option = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    let pair = words.windows(2).find(|pair| is_option(&pair[0].text) && !pair[1].text.starts_with('{'))?;
    Some(&pair[1]).filter(|script| script.text.contains(' '))
}

fn is_program(word: &Arg) -> bool {
    let name = file_name(&word.text);
    is_listed(PREFIXES, name)
        || is_listed("sh bash zsh sleep -c -lc", name)
        || name.ends_with(".sh")
        || name.ends_with(".py")
}

/// The words with variables filled in. Assignments and pinned releases are noted in `around`.
fn expanded(words: &[Arg], around: &mut Launch) -> Vec<Arg> {
    let mut result = Vec::new();
    for word in words {
        let arg = Arg { text: around.expand(&word.text), span: word.span.clone() };
        let text = &arg.text;
        around.assign(
            ["--env=", "-e", "Environment="].iter().find_map(|option| text.strip_prefix(option)).unwrap_or(text),
        );
        let pinned = text.split_once("==").or(text.split_once('@'));
        if let Some((_, version)) =
            pinned.filter(|(name, _)| ["vllm", "sglang"].contains(&name.split('[').next().unwrap_or(name)))
        {
            around.release = program::release(version);
        }
        if word.text.starts_with('$') && (text.starts_with('-') || word.text.ends_with("[@]}")) {
            result.extend(script(&arg).concat());
        } else {
            result.push(arg);
        }
    }
    result
}

/// Which word names the container's image.
fn image(words: &[Arg]) -> Option<usize> {
    let is_engine = |word: &Arg| ["docker", "podman", "nerdctl"].contains(&file_name(&word.text));
    let run = words.iter().position(is_engine).and_then(|engine| {
        Some(engine + words[engine..].iter().position(|word| word.text == "run" || word.text == "create")?)
    });
    let after_options = run.map(|run| {
        let mut index = run + 1;
        while let Some(option) = words.get(index).map(|word| word.text.as_str()).filter(|word| word.starts_with('-')) {
            let is_short_switch = option[1..].chars().all(|letter| "ditPq".contains(letter));
            let has_value = option.contains('=') || (!option.starts_with("--") && option.len() > 2);
            index += if is_short_switch || has_value || is_listed(DOCKER_SWITCHES, option) { 1 } else { 2 };
        }
        index
    });
    let official = || words.iter().position(|word| word.text.contains("vllm/vllm-") && !word.text.contains('='));
    let is_known = |index: &usize| Program::of_image(&words[*index].text).is_some();
    let named = after_options.filter(|index| *index < words.len());
    named.filter(is_known).or_else(official).or(named)
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

impl Launch {
    pub(super) fn set_image(&mut self, image: &str) {
        let image = self.expand(image);
        self.program = Program::of_image(&image);
        self.release = self.program.and(program::image_release(&image)).or(self.release.take());
        self.image = Some(image);
    }
}

/// The line that starts a server with these settings.
pub(crate) fn serve_line(model: &str, server: &Value) -> String {
    let (variable, words) = settings::words(model, server);
    variable.into_iter().chain(words.iter().map(|word| quoted(word))).collect::<Vec<_>>().join(" ")
}
