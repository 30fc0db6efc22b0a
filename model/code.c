#include "model/code.h"

#include "emit/data.h"
#include "emit/output.h"
#include "emit/packer.h"
#include "measure/compiler.h"
#include "model/step_code.h"
#include "templates/error.h"
#include "templates/render.h"

/* Fewer elements than this are not worth a thread. */
enum { LEAST_SHARE = 1 << 13 };

/* A compiler's time grows faster than the length of a function. */
enum { STAGE_STEPS = 32 };

#define STAGE_PARAMETERS                                                                           \
    "(const void *const *inputs, void *const *outputs, const char *data, char *room)"

typedef struct {
    const at_network_code *code;
    const at_network *network;
    GArray *packings; /* for each layer */
    GString *out, *body;
    GHashTable *functions; /* the name of each step's function, by its code under a common name */
} writer;

static void writer_clear(writer *w) {
    g_hash_table_unref(w->functions);
    g_array_unref(w->packings);
    g_string_free(w->body, TRUE);
    if (w->out)
        g_string_free(w->out, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(writer, writer_clear)

static void write_ports(const char *side, const GArray *ports, GString *out) {
    for (guint i = 0; i < ports->len; i++) {
        const at_tensor *t = &at_port_of(ports, i)->tensor;
        g_autofree char *start = g_strndup(at_port_of(ports, i)->name, 60),
                        *name = at_as_identifier(start);
        g_string_append_printf(out, " *   %s[%u]: %s %s", side, i, at_types[t->store->type].c_name,
                               name);
        for (int axis = 0; axis < t->rank; axis++)
            g_string_append_printf(out, "[%" G_GINT64_FORMAT "]", t->extents[axis]);
        g_string_append_c(out, '\n');
    }
}

static void write_call_head(const char *name, const char *after, GString *out) {
    g_string_append_printf(
        out, "void %s(const void *const *inputs, void *const *outputs, void *workspace)%s", name,
        after);
}

static void write_head(const at_network_code *code, GString *out) {
    g_autofree char *flags = at_compiler_flags(code->setting);
    g_string_append_printf(out, "\n/* %s: a network. The workspace must be aligned to 64 bytes.\n",
                           code->name);
    write_ports("inputs", code->network->inputs, out);
    write_ports("outputs", code->network->outputs, out);
    at_write_comment_line("cflags", flags, out);
    g_string_append_printf(out, " */\nsize_t %s_workspace_size(void);\n", code->name);
    write_call_head(code->name, ";\n", out);
}

static char *write_data_file(writer *w, at_scratch *scratch, GError **error) {
    const at_network *n = w->network;
    g_autofree char *constants = g_malloc0(n->constant_bytes + 1),
                    *path = at_scratch_path(scratch, ".bin");
    for (guint i = 0; i < n->constants->len; i++) {
        const at_store *store = g_ptr_array_index(n->constants, i);
        memcpy(constants + store->place, store->values, store->count * at_types[store->type].bytes);
    }
    for (guint i = 0; i < n->steps->len; i++) {
        const at_step *step = g_ptr_array_index(n->steps, i);
        if (step->layer)
            g_array_append_vals(
                w->packings,
                &(at_packing){&w->code->kernels[at_network_workload_of(n, step)],
                              step->layer->weights.store ? at_layer_weights(step->layer) : NULL},
                1);
    }
    return g_file_set_contents_full(path, constants, n->constant_bytes, 0, 0600, error) &&
                   at_pack(w->packings, path, scratch, error)
               ? g_steal_pointer(&path)
               : NULL;
}

static gboolean write_kernels(writer *w, GError **error) {
    for (guint i = 0; i < w->network->workloads->len; i++) {
        at_kernel kernel = w->code->kernels[i];
        g_autofree char *name = g_strdup_printf("%s_kernel%u", w->code->name, i + 1);
        kernel.name = name;
        at_write_kernel_comment(&kernel, w->out);
        at_signature_write_head(&kernel.problem->workload->signature, name, "kernel",
                                g_string_append(w->out, "static "));
        g_string_append(w->out, ";\n");
        if (!at_render(kernel.config, &(at_render_options){name, (const char *[]){"kernel", NULL}},
                       w->out, error))
            return FALSE;
    }
    return TRUE;
}

static void write_address(const char *base, gint64 offset, gboolean is_written, GString *out) {
    g_string_append_printf(out, "(%svoid *)(%s + %" G_GINT64_FORMAT "), ",
                           is_written ? "" : "const ", base, offset);
}

static void write_operand(const at_tensor *t, gboolean is_written, GString *out) {
    const at_store *s = t->store;
    if (!s) {
        g_string_append(out, "NULL, ");
        return;
    }
    gboolean is_port = s->kind == AT_GIVEN || s->kind == AT_RESULT;
    g_autofree char *base = !is_port ? g_strdup(s->kind == AT_CONSTANT ? "data" : "room")
                            : s->kind == AT_GIVEN
                                ? g_strdup_printf("(const char *)inputs[%d]", (int)s->place)
                                : g_strdup_printf("(char *)outputs[%d]", (int)s->place);
    write_address(base, (is_port ? 0 : s->place) + t->offset * (gint64)at_types[s->type].bytes,
                  is_written, out);
}

/* `packing` is NULL unless the step is a layer. */
static void write_operands(const at_step *step, const at_packing *packing, GString *out) {
    for (int i = 0; i < step->count; i++)
        if (packing && packing->weights && i == AT_PACKED_OPERAND)
            write_address("data", packing->offset, FALSE, out);
        else
            write_operand(&step->operands[i], FALSE, out);
    write_operand(&step->output, TRUE, out);
}

static void call_layer(writer *w, const at_step *step, const at_packing *packing) {
    g_string_append_printf(w->body, "    %s_kernel%u(", w->code->name,
                           at_network_workload_of(w->network, step) + 1);
    write_operands(step, packing, w->body);
    g_string_append_printf(w->body, "room + %" G_GINT64_FORMAT ");\n", w->network->tensor_bytes);
}

/* Writes it, unless an earlier step has the same. Returns its name. */
static const char *function_for(writer *w, guint index, gint64 *jobs, GError **error) {
    const at_step *step = g_ptr_array_index(w->network->steps, index);
    const char *prefix = w->code->name;
    gboolean is_plain = w->code->setting->target.is_plain_c;
    g_autoptr(GString) key = g_string_new(NULL);
    if (!at_write_step(step, "step", prefix, is_plain, jobs, key, error))
        return NULL;
    char *name = g_hash_table_lookup(w->functions, key->str);
    if (name)
        return name;
    name = g_strdup_printf("%s_step%u", prefix, index + 1);
    g_hash_table_insert(w->functions, g_strdup(key->str), name);
    return at_write_step(step, name, prefix, is_plain, jobs, g_string_append_c(w->out, '\n'), error)
               ? name
               : NULL;
}

static gboolean call_other(writer *w, guint index, GError **error) {
    const at_step *step = g_ptr_array_index(w->network->steps, index);
    gint64 jobs = 0, work = MAX(at_tensor_count(&step->output), at_tensor_count(step->operands));
    const char *name = function_for(w, index, &jobs, error);
    if (!name)
        return FALSE;
    int parts = (int)MIN(MIN(jobs, work / LEAST_SHARE), w->code->setting->threads);
    if (parts > 1)
        g_string_append_printf(w->body,
                               "#ifdef _OPENMP\n#pragma omp parallel for num_threads(%d)\n#endif\n"
                               "    for (int64_t part = 0; part < %d; part++)\n    ",
                               parts, parts);
    g_string_append_printf(w->body, "    %s(", name);
    write_operands(step, NULL, w->body);
    if (parts > 1)
        g_string_append_printf(w->body, "%d * part / %d, %d * (part + 1) / %d);\n", (int)jobs,
                               parts, (int)jobs, parts);
    else
        g_string_append_printf(w->body, "0, %d);\n", (int)jobs);
    return TRUE;
}

static guint stage_count(const at_network *n) {
    return MAX((n->steps->len + STAGE_STEPS - 1) / STAGE_STEPS, 1);
}

static void end_stage(writer *w, guint stage) {
    g_string_append_printf(w->out,
                           "\nstatic void %s_stage%u" STAGE_PARAMETERS " {\n"
                           "    (void)inputs, (void)outputs, (void)data, (void)room;\n%s}\n",
                           w->code->name, stage + 1, w->body->str);
    g_string_truncate(w->body, 0);
}

static gboolean write_steps(writer *w, GError **error) {
    for (guint i = 0, layer = 0; i < w->network->steps->len; i++) {
        const at_step *step = g_ptr_array_index(w->network->steps, i);
        if (i && i % STAGE_STEPS == 0)
            end_stage(w, i / STAGE_STEPS - 1);
        g_string_append_printf(w->body, "    /* %u: %s */\n", i + 1, step->op_type);
        if (step->layer)
            call_layer(w, step, &g_array_index(w->packings, at_packing, layer++));
        else if (!call_other(w, i, error))
            return FALSE;
        if (w->code->after_step)
            g_string_append_printf(w->body, "    %s(%u);\n", w->code->after_step, i);
    }
    end_stage(w, stage_count(w->network) - 1);
    return TRUE;
}

static void write_entry_points(writer *w) {
    const char *name = w->code->name;
    gint64 largest = 0;
    for (guint i = 0; i < w->packings->len; i++)
        largest = MAX(largest, g_array_index(w->packings, at_packing, i).workspace_bytes);
    g_string_append_printf(
        w->out, "\nsize_t %s_workspace_size(void) {\n    return %" G_GINT64_FORMAT ";\n}\n\n", name,
        w->network->tensor_bytes + largest);
    write_call_head(name, " {\n", w->out);
    /* Through a volatile table, the stages cannot be joined into one function again. */
    g_string_append(w->out, "    void (*const volatile stages[])" STAGE_PARAMETERS " = {\n");
    for (guint i = 0; i < stage_count(w->network); i++)
        g_string_append_printf(w->out, "        %s_stage%u,\n", name, i + 1);
    g_string_append_printf(
        w->out,
        "    };\n    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++)\n"
        "        stages[i](inputs, outputs, %s_data(), workspace);\n}\n",
        name);
}

static void clear_packing(gpointer packing) {
    g_bytes_unref(((at_packing *)packing)->weights);
}

char *at_network_source(const at_network_code *code, at_scratch *scratch, gboolean stands_alone,
                        GError **error) {
    g_auto(writer) w = {code,
                        code->network,
                        g_array_new(FALSE, FALSE, sizeof(at_packing)),
                        at_start_source(),
                        g_string_new(NULL),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_array_set_clear_func(w.packings, clear_packing);
    if (!at_network_check_whole(w.network, error) ||
        (code->setting->target.gpu.api &&
         !at_refuse(error,
                    "a whole network runs on a CPU; for a GPU, emit its layers with --workloads")))
        return NULL;
    g_autofree char *path = write_data_file(&w, scratch, error),
                    *function = g_strconcat(code->name, "_data", NULL);
    write_head(code, w.out);
    g_string_append_printf(w.out, "static const void *%s(void);\n", function);
    if (!path || !write_kernels(&w, error) ||
        !at_write_formulas(w.network->steps, code->name, w.out, error) || !write_steps(&w, error))
        return NULL;
    write_entry_points(&w);
    g_array_set_size(w.packings, 0);
    return at_write_data(function, path, code->setting, stands_alone, w.out, error)
               ? g_string_free(g_steal_pointer(&w.out), FALSE)
               : NULL;
}

static char *source_for(gconstpointer code, at_scratch *scratch, gboolean stands_alone,
                        GError **error) {
    return at_network_source(code, scratch, stands_alone, error);
}

gboolean at_network_emit(const at_network_code *code, const char *path, GError **error) {
    if (!at_network_check_whole(code->network, error))
        return FALSE;
    g_autoptr(GString) declarations = g_string_new(NULL);
    write_head(code, declarations);
    g_autofree char *header = at_header_around(code->name, AT_NO_GPU, declarations->str);
    return at_emit_code(&(at_code){code->setting, header, source_for, code, TRUE}, path, error);
}
