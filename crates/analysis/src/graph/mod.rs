//! The automaton as a picture: phases first, and more detail wherever a node is opened.
//!
//! A typical tag has hundreds of byte-level states, so the picture is made from the grammar's structure instead.
//! [`phases`] and [`values`] give the [`shape`] of a piece, [`figure`] expands the open nodes, [`rails`] lays them out,
//! and [`position`] finds an output's way through them.

mod export;
mod figure;
mod phases;
mod position;
mod rails;
mod shape;
mod states;
mod values;

use maskscope_vocab::TokenId;

use self::figure::Outline;
use self::position::Walk;
pub(crate) use self::rails::text_width;
use crate::cursor::{Point, check_limits};
use crate::{Error, Graph, GraphPosition, GraphQuery, Session};

/// A graph, with what ties its nodes to the grammar.
pub(crate) struct Drawing {
    query: GraphQuery,
    outline: Outline,
    graph: Graph,
}

impl Session {
    /// The automaton, laid out.
    pub fn graph(&mut self, query: &GraphQuery) -> Result<Graph, Error> {
        self.with_drawing(query, |_, drawing| Ok(drawing.graph.clone()))
    }

    /// Where an output stands in [`Session::graph`] after `prefix`, and how it got there.
    pub fn graph_position(&mut self, query: &GraphQuery, prefix: &[TokenId]) -> Result<GraphPosition, Error> {
        self.with_drawing(query, |session, drawing| {
            session.cursor.seek(prefix)?;
            let stack = session.surroundings().0;
            let point = session.cursor.point();
            let mut walk = session.walk(drawing);
            let current = match (point, &session.source, session.cursor.state()) {
                (Point::At(_), Some(source), Some((automaton, state))) => walk.current(source, automaton, state),
                _ => drawing.outline.reasoning.into_iter().collect(),
            };
            let (visited, taken) = walk.into_path();
            Ok(GraphPosition { current, visited, taken, stack })
        })
    }

    /// Follows the cursor's tokens through a drawing.
    fn walk<'a>(&mut self, drawing: &'a Drawing) -> Walk<'a> {
        let mut walk = Walk::new(&drawing.outline, &drawing.graph);
        drawing.outline.reasoning.inspect(|&node| walk.enter(node));
        for step in 0..self.cursor.tokens().len() {
            let bytes = self.prepared.vocabulary.bytes(self.cursor.tokens()[step]);
            if let (Point::At(state), Some(source), Some(matcher)) =
                (self.cursor.point_at(step), &self.source, self.cursor.matcher())
            {
                walk.read(source, matcher.automaton(), state, bytes);
            }
        }
        walk
    }

    fn with_drawing<T>(
        &mut self,
        query: &GraphQuery,
        answer: impl FnOnce(&mut Self, &Drawing) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let drawing = match self.drawing.take().filter(|drawing| drawing.query == *query) {
            Some(drawing) => drawing,
            None => self.draw(query)?,
        };
        let result = answer(self, &drawing);
        self.drawing = Some(drawing);
        result
    }

    fn draw(&mut self, query: &GraphQuery) -> Result<Drawing, Error> {
        let (Some(source), Some(matcher)) = (&self.source, self.cursor.matcher()) else {
            return Err(Error::NoGrammar(self.overview().summary.clone()));
        };
        let outline = Outline::new(source, matcher.automaton(), query);
        check_limits(matcher)?;
        let graph = rails::lay_out(&outline, query.width.unwrap_or(rails::USUAL_WIDTH) as f32);
        Ok(Drawing { query: query.clone(), outline, graph })
    }
}
