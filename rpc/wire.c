#include "rpc/wire.h"

#include "templates/error.h"
#include "templates/problem.h"

#include <math.h>

enum {
    MOST_BYTES = 900 << 10,
    MOST_ENTRANTS = 256,
    MOST_VALUES = 64,
    MOST_NAME = 100,
    MOST_REASON = 1000
};
static const double most_heat_seconds = 60;

json_t *at_wire_stamp(json_t *members) {
    json_object_set_new(members, "version", json_integer(AT_LAB_VERSION));
    return members;
}

json_t *at_wire_parse(natsMsg *message) {
    int size = natsMsg_GetDataLength(message);
    g_autoptr(json_t) json =
        size <= MOST_BYTES ? json_loadb(natsMsg_GetData(message), size, 0, NULL) : NULL;
    return json_is_object(json) ? g_steal_pointer(&json) : NULL;
}

int at_wire_version(const json_t *message) {
    return (int)json_integer_value(json_object_get(message, "version"));
}

static double read_number(const json_t *json, double otherwise) {
    return json_is_number(json) ? json_number_value(json) : otherwise;
}

static json_t *write_words(char *const *words) {
    json_t *json = words ? json_array() : json_null();
    for (; words && *words; words++)
        json_array_append_new(json, at_json_text(*words));
    return json;
}

static json_t *write_invocation(const at_invocation *call, at_blobs *blobs) {
    g_autoptr(json_t) files = json_object();
    GHashTableIter each;
    g_hash_table_iter_init(&each, call->files);
    for (gpointer path, bytes; g_hash_table_iter_next(&each, &path, &bytes);)
        if (json_object_set_new(files, path, at_blobs_put(blobs, bytes)))
            return NULL;
    return json_pack("{so so so sO}", "run", write_words(call->run), "check",
                     write_words(call->check), "variables", write_words(call->variables), "files",
                     files);
}

static json_t *write_entrant(const at_entrant *e, at_blobs *blobs) {
    if (e->invocation)
        return write_invocation(e->invocation, blobs);
    json_t *values = json_array();
    for (guint v = 0; v < e->values->len; v++)
        json_array_append_new(values, json_integer(g_array_index(e->values, gint64, v)));
    return json_pack("{so so ss sb}", "values", values, "library", at_blobs_put(blobs, e->library),
                     "symbol", e->symbol, "pack_varies", e->pack_varies);
}

static json_t *write_errand(const at_errand *errand, at_blobs *blobs) {
    g_autoptr(json_t) entrants = json_array();
    for (guint i = 0; i < errand->entrants->len; i++)
        if (json_array_append_new(entrants, write_entrant(at_errand_entrant(errand, i), blobs)))
            return NULL;
    return json_pack("{so si sO}", "heat_seconds", at_json_number(errand->heat_seconds), "losses",
                     (int)errand->losses, "entrants", entrants);
}

json_t *at_wire_write_job(const GPtrArray *errands, at_blobs *blobs) {
    const at_subject *s = ((const at_errand *)g_ptr_array_index(errands, 0))->subject;
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < errands->len; i++)
        if (json_array_append_new(list, write_errand(g_ptr_array_index(errands, i), blobs)))
            return NULL;
    json_t *job = json_pack(
        "{ss so sf sf sf so sb si sO so sb ss* si sb}", "subject", s->id, "harness",
        s->harness ? at_blobs_put(blobs, s->harness) : json_null(), "bytes", s->bytes, "tolerance",
        s->tolerance, "timeout", s->timeout, "cutoff_ms", at_json_number(s->cutoff_ms), "cold",
        s->cold, "threads", s->threads, "errands", list, "inputs",
        s->inputs ? at_blobs_put(blobs, s->inputs) : json_null(), "is_program", s->is_program,
        "pattern", s->pattern, "gpu", (int)s->gpu, "returns_outputs", s->returns_outputs);
    return job ? at_wire_stamp(job) : NULL;
}

void at_lab_job_clear(at_lab_job *job) {
    g_clear_pointer(&job->errands, g_ptr_array_unref);
    at_subject_clear(&job->subject);
}

typedef struct {
    at_lab_job *job;
    at_blobs *blobs;
    const at_waiter *waiter;
    json_error_t problem;
} reader;

static gboolean require(reader *r, gboolean holds, const char *member) {
    if (!holds)
        g_snprintf(r->problem.text, sizeof r->problem.text, "%s is out of range", member);
    return holds;
}

static gboolean is_name(const char *text) {
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
    return length && length <= MOST_NAME && !text[length];
}

static GBytes *fetch(reader *r, const char *name) {
    GBytes *bytes = r->job->lacks_blob ? NULL : at_blobs_get(r->blobs, name, r->waiter);
    r->job->lacks_blob = !bytes;
    return bytes ? bytes : g_bytes_new(NULL, 0);
}

/* NULL unless it is a list of texts that each hold `part`. */
static char **read_words(const json_t *json, const char *part) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *word = json_string_value(json_array_get(json, i));
        if (!word || !strstr(word, part))
            return NULL;
        g_strv_builder_add(words, word);
    }
    return json_array_size(json) ? g_strv_builder_end(words) : NULL;
}

static gboolean read_invocation(reader *r, json_t *json, at_errand *errand) {
    at_invocation *call = at_errand_invoke(errand);
    const json_t *check = json_object_get(json, "check");
    *call =
        (at_invocation){read_words(json_object_get(json, "run"), ""), read_words(check, ""),
                        read_words(json_object_get(json, "variables"), "="), NULL, at_files_new()};
    const char *path = NULL;
    json_t *name = NULL;
    json_object_foreach(json_object_get(json, "files"), path, name) {
        if (!require(r, at_is_inner_path(path) && json_is_string(name), "files"))
            return FALSE;
        g_hash_table_insert(call->files, g_strdup(path), fetch(r, json_string_value(name)));
    }
    return require(r, call->run != NULL, "run") &&
           require(r, call->check || json_is_null(check), "check") &&
           require(r, call->variables != NULL, "variables");
}

static gboolean read_entrant(reader *r, json_t *json, at_errand *errand) {
    const char *name = NULL, *symbol = NULL;
    json_t *listed = NULL;
    int pack_varies = 0;
    if (json_unpack_ex(json, &r->problem, 0, "{ss ss sb so}", "library", &name, "symbol", &symbol,
                       "pack_varies", &pack_varies, "values", &listed) ||
        !require(r, is_name(symbol), "symbol") ||
        !require(r, json_array_size(listed) <= MOST_VALUES, "values"))
        return FALSE;
    GArray *values = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (size_t i = 0; i < json_array_size(listed); i++)
        g_array_append_vals(values, &(gint64){json_integer_value(json_array_get(listed, i))}, 1);
    g_autoptr(GBytes) library = fetch(r, name);
    at_errand_add(errand, library, symbol, values, pack_varies);
    return TRUE;
}

static gboolean read_errand(reader *r, json_t *json) {
    json_t *seconds = NULL, *entrants = NULL;
    int losses = 0;
    if (json_unpack_ex(json, &r->problem, 0, "{so si so}", "heat_seconds", &seconds, "losses",
                       &losses, "entrants", &entrants))
        return FALSE;
    at_errand *errand = at_errand_new(&r->job->subject, read_number(seconds, NAN));
    errand->losses = MAX(losses, 0);
    g_ptr_array_add(r->job->errands, errand);
    size_t count = json_array_size(entrants);
    gboolean is_sound =
        require(r, !(errand->heat_seconds > most_heat_seconds), "heat_seconds") &&
        require(r, count && count <= (isnan(errand->heat_seconds) ? 1 : MOST_ENTRANTS), "entrants");
    for (size_t i = 0; is_sound && i < count; i++)
        is_sound = (errand->subject->is_program ? read_invocation : read_entrant)(
            r, json_array_get(entrants, i), errand);
    return is_sound;
}

static gboolean read_job(reader *r, json_t *json) {
    at_subject *s = &r->job->subject;
    const char *id = NULL, *pattern = NULL;
    int gpu = AT_NO_GPU;
    json_t *harness = NULL, *inputs = NULL, *cutoff = NULL, *errands = NULL;
    if (json_unpack_ex(json, &r->problem, 0, "{ss so sF sF sF so sb si so s?o s?b s?s s?i s?b}",
                       "subject", &id, "harness", &harness, "bytes", &s->bytes, "tolerance",
                       &s->tolerance, "timeout", &s->timeout, "cutoff_ms", &cutoff, "cold",
                       &s->cold, "threads", &s->threads, "errands", &errands, "inputs", &inputs,
                       "is_program", &s->is_program, "pattern", &pattern, "gpu", &gpu,
                       "returns_outputs", &s->returns_outputs))
        return FALSE;
    size_t count = json_array_size(errands);
    gboolean is_sound = require(r, is_name(id), "subject") && require(r, s->bytes >= 0, "bytes") &&
                        require(r, s->threads >= 1 && s->threads <= AT_MAX_THREADS, "threads") &&
                        require(r, count && count <= AT_MOST_ERRANDS, "errands") &&
                        require(r, gpu >= 0 && gpu < AT_GPU_APIS, "gpu");
    s->gpu = gpu;
    s->id = g_strdup(id);
    s->cutoff_ms = read_number(cutoff, INFINITY);
    s->harness = is_sound && json_is_string(harness) ? fetch(r, json_string_value(harness)) : NULL;
    s->inputs = is_sound && json_is_string(inputs) ? fetch(r, json_string_value(inputs)) : NULL;
    s->pattern = g_strdup(pattern);
    for (size_t i = 0; is_sound && i < count; i++)
        is_sound = read_errand(r, json_array_get(errands, i));
    return is_sound;
}

gboolean at_wire_read_job(json_t *json, at_blobs *blobs, const at_waiter *waiter, at_lab_job *job,
                          GError **error) {
    *job = (at_lab_job){.errands = g_ptr_array_new_with_free_func((GDestroyNotify)at_errand_free)};
    if (!json)
        return at_refuse(error, "the job is malformed: it is no JSON object of up to %d KiB",
                         MOST_BYTES >> 10);
    if (at_wire_version(json) != AT_LAB_VERSION)
        return at_refuse(error,
                         "the job has version %d of the lab's messages, and the worker %d; install "
                         "the same autotune on both",
                         at_wire_version(json), AT_LAB_VERSION);
    reader r = {job, blobs, waiter};
    return read_job(&r, json) || at_refuse(error, "the job is malformed: %s", r.problem.text);
}

json_t *at_wire_write_results(const at_errand *errand) {
    json_t *list = json_array();
    for (guint i = 0; i < errand->entrants->len; i++) {
        const at_trial *t = at_errand_entrant(errand, i)->result;
        g_autofree char *reason = g_strndup(t->message ? t->message : "", MOST_REASON);
        GBytes *outputs = at_errand_entrant(errand, i)->outputs;
        g_autofree char *coded =
            outputs ? g_base64_encode(g_bytes_get_data(outputs, NULL), g_bytes_get_size(outputs))
                    : NULL;
        json_array_append_new(list, json_pack("{ss so so so sI sI sf ss*}", "status",
                                              at_status_name(t->status), "message",
                                              at_json_text(reason), "cost", at_json_number(t->cost),
                                              "error", at_json_number(t->error), "packed_bytes",
                                              (json_int_t)t->packed_bytes, "workspace_bytes",
                                              (json_int_t)t->workspace_bytes, "seconds",
                                              t->run_seconds, "outputs", coded));
    }
    return list;
}

static gboolean read_result(json_t *json, const at_subject *subject, at_entrant *entrant) {
    at_trial *t = entrant->result;
    const char *name = NULL, *message = NULL, *coded = NULL;
    json_t *cost = NULL, *error = NULL;
    json_int_t packed = 0, workspace = 0;
    if (json_unpack(json, "{ss ss so so sI sI sF s?s}", "status", &name, "message", &message,
                    "cost", &cost, "error", &error, "packed_bytes", &packed, "workspace_bytes",
                    &workspace, "seconds", &t->run_seconds, "outputs", &coded))
        return FALSE;
    gsize size = 0;
    guchar *outputs = coded ? g_base64_decode(coded, &size) : NULL;
    g_bytes_unref(entrant->outputs);
    entrant->outputs = coded ? g_bytes_new_take(outputs, size) : NULL;
    at_status status = at_status_from_name(name);
    t->cost = read_number(cost, NAN);
    t->error = read_number(error, NAN);
    t->packed_bytes = packed;
    t->workspace_bytes = workspace;
    if (status != AT_OK && status != AT_STATUSES)
        at_trial_fail(t, status, "%s", message);
    return status != AT_STATUSES && t->run_seconds >= 0 &&
           (status != AT_OK || !at_subject_is_measured(subject) ||
            (!isnan(t->cost) && t->error <= subject->tolerance));
}

gboolean at_wire_read_results(const json_t *json, at_errand *errand, GError **error) {
    for (guint i = 0; i < errand->entrants->len; i++)
        if (!read_result(json_array_get(json, i), errand->subject, at_errand_entrant(errand, i)))
            return at_fail(error, "a worker's result is malformed");
    return TRUE;
}
