#include "measure/runner/check.h"

#include "measure/runner/reply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* About a third of a second of the reference's multiply-adds; each call counts as 20 more. */
static const double reference_budget = 3e8;
enum { CALL_COST = 20, MIN_SAMPLES = 2048, CHUNK = 1024, PLACE_BYTES = 128 };

bool checker_start(checker *c) {
    size_t element = tensor_element_size(c->output);
    double affordable = reference_budget / (c->harness->depth + CALL_COST) + MIN_SAMPLES;
    c->count = tensor_count(c->output);
    c->samples =
        c->harness->reference && affordable < (double)c->count ? (size_t)affordable / 2 : c->count;
    c->has_witness = c->samples == c->count;
    c->expected = calloc(c->count, element);
    c->sample_values = c->has_witness ? c->expected : malloc(c->samples * element);
    c->exact = calloc(c->count, 1);
    if (c->exact && c->has_witness)
        memset(c->exact, 1, c->count);
    return (c->sample_values && c->expected && c->exact) ||
           reject("out_of_memory there is no room for the reference result");
}

/* Each coordinate is one of the first two or last two in a quarter of the draws. */
static size_t draw_element(const tensor *t, uint64_t *state) {
    size_t index = 0;
    for (int axis = 0; axis < AT_RUNNER_RANK && t->extents[axis]; axis++) {
        size_t extent = t->extents[axis];
        uint64_t bits = next_random(state);
        size_t coordinate = bits & 3 ? (size_t)(bits >> 8) : 2 * extent - 2 + (bits >> 2 & 3);
        index = index * extent + coordinate % extent;
    }
    return index;
}

void checker_take_samples(checker *c, bool given) {
    uint64_t state = 0;
    c->largest = 0;
    for (size_t i = 0; i < c->samples; i++) {
        size_t index = c->samples == c->count ? i : draw_element(c->output, &state);
        if (!given)
            tensor_set(c->output, c->sample_values, i, c->harness->reference(c->arguments, index));
        double value = tensor_get(c->output, c->sample_values, i);
        tensor_set(c->output, c->expected, index, value);
        c->exact[index] = 1;
        c->largest = fabs(value) > c->largest ? fabs(value) : c->largest;
    }
}

static bool is_identical(const checker *c, const void *output, size_t first, size_t count) {
    size_t element = tensor_element_size(c->output);
    return memcmp((const char *)output + first * element,
                  (const char *)c->expected + first * element, count * element) == 0;
}

static bool blame_reference(const checker *c, size_t index, const char *fault) {
    char place[PLACE_BYTES];
    tensor_name_element(c->output, index, place, sizeof place);
    return reject("crash %s%s %s", c->output->name, c->has_witness ? place : "", fault);
}

bool checker_take_whole(checker *c, const void *result, bool is_second) {
    if (!is_second)
        memcpy(c->expected, result, c->count * tensor_element_size(c->output));
    if (!is_second || is_identical(c, result, 0, c->count))
        return true;
    size_t index = 0;
    while (is_identical(c, result, index, 1))
        index++;
    return blame_reference(c, index,
                           "differs between two runs of it; set every element of an 'out' "
                           "argument, or declare that 'inout'");
}

bool checker_find_scale(checker *c) {
    c->largest = 0;
    for (size_t i = 0; i < c->samples; i++) {
        double size = fabs(tensor_get(c->output, c->sample_values, i));
        if (!isfinite(size))
            return blame_reference(c, i,
                                   "is not finite; set every element, and give the inputs a "
                                   "'range' in which the results exist");
        c->largest = size > c->largest ? size : c->largest;
    }
    return true;
}

static double allowed_difference(const checker *c) {
    return at_type_is_whole(c->output->element) ? 0 : c->tolerance * c->largest;
}

/* Doubles always have a whole reference. */
static bool doubles_agree(const checker *c, const double *got, size_t first, double *worst) {
    double allowed = allowed_difference(c), most = *worst;
    for (size_t i = first; i < first + CHUNK; i++) {
        double difference = fabs(got[i] - ((const double *)c->expected)[i]);
        if (!(difference <= allowed))
            return false;
        most = difference > most ? difference : most;
    }
    *worst = most;
    return true;
}

/* The quick way through a chunk that is right. Magnitudes of floats order like their bits, with
 * NaN above all, and as integers the loop vectorises. */
static bool chunk_agrees(const checker *c, const void *output, size_t first, double *worst) {
    if (c->output->element != AT_F32)
        return is_identical(c, output, first, CHUNK) ||
               (c->output->element == AT_F64 && doubles_agree(c, output, first, worst));
    const float *got = (const float *)output + first,
                *expected = (const float *)c->expected + first;
    const unsigned char *exact = c->exact + first;
    union magnitude {
        float value;
        int32_t bits;
    };
    int32_t any = 0, from_reference = 0;
    for (int i = 0; i < CHUNK; i++) {
        int32_t bits = (union magnitude){got[i] - expected[i]}.bits & INT32_MAX;
        any = bits > any ? bits : any;
        bits &= -(int32_t)exact[i];
        from_reference = bits > from_reference ? bits : from_reference;
    }
    if (!((union magnitude){.bits = any}.value <= allowed_difference(c)))
        return false;
    *worst = fmax(*worst, (union magnitude){.bits = from_reference}.value);
    return true;
}

static double judge_element(checker *c, const void *output, size_t index) {
    double got = tensor_get(c->output, output, index);
    if (!c->exact[index] && !c->has_witness && fabs(got) <= 2 * c->largest)
        tensor_set(c->output, c->expected, index, got);
    double difference = fabs(got - tensor_get(c->output, c->expected, index));
    if (c->exact[index]) /* doubles cannot tell all 64-bit integers apart */
        return at_type_is_whole(c->output->element) && !is_identical(c, output, index, 1)
                   ? fmax(difference, 1)
                   : difference;
    if (difference <= allowed_difference(c))
        return 0;
    tensor_set(c->output, c->expected, index, c->harness->reference(c->arguments, index));
    c->exact[index] = 1;
    return fabs(got - tensor_get(c->output, c->expected, index));
}

static bool report_mismatch(const checker *c, const void *output, size_t index, double error) {
    char place[PLACE_BYTES];
    tensor_name_element(c->output, index, place, sizeof place);
    double got = tensor_get(c->output, output, index);
    int digits = c->output->element == AT_F32 ? 7 : 16;
    return reject("wrong_result %.3g %s%s is %.*g, but should be %.*g%s", error, c->output->name,
                  place, digits, got, digits, tensor_get(c->output, c->expected, index),
                  isnan(got) || fabs(got) > 1e37
                      ? ": it was never written, or came from memory that was never written"
                      : "");
}

bool checker_judge(checker *c, const void *output, double *error) {
    double worst = 0;
    for (size_t first = 0; first < c->count; first += CHUNK) {
        if (c->has_witness && first + CHUNK <= c->count && chunk_agrees(c, output, first, &worst))
            continue;
        for (size_t index = first; index < first + CHUNK && index < c->count; index++) {
            double difference = judge_element(c, output, index);
            if (!(difference <= allowed_difference(c)))
                return report_mismatch(c, output, index, difference / c->largest);
            worst = difference > worst ? difference : worst;
        }
    }
    c->has_witness = true;
    *error = worst > 0 ? worst / c->largest : 0;
    return true;
}
