// Attention in bf16 on tensor cores, after FlashAttention-2 (Dao 2023), and a forward pass in f32. HEAD_DIM is defined
// before this file.
//
// A block has one head and TILE consecutive rows, whichever sequences they belong to, and each of its four warps has 16
// of those rows. `ranges` has the keys that each query sees. Its bounds never fall, so a tile of queries sees one range
// of keys, and a tile of keys is seen by one range of queries.
//
// A warp's 16 x N matrix is held in N / 8 fragments. In fragment `n`, element `i` of a lane is at row
// `lane / 4 + 8 * (i / 2)` and column `8 * n + 2 * (lane % 4) + i % 2`.

#define TILE 64
#define THREADS 128
#define SCALE rsqrtf(HEAD_DIM)
// Scores are multiplied by log2(e), so that the softmax can use exp2.
#define SCALE_LOG2 (SCALE * 1.44269504f)

// A matrix of which each head has HEAD_DIM columns. `stride` is the length of a row in memory.
template <typename T> struct Heads {
    T* start;
    index_t stride;

    INLINE T* row(index_t index) const { return start + index * stride + blockIdx.y * HEAD_DIM; }
};

// One warp has one query and one head. Its lanes share the head's columns.
KERNEL attention_f32(const float* q, index_t q_stride, const float* kv, index_t kv_stride, const uint2* ranges,
                     float* output, index_t rows) {
    constexpr int PARTS = (HEAD_DIM + 31) / 32;
    index_t row = thread_index() / 32, width = gridDim.y * HEAD_DIM;
    if (row >= rows) return;
    int lane = threadIdx.x % 32;
    Heads<const float> queries{q, q_stride}, keys{kv, kv_stride};
    float query[PARTS], sums[PARTS] = {}, maximum = -1e30f, total = 0.0f;
#define EACH_PART UNROLLED for (int part = 0; part < PARTS; part++) if (32 * part + lane < HEAD_DIM)
    EACH_PART query[part] = queries.row(row)[32 * part + lane] * SCALE_LOG2;
    uint2 range = ranges[row];
    for (index_t index = range.x; index < range.y; index++) {
        const float* key = keys.row(index) + lane;
        float score = 0.0f, before = maximum;
        EACH_PART score += query[part] * key[32 * part];
        score = warp_sum(score);
        maximum = fmaxf(maximum, score);
        float rescale = exp2f(before - maximum), weight = exp2f(score - maximum);
        total = total * rescale + weight;
        EACH_PART sums[part] = sums[part] * rescale + weight * key[width + 32 * part];
    }
    EACH_PART Heads<float>{output, width}.row(row)[32 * part + lane] = sums[part] / total;
}

#if HEAD_DIM % 16 == 0 && HEAD_DIM <= 128

// The padding keeps the rows that ldmatrix reads together in different banks.
typedef bf16 Tile[TILE][HEAD_DIM + 8];
typedef unsigned Rows[HEAD_DIM / 16][4];
typedef float Scores[TILE / 8][4];
typedef float Sums[HEAD_DIM / 8][4];

#define EACH_SCORE UNROLLED for (int n = 0; n < TILE / 8; n++) EACH_OF_FOUR
#define EACH_HALF UNROLLED for (int half = 0; half < 2; half++)

// The row in its tile of a lane's first or second half, and the column of one of its elements.
INLINE int own_row(int half) { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + 8 * half; }
INLINE int own_column(int n, int i) { return 8 * n + 2 * (threadIdx.x % 4) + i % 2; }

INLINE unsigned shared_address(const void* pointer) { return (unsigned)__cvta_generic_to_shared(pointer); }

INLINE float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// Fills two tiles with the rows from `first` on of two matrices. Rows from `end` on are 0.
INLINE void load_tiles(Tile* tiles, Heads<const bf16> a, Heads<const bf16> b, index_t first, index_t end) {
    __syncthreads();
    UNROLLED for (int step = 0; step < TILE * HEAD_DIM / 8 / THREADS; step++) {
        int at = step * THREADS + threadIdx.x, row = at / (HEAD_DIM / 8), column = at % (HEAD_DIM / 8) * 8;
        bool is_inside = first + row < end;
        EACH_HALF asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(&tiles[half][row][column])),
                               "l"((half ? b : a).row(is_inside ? first + row : first) + column), "r"(is_inside ? 16 : 0) : "memory");
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
}

template <bool TRANSPOSED> INLINE void load_matrices(unsigned (&to)[4], const bf16* row) {
    if (TRANSPOSED) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared_address(row)) : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared_address(row)) : "memory");
    }
}

INLINE void mma(float (&sum)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Loads the warp's own 16 rows of a tile into registers.
INLINE void load_rows(Rows& rows, const Tile& tile) {
    int lane = threadIdx.x % 32;
    UNROLLED for (int k = 0; k < HEAD_DIM / 16; k++) {
        load_matrices<false>(rows[k], &tile[threadIdx.x / 32 * 16 + lane % 16][16 * k + lane / 16 * 8]);
    }
}

// scores += rows * transpose(tile)
INLINE void add_dot_products(Scores& scores, const Rows& rows, const Tile& tile) {
    int lane = threadIdx.x % 32;
    UNROLLED for (int k = 0; k < HEAD_DIM / 16; k++) UNROLLED for (int n = 0; n < TILE / 16; n++) {
        unsigned b[4];
        load_matrices<false>(b, &tile[16 * n + lane / 16 * 8 + lane % 8][16 * k + lane / 8 % 2 * 8]);
        EACH_HALF mma(scores[2 * n + half], rows[k], b[2 * half], b[2 * half + 1]);
    }
}

// sums += weights * tile
INLINE void add_weighted_rows(Sums& sums, const Scores& weights, const Tile& tile) {
    int lane = threadIdx.x % 32;
    UNROLLED for (int k = 0; k < TILE / 16; k++) {
        unsigned a[4], b[4];
        EACH_OF_FOUR a[i] = pack(weights[2 * k + i / 2][i % 2 * 2], weights[2 * k + i / 2][i % 2 * 2 + 1]);
        UNROLLED for (int n = 0; n < HEAD_DIM / 16; n++) {
            load_matrices<true>(b, &tile[16 * k + lane % 16][16 * n + lane / 16 * 8]);
            EACH_HALF mma(sums[2 * n + half], a, b[2 * half], b[2 * half + 1]);
        }
    }
}

INLINE void store_half(Heads<float> to, index_t row, const Sums& sums, int half, float scale) {
    UNROLLED for (int n = 0; n < HEAD_DIM / 8; n++) {
        *(float2*)(to.row(row) + own_column(n, 0)) = make_float2(scale * sums[n][2 * half], scale * sums[n][2 * half + 1]);
    }
}

// A tile of queries, with the keys that it and this lane's two rows see.
struct QueryTile {
    int first, first_key, end_key;
    uint2 own[2];

    // The last tiles come first, because under a causal mask they take longest.
    INLINE QueryTile(const uint2* ranges, int rows) : first((gridDim.x - 1 - blockIdx.x) * TILE) {
        first_key = ranges[first].x;
        end_key = ranges[min(first + TILE, rows) - 1].y;
        EACH_HALF own[half] = ranges[min(first + own_row(half), rows - 1)];
    }

    INLINE void mask(Scores& scores, unsigned key) const {
        if (key >= own[1].x && key + TILE <= own[0].y) return;
        EACH_SCORE if (key + own_column(n, i) < own[i / 2].x || key + own_column(n, i) >= own[i / 2].y) {
            scores[n][i] = NEGATIVE_INFINITY;
        }
    }
};

// `log_sum_exps` is [heads, rows], in base 2.
KERNEL __launch_bounds__(THREADS) attention(const bf16* q, index_t q_stride, const bf16* kv, index_t kv_stride,
                                            const uint2* ranges, float* output, float* log_sum_exps, int rows) {
    __shared__ __align__(16) Tile tiles[2];
    index_t width = gridDim.y * HEAD_DIM;
    QueryTile tile(ranges, rows);
    Rows queries;
    load_tiles(tiles, {q, q_stride}, {q, q_stride}, tile.first, rows);
    load_rows(queries, tiles[0]);
    Sums sums = {};
    float maxima[2] = {-1e30f, -1e30f}, totals[2] = {};
    for (int key = tile.first_key; key < tile.end_key; key += TILE) {
        load_tiles(tiles, {kv, kv_stride}, {kv + width, kv_stride}, key, tile.end_key);
        Scores scores = {};
        add_dot_products(scores, queries, tiles[0]);
        tile.mask(scores, key);
        float highest[2] = {NEGATIVE_INFINITY, NEGATIVE_INFINITY};
        EACH_SCORE highest[i / 2] = fmaxf(highest[i / 2], scores[n][i]);
        EACH_HALF {
            float maximum = fmaxf(maxima[half], warp_max<4>(highest[half]) * SCALE_LOG2);
            float rescale = fast_exp2(maxima[half] - maximum);
            maxima[half] = maximum;
            totals[half] *= rescale;
            UNROLLED for (int n = 0; n < HEAD_DIM / 8; n++) sums[n][2 * half] *= rescale, sums[n][2 * half + 1] *= rescale;
        }
        EACH_SCORE totals[i / 2] += scores[n][i] = fast_exp2(scores[n][i] * SCALE_LOG2 - maxima[i / 2]);
        add_weighted_rows(sums, scores, tiles[1]);
    }
    EACH_HALF {
        float total = warp_sum<4>(totals[half]);
        index_t row = tile.first + own_row(half);
        if (row >= rows) continue;
        store_half({output, width}, row, sums, half, 1.0f / total);
        if (threadIdx.x % 4 == 0) log_sum_exps[(index_t)blockIdx.y * rows + row] = maxima[half] + log2f(total);
    }
}

// Computes the queries' gradient. It also writes `deltas`, each query's output dotted with its gradient, for the kernel
// below.
KERNEL __launch_bounds__(THREADS) attention_queries_backward(
    const bf16* q, index_t q_stride, const bf16* kv, index_t kv_stride, const uint2* ranges, const float* output,
    const float* log_sum_exps, const bf16* grad, float* deltas, float* q_grad, int rows) {
    __shared__ __align__(16) Tile tiles[2];
    index_t width = gridDim.y * HEAD_DIM, head_start = (index_t)blockIdx.y * rows;
    QueryTile tile(ranges, rows);
    Rows queries, grads;
    load_tiles(tiles, {q, q_stride}, {grad, width}, tile.first, rows);
    load_rows(queries, tiles[0]);
    load_rows(grads, tiles[1]);
    float own_deltas[2], own_log_sum_exps[2];
    EACH_HALF {
        int row = min(tile.first + own_row(half), rows - 1);
        float delta = 0.0f;
        UNROLLED for (int n = 0; n < HEAD_DIM / 8; n++) {
            float2 outputs = *(const float2*)(Heads<const float>{output, width}.row(row) + own_column(n, 0));
            unsigned pair = grads[n / 2][n % 2 * 2 + half];
            delta += outputs.x * __uint_as_float(pair << 16) + outputs.y * __uint_as_float(pair & 0xffff0000u);
        }
        own_deltas[half] = warp_sum<4>(delta);
        own_log_sum_exps[half] = log_sum_exps[head_start + row];
    }
    Sums sums = {};
    for (int key = tile.first_key; key < tile.end_key; key += TILE) {
        load_tiles(tiles, {kv, kv_stride}, {kv + width, kv_stride}, key, tile.end_key);
        Scores scores = {}, score_grads = {};
        add_dot_products(scores, queries, tiles[0]);
        add_dot_products(score_grads, grads, tiles[1]);
        tile.mask(scores, key);
        EACH_SCORE {
            float probability = fast_exp2(scores[n][i] * SCALE_LOG2 - own_log_sum_exps[i / 2]);
            score_grads[n][i] = probability * (score_grads[n][i] - own_deltas[i / 2]);
        }
        add_weighted_rows(sums, score_grads, tiles[0]);
    }
    EACH_HALF {
        index_t row = tile.first + own_row(half);
        if (row >= rows) continue;
        store_half({q_grad, q_stride}, row, sums, half, SCALE);
        if (threadIdx.x % 4 == 0) deltas[head_start + row] = own_deltas[half];
    }
}

// Returns the first query for which `holds` is true. It must then hold for all later ones.
template <typename Predicate> INLINE int first_query(const uint2* ranges, int rows, Predicate holds) {
    int low = 0;
    while (low < rows) {
        int middle = low + (rows - low) / 2;
        if (holds(ranges[middle])) rows = middle; else low = middle + 1;
    }
    return low;
}

// Computes the gradient of the keys and values. Here the rows of a score matrix are keys, and its columns are queries.
KERNEL __launch_bounds__(THREADS) attention_keys_backward(
    const bf16* q, index_t q_stride, const bf16* kv, index_t kv_stride, const uint2* ranges, const float* log_sum_exps,
    const bf16* grad, const float* deltas, float* kv_grad, int rows, int key_rows) {
    struct __align__(16) Query {
        unsigned first_key, end_key;
        float log_sum_exp, delta;
    };
    __shared__ __align__(16) Tile tiles[2];
    __shared__ Query tile_queries[TILE];
    index_t width = gridDim.y * HEAD_DIM, head_start = (index_t)blockIdx.y * rows;
    unsigned first_key = blockIdx.x * TILE;
    int first = first_query(ranges, rows, [=](uint2 range) { return range.y > first_key; });
    int end = first_query(ranges, rows, [=](uint2 range) { return range.x >= first_key + TILE; });
    Rows keys, values;
    load_tiles(tiles, {kv, kv_stride}, {kv + width, kv_stride}, first_key, key_rows);
    load_rows(keys, tiles[0]);
    load_rows(values, tiles[1]);
    Sums key_sums = {}, value_sums = {};
    for (; first < end; first += TILE) {
        int row = first + threadIdx.x;
        Query loaded = {};
        if (threadIdx.x < TILE && row < end) {
            loaded = {ranges[row].x, ranges[row].y, log_sum_exps[head_start + row], deltas[head_start + row]};
        }
        __syncthreads();
        if (threadIdx.x < TILE) tile_queries[threadIdx.x] = loaded;
        load_tiles(tiles, {q, q_stride}, {grad, width}, first, end);
        Scores probabilities = {}, score_grads = {};
        add_dot_products(probabilities, keys, tiles[0]);
        add_dot_products(score_grads, values, tiles[1]);
        EACH_SCORE {
            Query query = tile_queries[own_column(n, i)];
            unsigned key = first_key + own_row(i / 2);
            float probability = fast_exp2(probabilities[n][i] * SCALE_LOG2 - query.log_sum_exp);
            probabilities[n][i] = key >= query.first_key && key < query.end_key ? probability : 0.0f;
            score_grads[n][i] = probabilities[n][i] * (score_grads[n][i] - query.delta);
        }
        add_weighted_rows(value_sums, probabilities, tiles[1]);
        add_weighted_rows(key_sums, score_grads, tiles[0]);
    }
    EACH_HALF {
        index_t row = first_key + own_row(half);
        if (row >= key_rows) continue;
        store_half({kv_grad, kv_stride}, row, key_sums, half, SCALE);
        store_half({kv_grad + width, kv_stride}, row, value_sums, half, 1.0f);
    }
}

#endif
