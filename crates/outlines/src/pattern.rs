//! The one regex that Outlines makes of a constraint.

use maskscope_analysis::GuidanceSource;
use outlines_core::json_schema::regex_from_value;
use regex_syntax::ast::parse::Parser;
use regex_syntax::hir::Hir;
use regex_syntax::hir::translate::Translator;

use crate::{Failure, screen, size};

/// Outlines' messages can quote a whole subschema.
const LONGEST_MESSAGE: usize = 300;

pub(crate) fn of(source: GuidanceSource<'_>) -> Result<Hir, Failure> {
    let pattern = text(source)?;
    size::check_pattern(&pattern)?;
    let refused = |kind: &dyn ToString, span: &regex_syntax::ast::Span| {
        let part = pattern.get(span.start.offset..span.end.offset).unwrap_or_default();
        Failure::Refused(brief(&format!("its pattern cannot be built at `{part:.40}`: {}", kind.to_string())))
    };
    let ast = Parser::new().parse(&pattern).map_err(|error| refused(error.kind(), error.span()))?;
    screen::check(&ast).map_err(|(reason, span)| refused(&reason, &span))?;
    let hir = Translator::new().translate(&pattern, &ast).map_err(|error| refused(error.kind(), error.span()))?;
    if !hir.properties().look_set_prefix_any().is_empty() {
        return Err(Failure::Refused("its pattern cannot start with an anchor, such as `^`".into()));
    }
    Ok(hir)
}

/// `disable_any_whitespace` does not reach Outlines.
fn text(source: GuidanceSource<'_>) -> Result<String, Failure> {
    match source {
        GuidanceSource::JsonSchema { schema, .. } => {
            size::check_schema(schema)?;
            regex_from_value(schema, None, None).map_err(|error| Failure::Refused(brief(&error.to_string())))
        }
        GuidanceSource::Regex(pattern) => Ok(pattern.to_owned()),
        GuidanceSource::Choice(choices) => {
            Ok(Vec::from_iter(choices.iter().map(|choice| regex_syntax::escape(choice))).join("|"))
        }
        GuidanceSource::Grammar(_) | GuidanceSource::StructuralTag(_) => {
            Err(Failure::Refused("it takes only a JSON Schema, a regex or a choice".into()))
        }
    }
}

fn brief(message: &str) -> String {
    message.lines().next().unwrap_or_default().trim_end().chars().take(LONGEST_MESSAGE).collect()
}
