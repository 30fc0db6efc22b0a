#include "templates/trial.h"

#include <math.h>

static const char *const status_names[AT_STATUSES] = {
    "ok",         "build_error",    "load_error",    "crash",
    "timeout",    "wrong_result",   "out_of_memory", "run_error",
    "bad_metric", "endless_output", "over_limit"};

at_trial *at_trial_new(at_config *config) {
    at_trial *trial = g_new(at_trial, 1);
    *trial = (at_trial){.config = config, .cost = NAN, .confirmed_cost = NAN, .error = NAN};
    return trial;
}

at_trial *at_trial_copy(const at_trial *trial) {
    at_trial *copy = g_memdup2(trial, sizeof *trial);
    copy->config = at_config_copy(trial->config);
    copy->message = g_strdup(trial->message);
    return copy;
}

void at_trial_free(at_trial *trial) {
    g_free(trial->config);
    g_free(trial->message);
    g_free(trial);
}

void at_trial_fail(at_trial *trial, at_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(trial->message);
    trial->message = g_strstrip(g_utf8_make_valid(message, -1));
    trial->status = status;
    trial->cost = trial->confirmed_cost = NAN;
}

double at_trial_best_known_cost(const at_trial *trial) {
    return isnan(trial->confirmed_cost) ? trial->cost : trial->confirmed_cost;
}

const char *at_status_name(at_status status) {
    return status_names[status];
}

at_status at_status_from_name(const char *name) {
    at_status status = 0;
    while (status < AT_STATUSES && strcmp(status_names[status], name) != 0)
        status++;
    return status;
}
