#include "measure/rig.h"

#include "templates/error.h"
#include "templates/render.h"

#include <math.h>

/* Three placements of the tensors, and the reference. */
static const double tensor_copies = 4.25;

/* A first run is slowed by cold caches and sleeping threads; beyond this it is slow of itself. */
static const double first_run_factor = 1.5, first_run_ms = 0.5;

/* A run may take this long, and a multiple of what the plain reference would take. */
static const double least_timeout = 2, reference_factor = 4, seconds_per_byte = 1e-7;

struct at_rig {
    at_station *station;
    GBytes *harness, *reference;
    double bytes, reference_seconds;
    at_connection *connection;
    char *packed_for; /* the symbol whose weights the runner holds */
};

gboolean at_rig_check_memory(const at_workload *workload, GError **error) {
    double needed = tensor_copies * at_signature_bytes(&workload->signature);
    double available = at_available_memory();
    return needed <= available ||
           at_refuse(error,
                     "checking %s %s needs %.1f GiB of memory, and %.1f GiB are free; tune a "
                     "smaller batch or a part of it",
                     workload->task->name, workload->text, needed / 0x1p30, available / 0x1p30);
}

at_rig *at_rig_new(at_station *station, const at_workload *workload, GBytes *harness) {
    at_rig *rig = g_new(at_rig, 1);
    *rig = (at_rig){station, g_bytes_ref(harness), g_bytes_new(NULL, 0),
                    at_signature_bytes(&workload->signature)};
    return rig;
}

void at_rig_rest(at_rig *rig) {
    g_clear_pointer(&rig->connection, at_connection_close);
    g_clear_pointer(&rig->packed_for, g_free);
}

void at_rig_free(at_rig *rig) {
    at_rig_rest(rig);
    g_bytes_unref(rig->harness);
    g_bytes_unref(rig->reference);
    g_free(rig);
}

static void add_number(GString *line, double number) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(line, " %s", g_ascii_dtostr(text, sizeof text, number));
}

static gboolean keep_reference(at_rig *rig, char *answer, GError **error) {
    gsize size = g_ascii_strtoull(answer, &answer, 10);
    if (!size)
        return TRUE;
    GBytes *reference = at_connection_receive(rig->connection, size, error);
    if (!reference)
        return FALSE;
    g_bytes_unref(rig->reference);
    rig->reference = reference;
    rig->reference_seconds = g_ascii_strtod(answer, NULL);
    return TRUE;
}

static gboolean set_up(at_rig *rig, GError **error) {
    at_rig_rest(rig);
    double memory = at_available_memory() - tensor_copies * rig->bytes;
    rig->connection = at_station_connect(rig->station, error);
    g_auto(at_reply) reply = {0};
    if (!rig->connection || !at_connection_load(rig->connection, rig->harness, &reply, error))
        return FALSE;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "setup %" G_GSIZE_FORMAT " %s", g_bytes_get_size(rig->reference),
                    reply.text);
    add_number(line, rig->station->setting.tolerance);
    add_number(line, rig->station->setting.cold_cache);
    add_number(line, MAX(memory, rig->bytes));
    if (reply.status == AT_OK &&
        !at_connection_ask(rig->connection, line->str, rig->reference, INFINITY, &reply, error))
        return FALSE;
    if (reply.status != AT_OK)
        return at_fail(error, "the reference result could not be computed: %s", reply.text);
    return keep_reference(rig, reply.text, error);
}

static double timeout_for(const at_rig *rig, int runs) {
    if (rig->station->options.timeout > 0)
        return runs * rig->station->options.timeout;
    return least_timeout + seconds_per_byte * rig->bytes +
           runs * reference_factor * rig->reference_seconds;
}

static gboolean check(at_rig *rig, const at_binary *binary, gboolean thorough,
                      const at_config *config, at_reply *reply, GError **error) {
    if (!at_connection_load(rig->connection, binary->library, reply, error))
        return FALSE;
    if (reply->status != AT_OK)
        return TRUE;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "check %s %s %d %d", reply->text, binary->symbol,
                    binary->pack_varies || g_strcmp0(rig->packed_for, binary->symbol) != 0,
                    thorough);
    g_autoptr(GArray) values = at_runtime_values(config);
    for (guint i = 0; !binary->as_emitted && i < values->len; i++)
        g_string_append_printf(line, " %" G_GINT64_FORMAT, g_array_index(values, gint64, i));
    g_free(rig->packed_for);
    rig->packed_for = g_strdup(binary->symbol);
    return at_connection_ask(rig->connection, line->str, NULL, timeout_for(rig, 1 + thorough),
                             reply, error);
}

static gboolean check_and_time(at_rig *rig, const at_binary *binary, at_effort effort,
                               at_trial *trial, double *milliseconds, at_reply *reply,
                               GError **error) {
    if (!check(rig, binary, effort.thorough, trial->config, reply, error))
        return FALSE;
    if (reply->status != AT_OK)
        return TRUE;
    char *cursor = reply->text;
    trial->error = g_ascii_strtod(cursor, &cursor);
    trial->packed_bytes = g_ascii_strtoll(cursor, &cursor, 10);
    trial->workspace_bytes = g_ascii_strtoll(cursor, &cursor, 10);
    *milliseconds = g_ascii_strtod(cursor, NULL);
    if (*milliseconds > first_run_factor * effort.cutoff_ms + first_run_ms)
        return TRUE;
    g_autoptr(GString) line = g_string_new("time");
    add_number(line, effort.budget_ms);
    add_number(line, effort.cutoff_ms);
    if (!at_connection_ask(rig->connection, line->str, NULL,
                           timeout_for(rig, 4) + effort.budget_ms * 1e-3, reply, error))
        return FALSE;
    *milliseconds = g_ascii_strtod(reply->text, NULL);
    return TRUE;
}

gboolean at_rig_measure(at_rig *rig, const at_binary *binary, at_effort effort, at_trial *trial,
                        double *milliseconds, GError **error) {
    g_auto(at_reply) reply = {0};
    gboolean ready =
        (rig->connection && !at_connection_is_full(rig->connection)) || set_up(rig, error);
    double start = at_seconds();
    gboolean answered =
        ready && check_and_time(rig, binary, effort, trial, milliseconds, &reply, error);
    trial->run_seconds = at_seconds() - start;
    if (!answered || reply.status != AT_OK)
        at_rig_rest(rig);
    char *reason = reply.text;
    if (answered && reply.status == AT_WRONG_RESULT)
        trial->error = g_ascii_strtod(reason, &reason);
    if (answered && reply.status != AT_OK)
        at_trial_fail(trial, reply.status, "%s", reason);
    return answered;
}
