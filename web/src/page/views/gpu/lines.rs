//! Which stages are plotted together, and what each is called.

use maskscope_gpu_bench::{Dtype, Masks, Report, Spread, Stage};

pub(super) struct Topic {
    pub(super) title: &'static str,
    pub(super) about: &'static str,
    /// Whether it was measured for each density of masks, and not only for the real mix.
    pub(super) by_density: bool,
    /// Each with its label and the CSS class of its line.
    stages: &'static [(Stage, &'static str, &'static str)],
}

const FLOOR: (Stage, &str, &str) = (Stage::Fill, "Floor: filling logits", "gpu-floor");

pub(super) static TOPICS: [Topic; 4] = [
    Topic {
        title: "Upload and apply",
        about: "What the device spends on masks in each step. With a table of masks on the device, only ids are sent.",
        by_density: false,
        stages: &[
            (Stage::PeerUploadApply, "Upload + XGrammar", "gpu-peer"),
            (Stage::UploadApply, "Upload + Maskscope", "gpu-usual"),
            (Stage::ColdTableApply, "Ids, empty table", "gpu-cold"),
            (Stage::TableApply, "Ids, warm table", "gpu-best"),
            FLOOR,
        ],
    },
    Topic {
        title: "Apply",
        about: "The kernel alone. A mask that allows most tokens writes few logits, so it can go below the floor.",
        by_density: true,
        stages: &[
            (Stage::PeerApply, "XGrammar's kernel", "gpu-peer"),
            (Stage::Apply, "Maskscope's kernel", "gpu-best"),
            FLOOR,
        ],
    },
    Topic {
        title: "Greedy",
        about: "Picking the best allowed token. The fused kernel reads only allowed logits, and writes none.",
        by_density: false,
        stages: &[
            (Stage::PeerApplySelect, "XGrammar + torch.argmax", "gpu-peer"),
            (Stage::ApplySelect, "Maskscope + argmax", "gpu-usual"),
            (Stage::FusedSelect, "Fused", "gpu-best"),
            FLOOR,
        ],
    },
    Topic {
        title: "Whole step",
        about: "On the host's clock, with Maskscope's matcher on one thread. A cold start has new matchers too.",
        by_density: false,
        stages: &[
            (Stage::ColdTableStep, "Ids, cold start", "gpu-cold"),
            (Stage::Step, "Compute, upload, apply", "gpu-usual"),
            (Stage::TableStep, "Ids, warm table", "gpu-best"),
            FLOOR,
        ],
    },
];

/// One stage's time at each batch size where it was measured.
pub(super) struct Line {
    pub(super) label: &'static str,
    pub(super) class: &'static str,
    pub(super) points: Vec<(usize, Spread)>,
}

impl Topic {
    /// The stages that the run has.
    pub(super) fn lines(&self, report: &Report, dtype: Dtype, masks: Masks) -> Vec<Line> {
        let batches = report.batches();
        let line = |&(stage, label, class)| {
            let point = |&batch| Some((batch, report.time(stage, dtype, masks, batch)?));
            Line { label, class, points: batches.iter().filter_map(point).collect() }
        };
        self.stages.iter().map(line).filter(|line| !line.points.is_empty()).collect()
    }
}

impl Line {
    /// The median at a batch size, read off the line between the measured sizes around it.
    pub(super) fn median_near(&self, batch: usize) -> Option<f64> {
        let (low, below) = self.points.iter().rfind(|(size, _)| *size <= batch)?;
        let (high, above) = self.points.iter().find(|(size, _)| *size >= batch)?;
        let share = (batch - low) as f64 / (high - low).max(1) as f64;
        Some(below.median_us + share * (above.median_us - below.median_us))
    }

    pub(super) fn at(&self, batch: usize) -> Option<Spread> {
        self.points.iter().find(|(size, _)| *size == batch).map(|(_, time)| *time)
    }
}

/// A time in microseconds, with a decimal where that matters.
pub(super) fn micros(time: f64) -> String {
    if time < 99.95 { format!("{time:.1}") } else { crate::ui::grouped(time.round() as u64) }
}
