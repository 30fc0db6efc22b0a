#include "templates/task.h"

#include "templates/error.h"
#include "templates/template.h"

extern const at_task at_task_conv2d, at_task_dense, at_task_batch_matmul;

const at_task *const at_tasks[] = {&at_task_conv2d, &at_task_dense, &at_task_batch_matmul, NULL};

const at_task *at_task_find(const char *name, const GPtrArray *own, GError **error) {
    for (const at_task *const *task = at_tasks; *task; task++)
        if (g_ascii_strcasecmp((*task)->name, name) == 0)
            return *task;
    for (guint i = 0; own && i < own->len; i++) {
        const at_task *task = ((const at_template *)g_ptr_array_index(own, i))->own_task;
        if (task && g_ascii_strcasecmp(task->name, name) == 0)
            return task;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (const at_task *const *task = at_tasks; *task; task++)
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*task)->name);
    at_refuse(error, "unknown task '%.60s'; there are %s, and any that a --template declares", name,
              known->str);
    return NULL;
}

char *at_task_keys_text(const at_task *task) {
    GString *text = g_string_new(NULL);
    for (const at_shape_key *key = task->keys; key->name; key++)
        g_string_append_printf(text, "%s%s", text->len ? " " : "", key->name);
    return g_string_free(text, FALSE);
}
