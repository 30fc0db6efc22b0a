/* What to generate code for, in TVM's syntax: `llvm -mtriple=T -mcpu=C -mattr=+a,-b`. With `c` in
 * place of `llvm`, the code is ISO C99. gpu_target.h has the others. */
#pragma once

#include "templates/gpu_target.h"
#include "templates/platform.h"

typedef struct {
    at_platform platform;
    at_feature_set features;
    gboolean is_plain_c;
    at_gpu gpu; /* if it has an API, the platform is this program's, with no features */
} at_target;

static inline gboolean at_target_equal(const at_target *a, const at_target *b) {
    return a->platform == b->platform && a->features == b->features &&
           a->is_plain_c == b->is_plain_c && memcmp(&a->gpu, &b->gpu, sizeof a->gpu) == 0;
}

/* All that `cpu` can do. */
static inline at_target at_target_of(const at_cpu *cpu) {
    return (at_target){cpu->platform, cpu->features, .gpu = cpu->gpu};
}

/* What the text leaves open is taken from `cpu`, the one that measures. */
gboolean at_target_parse(const char *text, const at_cpu *cpu, at_target *target, GError **error);

/* The same text for equal targets, however they were spelt. It parses to the same target. */
char *at_target_text(const at_target *target);

/* Refuses a target whose code `cpu` cannot run, naming what it lacks. */
gboolean at_target_check_cpu(const at_target *target, const at_cpu *cpu, GError **error);

/* Whether `text` is a target that `cpu` can run. */
static inline gboolean at_cpu_runs(const at_cpu *cpu, const char *text) {
    at_target target;
    return at_target_parse(text, cpu, &target, NULL) && at_target_check_cpu(&target, cpu, NULL);
}

/* The triple that a compiler for another architecture needs to be told. */
const char *at_target_triple(const at_target *target);

/* What turns on its features in a `target` attribute or pragma; "" if it has the baseline's. */
char *at_target_attribute(const at_target *target, gboolean for_clang);

/* Appends the flags that turn on the target's features, in gcc and clang alike. */
void at_target_add_flags(const at_target *target, GStrvBuilder *flags);

/* With the features that a compiler's `flags` turn on, as far as their names tell. */
at_target at_target_with_flags(const at_target *target, const at_cpu *cpu, const char *flags);

/* The macro that compilers define for a feature. */
char *at_feature_macro(const at_feature *feature);

/* Sets VECTOR_LANES, VECTOR_REGISTERS, HAS_VECTOR_TYPES and a HAS_ for each feature; or a GPU's
 * facts. */
void at_target_add_facts(const at_target *target, at_scope *facts);
