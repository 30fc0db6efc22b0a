/* An answer holds its configuration as text. Spaces take a millisecond to build, so that waits
 * until the log cannot vouch for a record, or the source is asked for. */
#include "include/autotune.h"

#include "db/lookup.h"
#include "db/program.h"
#include "emit/destination.h"
#include "emit/library.h"
#include "measure/compiler.h"
#include "templates/error.h"
#include "templates/metric.h"
#include "templates/workload_list.h"

#include <math.h>

static_assert((int)AUTOTUNE_NEAREST == AT_NEAREST && (int)AUTOTUNE_DEFAULT == AT_DEFAULT);

/* Counted by g_atomic_rc_box: each answer holds it. */
struct autotune {
    GMutex lock; /* of the log */
    at_log *log; /* may be NULL */
    at_destination *destination;
    GPtrArray *templates;
    char *target, *cflags, *device;
};

typedef struct {
    autotune_answer shown;
    autotune *handle;
    at_workload *workload; /* NULL for a program */
    json_t *config;
    GArray *knobs;
    GStringChunk *texts;
} whole_answer;

static void *fail(const GError *problem, autotune_error *error) {
    if (error) {
        error->code = problem->code == AT_ERROR_INPUT ? AUTOTUNE_BAD_INPUT : AUTOTUNE_FAILED;
        g_strlcpy(error->message, problem->message, sizeof error->message);
        g_strdelimit(error->message, "\r\n", ' ');
    }
    return NULL;
}

static void clear_handle(gpointer data) {
    autotune *handle = data;
    g_clear_pointer(&handle->destination, at_destination_free);
    g_clear_pointer(&handle->templates, g_ptr_array_unref);
    g_free(handle->device);
    g_mutex_clear(&handle->lock);
    g_free(handle->target);
    g_free(handle->cflags);
}

static gboolean set_up(autotune *handle, const autotune_options *o, GError **error) {
    if (o->version != 1)
        return at_refuse(error, "start the options from AUTOTUNE_OPTIONS_INIT");
    if (o->threads < 0 || o->threads > AT_MAX_THREADS ||
        !(o->tolerance >= 0 && isfinite(o->tolerance)))
        return at_refuse(error, "threads must be from 0 to %d, and tolerance from 0 up",
                         AT_MAX_THREADS);
    handle->device = g_strdup(o->device);
    handle->templates = at_templates_read(o->templates, o->cflags, error);
    at_destination_options wanted = {
        o->target, NULL,       o->cc,        o->cflags,         o->cache,
        o->device, o->threads, o->tolerance, handle->templates, {o->max_workspace, o->max_packed}};
    if (!handle->templates || !at_log_open_if_any(o->db, &handle->log, error))
        return FALSE;
    handle->destination = at_destination_new(&wanted, handle->log, error);
    if (!handle->destination)
        return FALSE;
    handle->target = at_target_text(&handle->destination->setting.target);
    handle->cflags = at_compiler_flags(&handle->destination->setting);
    return TRUE;
}

autotune *autotune_open(const autotune_options *options, autotune_error *error) {
    static const autotune_options defaults = AUTOTUNE_OPTIONS_INIT;
    autotune *handle = g_atomic_rc_box_new0(autotune);
    g_mutex_init(&handle->lock);
    g_autoptr(GError) problem = NULL;
    if (set_up(handle, options ? options : &defaults, &problem))
        return handle;
    autotune_close(handle);
    return fail(problem, error);
}

void autotune_close(autotune *handle) {
    if (!handle)
        return;
    g_clear_pointer(&handle->log, at_log_close);
    g_atomic_rc_box_release_full(handle, clear_handle);
}

/* Takes over `config`. */
static void describe(whole_answer *a, at_origin origin, guint differences, const char *metric,
                     double cost, const char *template, json_t *config) {
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = NULL;
    json_t *json = NULL;
    json_object_foreach(config, name, json) {
        at_value value = at_integer(0);
        at_value_from_json(json, &value);
        at_value_write(value, g_string_truncate(text, 0));
        autotune_knob knob = {name, g_string_chunk_insert(a->texts, text->str),
                              json_is_integer(json), json_integer_value(json)};
        g_array_append_val(a->knobs, knob);
    }
    g_autofree char *differs = at_differences_text(differences, ",");
    a->config = config;
    a->shown = (autotune_answer){(autotune_origin)origin,
                                 g_string_chunk_insert(a->texts, differs),
                                 at_metric_is_time(metric) ? cost : NAN,
                                 g_string_chunk_insert(a->texts, template),
                                 (const autotune_knob *)(void *)a->knobs->data,
                                 a->knobs->len,
                                 a->workload ? a->handle->cflags : "",
                                 at_metric_turn(metric, cost),
                                 g_string_chunk_insert(a->texts, metric)};
}

static gboolean look_up(whole_answer *a, GError **error) {
    autotune *handle = a->handle;
    const at_setting *setting = &handle->destination->setting;
    at_key key = at_setting_key(setting, a->workload, handle->target);
    g_autoptr(GPtrArray) templates = at_templates_serving(key.task, setting->templates);
    for (guint i = templates->len; i-- > 0 && !setting->target.is_plain_c;)
        if (at_template_is_plain(g_ptr_array_index(templates, i)))
            g_ptr_array_remove_index(templates, i);
    g_autoptr(at_row) row = NULL;
    if (handle->log && !at_limits_are_set(&setting->limits) &&
        !at_lookup_vouched(handle->log, &key, templates, &row, error))
        return FALSE;
    if (row) {
        describe(a, AT_TUNED, 0, key.metric, at_row_best_known_cost(row), row->template,
                 json_loads(row->config, 0, NULL));
        return TRUE;
    }
    g_autoptr(at_problem) problem = at_problem_new(a->workload, setting, error);
    g_autoptr(at_answer) found = problem ? at_lookup(handle->log, problem, error) : NULL;
    if (found)
        describe(a, found->origin, found->differences, key.metric,
                 at_trial_best_known_cost(found->trial), found->trial->config->space->name,
                 at_config_to_json(found->trial->config));
    return found != NULL;
}

static gboolean look_up_program(whole_answer *a, const char *name, GError **error) {
    const autotune *handle = a->handle;
    g_auto(at_program_record) r = {0};
    if (!at_program_look_up(handle->log, name, handle->destination->setting.cpu.model,
                            handle->device, &r, error))
        return FALSE;
    describe(a, r.is_tuned ? AT_TUNED : AT_NEAREST, r.is_tuned ? 0 : 1U << AT_PART_CPU, r.metric,
             r.is_tuned ? at_row_best_known_cost(r.row) : NAN, AT_PROGRAM_TASK,
             json_loads(r.row->config, 0, NULL));
    return TRUE;
}

const autotune_answer *autotune_lookup(autotune *handle, const char *workload,
                                       autotune_error *error) {
    g_autoptr(GError) problem = NULL;
    static const char program[] = AT_PROGRAM_TASK " ";
    gboolean is_program = handle && workload && g_str_has_prefix(workload, program);
    at_workload *parsed =
        !is_program && ((handle && workload) ||
                        at_refuse(&problem, "a look-up needs a handle and a workload"))
            ? at_workload_parse_line(workload, handle->templates, &problem)
            : NULL;
    if (!parsed && !is_program)
        return fail(problem, error);
    whole_answer *a = g_new(whole_answer, 1);
    *a = (whole_answer){.handle = g_atomic_rc_box_acquire(handle),
                        parsed,
                        NULL,
                        g_array_new(FALSE, FALSE, sizeof(autotune_knob)),
                        g_string_chunk_new(256)};
    g_mutex_lock(&handle->lock);
    gboolean is_found = is_program ? look_up_program(a, workload + strlen(program), &problem)
                                   : look_up(a, &problem);
    g_mutex_unlock(&handle->lock);
    if (is_found)
        return &a->shown;
    autotune_answer_free(&a->shown);
    return fail(problem, error);
}

void autotune_answer_free(const autotune_answer *answer) {
    whole_answer *a = (whole_answer *)answer;
    if (!a)
        return;
    json_decref(a->config);
    g_array_unref(a->knobs);
    g_string_chunk_free(a->texts);
    g_clear_pointer(&a->workload, at_workload_free);
    g_atomic_rc_box_release_full(a->handle, clear_handle);
    g_free(a);
}

const autotune_knob *autotune_answer_knob(const autotune_answer *answer, const char *name) {
    for (size_t i = 0; answer && name && i < answer->knob_count; i++)
        if (strcmp(answer->knobs[i].name, name) == 0)
            return &answer->knobs[i];
    return NULL;
}

static char *render(const whole_answer *a, const char *name, gboolean is_header, GError **error) {
    if (!((a && name) || at_refuse(error, "give an answer and a name")) ||
        !at_check_kernel_name(name, error) ||
        !(a->workload || at_refuse(error, "a program has knobs, and no source")))
        return NULL;
    g_autoptr(at_problem) problem =
        at_problem_new(a->workload, &a->handle->destination->setting, error);
    const at_space *space = problem ? at_key_space(&problem->key, a->shown.template_name) : NULL;
    gboolean exact = FALSE;
    g_autoptr(at_config) config = space ? at_config_from_json(space, a->config, &exact) : NULL;
    if (!problem ||
        !(exact || at_fail(error, "the log's record lies outside its space; tune again")))
        return NULL;
    at_library library = {&(at_kernel){name, problem, config, (at_origin)a->shown.origin}, 1, 1};
    return is_header ? at_library_header(&library) : at_library_source(&library, error);
}

char *autotune_answer_source(const autotune_answer *answer, const char *name,
                             autotune_error *error) {
    g_autoptr(GError) problem = NULL;
    char *text = render((const whole_answer *)answer, name, FALSE, &problem);
    return text ? text : fail(problem, error);
}

char *autotune_answer_header(const autotune_answer *answer, const char *name,
                             autotune_error *error) {
    g_autoptr(GError) problem = NULL;
    char *text = render((const whole_answer *)answer, name, TRUE, &problem);
    return text ? text : fail(problem, error);
}
