#include "templates/t1_kernel.h"

#include "templates/element.h"
#include "templates/error.h"
#include "templates/gpu_target.h"
#include "templates/launch.h"
#include "templates/list.h"
#include "templates/t1.h"
#include "templates/task.h"

#include <math.h>

static const json_t *kernel_of(const json_t *t1) {
    return json_object_get(t1, "KernelSpecification");
}

static gboolean has_word(const json_t *json, const char *key, const char *word) {
    return g_ascii_strcasecmp(at_json_text_at(json, key), word) == 0;
}

/* NULL if it has no such size. */
static char *problem_size(const json_t *t1, size_t axis) {
    const json_t *all = json_object_get(kernel_of(t1), "ProblemSize");
    return at_t1_python(json_is_array(all) ? json_array_get(all, axis) : axis ? NULL : all);
}

/* The largest or the least of a parameter's values; NULL if there is no such parameter. */
static char *extreme(const json_t *t1, const char *name, gboolean is_largest) {
    const json_t *all =
        json_object_get(json_object_get(t1, "ConfigurationSpace"), "TuningParameters");
    double found = NAN;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *parameter = json_array_get(all, i);
        g_autofree char *text = at_t1_python(json_object_get(parameter, "Values"));
        g_autoptr(GArray) values = text && strcmp(at_json_text_at(parameter, "Name"), name) == 0
                                       ? at_list_parse(text, NULL)
                                       : NULL;
        for (guint v = 0; values && v < values->len; v++)
            found = (is_largest ? fmax : fmin)(found,
                                               at_value_number(g_array_index(values, at_value, v)));
    }
    return isnan(found) ? NULL : g_strdup_printf("%.0f", found);
}

static gboolean fill_in(const GMatchInfo *match, GString *out, gpointer t1) {
    g_autofree char *whole = g_match_info_fetch(match, 0), *name = g_match_info_fetch(match, 1);
    g_autofree char *value =
        *whole == 'P' ? problem_size(t1, *name - '0') : extreme(t1, name, whole[1] == 'a');
    g_string_append_printf(out, "(%s)", value ? value : whole);
    return FALSE;
}

/* An expression, with the values of ProblemSize[i], max(PARAMETER) and min(PARAMETER) in place. */
static char *expression(const json_t *t1, const json_t *json, const char *otherwise) {
    g_autofree char *text = at_t1_python(json);
    g_autoptr(GRegex) known =
        g_regex_new("(?|ProblemSize\\[ *(\\d) *\\]|\\bm(?:ax|in)\\( *(\\w+) *\\))", 0, 0, NULL);
    return g_regex_replace_eval(known, text ? text : otherwise, -1, 0, 0, fill_in, (gpointer)t1,
                                NULL);
}

static gboolean read_size(const json_t *t1, const json_t *argument, double *size, GError **error) {
    g_autofree char *text = expression(t1, json_object_get(argument, "Size"), "");
    g_autoptr(at_scope) nothing = at_scope_new();
    nothing->dialect = AT_PYTHON;
    g_autoptr(at_expr) expr = at_expr_parse(text, nothing, NULL);
    at_value value = at_word("");
    *size = expr && at_expr_eval(expr, nothing->values, &value) && value.kind != AT_VALUE_WORD
                ? at_value_number(value)
                : 0;
    return *size >= 1 ||
           at_refuse(
               error,
               "its Size '%.80s' must be a count, from numbers, ProblemSize and max(PARAMETER)",
               text);
}

/* "float4" is four of "float". */
static gboolean read_type(const char *text, at_type *type, double *lanes, GError **error) {
    g_autofree char *name = g_ascii_strdown(text, -1), *whole = g_strconcat(name, "_t", NULL);
    for (*type = 0; *type < AT_TYPES; ++*type) {
        const char *c_name = at_types[*type].c_name;
        gboolean is_real = !at_type_is_whole(*type) && g_str_has_prefix(name, c_name);
        *lanes = is_real && name[strlen(c_name)] ? g_ascii_strtod(name + strlen(c_name), NULL) : 1;
        if ((is_real && *lanes >= 1) || strcmp(whole, c_name) == 0 ||
            (*type == AT_U8 && strcmp(name, "bool") == 0) ||
            (*type == AT_I32 && strcmp(name, "int") == 0))
            return TRUE;
    }
    return at_refuse(
        error, "its Type '%.40s' is not read; there are whole numbers, float and double", text);
}

/* A result keeps its first values where the kernel leaves them, so it counts as updated. */
static gboolean declare_argument(const json_t *t1, const json_t *a, const char *name, GString *out,
                                 GError **error) {
    gboolean is_vector = has_word(a, "MemoryType", "Vector"),
             is_random = has_word(a, "FillType", "Random");
    gboolean is_written = is_vector && (json_number_value(json_object_get(a, "Output")) > 0 ||
                                        json_is_true(json_object_get(a, "Output")) ||
                                        !has_word(a, "AccessType", "ReadOnly"));
    at_type type = AT_F32;
    double lanes = 1, size = 1;
    if (!at_is_identifier(name))
        return at_refuse(error, "its Name must have letters, digits and _ alone");
    if (!read_type(at_json_text_at(a, "Type"), &type, &lanes, error) ||
        (is_vector && !read_size(t1, a, &size, error)))
        return FALSE;
    if (!is_vector && (!has_word(a, "MemoryType", "Scalar") || lanes > 1))
        return at_refuse(error, "its MemoryType must be Vector, or Scalar for a single number");
    if (!is_random && !has_word(a, "FillType", "Constant") && !has_word(a, "FillType", ""))
        return at_refuse(error,
                         "its FillType must be Constant or Random; give other values with --input");
    const json_t *fill = json_object_get(a, "FillValue");
    double high = json_is_number(fill) ? json_number_value(fill) : is_random;
    g_autofree char *top = at_value_text(at_real(is_random && high <= 0 ? 1 : high));
    g_string_append_printf(out, "#pragma autotune %s %s %s", is_written ? "inout" : "in",
                           at_types[type].c_name, name);
    if (is_vector)
        g_string_append_printf(out, "[%.0f]", size * lanes);
    g_string_append_printf(out, " range %s .. %s\n", is_random ? "0" : top, top);
    return TRUE;
}

static gboolean declare_arguments(const json_t *t1, GString *out, GError **error) {
    const json_t *all = json_object_get(kernel_of(t1), "Arguments");
    for (size_t i = 0; i < json_array_size(all); i++) {
        g_autofree char *numbered = g_strdup_printf("argument%zu", i + 1);
        const char *name = at_json_text_at(json_array_get(all, i), "Name");
        if (!declare_argument(t1, json_array_get(all, i), *name ? name : numbered, out, error)) {
            g_prefix_error(error, "the argument %.60s: ", *name ? name : numbered);
            return FALSE;
        }
    }
    return strstr(out->str, "autotune inout") ||
           at_refuse(error,
                     "it lists no Arguments that the kernel writes, so nothing could be checked");
}

/* Published files give OpenCL kernels a C++ standard too. */
static void read_options(const json_t *options, at_template *template) {
    for (size_t i = 0; i < json_array_size(options); i++) {
        const char *option = json_string_value(json_array_get(options, i));
        if (option && !(template->api == AT_OPENCL && g_str_has_prefix(option, "-std=c++")))
            g_ptr_array_add(template->gpu_flags, g_strdup(option));
    }
}

static gboolean write_template(const char *path, at_template *template, GString *out,
                               GError **error) {
    const json_t *kernel = kernel_of(template->t1);
    const char *file = at_json_text_at(kernel, "KernelFile");
    template->api = at_gpu_api_of(at_json_text_at(kernel, "Language"));
    if (!template->api)
        return at_refuse(error, "it has no KernelSpecification whose Language is CUDA or OpenCL; "
                                "to tune a program by its knobs, give --run");
    if (!at_is_identifier(at_json_text_at(kernel, "KernelName")))
        return at_refuse(error, "its KernelName must have letters, digits and _ alone");
    g_autofree char *folder = g_path_get_dirname(path),
                    *whole = g_canonicalize_filename(folder, NULL);
    g_autofree char *code = g_canonicalize_filename(file, whole),
                    *task = at_as_identifier(template->name);
    if (strpbrk(file, "\"\\\r\n") || !g_file_test(code, G_FILE_TEST_IS_REGULAR))
        return at_refuse(error, "its KernelFile '%.200s' is not in %s", file, whole);
    read_options(json_object_get(kernel, "CompilerOptions"), template);
    g_string_append_printf(out, "#pragma autotune task %s%s\n", task,
                           at_task_find(task, NULL, NULL) ? "_t1" : "");
    if (!declare_arguments(template->t1, out, error))
        return FALSE;
    g_string_append_printf(out, "#include \"%s\"\n", file);
    return TRUE;
}

char *at_t1_kernel_read(const char *path, at_template *template, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    template->t1 = at_t1_load(path, error);
    if (!template->t1)
        return NULL;
    if (write_template(path, template, text, error))
        return g_string_free(g_steal_pointer(&text), FALSE);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

/* Where a file has Kernel Tuner's divisors, they count, and its GlobalSize means nothing. */
static char *grid_along(const json_t *t1, int axis, const char *block) {
    const json_t *kernel = kernel_of(t1);
    const char letter[] = {(char)('X' + axis), '\0'};
    g_autofree char *key = g_strconcat("GridDiv", letter, NULL), *problem = problem_size(t1, axis);
    const json_t *divisors = json_object_get(kernel, key);
    if (!json_object_get(kernel, "ProblemSize") || !json_object_get(kernel, "GridDivX")) {
        g_autofree char *global =
            expression(t1, json_object_get(json_object_get(kernel, "GlobalSize"), letter), "1");
        gboolean counts_threads = has_word(
            kernel, *at_json_text_at(kernel, "GlobalSizeType") ? "GlobalSizeType" : "Language",
            "OpenCL");
        return g_strdup_printf("-(-(%s) // (%s))", global, counts_threads ? block : "1");
    }
    g_autoptr(GString) divisor = g_string_new(json_array_size(divisors) ? "1" : block);
    for (size_t i = 0; i < json_array_size(divisors); i++) {
        g_autofree char *factor = expression(t1, json_array_get(divisors, i), "1");
        g_string_append_printf(divisor, " * (%s)", factor);
    }
    return g_strdup_printf("-(-(%s) // (%s))", problem && (divisors || axis < 2) ? problem : "1",
                           divisor->str);
}

static gboolean let(at_space *space, const char *stem, int axis, const char *text, GError **error) {
    g_autofree char *rule = g_strdup_printf("%s_%c = %s", stem, 'x' + axis, text);
    if (at_space_add_derived(space, rule, error))
        return TRUE;
    g_prefix_error(error, "the size '%.80s': ", text);
    return FALSE;
}

/* Kernels that were written for Kernel Tuner expect its macros. */
gboolean at_t1_kernel_declare(const json_t *t1, at_space *space, GError **error) {
    const json_t *kernel = kernel_of(t1);
    if (!at_t1_add_knobs(t1, space, error))
        return FALSE;
    at_scope_set_integer(space->scope, "kernel_tuner", 1);
    for (int axis = 0; axis < 3; axis++) {
        g_autofree char *block = expression(
            t1, json_object_get(json_object_get(kernel, "LocalSize"), (char[]){'X' + axis, '\0'}),
            "1");
        g_autofree char *grid = grid_along(t1, axis, block);
        if (!let(space, "t1_block", axis, block, error) ||
            !let(space, "grid_size", axis, grid, error))
            return FALSE;
    }
    space->scope->dialect = AT_C;
    g_autofree char *launch =
        g_strdup_printf("%s grid(grid_size_x, grid_size_y, grid_size_z) block(t1_block_x, "
                        "t1_block_y, t1_block_z) shared(%.0f)",
                        at_json_text_at(kernel, "KernelName"),
                        json_number_value(json_object_get(kernel, "SharedMemory")));
    return at_space_add_launch(space, launch, error);
}

guint at_t1_kernel_constants(const json_t *t1) {
    const json_t *all = json_object_get(kernel_of(t1), "Arguments");
    guint constants = 0;
    for (size_t i = 0; i < json_array_size(all); i++)
        constants |= (guint)has_word(json_array_get(all, i), "MemType", "Constant") << i;
    return constants;
}
