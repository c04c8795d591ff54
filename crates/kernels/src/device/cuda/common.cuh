// What all kernels share. NVRTC compiles them when they are first used, and they include no header of the toolkit.

typedef unsigned short bf16;
typedef long long index_t;

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define NEGATIVE_INFINITY __int_as_float(0xff800000)

// Rounds two floats to bf16. The first goes to the low half.
INLINE unsigned pack(float low, float high) {
    unsigned pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

// Sums over each group of LANES neighbouring lanes of a warp.
template <int LANES = 32> INLINE float warp_sum(float value) {
    UNROLLED for (int offset = 1; offset < LANES; offset *= 2) value += __shfl_xor_sync(~0u, value, offset);
    return value;
}

template <int LANES = 32> INLINE float warp_max(float value) {
    UNROLLED for (int offset = 1; offset < LANES; offset *= 2) value = fmaxf(value, __shfl_xor_sync(~0u, value, offset));
    return value;
}

// A thread handles four neighbouring elements, with one wide access where they are aligned. `valid` is the number of
// elements that remain, and those beyond it read as 0.
struct alignas(16) Four {
    float at[4];
};

#define EACH_OF_FOUR UNROLLED for (int i = 0; i < 4; i++)

INLINE Four load(const float* from, index_t valid) {
    if (valid >= 4 && (index_t)from % 16 == 0) return *(const Four*)from;
    Four values;
    EACH_OF_FOUR values.at[i] = i < valid ? from[i] : 0.0f;
    return values;
}

INLINE void store(float* to, Four values, index_t valid) {
    if (valid >= 4 && (index_t)to % 16 == 0) {
        *(Four*)to = values;
    } else {
        EACH_OF_FOUR if (i < valid) to[i] = values.at[i];
    }
}

INLINE void store(bf16* to, Four values, index_t valid) {
    if (valid >= 4 && (index_t)to % 8 == 0) {
        *(uint2*)to = make_uint2(pack(values.at[0], values.at[1]), pack(values.at[2], values.at[3]));
    } else {
        EACH_OF_FOUR if (i < valid) to[i] = (bf16)pack(values.at[i], 0.0f);
    }
}

INLINE index_t thread_index() { return (index_t)blockIdx.x * blockDim.x + threadIdx.x; }
