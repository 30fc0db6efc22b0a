#include "measure/program_rig.h"

#include "host/files.h"
#include "measure/cores.h"
#include "measure/running.h"
#include "templates/error.h"
#include "templates/program.h"

#include <glib/gstdio.h>
#include <math.h>

static gboolean unpack(GHashTable *files, const char *folder, GError **error) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, files);
    g_mkdir(folder, 0700);
    for (gpointer name, bytes; g_hash_table_iter_next(&each, &name, &bytes);) {
        g_autofree char *path = g_build_filename(folder, name, NULL),
                        *parent = g_path_get_dirname(path);
        gsize size = 0;
        const char *data = g_bytes_get_data(bytes, &size);
        g_mkdir_with_parents(parent, 0700);
        if (!g_file_set_contents_full(path, size ? data : "", (gssize)size,
                                      G_FILE_SET_CONTENTS_NONE, 0700, error))
            return FALSE;
    }
    return TRUE;
}

/* The first group of the last match, or NULL. */
static char *find_metric(const GRegex *regex, const GString *output) {
    g_autoptr(GMatchInfo) match = NULL;
    int start = -1, end = -1;
    g_regex_match_full(regex, output->str, (gssize)output->len, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        g_match_info_fetch_pos(match, 1, &start, &end);
    return start < 0 ? NULL : g_strstrip(g_strndup(output->str + start, end - start));
}

static void read_cost(const GRegex *regex, const at_running *run, at_trial *result) {
    g_autofree char *text = find_metric(regex, run->process->said);
    char *end = NULL;
    result->cost = text ? g_ascii_strtod(text, &end) : NAN;
    if (isfinite(result->cost) && end != text && !*end)
        return;
    g_autofree char *reason =
        text ? g_strdup_printf("gave the cost '%.40s', which is no finite number", text)
             : g_strdup("gave nothing that matches --metric");
    g_autofree char *message = at_running_explain(run, reason);
    at_trial_fail(result, AT_BAD_METRIC, "%s", message);
}

/* The check reads what the run printed. */
static gboolean check(at_scratch *scratch, at_command_options how, const GString *output,
                      const at_waiter *waiter, at_trial *result, GError **error) {
    g_autofree char *path = at_scratch_path(scratch, ".txt");
    if (!g_file_set_contents_full(path, output->str, (gssize)output->len, G_FILE_SET_CONTENTS_NONE,
                                  0600, error))
        return FALSE;
    how.step = "the check";
    how.process.input = path;
    g_autoptr(at_running) running = at_running_start(scratch, &how);
    g_unlink(path);
    if (!at_running_finish(running, waiter, error))
        return FALSE;
    if (running->failure)
        at_trial_fail(result,
                      running->process && running->status == AT_RUN_ERROR ? AT_WRONG_RESULT
                                                                          : running->status,
                      "%s", running->failure);
    return TRUE;
}

static gboolean run_and_check(at_scratch *scratch, at_command_options how, char **check_command,
                              const GRegex *regex, const at_waiter *waiter, at_trial *result,
                              GError **error) {
    g_autoptr(at_running) run = at_running_start(scratch, &how);
    if (!at_running_finish(run, waiter, error))
        return FALSE;
    result->cost = 1e3 * run->seconds;
    result->error = 0;
    if (run->failure)
        at_trial_fail(result, run->status, "%s", run->failure);
    else if (regex)
        read_cost(regex, run, result);
    how.process.argv = (const char *const *)check_command;
    return !check_command || result->status != AT_OK ||
           check(scratch, how, run->process->said, waiter, result, error);
}

gboolean at_program_measure(const at_launch *launch, at_scratch *scratch, const at_subject *subject,
                            const at_entrant *entrant, gboolean checks, GError **error) {
    const at_invocation *call = entrant->invocation;
    if (launch->has_launcher)
        return at_refuse(error,
                         "a program cannot go through --launcher; put that command in --run");
    g_autoptr(GRegex) regex = subject->pattern ? at_program_pattern(subject->pattern, error) : NULL;
    at_cores cores;
    if ((subject->pattern && !regex) || !at_cores_plan(launch->cpus, 0, &cores, error))
        return FALSE;
    g_autofree char *unpacked = call->files ? at_scratch_path(scratch, "") : NULL;
    g_auto(GStrv) environment = launch->is_confined ? at_launch_environment(launch) : NULL;
    at_command_options how = {
        "the run",
        "--timeout",
        {(const char *const *)call->run, environment, launch->cpus ? &cores.measuring : NULL,
         .folder = unpacked ? unpacked : call->folder, .most_memory = launch->most_memory},
        call->variables,
        fmin(subject->timeout, launch->most_seconds)};
    double start = at_seconds();
    gboolean is_done = (!unpacked || unpack(call->files, unpacked, error)) &&
                       run_and_check(scratch, how, checks ? call->check : NULL, regex,
                                     launch->waiter, entrant->result, error);
    entrant->result->run_seconds = at_seconds() - start;
    if (unpacked)
        at_folder_remove(unpacked);
    return is_done;
}
