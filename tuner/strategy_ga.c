/* A steady-state genetic algorithm: each child takes its knobs from two of the fittest, and some
 * mutate. Each template breeds by itself, the ones with fit members more often. */
#include "tuner/archive.h"
#include "tuner/moves.h"
#include "tuner/strategy.h"

#include <math.h>

enum { POPULATION = 20, REMEMBERED = 100, ATTEMPTS = 50 };

static const double mutation_rate = 0.4;

typedef struct {
    at_archive *archive; /* whose fittest are the population */
    GRand *rand;
} population;

static void *start(at_field *field) {
    population *p = g_new(population, 1);
    *p = (population){at_archive_new(REMEMBERED), field->rand};
    return p;
}

static void finish(void *state) {
    at_archive_free(((population *)state)->archive);
    g_free(state);
}

static void learn(void *state, const at_config *config, double loss) {
    population *p = state;
    at_archive_add(p->archive, config, loss, p->rand);
}

static const at_config *select_parent(const population *p, GRand *rand) {
    return at_archive_sample(p->archive, (guint)(pow(g_rand_double(rand), 2) * POPULATION))->config;
}

static at_config *breed(const population *p, GRand *rand) {
    const at_config *mother = select_parent(p, rand), *father = select_parent(p, rand);
    g_autoptr(at_config) child =
        mother->space == father->space ? at_cross(mother, father, rand) : NULL;
    if (child && g_rand_double(rand) >= mutation_rate)
        return g_steal_pointer(&child);
    return at_mutate(child ? child : mother, AT_ALL_KNOBS, rand);
}

static void propose(void *state, at_field *field) {
    const population *p = state;
    if (at_field_propose_openings(field) || p->archive->learnt < POPULATION)
        return;
    for (guint i = 0; i < ATTEMPTS * field->width && field->round->len < field->width; i++)
        at_field_propose(field, breed(p, field->rand));
}

const at_strategy at_strategy_ga = {"ga",  start,  propose,
                                    learn, finish, (const char *const[]){"genetic", NULL}};
