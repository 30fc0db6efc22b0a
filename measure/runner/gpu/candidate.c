/* A candidate on a GPU works on copies of the operands. No guard page catches a stray access there,
 * so each copy lies between margins of NaN, and all of them are read back. */
#include "measure/runner/gpu/gpu.h"
#include "measure/runner/gpu/support.h"
#include "measure/runner/operands.h"
#include "measure/runner/reply.h"
#include "measure/runner/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MARGIN = 1 << 14, PATTERN = 0xFF, PIECE = 1 << 20 };

/* Some drivers tell the size of the first cache, not of the last. */
enum { LEAST_FLUSH = 64 << 20 };

/* Starting work on an idle GPU takes microseconds, which many calls must share. */
static const double least_sample_ms = 0.25;

typedef struct {
    const char *name;
    gpu_memory whole, inner;
    size_t size;
} copy;

static struct {
    candidate shown;
    const candidate_setting *setting;
    const gpu_program *program;
    const int64_t *plan;
    copy tensors[AT_RUNNER_ARGUMENTS], packed, workspace, flush;
    void *on_host[AT_RUNNER_ARGUMENTS];
    gpu_arguments arguments;
} now;

static const tensor *tensor_at(int index) {
    return &now.setting->harness->arguments[index];
}

static void place(copy *c, const char *name, size_t size) {
    if (c->whole && c->size == size)
        return;
    if (c->whole)
        gpu->release(c->whole, c->inner);
    gpu_memory whole = gpu->allocate(size + 2 * (size_t)MARGIN);
    gpu->fill(whole, 0, size + 2 * (size_t)MARGIN, PATTERN);
    *c = (copy){name, whole, gpu->part(whole, MARGIN, size), size};
}

static void poison_copy(const copy *c, int poison) {
    if (c->size)
        gpu->fill(c->whole, MARGIN, c->size, poison);
}

/* `expected` is NULL for the pattern. */
static bool holds(const copy *c, size_t offset, size_t size, const unsigned char *expected) {
    static unsigned char piece[PIECE];
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done < PIECE ? size - done : PIECE;
        gpu->read(c->whole, offset + done, part, piece);
        if (expected ? memcmp(piece, expected + done, part) != 0
                     : piece[0] != PATTERN || memcmp(piece, piece + 1, part - 1) != 0)
            return false;
    }
    return true;
}

static bool check_margins(const copy *c) {
    if (c->whole && !holds(c, 0, MARGIN, NULL))
        return reject("wrong_result nan it wrote before the start of %s", c->name);
    return !c->whole || holds(c, MARGIN + c->size, MARGIN, NULL) ||
           reject("wrong_result nan it wrote past the end of %s", c->name);
}

static void add_argument(gpu_arguments *a, const void *value, size_t size) {
    a->values[a->count] = value;
    a->sizes[a->count++] = size;
}

static void add_copy(gpu_arguments *a, const copy *c) {
    add_argument(a, &c->inner, gpu == &gpu_cuda ? sizeof c->inner : sizeof(void *));
}

/* Inputs go there once, since a runner ends with the first candidate that changes one. */
static void place_arguments(void) {
    now.arguments.count = 0;
    for (int i = 0; i < now.setting->harness->count; i++) {
        const tensor *t = tensor_at(i);
        copy *c = &now.tensors[i];
        size_t size = tensor_count(t) * tensor_element_size(t);
        if (!c->whole && t->extents[0] && t->use != AT_USE_IGNORED) {
            place(c, t->name, size);
            if (t->use != AT_USE_OUTPUT)
                gpu->write(c->whole, MARGIN, size, operands_original(i));
        }
        if (now.plan[AT_PLAN_CONSTANTS] >> i & 1 && gpu->write_constant)
            gpu->write_constant(now.program, t->name, size, operands_original(i));
        if (t->extents[0])
            add_copy(&now.arguments, t->use == AT_USE_WEIGHTS ? &now.packed : c);
        else
            add_argument(&now.arguments, operands_original(i), size);
    }
    if (now.plan[AT_PLAN_WORKSPACE] < 0)
        return;
    place(&now.workspace, "the workspace", now.plan[AT_PLAN_WORKSPACE]);
    add_copy(&now.arguments, &now.workspace);
}

static const int64_t *sizes_of(int launch) {
    return now.plan + AT_PLAN_LAUNCHES + launch * AT_LAUNCH_SIZES;
}

static bool fits(const gpu_kernel *k, const int64_t *sizes) {
    size_t threads = 1, shared = k->shared_bytes + sizes[AT_LAUNCH_SHARED];
    for (int axis = 0; axis < 3; axis++) {
        size_t extent = sizes[AT_LAUNCH_BLOCK + axis];
        threads *= extent;
        if (extent > gpu_opened.block[axis])
            return reject(
                "over_limit its blocks have %zu threads along %c, and the device allows %zu",
                extent, "xyz"[axis], gpu_opened.block[axis]);
    }
    if (threads > k->threads && k->registers)
        return reject(
            "over_limit its blocks have %zu threads, but with %d registers each the device "
            "allows %zu",
            threads, k->registers, k->threads);
    if (threads > k->threads)
        return reject(
            "over_limit its blocks have %zu threads, and the device allows this kernel %zu",
            threads, k->threads);
    return shared <= gpu_opened.shared_bytes ||
           reject("over_limit it needs %zu bytes of shared memory, and the device has %zu", shared,
                  gpu_opened.shared_bytes);
}

static bool pack(void) {
    gpu_arguments arguments = {0};
    place(&now.packed, "the packed weights", now.plan[AT_PLAN_PACKED]);
    poison_copy(&now.packed, PATTERN);
    add_copy(&arguments, &now.tensors[now.setting->weights]);
    add_copy(&arguments, &now.packed);
    gpu->launch(now.program->kernels, sizes_of(0), &arguments);
    gpu->finish();
    return check_margins(&now.packed);
}

static bool prepare_run(placement where, int poison) {
    (void)where;
    for (int i = 0; i < now.setting->harness->count; i++)
        if (tensor_at(i)->use == AT_USE_OUTPUT)
            poison_copy(&now.tensors[i], poison);
    poison_copy(&now.workspace, poison);
    return operands_prepare(AT_END, poison, now.on_host);
}

static bool restore(void) {
    bool has_any = false;
    for (int i = 0; i < now.setting->harness->count; i++)
        if (tensor_at(i)->use == AT_USE_UPDATED) {
            gpu->write(now.tensors[i].whole, MARGIN, now.tensors[i].size, operands_original(i));
            has_any = true;
        }
    return has_any;
}

static double run(long calls) {
    double milliseconds = 0;
    for (long left = calls, together; left > 0; left -= together) {
        together = restore() ? 1 : left;
        poison_copy(&now.flush, 0);
        for (long call = 0; call < together; call++)
            for (int i = now.setting->weights >= 0; i < now.program->count; i++)
                gpu->launch(&now.program->kernels[i], sizes_of(i), &now.arguments);
        milliseconds += gpu->finish();
    }
    return fmax(milliseconds, 1e-6) / (double)calls;
}

static bool read_back(void *const *on_host) {
    for (int i = 0; i < now.setting->harness->count; i++) {
        const copy *c = &now.tensors[i];
        if (!check_margins(c))
            return false;
        if (tensor_at(i)->use == AT_USE_OUTPUT || tensor_at(i)->use == AT_USE_UPDATED)
            gpu->read(c->whole, MARGIN, c->size, on_host[i]);
        else if (!holds(c, MARGIN, c->size, operands_original(i)))
            return reject("wrong_result nan it wrote to %s, which is read-only", c->name);
    }
    return check_margins(&now.workspace) && check_margins(&now.packed);
}

static bool judge(double *error) {
    return read_back(now.on_host) && operands_judge(AT_END, error);
}

/* A driver may compile or load a kernel when it is first launched, so that run is not timed. */
const candidate *candidate_on_gpu(const candidate_setting *setting, gpu_program *program,
                                  const int64_t *plan) {
    now.setting = setting;
    now.program = program;
    now.plan = plan;
    size_t workspace = plan[AT_PLAN_WORKSPACE] > 0 ? plan[AT_PLAN_WORKSPACE] : 0;
    for (int i = 0; i < program->count; i++)
        if (!fits(&program->kernels[i], sizes_of(i)))
            return NULL;
    if (!candidate_has_room(setting, workspace, plan[AT_PLAN_PACKED]))
        return NULL;
    place_arguments();
    if (setting->cold)
        place(&now.flush, "",
              2 * gpu_opened.cache_bytes > LEAST_FLUSH ? 2 * gpu_opened.cache_bytes : LEAST_FLUSH);
    if (setting->weights >= 0 && !pack())
        return NULL;
    run(1);
    now.shown = (candidate){prepare_run,
                            run,
                            judge,
                            now.packed.size,
                            workspace,
                            false,
                            setting->cold ? 0 : least_sample_ms};
    return &now.shown;
}

void gpu_run_stand_in(const candidate_setting *setting, void *const *arguments) {
    const struct at_stand_in *s = setting->harness->stand_in;
    gpu_load(memcpy(gpu_allocate_on_host(s->size), s->bundle, s->size), s->size);
    if (!candidate_on_gpu(setting, gpu_find(s->id), s->plan) || !read_back(arguments))
        _Exit(1);
}
