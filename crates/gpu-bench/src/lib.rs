//! The result file of `maskscope-gpu-bench`, which the command writes and the page reads.
//!
//! ```
//! use maskscope_gpu_bench::Report;
//!
//! let report = Report::parse(include_str!("../tests/bench/result-v1.json"))?;
//! println!("{} steps on {}", report.workload.steps, report.device);
//! # Ok::<(), maskscope_gpu_bench::ReportError>(())
//! ```

use serde::{Deserialize, Serialize};

/// The format's version. Fields may be added without changing it.
pub const VERSION: u32 = 1;

/// The largest result file that is read. A full run writes about 150 KB.
pub const MAX_REPORT_BYTES: usize = 8 << 20;

/// One run of the benchmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    /// The card's name, or `CPU`.
    pub device: String,
    pub workload: WorkloadSummary,
    /// The XGrammar and Triton releases that the peer stages ran, if they did.
    pub peer: Option<String>,
    /// How many results were compared with the plain CPU reference. A difference ends the run, so all were equal.
    pub checks: usize,
    /// How many masks the device's table holds.
    pub table_slots: usize,
    pub table: Vec<TableUse>,
    pub timings: Vec<Timing>,
}

/// Where the masks came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkloadSummary {
    pub tokenizer: String,
    pub vocab_size: usize,
    pub cases: usize,
    /// The decoding steps, each with one mask.
    pub steps: usize,
    pub distinct_masks: usize,
    /// How many steps have each density.
    pub densities: Vec<(Masks, usize)>,
}

/// How often a batch found its masks on the device, going twice through the workload from an empty table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableUse {
    pub batch: usize,
    /// The masks that the very first step uploads.
    pub cold_uploads: usize,
    pub first_pass_hit_rate: f64,
    pub second_pass_hit_rate: f64,
}

/// The time that one stage takes for one batch, in microseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub stage: Stage,
    pub dtype: Dtype,
    pub masks: Masks,
    pub batch: usize,
    #[serde(flatten)]
    pub time: Spread,
}

/// The median and the 10th and 90th percentiles of a measurement's samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub median_us: f64,
    pub p10_us: f64,
    pub p90_us: f64,
}

/// What was timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// Overwriting every logit: the floor for a mask that allows few tokens.
    Fill,
    /// Copying one mask for each row to the device.
    Upload,
    /// Setting the masked logits to minus infinity.
    Apply,
    UploadApply,
    /// Sending only ids of masks that the device's table holds, then applying.
    TableApply,
    /// The same, with an empty table.
    ColdTableApply,
    /// Applying, then picking the greatest logit in a second pass.
    ApplySelect,
    /// Picking the greatest allowed logit in one pass that writes no logits.
    FusedSelect,
    /// PyTorch's own fill in the peer's process, which shows whether the two processes time alike.
    PeerFill,
    PeerApply,
    PeerUploadApply,
    PeerApplySelect,
    /// Computing every row's mask on one CPU thread.
    Compute,
    /// Compute, upload and apply, by the host's clock.
    Step,
    /// Looking up mask ids, sending them and applying, by the host's clock.
    TableStep,
    /// The same, with new matchers and an empty table.
    ColdTableStep,
    /// A stage that a later release added.
    #[serde(other)]
    Unknown,
}

/// The type of the logits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    Bf16,
    F16,
    F32,
}

/// Which masks the rows had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Masks {
    /// Every step of the workload.
    Mix,
    Few,
    Some,
    Many,
    Most,
    /// Coin flips: no grammar gives these, and they are the hardest to apply.
    Random,
}

/// Why a text is no result file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReportError {
    #[error("this file is over the limit of {} MiB for a benchmark result", MAX_REPORT_BYTES >> 20)]
    TooLarge,
    #[error("this is not a result of maskscope-gpu-bench: {0}")]
    Invalid(#[from] serde_json::Error),
    #[error("this result has format version {0}, and this Maskscope reads version {VERSION}: update it")]
    Version(u32),
    #[error("this result has no timings, or one with a batch or a time that is not above zero")]
    BadTimings,
}

impl Report {
    /// Reads a result file.
    pub fn parse(text: &str) -> Result<Self, ReportError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        if text.len() > MAX_REPORT_BYTES {
            return Err(ReportError::TooLarge);
        }
        let text = text.trim_start_matches('\u{feff}');
        let Versioned { version } = serde_json::from_str(text)?;
        if version != VERSION {
            return Err(ReportError::Version(version));
        }
        let report: Self = serde_json::from_str(text)?;
        let is_sound = |Timing { batch, time, .. }: &Timing| {
            *batch > 0 && [time.median_us, time.p10_us, time.p90_us].iter().all(|&us| us > 0.0)
        };
        if report.timings.is_empty() || !report.timings.iter().all(is_sound) {
            return Err(ReportError::BadTimings);
        }
        Ok(report)
    }

    /// One measurement, if the run made it. The floor does not depend on the masks.
    pub fn time(&self, stage: Stage, dtype: Dtype, masks: Masks, batch: usize) -> Option<Spread> {
        let key = (stage, dtype, if stage == Stage::Fill { Masks::Mix } else { masks }, batch);
        let found = self.timings.iter().find(|timing| (timing.stage, timing.dtype, timing.masks, timing.batch) == key);
        found.map(|timing| timing.time)
    }

    /// The batch sizes that were measured, ascending.
    pub fn batches(&self) -> Vec<usize> {
        let batches: std::collections::BTreeSet<_> = self.timings.iter().map(|timing| timing.batch).collect();
        batches.into_iter().collect()
    }

    /// The logit types that were measured.
    pub fn dtypes(&self) -> Vec<Dtype> {
        Dtype::ALL.into_iter().filter(|&dtype| self.timings.iter().any(|timing| timing.dtype == dtype)).collect()
    }

    /// The kinds of masks that were measured.
    pub fn masks(&self) -> Vec<Masks> {
        Masks::ALL.into_iter().filter(|&masks| self.timings.iter().any(|timing| timing.masks == masks)).collect()
    }
}

impl Dtype {
    pub const ALL: [Self; 3] = [Self::Bf16, Self::F16, Self::F32];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bf16 => "bf16",
            Self::F16 => "f16",
            Self::F32 => "f32",
        }
    }
}

impl Masks {
    pub const ALL: [Self; 6] = [Self::Mix, Self::Few, Self::Some, Self::Many, Self::Most, Self::Random];

    /// The density of a mask that allows this share of the tokens.
    pub fn of_share(allowed: f64) -> Self {
        match allowed {
            ..=0.001 => Self::Few,
            ..=0.1 => Self::Some,
            ..=0.9 => Self::Many,
            _ => Self::Most,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Mix => "the real mix",
            Self::Few => "up to 0.1% allowed",
            Self::Some => "0.1% to 10% allowed",
            Self::Many => "10% to 90% allowed",
            Self::Most => "over 90% allowed",
            Self::Random => "a random half allowed",
        }
    }
}
