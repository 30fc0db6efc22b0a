#include "templates/workload_list.h"

#include "templates/error.h"
#include "templates/shape.h"
#include "templates/token.h"

enum { COUNT, NAME, DTYPE, LAYOUT, EPILOGUE, INPUTS, OPTIONS };

typedef struct {
    GPtrArray *workloads;
    GHashTable *by_text;
    GHashTable *names;
    const at_workload_spec *defaults;
} list;

static int find_option(const char *setting) {
    static const char *const keys[OPTIONS] = {
        "count=", "name=", "dtype=", "layout=", "epilogue=", "inputs="};
    for (int option = 0; option < OPTIONS; option++)
        if (g_ascii_strncasecmp(setting, keys[option], strlen(keys[option])) == 0)
            return option;
    return -1;
}

/* Commas separate the steps of an epilogue as well as the settings of a line. */
static gboolean is_epilogue_step(const char *setting) {
    return !strchr(setting, '=') || g_ascii_strncasecmp(setting, "clamp=", 6) == 0;
}

static gboolean sort_settings(char **settings, GString *shape, GStringChunk *texts,
                              const char *options[OPTIONS], GError **error) {
    int last = -1;
    for (; *settings; settings++) {
        int option = find_option(*settings);
        if (option >= 0 && options[option])
            return at_refuse(error, "'%.40s' repeats an option; leave one out", *settings);
        if (option >= 0) {
            options[option] = strchr(*settings, '=') + 1;
        } else if (last == EPILOGUE && is_epilogue_step(*settings)) {
            g_autofree char *steps = g_strconcat(options[EPILOGUE], ",", *settings, NULL);
            options[option = EPILOGUE] = g_string_chunk_insert(texts, steps);
            if (strlen(steps) > 200)
                break; /* no such epilogue is valid, and reading it will say why */
        } else {
            g_string_append_printf(shape, "%s,", *settings);
        }
        last = option;
    }
    return TRUE;
}

static gboolean add_name(list *l, at_workload *workload, const char *name, GError **error) {
    if (!at_is_identifier(name))
        return at_refuse(error, "name '%.40s' must be a C identifier: letters, digits and _", name);
    if (!g_hash_table_add(l->names, g_strdup(name)))
        return at_refuse(error, "an earlier line has the name %s too", name);
    g_ptr_array_add(workload->names, g_strdup(name));
    return TRUE;
}

/* `*name` is set to the line's, or NULL. */
static at_workload *read_settings(const char *task, char **settings,
                                  const at_workload_spec *defaults, const char **name,
                                  GError **error) {
    g_autoptr(GString) shape = g_string_new(NULL);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    const char *options[OPTIONS] = {NULL};
    if (!sort_settings(settings, shape, texts, options, error))
        return NULL;
    at_workload_spec spec = {task,
                             shape->str,
                             options[LAYOUT] ? options[LAYOUT] : defaults->layout,
                             options[DTYPE] ? options[DTYPE] : defaults->dtype,
                             options[EPILOGUE] ? options[EPILOGUE] : defaults->epilogue,
                             options[INPUTS],
                             defaults->templates};
    g_autoptr(at_workload) workload = at_workload_new(&spec, error);
    *name = options[NAME];
    if (!workload || (options[COUNT] && !at_parse_integer("count", options[COUNT], 1, G_MAXINT32,
                                                          &workload->count, error)))
        return NULL;
    return g_steal_pointer(&workload);
}

at_workload *at_workload_parse(const char *task, const char *text, const GPtrArray *own,
                               GError **error) {
    g_auto(GStrv) settings = at_split_settings(text);
    const char *name = NULL;
    return read_settings(task, settings, &(at_workload_spec){.templates = own}, &name, error);
}

at_workload *at_workload_parse_line(const char *line, const GPtrArray *own, GError **error) {
    g_auto(GStrv) settings = at_split_settings(line);
    const char *name = NULL;
    return read_settings(settings[0] ? settings[0] : "", settings + (settings[0] != NULL),
                         &(at_workload_spec){.templates = own}, &name, error);
}

static gboolean read_line(list *l, char *line, GError **error) {
    line[strcspn(line, "#")] = '\0';
    g_auto(GStrv) settings = at_split_settings(line);
    if (!settings[0])
        return TRUE;
    const char *name = NULL;
    g_autoptr(at_workload) fresh =
        read_settings(settings[0], settings + 1, l->defaults, &name, error);
    if (!fresh)
        return FALSE;
    g_autofree char *text = g_strconcat(fresh->task->name, " ", fresh->text, NULL);
    at_workload *workload = g_hash_table_lookup(l->by_text, text);
    if (workload) {
        workload->count += fresh->count;
    } else if (l->workloads->len == AT_MAX_WORKLOADS) {
        return at_refuse(error, "more than %d distinct workloads; split the file",
                         AT_MAX_WORKLOADS);
    } else {
        workload = g_steal_pointer(&fresh);
        g_ptr_array_add(l->workloads, workload);
        g_hash_table_insert(l->by_text, g_steal_pointer(&text), workload);
    }
    return !name || add_name(l, workload, name, error);
}

GPtrArray *at_workloads_parse(const char *path, const char *text, const at_workload_spec *defaults,
                              GError **error) {
    g_autoptr(GPtrArray) workloads =
        g_ptr_array_new_with_free_func((GDestroyNotify)at_workload_free);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    list l = {workloads, by_text, names, defaults};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++)
        if (!read_line(&l, lines[i], error)) {
            g_prefix_error(error, "%s:%d: ", path, i + 1);
            return NULL;
        }
    if (!workloads->len) {
        at_refuse(error, "%s names no workload; write one a line, as in 'conv2d %s'", path,
                  at_tasks[0]->default_shape);
        return NULL;
    }
    return g_steal_pointer(&workloads);
}
