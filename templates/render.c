#include "templates/render.h"

#include "templates/error.h"
#include "templates/loops.h"
#include "templates/outline.h"
#include "templates/preprocess.h"

typedef struct {
    const at_config *config;
    const at_render_options *options;
    at_frame frame;
    GArray *lines;
    at_outline *outline;
    GHashTable *used;
    GString *out;
    const at_line *last; /* the line written last */
} rendering;

static void rendering_clear(rendering *r) {
    g_clear_pointer(&r->used, g_hash_table_unref);
    g_clear_pointer(&r->outline, at_outline_free);
    g_clear_pointer(&r->lines, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rendering, rendering_clear)

/* A blank line in place of a declaration keeps its comment from going to the code below. */
static gboolean collect_line(const at_line *line, gpointer lines, GError **error) {
    (void)error;
    gboolean declares = at_line_pragma(line) && !at_line_shapes_loops(line);
    at_lines_add(lines, line, g_strdup(declares ? "\n" : line->text));
    return TRUE;
}

static void add_values_as_pieces(rendering *r) {
    const at_scope *scope = r->config->space->scope;
    for (guint slot = 0; slot < scope->count; slot++)
        if (g_hash_table_contains(r->outline->pieces, scope->names[slot])) {
            GString *value = g_string_new(NULL);
            at_value_write(r->frame.slots[slot], value);
            g_hash_table_add(r->outline->pieces, g_string_free(value, FALSE));
        }
}

static gboolean prepare(rendering *r, GError **error) {
    const at_space *space = r->config->space;
    if (!at_config_evaluate(r->config, &r->frame))
        return at_refuse(error, "the configuration breaks a constraint of %s", space->name);
    g_autoptr(GArray) lines = at_lines_new();
    if (!at_preprocess(space->template, space, &r->frame, collect_line, lines, error))
        return FALSE;
    r->lines = at_expand_loops(lines, r->config, &r->frame, r->options->for_trials, error);
    if (!r->lines)
        return FALSE;
    r->outline = at_outline_new(r->lines);
    add_values_as_pieces(r);
    if (r->options->side == AT_DEVICE_SIDE && !at_template_is_builtin(space->template)) {
        r->used = at_outline_keep_all_but(r->outline, "reference", r->options->entry_points);
        return TRUE;
    }
    if (r->options->side == AT_HOST_SIDE)
        at_outline_drop(r->outline, r->options->kernels);
    for (const char *const *entry = r->options->entry_points; *entry; entry++)
        if (!g_hash_table_contains(r->outline->symbols, *entry))
            return at_refuse(error, "%s does not define the function %s",
                             space->template->main->path, *entry);
    r->used = at_outline_keep(r->outline, r->options->entry_points);
    return TRUE;
}

static gboolean is_variable(const at_space *space, guint slot) {
    return (space->scope->depends_on[slot] & space->runtime_knobs) != 0;
}

/* A word is a constant that stands for itself, and needs no macro. */
static gboolean needs_macro(const rendering *r, guint slot) {
    const char *name = r->config->space->scope->names[slot];
    at_value value = r->frame.slots[slot];
    return (g_hash_table_contains(r->used, name) ||
            at_outline_may_paste(r->outline, r->used, name)) &&
           (value.kind != AT_VALUE_WORD || strcmp(value.word, name) != 0);
}

static void write_constant(const rendering *r, const char *name, at_value value) {
    gboolean negative = value.kind != AT_VALUE_WORD && at_value_number(value) < 0;
    g_string_append_printf(r->out, "#define %s %s", name, negative ? "(" : "");
    at_value_write(value, r->out);
    g_string_append(r->out, negative ? ")\n" : "\n");
}

static gboolean write_constants(const rendering *r, GError **error) {
    const at_space *space = r->config->space;
    guint variables = 0;
    for (guint slot = 0; slot < space->scope->count; slot++) {
        const char *name = space->scope->names[slot];
        gboolean variable = r->options->for_trials && is_variable(space, slot);
        variables += variable;
        if (!needs_macro(r, slot))
            continue;
        if (variable && r->frame.slots[slot].kind == AT_VALUE_REAL)
            return at_refuse(error, "%s depends on a run-time knob, so it must be a whole number",
                             name);
        if (variable)
            g_string_append_printf(r->out, "#define %s %s_runtime[%u]\n", name, r->options->name,
                                   variables - 1);
        else
            write_constant(r, name, r->frame.slots[slot]);
    }
    if (r->options->for_trials)
        g_string_append_printf(r->out, "static __PTRDIFF_TYPE__ %s_runtime[%u];\n",
                               r->options->name, MAX(variables, 1));
    return TRUE;
}

static void write_place(rendering *r, const at_line *line) {
    if (r->last && r->last->file == line->file && r->last->number + 1 == line->number)
        return;
    g_autofree char *file = g_strescape(line->file, NULL);
    g_string_append_printf(r->out, "#line %d \"%s\"\n", line->number, file);
}

static void write_line(rendering *r, const at_line *line) {
    if (r->options->with_places)
        write_place(r, line);
    r->last = line;
    gboolean renames = r->options->name && !at_token_is(line->directive, "include"),
             is_member = FALSE;
    const char *cursor = line->text;
    for (at_token token; (token = at_token_read(&cursor)).kind != AT_TOKEN_END;) {
        g_autofree char *text = at_token_text(token);
        if (!renames || !g_hash_table_contains(r->outline->symbols, text) ||
            (is_member && !g_hash_table_contains(r->outline->members, text)))
            g_string_append(r->out, text);
        else if (strcmp(text, "kernel") == 0)
            g_string_append(r->out, r->options->name);
        else
            g_string_append_printf(r->out, "%s_%s", r->options->name, text);
        is_member = at_token_is(token, ".") || at_token_is(token, "->");
    }
}

/* A device has no C library, and the host none of the device's headers. */
static gboolean is_for_other_side(const rendering *r, const at_declaration *d) {
    static const char standard[] =
        "^\\s*<(std\\w+|(tg)?math|string|assert|limits|float|inttypes|complex|ctype|time)\\.h>";
    for (guint i = d->first; r->options->side && d->is_preamble && i < d->end; i++) {
        const at_line *line = &g_array_index(r->lines, at_line, i);
        if (at_token_is(line->directive, "include"))
            return g_regex_match_simple(standard, at_line_arguments(line), G_REGEX_RAW, 0) ==
                   (r->options->side == AT_DEVICE_SIDE);
    }
    return FALSE;
}

static void write_declarations(rendering *r, gboolean preamble) {
    gboolean follows_long_one = TRUE;
    for (guint i = 0; i < r->outline->declarations->len; i++) {
        const at_declaration *d = &g_array_index(r->outline->declarations, at_declaration, i);
        if (!d->kept || d->is_preamble != preamble || is_for_other_side(r, d))
            continue;
        gboolean is_long = d->end - d->first > 1;
        if (!preamble && !r->options->with_places && (is_long || follows_long_one))
            g_string_append_c(r->out, '\n');
        follows_long_one = is_long;
        for (guint line = d->first; line < d->end; line++)
            write_line(r, &g_array_index(r->lines, at_line, line));
    }
    g_string_append_c(r->out, '\n');
}

static GList *sorted_names(GHashTable *set) {
    return g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)strcmp);
}

/* A name that is pasted together gets its prefix from a macro. */
static void write_aliases(rendering *r) {
    g_autoptr(GList) symbols = r->options->name ? sorted_names(r->outline->symbols) : NULL;
    for (GList *link = symbols; link; link = link->next) {
        const char *name = link->data;
        if (!g_hash_table_contains(r->used, name) ||
            g_strv_contains(r->options->entry_points, name) ||
            !at_outline_may_paste(r->outline, r->used, name))
            continue;
        g_string_append_printf(r->out, "#define %s %s_%s\n", name, r->options->name, name);
        g_hash_table_add(r->outline->macros, g_strdup(name));
    }
}

static void write_undefs(const rendering *r) {
    const at_scope *scope = r->config->space->scope;
    for (guint slot = 0; slot < scope->count; slot++)
        if (needs_macro(r, slot))
            g_string_append_printf(r->out, "#undef %s\n", scope->names[slot]);
    g_autoptr(GList) macros = sorted_names(r->outline->macros);
    for (GList *macro = macros; macro; macro = macro->next)
        if (g_hash_table_contains(r->used, macro->data))
            g_string_append_printf(r->out, "#undef %s\n", (const char *)macro->data);
}

gboolean at_render(const at_config *config, const at_render_options *options, GString *out,
                   GError **error) {
    g_auto(rendering) r = {config, options, .out = out};
    if (!prepare(&r, error))
        return FALSE;
    if (options->name && g_hash_table_contains(r.used, options->name) &&
        (at_scope_find(config->space->scope, options->name) >= 0 ||
         g_hash_table_contains(r.outline->macros, options->name)))
        return at_refuse(error, "%s is a macro of the template %s; choose another name",
                         options->name, config->space->name);
    write_declarations(&r, TRUE);
    g_string_append(out, options->after_includes ? options->after_includes : "");
    if (!write_constants(&r, error))
        return FALSE;
    write_aliases(&r);
    r.last = NULL;
    write_declarations(&r, FALSE);
    write_undefs(&r);
    return TRUE;
}

GArray *at_runtime_values(const at_config *config) {
    const at_space *space = config->space;
    at_frame frame;
    at_config_evaluate(config, &frame);
    for (guint i = 0; i < space->knobs->len; i++)
        if (at_space_knob(space, i)->loops)
            frame.slots[at_space_knob(space, i)->slot] = at_integer(config->choices[i]);
    GArray *values = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint slot = 0; slot < space->scope->count; slot++) {
        gint64 value = frame.slots[slot].kind == AT_VALUE_INTEGER ? frame.slots[slot].integer : 0;
        if (is_variable(space, slot))
            g_array_append_val(values, value);
    }
    return values;
}

gboolean at_render_varies(const at_config *config, const char *entry_point) {
    const char *const entry_points[] = {entry_point, NULL};
    at_render_options options = {"", entry_points, TRUE};
    g_auto(rendering) r = {config, &options};
    gboolean varies = !prepare(&r, NULL);
    for (guint slot = 0; !varies && slot < config->space->scope->count; slot++)
        varies = is_variable(config->space, slot) && needs_macro(&r, slot);
    return varies;
}
