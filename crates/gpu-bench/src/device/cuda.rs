//! Runs `kernels.cu` on an NVIDIA GPU. The driver and NVRTC are loaded at run time, so the build needs neither.

#![allow(unsafe_code, reason = "launching kernels and loading the driver are foreign calls")]

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use cudarc::driver::sys::{self, CUdevice_attribute, CUevent_flags, CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DevicePtr, DeviceRepr, LaunchConfig, PinnedHostSlice,
    PushKernelArg, result,
};
use cudarc::nvrtc::{self, CompileOptions, Ptx};
use maskscope_gpu_bench::Dtype;
use maskscope_kernel::{Apply, FILL_CHUNKS, SELECT_CHUNKS, THREADS};

use super::{Batch, Device, Format, MAX_ROWS, Op};

const NO_GPU: &str = "run with `--device cpu` to measure the CPU path instead";

pub(crate) struct Cuda {
    name: String,
    cache_bytes: usize,
    stream: Arc<CudaStream>,
    /// In the order of [`Dtype::ALL`].
    kernels: Vec<Kernels>,
    buffers: Option<Buffers>,
    bests: CudaSlice<u64>,
    arrivals: CudaSlice<u32>,
    selected: CudaSlice<u32>,
}

struct Kernels {
    fill: CudaFunction,
    apply_small: CudaFunction,
    apply_large: CudaFunction,
    select: CudaFunction,
}

struct Buffers {
    logits: CudaSlice<u32>,
    words: CudaSlice<u32>,
    host: PinnedHostSlice<u32>,
}

/// `Batch` in `kernels.cu`.
#[repr(C)]
struct KernelBatch {
    logits: u64,
    masks: u64,
    indices: u64,
    slots: u64,
    stride: u32,
    mask_stride: u32,
    vocab_size: u32,
    rows: u32,
}

// SAFETY: it is plain numbers, laid out as the kernels declare them.
unsafe impl DeviceRepr for KernelBatch {}

impl Cuda {
    /// Opens the first visible GPU.
    pub(crate) fn open() -> Result<Self> {
        // SAFETY: this loads NVIDIA's library. It has to come first, since cudarc panics when one is missing.
        ensure!(unsafe { sys::is_culib_present() }, "no NVIDIA GPU: the CUDA driver is not installed; {NO_GPU}");
        let context = CudaContext::new(0).map_err(|error| anyhow!("no usable NVIDIA GPU ({error}); {NO_GPU}"))?;
        let name = context.name()?;
        ensure!(context.compute_capability()?.0 >= 8, "the kernels need Ampere or later, not a {name}; {NO_GPU}");
        // SAFETY: there is one stream, which orders everything. The events would end up inside the timed graphs.
        unsafe { context.disable_event_tracking() };
        let stream = context.new_stream()?;
        Ok(Self {
            name,
            cache_bytes: context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
            kernels: Dtype::ALL.iter().map(|&dtype| Kernels::load(&context, dtype)).collect::<Result<_>>()?,
            buffers: None,
            bests: stream.alloc_zeros(MAX_ROWS)?,
            arrivals: stream.alloc_zeros(MAX_ROWS)?,
            selected: stream.alloc_zeros(MAX_ROWS)?,
            stream,
        })
    }

    fn buffers(&mut self) -> Result<&mut Buffers> {
        self.buffers.as_mut().context("no buffers are allocated")
    }

    fn enqueue(&self, ops: &[Op]) -> Result<()> {
        let buffers = self.buffers.as_ref().context("no buffers are allocated")?;
        let (logits, words) = (self.address(&buffers.logits), self.address(&buffers.words));
        for op in ops {
            match op {
                Op::Fill(dtype, range) => {
                    let (start, chunks) = (logits + 4 * range.start as u64, range.len() as u64 / 4);
                    let mut launch = self.stream.launch_builder(&self.kernels[*dtype as usize].fill);
                    let grid = [(chunks as usize).div_ceil(THREADS * FILL_CHUNKS), 1, 1];
                    // SAFETY: the arguments match the kernel's, and the range lies in the logits.
                    unsafe { launch.arg(&start).arg(&chunks).launch(config(grid, THREADS)) }?;
                }
                Op::Upload(range) => {
                    let (from, to) = (&buffers.host.as_slice()?[range.clone()], words + 4 * range.start as u64);
                    // SAFETY: the mirror is pinned and as long as the device's words. Every caller waits for the
                    // stream before the mirror can be written or freed.
                    unsafe { result::memcpy_htod_async(to, from, self.stream.cu_stream()) }?;
                }
                Op::Apply(batch) => self.apply(batch, &KernelBatch::new(batch, logits, words))?,
                Op::Select(batch) => self.select(batch, &KernelBatch::new(batch, logits, words))?,
            }
        }
        Ok(())
    }

    fn address<T>(&self, slice: &CudaSlice<T>) -> u64 {
        slice.device_ptr(&self.stream).0
    }

    fn apply(&self, batch: &Batch, argument: &KernelBatch) -> Result<()> {
        let kernels = &self.kernels[batch.dtype as usize];
        let Apply { grid, threads, scouts } = Apply::new(batch.rows, batch.vocab_size, Format::of(batch.dtype).bytes);
        let mut launch = self.stream.launch_builder(scouts.map_or(&kernels.apply_small, |_| &kernels.apply_large));
        launch.arg(argument);
        scouts.iter().flatten().for_each(|count| _ = launch.arg(count));
        // SAFETY: the arguments match the kernel's, and the batch lies in the buffers: the CPU runs the same batches
        // with bounds checks.
        unsafe { launch.launch(config(grid, threads)) }?;
        Ok(())
    }

    fn select(&self, batch: &Batch, argument: &KernelBatch) -> Result<()> {
        ensure!(batch.rows <= MAX_ROWS, "a batch has at most {MAX_ROWS} rows");
        let config = config([chunks_in_row(batch).div_ceil(THREADS * SELECT_CHUNKS), batch.rows, 1], THREADS);
        let mut launch = self.stream.launch_builder(&self.kernels[batch.dtype as usize].select);
        // SAFETY: as for `apply`, and the three scratch buffers have an entry for each row.
        unsafe { launch.arg(argument).arg(&self.bests).arg(&self.arrivals).arg(&self.selected).launch(config) }?;
        Ok(())
    }
}

impl Device for Cuda {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn gpu_cache_bytes(&self) -> Option<usize> {
        Some(self.cache_bytes)
    }

    fn allocate(&mut self, logits: usize, words: usize) -> Result<()> {
        self.buffers = None;
        self.stream.synchronize()?;
        let too_much = || format!("cannot allocate {} MiB on the GPU; try smaller --batches", (logits + words) >> 18);
        // SAFETY: the memory is zeroed before it is read. No flags, as write-combined memory is slow to compute in.
        let mut host = unsafe { self.stream.context().alloc_pinned_with_flags(words, 0) }.with_context(too_much)?;
        host.as_mut_slice()?.fill(0);
        self.buffers = Some(Buffers {
            logits: self.stream.alloc_zeros(logits).with_context(too_much)?,
            words: self.stream.alloc_zeros(words).with_context(too_much)?,
            host,
        });
        Ok(())
    }

    fn host_words(&mut self) -> Result<&mut [u32]> {
        Ok(self.buffers()?.host.as_mut_slice()?)
    }

    fn write_logits(&mut self, at: usize, logits: &[u32]) -> Result<()> {
        let stream = self.stream.clone();
        stream.memcpy_htod(logits, &mut self.buffers()?.logits.slice_mut(at..at + logits.len()))?;
        Ok(stream.synchronize()?)
    }

    fn read_logits(&mut self, logits: &mut [u32]) -> Result<()> {
        let stream = self.stream.clone();
        stream.memcpy_dtoh(&self.buffers()?.logits.slice(..logits.len()), logits)?;
        Ok(stream.synchronize()?)
    }

    fn selected(&mut self, rows: usize) -> Result<Vec<u32>> {
        let tokens = self.stream.clone_dtoh(&self.selected.slice(..rows))?;
        // Cleared, so that a later launch that wrote nothing cannot pass for right.
        self.stream.memset_zeros(&mut self.selected)?;
        self.stream.synchronize()?;
        Ok(tokens)
    }

    fn run(&mut self, ops: &[Op]) -> Result<()> {
        let enqueued = self.enqueue(ops);
        self.stream.synchronize()?;
        enqueued
    }

    /// Replays a graph between events, so that the host's cost of launching stays out of the times.
    fn time(&mut self, ops: &[Op], samples: usize) -> Result<Vec<f64>> {
        self.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
        let enqueued = self.enqueue(ops);
        let graph = self.stream.end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
        enqueued?;
        let graph = graph?.context("there is nothing to time")?;
        graph.launch()?;
        let replay = |_| graph.launch().and_then(|()| self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)));
        let events = (0..=samples).map(replay).collect::<Result<Vec<_>, _>>();
        self.stream.synchronize()?;
        events?.windows(2).map(|pair| Ok(f64::from(pair[0].elapsed_ms(&pair[1])?) * 1e3)).collect()
    }
}

impl KernelBatch {
    fn new(batch: &Batch, logits: u64, words: u64) -> Self {
        let word = |index: usize| words + 4 * index as u64;
        Self {
            logits: logits + (batch.logits * Format::of(batch.dtype).bytes) as u64,
            masks: word(batch.masks),
            indices: batch.indices.map_or(0, word),
            slots: batch.slots.map_or(0, word),
            stride: batch.stride as u32,
            mask_stride: batch.mask_stride as u32,
            vocab_size: batch.vocab_size as u32,
            rows: batch.rows as u32,
        }
    }
}

impl Kernels {
    fn load(context: &Arc<CudaContext>, dtype: Dtype) -> Result<Self> {
        let module = context
            .load_module(compile(dtype)?)
            .context("the driver cannot load the kernels; is it older than NVRTC?")?;
        Ok(Self {
            fill: module.load_function("fill")?,
            apply_small: module.load_function("apply_small")?,
            apply_large: module.load_function("apply_large")?,
            select: module.load_function("select_greedy")?,
        })
    }
}

fn compile(dtype: Dtype) -> Result<Ptx> {
    // SAFETY: as for the driver.
    let has_nvrtc = unsafe { nvrtc::sys::is_culib_present() };
    ensure!(has_nvrtc, "libnvrtc.so is missing: install the CUDA toolkit, or add its folder to LD_LIBRARY_PATH");
    let options = maskscope_kernel::options(dtype.name()).context("the kernels lack this type")?;
    let options = CompileOptions { arch: Some("compute_80"), options, ..CompileOptions::default() };
    nvrtc::compile_ptx_with_opts(maskscope_kernel::SOURCE, options).context("the kernels do not compile")
}

fn chunks_in_row(batch: &Batch) -> usize {
    (batch.vocab_size * Format::of(batch.dtype).bytes).div_ceil(16)
}

fn config(grid: [usize; 3], threads: usize) -> LaunchConfig {
    LaunchConfig {
        grid_dim: grid.map(|size| size as u32).into(),
        block_dim: (threads as u32, 1, 1),
        shared_mem_bytes: 0,
    }
}
