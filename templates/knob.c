#include "templates/knob.h"

#include "templates/error.h"
#include "templates/token.h"

#include <stdckdint.h>

enum { MAX_LOOPS = 6, MAX_RUNTIME_LOOPS = 4 };

static gboolean add_value(at_knob *knob, at_value value, GError **error) {
    if (knob->values->len == AT_MAX_KNOB_VALUES)
        return at_refuse(error, "a knob may have at most %d values; give the range a step",
                         AT_MAX_KNOB_VALUES);
    if (knob->values->len && at_knob_is_numeric(knob) == (value.kind == AT_VALUE_WORD))
        return at_refuse(error, "knob %s mixes numbers with the word '%s'; is that name misspelt?",
                         knob->name,
                         (at_knob_is_numeric(knob) ? value : at_knob_value(knob, 0)).word);
    g_array_append_val(knob->values, value);
    return TRUE;
}

static gboolean read_integer(const char **cursor, const at_scope *scope, gint64 least,
                             gint64 *integer, GError **error) {
    at_value value;
    if (!at_expr_read_constant(cursor, scope, &value, error))
        return FALSE;
    if (value.kind != AT_VALUE_INTEGER)
        return at_refuse(error, "ranges and splits take whole numbers");
    if (value.integer < least)
        return at_refuse(error, "expected at least %" G_GINT64_FORMAT ", found %" G_GINT64_FORMAT,
                         least, value.integer);
    *integer = value.integer;
    return TRUE;
}

/* What follows `FIRST..`: `LAST`, `LAST step N` or `LAST times N`. */
static gboolean read_range(at_knob *knob, gint64 first, const char **cursor, const at_scope *scope,
                           GError **error) {
    gint64 last = 0, step = 1, factor = 1;
    if (!read_integer(cursor, scope, G_MININT64, &last, error))
        return FALSE;
    if (at_token_accept(cursor, "times")) {
        step = 0;
        if (!read_integer(cursor, scope, 2, &factor, error))
            return FALSE;
        if (first < 1)
            return at_refuse(error, "a range with 'times' must start at 1 or above");
    } else if (at_token_accept(cursor, "step") && !read_integer(cursor, scope, 1, &step, error)) {
        return FALSE;
    }
    for (gint64 value = first; value <= last;) {
        if (!add_value(knob, at_integer(value), error))
            return FALSE;
        if (ckd_mul(&value, value, factor) || ckd_add(&value, value, step))
            break;
    }
    return TRUE;
}

/* For each number of blocks, the least size that covers the extent: every divisor, and the sizes
 * between them that leave the fullest tail. That is about twice the extent's square root. */
static gboolean read_split(at_knob *knob, const char **cursor, const at_scope *scope,
                           GError **error) {
    gint64 extent = 0;
    if (!read_integer(cursor, scope, 1, &extent, error) || !at_token_expect(cursor, ")", error))
        return FALSE;
    for (gint64 size = extent; add_value(knob, at_integer(size), error);) {
        if (size == 1)
            return TRUE;
        gint64 blocks = (extent - 1) / (size - 1) + 1;
        size = (extent - 1) / blocks + 1;
    }
    return FALSE;
}

static void add_orders(at_knob *knob, GString *chosen, guint used) {
    gsize length = chosen->len;
    if (used + 1 == 1U << g_strv_length(knob->loops))
        add_value(knob, at_word(chosen->str), NULL);
    for (guint i = 0; knob->loops[i]; i++)
        if (!(used >> i & 1)) {
            g_string_append_printf(chosen, "%s%s", used ? "," : "", knob->loops[i]);
            add_orders(knob, chosen, used | 1U << i);
            g_string_truncate(chosen, length);
        }
}

static gboolean read_order(at_knob *knob, const char **cursor, GError **error) {
    knob->loops = g_new0(char *, MAX_LOOPS + 1);
    guint count = 0;
    do {
        at_token name = at_token_next(cursor);
        if (name.kind != AT_TOKEN_NAME || at_token_is_any(name, (const char **)knob->loops))
            return at_token_unexpected(name, "the variable of another loop", error);
        if (count == MAX_LOOPS)
            return at_refuse(error, "an order may have at most %d loops", MAX_LOOPS);
        knob->loops[count++] = at_token_text(name);
    } while (at_token_accept(cursor, ","));
    g_autoptr(GString) chosen = g_string_new(NULL);
    add_orders(knob, chosen, 0);
    return at_token_expect(cursor, ")", error);
}

static gboolean accept_call(const char **cursor, const char *name) {
    const char *after = *cursor;
    if (!at_token_accept(&after, name) || !at_token_accept(&after, "("))
        return FALSE;
    *cursor = after;
    return TRUE;
}

/* A lone name that means nothing yet is a word, and from here on means itself. */
static gboolean declare_word(const char *cursor, at_scope *scope, GError **error) {
    static const char *const ends[] = {",", "runtime", "default", NULL};
    at_token first = at_token_next(&cursor), second = at_token_next(&cursor);
    g_autofree char *name = at_token_text(first);
    if (first.kind != AT_TOKEN_NAME || at_scope_find(scope, name) >= 0 ||
        (second.kind != AT_TOKEN_END && !at_token_is_any(second, ends)))
        return TRUE;
    int slot = at_scope_declare(scope, name, 0, error);
    if (slot >= 0)
        scope->values[slot] = at_word(name);
    return slot >= 0;
}

static gboolean read_item(at_knob *knob, const char **cursor, at_scope *scope, GError **error) {
    if (accept_call(cursor, "split"))
        return read_split(knob, cursor, scope, error);
    at_value value;
    if (!declare_word(*cursor, scope, error) ||
        !at_expr_read_constant(cursor, scope, &value, error))
        return FALSE;
    if (!at_token_accept(cursor, ".."))
        return add_value(knob, value, error);
    if (value.kind != AT_VALUE_INTEGER)
        return at_refuse(error, "ranges and splits take whole numbers");
    return read_range(knob, value.integer, cursor, scope, error);
}

static int compare_numbers(gconstpointer a, gconstpointer b) {
    return at_value_compare(*(const at_value *)a, *(const at_value *)b);
}

static void drop_repeats(at_knob *knob) {
    gboolean numeric = at_knob_is_numeric(knob);
    if (numeric)
        g_array_sort(knob->values, compare_numbers);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint kept = 0;
    for (guint i = 0; i < knob->values->len; i++) {
        at_value value = at_knob_value(knob, i);
        if (numeric ? !kept || !at_value_equal(value, at_knob_value(knob, kept - 1))
                    : g_hash_table_add(seen, at_value_text(value)))
            g_array_index(knob->values, at_value, kept++) = value;
    }
    g_array_set_size(knob->values, kept);
}

static gboolean read_values(at_knob *knob, const char **cursor, at_scope *scope, GError **error) {
    if (accept_call(cursor, "order"))
        return read_order(knob, cursor, error);
    do {
        if (!read_item(knob, cursor, scope, error))
            return FALSE;
    } while (at_token_accept(cursor, ","));
    if (!knob->values->len)
        return at_refuse(error, "knob %s has no values: its range ends before it starts",
                         knob->name);
    drop_repeats(knob);
    return TRUE;
}

static gboolean check_runtime(const at_knob *knob, GError **error) {
    if (knob->loops)
        return g_strv_length(knob->loops) <= MAX_RUNTIME_LOOPS ||
               at_refuse(error, "a run-time order may have at most %d loops", MAX_RUNTIME_LOOPS);
    for (guint i = 0; i < knob->values->len; i++)
        if (at_knob_value(knob, i).kind != AT_VALUE_INTEGER)
            return at_refuse(error, "run-time knob %s must be whole numbers or a loop order",
                             knob->name);
    return TRUE;
}

static gboolean read_attributes(at_knob *knob, const char *cursor, const at_scope *scope,
                                GError **error) {
    knob->runtime = at_token_accept(&cursor, "runtime");
    if (at_token_accept(&cursor, "default")) {
        knob->preferred = at_expr_read(&cursor, scope, error);
        if (!knob->preferred)
            return FALSE;
        knob->runtime = knob->runtime || at_token_accept(&cursor, "runtime");
    }
    return at_token_expect_end(cursor, error) && (!knob->runtime || check_runtime(knob, error));
}

at_knob *at_knob_parse(const char *text, at_scope *scope, GError **error) {
    at_token name = at_token_next(&text);
    if (name.kind != AT_TOKEN_NAME) {
        at_token_unexpected(name, "the knob's name", error);
        return NULL;
    }
    g_autoptr(at_knob) knob = g_new0(at_knob, 1);
    knob->name = at_token_text(name);
    knob->values = g_array_new(FALSE, FALSE, sizeof(at_value));
    if (!read_values(knob, &text, scope, error) || !read_attributes(knob, text, scope, error))
        return NULL;
    return g_steal_pointer(&knob);
}

at_knob *at_knob_new(const char *name, GArray *values) {
    at_knob *knob = g_new(at_knob, 1);
    *knob = (at_knob){g_strdup(name), g_array_copy(values)};
    drop_repeats(knob);
    return knob;
}

at_knob *at_knob_preferring(const char *name, GArray *values, at_value preferred) {
    g_autoptr(GArray) ordered = g_array_copy(values);
    for (guint i = 0; i < values->len && g_array_index(ordered, at_value, 0).kind != AT_VALUE_WORD;
         i++)
        if (g_array_index(values, at_value, i).kind == AT_VALUE_WORD)
            g_array_prepend_val(ordered, g_array_index(values, at_value, i));
    at_knob *knob = at_knob_new(name, ordered);
    knob->preferred = at_expr_constant(preferred);
    return knob;
}

void at_knob_free(at_knob *knob) {
    g_free(knob->name);
    g_array_unref(knob->values);
    g_strfreev(knob->loops);
    g_clear_pointer(&knob->preferred, at_expr_free);
    g_free(knob);
}

guint at_knob_nearest(const at_knob *knob, at_value value) {
    if (value.kind == AT_VALUE_WORD || !at_knob_is_numeric(knob)) {
        for (guint i = 0; i < knob->values->len; i++)
            if (at_value_equal(value, at_knob_value(knob, i)))
                return i;
        return 0;
    }
    guint low = 0, high = knob->values->len - 1;
    while (low < high) {
        guint middle = (low + high) / 2;
        double boundary = at_value_number(at_knob_value(knob, middle)) / 2 +
                          at_value_number(at_knob_value(knob, middle + 1)) / 2;
        if (at_value_number(value) <= boundary)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
