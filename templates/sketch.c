#include "templates/sketch.h"

#include "templates/shape.h"

#include <math.h>

static const float other_dtype = 8, other_layout = 3;

/* Keys that can be 0, like padding, change little of a kernel. Those that are 1 unless given, like
 * stride and groups, change its kind, and so does a size of 1. */
gboolean at_sketch_parse(const at_task *task, const char *text, at_sketch *sketch) {
    g_autofree char *sizes = g_strndup(text, task->keys->name ? strcspn(text, " ") : 0);
    gint64 shape[AT_MAX_SHAPE_FIELDS];
    if (!at_shape_parse(task, sizes, shape, NULL))
        return FALSE;
    *sketch = (at_sketch){
        {strstr(text, " dtype=") ? other_dtype : 0, strstr(text, " layout=") ? other_layout : 0}};
    for (const at_shape_key *key = task->keys; key->name; key++)
        for (int i = key->first; (key->least || task->owner) && i < key->first + key->count; i++)
            sketch->coordinates[2 + i] =
                shape[i] <= 1 ? 0 : (key->fallback == 1 ? 1.5F : 1) * (1 + log2f((float)shape[i]));
    for (const at_shape_key *key = task->keys; key->name; key++)
        for (int i = key->first; key->sets_kind && i < key->first + key->count; i++)
            sketch->kind = sketch->kind * 1009 + (guint)shape[i];
    return TRUE;
}

double at_sketch_distance(const at_sketch *a, const at_sketch *b) {
    float distance = 0;
    for (guint i = 0; i < G_N_ELEMENTS(a->coordinates); i++)
        distance += fabsf(a->coordinates[i] - b->coordinates[i]);
    return distance;
}
