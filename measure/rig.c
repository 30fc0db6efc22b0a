#include "measure/rig.h"

#include "measure/diagnosis.h"
#include "measure/program_rig.h"
#include "measure/rounds.h"
#include "templates/error.h"

#include <math.h>

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 25 };

/* A trial is timed this long, and an entrant of a heat at least this long at a time. */
static const double trial_ms = 2.5, least_turn_ms = 5;

/* Runs that are so slow that a heat lasts this long have little noise, and get no more rounds. */
static const double longest_heat_seconds = 10;

/* What a runner may take beyond its buffers: for itself, and for each thread. */
static const double spare_bytes = 0x1p28, thread_bytes = 0x1p24;

/* A first run is slowed by cold caches and sleeping threads; beyond this it is slow of itself. */
static const double first_run_factor = 1.5, first_run_ms = 2;

/* A run may take this long, and a multiple of what the plain reference would take. */
static const double least_timeout = 2, reference_factor = 4, seconds_per_byte = 1e-7;

/* An OpenCL driver may go on compiling then. */
static const double first_launch_seconds = 10;

struct at_rig {
    const at_launch *launch;
    at_subject subject;
    GBytes *reference;
    double reference_seconds;
    at_connection *connection;
    char *packed_for;    /* the symbol whose weights the runner holds */
    char *flashed;       /* the symbol that a board holds */
    at_scratch *scratch; /* for a program */
};

typedef struct {
    gboolean thorough; /* check on misaligned tensors too */
    double budget_ms, cutoff_ms;
} effort;

/* Three placements of the tensors, and the reference; a board keeps one. */
static double tensor_copies(const at_cpu *cpu) {
    return at_is_bare_metal(cpu->platform) ? 1 : 4.25;
}

gboolean at_rig_check_memory(const at_workload *workload, const at_site *site, GError **error) {
    double needed = tensor_copies(&site->cpu) * at_signature_bytes(&workload->signature);
    g_autofree char *wanted = g_format_size_full((guint64)needed, G_FORMAT_SIZE_IEC_UNITS),
                    *available = g_format_size_full((guint64)site->memory, G_FORMAT_SIZE_IEC_UNITS);
    return needed <= site->memory ||
           at_refuse(error,
                     "checking %s %s needs %s of memory, and %s are free; tune a smaller batch or "
                     "a part of it",
                     workload->task->name, workload->text, wanted, available);
}

at_rig *at_rig_new(const at_launch *launch, const at_subject *subject) {
    at_rig *rig = g_new(at_rig, 1);
    *rig = (at_rig){launch, *subject, g_bytes_new(NULL, 0)};
    rig->subject.id = g_strdup(subject->id);
    rig->subject.harness = subject->harness ? g_bytes_ref(subject->harness) : NULL;
    rig->subject.inputs = subject->inputs ? g_bytes_ref(subject->inputs) : NULL;
    rig->subject.pattern = g_strdup(subject->pattern);
    return rig;
}

const at_subject *at_rig_subject(const at_rig *rig) {
    return &rig->subject;
}

void at_rig_rest(at_rig *rig) {
    g_clear_pointer(&rig->connection, at_connection_close);
    g_clear_pointer(&rig->packed_for, g_free);
    g_clear_pointer(&rig->flashed, g_free);
    g_clear_pointer(&rig->scratch, at_scratch_free);
}

void at_rig_free(at_rig *rig) {
    at_rig_rest(rig);
    at_subject_clear(&rig->subject);
    g_bytes_unref(rig->reference);
    g_free(rig);
}

static void add_number(GString *line, double number) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(line, " %s", g_ascii_dtostr(text, sizeof text, number));
}

/* A board cannot tell the time, so there it is the `seconds` that its answer took. */
static gboolean keep_reference(at_rig *rig, char *answer, double seconds, GError **error) {
    gsize size = g_ascii_strtoull(answer, &answer, 10);
    if (!size)
        return TRUE;
    GBytes *reference = at_connection_receive(rig->connection, size, error);
    if (!reference)
        return FALSE;
    g_bytes_unref(rig->reference);
    rig->reference = reference;
    rig->reference_seconds = rig->launch->firmware ? seconds : g_ascii_strtod(answer, NULL);
    return TRUE;
}

static gboolean start_runner(at_rig *rig, GError **error) {
    g_autoptr(GError) problem = NULL;
    rig->connection = at_connection_open(rig->launch, rig->subject.threads, &problem);
    if (problem)
        g_set_error_literal(error, AT_ERROR,
                            g_error_matches(problem, AT_ERROR, AT_ERROR_CANCELLED)
                                ? AT_ERROR_CANCELLED
                                : AT_ERROR_OFFLINE,
                            problem->message);
    g_auto(at_reply) reply = {0};
    return rig->connection &&
           (!rig->subject.gpu ||
            at_connection_open_gpu(rig->connection, rig->subject.gpu, &reply, error)) &&
           (reply.status == AT_OK || (g_set_error(error, AT_ERROR, AT_ERROR_OFFLINE,
                                                  "the GPU does not open: %s", reply.text),
                                      at_false()));
}

/* A board is flashed with `entrant`, which may be NULL. If that does not fit, its trial fails. */
static gboolean set_up(at_rig *rig, const at_entrant *entrant, GError **error) {
    const at_subject *subject = &rig->subject;
    const at_firmware *firmware = rig->launch->firmware;
    at_rig_rest(rig);
    if (firmware && !at_firmware_link(firmware, subject->harness, entrant, error))
        return FALSE;
    if (entrant && entrant->result->status != AT_OK)
        return TRUE;
    rig->flashed = firmware && entrant ? g_strdup(entrant->symbol) : NULL;
    if (!start_runner(rig, error))
        return FALSE;
    if (!subject->harness)
        return TRUE;
    g_auto(at_reply) reply = {0};
    g_autofree char *inputs =
        subject->inputs ? g_strdup_printf("inputs %zu", g_bytes_get_size(subject->inputs)) : NULL;
    if ((inputs &&
         !at_connection_ask(rig->connection, inputs, subject->inputs, INFINITY, &reply, error)) ||
        (reply.status == AT_OK &&
         !at_connection_load(rig->connection, subject->harness, &reply, error)))
        return FALSE;
    const at_greeting *device = at_connection_greeting(rig->connection);
    double memory = device->memory, start = at_seconds();
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "setup %" G_GSIZE_FORMAT " %s", g_bytes_get_size(rig->reference),
                    reply.text);
    add_number(line, subject->tolerance);
    add_number(line, subject->cold);
    add_number(line, MAX(memory - tensor_copies(&device->cpu) * subject->bytes, subject->bytes));
    add_number(line, memory + spare_bytes + thread_bytes * subject->threads);
    if (reply.status == AT_OK &&
        !at_connection_ask(rig->connection, line->str, rig->reference, INFINITY, &reply, error))
        return FALSE;
    if (reply.status == AT_OK)
        return keep_reference(rig, reply.text, at_seconds() - start, error);
    if (firmware && entrant && reply.status == AT_OUT_OF_MEMORY) {
        at_trial_fail(entrant->result, AT_OUT_OF_MEMORY, "beside its own data, %s", reply.text);
        return set_up(rig, NULL, error);
    }
    g_autofree char *diagnosis = at_diagnose(reply.text, device->cpu.platform);
    return at_fail(error, "the reference result could not be computed: %s",
                   diagnosis ? diagnosis
                             : reply.text + (g_str_has_prefix(reply.text, "nan ") ? 4 : 0));
}

static double timeout_for(const at_rig *rig, int runs) {
    if (rig->subject.timeout > 0)
        return runs * rig->subject.timeout;
    return least_timeout + seconds_per_byte * rig->subject.bytes +
           runs * reference_factor * rig->reference_seconds;
}

static gboolean check(at_rig *rig, const at_entrant *entrant, gboolean thorough, at_reply *reply,
                      GError **error) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "check %s %s %d %d", reply->text, entrant->symbol,
                    entrant->pack_varies || g_strcmp0(rig->packed_for, entrant->symbol) != 0,
                    thorough);
    for (guint i = 0; i < entrant->values->len; i++)
        g_string_append_printf(line, " %" G_GINT64_FORMAT,
                               g_array_index(entrant->values, gint64, i));
    g_free(rig->packed_for);
    rig->packed_for = g_strdup(entrant->symbol);
    double timeout = timeout_for(rig, 1 + thorough + (rig->subject.gpu != AT_NO_GPU)) +
                     (rig->subject.gpu == AT_OPENCL ? first_launch_seconds : 0);
    return at_connection_ask(rig->connection, line->str, NULL, timeout, reply, error);
}

static gboolean check_and_time(at_rig *rig, const at_entrant *entrant, effort e, at_reply *reply,
                               GError **error) {
    if (!at_connection_load(rig->connection, entrant->library, reply, error) ||
        (reply->status == AT_OK && rig->subject.harness &&
         !check(rig, entrant, e.thorough, reply, error)))
        return FALSE;
    if (reply->status != AT_OK || !rig->subject.harness)
        return TRUE;
    at_trial *result = entrant->result;
    char *cursor = reply->text;
    result->error = g_ascii_strtod(cursor, &cursor);
    result->packed_bytes = g_ascii_strtoll(cursor, &cursor, 10);
    result->workspace_bytes = g_ascii_strtoll(cursor, &cursor, 10);
    result->cost = g_ascii_strtod(cursor, NULL);
    if (result->cost > first_run_factor * e.cutoff_ms + first_run_ms)
        return TRUE;
    g_autoptr(GString) line = g_string_new("time");
    add_number(line, e.budget_ms);
    add_number(line, e.cutoff_ms);
    if (!at_connection_ask(rig->connection, line->str, NULL,
                           timeout_for(rig, 4) + e.budget_ms * 1e-3, reply, error))
        return FALSE;
    result->cost = g_ascii_strtod(reply->text, NULL);
    return TRUE;
}

static gboolean fetch_outputs(at_rig *rig, at_entrant *entrant, at_reply *reply, GError **error) {
    if (!rig->subject.returns_outputs || reply->status != AT_OK)
        return TRUE;
    if (!at_connection_ask(rig->connection, "output", NULL, timeout_for(rig, 1), reply, error))
        return FALSE;
    g_clear_pointer(&entrant->outputs, g_bytes_unref);
    return reply->status != AT_OK ||
           (entrant->outputs = at_connection_receive(
                rig->connection, g_ascii_strtoull(reply->text, NULL, 10), error));
}

static gboolean measure_kernel(at_rig *rig, at_entrant *entrant, effort e, GError **error) {
    g_auto(at_reply) reply = {0};
    gboolean ready = (rig->connection && !at_connection_is_full(rig->connection) &&
                      (!rig->launch->firmware || g_strcmp0(rig->flashed, entrant->symbol) == 0)) ||
                     set_up(rig, entrant, error);
    if (ready && entrant->result->status != AT_OK)
        return TRUE;
    double start = at_seconds();
    gboolean answered = ready && check_and_time(rig, entrant, e, &reply, error) &&
                        fetch_outputs(rig, entrant, &reply, error);
    entrant->result->run_seconds = at_seconds() - start;
    if (!answered || (reply.status != AT_OK && reply.status != AT_OVER_LIMIT) ||
        !rig->subject.harness)
        at_rig_rest(rig);
    char *reason = reply.text;
    if (answered && reply.status == AT_WRONG_RESULT)
        entrant->result->error = g_ascii_strtod(reason, &reason);
    if (answered && reply.status != AT_OK)
        at_trial_fail(entrant->result, reply.status, "%s", reason);
    /* A device that has gone away looks like a kernel that crashed or hung. */
    gboolean is_in_doubt =
        rig->launch->has_launcher && (reply.status == AT_CRASH || reply.status == AT_TIMEOUT);
    return answered && (!is_in_doubt || set_up(rig, NULL, error));
}

static gboolean measure(at_rig *rig, const at_errand *errand, guint index, effort e,
                        GError **error) {
    at_entrant *entrant = at_errand_entrant(errand, index);
    if (!entrant->invocation)
        return measure_kernel(rig, entrant, e, error);
    rig->scratch = rig->scratch ? rig->scratch : at_scratch_new(error);
    return rig->scratch && at_program_measure(rig->launch, rig->scratch, errand->subject, entrant,
                                              e.thorough || isnan(errand->heat_seconds), error);
}

static gboolean hold_heat(at_rig *rig, const at_errand *errand, GError **error) {
    guint count = errand->entrants->len, rounds = 0;
    g_autofree double *times = g_new(double, (gsize)count *MOST_ROUNDS);
    double start = at_seconds();
    double turn_ms = MAX(least_turn_ms, 1e3 * errand->heat_seconds / (count * MOST_ROUNDS));
    for (gboolean goes_on = TRUE; goes_on;) {
        gboolean has_noise = !rounds;
        for (guint i = 0; i < count; i++) {
            const at_trial *result = at_errand_entrant(errand, i)->result;
            if (result->status == AT_OK &&
                !measure(rig, errand, i, (effort){rounds == 0, turn_ms, INFINITY}, error))
                return FALSE;
            times[i * MOST_ROUNDS + rounds] = result->cost;
            has_noise |= result->status == AT_OK && result->cost != times[(gsize)i * MOST_ROUNDS];
        }
        rounds++;
        goes_on = has_noise && rounds < MOST_ROUNDS &&
                  at_seconds() - start <
                      (rounds < LEAST_ROUNDS ? longest_heat_seconds : errand->heat_seconds);
    }
    g_autofree double *medians = g_new(double, count);
    at_rounds_judge(times, MOST_ROUNDS, count, rounds, medians);
    for (guint i = 0; i < count; i++)
        at_errand_entrant(errand, i)->result->cost = medians[i];
    return TRUE;
}

gboolean at_rig_run(at_rig *rig, at_errand *errand, GError **error) {
    if (!errand->entrants->len)
        return set_up(rig, NULL, error);
    return isnan(errand->heat_seconds)
               ? measure(rig, errand, 0, (effort){FALSE, trial_ms, errand->subject->cutoff_ms},
                         error)
               : hold_heat(rig, errand, error);
}
