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
}

/// What became of a line.
pub(crate) enum Joined {
    /// With the reply's line.
    Both(Line, Request, Replies),
    Waiting,
    /// It took the place of this line, which has the same id.
    Displaced(Line),
}

impl Halves {
    pub(crate) fn request(&mut self, id: &str, line: Line, request: Request) -> Joined {
        if let Some((line, replies)) = self.replies.remove(id) {
            return Joined::Both(line, request, replies);
        }
        let request = self.distinct.get(&request).cloned().unwrap_or(request);
        self.distinct.insert(request.clone());
        self.requests.insert(id.into(), (line, request)).map_or(Joined::Waiting, |(line, _)| Joined::Displaced(line))
    }

    pub(crate) fn reply(&mut self, id: &str, line: Line, replies: Replies) -> Joined {
        if let Some((_, request)) = self.requests.remove(id) {
            return Joined::Both(line, request, replies);
        }
        self.replies.insert(id.into(), (line, replies)).map_or(Joined::Waiting, |(line, _)| Joined::Displaced(line))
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
