//! vLLM's guess at whether a template wants a message's content as a list of parts: it does if it loops over one.
//!
//! The guess goes by names and ignores scope, so this does too.

use std::collections::HashSet;

use minijinja::machinery::ast::{CallArg, Expr, Macro, Stmt};
use minijinja::machinery::parse;

pub(super) fn is_looped_over(source: &str) -> bool {
    let Ok(root) = parse(source, "", super::syntax()) else { return false };
    let mut facts = Facts::default();
    facts.statement(&root, None);

    let mut lists = HashSet::from(["messages"]);
    while let Some((alias, _)) =
        facts.aliases.iter().find(|(alias, of)| lists.contains(&**of) && !lists.contains(&**alias))
    {
        lists.insert(alias);
    }
    let over_messages = facts.loops.iter().filter(|each| lists.contains(&*each.over));
    // vLLM gives up on a loop that unpacks its item.
    let Some(contents) =
        over_messages.map(|each| Some(format!("{}.content", each.item?))).collect::<Option<HashSet<_>>>()
    else {
        return false;
    };
    let is_given_content = |within: &Macro<'_>, parameter: &str| {
        let position = within.args.iter().position(|each| matches!(each, Expr::Var(each) if each.id == parameter));
        let is_for_it = |argument: &&Argument<'_>| {
            argument.keyword.map_or(Some(argument.position) == position, |name| name == parameter)
        };
        let mut arguments =
            facts.arguments.iter().filter(|argument| argument.function == within.name).filter(is_for_it);
        position.is_some() && arguments.any(|argument| contents.contains(&argument.value))
    };
    let first = facts.loops.iter().find(|each| match each.within {
        _ if contents.contains(&each.over) => true,
        Some(within) => each.is_bare && is_given_content(within, &each.over),
        None => each.is_bare && each.over == "content",
    });
    first.is_some_and(|each| each.item.is_some())
}

#[derive(Default)]
struct Facts<'a> {
    /// Each assigned name, with the path that it is assigned.
    aliases: Vec<(String, String)>,
    loops: Vec<Loop<'a>>,
    arguments: Vec<Argument<'a>>,
}

struct Loop<'a> {
    item: Option<&'a str>,
    over: String,
    /// Whether it loops over a plain variable.
    is_bare: bool,
    within: Option<&'a Macro<'a>>,
}

struct Argument<'a> {
    function: &'a str,
    position: usize,
    keyword: Option<&'a str>,
    value: String,
}

impl<'a> Facts<'a> {
    fn statement(&mut self, statement: &'a Stmt<'a>, mut within: Option<&'a Macro<'a>>) {
        let (expression, bodies): (Option<&Expr<'_>>, [&[Stmt<'_>]; 2]) = match statement {
            Stmt::Template(template) => (None, [&template.children, &[]]),
            Stmt::EmitExpr(emit) => (Some(&emit.expr), [&[], &[]]),
            Stmt::IfCond(branch) => (Some(&branch.expr), [&branch.true_body, &branch.false_body]),
            Stmt::WithBlock(block) => (None, [&block.body, &[]]),
            Stmt::SetBlock(block) => (None, [&block.body, &[]]),
            Stmt::FilterBlock(block) => (None, [&block.body, &[]]),
            Stmt::CallBlock(block) => (None, [&block.macro_decl.body, &[]]),
            Stmt::Macro(definition) => {
                within = Some(definition);
                (None, [&definition.body, &[]])
            }
            Stmt::ForLoop(each) => {
                let item = if let Expr::Var(item) = &each.target { Some(item.id) } else { None };
                // The source was adapted to pass every loop's list through a function.
                let Expr::Call(passed) = &each.iter else { return };
                let [CallArg::Pos(list)] = &passed.args[..] else { return };
                let is_bare = matches!(list, Expr::Var(_));
                self.loops.extend(path(list).map(|over| Loop { item, over, is_bare, within }));
                (Some(&each.iter), [&each.body, &each.else_body])
            }
            Stmt::Set(set) => {
                self.assignment(&set.target, &set.expr);
                (Some(&set.expr), [&[], &[]])
            }
            _ => return,
        };
        self.calls(expression);
        bodies.into_iter().flatten().for_each(|statement| self.statement(statement, within));
    }

    fn assignment(&mut self, target: &Expr<'_>, value: &Expr<'_>) {
        let Some(target) = path(target) else { return };
        if let Expr::Call(call) = value
            && matches!(&call.expr, Expr::Var(function) if function.id == "namespace")
        {
            for argument in &call.args {
                if let CallArg::Kwarg(name, value) = argument {
                    self.aliases.extend(path(value).map(|value| (format!("{target}.{name}"), value)));
                }
            }
        }
        self.aliases.extend(path(value).map(|value| (target, value)));
    }

    /// Records the arguments of every call in an expression.
    fn calls(&mut self, root: Option<&'a Expr<'a>>) {
        let value = |argument: &'a CallArg<'a>| match argument {
            CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value) => {
                value
            }
        };
        let mut pending = Vec::from_iter(root);
        while let Some(expression) = pending.pop() {
            match expression {
                Expr::Call(call) => {
                    pending.extend(call.args.iter().map(value).chain([&call.expr]));
                    let Expr::Var(function) = &call.expr else { continue };
                    self.arguments.extend(call.args.iter().enumerate().filter_map(|(position, argument)| {
                        let keyword = if let CallArg::Kwarg(name, _) = argument { Some(*name) } else { None };
                        Some(Argument { function: function.id, position, keyword, value: path(value(argument))? })
                    }));
                }
                Expr::Filter(filter) => pending.extend(filter.args.iter().map(value).chain(&filter.expr)),
                Expr::Test(test) => pending.push(&test.expr),
                Expr::UnaryOp(operation) => pending.push(&operation.expr),
                Expr::BinOp(operation) => pending.extend([&operation.left, &operation.right]),
                Expr::Compare(chain) => pending.extend(chain.ops.iter().map(|each| &each.expr).chain([&chain.expr])),
                Expr::IfExpr(choice) => {
                    pending.extend([&choice.test_expr, &choice.true_expr].into_iter().chain(&choice.false_expr))
                }
                Expr::GetAttr(access) => pending.push(&access.expr),
                Expr::GetItem(access) => pending.extend([&access.expr, &access.subscript_expr]),
                Expr::Slice(slice) => pending.push(&slice.expr),
                Expr::List(list) => pending.extend(&list.items),
                Expr::Tuple(tuple) => pending.extend(&tuple.items),
                Expr::Map(map) => pending.extend(&map.values),
                Expr::Var(_) | Expr::Const(_) => {}
            }
        }
    }
}

/// The dotted name that an expression reads, such as `message.content`, looking through filters and slices.
fn path(expression: &Expr<'_>) -> Option<String> {
    match expression {
        Expr::Var(variable) => Some(variable.id.to_owned()),
        Expr::GetAttr(access) => Some(format!("{}.{}", path(&access.expr)?, access.name)),
        Expr::GetItem(access) if access.subscript_expr.as_const()?.as_str() == Some("content") => {
            Some(format!("{}.content", path(&access.expr)?))
        }
        Expr::Filter(filter) => path(filter.expr.as_ref()?),
        Expr::Test(test) => path(&test.expr),
        Expr::Slice(slice) => path(&slice.expr),
        _ => None,
    }
}
