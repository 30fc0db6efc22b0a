#include "templates/own_task.h"

#include "templates/error.h"
#include "templates/key.h"
#include "templates/metric.h"
#include "templates/workload.h"

typedef struct {
    at_task task;
    at_shape_key keys[AT_MAX_SHAPE_FIELDS + 1];
    int key_count;
    GString *default_shape;
    GPtrArray *lines; /* those that wait for a shape: arguments, and what their extents may use */
    gboolean has_workspace;
} own_task;

static const char *const roles[] = {
    [AT_INPUT] = "in", [AT_WEIGHTS] = "weights", [AT_OUTPUT] = "out", [AT_UPDATED] = "inout"};

static int find_role(at_token keyword) {
    for (int role = 0; role < (int)G_N_ELEMENTS(roles); role++)
        if (roles[role] && at_token_is(keyword, roles[role]))
            return role;
    return -1;
}

gboolean at_own_task_has_keyword(at_token keyword) {
    static const char *const others[] = {"shape", "workspace", "cost", NULL};
    return find_role(keyword) >= 0 || at_token_is_any(keyword, others);
}

static gboolean read_name(const char **cursor, const char **name, GError **error) {
    at_token token = at_token_next(cursor);
    g_autofree char *text = at_token_text(token);
    *name = g_intern_string(text);
    return token.kind == AT_TOKEN_NAME || at_token_unexpected(token, "a name", error);
}

static gboolean read_whole(const char **cursor, const at_scope *scope, const char *name,
                           gint64 least, gint64 *whole, GError **error) {
    at_value value;
    if (!at_expr_read_constant(cursor, scope, &value, error))
        return FALSE;
    *whole = value.integer;
    return (value.kind == AT_VALUE_INTEGER && *whole >= least && *whole <= G_MAXINT32) ||
           at_refuse(error, "a size of %s must be a whole number from %d to 2^31", name,
                     (int)least);
}

static gboolean read_type(const char **cursor, at_type *type, GError **error) {
    at_token token = at_token_next(cursor);
    for (at_type known = 0; known < AT_TYPES; known++)
        if (at_token_is(token, at_types[known].c_name) ||
            (known == AT_I32 && at_token_is(token, "int"))) {
            *type = known;
            return TRUE;
        }
    return at_token_unexpected(token, "float, double, int, or a type like int8_t or uint64_t",
                               error);
}

/* Wide integers stay small by default, so that sums of their products do not overflow. */
static gboolean read_range(const char **cursor, const at_scope *scope, at_argument *a,
                           GError **error) {
    double half = at_types[a->type].bytes <= 2 ? 1 << (8 * at_types[a->type].bytes - 1) : 128;
    a->low = !at_type_is_whole(a->type) ? -1 : at_types[a->type].kind == 'i' ? -half : 0;
    a->high = at_type_is_whole(a->type) ? a->low + 2 * half - 1 : 1;
    if (!at_token_accept(cursor, "range"))
        return TRUE;
    at_value low, high;
    if (!at_expr_read_constant(cursor, scope, &low, error) ||
        !at_token_expect(cursor, "..", error) ||
        !at_expr_read_constant(cursor, scope, &high, error))
        return FALSE;
    if (low.kind == AT_VALUE_WORD || high.kind == AT_VALUE_WORD)
        return at_refuse(error, "a range takes numbers");
    a->low = at_value_number(low);
    a->high = at_value_number(high);
    return (a->low <= a->high && at_type_holds(a->type, a->low) &&
            at_type_holds(a->type, a->high)) ||
           at_refuse(error, "the range of %s must rise, and its ends must be values of %s", a->name,
                     at_types[a->type].c_name);
}

static gboolean check_argument(const at_signature *signature, const at_argument *a,
                               const at_scope *scope, GError **error) {
    if (signature->count == AT_MAX_ARGUMENTS)
        return at_refuse(error, "a kernel may have at most %d arguments", AT_MAX_ARGUMENTS);
    if (at_signature_named(signature, a->name) || at_scope_find(scope, a->name) >= 0 ||
        strcmp(a->name, "workspace") == 0 || strcmp(a->name, "packed") == 0)
        return at_refuse(error, "the name %s is already in use; choose another", a->name);
    if (a->role == AT_WEIGHTS && at_signature_find(signature, AT_WEIGHTS))
        return at_refuse(error, "only one argument can be weights");
    if (a->role != AT_INPUT && !a->extents[0])
        return at_refuse(error, "%s needs an extent, as in %s[1]", a->name, a->name);
    return at_workload_check_size(a, error);
}

/* `TYPE NAME[EXTENT]... [range LOW..HIGH], NAME...` */
static gboolean read_arguments(const char *cursor, at_role role, const at_scope *scope,
                               at_signature *signature, GError **error) {
    at_type type = AT_F32;
    if (!read_type(&cursor, &type, error))
        return FALSE;
    do {
        at_argument a = {.type = type, .role = role};
        if (!read_name(&cursor, &a.name, error))
            return FALSE;
        for (int axis = 0; at_token_accept(&cursor, "["); axis++) {
            if (axis == AT_MAX_RANK)
                return at_refuse(error, "an argument may have at most %d extents", AT_MAX_RANK);
            if (!read_whole(&cursor, scope, a.name, 1, &a.extents[axis], error) ||
                !at_token_expect(&cursor, "]", error))
                return FALSE;
        }
        if (!read_range(&cursor, scope, &a, error) || !check_argument(signature, &a, scope, error))
            return FALSE;
        at_signature_add(signature, a);
    } while (at_token_accept(&cursor, ","));
    return at_token_expect_end(cursor, error);
}

/* A `let` that needs more than the shape is of no use to an extent, and is passed over. */
static gboolean describe(const at_workload *workload, at_signature *signature, at_scope *facts,
                         GError **error) {
    const own_task *own = (const own_task *)workload->task;
    for (int i = 0; i < own->key_count; i++)
        at_scope_set_integer(facts, own->keys[i].name, workload->shape[i]);
    g_autoptr(at_space) known = at_space_new("", facts);
    for (guint i = 0; i < own->lines->len; i++) {
        const at_line *line = g_ptr_array_index(own->lines, i);
        const char *cursor = at_line_pragma(line);
        int role = find_role(at_token_next(&cursor));
        if (role < 0)
            at_space_add_derived(known, cursor, NULL);
        else if (!read_arguments(cursor, role, known->scope, signature, error))
            return at_line_blame(line, error);
    }
    signature->lacks_workspace = !own->has_workspace;
    return at_signature_find(signature, AT_OUTPUT) || at_signature_find(signature, AT_UPDATED) ||
           at_refuse(error,
                     "%s declares no result; add a line like '#pragma autotune out float y[N]'",
                     own->task.owner->main->path);
}

static gboolean check_key(const own_task *own, const char *name, GError **error) {
    static const char taken[] =
        "^((?i)count|name|dtype|layout|epilogue|inputs)$|"
        "^(THREADS|COLD_CACHE|TOLERANCE|VECTOR_(LANES|REGISTERS)|(HAS|GPU)_.*|IS_(CUDA|OPENCL))$";
    gboolean is_taken = g_regex_match_simple(taken, name, 0, 0);
    for (int i = 0; i < own->key_count; i++)
        is_taken |= g_ascii_strcasecmp(own->keys[i].name, name) == 0;
    if (is_taken)
        return at_refuse(error, "the name %s is already in use, in some case; choose another",
                         name);
    return own->key_count < AT_MAX_SHAPE_FIELDS ||
           at_refuse(error, "a shape may have at most %d sizes", AT_MAX_SHAPE_FIELDS);
}

/* `NAME = DEFAULT, ...` */
static gboolean read_shape(own_task *own, const char *cursor, GError **error) {
    g_autoptr(at_scope) nothing = at_scope_new();
    do {
        at_shape_key key = {.first = own->key_count, .count = 1};
        if (!read_name(&cursor, &key.name, error) || !check_key(own, key.name, error) ||
            !at_token_expect(&cursor, "=", error) ||
            !read_whole(&cursor, nothing, key.name, 0, &key.fallback, error))
            return FALSE;
        g_string_append_printf(own->default_shape, "%s%s=%d", own->key_count ? "," : "", key.name,
                               (int)key.fallback);
        own->keys[own->key_count++] = key;
    } while (at_token_accept(&cursor, ","));
    return at_token_expect_end(cursor, error);
}

/* `[maximize] UNIT` */
static gboolean read_cost(own_task *own, const char *cursor, GError **error) {
    gboolean is_maximized = at_token_accept(&cursor, "maximize");
    g_autofree char *unit = at_tokens_text(cursor, cursor + strlen(cursor));
    own->task.metric = at_metric_reported(unit, is_maximized);
    return (*unit && g_str_is_ascii(unit)) ||
           at_refuse(error, "name the unit in ASCII, as in 'cost cycles' or 'cost maximize GB/s'");
}

static gboolean read_pragma(own_task *own, const at_line *line, int depth, GError **error) {
    const char *cursor = at_line_pragma(line);
    at_token keyword = at_token_next(&cursor);
    if (!depth && (find_role(keyword) >= 0 || at_token_is(keyword, "let")))
        g_ptr_array_add(own->lines, (gpointer)line);
    if (!at_own_task_has_keyword(keyword))
        return TRUE;
    if (depth)
        return at_refuse(error, "this declaration cannot stand under an #if");
    own->task.describe = describe;
    own->has_workspace |= at_token_is(keyword, "workspace");
    return at_token_is(keyword, "shape") ? read_shape(own, cursor, error)
           : at_token_is(keyword, "cost")
               ? read_cost(own, cursor, error)
               : find_role(keyword) >= 0 || at_token_expect_end(cursor, error);
}

/* With no `task` pragma, it is named after its file. */
static gboolean take_name(own_task *own, at_template *template, GError **error) {
    if (!template->tasks->len)
        g_ptr_array_add(template->tasks, at_as_identifier(template->name));
    const char *name = own->task.name = g_ptr_array_index(template->tasks, 0);
    gboolean is_taken = at_task_find(name, NULL, NULL) || strcmp(name, AT_PROGRAM_TASK) == 0 ||
                        strcmp(name, AT_REPLAY_TASK) == 0;
    return (template->tasks->len == 1 && !is_taken && at_is_identifier(name)) ||
           at_refuse(error,
                     "%s declares a task, which needs a name of its own, not %s; give it one with "
                     "'#pragma autotune task NAME'",
                     template->main->path, name);
}

gboolean at_own_task_read(at_template *template, GError **error) {
    own_task *own = g_new(own_task, 1);
    *own = (own_task){{.summary = template->main->path, .keys = own->keys, .owner = template},
                      .default_shape = g_string_new(NULL),
                      g_ptr_array_new()};
    template->own_task = &own->task;
    int depth = 0;
    for (guint i = 0; i < template->main->lines->len; i++) {
        const at_line *line = &g_array_index(template->main->lines, at_line, i);
        depth += at_line_opens_conditional(line) - at_token_is(line->directive, "endif");
        if (at_line_pragma(line) && !read_pragma(own, line, depth, error))
            return at_line_blame(line, error);
    }
    own->task.default_shape = own->default_shape->str;
    if (own->task.metric && template->is_for_gpu)
        return at_refuse(error, "%s is timed by its GPU; leave out its cost", template->main->path);
    if (own->task.describe)
        return take_name(own, template, error);
    g_clear_pointer(&template->own_task, at_own_task_free);
    return TRUE;
}

void at_own_task_free(at_task *task) {
    own_task *own = (own_task *)task;
    g_string_free(own->default_shape, TRUE);
    g_ptr_array_unref(own->lines);
    g_free(own);
}
