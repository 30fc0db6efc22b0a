#include "cli/request.h"

#include "cli/model.h"
#include "cli/present.h"
#include "db/exchange/import.h"
#include "db/exchange/selection.h"
#include "db/exchange/workload_file.h"
#include "measure/compiler.h"
#include "templates/error.h"
#include "templates/shape.h"

#include <math.h>

enum { MOST_COMPLAINTS = 100 };

#define TEXT(set, field) set, offsetof(at_request, field), G_OPTION_ARG_FILENAME
#define LIST(set, field) set, offsetof(at_request, field), G_OPTION_ARG_FILENAME_ARRAY

typedef struct {
    const char *name;
    at_option_set set;
    size_t field;
    GOptionArg kind;
    const char *placeholder, *help;
} shared_option;

static const shared_option options[] = {
    {"task", TEXT(AT_TAKES_WORKLOAD, task), "NAME", "The operator; 'autotune tasks' lists them"},
    {"shape", TEXT(AT_TAKES_WORKLOAD, shape), "KEY=N,...",
     "Its shape, as in h=56,w=56,ci=64,co=64,k=3,pad=1"},
    {"layout", TEXT(AT_TAKES_WORKLOAD, layout), "NAME",
     "Of input and output: nhwc (default) or nchw"},
    {"dtype", TEXT(AT_TAKES_WORKLOAD, dtype), "NAME", "f32 (default) or i8"},
    {"epilogue", TEXT(AT_TAKES_WORKLOAD, epilogue), "LIST",
     "Fused steps, from bias,add,relu or clamp=LOW:HIGH"},
    {"workloads", TEXT(AT_TAKES_WORKLOAD, workloads_file), "FILE",
     "Many workloads: a line each, or those of a log or an AutoTVM log"},
    {"model", TEXT(AT_TAKES_WORKLOAD, model), "FILE.onnx",
     "A whole network, or all of its workloads"},
    {"input-shapes", TEXT(AT_TAKES_WORKLOAD, input_shapes), "TEXT",
     "Fixes its open extents, as in 'x:[1,3,224,224]'"},
    {"target", LIST(AT_TAKES_BUILD, targets), "TEXT",
     "llvm (default: this CPU), 'llvm -mcpu=core-avx2', c for ISO C99, cuda or opencl"},
    {"device", LIST(AT_TAKES_PLACE, devices), "NAME",
     "Names this machine in a tuning run; in a look-up, whose records to use"},
    {"threads", TEXT(AT_TAKES_BUILD, threads), "N",
     "Threads of the kernel (default: one for each core; 1 for c)"},
    {"cpus", TEXT(AT_TAKES_PLACE | AT_TAKES_DEVICE, cpus), "LIST",
     "The cores that measure, as in 0-3,8"},
    {"cc", TEXT(AT_TAKES_BUILD, cc), "COMMAND",
     "The compiler (default: clang; for Windows and boards, their gcc)"},
    {"cflags", TEXT(AT_TAKES_BUILD, cflags), "FLAGS", "Extra flags for it"},
    {"cache", TEXT(AT_TAKES_BUILD, cache), "MODE",
     "warm (default), or cold: weights out of the caches"},
    {"tolerance", TEXT(AT_TAKES_BUILD, tolerance), "X",
     "Error allowed, over the largest output (default: 1e-4; for doubles 1e-10)"},
    {"max-workspace", TEXT(AT_TAKES_BUILD, max_workspace), "BYTES",
     "A limit on the kernel's workspace, as in 64K"},
    {"max-packed", TEXT(AT_TAKES_BUILD, max_packed), "BYTES", "A limit on its packed weights"},
    {"template", LIST(AT_TAKES_WORKLOAD, templates), "FILE.c",
     "A kernel of your own; 'autotune new' writes a starter"},
    {"input", LIST(AT_TAKES_WORKLOAD, inputs), "NAME=FILE.npy",
     "An argument's or a network's input's values, in place of random ones"},
    {"knob", LIST(AT_TAKES_KNOBS, knobs), "NAME=VALUES",
     "A program's knob, as in A=1..64 or B=x,y; the first is its default"},
    {"require", LIST(AT_TAKES_KNOBS, constraints), "EXPR",
     "A constraint on those, as in 'A * C <= 256'"},
    {"t1", TEXT(AT_TAKES_KNOBS | AT_TAKES_T1_KERNEL, t1), "FILE",
     "A kernel, or a program's knobs, in Kernel Tuner's and KTT's format"},
    {"build", TEXT(AT_TAKES_PROGRAM, build), "COMMAND",
     "Builds the program; {A} stands for a knob's value"},
    {"build-timeout", TEXT(AT_TAKES_PROGRAM, build_timeout), "SECONDS",
     "For that (default: --timeout, but at least 10; else 1800)"},
    {"run", TEXT(AT_TAKES_PROGRAM, run), "COMMAND", "Runs it"},
    {"check", TEXT(AT_TAKES_PROGRAM, check), "COMMAND",
     "Reads what that printed, and fails if the result is wrong"},
    {"metric", TEXT(AT_TAKES_PROGRAM, metric), "REGEX",
     "Its first group is the cost (default: the time of the run)"},
    {"unit", TEXT(AT_TAKES_PROGRAM, unit), "TEXT", "Of that cost"},
    {"maximize", AT_TAKES_PROGRAM, offsetof(at_request, maximize), G_OPTION_ARG_NONE, NULL,
     "More of it is better"},
    {"name", TEXT(AT_TAKES_NAME, name), "NAME",
     "A program's, in the log; in emit, also a kernel's (default: its task's)"},
    {"lab", TEXT(AT_TAKES_PLACE | AT_TAKES_LAB, lab), "FILE",
     "A lab's file (default: $AUTOTUNE_LAB)"},
    {"rpc-key", TEXT(AT_TAKES_PLACE, rpc_key), "KEY",
     "Measure on the lab's devices with this key, which serves as --device"},
    {"rpc-tracker", TEXT(AT_TAKES_PLACE, tracker), "HOST:PORT",
     "In place of the lab file's address"},
    {"tracker", TEXT(AT_TAKES_LAB, tracker), "HOST:PORT", "In place of the lab file's address"},
    {"launcher", TEXT(AT_TAKES_PLACE | AT_TAKES_DEVICE, launcher), "COMMAND",
     "Reaches the device, as in qemu-aarch64 or 'ssh pi'"},
    {"board", TEXT(AT_TAKES_PLACE | AT_TAKES_DEVICE, board), "NAME",
     "A microcontroller: mps2-an386 (QEMU's Cortex-M4), or a board's folder"},
    {"gpu", TEXT(AT_TAKES_PLACE | AT_TAKES_DEVICE, gpu), "NAME",
     "Of several: its number, or a part of its name (default: the first)"},
    {"runner", TEXT(AT_TAKES_PLACE | AT_TAKES_DEVICE, runner), "PATH",
     "The autotune-runner for it to start (default: one is supplied)"},
    {"filter", TEXT(AT_TAKES_FILTER, filter), "REGEX",
     "Only trials with this in their key, knobs, status or reason"},
    {"where", TEXT(AT_TAKES_FILTER, where), "SQL",
     "Only trials that meet this, as in \"time_ms < 1 AND cpu REGEXP 'EPYC'\""},
    {"db", TEXT(0, db), "FILE", "The log (default: $AUTOTUNE_DB, else autotune.db)"},
    {0},
};

/* The option's value at `index`, or NULL past the last. */
static const char *value_of(const at_request *request, const shared_option *o, guint index) {
    if (o->kind == G_OPTION_ARG_NONE)
        return !index && G_STRUCT_MEMBER(gboolean, request, o->field) ? "" : NULL;
    if (o->kind == G_OPTION_ARG_FILENAME)
        return index ? NULL : G_STRUCT_MEMBER(char *, request, o->field);
    char **list = G_STRUCT_MEMBER(char **, request, o->field);
    return list ? list[index] : NULL;
}

void at_request_add_options(at_request *request, at_option_set sets, GOptionContext *context) {
    for (const shared_option *o = options; o->name; o++) {
        GOptionEntry entry[2] = {{o->name, 0, 0, o->kind, G_STRUCT_MEMBER_P(request, o->field),
                                  o->help, o->placeholder}};
        if (!o->set || o->set & sets)
            g_option_context_add_main_entries(context, entry, NULL);
    }
    const GOptionEntry json[2] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print the result as JSON", NULL}};
    g_option_context_add_main_entries(context, json, NULL);
}

void at_request_clear(at_request *request) {
    for (const shared_option *o = options; o->name; o++)
        if (o->kind == G_OPTION_ARG_FILENAME)
            g_clear_pointer(&G_STRUCT_MEMBER(char *, request, o->field), g_free);
        else if (o->kind == G_OPTION_ARG_FILENAME_ARRAY)
            g_strfreev(G_STRUCT_MEMBER(char **, request, o->field));
    g_clear_pointer(&request->workloads, g_ptr_array_unref);
    if (request->network)
        at_models.free(request->network);
    g_clear_pointer(&request->own, g_ptr_array_unref);
}

char *at_request_spelling(const at_request *request) {
    GString *text = g_string_new(NULL);
    for (const shared_option *o = options; o->name; o++)
        for (guint i = 0;
             o->set != AT_TAKES_LAB && o->set != AT_TAKES_NAME && value_of(request, o, i); i++) {
            g_autofree char *quoted = at_shell_word(value_of(request, o, i));
            g_string_append_printf(text, " --%s %s", o->name, quoted);
        }
    return g_string_free(text, FALSE);
}

const char *at_request_first_option(const at_request *request, at_option_set sets) {
    for (const shared_option *o = options; o->name; o++)
        if (o->set & sets && value_of(request, o, 0))
            return o->name;
    return NULL;
}

gboolean at_read_count(const char *option, const char *text, gint64 least, gint64 most,
                       gint64 *value, GError **error) {
    return !text || at_parse_integer(option, text, least, most, value, error);
}

gboolean at_read_amount(const char *option, const char *text, gboolean may_be_zero, double *value,
                        GError **error) {
    if (!text)
        return TRUE;
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return (end != text && !*end && isfinite(*value) &&
            (*value > 0 || (may_be_zero && *value == 0))) ||
           at_refuse(error, "%s must be a number %s, not '%.40s'", option,
                     may_be_zero ? "from 0 up" : "above 0", text);
}

static void complain(const char *message, gint64 skipped) {
    if (skipped <= MOST_COMPLAINTS)
        at_note("%s%s", message,
                skipped == MOST_COMPLAINTS ? " (further ones are only counted)" : "");
}

at_tally at_tally_for_terminal(void) {
    return (at_tally){.complain = complain};
}

void at_request_adopt_t1(at_request *r) {
    if (!r->t1 || r->knobs || r->constraints || r->templates ||
        at_request_first_option(r, AT_TAKES_PROGRAM))
        return;
    r->templates = g_new0(char *, 2);
    r->templates[0] = g_steal_pointer(&r->t1);
}

static gboolean read_templates(at_request *r, GError **error) {
    r->own =
        r->own ? r->own : at_templates_read((const char *const *)r->templates, r->cflags, error);
    return r->own != NULL;
}

/* The one that was named, else the first that the first template serves; or NULL. */
static const char *task_of(const at_request *r) {
    return r->task || !r->own->len
               ? r->task
               : g_ptr_array_index(((at_template *)g_ptr_array_index(r->own, 0))->tasks, 0);
}

gboolean at_request_read_workloads(at_request *r, GError **error) {
    if (!read_templates(r, error))
        return FALSE;
    if (r->model)
        return at_models.read(r, error);
    if (r->input_shapes)
        return at_refuse(error, "--input-shapes is for a --model; a task takes --shape");
    at_workload_spec spec = {task_of(r), r->shape,    r->layout,
                             r->dtype,   r->epilogue, .templates = r->own};
    at_tally tally = at_tally_for_terminal();
    if (r->workloads_file && (r->task || r->shape || r->inputs))
        return at_refuse(
            error, "--workloads takes the place of --task, --shape and --input; leave those out");
    if (r->workloads_file)
        return (r->workloads = at_workloads_read(r->workloads_file, &spec, &tally, error)) != NULL;
    if (!spec.task)
        return at_refuse(error, "name a workload, as in --task conv2d; see autotune --help");
    at_workload *workload = at_workload_new(&spec, error);
    if (!workload)
        return FALSE;
    r->workloads = g_ptr_array_new_with_free_func((GDestroyNotify)at_workload_free);
    g_ptr_array_add(r->workloads, workload);
    return !r->inputs || at_workload_read_inputs(workload, r->inputs, error);
}

gboolean at_request_read_options(at_request *r, gboolean may_be_many, at_destination_options *o,
                                 GError **error) {
    if (!read_templates(r, error))
        return FALSE;
    const char *language =
        r->own->len ? at_gpu_api_names[((at_template *)g_ptr_array_index(r->own, 0))->api] : NULL;
    *o = (at_destination_options){r->targets ? *r->targets : language,
                                  r->cpus,
                                  r->cc,
                                  r->cflags,
                                  r->cache,
                                  r->devices   ? *r->devices
                                  : r->rpc_key ? r->rpc_key
                                               : r->launcher,
                                  .templates = r->own,
                                  {r->max_workspace, r->max_packed},
                                  r->board};
    for (guint i = 0; !i || (r->targets && r->targets[i]); i++)
        r->gpu_apis |= (1U << at_gpu_api_of(i ? r->targets[i] : o->target)) & ~1U;
    gint64 threads = 0;
    if (r->rpc_key && !*r->rpc_key)
        return at_refuse(error, "--rpc-key is empty; name a key, or leave it out");
    if (!may_be_many && ((r->targets && r->targets[1]) || (r->devices && r->devices[1])))
        return at_refuse(error, "only emit takes several of --target or --device; give one");
    if (o->device && (!*o->device || !g_utf8_validate(o->device, -1, NULL)))
        return at_refuse(error, "--device needs a name, in UTF-8");
    if (!at_read_count("--threads", r->threads, 1, AT_MAX_THREADS, &threads, error))
        return FALSE;
    o->threads = (int)threads;
    return at_read_amount("--tolerance", r->tolerance, FALSE, &o->tolerance, error) &&
           (!r->model || (at_models.read(r, error) && at_models.adjust(r, o, error)));
}

/* A user's task is known by its records, even without its template. */
static gboolean find_task(at_log *log, const at_request *r, const char **name, GError **error) {
    *name = r->task;
    if (!*name || at_log_has_task(log, *name))
        return TRUE;
    const at_task *task = at_task_find(*name, r->own, error);
    *name = task ? task->name : NULL;
    return task != NULL;
}

/* Here a task alone stands for all its workloads. */
at_log *at_request_select(at_request *r, at_select_mode mode, GError **error) {
    gboolean names_workloads =
        r->shape || r->layout || r->dtype || r->epilogue || at_request_names_list(r) || r->inputs;
    if (!(names_workloads ? at_request_read_workloads(r, error) : read_templates(r, error)))
        return NULL;
    const char *path = at_log_path(r->db, NULL);
    g_autoptr(at_log) log = at_log_open(
        path, mode == AT_SELECT_TO_CHANGE && g_file_test(path, G_FILE_TEST_EXISTS), error);
    at_selection selection = {NULL, r->workloads, r->filter, r->where, mode == AT_SELECT_BEST};
    return log && find_task(log, r, &selection.task, error) && at_log_select(log, &selection, error)
               ? g_steal_pointer(&log)
               : NULL;
}

gboolean at_check_not_a_log(const char *path, GError **error) {
    return !at_is_log_file(path) ||
           at_refuse(error, "%s is a database, and would be lost; name another file with -o", path);
}
