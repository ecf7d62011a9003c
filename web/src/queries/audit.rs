//! An audit of the user's logs.
//!
//! A log may be far larger than memory, so it is read as a stream, between other queries. [`Start`] sets that going,
//! and the page follows it with [`Poll`].

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

use flate2::write::MultiGzDecoder;
use futures::StreamExt;
use maskscope_analysis::{Session, Target, Tokenizer};
use maskscope_audit::{Audit, Auditor, Line, MAX_LINE_BYTES, Report};
use maskscope_live::HttpRequest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::live::fetch;
use super::{Failure, Query};
use crate::worker::Workspace;

const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];
/// How many bytes of a file are judged before other queries get their turn.
const SLICE_BYTES: usize = 64 << 10;

thread_local! {
    static CURRENT: RefCell<Option<Rc<RefCell<Progress>>>> = const { RefCell::new(None) };
}

/// Starts an audit, in place of any that is running.
#[derive(Serialize, Deserialize)]
pub struct Start {
    /// Each log's name and object URL.
    pub files: Vec<(String, String)>,
    pub server: Value,
    /// The settings to compare with.
    pub before: Option<Value>,
}

#[derive(Serialize, Deserialize)]
pub struct Poll;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// Of the files as they are stored.
    pub bytes: u64,
    pub result: Option<Result<Report, Failure>>,
}

impl Query for Start {
    type Reply = ();
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<(), Failure> {
        let mut audit = Audit::new(target(self.server)?);
        if let Some(before) = self.before {
            audit = audit.since(target(before)?);
        }
        let (progress, guidance) = (Rc::<RefCell<Progress>>::default(), workspace.guidance());
        CURRENT.set(Some(Rc::clone(&progress)));
        wasm_bindgen_futures::spawn_local(async move {
            let mut auditor =
                audit.auditor(|request, target| Session::for_target(request, target, &Tokenizer::bytes(), guidance));
            for (name, url) in self.files {
                if let Err(Failure(reason)) = read(&name, url, &mut auditor, &progress).await {
                    progress.borrow_mut().result = Some(Err(Failure(format!("`{name}` could not be read: {reason}"))));
                    return;
                }
            }
            progress.borrow_mut().result = Some(Ok(audit.report([auditor.finish()], &[])));
        });
        Ok(())
    }
}

impl Query for Poll {
    type Reply = Progress;
    const IS_FULL: bool = true;

    fn answer(self, _: &mut Workspace) -> Result<Progress, Failure> {
        let progress = CURRENT.with_borrow(|current| Some(current.as_ref()?.borrow().clone()));
        progress.ok_or_else(|| Failure::new("the engine was restarted, which ended the audit"))
    }
}

/// Each line has its own route, and is judged on bytes.
fn target(mut server: Value) -> Result<Target, Failure> {
    if let Some(server) = server.as_object_mut() {
        server.retain(|key, _| !["route", "vocab_size", "stop_token_ids"].contains(&key.as_str()));
    }
    Ok(Target::read(&server)?)
}

async fn read(
    name: &str,
    url: String,
    auditor: &mut Auditor<'_>,
    progress: &Rc<RefCell<Progress>>,
) -> Result<(), Failure> {
    // A browser gives no other reason for refusing a file that the user chose.
    let changed = |_| Failure::new("it has changed or moved since it was opened; open it again");
    let mut body = fetch::send(HttpRequest { url, authorization: None, body: None }).await.map_err(changed)?.body;
    let mut gzip = MultiGzDecoder::new(Lines { auditor, next: Line::new(name, 1), pending: Vec::new() });
    let mut is_gzip = None;
    while let Some(chunk) = body.next().await.transpose().map_err(changed)? {
        for slice in chunk.chunks(SLICE_BYTES) {
            match *is_gzip.get_or_insert(slice.starts_with(&GZIP_MARK)) {
                true => gzip.write_all(slice)?,
                false => gzip.get_mut().write_all(slice)?,
            }
            progress.borrow_mut().bytes += slice.len() as u64;
            gloo_timers::future::sleep(Duration::ZERO).await;
            if Rc::strong_count(progress) == 1 {
                return Err(Failure::new("another audit took its place"));
            }
        }
    }
    if is_gzip == Some(true) {
        gzip.try_finish()?;
    }
    gzip.get_mut().end_line();
    Ok(())
}

/// Hands the auditor each line that is written to it.
struct Lines<'a, 'b> {
    auditor: &'a mut Auditor<'b>,
    next: Line,
    pending: Vec<u8>,
}

impl Lines<'_, '_> {
    fn end_line(&mut self) {
        if !self.pending.trim_ascii().is_empty() {
            self.auditor.read(self.next.clone(), &self.pending);
        }
        self.pending.clear();
        self.next.number += 1;
    }
}

impl Write for Lines<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.pending.len() <= MAX_LINE_BYTES {
                self.pending.extend_from_slice(part);
            }
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
