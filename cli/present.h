/* Results as JSON, and as text for people. */
#pragma once

#include "cli/request.h"
#include "db/lookup.h"

json_t *at_json_workload(const at_workload *workload);

/* Adds the metric, and PREFIXtime_ms and PREFIXcost, of which the one that does not apply is null.
 * Returns `json`. */
json_t *at_json_add_cost(json_t *json, const char *prefix, const char *metric, double cost);

/* The workload, its setting, the configuration and what is known of it. */
json_t *at_json_result(const at_problem *problem, const at_trial *trial);

json_t *at_json_answer(const at_problem *problem, const at_answer *answer);

/* The one object of `results`; for a file of workloads, an object with all of them. */
json_t *at_json_gather(const at_request *request, json_t *results);

/* Prints `json`, and releases it. */
void at_print_json(json_t *json);

void at_print_heading(const at_problem *problem);
void at_print_field(const char *label, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* "1.5 ms" */
char *at_cost_text(const char *metric, double cost);
void at_print_cost(const char *metric, double cost, const char *more, gboolean is_confirmed);

/* The cost, if there is one, and the configuration. */
void at_print_trial(const at_problem *problem, const at_trial *trial);

/* Nothing if there is none. */
void at_print_baseline(double baseline_ms, const at_trial *trial);

void at_print_tally(const at_request *request, const at_tally *tally, const char *where);

/* Turns control characters into spaces, so that a record cannot steer the terminal. */
char *at_make_printable(char *text);

/* "tuned", or what the answer is instead and why. */
char *at_answer_text(const at_answer *answer);

/* A line on standard error. */
void at_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
