/* The functions of a network's element-wise steps. They need no libm, and are straight lines of
 * selections, which compilers turn into vectors. Each is right to about 1e-6. */

typedef union {
    float real;
    int32_t bits;
} word;

static inline float from_bits(int32_t bits) {
    word w;
    w.bits = bits;
    return w.real;
}

static inline int32_t bits_of(float x) {
    word w = {x};
    return w.bits;
}

#define ENDLESS from_bits(0x7F800000)
#define NO_NUMBER from_bits(0x7FC00000)

static inline float add(float a, float b) {
    return a + b;
}

static inline float subtract(float a, float b) {
    return a - b;
}

static inline float multiply(float a, float b) {
    return a * b;
}

static inline float divide(float a, float b) {
    return a / b;
}

static inline float negate(float x) {
    return -x;
}

static inline float reciprocal(float x) {
    return 1 / x;
}

static inline float magnitude(float x) {
    return from_bits(bits_of(x) & 0x7FFFFFFF);
}

static inline float least(float a, float b) {
    return b < a || b != b ? b : a;
}

static inline float most(float a, float b) {
    return b > a || b != b ? b : a;
}

static inline float within(float x, float low, float high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* Adding 1.5 * 2^23 rounds a small float, ties to even, into the low bits. */
static inline int32_t nearest_whole(float x) {
    return (int32_t)((uint32_t)bits_of(x + 12582912.0F) - 0x4B400000U);
}

static inline float round_down(float x) {
    int is_small = magnitude(x) < 8388608.0F;
    float whole = (float)(int32_t)(is_small ? x : 0);
    return is_small ? whole - (whole > x ? 1.0F : 0.0F) : x;
}

static inline float round_up(float x) {
    return -round_down(-x);
}

/* Newton's steps on the reciprocal, from halving the exponent. Tiny values are scaled first. */
static inline float square_root(float x) {
    float scaled = x < 1e-30F ? magnitude(x) * 0x1p64F : x;
    float inverse = from_bits(0x5F375A86 - (bits_of(magnitude(scaled)) >> 1));
    inverse *= 1.5F - 0.5F * scaled * inverse * inverse;
    inverse *= 1.5F - 0.5F * scaled * inverse * inverse;
    float root = scaled * inverse;
    root += 0.5F * inverse * (scaled - root * root);
    root = x < 1e-30F ? root * 0x1p-32F : root;
    return x < 0 ? NO_NUMBER : x == ENDLESS ? x : root;
}

/* 2^n times a minimax fit of the rest. It is endless from 88.4 on, and never below 1e-38. */
static inline float bounded_exponential(float x) {
    x = within(x, -87, 89);
    int32_t n = nearest_whole(x * 1.44269504F);
    float r = x - (float)n * 0.693359375F + (float)n * 2.12194440e-4F;
    float fit =
        1 +
        r * (0.999999707F +
             r * (0.499991492F + r * (0.166676366F + r * (0.0418979761F + r * 0.00829030621F))));
    return fit * from_bits((int32_t)(((uint32_t)n + 127) << 23));
}

static inline float exponential(float x) {
    float root = bounded_exponential(0.5F * x);
    return root * root;
}

/* With x = 2^n m and m near 1, log m = 2 atanh((m - 1) / (m + 1)). */
static inline float logarithm(float x) {
    int32_t bits = bits_of(magnitude(x < 1e-30F ? x * 0x1p64F : x));
    int32_t n = (int32_t)(((uint32_t)bits + 0x004AFB0DU) >> 23) - 127;
    float m = from_bits((int32_t)((uint32_t)bits - ((uint32_t)n << 23)));
    float s = (m - 1) / (m + 1), t = s * s;
    float result = (float)(x < 1e-30F ? n - 64 : n) * 0.693147181F +
                   2 * s * (1 + t * (1.0F / 3 + t * (1.0F / 5 + t * (1.0F / 7 + t * (1.0F / 9)))));
    return x > 0 ? (x == ENDLESS ? x : result) : x == 0 ? -ENDLESS : NO_NUMBER;
}

static inline float power(float x, float y) {
    float size = y == 0 || magnitude(x) == 1 ? 1 : exponential(y * logarithm(magnitude(x)));
    float with_sign = round_down(y / 2) == y / 2 ? size : -size;
    return x < 0 ? (round_down(y) == y ? with_sign : NO_NUMBER) : size;
}

static inline float hyperbolic_tangent(float x) {
    float t = x * x, far = 1 - 2 / (bounded_exponential(2 * x) + 1);
    float near_zero = x * (1 - t * (1.0F / 3 - t * (2.0F / 15 - t * (17.0F / 315))));
    return t < 0.0625F ? near_zero : far;
}

/* 1 - erf(x) for x from 0 on, by formula 7.1.26 of Abramowitz and Stegun. */
static inline float error_tail(float x) {
    float u = 1 / (1 + 0.3275911F * x);
    return bounded_exponential(-x * x) * u *
           (0.254829592F +
            u * (-0.284496736F + u * (1.421413741F + u * (-1.453152027F + u * 1.061405429F))));
}

static inline float error_function(float x) {
    float t = x * x, far = 1 - error_tail(magnitude(x));
    float near_zero =
        1.12837917F * x * (1 - t * (1.0F / 3 - t * (0.1F - t * (1.0F / 42 - t * (1.0F / 216)))));
    return t < 0.2F ? near_zero : x < 0 ? -far : far;
}

static inline float sigmoid(float x) {
    return 1 / (1 + bounded_exponential(-x));
}

static inline float softplus(float x) {
    float small = exponential(-magnitude(x));
    return (x > 0 ? x : 0) +
           (small < 0.01F ? small * (1 - small * (0.5F - small / 3)) : logarithm(1 + small));
}

static inline float mish(float x) {
    return x * hyperbolic_tangent(softplus(x));
}

static inline float gelu(float x) {
    float size = within(magnitude(x), 0, 12);
    return (x < 0 ? 0 : x) - 0.5F * size * error_tail(size * 0.707106781F);
}

static inline float gelu_by_tanh(float x) {
    return x * sigmoid(1.59576912F * x * (1 + 0.044715F * x * x));
}

static inline float leaky(float x, float slope) {
    return x < 0 ? slope * x : x;
}

static inline float elu(float x, float alpha) {
    float below = x > -0.01F ? x * (1 + x * (0.5F + x / 6)) : exponential(x) - 1;
    return x < 0 ? alpha * below : x;
}

static inline float selu(float x, float alpha, float gamma) {
    return gamma * elu(x, alpha);
}

static inline float hard_sigmoid(float x, float alpha, float beta) {
    return within(alpha * x + beta, 0, 1);
}

static inline float hard_swish(float x) {
    return x * hard_sigmoid(x, 1.0F / 6, 0.5F);
}

static inline int8_t quantise(float x, float scale, float zero) {
    float steps = x / scale;
    return (int8_t)(nearest_whole(within(steps == steps ? steps : 0, -128 - zero, 127 - zero)) +
                    (int32_t)zero);
}

static inline float dequantise(float steps, float scale, float zero) {
    return (steps - zero) * scale;
}
