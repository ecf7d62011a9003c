//! Jinja as Transformers sets it up, on minijinja.

mod content;
mod date;
mod filters;
mod methods;
pub(crate) mod python;
mod source;

use std::cell::Cell;
use std::io;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value};

use crate::{Failure, FailureKind, MAX_PROMPT_BYTES, MAX_TEMPLATE_BYTES};

/// What one rendering may spend. A unit of fuel buys one instruction or 64 bytes, so it bounds memory too.
const FUEL: u64 = 4_000_000;

/// What all renderings of one template may spend together.
const TOTAL_FUEL: u64 = 4 * FUEL;

/// How deep macros and loops may nest, in minijinja's frames.
const MAX_DEPTH: usize = 200;

const NAME: &str = "chat";

pub(crate) struct Jinja {
    environment: Environment<'static>,
    source: String,
    spent: Cell<u64>,
}

impl Jinja {
    pub(crate) fn compile(source: &str, now: i64) -> Result<Self, Failure> {
        if source.len() > MAX_TEMPLATE_BYTES {
            let message = format!("The template is over the limit of {} MB.", MAX_TEMPLATE_BYTES >> 20);
            return Err(Failure::new(FailureKind::TooLarge, message));
        }
        let source = source::adapt(source);
        let mut environment = Environment::new();
        environment.set_syntax(syntax());
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_fuel(Some(FUEL));
        environment.set_recursion_limit(MAX_DEPTH);
        environment.set_formatter(|out, _, value| Ok(out.write_str(&python::str(value)?)?));
        environment.set_unknown_method_callback(methods::call);
        environment.add_function("raise_exception", |message: Value| -> Result<Value, Error> {
            Err(Error::new(RAISED, python::str(&message)?))
        });
        environment.add_function("strftime_now", move |format: &str| date::strftime(format, now));
        environment.add_function(source::ITERABLE, |value: Value| match value.is_none() {
            true => Err(Error::new(ErrorKind::InvalidOperation, "it loops over `None`")),
            false => Ok(value),
        });
        filters::add(&mut environment);
        environment.add_template_owned(NAME, source.clone()).map_err(|error| failure(&error))?;
        Ok(Self { environment, source, spent: Cell::new(0) })
    }

    pub(crate) fn render(&self, variables: &serde_json::Map<String, serde_json::Value>) -> Result<String, Failure> {
        if self.is_spent() {
            return Err(failure(&ErrorKind::OutOfFuel.into()));
        }
        let mut size = 0;
        let context =
            Value::from_pairs(variables.iter().map(|(name, value)| (name, python::from_json(value, &mut size))));
        let mut text = Bounded(Vec::new());
        let template = self.environment.get_template(NAME).map_err(|error| failure(&error))?;
        let outcome = template.render_captured_to(context, &mut text);
        // An error does not tell what it cost.
        let cost = match &outcome {
            Ok(captured) => captured.state().fuel_levels().map_or(0, |(consumed, _)| consumed),
            Err(error) if error.kind() == ErrorKind::OutOfFuel => FUEL,
            Err(_) => FUEL / 16,
        };
        self.spent.set(self.spent.get() + cost + size);
        outcome.map_err(|error| failure(&error))?;
        Ok(String::from_utf8_lossy(&text.0).into_owned())
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.spent.get() >= TOTAL_FUEL
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.source.contains(name)
    }

    /// Whether vLLM takes this for a template that wants a message's content as a list of parts.
    pub(crate) fn loops_over_content(&self) -> bool {
        content::is_looped_over(&self.source)
    }
}

/// The kind of error that `raise_exception` gives. Nothing else can: a chat template includes no other.
const RAISED: ErrorKind = ErrorKind::BadInclude;

/// The kind of error for what Python does and this crate does not.
const UNSUPPORTED: ErrorKind = ErrorKind::UnknownFunction;

fn syntax() -> SyntaxConfig {
    SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().expect("the delimiters are the default ones")
}

fn failure(error: &Error) -> Failure {
    let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    let detail = format!("{:.400}", detail.trim_end());
    let line = error.line().map(|line| format!(" at line {line}")).unwrap_or_default();
    match error.kind() {
        RAISED => Failure::new(FailureKind::Raised, format!("The chat template raises an error: \"{detail}\"")),
        ErrorKind::OutOfFuel | ErrorKind::WriteFailure => {
            Failure::new(FailureKind::TooLarge, "The template does more work, or prints more, than the limits allow.")
        }
        _ if detail.contains("recursion limit") => {
            Failure::new(FailureKind::TooLarge, "The template nests too deeply.")
        }
        ErrorKind::UndefinedError
        | ErrorKind::InvalidOperation
        | ErrorKind::CannotUnpack
        | ErrorKind::UnknownMethod => {
            Failure::new(FailureKind::Raised, format!("The chat template fails{line}: {detail}."))
        }
        _ => Failure::new(FailureKind::NotModelled, format!("Maskscope cannot run the chat template{line}: {detail}.")),
    }
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_PROMPT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
