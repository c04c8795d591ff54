// Kernels that work along the rows or the columns of a matrix. A block has 8 warps.

#define WARPS 8
// The number of rows whose column sums a block adds up before its atomic additions.
#define SUMMED_ROWS 32

INLINE index_t warp_index() { return thread_index() / 32; }

// Visits a row's columns four at a time, spread over a warp.
#define EACH_COLUMN for (index_t column = 4 * (threadIdx.x % 32); column < columns; column += 128)

// Row `i` of `y` becomes row `ids[i]` of `x`, or its first row if `ids` is null. A warp has one row.
KERNEL gather(const float* x, const unsigned* ids, float* y, index_t rows, index_t columns, index_t x_rows) {
    index_t row = warp_index();
    if (row >= rows) return;
    index_t from = ids ? ids[row] : 0;
    if (from >= x_rows) __trap();
    EACH_COLUMN store(y + row * columns + column, load(x + from * columns + column, columns - column), columns - column);
}

KERNEL scatter_add(const float* x, const unsigned* ids, float* sum, index_t count, index_t columns, index_t sum_rows) {
    index_t at = thread_index();
    if (at >= count) return;
    index_t to = ids[at / columns];
    if (to >= sum_rows) __trap();
    atomicAdd(sum + to * columns + at % columns, x[at]);
}

// A block has SUMMED_ROWS rows of 128 columns. `rounded` may be null.
KERNEL round_and_sum_rows(const float* x, bf16* rounded, float* sum, index_t rows, index_t columns) {
    __shared__ Four partial[WARPS][32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    index_t column = 128 * (index_t)blockIdx.y + 4 * lane;
    Four own = {};
    UNROLLED for (int offset = 0; offset < SUMMED_ROWS; offset += WARPS) {
        index_t row = (index_t)blockIdx.x * SUMMED_ROWS + offset + warp, valid = row < rows ? columns - column : 0;
        Four values = load(x + row * columns + column, valid);
        if (rounded) store(rounded + row * columns + column, values, valid);
        EACH_OF_FOUR own.at[i] += values.at[i];
    }
    partial[warp][lane] = own;
    __syncthreads();
    column = 128 * (index_t)blockIdx.y + threadIdx.x;
    if (threadIdx.x < 128 && column < columns) {
        float total = 0.0f;
        UNROLLED for (int other = 0; other < WARPS; other++) total += partial[other][threadIdx.x / 4].at[threadIdx.x % 4];
        atomicAdd(sum + column, total);
    }
}

// Returns a row's mean and the inverse of its standard deviation.
INLINE float2 row_moments(const float* x, index_t columns, float epsilon) {
    float sum = 0.0f, squares = 0.0f;
    EACH_COLUMN {
        Four values = load(x + column, columns - column);
        EACH_OF_FOUR sum += values.at[i];
    }
    float mean = warp_sum(sum) / columns;
    EACH_COLUMN {
        Four values = load(x + column, columns - column);
        EACH_OF_FOUR if (column + i < columns) squares += (values.at[i] - mean) * (values.at[i] - mean);
    }
    return make_float2(mean, 1.0f / sqrtf(warp_sum(squares) / columns + epsilon));
}

// A warp has one row.
KERNEL layer_norm(const float* x, const float* gain, const float* bias, float* y, index_t rows, index_t columns,
                  float epsilon) {
    index_t start = warp_index() * columns;
    if (warp_index() >= rows) return;
    float2 moments = row_moments(x + start, columns, epsilon);
    EACH_COLUMN {
        index_t valid = columns - column;
        Four values = load(x + start + column, valid), gains = load(gain + column, valid), biases = load(bias + column, valid);
        EACH_OF_FOUR values.at[i] = (values.at[i] - moments.x) * moments.y * gains.at[i] + biases.at[i];
        store(y + start + column, values, valid);
    }
}

// A warp has one row. The block then sums its rows for the gain and the bias.
KERNEL layer_norm_backward(const float* x, const float* gain, const float* grad, float* x_grad, float* gain_sum,
                           float* bias_sum, index_t rows, index_t columns, float epsilon) {
    __shared__ float2 all_moments[WARPS];
    if (warp_index() < rows) {
        index_t start = warp_index() * columns;
        float2 moments = row_moments(x + start, columns, epsilon);
        if (threadIdx.x % 32 == 0) all_moments[threadIdx.x / 32] = moments;
        float mean = 0.0f, projection = 0.0f;
        EACH_COLUMN {
            index_t valid = columns - column;
            Four values = load(x + start + column, valid), gains = load(gain + column, valid), grads = load(grad + start + column, valid);
            EACH_OF_FOUR {
                mean += grads.at[i] * gains.at[i];
                projection += grads.at[i] * gains.at[i] * (values.at[i] - moments.x) * moments.y;
            }
        }
        mean = warp_sum(mean) / columns;
        projection = warp_sum(projection) / columns;
        EACH_COLUMN {
            index_t valid = columns - column;
            Four values = load(x + start + column, valid), gains = load(gain + column, valid), grads = load(grad + start + column, valid);
            EACH_OF_FOUR {
                float normalized = (values.at[i] - moments.x) * moments.y;
                grads.at[i] = moments.y * (grads.at[i] * gains.at[i] - mean - normalized * projection);
            }
            store(x_grad + start + column, grads, valid);
        }
    }
    __syncthreads();
    index_t first_row = (index_t)blockIdx.x * WARPS;
    for (index_t column = threadIdx.x; column < columns; column += blockDim.x) {
        float gain_grad = 0.0f, bias_grad = 0.0f;
        UNROLLED for (int row = 0; row < WARPS; row++) {
            if (first_row + row >= rows) break;
            index_t at = (first_row + row) * columns + column;
            gain_grad += grad[at] * (x[at] - all_moments[row].x) * all_moments[row].y;
            bias_grad += grad[at];
        }
        atomicAdd(gain_sum + column, gain_grad);
        atomicAdd(bias_sum + column, bias_grad);
    }
}

// A block has one row, whose logits it replaces by their gradient.
KERNEL cross_entropy(float* logits, const float* bias, const unsigned* targets, float* losses, index_t columns) {
    __shared__ float maxima[WARPS], sums[WARPS];
    logits += blockIdx.x * columns;
    index_t target = targets[blockIdx.x];
    if (target >= columns) __trap();
    float maximum = -1e30f, sum = 0.0f;
    for (index_t column = 4 * threadIdx.x; column < columns; column += 4 * blockDim.x) {
        Four values = load(logits + column, columns - column), biases = load(bias + column, columns - column);
        float before = maximum;
        EACH_OF_FOUR {
            values.at[i] = column + i < columns ? values.at[i] + biases.at[i] : NEGATIVE_INFINITY;
            maximum = fmaxf(maximum, values.at[i]);
        }
        sum *= __expf(before - maximum);
        EACH_OF_FOUR sum += __expf(values.at[i] - maximum);
    }
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    float warp_maximum = warp_max(maximum), warp_total = warp_sum(sum * __expf(maximum - warp_maximum));
    if (lane == 0) maxima[warp] = warp_maximum, sums[warp] = warp_total;
    __syncthreads();
    maximum = warp_max<WARPS>(maxima[lane % WARPS]);
    float log_sum_exp = maximum + logf(warp_sum<WARPS>(sums[lane % WARPS] * __expf(maxima[lane % WARPS] - maximum)));
    for (index_t column = 4 * threadIdx.x; column < columns; column += 4 * blockDim.x) {
        Four values = load(logits + column, columns - column), biases = load(bias + column, columns - column);
        EACH_OF_FOUR {
            float log_prob = values.at[i] + biases.at[i] - log_sum_exp;
            if (column + i == target) losses[blockIdx.x] = -log_prob;
            values.at[i] = __expf(log_prob) - (column + i == target);
        }
        store(logits + column, values, columns - column);
    }
}
