/* What every kind of tuning run shares: its options, progress, interruption and summary. */
#pragma once

#include "cli/progress.h"
#include "cli/request.h"

extern const GOptionEntry at_tuning_options[];

typedef struct {
    double started;
    at_budget budget;
    double timeout; /* 0 if not given */
    int parallel;   /* 0 if not given */
    at_run_info info;
    at_progress progress;
    at_campaign *campaign;
} at_tuning;

/* Reads the options, and catches Ctrl-C from then on. `log_path` may be NULL. */
gboolean at_tuning_start(at_tuning *tuning, const char *log_path, at_run_info info, GError **error);
void at_tuning_clear(at_tuning *tuning);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_tuning, at_tuning_clear)

/* The file given to --replay, or NULL. */
const char *at_tuning_replay_file(void);

/* The budget, less the time that has gone since the start. */
at_budget at_tuning_budget_left(const at_tuning *tuning);

/* Adds what was spent to `json`, and returns it. */
json_t *at_json_add_effort(json_t *json, const at_outcome *outcome);
void at_print_effort(const at_outcome *outcome);

/* Measured in the same way as the best; NAN if it failed or was not tried. */
double at_outcome_default_cost(const at_outcome *outcome);
void at_print_gain(const char *metric, const at_outcome *outcome);

/* Unless all trials failed, which is an error that says the same. */
void at_note_first_failure(const at_outcome *outcome);

/* FALSE if trials were made, or the run was interrupted, and nothing worked. `what` names what was
 * tuned. */
gboolean at_check_outcome(const at_outcome *outcome, const char *what, GError **error);

gboolean at_replay(at_request *request, GError **error);
