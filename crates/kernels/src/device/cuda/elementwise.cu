// Kernels in which each thread has its own elements.

KERNEL round_to_bf16(const float* x, bf16* y, index_t count) {
    index_t at = 4 * thread_index();
    store(y + at, load(x + at, count - at), count - at);
}

KERNEL dropout(const float* x, float* y, index_t count, unsigned seed, unsigned threshold, float scale) {
    index_t at = 4 * thread_index();
    Four values = load(x + at, count - at);
    EACH_OF_FOUR {
        unsigned hash = ((unsigned)at + i + seed) * 0x9E3779B1u;
        hash = (hash ^ (hash >> 15)) * 0x85EBCA6Bu;
        hash = (hash ^ (hash >> 13)) * 0xC2B2AE35u;
        values.at[i] *= hash < threshold ? 0.0f : scale;
    }
    store(y + at, values, count - at);
}

INLINE float normal_cdf(float x) { return 0.5f + 0.5f * erff(x * 0.70710678f); }

KERNEL gelu(const float* x, float* y, index_t count) {
    index_t at = 4 * thread_index();
    Four values = load(x + at, count - at);
    EACH_OF_FOUR values.at[i] *= normal_cdf(values.at[i]);
    store(y + at, values, count - at);
}

KERNEL gelu_backward(const float* x, const float* grad, float* x_grad, index_t count) {
    index_t at = 4 * thread_index();
    Four inputs = load(x + at, count - at), grads = load(grad + at, count - at);
    EACH_OF_FOUR {
        float input = inputs.at[i];
        grads.at[i] *= normal_cdf(input) + 0.39894228f * input * __expf(-0.5f * input * input);
    }
    store(x_grad + at, grads, count - at);
}

struct LstmGates {
    float input, forget, output, candidate;

    INLINE LstmGates(const float* gates, index_t size) {
        input = 1.0f / (1.0f + expf(-gates[0]));
        forget = 1.0f / (1.0f + expf(-gates[size]));
        output = 1.0f / (1.0f + expf(-gates[2 * size]));
        candidate = tanhf(gates[3 * size]);
    }
};

KERNEL lstm_cell(const float* gates, const float* cell, float* hidden, float* next, index_t count, index_t size) {
    index_t at = thread_index();
    if (at >= count) return;
    LstmGates gate(gates + at / size * 4 * size + at % size, size);
    float state = gate.forget * cell[at] + gate.input * gate.candidate;
    next[at] = state;
    hidden[at] = gate.output * tanhf(state);
}

KERNEL lstm_cell_backward(const float* gates, const float* cell, const float* hidden_grad, const float* next_grad,
                          float* gates_grad, float* cell_grad, index_t count, index_t size) {
    index_t at = thread_index(), first = at / size * 4 * size + at % size;
    if (at >= count) return;
    LstmGates gate(gates + first, size);
    float squashed = tanhf(gate.forget * cell[at] + gate.input * gate.candidate);
    float grad = next_grad[at] + hidden_grad[at] * gate.output * (1.0f - squashed * squashed);
    gates_grad[first] = grad * gate.candidate * gate.input * (1.0f - gate.input);
    gates_grad[first + size] = grad * cell[at] * gate.forget * (1.0f - gate.forget);
    gates_grad[first + 2 * size] = hidden_grad[at] * squashed * gate.output * (1.0f - gate.output);
    gates_grad[first + 3 * size] = grad * gate.input * (1.0f - gate.candidate * gate.candidate);
    cell_grad[at] = grad * gate.forget;
}

// Each thread strides over the tensor, so that few warps contend for `sum`.
KERNEL add_squares(const float* x, float* sum, index_t count) {
    float own = 0.0f;
    for (index_t at = 4 * thread_index(); at < count; at += 4 * (index_t)gridDim.x * blockDim.x) {
        Four values = load(x + at, count - at);
        EACH_OF_FOUR own += values.at[i] * values.at[i];
    }
    own = warp_sum(own);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

// `rounded` and `used_rows` may be null.
KERNEL adam(float* weights, bf16* rounded, float* first, float* second, float* grad, const unsigned char* used_rows,
            index_t count, index_t columns, float beta1, float beta2, float epsilon, float step_size, float shrink,
            float grad_scale) {
    index_t at = 4 * thread_index(), valid = count - at;
    Four values = load(weights + at, valid), grads = load(grad + at, valid);
    Four means = load(first + at, valid), squares = load(second + at, valid);
    EACH_OF_FOUR if (i < valid && (!used_rows || used_rows[(at + i) / columns])) {
        float scaled = grads.at[i] * grad_scale;
        means.at[i] = beta1 * means.at[i] + (1.0f - beta1) * scaled;
        squares.at[i] = beta2 * squares.at[i] + (1.0f - beta2) * scaled * scaled;
        values.at[i] = shrink * values.at[i] - step_size * means.at[i] / (sqrtf(squares.at[i]) + epsilon);
    }
    store(weights + at, values, valid);
    if (rounded) store(rounded + at, values, valid);
    store(first + at, means, valid);
    store(second + at, squares, valid);
    store(grad + at, Four{}, valid);
}
