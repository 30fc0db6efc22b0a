/* The look-ups that a request asks for. */
#pragma once

#include "cli/request.h"
#include "emit/library.h"

typedef struct {
    at_log *log; /* may be NULL */
    /* One; or for a bundle, those with most features first, and last their baseline. */
    GPtrArray *destinations;
    /* For each workload, one for each destination. */
    GPtrArray *problems, *answers;
} at_findings;

/* Reads the workloads and the destinations, and makes the problems. */
gboolean at_findings_start(at_findings *findings, at_request *request, gboolean may_be_many,
                           GError **error);

/* Makes the problems of workloads that have been read, for a setting that must outlive them. */
gboolean at_findings_start_at(at_findings *findings, const at_request *request,
                              const at_setting *setting, GError **error);

/* With `only_tuned`, any other answer is a failure. */
gboolean at_findings_look_up(at_findings *findings, gboolean only_tuned, GError **error);

/* One for each answer, with no name. */
at_kernel *at_findings_kernels(const at_findings *findings);

void at_findings_clear(at_findings *findings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_findings, at_findings_clear)
