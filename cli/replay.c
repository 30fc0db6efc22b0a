#include "cli/present.h"
#include "cli/tuning.h"
#include "db/exchange/recording_file.h"
#include "measure/replay_evaluator.h"
#include "templates/error.h"

#include <math.h>

static void present(const at_request *request, const at_recording *recording,
                    const at_outcome *outcome) {
    const at_trial *best = outcome->best;
    double ms = best ? best->cost : NAN, score = recording->optimum / ms;
    guint size = recording->readings->len;
    if (request->json) {
        at_print_json(at_json_add_effort(
            json_pack("{ss so so sn so so sI}", "template", recording->space->name, "config",
                      best ? at_config_to_json(best->config) : json_null(), "time_ms",
                      at_json_number(ms), "default_time_ms", "optimum_ms",
                      at_json_number(recording->optimum), "score", at_json_number(score), "size",
                      (json_int_t)size),
            outcome));
        return;
    }
    printf("%s, %u configurations\n", recording->key.cpu, size);
    if (best) {
        g_autofree char *knobs = at_config_text(best->config);
        at_print_field("time", "%.4g ms", ms);
        at_print_field("knobs", "%s", knobs);
        at_print_field("score", "%.3f of the optimum, %.4g ms", score, recording->optimum);
    }
    at_print_effort(outcome);
}

gboolean at_replay(at_request *request, GError **error) {
    const char *stray = at_request_first_option(request, AT_TAKES_ANYTHING - 1);
    if (stray)
        return at_refuse(error, "--replay measures nothing, so --%s has no meaning; leave it out",
                         stray);
    g_auto(at_tuning) tuning = {0};
    if (!at_tuning_start(&tuning, request->db, (at_run_info){0}, error))
        return FALSE;
    g_autoptr(at_recording) recording = at_recording_read(at_tuning_replay_file(), error);
    if (!recording)
        return FALSE;
    g_autoptr(at_evaluator) evaluator = at_replay_evaluator_new(recording, MAX(tuning.parallel, 1));
    g_auto(at_outcome) outcome = {0};
    if (!at_campaign_run(tuning.campaign, &(at_job){&recording->key, NULL, evaluator}, &outcome, 1,
                         at_tuning_budget_left(&tuning), error))
        return FALSE;
    at_progress_finish(&tuning.progress);
    present(request, recording, &outcome);
    return at_check_outcome(&outcome, recording->key.cpu, error);
}
