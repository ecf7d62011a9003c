//! The automaton as a picture: phases first, and more detail wherever a node is opened.
//!
//! A typical tag has hundreds of byte-level states, so the picture is made from the grammar's structure instead.
//! `phases` and `values` give the `shape` of a piece, `figure` expands the open nodes, `rails` lays them out,
//! and `position` finds an output's way through them.
//!
//! ```
//! use maskscope_graph::{GraphQuery, Painter};
//! use maskscope_session::{Session, Tokenizer};
//!
//! let request = serde_json::json!({"structured_outputs": {"regex": "[0-9]+"}});
//! let mut session = Session::new(&request, &Default::default(), &Tokenizer::bytes(), None)?;
//! let graph = Painter::default().graph(&mut session, &GraphQuery::default())?;
//! assert!(graph.to_svg().starts_with("<svg"));
//! # Ok::<(), maskscope_session::Error>(())
//! ```

mod export;
mod figure;
mod phases;
mod position;
mod rails;
mod shape;
mod states;
mod values;
mod view;

use maskscope_session::cursor::Point;
use maskscope_session::{Error, Session};
use maskscope_vocab::TokenId;

use self::figure::Outline;
use self::position::Walk;
pub use self::view::{Edge, Graph, GraphPosition, GraphQuery, Node, NodeKind, Rect};

/// Draws one session's grammar, and keeps the drawing that was last asked for.
#[derive(Default)]
pub struct Painter {
    last: Option<Drawing>,
}

/// A graph, with what ties its nodes to the grammar.
struct Drawing {
    query: GraphQuery,
    outline: Outline,
    graph: Graph,
}

impl Painter {
    /// The automaton, laid out.
    pub fn graph(&mut self, session: &mut Session, query: &GraphQuery) -> Result<Graph, Error> {
        Ok(self.drawing(session, query)?.graph.clone())
    }

    /// Where an output stands in [`Painter::graph`] after `prefix`, and how it got there.
    pub fn position(
        &mut self,
        session: &mut Session,
        query: &GraphQuery,
        prefix: &[TokenId],
    ) -> Result<GraphPosition, Error> {
        let drawing = self.drawing(session, query)?;
        session.cursor.seek(prefix)?;
        let stack = session.stack();
        let mut walk = follow_cursor(session, drawing);
        let current = match (&session.source, session.cursor.state()) {
            (Some(source), Some((automaton, state))) => walk.current(source, automaton, state),
            _ => drawing.outline.reasoning.into_iter().collect(),
        };
        let (visited, taken) = walk.into_path();
        Ok(GraphPosition { current, visited, taken, stack })
    }

    fn drawing(&mut self, session: &mut Session, query: &GraphQuery) -> Result<&Drawing, Error> {
        let known = self.last.take().filter(|drawing| drawing.query == *query);
        Ok(self.last.insert(known.map_or_else(|| draw(session, query), Ok)?))
    }
}

fn draw(session: &mut Session, query: &GraphQuery) -> Result<Drawing, Error> {
    let (Some(source), Some(matcher)) = (&session.source, session.cursor.matcher()) else {
        return Err(Error::NoGrammar(session.overview().summary.clone()));
    };
    let outline = Outline::new(source, matcher.automaton(), query);
    matcher.automaton().check_limits()?;
    let graph = rails::lay_out(&outline, query.width.unwrap_or(rails::USUAL_WIDTH) as f32);
    Ok(Drawing { query: query.clone(), outline, graph })
}

fn follow_cursor<'a>(session: &mut Session, drawing: &'a Drawing) -> Walk<'a> {
    let mut walk = Walk::new(&drawing.outline, &drawing.graph);
    drawing.outline.reasoning.inspect(|&node| walk.enter(node));
    for step in 0..session.cursor.tokens().len() {
        let bytes = session.prepared.vocabulary.bytes(session.cursor.tokens()[step]);
        if let (Point::At(state), Some(source), Some(matcher)) =
            (session.cursor.point_at(step), &session.source, session.cursor.matcher())
        {
            walk.read(source, matcher.automaton(), state, bytes);
        }
    }
    walk
}
