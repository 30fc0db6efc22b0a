/* The tensors exist once for each placement, so that both ends of each meet a guard. */
#include "measure/runner/operands.h"

#include "measure/runner/check.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <math.h>
#include <string.h>

enum { PLACEMENTS = 3, FEW_OUTPUTS = 256, MAX_SEEDS = 16 };

/* Beside results in single precision, those in double get this share of the tolerance. */
static const double double_share = 1e-6;

/* A reference that is quicker than this runs twice, to show that it sets all of its outputs. A
 * stand-in's need not repeat to the bit. */
static const double quick_seconds = 1;

static struct {
    const struct at_harness *harness;
    buffer tensors[PLACEMENTS][AT_RUNNER_ARGUMENTS];
    buffer pristine[AT_RUNNER_ARGUMENTS]; /* of those that are updated */
    const void *originals[AT_RUNNER_ARGUMENTS];
    checker checkers[AT_RUNNER_ARGUMENTS];
    int results[AT_RUNNER_ARGUMENTS], result_count; /* the argument of each checker */
    placement judged;                               /* last */
} all;

static enum at_use use_of(int index) {
    return all.harness->arguments[index].use;
}

static bool is_written(int index) {
    return use_of(index) == AT_USE_OUTPUT || use_of(index) == AT_USE_UPDATED;
}

static bool has_reference(void) {
    return all.harness->reference || all.harness->whole_reference;
}

static bool place(buffer *b, int index, placement where) {
    const tensor *t = &all.harness->arguments[index];
    return buffer_place(b, t->name, tensor_count(t) * tensor_element_size(t),
                        tensor_element_size(t), where);
}

static bool make_originals(uint64_t seed, const unsigned char *given) {
    for (int i = 0; i < all.harness->count; i++) {
        const tensor *t = &all.harness->arguments[i];
        buffer *b = t->use == AT_USE_UPDATED ? &all.pristine[i] : &all.tensors[AT_END][i];
        if (t->use == AT_USE_OUTPUT || t->use == AT_USE_IGNORED)
            continue;
        if (!place(b, i, AT_END))
            return false;
        if (t->is_given) {
            memcpy(b->data, given, b->size);
            given += b->size;
        } else {
            tensor_fill(t, b->data, seed * AT_RUNNER_ARGUMENTS + i);
        }
        buffer_protect(b, false);
        all.originals[i] = b->data;
    }
    return true;
}

const void *operands_original(int index) {
    return all.originals[index];
}

bool operands_restore(placement where) {
    bool has_any = false;
    for (int i = 0; i < all.harness->count; i++)
        if (use_of(i) == AT_USE_UPDATED) {
            memcpy(all.tensors[where][i].data, all.originals[i], all.pristine[i].size);
            has_any = true;
        }
    return has_any;
}

bool operands_prepare(placement where, int poison, void *arguments[]) {
    for (int i = 0; i < all.harness->count; i++) {
        buffer *b = &all.tensors[where][i];
        if (!b->data && (is_written(i) || use_of(i) == AT_USE_INPUT)) {
            if (!place(b, i, where))
                return false;
            if (!is_written(i))
                memcpy(b->data, all.originals[i], b->size);
            buffer_protect(b, is_written(i));
        }
        if (use_of(i) == AT_USE_OUTPUT)
            memset(b->data, poison, b->size);
        arguments[i] = b->data;
    }
    operands_restore(where);
    return true;
}

void operands_evict(placement where) {
    for (int i = 0; i < all.harness->count; i++)
        system_evict(all.tensors[where][i].data, all.tensors[where][i].size);
}

bool operands_judge(placement where, double *error) {
    *error = 0;
    all.judged = where;
    for (int r = 0; r < all.result_count; r++) {
        const buffer *b = &all.tensors[where][all.results[r]];
        double own = 0;
        if (!buffer_check_margins(b) ||
            (has_reference() && !checker_judge(&all.checkers[r], b->data, &own)))
            return false;
        *error = fmax(*error, own);
    }
    return true;
}

void operands_send_output(void) {
    const buffer *b = &all.tensors[all.judged][all.results[0]];
    reply("ok %" SIZE, b->size);
    reply_bytes(b->data, b->size);
}

static bool start_checkers(double tolerance) {
    bool has_single = false;
    for (int i = 0; i < all.harness->count; i++)
        has_single |= is_written(i) && all.harness->arguments[i].element == AT_F32;
    for (int i = 0; i < all.harness->count; i++) {
        const tensor *t = &all.harness->arguments[i];
        if (!is_written(i))
            continue;
        all.results[all.result_count] = i;
        checker *c = &all.checkers[all.result_count++];
        *c = (checker){all.harness, t, all.originals,
                       has_single && t->element == AT_F64 ? double_share * tolerance : tolerance};
        if (has_reference() && !checker_start(c))
            return false;
    }
    return true;
}

static bool run_whole_reference(double *seconds) {
    void *arguments[AT_RUNNER_ARGUMENTS];
    for (int pass = 0; pass < (all.harness->stand_in ? 1 : 2) && *seconds < quick_seconds; pass++) {
        if (!operands_prepare(AT_END, pass ? 0x7F : 0xFF, arguments))
            return false;
        double start = system_seconds();
        all.harness->whole_reference(arguments);
        *seconds = system_seconds() - start;
        for (int r = 0; r < all.result_count; r++) {
            const buffer *b = &all.tensors[AT_END][all.results[r]];
            if (!buffer_check_margins(b) ||
                !checker_take_whole(&all.checkers[r], b->data, pass > 0))
                return false;
        }
    }
    return true;
}

/* A few outputs can all be near zero by chance, which leaves no scale to judge errors by. */
static bool sample_reference(const void *given, bool is_known, double *seconds) {
    checker *c = all.checkers;
    for (uint64_t seed = 0;
         seed == 0 || (c->count < FEW_OUTPUTS && c->largest < 0.25 && seed < MAX_SEEDS); seed++) {
        if (!make_originals(seed, given))
            return false;
        double start = system_seconds();
        checker_take_samples(c, is_known);
        *seconds = (system_seconds() - start) * (double)c->count / (double)c->samples;
    }
    return true;
}

static size_t sample_bytes(int result) {
    return all.checkers[result].samples * tensor_element_size(all.checkers[result].output);
}

void operands_set_up(const struct at_harness *harness, double tolerance, const void *given,
                     const void *known, size_t known_size) {
    all.harness = harness;
    if (!start_checkers(tolerance))
        return;
    if (!has_reference()) {
        if (make_originals(0, given))
            reply("ok 0 0");
        return;
    }
    size_t size = 0;
    for (int r = 0; r < all.result_count; size += sample_bytes(r++))
        if (size + sample_bytes(r) <= known_size)
            memcpy(all.checkers[r].sample_values, (const char *)known + size, sample_bytes(r));
    bool is_known =
        known_size == size && (harness->whole_reference || all.checkers->count >= FEW_OUTPUTS);
    double seconds = 0;
    if (harness->whole_reference
            ? !make_originals(0, given) || (!is_known && !run_whole_reference(&seconds))
            : !sample_reference(given, is_known, &seconds))
        return;
    for (int r = 0; r < all.result_count; r++)
        if (!checker_find_scale(&all.checkers[r]))
            return;
    reply("ok %" SIZE " %.6g", is_known ? 0 : size, seconds);
    for (int r = 0; !is_known && r < all.result_count; r++)
        reply_bytes(all.checkers[r].sample_values, sample_bytes(r));
}
