#include "templates/launch.h"

#include "templates/error.h"
#include "templates/template.h"

#include <math.h>

typedef struct {
    const char *kernel; /* interned */
    at_expr *sizes[AT_SIZES];
} launch;

static const struct {
    const char *name;
    int first, count;
} clauses[] = {
    {"grid", AT_GRID, 3}, {"block", AT_BLOCK, 3}, {"shared", AT_SHARED, 1}, {"early", AT_EARLY, 1}};

static void free_launch(gpointer data) {
    launch *l = data;
    for (int i = 0; i < AT_SIZES; i++)
        g_clear_pointer(&l->sizes[i], at_expr_free);
    g_free(l);
}

/* `(EXPR, ...)` */
static gboolean read_sizes(const char **cursor, const at_scope *scope, int first, int count,
                           launch *l, char *texts[AT_SIZES], GError **error) {
    if (!at_token_expect(cursor, "(", error))
        return FALSE;
    for (int i = first; i < first + count && (i == first || at_token_accept(cursor, ",")); i++) {
        const char *start = *cursor;
        l->sizes[i] = at_expr_read(cursor, scope, error);
        if (!l->sizes[i])
            return FALSE;
        texts[i] = at_tokens_text(start, *cursor);
    }
    return at_token_expect(cursor, ")", error);
}

static gboolean G_GNUC_PRINTF(3, 4)
    require(at_space *space, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return at_space_add_constraint(space, text, error);
}

static gboolean add_limits(at_space *space, char *const texts[AT_SIZES], GError **error) {
    g_autoptr(GString) threads = g_string_new(NULL);
    for (int i = AT_BLOCK; i < AT_SHARED && texts[i]; i++)
        g_string_append_printf(threads, "%s(%s)", threads->len ? " * " : "", texts[i]);
    gboolean is_fine = require(space, error, "1 <= %s <= GPU_THREADS", threads->str);
    for (int i = AT_GRID + 1; is_fine && i < AT_BLOCK && texts[i]; i++)
        is_fine = require(space, error, "!IS_CUDA || (%s) <= 65535", texts[i]);
    return is_fine &&
           (!texts[AT_SHARED] ||
            require(space, error, "(%s) <= GPU_SHARED_BYTES", texts[AT_SHARED])) &&
           (!texts[AT_EARLY] || require(space, error, "!(%s) || GPU_ARCH >= 90", texts[AT_EARLY]));
}

/* `KERNEL grid(X, Y, Z) block(X, Y, Z) [shared(BYTES)] [early(EXPR)]` */
gboolean at_space_add_launch(at_space *space, const char *text, GError **error) {
    at_token name = at_token_next(&text);
    if (name.kind != AT_TOKEN_NAME)
        return at_token_unexpected(name, "the name of a kernel", error);
    if (!space->launches)
        space->launches = g_ptr_array_new_with_free_func(free_launch);
    if (space->launches->len == AT_MAX_LAUNCHES)
        return at_refuse(error, "a template may have at most %d launches", AT_MAX_LAUNCHES);
    g_autofree char *kernel = at_token_text(name);
    launch *l = g_new(launch, 1);
    *l = (launch){g_intern_string(kernel)};
    g_ptr_array_insert(space->launches, strcmp(kernel, "pack") == 0 ? 0 : -1, l);
    char *texts[AT_SIZES] = {0};
    gboolean is_read = TRUE;
    for (guint c = 0; is_read && c < G_N_ELEMENTS(clauses); c++)
        if (at_token_accept(&text, clauses[c].name))
            is_read = read_sizes(&text, space->scope, clauses[c].first, clauses[c].count, l, texts,
                                 error);
        else if (clauses[c].first < AT_SHARED)
            is_read = at_token_expect(&text, clauses[c].name, error);
    is_read = is_read && at_token_expect_end(text, error) && add_limits(space, texts, error);
    for (int i = 0; i < AT_SIZES; i++)
        g_free(texts[i]);
    return is_read;
}

/* Python's division gives reals, which may be whole. */
static gboolean take_whole(at_value value, double least, double most, gint64 *whole) {
    double number = value.kind == AT_VALUE_WORD ? NAN : at_value_number(value);
    gboolean is_whole = number >= least && number <= most && number == floor(number);
    *whole = is_whole ? (gint64)number : 0;
    return is_whole;
}

static gboolean read_bytes(const at_space *space, const at_frame *frame, const char *name,
                           gint64 *bytes, GError **error) {
    int slot = at_scope_find(space->scope, name);
    return (slot >= 0 && take_whole(frame->slots[slot], 0, 0x1p53, bytes)) ||
           at_refuse(error, "%s needs a line '#pragma autotune let %s = ...', with a whole number",
                     space->template->main->path, name);
}

static gboolean add_launch(const launch *l, const at_frame *frame, at_plan *plan, GError **error) {
    gint64 *sizes = plan->sizes[plan->count];
    for (int i = 0; i < AT_SIZES; i++) {
        at_value value = at_integer(i < AT_SHARED);
        if ((l->sizes[i] && !at_expr_eval(l->sizes[i], frame->slots, &value)) ||
            !take_whole(value, i >= AT_BLOCK && i < AT_SHARED, G_MAXINT32, &sizes[i]))
            return at_refuse(error, "the %s of %s needs whole numbers below 2^31",
                             clauses[i / 3 + (i == AT_EARLY)].name, l->kernel);
    }
    if (sizes[AT_GRID] && sizes[AT_GRID + 1] && sizes[AT_GRID + 2])
        plan->kernels[plan->count++] = l->kernel;
    return TRUE;
}

gboolean at_plan_make(const at_config *config, const at_signature *signature, at_plan *plan,
                      GError **error) {
    const at_space *space = config->space;
    guint packs = at_signature_find(signature, AT_WEIGHTS) != NULL;
    at_frame frame;
    at_config_evaluate(config, &frame);
    *plan = (at_plan){0};
    for (guint i = 0; space->launches && i < space->launches->len; i++)
        if (!add_launch(g_ptr_array_index(space->launches, i), &frame, plan, error))
            return FALSE;
    if (packs != (g_strcmp0(plan->kernels[0], "pack") == 0))
        return at_refuse(error,
                         "%s must launch a kernel named pack if it has weights, and only then",
                         space->template->main->path);
    if (plan->count == packs)
        return at_refuse(error, "%s launches no kernel", space->template->main->path);
    return (signature->lacks_workspace ||
            read_bytes(space, &frame, "WORKSPACE_BYTES", &plan->workspace_bytes, error)) &&
           (!packs || read_bytes(space, &frame, "PACKED_BYTES", &plan->packed_bytes, error));
}
