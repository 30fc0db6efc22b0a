#include "templates/t1.h"

#include "templates/error.h"
#include "templates/list.h"
#include "templates/source.h"

char *at_t1_python(const json_t *json) {
    return json_is_string(json) ? g_strdup(json_string_value(json))
                                : json_dumps(json, JSON_ENCODE_ANY);
}

/* A default may be in a list, and need not be among the values. */
static at_value read_default(const json_t *parameter, at_value first) {
    const json_t *json = json_object_get(parameter, "Default");
    json = json_is_array(json) ? json_array_get(json, 0) : json;
    at_value value = json_is_boolean(json) ? at_integer(json_is_true(json)) : first;
    at_value_from_json(json, &value);
    return value;
}

static gboolean add_parameter(const json_t *parameter, at_space *space, GError **error) {
    const char *name = at_json_text_at(parameter, "Name");
    g_autofree char *text = at_t1_python(json_object_get(parameter, "Values"));
    if (!at_is_identifier(name) || !text)
        return at_refuse(error,
                         "a parameter needs \"Values\", and a \"Name\" of letters, digits and _");
    g_autoptr(GArray) values = at_list_parse(text, error);
    if (values && values->len)
        return at_space_take_knob(
            space,
            at_knob_preferring(name, values,
                               read_default(parameter, g_array_index(values, at_value, 0))),
            error);
    if (values)
        at_refuse(error, "there are none");
    g_prefix_error(error, "the values of %s: ", name);
    return FALSE;
}

static gboolean add_condition(const json_t *condition, at_space *space, GError **error) {
    const char *text = json_is_string(condition) ? json_string_value(condition)
                                                 : at_json_text_at(condition, "Expression");
    if (at_space_add_constraint(space, text, error))
        return TRUE;
    g_prefix_error(error, "the condition '%.80s': ", text);
    return FALSE;
}

json_t *at_t1_load(const char *path, GError **error) {
    g_autofree char *text = at_read_text(path, error);
    json_error_t problem;
    json_t *json = text ? json_loads(text, 0, &problem) : NULL;
    if (text && !json)
        at_refuse(error, "%s: line %d: %s", path, problem.line, problem.text);
    return json;
}

gboolean at_t1_add_knobs(const json_t *json, at_space *space, GError **error) {
    const json_t *part = json_object_get(json, "ConfigurationSpace"),
                 *parameters = json_object_get(part, "TuningParameters"),
                 *conditions = json_object_get(part, "Conditions");
    if (!json_array_size(parameters))
        return at_refuse(error,
                         "it is no T1 file: it lists no ConfigurationSpace.TuningParameters");
    if (conditions && !json_is_array(conditions) && !json_is_null(conditions))
        return at_refuse(error, "\"Conditions\" must be a list");
    space->scope->dialect = AT_PYTHON;
    for (size_t i = 0; i < json_array_size(parameters); i++)
        if (!add_parameter(json_array_get(parameters, i), space, error))
            return FALSE;
    for (size_t i = 0; i < json_array_size(conditions); i++)
        if (!add_condition(json_array_get(conditions, i), space, error))
            return FALSE;
    return TRUE;
}

gboolean at_t1_read(const char *path, at_space *space, GError **error) {
    g_autoptr(json_t) json = at_t1_load(path, error);
    if (!json || at_t1_add_knobs(json, space, error))
        return json != NULL;
    g_prefix_error(error, "%s: ", path);
    return FALSE;
}
