/* A configuration, and what became of it. Measuring fills it in; the search and the log read it. */
#pragma once

#include "templates/config.h"

typedef enum {
    AT_OK,
    AT_BUILD_ERROR,
    AT_LOAD_ERROR,
    AT_CRASH,
    AT_TIMEOUT,
    AT_WRONG_RESULT,
    AT_OUT_OF_MEMORY,
    AT_RUN_ERROR,  /* a program did not start, or its exit status was not 0 */
    AT_BAD_METRIC, /* the cost that it reported is missing, or no finite number */
    AT_ENDLESS_OUTPUT,
    AT_OVER_LIMIT, /* of a GPU's threads, registers or shared memory */
    AT_STATUSES,
} at_status;

typedef struct {
    at_config *config;
    at_status status;
    char *message; /* the reason for a failure */
    /* NAN where not known. */
    double cost;           /* in its key's metric, and less is better */
    double confirmed_cost; /* of the code as it is emitted, from fresh runs */
    double error;          /* the largest, as a share of the largest output */
    gint64 workspace_bytes, packed_bytes;
    double build_seconds, run_seconds; /* what finding this out took */
} at_trial;

/* Takes over `config`. */
at_trial *at_trial_new(at_config *config);
at_trial *at_trial_copy(const at_trial *trial);
void at_trial_free(at_trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_trial, at_trial_free)

/* A failed trial has no cost. */
void at_trial_fail(at_trial *trial, at_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The confirmed cost where there is one. */
double at_trial_best_known_cost(const at_trial *trial);

const char *at_status_name(at_status status);
/* AT_STATUSES if there is no such name. */
at_status at_status_from_name(const char *name);
