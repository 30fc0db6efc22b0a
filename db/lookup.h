/* Which configuration to use for a problem. Measures nothing, and starts no compiler. */
#pragma once

#include "db/log.h"
#include "templates/problem.h"
#include "templates/trial.h"

typedef enum { AT_TUNED, AT_NEAREST, AT_DEFAULT } at_origin;

typedef struct {
    at_origin origin;
    at_trial *trial; /* has a cost only if tuned; a confirmed one unless its run was cut short */
    /* If not tuned: the parts of the key in which the workload's closest record differs. */
    GPtrArray *differences;
} at_answer;

/* `log` may be NULL. The problem must outlive the answer. */
at_answer *at_lookup(at_log *log, const at_problem *problem, GError **error);
void at_answer_free(at_answer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_answer, at_answer_free)

const char *at_origin_name(at_origin origin);
