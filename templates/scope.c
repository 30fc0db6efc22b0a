#include "templates/scope.h"

#include "templates/error.h"

at_scope *at_scope_new(void) {
    at_scope *scope = g_new0(at_scope, 1);
    scope->slots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return scope;
}

at_scope *at_scope_copy(const at_scope *scope) {
    at_scope *copy = at_scope_new();
    copy->dialect = scope->dialect;
    for (guint slot = 0; slot < scope->count; slot++) {
        at_scope_declare(copy, scope->names[slot], scope->depends_on[slot], NULL);
        copy->values[slot] = scope->values[slot];
    }
    return copy;
}

void at_scope_free(at_scope *scope) {
    g_hash_table_unref(scope->slots);
    g_free(scope);
}

int at_scope_find(const at_scope *scope, const char *name) {
    const char **entry = g_hash_table_lookup(scope->slots, name);
    return entry ? (int)(entry - scope->names) : -1;
}

int at_scope_declare(at_scope *scope, const char *name, at_knob_set depends_on, GError **error) {
    if (at_scope_find(scope, name) >= 0) {
        at_refuse(error, "the name %s is already in use; choose another", name);
        return -1;
    }
    if (scope->count == AT_MAX_NAMES) {
        at_refuse(error, "more than %d names", AT_MAX_NAMES);
        return -1;
    }
    guint slot = scope->count++;
    char *owned = g_strdup(name);
    scope->names[slot] = owned;
    scope->depends_on[slot] = depends_on;
    g_hash_table_insert(scope->slots, owned, &scope->names[slot]);
    return (int)slot;
}

void at_scope_set(at_scope *scope, const char *name, at_value value) {
    int slot = at_scope_find(scope, name);
    if (slot < 0)
        slot = at_scope_declare(scope, name, 0, NULL);
    g_return_if_fail(slot >= 0);
    scope->values[slot] = value;
}

void at_scope_set_integer(at_scope *scope, const char *name, gint64 value) {
    at_scope_set(scope, name, at_integer(value));
}
