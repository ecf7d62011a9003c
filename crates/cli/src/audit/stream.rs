//! Reads logs a block of lines at a time, and shares the blocks out over every core.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use flate2::bufread::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressStyle};
use maskscope_analysis::Tokenizer;
use maskscope_audit::{Audit, Line, MAX_LINE_BYTES, Tally};

use crate::input;

const BLOCK_BYTES: usize = 256 << 10;
const UTF16_MARK: [u8; 2] = [0xff, 0xfe];
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// As much as the main thread has, which the limits on nesting are set for.
const STACK_BYTES: usize = 8 << 20;

/// Consecutive lines of one file.
struct Block {
    file: Arc<str>,
    first: u64,
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
    /// Why the file cannot be read past these lines.
    fault: Option<io::Error>,
}

pub(super) fn tally(audit: &Audit, logs: &[String], tokenizer: &Tokenizer) -> Result<Vec<Tally>> {
    let mut length = 0;
    for log in logs.iter().filter(|log| *log != "-") {
        length += fs::metadata(log).with_context(|| format!("cannot read {log}"))?.len();
    }
    let template = if length == 0 { "{spinner} {bytes}" } else { "{bar:32} {bytes} of {total_bytes}, {eta} left" };
    let bar = ProgressBar::new(length).with_style(ProgressStyle::with_template(template)?);
    let threads = thread::available_parallelism()?.get();
    let (sender, receiver) = mpsc::sync_channel(2 * threads);
    // The workers own the receiver, so that reading stops if they all fail.
    let receiver = Arc::new(Mutex::new(receiver));
    let tallies = thread::scope(|scope| {
        let spawn = |blocks: Arc<_>| {
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(audit, tokenizer, &blocks))
        };
        let workers = std::iter::repeat_n(receiver, threads).map(spawn).collect::<io::Result<Vec<_>>>()?;
        logs.iter().try_for_each(|log| read(log, &bar, &sender).with_context(|| format!("cannot read {log}")))?;
        drop(sender);
        workers.into_iter().map(|worker| worker.join().map_err(|_| anyhow!("a thread of the audit failed"))).collect()
    });
    bar.finish_and_clear();
    tallies
}

fn work(audit: &Audit, tokenizer: &Tokenizer, blocks: &Mutex<Receiver<Block>>) -> Tally {
    let mut auditor = audit.auditor(|request, target| input::session_with(request, &target.to_value(), tokenizer));
    while let Some(Block { file, first, bytes, lines, fault }) = blocks.lock().ok().and_then(|it| it.recv().ok()) {
        let next = Line::new(file.clone(), first + lines.len() as u64);
        for (number, span) in (first..).zip(lines) {
            auditor.read(Line::new(file.clone(), number), &bytes[span]);
        }
        if let Some(fault) = fault {
            auditor.skip(next, &format!("the file cannot be read from here on ({fault})"));
        }
    }
    auditor.finish()
}

fn read(log: &str, bar: &ProgressBar, blocks: &SyncSender<Block>) -> Result<()> {
    let source: Box<dyn Read> = if log == "-" { Box::new(io::stdin()) } else { Box::new(File::open(log)?) };
    let mut source = BufReader::with_capacity(BLOCK_BYTES, bar.wrap_read(source));
    let mut source: Box<dyn BufRead> = match source.fill_buf()?.starts_with(&GZIP_MAGIC) {
        true => Box::new(BufReader::with_capacity(BLOCK_BYTES, MultiGzDecoder::new(source))),
        false => Box::new(source),
    };
    let is_utf16 = source.fill_buf().is_ok_and(|head| head.starts_with(&UTF16_MARK));
    ensure!(!is_utf16, "it is not UTF-8 text; save it as UTF-8");
    let (file, mut first) = (Arc::<str>::from(if log == "-" { "<stdin>" } else { log }), 1);
    loop {
        let mut block = Block { file: file.clone(), first, bytes: Vec::new(), lines: Vec::new(), fault: None };
        let has_more = fill(&mut block, &mut source).unwrap_or_else(|fault| {
            block.fault = Some(fault);
            false
        });
        first += block.lines.len() as u64;
        if blocks.send(block).is_err() || !has_more {
            return Ok(());
        }
    }
}

/// Returns whether more lines may follow.
fn fill(block: &mut Block, source: &mut impl BufRead) -> io::Result<bool> {
    while block.bytes.len() < BLOCK_BYTES {
        let start = block.bytes.len();
        let length = source.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut block.bytes)?;
        if length == 0 {
            return Ok(false);
        }
        if length > MAX_LINE_BYTES && !block.bytes.ends_with(b"\n") {
            source.skip_until(b'\n')?;
        }
        block.lines.push(start..block.bytes.len());
    }
    Ok(true)
}
