//! JSON Schema, in every style that XGrammar writes it.
//!
//! A subschema is first read into a [`Node`], which is what XGrammar understands of it, and then written in the
//! [`Syntax`] of its position. Both steps record the fates of the keywords that they drop or narrow.

mod array;
mod constant;
mod digits;
mod extra_key;
mod formats;
mod keywords;
mod markup;
mod members;
mod node;
mod number;
mod object;
mod pattern;
mod pieces;
mod read;
mod reference;
mod string;
mod style;
mod twins;

use serde_json::{Map, Value};

use self::keywords::Keyword;
use self::node::{Array, Kind, Node, Object};
use self::pieces::Piece;
pub(crate) use self::pieces::Pieces;
pub(crate) use self::style::Style;
use self::style::Syntax;
use crate::Whitespace;
use crate::builder::{Builder, EMPTY};
use crate::error::Failure;
use crate::expr::ExprId;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Options<'a> {
    pub(crate) style: Style,
    pub(crate) whitespace: Whitespace,
    pub(crate) any_order: bool,
    /// What no free string or key may hold.
    pub(crate) excludes: Vec<&'a str>,
    /// Whether other text may follow the value.
    pub(crate) embedded: bool,
}

struct Compiler<'a, 'b> {
    builder: &'b mut Builder,
    options: &'b Options<'b>,
    pieces: &'b mut Pieces,
    root: &'a Value,
    root_place: Place,
    targets: reference::Targets<'a>,
    twins: twins::Twins<'a>,
    /// The bare types that a `$ref` has closed. See [`Compiler::close_later_bares`].
    closed: Vec<(Role, Syntax)>,
    /// Whether the root is being written again, as the target of `#`, with an assertion that nothing follows it.
    in_nested_root: bool,
    /// Whether a value with no schema is being written.
    in_any: bool,
}

/// How much is written for a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Value,
    /// The attribute that names the value's type, the value, and the closing marker. Each branch has its own.
    Typed,
}

pub(crate) fn compile(
    builder: &mut Builder,
    options: &Options,
    pieces: &mut Pieces,
    root: &Value,
    root_place: Place,
) -> Result<ExprId, Failure> {
    let mut compiler = Compiler {
        builder,
        options,
        pieces,
        root,
        root_place,
        targets: Default::default(),
        twins: Default::default(),
        closed: Vec::new(),
        in_nested_root: false,
        in_any: false,
    };
    let node = compiler.read(root, root_place)?;
    let value = compiler.write_root(&node, options.style.outermost(options.embedded))?;
    compiler.define_waiting()?;
    Ok(builder.label(value, root_place.with(Role::Schema)))
}

impl<'a> Compiler<'a, '_> {
    fn write_root(&mut self, node: &Node<'a>, syntax: Syntax) -> Result<ExprId, Failure> {
        let is_empty = |members: &Map<_, _>| members.keys().all(|key: &String| keywords::ANNOTATIONS.contains(&&**key));
        let may_be_raw = self.root.as_object().is_some_and(is_empty) && self.options.style != Style::DeepSeek41;
        match node.kind {
            _ if syntax != Syntax::Arguments => self.write(node, syntax, Form::Value),
            Kind::BareObject if self.builder.meet(Quirk::ClosedBareArguments, node.place) => {
                self.write_closed(node, syntax, Form::Value)
            }
            _ if may_be_raw && self.builder.meet(Quirk::RawAnyArguments, node.place) => {
                self.write(node, Syntax::Parameter, Form::Value)
            }
            _ => self.write(node, syntax, Form::Value),
        }
    }

    fn write(&mut self, node: &Node<'a>, syntax: Syntax, form: Form) -> Result<ExprId, Failure> {
        let place = node.place;
        self.builder.enter(place)?;
        let expr = match (&node.kind, form) {
            (Kind::Ref(uri), _) => self.reference(uri, place, syntax, form),
            (Kind::Only(only), _) => self.write_closed(only, syntax, form),
            (Kind::Union(keyword, branches), _) => self.union(*keyword, branches, place, syntax, form),
            (_, Form::Typed) => self.typed(node, syntax),
            (Kind::Any, _) => self.shared(Piece::Any(syntax), place, Role::Any),
            (Kind::Null, _) => Ok(self.builder.literal("null", place.with(Role::Null))),
            (Kind::Boolean, _) => self.shared(Piece::Boolean, place, Role::Boolean),
            (Kind::Integer(integers), _) => self.integers(integers, place),
            (Kind::Number(numbers), _) => self.numbers(numbers, place),
            (Kind::String(text), _) => self.string(text, place, syntax),
            (Kind::Array(array), _) => self.array(array, place, syntax),
            (Kind::Object(object), _) => self.object(object, place, syntax),
            (Kind::BareArray | Kind::BareObject, _) => self.bare(node, syntax),
            (Kind::Const(_) | Kind::Enum(_), _) => self.constants(node, syntax, |_| true),
        };
        self.builder.leave();
        expr
    }

    fn union(
        &mut self,
        keyword: Keyword,
        branches: &[Node<'a>],
        place: Place,
        syntax: Syntax,
        form: Form,
    ) -> Result<ExprId, Failure> {
        let mut written = Vec::with_capacity(branches.len());
        for branch in branches {
            let value = self.write(branch, syntax, form)?;
            // XGrammar copies a branch that is only literals into the rule around it.
            let is_copied = branch.constants().is_some() || matches!(branch.kind, Kind::Null | Kind::Boolean);
            written.push(if is_copied { value } else { self.apart_from_root(value, place) });
        }
        if written.is_empty() {
            written.push(if form == Form::Typed { self.piece(Piece::AnyTyped(syntax))? } else { EMPTY });
        }
        let place = self.builder.places.key(place, keyword.name());
        Ok(self.builder.choice(written, place.with(Role::Union)))
    }

    /// Gives a piece of the subschema at `place` a helper rule, if that is the root and an assertion binds it.
    fn apart_from_root(&mut self, piece: ExprId, place: Place) -> ExprId {
        if self.in_nested_root && place == self.root_place { self.builder.helper_rule(piece) } else { piece }
    }

    /// `{"type": "object"}` allows any members only because XGrammar finds it in a cache that starts with a rule for
    /// it. Wherever that cache is not asked, or has no such rule, the object is closed like any other.
    fn bare(&mut self, node: &Node<'a>, syntax: Syntax) -> Result<ExprId, Failure> {
        let (role, piece) = match (&node.kind, syntax) {
            (Kind::BareArray, Syntax::Json | Syntax::EmbeddedJson | Syntax::Gemma) => {
                (Role::Array, Piece::AnyArray(syntax.inner()))
            }
            (Kind::BareArray, _) | (_, Syntax::Minimax) => return self.write_closed(node, syntax, Form::Value),
            (_, Syntax::Parameter) if self.builder.meet(Quirk::NestedParameters, node.place) => {
                return self.shared(Piece::AnyObject(Syntax::Arguments), node.place, Role::Object);
            }
            _ => (Role::Object, Piece::AnyObject(syntax.of_objects())),
        };
        if self.closed.contains(&(role, syntax.of_objects())) {
            return self.write_closed(node, syntax, Form::Value);
        }
        self.shared(piece, node.place, role)
    }

    /// Writes the target of a `$ref` or the one branch of an `allOf`, for which XGrammar does not ask its cache.
    fn write_closed(&mut self, node: &Node<'a>, syntax: Syntax, form: Form) -> Result<ExprId, Failure> {
        let kind = match node.kind {
            Kind::BareArray => Kind::Array(Box::<Array>::default()),
            Kind::BareObject => Kind::Object(Box::<Object>::default()),
            _ => return self.write(node, syntax, form),
        };
        self.rule_on_closed(&kind, node.place);
        self.write(&Node { place: node.place, kind }, syntax, form)
    }

    /// A `$ref` also stores its closed target in that cache, and so closes every bare object or array after it.
    fn close_later_bares(&mut self, target: &Node, syntax: Syntax) {
        let role = match target.kind {
            Kind::BareArray => Role::Array,
            Kind::BareObject => Role::Object,
            _ => return,
        };
        if syntax != Syntax::Parameter && !self.closed.contains(&(role, syntax.of_objects())) {
            self.closed.push((role, syntax.of_objects()));
        }
    }

    fn rule_on_closed(&mut self, kind: &Kind, place: Place) {
        let is_array = matches!(kind, Kind::Array(_));
        self.depart_at(place, if is_array { crate::Departure::ClosedArray } else { crate::Departure::ClosedObject });
    }
}
