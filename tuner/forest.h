/* Gradient-boosted regression trees, for the squared error. */
#pragma once

#include <glib.h>

typedef struct {
    const float *point;
    double value, weight;
} at_example;

typedef struct at_forest at_forest;

/* There must be at least one example. None is kept. */
at_forest *at_forest_new(const at_example *examples, guint count, guint dimensions, GRand *rand);
void at_forest_free(at_forest *forest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_forest, at_forest_free)

double at_forest_predict(const at_forest *forest, const float *point);
