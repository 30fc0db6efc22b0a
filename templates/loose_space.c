/* Here a value is text to be handed on, so nothing is computed: -O2, 1/2 and 007 are words. */
#include "templates/loose_space.h"

#include "templates/error.h"
#include "templates/key.h"
#include "templates/t1.h"
#include "templates/token.h"
#include "templates/walk.h"

static const char numeric[] = "^(-?(0|[1-9]\\d{0,17})(\\.\\d+)?([eE][-+]?\\d{1,2})?|"
                              "-?\\d+\\s*\\.\\.\\s*-?\\d.*|split\\(.*\\))$";

/* Takes the next item off the front of `*text`, with its comma. Quotes at its start protect it. */
static gboolean add_item(const char **text, GArray *values, GError **error) {
    const char *start = *text + strspn(*text, " \t");
    const char *closer = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    const char *end = strchrnul(closer ? closer : start, ',');
    *text = *end ? end + 1 : NULL;
    g_autofree char *item = g_strchomp(g_strndup(start, end - start));
    if (closer && strlen(item) == (gsize)(closer - start) + 1) {
        item[closer - start] = '\0';
        g_array_append_vals(values, (at_value[]){at_word(item + 1)}, 1);
    } else if (!g_regex_match_simple(numeric, item, 0, 0)) {
        g_array_append_vals(values, (at_value[]){at_word(item)}, 1);
    } else {
        g_autofree char *declaration = g_strconcat("it ", item, NULL);
        g_autoptr(at_scope) nothing = at_scope_new();
        g_autoptr(at_knob) knob = at_knob_parse(declaration, nothing, error);
        if (!knob)
            return FALSE;
        g_array_append_vals(values, knob->values->data, knob->values->len);
    }
    return values->len <= AT_MAX_KNOB_VALUES ||
           at_refuse(error, "a knob may have at most %d values", AT_MAX_KNOB_VALUES);
}

static gboolean add_knob(at_space *space, const char *text, GError **error) {
    const char *rest = strchr(text, '=');
    g_autofree char *name = g_strstrip(g_strndup(text, strcspn(text, "=")));
    if (!rest++ || !*rest || !at_is_identifier(name) || !g_utf8_validate(text, -1, NULL))
        return at_refuse(error, "write a name and its values in UTF-8, as in A=1..64 or B=x,y");
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(at_value));
    while (rest)
        if (!add_item(&rest, values, error))
            return FALSE;
    return at_space_take_knob(
        space, at_knob_preferring(name, values, g_array_index(values, at_value, 0)), error);
}

/* So that a constraint can say B == x. Of very many words, the later ones need quotes. */
static void declare_words(at_space *space) {
    for (guint k = 0; k < space->knobs->len; k++) {
        const at_knob *knob = at_space_knob(space, k);
        for (guint i = 0; i < knob->values->len && space->scope->count < AT_MAX_NAMES; i++) {
            at_value value = at_knob_value(knob, i);
            if (value.kind == AT_VALUE_WORD && at_is_identifier(value.word) &&
                at_scope_find(space->scope, value.word) < 0)
                at_scope_set(space->scope, value.word, value);
        }
    }
}

static gboolean add_each(at_space *space, const char *option, char *const *texts,
                         gboolean (*add)(at_space *, const char *, GError **), GError **error) {
    for (; texts && *texts; texts++)
        if (!add(space, *texts, error)) {
            g_prefix_error(error, "%s '%.80s': ", option, *texts);
            return FALSE;
        }
    return TRUE;
}

at_space *at_loose_space_new(const char *t1_path, char *const *knobs, char *const *constraints,
                             GError **error) {
    g_autoptr(at_space) space = at_space_new(AT_PROGRAM_TASK, NULL);
    if ((t1_path && !at_t1_read(t1_path, space, error)) ||
        !add_each(space, "--knob", knobs, add_knob, error))
        return NULL;
    declare_words(space);
    space->scope->dialect = AT_COMMAND_LINE;
    if (!add_each(space, "--require", constraints, at_space_add_constraint, error) ||
        (!space->knobs->len &&
         !at_refuse(error, "there is nothing to tune; give a knob, as in --knob A=1..64")))
        return NULL;
    g_autoptr(at_config) any = at_space_declared_default(space, error);
    return any ? g_steal_pointer(&space) : NULL;
}
