#include "emit/launcher.h"

#include "measure/gpu_program.h"
#include "templates/embedded.h"
#include "templates/launch.h"
#include "templates/render.h"
#include "templates/t1_kernel.h"

typedef struct {
    const at_kernel *kernel;
    const at_signature *signature;
    gboolean is_cuda;
    at_plan plan;
    GString *out;
} writer;

static writer writer_for(const at_kernel *kernel, GString *out) {
    return (writer){kernel, &kernel->problem->workload->signature,
                    kernel->problem->setting.target.gpu.api == AT_CUDA, .out = out};
}

void at_launcher_write_includes(at_gpu_api api, GString *out) {
    g_string_append(out, api == AT_CUDA
                             ? "#include <cuda_runtime_api.h>\n"
                             : "#ifndef CL_TARGET_OPENCL_VERSION\n#define CL_TARGET_OPENCL_VERSION "
                               "120\n#endif\n#include <CL/cl.h>\n");
}

void at_launcher_write_support(at_gpu_api api, GString *out) {
    g_string_append_printf(out, "%s\n%s", api == AT_CUDA ? "#include <stdio.h>\n" : "",
                           at_embedded_text(api == AT_CUDA ? "launch_cuda.h" : "launch_opencl.h"));
}

static void write_head(const writer *w, const char *entry) {
    if (g_str_has_suffix(entry, "_size")) {
        at_signature_write_head(w->signature, w->kernel->name, entry, w->out);
        return;
    }
    at_signature_write_name(w->kernel->name, entry,
                            g_string_append(w->out, w->is_cuda ? "cudaError_t " : "cl_int "));
    g_string_append(w->out, w->is_cuda ? "(" : "(cl_program at_program, ");
    at_argument parameters[AT_MAX_ARGUMENTS + 1];
    for (guint i = 0, count = at_signature_parameters(w->signature, entry, parameters); i < count;
         i++) {
        if (w->is_cuda || !parameters[i].extents[0])
            at_argument_write_type(&parameters[i], w->out);
        else
            g_string_append(w->out, "cl_mem ");
        g_string_append_printf(w->out, "%s, ", parameters[i].name);
    }
    g_string_append(w->out, w->is_cuda ? "cudaStream_t at_stream)" : "cl_command_queue at_queue)");
}

static void write_build_head(const writer *w, const char *after) {
    g_string_append_printf(w->out, "cl_program %s_build(cl_command_queue queue, cl_int *error)%s",
                           w->kernel->name, after);
}

void at_launcher_write_prototypes(const at_kernel *kernel, GString *out) {
    writer w = writer_for(kernel, out);
    g_string_append(out, w.is_cuda ? "/* Pointers are the device's, and aligned to 16 bytes. A "
                                     "call only puts work on the stream.\n"
                                   : "/* Build once for a device. A call only puts work on the "
                                     "queue, which must run in order.\n");
    at_signature_write_notes(w.signature, out);
    if (!w.is_cuda)
        write_build_head(&w, ";\n");
    for (const char *const *entry = at_signature_entry_points(w.signature); *entry; entry++) {
        write_head(&w, *entry);
        g_string_append(out, ";\n");
    }
}

/* With nothing in it that C would read. */
static void write_string(const char *text, gssize length, GString *out) {
    g_autofree char *piece = g_strndup(text, length), *escaped = g_strescape(piece, NULL);
    g_autoptr(GString) safe = g_string_new(escaped);
    g_string_replace(safe, "??", "?\\?", 0);
    g_string_append_printf(out, "\"%s\"", safe->str);
}

static gboolean write_opencl_code(const writer *w, GError **error) {
    g_autofree char *source = at_gpu_source(w->kernel->config, w->plan.kernels, FALSE, error);
    if (!source)
        return FALSE;
    write_build_head(w, " {\n    static const char *const lines[] = {\n");
    for (const char *line = source, *end; (end = strchr(line, '\n')); line = end + 1) {
        write_string(line, end + 1 - line, g_string_append(w->out, "        "));
        g_string_append(w->out, ",\n");
    }
    g_auto(GStrv) words = at_gpu_flags(&w->kernel->problem->setting);
    /* Without -w, some drivers print warnings on the program's standard error. */
    g_autofree char *given = g_strjoinv(" ", words), *flags = g_strconcat("-w ", given, NULL);
    write_string(
        flags, (gssize)strlen(flags),
        g_string_append(
            w->out,
            "    };\n    return autotune_build(queue, lines, sizeof lines / sizeof *lines, "));
    g_string_append(w->out, ", error);\n}\n");
    return TRUE;
}

/* C linkage would let the kernels of two shapes meet, whatever their namespaces. */
static gboolean write_cuda_code(const writer *w, GError **error) {
    g_autofree char *opening = g_strdup_printf("namespace %s_device {\n", w->kernel->name);
    g_autoptr(GString) code = g_string_new(NULL);
    if (!at_render(w->kernel->config,
                   &(at_render_options){NULL, w->plan.kernels, .side = AT_DEVICE_SIDE, opening},
                   code, error))
        return FALSE;
    g_autoptr(GRegex) linkage = g_regex_new("\\bextern\\s*\"C\"", G_REGEX_RAW, 0, NULL);
    g_autofree char *text =
        g_regex_replace_literal(linkage, code->str, -1, 0, "extern \"C++\"", 0, NULL);
    g_string_append_printf(w->out, "%s}\n", text);
    return TRUE;
}

static void write_launches(const writer *w, guint first, guint end) {
    g_string_append(w->out, "    static const struct autotune_launch at_launches[] = {\n");
    for (guint i = first; i < end; i++) {
        const gint64 *s = w->plan.sizes[i];
        if (w->is_cuda)
            g_string_append_printf(w->out, "        {(const void *)%s_device::%s", w->kernel->name,
                                   w->plan.kernels[i]);
        else
            g_string_append_printf(w->out, "        {\"%s\"", w->plan.kernels[i]);
        for (const gint64 *three = s; three < s + AT_SHARED; three += 3)
            g_string_append_printf(w->out, ", {%d, %d, %d}", (int)three[0], (int)three[1],
                                   (int)three[2]);
        g_string_append_printf(w->out, ", %d%s},\n", (int)s[AT_SHARED],
                               !w->is_cuda   ? ""
                               : s[AT_EARLY] ? ", true"
                                             : ", false");
    }
    g_string_append(w->out, "    };\n");
}

/* A misaligned access would poison the caller's context. */
static void write_cuda_preparations(const writer *w, const at_argument *parameters, guint count) {
    const at_template *template = w->kernel->config->space->template;
    g_string_append(w->out, "    if ((0");
    for (const at_argument *a = parameters; a < parameters + count; a++)
        if (a->extents[0] && a->role != AT_IGNORED)
            g_string_append_printf(w->out, " | (uintptr_t)%s", a->name);
    g_string_append(w->out, ") % 16)\n        return cudaErrorInvalidValue;\n");
    for (const at_argument *a = parameters; a < parameters + count; a++)
        if (at_t1_kernel_constants(template->t1) >> (a - parameters) & 1)
            g_string_append_printf(
                w->out,
                "    if (cudaError_t at_error = cudaMemcpyToSymbolAsync(%s_device::%s, %s, %.0f, "
                "0, "
                "cudaMemcpyDeviceToDevice, at_stream))\n        return at_error;\n",
                w->kernel->name, a->name, a->name,
                at_argument_elements(a) * (double)at_types[a->type].bytes);
}

static void write_call(const writer *w, const char *entry) {
    gboolean packs = strcmp(entry, "pack") == 0;
    guint first = !packs && at_signature_find(w->signature, AT_WEIGHTS),
          end = packs ? 1 : w->plan.count;
    at_argument parameters[AT_MAX_ARGUMENTS + 1];
    guint count = at_signature_parameters(w->signature, entry, parameters);
    write_launches(w, first, end);
    g_string_append(w->out, w->is_cuda ? "    void *at_arguments[] = {\n"
                                       : "    const struct autotune_argument at_arguments[] = {\n");
    for (const at_argument *a = parameters; a < parameters + count; a++)
        if (w->is_cuda)
            g_string_append_printf(w->out, "        &%s,\n", a->name);
        else
            g_string_append_printf(w->out, "        {sizeof %s, &%s},\n", a->name, a->name);
    g_string_append(w->out, "    };\n");
    if (w->is_cuda) {
        write_cuda_preparations(w, parameters, count);
        g_string_append_printf(
            w->out, "    return autotune_run(at_launches, %u, at_arguments, at_stream);\n",
            end - first);
    } else {
        g_string_append_printf(
            w->out,
            "    return autotune_run(at_program, at_launches, %u, at_arguments, %u, at_queue);\n",
            end - first, count);
    }
}

gboolean at_launcher_write_kernel(const at_kernel *kernel, GString *out, GError **error) {
    writer w = writer_for(kernel, g_string_append_c(out, '\n'));
    if (!at_plan_make(kernel->config, w.signature, &w.plan, error) ||
        !(w.is_cuda ? write_cuda_code : write_opencl_code)(&w, error))
        return FALSE;
    for (const char *const *entry = at_signature_entry_points(w.signature); *entry; entry++) {
        g_string_append(out, "\n");
        write_head(&w, *entry);
        g_string_append(out, " {\n");
        if (g_str_has_suffix(*entry, "_size"))
            g_string_append_printf(out, "    return %" G_GINT64_FORMAT ";\n",
                                   **entry == 'p' ? w.plan.packed_bytes : w.plan.workspace_bytes);
        else
            write_call(&w, *entry);
        g_string_append(out, "}\n");
    }
    return TRUE;
}
