// Token masking in XGrammar's layout: token i is allowed if bit i % 32 of word i / 32 is set.
//
// Compiled once for each logit type, with the constants that lib.rs defines. Logits are handled as bits, so no
// header is needed and NaN payloads survive. A row is cut into a head before its first 16-byte boundary, whole
// 16-byte chunks, and a tail, which is how any stride and any vocabulary size get full-width accesses.

typedef unsigned int u32;
typedef unsigned long long u64;

#if LOGIT_BYTES == 4
typedef u32 Logit;
constexpr u32 MINUS_INF_WORD = MINUS_INF;
#else
typedef unsigned short Logit;
constexpr u32 MINUS_INF_WORD = MINUS_INF << 16 | MINUS_INF;
#endif

constexpr u32 PER_CHUNK = 16 / LOGIT_BYTES;
constexpr u32 ALL_MASKED = (1u << PER_CHUNK) - 1;
constexpr u32 WHOLE_WARP = ~0u;

struct Batch {
    Logit* logits;
    const u32* masks;
    const u32* indices;  // The rows to work on; null for all.
    const u32* slots;    // Each one's row of `masks`; null for the row that it has in `logits`.
    u32 stride;
    u32 mask_stride;
    u32 vocab_size;
    u32 rows;
};

struct Row {
    Logit* logits;
    const u32* mask;
    uint4* body;
    u32 vocab_size;
    u32 head;
    u32 chunks;

    __device__ Row(const Batch& batch, u32 entry) {
        u32 row = batch.indices ? __ldg(batch.indices + entry) : entry;
        logits = batch.logits + (u64)row * batch.stride;
        mask = batch.masks + (u64)(batch.slots ? __ldg(batch.slots + entry) : row) * batch.mask_stride;
        vocab_size = batch.vocab_size;
        head = min(vocab_size, (u32)(-(u64)logits % 16) / LOGIT_BYTES);
        chunks = (vocab_size - head) / PER_CHUNK;
        body = (uint4*)(logits + head);
    }

    __device__ bool allows(u32 token) const { return __ldg(mask + token / 32) >> token % 32 & 1; }

    // The token of the head or tail that this thread looks after, or a number past the vocabulary.
    __device__ u32 edge_token() const {
        return blockIdx.x > 0 ? vocab_size : threadIdx.x + (threadIdx.x < head ? 0 : chunks * PER_CHUNK);
    }

    // Gives a bit for each masked token in each of this thread's chunks, and `past_end` for chunks outside the row.
    // Clamping keeps the loads free of branches, which would make each wait for the one before.
    template <int N>
    __device__ void load_masked(u32 first_chunk, u32 past_end, u32 (&masked)[N]) const {
        u32 low[N], high[N];
#pragma unroll
        for (int i = 0; i < N; i++) {
            u32 token = head + (first_chunk + i * blockDim.x) * PER_CHUNK;
            low[i] = __ldg(mask + min(token, vocab_size - 1) / 32);
            high[i] = head ? __ldg(mask + min(token + PER_CHUNK - 1, vocab_size - 1) / 32) : 0;
        }
#pragma unroll
        for (int i = 0; i < N; i++) {
            u32 chunk = first_chunk + i * blockDim.x;
            u32 allowed = __funnelshift_r(low[i], high[i], head + chunk * PER_CHUNK);
            masked[i] = chunk < chunks ? ~allowed & ALL_MASKED : past_end;
        }
    }
};

__device__ uint4 minus_inf_chunk() { return {MINUS_INF_WORD, MINUS_INF_WORD, MINUS_INF_WORD, MINUS_INF_WORD}; }

__device__ u32 blend_word(u32 word, u32 masked) {
    u32 replaced = LOGIT_BYTES == 4 ? -(masked & 1) : (masked & 1) * 0xFFFFu | (masked & 2) * 0x7FFF8000u;
    return word & ~replaced | MINUS_INF_WORD & replaced;
}

__device__ uint4 blend(uint4 chunk, u32 masked) {
    constexpr u32 STEP = PER_CHUNK / 4;
    return {blend_word(chunk.x, masked), blend_word(chunk.y, masked >> STEP), blend_word(chunk.z, masked >> 2 * STEP),
            blend_word(chunk.w, masked >> 3 * STEP)};
}

__device__ void mask_edges(const Row& row) {
    u32 token = row.edge_token();
    if (token < row.vocab_size && !row.allows(token)) row.logits[token] = MINUS_INF;
}

// The floor: writes every logit, and reads nothing.
extern "C" __global__ void __launch_bounds__(THREADS) fill(uint4* logits, u64 chunks) {
#pragma unroll
    for (int i = 0; i < FILL_CHUNKS; i++) {
        u64 chunk = ((u64)blockIdx.x * FILL_CHUNKS + i) * THREADS + threadIdx.x;
        if (chunk < chunks) __stcs(logits + chunk, minus_inf_chunk());
    }
}

// For small batches, where the time is latency: it never waits for a logit. A warp writes its partly masked chunks
// together, one token for each lane, so that those stores coalesce.
extern "C" __global__ void __launch_bounds__(SMALL_THREADS) apply_small(Batch batch) {
    Row row(batch, blockIdx.y);
    u32 first = blockIdx.x * SMALL_THREADS * SMALL_CHUNKS + threadIdx.x, lane = threadIdx.x % 32;
    u32 masked[SMALL_CHUNKS];
    row.load_masked(first, 0, masked);
#pragma unroll
    for (int i = 0; i < SMALL_CHUNKS; i++) {
        uint4* chunk = row.body + first + i * SMALL_THREADS;
        if (masked[i] == ALL_MASKED) *chunk = minus_inf_chunk();
        u32 partly = masked[i] == ALL_MASKED ? 0 : masked[i];
        if (!__any_sync(WHOLE_WARP, partly)) continue;
        Logit* logits = (Logit*)(chunk - lane) + lane;
#pragma unroll
        for (u32 token = 0; token < 32 * PER_CHUNK; token += 32) {
            u32 bits = __shfl_sync(WHOLE_WARP, partly, (token + lane) / PER_CHUNK);
            if (bits >> lane % PER_CHUNK & 1) logits[token] = MINUS_INF;
        }
    }
    mask_edges(row);
}

// Pulls part of a row's mask into L2, and with it the logits that survive if there are only a few.
__device__ void scout(const Row& row, u32 part) {
    constexpr int MAX_BUSY_THREADS = 32;
    u32 last = (row.vocab_size - 1) / 32, first = part * THREADS * SCOUT_WORDS + threadIdx.x;
    u32 words[SCOUT_WORDS], any = 0;
#pragma unroll
    for (int i = 0; i < SCOUT_WORDS; i++) any |= words[i] = __ldg(row.mask + min(first + i * THREADS, last));
    if (__syncthreads_count(any) > MAX_BUSY_THREADS) return;
#pragma unroll
    for (int i = 0; i < SCOUT_WORDS; i++) {
        if (words[i] == 0) continue;
        u32 token = min((first + i * THREADS) * 32 + __ffs(words[i]) - 1, row.vocab_size - 1);
        asm volatile("prefetch.global.L2 [%0];" ::"l"(row.logits + token));
    }
}

// For large batches, where the time is bandwidth. Partly masked chunks are read, blended and stored whole, because
// a narrower store makes L2 fetch the sector anyway. Reads scattered among the writes keep turning the memory bus
// round, so each group of rows (blockIdx.z) begins with `scout_rows` of blocks that do the reading in one burst;
// the streaming stores then leave those lines in L2. On sparse masks that takes 31.9 us to 28.1 (H100, bf16, 256 rows).
extern "C" __global__ void __launch_bounds__(THREADS) apply_large(Batch batch, u32 scout_rows, u32 scouts_per_row) {
    u32 group_rows = gridDim.y - scout_rows, group = blockIdx.z * group_rows;
    if (blockIdx.y < scout_rows) {
        u32 index = blockIdx.y * gridDim.x + blockIdx.x, entry = index / scouts_per_row;
        if (entry < group_rows && group + entry < batch.rows) scout(Row(batch, group + entry), index % scouts_per_row);
        return;
    }
    u32 entry = group + blockIdx.y - scout_rows;
    if (entry >= batch.rows) return;

    Row row(batch, entry);
    u32 first = blockIdx.x * THREADS * LARGE_CHUNKS + threadIdx.x;
    u32 masked[LARGE_CHUNKS];
    uint4 chunks[LARGE_CHUNKS];
    row.load_masked(first, 0, masked);
#pragma unroll
    for (int i = 0; i < LARGE_CHUNKS; i++) {
        chunks[i] = minus_inf_chunk();
        if (masked[i] && masked[i] != ALL_MASKED) chunks[i] = row.body[first + i * THREADS];
    }
    // One store for whole and partly masked chunks alike: as two, they split sectors and take three times as long.
#pragma unroll
    for (int i = 0; i < LARGE_CHUNKS; i++) {
        if (masked[i]) __stcs(row.body + first + i * THREADS, blend(chunks[i], masked[i]));
    }
    mask_edges(row);
}

// Orders logits as torch.argmax does: NaN above everything, and the two zeros equal. Never 0.
__device__ u32 rank(Logit logit) {
    constexpr u32 SIGN = 1u << (8 * LOGIT_BYTES - 1);
    u32 magnitude = logit & (SIGN - 1);
    if (magnitude > (MINUS_INF & (SIGN - 1))) return ~0u;
    return logit & SIGN ? 0x80000000u - magnitude : 0x80000000u + magnitude;
}

__device__ u32 packed_max(u32 a, u32 b) {
    u32 greater;
    asm("max.NaN." PACKED_TYPE " %0, %1, %2;" : "=r"(greater) : "r"(a), "r"(b));
    return greater;
}

__device__ Logit chunk_max(uint4 chunk) {
    u32 word = packed_max(packed_max(chunk.x, chunk.y), packed_max(chunk.z, chunk.w));
    return LOGIT_BYTES == 4 ? word : packed_max(word, word >> 16);
}

// Compares as the higher rank first, then the lower token.
__device__ u64 candidate(Logit logit, u32 token) { return (u64)rank(logit) << 32 | ~token; }

__device__ u64 warp_max(u64 value) {
    u32 high = __reduce_max_sync(WHOLE_WARP, (u32)(value >> 32));
    return (u64)high << 32 | __reduce_max_sync(WHOLE_WARP, value >> 32 == high ? (u32)value : 0);
}

// The best of this thread's chunks, named by the chunk's first token. Chunks that allow nothing are never read.
__device__ u64 best_chunk(const Row& row) {
    u32 first = blockIdx.x * THREADS * SELECT_CHUNKS + threadIdx.x;
    u32 masked[SELECT_CHUNKS];
    uint4 chunks[SELECT_CHUNKS];
    row.load_masked(first, ALL_MASKED, masked);
#pragma unroll
    for (int i = 0; i < SELECT_CHUNKS; i++) {
        if (masked[i] != ALL_MASKED) chunks[i] = __ldcs(row.body + first + i * THREADS);
    }
    u64 best = 0;
#pragma unroll
    for (int i = 0; i < SELECT_CHUNKS; i++) {
        if (masked[i] == ALL_MASKED) continue;
        Logit greatest = chunk_max(masked[i] ? blend(chunks[i], masked[i]) : chunks[i]);
        best = max(best, candidate(greatest, row.head + (first + i * THREADS) * PER_CHUNK));
    }
    u32 token = row.edge_token();
    if (token < row.vocab_size && row.allows(token)) best = max(best, candidate(row.logits[token], token));
    return best;
}

// Masking fused with greedy selection: each row's first allowed token of the highest rank, or ~0 if none is allowed.
// `bests` and `arrivals` are zero before and after, so that no other launch has to clear them.
extern "C" __global__ void __launch_bounds__(THREADS) select_greedy(Batch batch, u64* bests, u32* arrivals, u32* tokens) {
    __shared__ u64 warp_bests[THREADS / 32];
    u32 entry = blockIdx.y, lane = threadIdx.x % 32;
    Row row(batch, entry);
    u64 best = warp_max(best_chunk(row));
    if (lane == 0) warp_bests[threadIdx.x / 32] = best;
    __syncthreads();
    if (threadIdx.x >= 32) return;

    best = warp_max(lane < THREADS / 32 ? warp_bests[lane] : 0);
    bool is_last = false;
    if (lane == 0) {
        if (best) atomicMax(bests + entry, best);
        __threadfence();
        is_last = atomicInc(arrivals + entry, gridDim.x - 1) == gridDim.x - 1;
        if (is_last) {
            __threadfence();
            best = atomicExch(bests + entry, 0ull);
        }
    }
    if (!__shfl_sync(WHOLE_WARP, is_last, 0)) return;

    // The row's last block finds the winner within its chunk.
    best = __shfl_sync(WHOLE_WARP, best, 0);
    u32 token = ~(u32)best + lane;
    bool wins = best && token < row.vocab_size && row.allows(token) & (rank(row.logits[token]) == best >> 32);
    token = __reduce_min_sync(WHOLE_WARP, wins ? token : ~0u);
    if (lane == 0) tokens[entry] = token;
}
