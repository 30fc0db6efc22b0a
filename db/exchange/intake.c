#include "db/exchange/intake.h"

#include "db/baseline.h"
#include "db/recorder.h"
#include "db/row.h"
#include "templates/error.h"
#include "templates/metric.h"
#include "templates/problem.h"
#include "templates/workload_list.h"

#include <math.h>

/* Others wait for no longer than so many rows take. */
enum { BATCH_ROWS = 40000 };

struct at_intake {
    at_log *log;
    gboolean is_thorough;
    at_tally *tally;
    gint64 uncommitted;
    /* Of the run that the last record belonged to. */
    at_record last;
    GStringChunk *last_texts;
    at_workload *workload; /* NULL unless its task is a built-in one */
    at_setting setting;
    at_space *space;
    gint64 problem_id, run_id;
};

void at_tally_skip(at_tally *tally, const char *source, gint64 line, const GError *reason) {
    g_autofree char *message = line ? g_strdup_printf("%s:%" G_GINT64_FORMAT ": skipped: %s",
                                                      source, line, reason->message)
                                    : g_strdup_printf("%s: skipped: %s", source, reason->message);
    tally->complain(message, ++tally->skipped);
}

at_intake *at_intake_new(at_log *log, gboolean is_thorough, at_tally *tally) {
    at_intake *in = g_new(at_intake, 1);
    *in = (at_intake){log, is_thorough, tally, .last_texts = g_string_chunk_new(1024)};
    at_sql_script(log, "PRAGMA cache_size = -65536"); /* a batch then locks out no reader early */
    return in;
}

static void forget_run(at_intake *in) {
    in->run_id = 0;
    g_string_chunk_clear(in->last_texts);
    g_clear_pointer(&in->space, at_space_free);
    g_clear_pointer(&in->workload, at_workload_free);
}

void at_intake_free(at_intake *in) {
    forget_run(in);
    g_string_chunk_free(in->last_texts);
    g_free(in);
}

static gboolean is_same_run(const at_intake *in, const at_record *r) {
    for (guint field = 0; in->run_id && field < AT_F_TEMPLATE; field++)
        if (g_strcmp0(r->texts[field], in->last.texts[field]) != 0 ||
            (r->numbers[field] != in->last.numbers[field] &&
             !(isnan(r->numbers[field]) && isnan(in->last.numbers[field]))))
            return FALSE;
    return in->run_id != 0;
}

static gboolean read_setting(at_intake *in, const at_record *r, GError **error) {
    const char *cache = r->texts[AT_F_CACHE];
    double threads = r->numbers[AT_F_THREADS];
    if (threads < 1 || threads > AT_MAX_THREADS)
        return at_refuse(error, "\"threads\" must be from 1 to %d", AT_MAX_THREADS);
    if (strcmp(cache, "warm") != 0 && strcmp(cache, "cold") != 0)
        return at_refuse(error, "\"cache\" must be warm or cold");
    in->setting = (at_setting){.threads = (int)threads,
                               .cold_cache = strcmp(cache, "cold") == 0,
                               .tolerance = r->numbers[AT_F_TOLERANCE]};
    if (!at_target_parse(r->texts[AT_F_TARGET], &in->setting.cpu, &in->setting.target, error))
        return FALSE;
    /* A user's task is known only where its template is, so its workloads stay as they come. */
    g_autoptr(GPtrArray) builtin = at_templates_serving(NULL, NULL);
    if (!at_task_find(r->texts[AT_F_TASK], NULL, NULL) && at_is_identifier(r->texts[AT_F_TASK]) &&
        !at_templates_find(builtin, r->texts[AT_F_TEMPLATE]))
        return TRUE;
    in->workload = at_workload_parse(r->texts[AT_F_TASK], r->texts[AT_F_WORKLOAD], NULL, error);
    return in->workload != NULL;
}

static gboolean enter_run(at_intake *in, const at_record *r, GError **error) {
    forget_run(in);
    const char *const *t = r->texts;
    const double *n = r->numbers;
    if (!at_record_check(r, 0, AT_F_TEMPLATE, error))
        return FALSE;
    gboolean is_kernel =
        strcmp(t[AT_F_TASK], AT_REPLAY_TASK) != 0 && strcmp(t[AT_F_TASK], AT_PROGRAM_TASK) != 0;
    if (is_kernel && !read_setting(in, r, error))
        return FALSE;
    g_autofree char *target =
        is_kernel ? at_target_text(&in->setting.target) : g_strdup(t[AT_F_TARGET]);
    in->problem_id = at_problem_id(
        in->log, &(at_key){in->workload ? in->workload->task->name : t[AT_F_TASK],
                           in->workload ? in->workload->text : t[AT_F_WORKLOAD], target,
                           is_kernel ? in->setting.threads : 0, t[AT_F_CACHE], t[AT_F_CPU],
                           t[AT_F_COMPILER], t[AT_F_CFLAGS], at_record_metric(r)});
    at_sql_finish(in->log,
                  at_sql(in->log,
                         "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
                         "ON CONFLICT (problem, uid) DO UPDATE SET "
                         "(cc, result_cost) = (ifnull(cc, ?5), ifnull(result_cost, ?14)) WHERE cc "
                         "IS NULL AND ?5 NOTNULL OR result_cost IS NULL AND ?14 NOTNULL",
                         "isssssdddsssdd", in->problem_id, t[AT_F_RUN], t[AT_F_STARTED_AT],
                         t[AT_F_VERSION], t[AT_F_CC], t[AT_F_TUNER], n[AT_F_SEED],
                         n[AT_F_TOLERANCE], n[AT_F_TIMEOUT], t[AT_F_DEVICE], t[AT_F_CPU_TARGET],
                         t[AT_F_COMMIT], n[AT_F_DIRTY], at_record_cost(r, AT_F_RUN_MS)));
    in->run_id =
        at_sql_finish(in->log, at_sql(in->log, "SELECT id FROM runs WHERE problem = ? AND uid = ?",
                                      "is", in->problem_id, t[AT_F_RUN]));
    at_record_copy(&in->last, r, in->last_texts);
    return TRUE;
}

/* NULL unless the record is of a built-in template as it is now. */
static const at_space *find_space(at_intake *in, const at_record *r) {
    g_autoptr(GPtrArray) templates =
        in->workload ? at_templates_serving(in->workload->task->name, NULL) : NULL;
    const at_template *template =
        templates ? at_templates_find(templates, r->texts[AT_F_TEMPLATE]) : NULL;
    if (!template || strcmp(template->digest, r->texts[AT_F_DIGEST]) != 0)
        return NULL;
    if (!in->space || in->space->template != template) {
        g_autoptr(at_scope) facts = at_setting_facts(&in->setting, in->workload);
        g_clear_pointer(&in->space, at_space_free);
        in->space = at_template_space(template, facts, NULL);
    }
    return in->space;
}

/* Sets `*valid_within` if the configuration could be checked. */
static gboolean check_config(at_intake *in, const at_record *r, double *valid_within,
                             GError **error) {
    const at_space *space =
        in->is_thorough || at_record_has(r, AT_F_CONFIRMED_MS) ? find_space(in, r) : NULL;
    if (!space)
        return TRUE;
    g_autoptr(json_t) json = json_loads(r->texts[AT_F_CONFIG], 0, NULL);
    gboolean exact = FALSE;
    g_autoptr(at_config) config = at_config_from_json(space, json, &exact);
    *valid_within = in->setting.tolerance;
    return (exact && at_config_is_valid(config)) ||
           at_refuse(error, "its configuration is not in the space of %s for %s", space->name,
                     in->workload->text);
}

static gboolean check_trial(const at_record *r, GError **error) {
    if (!at_record_check(r, AT_F_TEMPLATE, AT_F_TVM_TARGET, error))
        return FALSE;
    at_status status = at_status_from_name(r->texts[AT_F_STATUS]);
    if (status == AT_STATUSES)
        return at_refuse(error, "unknown status '%.40s'", r->texts[AT_F_STATUS]);
    gboolean is_time = at_metric_is_time(at_record_metric(r));
    double cost = at_record_cost(r, AT_F_TIME_MS), confirmed = at_record_cost(r, AT_F_CONFIRMED_MS);
    double bound = is_time ? 0 : -INFINITY;
    if (!is_time && !at_metric_is_reported(at_record_metric(r)))
        return at_refuse(error, "\"metric\" must be time, or min or max and a unit");
    if (status == AT_OK ? !(cost > bound) : !isnan(cost))
        return at_refuse(error, "a trial has %s if its status is ok, and else none",
                         is_time ? "a time above 0" : "a cost");
    return isnan(confirmed) || (status == AT_OK && confirmed > bound && r->texts[AT_F_JUDGED_AT]) ||
           at_refuse(error, "%s needs the status ok and \"judged_at\"",
                     is_time ? "\"confirmed_ms\" must be above 0, and" : "\"confirmed_cost\"");
}

/* Of two states of one trial, the one that a final has judged later counts. */
static gboolean add_trial(at_intake *in, const at_record *r, gboolean *is_new, GError **error) {
    const char *const *t = r->texts;
    const double *n = r->numbers;
    double valid_within = NAN;
    if (!check_trial(r, error) || (!is_same_run(in, r) && !enter_run(in, r, error)) ||
        !check_config(in, r, &valid_within, error))
        return FALSE;
    at_sql_finish(in->log, at_sql(in->log,
                                  "INSERT INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, "
                                  "?, ?, ?, ?, ?, ?, ?, ?, ?) "
                                  "ON CONFLICT (run, fingerprint) DO UPDATE SET (status, cost, "
                                  "error, message, valid_within, judged_at, "
                                  "confirmed_cost, default_cost, beaten_by) = (?7, ?8, ?9, ?12, "
                                  "?13, ?14, ?15, ?16, ?17) WHERE ?14 > ifnull(judged_at, '')",
                                  "iiissssddddsdsddd", in->problem_id, in->run_id,
                                  at_fingerprint(t[AT_F_TEMPLATE], t[AT_F_DIGEST], t[AT_F_CONFIG]),
                                  t[AT_F_TEMPLATE], t[AT_F_DIGEST], t[AT_F_CONFIG], t[AT_F_STATUS],
                                  at_record_cost(r, AT_F_TIME_MS), n[AT_F_ERROR], n[AT_F_WORKSPACE],
                                  n[AT_F_PACKED], t[AT_F_MESSAGE], valid_within, t[AT_F_JUDGED_AT],
                                  at_record_cost(r, AT_F_CONFIRMED_MS),
                                  at_record_cost(r, AT_F_DEFAULT_MS), n[AT_F_BEATEN_BY]));
    *is_new = sqlite3_changes(in->log->db) > 0;
    return TRUE;
}

static gboolean add_baseline(at_intake *in, const at_record *r, gboolean *is_new, GError **error) {
    if (!at_record_check(r, 0, AT_F_TARGET, error) ||
        !at_record_check(r, AT_F_TIME_MS, AT_F_TIME_MS + 1, error) ||
        !at_record_check(r, AT_F_TVM_TARGET, AT_FIELDS, error))
        return FALSE;
    g_autoptr(at_workload) workload =
        at_workload_parse(r->texts[AT_F_TASK], r->texts[AT_F_WORKLOAD], NULL, error);
    *is_new = workload && at_baseline_add(in->log, workload, r->texts[AT_F_TVM_TARGET],
                                          r->numbers[AT_F_TIME_MS]);
    return workload != NULL;
}

void at_intake_add(at_intake *in, const at_record *r, const char *source, gint64 line) {
    if (!in->uncommitted++)
        at_sql_script(in->log, "BEGIN IMMEDIATE");
    g_autoptr(GError) reason = NULL;
    gboolean is_new = FALSE;
    if (!(r->texts[AT_F_TVM_TARGET] ? add_baseline : add_trial)(in, r, &is_new, &reason))
        at_tally_skip(in->tally, source, line, reason);
    else
        ++*(is_new ? &in->tally->added : &in->tally->known);
}

gboolean at_intake_commit(at_intake *in, gboolean now, GError **error) {
    if (in->uncommitted >= (now ? 1 : BATCH_ROWS)) {
        at_sql_script(in->log, "COMMIT");
        in->uncommitted = 0;
        if (!now)
            at_log_yield();
    }
    return at_sql_check(in->log, error);
}
