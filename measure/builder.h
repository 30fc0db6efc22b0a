/* Compiles sources to shared libraries, or to a GPU's binaries, in the background, several to a
 * call of the compiler. */
#pragma once

#include "measure/cores.h"
#include "measure/process.h"
#include "templates/problem.h"

typedef struct at_builder at_builder;

/* Done once it has a library or a failure. */
typedef struct {
    char *key;
    char *source;
    guint users, most_in_batch;
    gboolean is_cached, is_for_gpu;
    GBytes *library; /* shared with the rest of its batch */
    char *failure;
    double seconds; /* its share of the compiler's time */
} at_build;

typedef struct {
    const at_setting *setting;
    const char *fingerprint; /* the compiler's */
    const at_cores *cores;
    int parallel; /* compilers at once */
    at_scratch *scratch;
    const at_waiter *waiter;
    /* Followed by two files, it builds a bundle for a GPU. NULL leaves that to the runner. */
    char *const *gpu_command;
} at_builder_options;

/* What the options point to must outlive the builder. */
at_builder *at_builder_new(const at_builder_options *options);
void at_builder_free(at_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_builder, at_builder_free)

typedef enum {
    AT_BUILD_ALONE = 1, /* otherwise the source must be able to share a file with any other */
    AT_BUILD_FRESH = 2, /* it neither comes from the cache nor goes there */
    AT_BUILD_FOR_GPU = 4,
} at_build_manner;

/* Queues `source`, unless it is in the cache or was asked for before. The builder owns the result,
 * and counts the caller among its users. */
at_build *at_builder_request(at_builder *builder, const char *source, at_build_manner manner);

static inline gboolean at_build_is_done(const at_build *build) {
    return build->library || build->failure;
}

/* Takes in what has finished, and starts what is queued on the spare cores. Does not wait. An
 * error is the machine's fault, not a source's. */
gboolean at_builder_advance(at_builder *builder, GError **error);

/* Starts what is queued on every core, and waits a little for some of it, or for the descriptor
 * `other`, which may be -1. */
gboolean at_builder_wait(at_builder *builder, int other, GError **error);

/* Waits until `build` is done and the measuring cores are free. */
gboolean at_builder_finish(at_builder *builder, const at_build *build, GError **error);

gboolean at_builder_occupies_measuring_cores(const at_builder *builder);

/* Forgets the builds that have no users, and stops them. The finished ones are still in the cache.
 */
void at_builder_sweep(at_builder *builder);
