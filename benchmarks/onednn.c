/* One oneDNN primitive, with its plan made and its weights packed before any timing. */
#include <dnnl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* onednn.py fills this in. */
typedef struct {
    int64_t n, h, w, ci, co, kh, kw, stride[2], pad_before[2], pad_after[2], dilation[2], groups;
    int64_t oh, ow, nchw, batched, method, input_type;
    double low, high;
    void *input, *weights, *bias, *residual;
    float *scales;
    int32_t *zero_points;
    void *output;
} job;

/* REORDERED lets oneDNN choose its layout, and times the conversions to and from it. */
enum { CONVOLUTION, REORDERED, MATMUL, INNER_PRODUCT };
enum { MAX_STEPS = 3, MAX_ARGUMENTS = 12 };

typedef struct {
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[MAX_ARGUMENTS];
    int count;
} step;

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static step steps[MAX_STEPS];
static int step_count;

bool onednn_prepare(const job *j);
void onednn_repeat(int calls);

static void must(dnnl_status_t status) {
    if (status == dnnl_success)
        return;
    (void)fprintf(stderr, "oneDNN failed with status %d\n", (int)status);
    abort();
}

static dnnl_memory_desc_t describe(int rank, const dnnl_dim_t *dims, dnnl_data_type_t type,
                                   dnnl_format_tag_t tag) {
    dnnl_memory_desc_t descriptor;
    dnnl_dims_t all = {0};
    memcpy(all, dims, rank * sizeof *dims);
    must(dnnl_memory_desc_create_with_tag(&descriptor, rank, all, type, tag));
    return descriptor;
}

static dnnl_memory_t wrap(const_dnnl_memory_desc_t descriptor, void *data) {
    dnnl_memory_t memory;
    must(dnnl_memory_create(&memory, descriptor, engine, data));
    return memory;
}

static void bind(step *s, int role, dnnl_memory_t memory) {
    s->arguments[s->count++] = (dnnl_exec_arg_t){role, memory};
}

static void execute(const step *s) {
    must(dnnl_primitive_execute(s->primitive, stream, s->count, s->arguments));
}

static step reorder(dnnl_memory_t from, dnnl_memory_t to) {
    const_dnnl_memory_desc_t source, target;
    dnnl_primitive_desc_t plan;
    step s = {0};
    must(dnnl_memory_get_memory_desc(from, &source));
    must(dnnl_memory_get_memory_desc(to, &target));
    must(dnnl_reorder_primitive_desc_create(&plan, source, engine, target, engine, NULL));
    must(dnnl_primitive_create(&s.primitive, plan));
    bind(&s, DNNL_ARG_FROM, from);
    bind(&s, DNNL_ARG_TO, to);
    return s;
}

/* As the user has them, and as the primitive is asked for them. */
typedef struct {
    dnnl_memory_desc_t input, weights, bias, residual, output;
    dnnl_memory_desc_t asked_input, asked_weights, asked_output;
    int channel_mask; /* the axes of the weights that count output channels */
} layouts;

static dnnl_data_type_t input_type(const job *j) {
    return (dnnl_data_type_t[]){dnnl_f32, dnnl_s8, dnnl_u8}[j->input_type];
}

static dnnl_data_type_t other_type(const job *j) {
    return j->input_type ? dnnl_s8 : dnnl_f32;
}

static layouts describe_convolution(const job *j) {
    const dnnl_dims_t input = {j->n, j->ci, j->h, j->w}, output = {j->n, j->co, j->oh, j->ow};
    const dnnl_dims_t weights = {j->groups, j->co / j->groups, j->ci / j->groups, j->kh, j->kw};
    int plain = j->groups == 1;
    dnnl_format_tag_t tag = j->nchw ? dnnl_nchw : dnnl_nhwc;
    dnnl_format_tag_t asked = j->method == REORDERED ? dnnl_format_tag_any : tag;
    return (layouts){
        describe(4, input, input_type(j), tag),
        describe(5 - plain, weights + plain, other_type(j), plain ? dnnl_oihw : dnnl_goihw),
        describe(1, &j->co, dnnl_f32, dnnl_a),
        describe(4, output, dnnl_f32, tag),
        describe(4, output, other_type(j), tag),
        describe(4, input, input_type(j), asked),
        describe(5 - plain, weights + plain, other_type(j), dnnl_format_tag_any),
        describe(4, output, other_type(j), asked),
        plain ? 1 : 3};
}

/* A batch's second operand is no constant, so it is taken as it lies. */
static layouts describe_product(const job *j) {
    bool matmul = j->method == MATMUL;
    int rank = j->batched ? 3 : 2, skip = 3 - rank;
    const dnnl_dims_t input = {j->n, j->w, j->ci}, output = {j->n, j->w, j->co}, bias = {1, j->co};
    const dnnl_dims_t weights = {j->n, matmul ? j->ci : j->co, matmul ? j->co : j->ci};
    dnnl_format_tag_t rows = j->batched ? dnnl_abc : dnnl_ab,
                      turned = j->batched ? dnnl_acb : dnnl_ba;
    return (layouts){
        describe(rank, input + skip, input_type(j), rows),
        describe(rank, weights + skip, other_type(j), matmul ? turned : rows),
        describe(1 + matmul, bias + !matmul, dnnl_f32, matmul ? dnnl_ab : dnnl_a),
        describe(rank, output + skip, dnnl_f32, rows),
        describe(rank, output + skip, other_type(j), rows),
        describe(rank, input + skip, input_type(j), rows),
        describe(rank, weights + skip, other_type(j), j->batched ? turned : dnnl_format_tag_any),
        describe(rank, output + skip, other_type(j), rows),
        matmul ? 2 : 1};
}

/* For the input and the output, in the order that the job has them. */
static const int quantised_roles[] = {DNNL_ARG_SRC, DNNL_ARG_DST};

static void bind_quantisation(step *s, const job *j) {
    const dnnl_dim_t one = 1;
    for (int i = 0; i < 2; i++) {
        bind(s, DNNL_ARG_ATTR_SCALES | quantised_roles[i],
             wrap(describe(1, &one, dnnl_f32, dnnl_a), j->scales + i));
        bind(s, DNNL_ARG_ATTR_ZERO_POINTS | quantised_roles[i],
             wrap(describe(1, &one, dnnl_s32, dnnl_a), j->zero_points + i));
    }
    bind(s, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS,
         wrap(describe(1, &j->co, dnnl_f32, dnnl_a), j->scales + 3));
}

static dnnl_primitive_attr_t describe_epilogue(const job *j, const layouts *l) {
    dnnl_primitive_attr_t attributes;
    dnnl_post_ops_t after;
    must(dnnl_primitive_attr_create(&attributes));
    must(dnnl_post_ops_create(&after));
    if (j->residual)
        must(dnnl_post_ops_append_binary(after, dnnl_binary_add, l->residual));
    if (j->low == 0 && isinf(j->high))
        must(dnnl_post_ops_append_eltwise(after, dnnl_eltwise_relu, 0, 0));
    else if (!isinf(j->low) || !isinf(j->high))
        must(dnnl_post_ops_append_eltwise(after, dnnl_eltwise_clip, (float)j->low, (float)j->high));
    for (int i = 0; j->input_type && i < 2; i++) {
        must(dnnl_primitive_attr_set_scales_mask(attributes, quantised_roles[i], 0));
        must(dnnl_primitive_attr_set_zero_points_mask(attributes, quantised_roles[i], 0));
    }
    if (j->input_type)
        must(dnnl_primitive_attr_set_scales_mask(attributes, DNNL_ARG_WEIGHTS, l->channel_mask));
    must(dnnl_primitive_attr_set_post_ops(attributes, after));
    must(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    return attributes;
}

static dnnl_status_t make_plan(dnnl_primitive_desc_t *plan, const job *j, const layouts *l) {
    dnnl_primitive_attr_t attributes = describe_epilogue(j, l);
    dnnl_memory_desc_t bias = j->bias ? l->bias : NULL;
    const dnnl_dims_t stride = {j->stride[0], j->stride[1]};
    const dnnl_dims_t before = {j->pad_before[0], j->pad_before[1]};
    const dnnl_dims_t after = {j->pad_after[0], j->pad_after[1]};
    const dnnl_dims_t gaps = {j->dilation[0] - 1, j->dilation[1] - 1};
    if (j->method == MATMUL)
        return dnnl_matmul_primitive_desc_create(plan, engine, l->asked_input, l->asked_weights,
                                                 bias, l->asked_output, attributes);
    if (j->method == INNER_PRODUCT)
        return dnnl_inner_product_forward_primitive_desc_create(
            plan, engine, dnnl_forward_inference, l->asked_input, l->asked_weights, bias,
            l->asked_output, attributes);
    return dnnl_convolution_forward_primitive_desc_create(
        plan, engine, dnnl_forward_inference, dnnl_convolution_auto, l->asked_input,
        l->asked_weights, bias, l->asked_output, stride, gaps, before, after, attributes);
}

/* `given` itself if the plan takes its layout, else a new tensor in the plan's. */
static dnnl_memory_t as_planned(dnnl_primitive_desc_t plan, dnnl_query_t which,
                                dnnl_memory_t given) {
    const_dnnl_memory_desc_t wanted = dnnl_primitive_desc_query_md(plan, which, 0), have = NULL;
    if (given)
        must(dnnl_memory_get_memory_desc(given, &have));
    return given && dnnl_memory_desc_equal(wanted, have) ? given
                                                         : wrap(wanted, DNNL_MEMORY_ALLOCATE);
}

bool onednn_prepare(const job *j) {
    must(dnnl_engine_create(&engine, dnnl_cpu, 0));
    must(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    layouts l = j->method >= MATMUL ? describe_product(j) : describe_convolution(j);
    dnnl_primitive_desc_t plan;
    if (make_plan(&plan, j, &l) != dnnl_success)
        return false;
    dnnl_memory_t input = wrap(l.input, j->input), output = wrap(l.output, j->output);
    dnnl_memory_t source = as_planned(plan, dnnl_query_src_md, input);
    dnnl_memory_t target = as_planned(plan, dnnl_query_dst_md, output);
    dnnl_memory_t packed = as_planned(plan, dnnl_query_weights_md, NULL);
    step packing = reorder(wrap(l.weights, j->weights), packed), work = {0};
    execute(&packing);

    must(dnnl_primitive_create(&work.primitive, plan));
    bind(&work, DNNL_ARG_SRC, source);
    bind(&work, DNNL_ARG_WEIGHTS, packed);
    bind(&work, DNNL_ARG_DST, target);
    bind(&work, DNNL_ARG_SCRATCHPAD, as_planned(plan, dnnl_query_scratchpad_md, NULL));
    if (j->bias)
        bind(&work, DNNL_ARG_BIAS, wrap(l.bias, j->bias));
    if (j->residual)
        bind(&work, DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1,
             wrap(l.residual, j->residual));
    if (j->input_type)
        bind_quantisation(&work, j);
    if (source != input)
        steps[step_count++] = reorder(input, source);
    steps[step_count++] = work;
    if (target != output)
        steps[step_count++] = reorder(target, output);
    return true;
}

void onednn_repeat(int calls) {
    for (int call = 0; call < calls; call++)
        for (int i = 0; i < step_count; i++)
            execute(&steps[i]);
    must(dnnl_stream_wait(stream));
}
