#include "cli/command.h"
#include "cli/findings.h"
#include "cli/model.h"
#include "cli/present.h"
#include "cli/program.h"
#include "emit/output.h"
#include "measure/compiler.h"
#include "templates/error.h"
#include "templates/npy.h"

static struct {
    char *output, *weights;
    gboolean exact;
} given;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("output", 'o', &given.output, "FILE",
                   "A .c, .cu, .o, .a, .so or .dll, with the .h beside it; or a .h of knob values"),
    AT_TEXT_OPTION("weights", 0, &given.weights, "FILE.npy",
                   "Put these in, packed, as constant data"),
    AT_FLAG_OPTION("exact", &given.exact, "Fail unless every answer is a tuned record"),
    {0},
};

typedef struct {
    GArray *kernels;
    GStringChunk *names;
    json_t *results;
    GPtrArray *notes;
} contents;

static void add_kernel(contents *c, const char *name, const at_problem *problem,
                       const at_answer *answer, gboolean is_bundled) {
    g_array_append_vals(c->kernels,
                        &(at_kernel){name, problem, answer->trial->config, answer->origin}, 1);
    json_t *result = at_json_answer(problem, answer);
    json_object_set_new(result, "name", json_string(name));
    json_array_append_new(c->results, result);
    g_autofree char *source = at_answer_text(answer);
    g_ptr_array_add(c->notes, g_strdup_printf("%s is %s %s%s%s (%s)", name, problem->key.task,
                                              problem->key.workload, is_bundled ? " for " : "",
                                              is_bundled ? problem->key.target : "", source));
}

/* One kernel for each name that the workload was given, else one with a made-up name. */
static void add_workload(contents *c, const at_request *request, const at_findings *f,
                         guint index) {
    const at_workload *workload = g_ptr_array_index(request->workloads, index);
    const char *stem = request->name ? request->name : workload->task->name;
    g_autofree char *numbered = g_strdup_printf("%s_%u", stem, index + 1);
    guint variants = f->destinations->len;
    for (guint i = 0; i < MAX(workload->names->len, 1); i++) {
        const char *name = workload->names->len      ? g_ptr_array_index(workload->names, i)
                           : request->workloads_file ? g_string_chunk_insert(c->names, numbered)
                                                     : stem;
        for (guint place = index * variants; place < (index + 1) * variants; place++)
            add_kernel(c, name, g_ptr_array_index(f->problems, place),
                       g_ptr_array_index(f->answers, place), variants > 1);
    }
}

/* A bundle's result is its first variant's, with all of them under "variants". */
static json_t *gather_variants(json_t *results, guint variants, const char *flags) {
    json_t *kernels = json_array();
    for (size_t first = 0; first < json_array_size(results); first += variants) {
        json_t *all = json_array();
        for (size_t i = first; i < first + variants; i++) {
            json_object_set_new(json_array_get(results, i), "cflags", json_string(flags));
            json_array_append(all, json_array_get(results, i));
        }
        json_t *kernel = json_copy(json_array_get(all, 0));
        if (variants > 1)
            json_object_set(kernel, "variants", all);
        json_decref(all);
        json_array_append_new(kernels, kernel);
    }
    return kernels;
}

static void report(const at_request *request, const at_library *library, const contents *c) {
    at_setting setting = at_library_setting(library);
    g_autofree char *flags = at_compiler_flags(&setting);
    if (request->json) {
        g_autoptr(json_t) kernels = gather_variants(c->results, library->variants, flags);
        at_print_json(at_json_gather(request, kernels));
        return;
    }
    for (guint i = 0; i < c->notes->len; i++)
        at_note("%s", (const char *)g_ptr_array_index(c->notes, i));
    if (g_str_has_suffix(given.output, ".h"))
        at_note("Wrote %s", given.output);
    else
        at_note("Wrote %s and its header. Build with: %s %s", given.output,
                at_compiler_for(&setting), flags);
}

static gboolean emit_program(at_request *request, GError **error) {
    if (!g_str_has_suffix(given.output, ".h"))
        return at_refuse(error,
                         "a program's result is a header of knob values, so end -o in .h; for a "
                         "kernel, give --task or --template");
    g_autoptr(json_t) result = at_request_look_up_program(request, given.exact, error);
    g_autofree char *header =
        result ? at_program_knobs(request->name, json_object_get(result, "config"), error) : NULL;
    if (!header || !at_write_if_changed(given.output, header, strlen(header), error))
        return FALSE;
    if (request->json)
        at_print_json(json_incref(result));
    else
        at_note("Wrote %s (%s)", given.output, at_json_text_at(result, "source"));
    return TRUE;
}

static gboolean emit_network(const at_request *request, const at_findings *f, GError **error) {
    const char *name = request->name ? request->name : "net";
    const at_setting *setting = &((at_destination *)g_ptr_array_index(f->destinations, 0))->setting;
    if (!at_models.emit(request, f, name, given.output, error))
        return FALSE;
    g_autofree char *flags = at_compiler_flags(setting);
    g_autoptr(json_t) results = json_array();
    guint tuned = 0;
    for (guint i = 0; i < f->answers->len; i++) {
        const at_answer *answer = g_ptr_array_index(f->answers, i);
        json_array_append_new(results, at_json_answer(g_ptr_array_index(f->problems, i), answer));
        tuned += answer->origin == AT_TUNED;
    }
    if (request->json)
        at_print_json(json_pack("{ss ss ss sO}", "name", name, "cc", setting->cc, "cflags", flags,
                                "workloads", results));
    else
        at_note("Wrote %s and its header, with %u of %u workloads tuned. Build with: %s %s",
                given.output, tuned, f->answers->len, setting->cc, flags);
    return TRUE;
}

static gboolean read_weights(const at_request *request, const at_findings *f, GBytes **weights,
                             GError **error) {
    const at_problem *problem = f->problems->len == 1 ? g_ptr_array_index(f->problems, 0) : NULL;
    const at_argument *argument =
        problem ? at_signature_find(&problem->workload->signature, AT_WEIGHTS) : NULL;
    if (!argument || at_request_names_list(request) || problem->setting.target.gpu.api ||
        g_str_has_suffix(given.output, ".h"))
        return at_refuse(error,
                         "--weights is for the code of one kernel that has weights, on one CPU");
    g_autoptr(GByteArray) values = g_byte_array_new();
    if (!at_npy_read(given.weights, argument, values, error))
        return FALSE;
    *weights = g_byte_array_free_to_bytes(g_steal_pointer(&values));
    return TRUE;
}

static gboolean run(at_request *request, GError **error) {
    g_auto(at_findings) findings = {0};
    if (!given.output)
        return at_refuse(error, "name the file to write, as in -o kernel.c");
    if (at_request_names_program(request))
        return emit_program(request, error);
    if ((request->name && !at_check_kernel_name(request->name, error)) ||
        !at_findings_start(&findings, request, TRUE, error) ||
        !at_findings_look_up(&findings, given.exact, error))
        return FALSE;
    g_autoptr(GBytes) weights = NULL;
    if (given.weights && !read_weights(request, &findings, &weights, error))
        return FALSE;
    if (request->model)
        return emit_network(request, &findings, error);
    g_autoptr(GArray) kernels = g_array_new(FALSE, FALSE, sizeof(at_kernel));
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_autoptr(json_t) results = json_array();
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    contents c = {kernels, names, results, notes};
    for (guint i = 0; i < request->workloads->len; i++)
        add_workload(&c, request, &findings, i);
    at_library library = {&g_array_index(kernels, at_kernel, 0), kernels->len,
                          findings.destinations->len, weights};
    if (!at_emit(&library, given.output, error))
        return FALSE;
    report(request, &library, &c);
    return TRUE;
}

const at_command at_command_emit = {
    "emit", "write the best kernel as C, an object or a library", options, run,
    AT_TAKES_WORKLOAD | AT_TAKES_SETTING | AT_TAKES_NAME | AT_TAKES_T1_KERNEL};
