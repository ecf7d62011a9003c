//! Joins a batch's input and output lines by `custom_id`, whichever comes first.

use std::collections::{HashMap, HashSet};

use maskscope_case::Observation;

use crate::Line;
use crate::log::{Reason, Request};

type Replies = Result<Vec<Observation>, Reason>;

/// The lines that still wait for their other half.
#[derive(Default)]
pub(crate) struct Halves {
    requests: HashMap<Box<str>, (Line, Request)>,
    replies: HashMap<Box<str>, (Line, Replies)>,
    /// A whole input file waits, so its requests share their text.
    distinct: HashSet<Request>,
    /// The ids of several waiting lines, of which no one can say which belongs to which.
    ambiguous: HashSet<Box<str>>,
}

/// What became of a line.
pub(crate) enum Joined {
    /// With the reply's line.
    Both(Line, Request, Replies),
    Waiting,
    /// It shares its id with other lines. These are given up.
    Ambiguous(Vec<Line>),
}

impl Halves {
    pub(crate) fn request(&mut self, id: &str, line: Line, request: Request) -> Joined {
        if self.requests.contains_key(id) || self.ambiguous.contains(id) {
            return self.give_up(id, line);
        }
        if let Some((line, replies)) = self.replies.remove(id) {
            return Joined::Both(line, request, replies);
        }
        let request = self.distinct.get(&request).cloned().unwrap_or(request);
        self.distinct.insert(request.clone());
        self.requests.insert(id.into(), (line, request));
        Joined::Waiting
    }

    pub(crate) fn reply(&mut self, id: &str, line: Line, replies: Replies) -> Joined {
        if self.replies.contains_key(id) || self.ambiguous.contains(id) {
            return self.give_up(id, line);
        }
        if let Some((_, request)) = self.requests.remove(id) {
            return Joined::Both(line, request, replies);
        }
        self.replies.insert(id.into(), (line, replies));
        Joined::Waiting
    }

    fn give_up(&mut self, id: &str, line: Line) -> Joined {
        self.ambiguous.insert(id.into());
        let waiting = self.requests.remove(id).map(|it| it.0).or(self.replies.remove(id).map(|it| it.0));
        Joined::Ambiguous(waiting.into_iter().chain([line]).collect())
    }

    /// Each line that found no other half, with the reason.
    pub(crate) fn alone(&self) -> impl Iterator<Item = (&Line, &'static str)> {
        let requests = self
            .requests
            .values()
            .map(|(line, _)| (line, "it is a batch's request with no reply; give the output file too"));
        requests.chain(
            self.replies
                .values()
                .map(|(line, _)| (line, "it is a batch's reply with no request; give the input file too")),
        )
    }
}
