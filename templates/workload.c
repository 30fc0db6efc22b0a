#include "templates/workload.h"

#include "templates/error.h"
#include "templates/npy.h"
#include "templates/shape.h"

#include <math.h>

static const char *const layouts[] = {[AT_NHWC] = "nhwc", [AT_NCHW] = "nchw"};
static const char *const dtypes[] = {[AT_F32] = "f32", [AT_I8] = "i8"};

/* One of two names, the first being the default. */
static gboolean read_choice(const char *what, const char *text, const char *const names[2],
                            gboolean has_second, const at_task *task, guint *choice,
                            GError **error) {
    *choice = text && g_ascii_strcasecmp(text, names[0]) != 0;
    if (*choice && g_ascii_strcasecmp(text, names[1]) != 0)
        return at_refuse(error, "unknown %s '%.40s'; there are %s and %s", what, text, names[0],
                         names[1]);
    return !*choice || has_second ||
           at_refuse(error, "%s has no %s %s; leave it out", task->name, what, names[1]);
}

static gboolean read_clamp(at_epilogue *epilogue, const char *bounds, GError **error) {
    char *middle = NULL, *end = NULL;
    float low = (float)g_ascii_strtod(bounds, &middle);
    float high = *middle == ':' ? (float)g_ascii_strtod(middle + 1, &end) : NAN;
    if (middle == bounds || !end || end == middle + 1 || *end || !(low < high))
        return at_refuse(error, "clamp takes LOW:HIGH with LOW below HIGH, as in clamp=0:6");
    epilogue->low = low + 0.0F; /* -0 is 0 */
    epilogue->high = high + 0.0F;
    return TRUE;
}

static gboolean read_epilogue(at_epilogue *epilogue, const char *text, GError **error) {
    enum { NOTHING, BIAS, ADD, ACTIVATION } done = NOTHING;
    *epilogue = (at_epilogue){.low = -INFINITY, .high = INFINITY};
    g_autofree char *lower = g_ascii_strdown(text ? text : "", -1);
    g_auto(GStrv) steps = at_split_settings(strcmp(lower, "none") == 0 ? "" : lower);
    for (char **step = steps; *step; step++) {
        gboolean clamps = g_str_has_prefix(*step, "clamp=");
        guint stage = strcmp(*step, "bias") == 0  ? BIAS
                      : strcmp(*step, "add") == 0 ? ADD
                                                  : ACTIVATION;
        if (stage == ACTIVATION && !clamps && strcmp(*step, "relu") != 0)
            return at_refuse(error,
                             "unknown epilogue '%.40s'; there are bias, add, relu and "
                             "clamp=LOW:HIGH",
                             *step);
        if (stage <= done)
            return at_refuse(error,
                             "an epilogue runs in the order bias, add, then relu or clamp, "
                             "each at most once; '%.40s' is out of place",
                             *step);
        done = stage;
        epilogue->bias |= stage == BIAS;
        epilogue->add |= stage == ADD;
        if (stage == ACTIVATION && !read_clamp(epilogue, clamps ? *step + 6 : "0:inf", error))
            return FALSE;
    }
    return TRUE;
}

static void write_bound(float bound, GString *out) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if ((float)g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%g", bound), NULL) != bound)
        g_ascii_formatd(text, sizeof text, "%.9g", bound);
    g_string_append(out, text);
}

static char *epilogue_text(const at_epilogue *epilogue) {
    GString *text = g_string_new(epilogue->bias ? "bias," : "");
    g_string_append(text, epilogue->add ? "add," : "");
    if (epilogue->low == 0 && isinf(epilogue->high)) {
        g_string_append(text, "relu");
    } else if (isfinite(epilogue->low) || isfinite(epilogue->high)) {
        write_bound(epilogue->low, g_string_append(text, "clamp="));
        write_bound(epilogue->high, g_string_append_c(text, ':'));
    } else if (text->len) {
        g_string_truncate(text, text->len - 1);
    }
    return g_string_free(text, FALSE);
}

static char *workload_text(const at_workload *workload) {
    GString *text = g_string_new(NULL);
    at_shape_write(workload->task, workload->shape, text);
    if (workload->dtype != AT_F32)
        g_string_append_printf(text, " dtype=%s", dtypes[workload->dtype]);
    if (workload->layout != AT_NHWC)
        g_string_append_printf(text, " layout=%s", layouts[workload->layout]);
    g_autofree char *epilogue = epilogue_text(&workload->epilogue);
    if (*epilogue)
        g_string_append_printf(text, " epilogue=%s", epilogue);
    return g_string_free(text, FALSE);
}

static void add_option_facts(const at_workload *workload) {
    const at_epilogue *epilogue = &workload->epilogue;
    at_scope *facts = workload->facts;
    at_scope_set_integer(facts, "NCHW", workload->layout == AT_NCHW);
    at_scope_set_integer(facts, "INT8", workload->dtype == AT_I8);
    at_scope_set_integer(facts, "WITH_BIAS", epilogue->bias);
    at_scope_set_integer(facts, "WITH_ADD", epilogue->add);
    at_scope_set_integer(facts, "WITH_LOW", !isinf(epilogue->low));
    at_scope_set_integer(facts, "WITH_HIGH", !isinf(epilogue->high));
    at_scope_set(facts, "CLAMP_LOW", at_real(MAX(epilogue->low, -G_MAXFLOAT)));
    at_scope_set(facts, "CLAMP_HIGH", at_real(MIN(epilogue->high, G_MAXFLOAT)));
}

static void name_inputs(at_workload *workload, const char *hash) {
    g_autofree char *text = workload->text;
    workload->text = g_strdup_printf("%s%sinputs=%.12s", text, *text ? " " : "", hash);
}

static gboolean read_spec(at_workload *workload, const at_workload_spec *spec, GError **error) {
    const at_task *task = workload->task = at_task_find(spec->task, spec->templates, error);
    guint layout = 0, dtype = 0;
    if (!task ||
        !at_shape_parse(task, spec->shape ? spec->shape : task->default_shape, workload->shape,
                        error) ||
        !read_choice("layout", spec->layout, layouts, task->has_layout, task, &layout, error) ||
        !read_choice("dtype", spec->dtype, dtypes, task->has_i8, task, &dtype, error) ||
        !read_epilogue(&workload->epilogue, spec->epilogue, error))
        return FALSE;
    workload->layout = layout;
    workload->dtype = dtype;
    workload->text = workload_text(workload);
    if (spec->inputs && !g_regex_match_simple("^[0-9a-f]{12}$", spec->inputs, 0, 0))
        return at_refuse(error, "inputs= takes a hash from the log; name files with --input");
    if (spec->inputs)
        name_inputs(workload, spec->inputs);
    return task->has_epilogue || !strstr(workload->text, "epilogue=") ||
           at_refuse(error, "%s has no epilogue; leave it out", task->name);
}

gboolean at_workload_check_size(const at_argument *tensor, GError **error) {
    double elements = at_argument_elements(tensor);
    return elements <= G_MAXINT32 ||
           at_refuse(error,
                     "the %s would have %.3g elements, and the limit is 2^31; tune a part "
                     "of the workload",
                     tensor->name, elements);
}

at_workload *at_workload_new(const at_workload_spec *spec, GError **error) {
    g_autoptr(at_workload) workload = g_new0(at_workload, 1);
    workload->facts = at_scope_new();
    workload->names = g_ptr_array_new_with_free_func(g_free);
    workload->count = 1;
    if (!read_spec(workload, spec, error) ||
        !workload->task->describe(workload, &workload->signature, workload->facts, error))
        return NULL;
    for (guint i = 0; i < workload->signature.count; i++)
        if (!at_workload_check_size(&workload->signature.arguments[i], error))
            return NULL;
    if (!workload->task->owner)
        add_option_facts(workload);
    return g_steal_pointer(&workload);
}

gboolean at_workload_read_inputs(at_workload *workload, char *const *files, GError **error) {
    at_signature *signature = &workload->signature;
    const char *paths[AT_MAX_ARGUMENTS] = {NULL};
    for (; *files; files++) {
        g_autofree char *name = g_strstrip(g_strndup(*files, strcspn(*files, "=")));
        const at_argument *a = strchr(*files, '=') ? at_signature_named(signature, name) : NULL;
        if (!a || a->role == AT_OUTPUT || a->role == AT_IGNORED || paths[a - signature->arguments])
            return at_refuse(error,
                             "--input takes ARGUMENT=FILE.npy, once for an argument that %s reads; "
                             "not '%.60s'",
                             workload->task->name, *files);
        paths[a - signature->arguments] = strchr(*files, '=') + 1;
    }
    g_autoptr(GByteArray) inputs = g_byte_array_new();
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < signature->count; i++) {
        signature->arguments[i].is_given = paths[i] != NULL;
        if (paths[i] && !at_npy_read(paths[i], &signature->arguments[i], inputs, error))
            return FALSE;
        g_checksum_update(hash, (const guchar *)(paths[i] ? "+" : "-"), 1);
    }
    g_checksum_update(hash, inputs->data, inputs->len);
    workload->inputs = g_byte_array_free_to_bytes(g_steal_pointer(&inputs));
    name_inputs(workload, g_checksum_get_string(hash));
    return TRUE;
}

gboolean at_workload_lacks_inputs(const at_workload *workload) {
    return !workload->inputs && g_regex_match_simple("\\binputs=", workload->text, 0, 0);
}

void at_workload_free(at_workload *workload) {
    g_bytes_unref(workload->inputs);
    at_scope_free(workload->facts);
    g_ptr_array_unref(workload->names);
    g_free(workload->text);
    g_free(workload);
}
