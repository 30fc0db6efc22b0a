#include "templates/space.h"

#include "templates/error.h"
#include "templates/token.h"

static void free_rule(gpointer data) {
    at_rule *rule = data;
    at_expr_free(rule->expr);
    g_free(rule->text);
    g_free(rule);
}

at_space *at_space_new(const char *name, const at_scope *facts) {
    at_space *space = g_new0(at_space, 1);
    space->name = g_strdup(name);
    space->scope = facts ? at_scope_copy(facts) : at_scope_new();
    space->knobs = g_ptr_array_new_with_free_func((GDestroyNotify)at_knob_free);
    space->rules = g_ptr_array_new_with_free_func(free_rule);
    space->features = g_array_new(FALSE, FALSE, sizeof(int));
    return space;
}

void at_space_free(at_space *space) {
    for (guint i = 0; i < space->knobs->len; i++)
        g_ptr_array_unref(space->due[i]);
    g_ptr_array_unref(space->knobs);
    g_ptr_array_unref(space->rules);
    g_array_unref(space->features);
    g_clear_pointer(&space->estimate, at_expr_free);
    g_clear_pointer(&space->launches, g_ptr_array_unref);
    at_scope_free(space->scope);
    g_free(space->listing.choices);
    g_free(space->name);
    g_free(space);
}

gboolean at_space_add_knob(at_space *space, const char *text, GError **error) {
    at_knob *knob = at_knob_parse(text, space->scope, error);
    return knob && at_space_take_knob(space, knob, error);
}

gboolean at_space_take_knob(at_space *space, at_knob *knob, GError **error) {
    g_autoptr(at_knob) owned = knob;
    guint index = space->knobs->len;
    if (index == AT_MAX_KNOBS)
        return at_refuse(error, "a space may have at most %d knobs", AT_MAX_KNOBS);
    at_knob_set itself = (at_knob_set)1 << index;
    /* T1 files give their constants as knobs, often last, which would hold up every rule on them.
     */
    gboolean is_constant = space->scope->dialect == AT_PYTHON && knob->values->len == 1;
    knob->slot = at_scope_declare(space->scope, knob->name, is_constant ? 0 : itself, error);
    if (knob->slot < 0)
        return FALSE;
    space->scope->values[knob->slot] = at_knob_value(knob, 0);
    if (knob->runtime)
        space->runtime_knobs |= itself;
    space->due[index] = g_ptr_array_new();
    g_ptr_array_add(space->knobs, g_steal_pointer(&owned));
    return TRUE;
}

static gboolean run_rule(const at_rule *rule, at_value *slots) {
    at_value value;
    if (!at_expr_eval(rule->expr, slots, &value))
        return FALSE;
    if (rule->slot < 0)
        return at_value_is_true(value);
    slots[rule->slot] = value;
    return TRUE;
}

static void add_rule(at_space *space, at_expr *expr, int slot, const char *text) {
    at_rule *rule = g_new(at_rule, 1);
    *rule = (at_rule){expr, slot,
                      space->scope->dialect == AT_C ? at_tokens_text(text, text + strlen(text))
                                                    : g_strstrip(g_utf8_make_valid(text, -1)),
                      at_expr_knobs(expr)};
    g_ptr_array_add(space->rules, rule);
    if (rule->knobs)
        g_ptr_array_add(space->due[AT_MAX_KNOBS - 1 - __builtin_clzll(rule->knobs)], rule);
    else if (!run_rule(rule, space->scope->values) && !space->ruled_out_by)
        space->ruled_out_by = rule;
}

gboolean at_space_add_constraint(at_space *space, const char *text, GError **error) {
    at_expr *expr = at_expr_parse(text, space->scope, error);
    if (expr)
        add_rule(space, expr, -1, text);
    return expr != NULL;
}

gboolean at_space_add_derived(at_space *space, const char *text, GError **error) {
    const char *cursor = text;
    at_token token = at_token_next(&cursor);
    if (token.kind != AT_TOKEN_NAME)
        return at_token_unexpected(token, "a name", error);
    if (!at_token_expect(&cursor, "=", error))
        return FALSE;
    g_autofree char *name = at_token_text(token);
    g_autoptr(at_expr) expr = at_expr_parse(cursor, space->scope, error);
    int slot = expr ? at_scope_declare(space->scope, name, at_expr_knobs(expr), error) : -1;
    if (slot >= 0)
        add_rule(space, g_steal_pointer(&expr), slot, text);
    return slot >= 0;
}

gboolean at_space_add_feature(at_space *space, const char *text, GError **error) {
    if (!at_space_add_derived(space, text, error))
        return FALSE;
    int slot = (int)space->scope->count - 1;
    g_array_append_val(space->features, slot);
    return TRUE;
}

gboolean at_space_set_estimate(at_space *space, const char *text, GError **error) {
    if (space->estimate)
        return at_refuse(error, "a template has one estimate");
    space->estimate = at_expr_parse(text, space->scope, error);
    return space->estimate != NULL;
}

void at_frame_start(at_frame *frame, const at_space *space) {
    memcpy(frame->slots, space->scope->values, space->scope->count * sizeof(at_value));
    frame->rows[0] = (at_rows){0, space->listing.count};
    for (guint i = 0; i < space->knobs->len; i++) {
        frame->choices[i] = G_MAXUINT;
        frame->changed[i] = 0;
    }
}

const at_rule *at_frame_assign(at_frame *frame, const at_space *space, guint index, guint choice) {
    const at_knob *knob = at_space_knob(space, index);
    frame->slots[knob->slot] = at_knob_value(knob, choice);
    for (guint i = index; frame->choices[index] != choice && i < space->knobs->len; i++)
        frame->changed[i] |= (at_knob_set)1 << index;
    frame->choices[index] = choice;
    if (space->listing.count) {
        static const at_rule listed = {.text = "being in the list", .knobs = AT_ALL_KNOBS};
        at_rows rows = frame->rows[index + 1] =
            at_listing_narrow(&space->listing, frame->rows[index], index, choice);
        if (rows.first == rows.end)
            return &listed;
    }
    for (guint i = 0; frame->changed[index] && i < space->due[index]->len; i++) {
        const at_rule *rule = g_ptr_array_index(space->due[index], i);
        if (rule->knobs & frame->changed[index] && !run_rule(rule, frame->slots))
            return rule;
    }
    frame->changed[index] = 0;
    return NULL;
}
