/* Each tree fits what the earlier ones left. A split is the best of one random cut along each
 * coordinate, which needs no sorting, and makes the trees differ. */
#include "tuner/forest.h"

#include <math.h>

enum { TREES = 60, DEPTH = 5, NODES = 1 << DEPTH };

/* A leaf's value is shrunk as if it also had `ridge` examples of 0. */
static const double learning_rate = 0.2, ridge = 1;

/* Complete, and stored as a heap from 1. Where nothing is worth splitting, all go left. */
typedef struct {
    guint coordinate[NODES];
    float cut[NODES], leaf[NODES];
} tree;

struct at_forest {
    double mean;
    tree trees[TREES];
};

typedef struct {
    double sum, weight;
} total;

static total add_up(const at_example *examples, guint count, guint coordinate, float cut) {
    total t = {0, 0};
    for (guint i = 0; i < count; i++) {
        double weight = isinf(cut) || examples[i].point[coordinate] <= cut ? examples[i].weight : 0;
        t.sum += weight * examples[i].value;
        t.weight += weight;
    }
    return t;
}

static double explained(total t) {
    return t.sum * t.sum / (t.weight + ridge);
}

static void choose_split(tree *t, guint node, const at_example *examples, guint count,
                         guint dimensions, GRand *rand) {
    total all = add_up(examples, count, 0, INFINITY);
    double most = explained(all);
    t->cut[node] = INFINITY;
    for (guint coordinate = 0; count > 1 && coordinate < dimensions; coordinate++) {
        float a = examples[g_rand_int_range(rand, 0, (gint32)count)].point[coordinate];
        float b = examples[g_rand_int_range(rand, 0, (gint32)count)].point[coordinate];
        float cut = (a + b) / 2;
        total left = add_up(examples, count, coordinate, cut);
        double gain =
            explained(left) + explained((total){all.sum - left.sum, all.weight - left.weight});
        if (gain > most) {
            most = gain;
            t->coordinate[node] = coordinate;
            t->cut[node] = cut;
        }
    }
}

static gboolean goes_right(const tree *t, guint node, const float *point) {
    return !isinf(t->cut[node]) && point[t->coordinate[node]] > t->cut[node];
}

/* Reorders the examples, and takes from their values what the tree explains. */
static void grow(tree *t, guint node, at_example *examples, guint count, guint dimensions,
                 GRand *rand) {
    if (node >= NODES) {
        total all = add_up(examples, count, 0, INFINITY);
        t->leaf[node - NODES] = (float)(learning_rate * all.sum / (all.weight + ridge));
        for (guint i = 0; i < count; i++)
            examples[i].value -= t->leaf[node - NODES];
        return;
    }
    choose_split(t, node, examples, count, dimensions, rand);
    guint left = 0;
    for (guint i = 0; i < count; i++)
        if (!goes_right(t, node, examples[i].point)) {
            at_example moved = examples[i];
            examples[i] = examples[left];
            examples[left++] = moved;
        }
    grow(t, 2 * node, examples, left, dimensions, rand);
    grow(t, 2 * node + 1, examples + left, count - left, dimensions, rand);
}

at_forest *at_forest_new(const at_example *examples, guint count, guint dimensions, GRand *rand) {
    at_forest *forest = g_new0(at_forest, 1);
    g_autofree at_example *residuals = g_memdup2(examples, count * sizeof *examples);
    total all = add_up(examples, count, 0, INFINITY);
    forest->mean = all.sum / all.weight;
    for (guint i = 0; i < count; i++)
        residuals[i].value -= forest->mean;
    for (guint i = 0; i < TREES; i++)
        grow(&forest->trees[i], 1, residuals, count, dimensions, rand);
    return forest;
}

void at_forest_free(at_forest *forest) {
    g_free(forest);
}

double at_forest_predict(const at_forest *forest, const float *point) {
    double sum = forest->mean;
    for (const tree *t = forest->trees; t < forest->trees + TREES; t++) {
        guint node = 1;
        while (node < NODES)
            node = 2 * node + goes_right(t, node, point);
        sum += t->leaf[node - NODES];
    }
    return sum;
}
