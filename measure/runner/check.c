#include "measure/runner/check.h"

#include "measure/runner/reply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* About a third of a second of the reference's multiply-adds; each call counts as 20 more. */
static const double reference_budget = 3e8;
enum { CALL_COST = 20, MIN_SAMPLES = 2048, CHUNK = 1024 };

bool checker_start(checker *c) {
    size_t element = tensor_element_size(c->output);
    double affordable = reference_budget / (c->harness->depth + CALL_COST) + MIN_SAMPLES;
    c->count = tensor_count(c->output);
    c->samples = affordable < (double)c->count ? (size_t)affordable / 2 : c->count;
    c->sample_values = malloc(c->samples * element);
    c->expected = calloc(c->count, element);
    c->exact = calloc(c->count, 1);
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
    c->has_witness = c->samples == c->count;
}

static double allowed_difference(const checker *c) {
    return c->output->element == AT_ELEMENT_F32 ? c->tolerance * c->largest : 0;
}

/* The quick way through a chunk that is right. Magnitudes of floats order like their bits, with
 * NaN above all, and as integers the loop vectorises. */
static bool chunk_agrees(const checker *c, const void *output, size_t first, double *worst) {
    size_t element = tensor_element_size(c->output);
    if (c->output->element != AT_ELEMENT_F32)
        return memcmp((const char *)output + first * element,
                      (const char *)c->expected + first * element, CHUNK * element) == 0;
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
    if (c->exact[index])
        return difference;
    if (difference <= allowed_difference(c))
        return 0;
    tensor_set(c->output, c->expected, index, c->harness->reference(c->arguments, index));
    c->exact[index] = 1;
    return fabs(got - tensor_get(c->output, c->expected, index));
}

static bool report_mismatch(const checker *c, const void *output, size_t index, double error) {
    char place[128];
    tensor_name_element(c->output, index, place, sizeof place);
    double got = tensor_get(c->output, output, index);
    return reject("wrong_result %.3g %s%s is %.7g, but should be %.7g%s", error, c->output->name,
                  place, got, tensor_get(c->output, c->expected, index),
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
