//! The CUDA kernels' source, how to compile it, and the shapes to launch it in. The GPU benchmark and the Python
//! package each bring their own driver. It serves those two, and may change.

pub const SOURCE: &str = include_str!("kernels.cu");

// Block shapes, chosen by a sweep on an H100. A chunk is 16 bytes, and the counts are for each thread.
pub const THREADS: usize = 256;
pub const FILL_CHUNKS: usize = 2;
pub const SELECT_CHUNKS: usize = 8;
const SMALL_THREADS: usize = 128;
const SMALL_CHUNKS: usize = 2;
const LARGE_CHUNKS: usize = 4;
const SCOUT_WORDS: usize = 8;

/// Up to this many bytes of logits, a launch is bound by latency rather than by bandwidth.
const SMALL_BYTES: usize = 6 << 20;

/// The rows whose masks are read in one burst. Many more, and they leave L2 before their turn.
const GROUP_ROWS: usize = 256;

/// NVRTC's options for logits of `bf16`, `f16` or `f32`, less the architecture.
pub fn options(dtype: &str) -> Option<Vec<String>> {
    let (bytes, minus_infinity, packed) = match dtype {
        "bf16" => (2, 0xFF80, "bf16x2"),
        "f16" => (2, 0xFC00, "f16x2"),
        "f32" => (4, 0xFF80_0000, "f32"),
        _ => return None,
    };
    let sizes = [
        ("LOGIT_BYTES", bytes),
        ("MINUS_INF", minus_infinity),
        ("THREADS", THREADS),
        ("SMALL_THREADS", SMALL_THREADS),
        ("FILL_CHUNKS", FILL_CHUNKS),
        ("SMALL_CHUNKS", SMALL_CHUNKS),
        ("LARGE_CHUNKS", LARGE_CHUNKS),
        ("SELECT_CHUNKS", SELECT_CHUNKS),
        ("SCOUT_WORDS", SCOUT_WORDS),
    ];
    let sizes = sizes.iter().map(|(name, value)| format!("-D{name}={value}u"));
    Some(sizes.chain([format!("-DPACKED_TYPE=\"{packed}\"")]).collect())
}

/// How to apply masks to one batch.
pub struct Apply {
    pub grid: [usize; 3],
    pub threads: usize,
    /// The arguments that `apply_large` takes after the batch. `None` calls for `apply_small`.
    pub scouts: Option<[u32; 2]>,
}

impl Apply {
    pub fn new(rows: usize, vocab_size: usize, logit_bytes: usize) -> Self {
        let chunks = (vocab_size * logit_bytes).div_ceil(16);
        if rows * chunks * 16 <= SMALL_BYTES {
            let grid = [chunks.div_ceil(SMALL_THREADS * SMALL_CHUNKS), rows, 1];
            return Self { grid, threads: SMALL_THREADS, scouts: None };
        }
        let (tiles, groups) = (chunks.div_ceil(THREADS * LARGE_CHUNKS), rows.div_ceil(GROUP_ROWS));
        let group_rows = rows.div_ceil(groups);
        let scouts_per_row = vocab_size.div_ceil(32 * THREADS * SCOUT_WORDS);
        let scout_rows = (group_rows * scouts_per_row).div_ceil(tiles);
        let scouts = Some([scout_rows as u32, scouts_per_row as u32]);
        Self { grid: [tiles, scout_rows + group_rows, groups], threads: THREADS, scouts }
    }
}
