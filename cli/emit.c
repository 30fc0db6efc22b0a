#include "cli/command.h"
#include "cli/present.h"
#include "emit/output.h"
#include "measure/compiler.h"
#include "templates/error.h"

static struct { char *name, *output; } given;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("name", 0, &given.name, "NAME",
                   "The kernel's (default: the task's); for many, NAME_1, ..."),
    AT_TEXT_OPTION("output", 'o', &given.output, "FILE",
                   "A .c, .o, .a or .so; the .h goes beside it"),
    {0},
};

/* One kernel for each name that the workload was given, else one with a made-up name. */
static void add_kernels(const at_request *request, guint index, at_kernel kernel, GArray *kernels,
                        GStringChunk *names) {
    const at_workload *workload = kernel.problem->workload;
    const char *stem = given.name ? given.name : workload->task->name;
    g_autofree char *numbered = g_strdup_printf("%s_%u", stem, index + 1);
    for (guint i = 0; i < MAX(workload->names->len, 1); i++) {
        kernel.name = workload->names->len      ? g_ptr_array_index(workload->names, i)
                      : request->workloads_file ? g_string_chunk_insert(names, numbered)
                                                : stem;
        g_array_append_val(kernels, kernel);
    }
}

static void report(const at_request *request, const GArray *kernels) {
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < kernels->len; i++) {
        const at_kernel *kernel = &g_array_index(kernels, at_kernel, i);
        g_autofree char *source = at_answer_text(kernel->answer);
        json_t *result = at_json_answer(kernel->problem, kernel->answer);
        json_object_set_new(result, "name", json_string(kernel->name));
        json_array_append_new(results, result);
        if (!request->json)
            at_note("%s is %s %s (%s)", kernel->name, kernel->problem->workload->task->name,
                    kernel->problem->workload->text, source);
    }
    g_autofree char *flags = at_compiler_flags(&request->setting);
    if (request->json)
        at_print_json(at_json_gather(request, results));
    else
        at_note("Wrote %s and its header. Build with: %s %s", given.output, request->setting.cc,
                flags);
}

static gboolean run(at_request *request, GError **error) {
    g_auto(at_findings) findings = {0};
    if (!given.output)
        return at_refuse(error, "name the file to write, as in -o kernel.c");
    if ((given.name && !at_check_kernel_name(given.name, error)) ||
        !at_request_read(request, error) || !at_request_look_up(request, &findings, error))
        return FALSE;
    g_autoptr(GArray) kernels = g_array_new(FALSE, FALSE, sizeof(at_kernel));
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    for (guint i = 0; i < findings.answers->len; i++)
        add_kernels(request, i,
                    (at_kernel){NULL, g_ptr_array_index(findings.problems, i),
                                g_ptr_array_index(findings.answers, i)},
                    kernels, names);
    if (!at_emit(&g_array_index(kernels, at_kernel, 0), kernels->len, given.output, error))
        return FALSE;
    report(request, kernels);
    return TRUE;
}

const at_command at_command_emit = {"emit", "write the best kernel as C, an object or a library",
                                    options, run};
