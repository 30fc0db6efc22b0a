/* What a set of trials is filed under in the log. It owns nothing. */
#pragma once

#include "templates/space.h"

/* The task of a recorded space, whose workload is the names of its knobs. */
#define AT_REPLAY_TASK "replay"

/* The task of a program, whose workload is its name. */
#define AT_PROGRAM_TASK "program"

typedef struct {
    const char *task, *workload, *target;
    int threads;
    const char *cache, *cpu, *compiler, *cflags, *metric;
    /* These choose among the trials under a key. */
    const char *cc;
    double tolerance;
    const GPtrArray *spaces;
    const struct at_task *definition; /* of the task; NULL if its workloads have no shapes */
} at_key;

/* The space with this name, or NULL. */
static inline const at_space *at_key_space(const at_key *key, const char *name) {
    for (guint i = 0; i < key->spaces->len; i++)
        if (strcmp(((const at_space *)g_ptr_array_index(key->spaces, i))->name, name) == 0)
            return g_ptr_array_index(key->spaces, i);
    return NULL;
}
