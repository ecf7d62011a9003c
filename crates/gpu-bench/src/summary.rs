//! The part of a report that is printed, as Markdown tables.

use std::fmt::{self, Display, Formatter};

use maskscope_gpu_bench::{Dtype, Masks, Report, Stage};

/// The batch that the table of densities is for, if it was measured; else the largest.
const USUAL_BATCH: usize = 256;

const DEVICE_COLUMNS: &[(&str, Stage)] = &[
    ("fill floor", Stage::Fill),
    ("apply", Stage::Apply),
    ("XGrammar apply", Stage::PeerApply),
    ("upload", Stage::Upload),
    ("upload + apply", Stage::UploadApply),
    ("upload + XGrammar", Stage::PeerUploadApply),
    ("ids + apply", Stage::TableApply),
    ("cold table", Stage::ColdTableApply),
];

const SELECT_COLUMNS: &[(&str, Stage)] = &[
    ("fused", Stage::FusedSelect),
    ("apply + argmax", Stage::ApplySelect),
    ("XGrammar + argmax", Stage::PeerApplySelect),
];

const HOST_COLUMNS: &[(&str, Stage)] = &[
    ("compute", Stage::Compute),
    ("usual step", Stage::Step),
    ("table step", Stage::TableStep),
    ("cold start", Stage::ColdTableStep),
];

pub(crate) struct Summary<'a>(pub(crate) &'a Report);

impl Display for Summary<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Report { device, workload, peer, checks, .. } = self.0;
        let Some(&dtype) = self.0.dtypes().first() else { return Ok(()) };
        writeln!(out, "{device}, {} logits; medians in microseconds.", dtype.name())?;
        writeln!(
            out,
            "{} steps of {} cases have {} distinct masks over {} tokens ({}).",
            workload.steps,
            workload.cases,
            workload.distinct_masks,
            workload.vocab_size,
            workload.tokenizer.escape_debug(),
        )?;
        writeln!(out, "All {checks} checks equal the reference bit for bit.")?;
        if let Some(peer) = peer {
            writeln!(out, "The peer is {peer}.")?;
        }
        self.by_batch(out, "The real mix, on the device's clock", dtype, DEVICE_COLUMNS)?;
        self.by_density(out, dtype)?;
        self.by_batch(out, "Greedy selection", dtype, SELECT_COLUMNS)?;
        self.by_batch(out, "The whole step, on the host's clock", dtype, HOST_COLUMNS)?;
        self.table_use(out)?;
        self.closest_to_peer(out)
    }
}

impl Summary<'_> {
    fn median(&self, stage: Stage, dtype: Dtype, masks: Masks, batch: usize) -> Option<f64> {
        self.0.time(stage, dtype, masks, batch).map(|time| time.median_us)
    }

    fn by_batch(&self, out: &mut Formatter<'_>, title: &str, dtype: Dtype, columns: &[(&str, Stage)]) -> fmt::Result {
        let row = |batch: usize| {
            let times = columns.iter().map(|&(_, stage)| cell(self.median(stage, dtype, Masks::Mix, batch), 1));
            [batch.to_string()].into_iter().chain(times).collect()
        };
        let header: Vec<_> = ["batch"].into_iter().chain(columns.iter().map(|(name, _)| *name)).collect();
        table(out, title, &header, self.0.batches().into_iter().map(row).collect())
    }

    fn by_density(&self, out: &mut Formatter<'_>, dtype: Dtype) -> fmt::Result {
        let batches = self.0.batches();
        let batch = if batches.contains(&USUAL_BATCH) { USUAL_BATCH } else { batches[batches.len() - 1] };
        let row = |masks: Masks| {
            let [floor, ours, peer] =
                [Stage::Fill, Stage::Apply, Stage::PeerApply].map(|stage| self.median(stage, dtype, masks, batch));
            let ratio = |above: Option<f64>, below: Option<f64>| cell(above.zip(below).map(|(a, b)| a / b), 2);
            let steps = self.0.workload.densities.iter().find(|(density, _)| *density == masks);
            let steps = steps.map(|(_, steps)| steps.to_string()).unwrap_or_default();
            vec![masks.label().to_owned(), steps, cell(ours, 1), ratio(ours, floor), cell(peer, 1), ratio(peer, ours)]
        };
        let header = ["masks", "steps", "apply", "times the floor", "XGrammar apply", "speed-up"];
        table(out, &format!("Batch {batch}, by density"), &header, self.0.masks().into_iter().map(row).collect())
    }

    fn table_use(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let percent = |rate: f64| format!("{:.1}%", rate * 100.0);
        let rows = self.0.table.iter().map(|table| {
            let (first, second) = (percent(table.first_pass_hit_rate), percent(table.second_pass_hit_rate));
            vec![table.batch.to_string(), table.cold_uploads.to_string(), first, second]
        });
        let header = ["batch", "masks sent in the first step", "hits, first pass", "hits, second pass"];
        table(out, &format!("A table of {} masks", self.0.table_slots), &header, rows.collect())
    }

    fn closest_to_peer(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let ours = self.0.timings.iter().filter(|timing| timing.stage == Stage::Apply);
        let ratios = ours.filter_map(|ours| {
            Some((ours.time.median_us / self.median(Stage::PeerApply, ours.dtype, ours.masks, ours.batch)?, ours))
        });
        let Some((ratio, worst)) = ratios.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(()) };
        let (dtype, masks) = (worst.dtype.name(), worst.masks.label());
        writeln!(
            out,
            "\nAt worst, apply takes {ratio:.3} times XGrammar's time ({dtype}, batch {}, {masks}).",
            worst.batch
        )
    }
}

fn cell(value: Option<f64>, digits: usize) -> String {
    value.map(|value| format!("{value:.digits$}")).unwrap_or_default()
}

/// Writes the columns that have any value.
fn table(out: &mut Formatter<'_>, title: &str, header: &[&str], rows: Vec<Vec<String>>) -> fmt::Result {
    let widest = |column: usize| rows.iter().map(|row| row[column].len()).max().filter(|&width| width > 0);
    let columns =
        header.iter().enumerate().filter_map(|(column, name)| Some((column, widest(column)?.max(name.len()))));
    let columns: Vec<_> = columns.collect();
    writeln!(out, "\n{title}:\n")?;
    let mut line = |text: &dyn Fn(usize, usize) -> String| {
        columns.iter().try_for_each(|&(column, width)| write!(out, "| {:>width$} ", text(column, width)))?;
        writeln!(out, "|")
    };
    line(&|column, _| header[column].to_owned())?;
    line(&|_, width| format!("{:->width$}", ":"))?;
    rows.iter().try_for_each(|row| line(&|column, _| row[column].clone()))
}
