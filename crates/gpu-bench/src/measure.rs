//! Times each stage for one batch size and logit type, and checks what each computes.

use std::time::Instant;

use anyhow::Result;
use maskscope_gpu_bench::{Masks, Spread, Stage, TableUse, Timing};
use rustc_hash::FxHashMap;

use crate::check::{Checker, Oddities, Row};
use crate::device::{Device, Op};
use crate::plan::Plan;
use crate::table::{MaskId, MaskStore, Placement, Table};
use crate::workload::{Matchers, Position, Workload, row_steps};

/// New matchers take far longer to build than the step that is timed on them.
const COLD_SAMPLES: usize = 5;

/// Gives the timings, and the number of results that were checked.
pub(crate) fn all_stages(
    device: &mut dyn Device,
    workload: &Workload,
    plan: Plan,
    samples: usize,
) -> Result<(Vec<Timing>, usize)> {
    let checker = Checker::new(plan.dtype, plan.buffer_words(), Oddities::Rare, &mut fastrand::Rng::with_seed(1));
    device.allocate(plan.buffers * plan.buffer_words(), plan.all_words())?;
    for buffer in 0..plan.buffers {
        device.write_logits(buffer * plan.buffer_words(), &checker.logits)?;
    }
    let mut bench = Bench { device, workload, plan, samples, checker, timings: Vec::new() };
    bench.mixed_stages()?;
    bench.table_stages()?;
    for masks in Masks::ALL {
        if bench.stage_masks(masks)? {
            bench.measure(Stage::Apply, masks, |launch| vec![Op::Apply(plan.batch(launch))])?;
        }
    }
    bench.measure(Stage::Fill, Masks::Mix, |launch| vec![plan.fill(launch)])?;
    bench.usual_steps()?;
    bench.table_steps()?;
    Ok((bench.timings, bench.checker.passed))
}

/// Goes through the workload twice with a table that starts empty.
pub(crate) fn table_use(tape: &[MaskId], rows: usize, slots: usize) -> TableUse {
    let (mut table, launches) = (Table::new(slots), tape.len().div_ceil(rows));
    let mut pass = || -> Vec<usize> {
        let masks = |launch| row_steps(tape.len(), rows, launch, launches).map(|step| tape[step]).collect::<Vec<_>>();
        (0..launches).map(|launch| table.place(&masks(launch)).uploads.len()).collect()
    };
    let (first, second) = (pass(), pass());
    let hit_rate = |uploads: &[usize]| rounded(1.0 - uploads.iter().sum::<usize>() as f64 / (launches * rows) as f64);
    TableUse {
        batch: rows,
        cold_uploads: first[0],
        first_pass_hit_rate: hit_rate(&first),
        second_pass_hit_rate: hit_rate(&second),
    }
}

/// Summarizes samples that each took `launches` steps.
pub(crate) fn spread(mut samples: Vec<f64>, launches: usize) -> Spread {
    samples.sort_by(f64::total_cmp);
    let at = |share: f64| {
        rounded(samples[((samples.len() - 1) as f64 * share).round() as usize] / launches as f64).max(0.001)
    };
    Spread { median_us: at(0.5), p10_us: at(0.1), p90_us: at(0.9) }
}

fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

struct Bench<'a> {
    device: &'a mut dyn Device,
    workload: &'a Workload,
    plan: Plan,
    samples: usize,
    checker: Checker,
    timings: Vec<Timing>,
}

impl Bench<'_> {
    /// Puts every launch's masks of one kind on the device, unless the workload has none.
    fn stage_masks(&mut self, masks: Masks) -> Result<bool> {
        let (plan, pool) = (self.plan, self.workload.pool(masks));
        if pool.is_empty() {
            return Ok(false);
        }
        let ids = (0..plan.launches).flat_map(|launch| plan.draw(&pool, launch));
        for (words, id) in self.device.host_words()?.chunks_mut(plan.mask_words()).zip(ids) {
            words.copy_from_slice(self.workload.store.get(id));
        }
        self.device.run(&[Op::Upload(0..plan.masks(plan.launches).start)])?;
        Ok(true)
    }

    fn mixed_stages(&mut self) -> Result<()> {
        let plan = self.plan;
        self.stage_masks(Masks::Mix)?;
        self.device.host_words()?[plan.open_mask()].fill(u32::MAX);
        self.device.run(&[Op::Upload(plan.open_mask())])?;
        let (upload, apply) = (|launch| Op::Upload(plan.masks(launch)), |launch| Op::Apply(plan.batch(launch)));
        self.measure(Stage::FusedSelect, Masks::Mix, |launch| vec![Op::Select(plan.batch(launch))])?;
        self.measure(Stage::ApplySelect, Masks::Mix, |launch| vec![apply(launch), plan.select_unmasked(launch)])?;
        self.time(Stage::Upload, Masks::Mix, (0..plan.launches).map(upload).collect())?;
        self.measure(Stage::UploadApply, Masks::Mix, |launch| vec![upload(launch), apply(launch)])
    }

    fn table_stages(&mut self) -> Result<()> {
        let plan = self.plan;
        let cold = self.table_launches(&mut |masks| Table::new(masks.len()).place(masks), true)?;
        self.time(Stage::ColdTableApply, Masks::Mix, cold.concat())?;

        let mut table = Table::new(plan.table_slots);
        let warm_up = self.table_launches(&mut |masks| table.place(masks), false)?;
        self.device.run(&warm_up.concat())?;
        let warm = self.table_launches(&mut |masks| table.place(masks), true)?;
        self.time(Stage::TableApply, Masks::Mix, warm.concat())
    }

    /// Each launch's operations. The first is checked at once, before later ones can reuse its slots in the mirror.
    fn table_launches(&mut self, place: &mut dyn FnMut(&[MaskId]) -> Placement, check: bool) -> Result<Vec<Vec<Op>>> {
        let (plan, workload) = (self.plan, self.workload);
        let mut launches = Vec::new();
        for launch in 0..plan.launches {
            let placement = place(&plan.draw(&workload.tape, launch));
            let ops = plan.table_apply(launch, &placement, &workload.store, self.device.host_words()?);
            if check && launch == 0 {
                self.check(Masks::Mix, &ops)?;
            }
            launches.push(ops);
        }
        Ok(launches)
    }

    fn measure(&mut self, stage: Stage, masks: Masks, ops: impl Fn(usize) -> Vec<Op>) -> Result<()> {
        self.check(masks, &ops(0))?;
        self.time(stage, masks, (0..self.plan.launches).flat_map(ops).collect())
    }

    /// Checks the operations of launch 0.
    fn check(&mut self, masks: Masks, ops: &[Op]) -> Result<()> {
        let ids = self.plan.draw(&self.workload.pool(masks), 0);
        let rows: Vec<Row> = ids.iter().map(|&id| self.workload.store.get(id)).enumerate().collect();
        self.checker.check(self.device, ops, &rows)
    }

    fn time(&mut self, stage: Stage, masks: Masks, ops: Vec<Op>) -> Result<()> {
        let samples = self.device.time(&ops, self.samples)?;
        self.record(stage, masks, spread(samples, self.plan.launches));
        Ok(())
    }

    fn record(&mut self, stage: Stage, masks: Masks, time: Spread) {
        self.timings.push(Timing { stage, dtype: self.plan.dtype, masks, batch: self.plan.rows, time });
    }

    fn positions(&self, matchers: &Matchers, launch: usize) -> Vec<Position> {
        let steps = row_steps(self.workload.tape.len(), self.plan.rows, launch, self.plan.launches);
        steps.map(|step| matchers.position(step)).collect()
    }

    /// The launches of a stage on the host's clock, with whether each is timed: a round to warm up, then the samples.
    fn host_launches(&self) -> impl Iterator<Item = (usize, bool)> + use<> {
        let launches = self.plan.launches;
        (0..launches + launches.max(self.samples)).map(move |index| (index % launches, index >= launches))
    }

    /// The usual step: compute every row's mask, upload them all, apply them.
    fn usual_steps(&mut self) -> Result<()> {
        let (plan, mut matchers) = (self.plan, self.workload.matchers()?);
        let (mut computes, mut steps) = (Vec::new(), Vec::new());
        for (launch, timed) in self.host_launches() {
            let positions = self.positions(&matchers, launch);
            let start = Instant::now();
            let masks = self.device.host_words()?[plan.masks(launch)].chunks_mut(plan.mask_words());
            for (words, &position) in masks.zip(&positions) {
                matchers.fill_mask(position, words)?;
            }
            let computed = micros(start);
            self.device.run(&[Op::Upload(plan.masks(launch)), Op::Apply(plan.batch(launch))])?;
            if timed {
                steps.push(micros(start));
                computes.push(computed);
            }
        }
        self.check(Masks::Mix, &[Op::Apply(plan.batch(0))])?;
        self.record(Stage::Compute, Masks::Mix, spread(computes, 1));
        self.record(Stage::Step, Masks::Mix, spread(steps, 1));
        Ok(())
    }

    fn table_steps(&mut self) -> Result<()> {
        let mut cold = Vec::new();
        for sample in 0..COLD_SAMPLES.min(self.samples) {
            let mut server = TableServer::new(self.workload, self.plan)?;
            cold.push(self.table_step(&mut server, sample * self.plan.launches / COLD_SAMPLES)?);
        }
        self.record(Stage::ColdTableStep, Masks::Mix, spread(cold, 1));

        let (mut server, mut warm) = (TableServer::new(self.workload, self.plan)?, Vec::new());
        for (launch, timed) in self.host_launches() {
            let time = self.table_step(&mut server, launch)?;
            warm.extend(timed.then_some(time));
        }
        let ops = server.step(&self.positions(&server.matchers, 0), 0, self.device.host_words()?)?;
        self.check(Masks::Mix, &ops)?;
        self.record(Stage::TableStep, Masks::Mix, spread(warm, 1));
        Ok(())
    }

    fn table_step(&mut self, server: &mut TableServer, launch: usize) -> Result<f64> {
        let positions = self.positions(&server.matchers, launch);
        let start = Instant::now();
        let ops = server.step(&positions, launch, self.device.host_words()?)?;
        self.device.run(&ops)?;
        Ok(micros(start))
    }
}

/// The host's side of a server that sends ids: it computes a mask only for a matcher state that is new to it.
struct TableServer {
    plan: Plan,
    matchers: Matchers,
    known: FxHashMap<Position, MaskId>,
    store: MaskStore,
    table: Table,
    scratch: Vec<u32>,
}

impl TableServer {
    fn new(workload: &Workload, plan: Plan) -> Result<Self> {
        Ok(Self {
            plan,
            matchers: workload.matchers()?,
            known: FxHashMap::default(),
            store: MaskStore::default(),
            table: Table::new(plan.table_slots),
            scratch: vec![0; workload.mask_words()],
        })
    }

    fn step(&mut self, positions: &[Position], launch: usize, host: &mut [u32]) -> Result<Vec<Op>> {
        let masks = positions.iter().map(|&position| self.mask(position)).collect::<Result<Vec<_>>>()?;
        Ok(self.plan.table_apply(launch, &self.table.place(&masks), &self.store, host))
    }

    fn mask(&mut self, position: Position) -> Result<MaskId> {
        if let Some(&mask) = self.known.get(&position) {
            return Ok(mask);
        }
        self.matchers.fill_mask(position, &mut self.scratch)?;
        let mask = self.store.intern(&self.scratch);
        self.known.insert(position, mask);
        Ok(mask)
    }
}

fn micros(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_is_per_launch() {
        let samples = (0..=10).rev().map(|sample| f64::from(sample * 4)).collect();
        assert_eq!(spread(samples, 4), Spread { median_us: 5.0, p10_us: 1.0, p90_us: 9.0 });
    }

    #[test]
    fn a_small_table_keeps_missing() {
        let tape = [0, 1, 2, 3, 0, 1, 2, 3].map(MaskId);
        let rates = |slots| {
            let table = table_use(&tape, 2, slots);
            (table.cold_uploads, table.first_pass_hit_rate, table.second_pass_hit_rate)
        };
        assert_eq!([rates(4), rates(2)], [(1, 0.5, 1.0), (1, 0.5, 0.5)]);
    }
}
