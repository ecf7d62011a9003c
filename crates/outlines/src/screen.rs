//! What Rust's regex syntax takes, but vLLM refuses. It reads the pattern with Python's `re` first, so a pattern must be
//! in both dialects.

use regex_syntax::ast::{
    AssertionKind, Ast, ClassSetItem, GroupKind, Literal, LiteralKind, Repetition, RepetitionKind, Span, Visitor, visit,
};

type Refusal = (&'static str, Span);

const UNICODE_CLASS: &str = "Python has no Unicode classes";

pub(crate) fn check(ast: &Ast) -> Result<(), Refusal> {
    visit(ast, Screen)
}

struct Screen;

impl Visitor for Screen {
    type Output = ();
    type Err = Refusal;

    fn finish(self) -> Result<(), Refusal> {
        Ok(())
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Refusal> {
        let reason = match ast {
            Ast::Literal(literal) => literal_fault(literal),
            Ast::ClassUnicode(_) => Some(UNICODE_CLASS),
            Ast::Flags(flags) if flags.span.start.offset > 0 => Some("Python takes flags only at the very start"),
            Ast::Assertion(assertion) => match assertion.kind {
                AssertionKind::StartLine | AssertionKind::EndLine | AssertionKind::StartText => None,
                AssertionKind::EndText => Some("Python has no such anchor"),
                _ => Some("word boundaries are not supported"),
            },
            Ast::Group(group) if matches!(group.kind, GroupKind::CaptureName { starts_with_p: false, .. }) => {
                Some("Python names a group only with `(?P<name>`")
            }
            Ast::Repetition(repetition) => repetition_fault(repetition),
            _ => None,
        };
        reason.map_or(Ok(()), |reason| Err((reason, *ast.span())))
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Refusal> {
        let reason = match item {
            ClassSetItem::Literal(literal) => literal_fault(literal),
            ClassSetItem::Range(range) => literal_fault(&range.start).or(literal_fault(&range.end)),
            ClassSetItem::Unicode(_) => Some(UNICODE_CLASS),
            _ => None,
        };
        reason.map_or(Ok(()), |reason| Err((reason, *item.span())))
    }
}

fn literal_fault(literal: &Literal) -> Option<&'static str> {
    matches!(literal.kind, LiteralKind::HexBrace(_)).then_some("Python takes no braces in an escape")
}

/// Python reads a `+` after a greedy repetition as possessive, and takes no other repetition of one.
fn repetition_fault(repetition: &Repetition) -> Option<&'static str> {
    match &*repetition.ast {
        Ast::Repetition(inner)
            if inner.greedy && repetition.greedy && repetition.op.kind == RepetitionKind::OneOrMore =>
        {
            None
        }
        Ast::Repetition(_) | Ast::Assertion(_) => Some("Python cannot repeat a repetition or an anchor"),
        _ => None,
    }
}
