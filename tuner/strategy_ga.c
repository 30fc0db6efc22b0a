/* A steady-state genetic algorithm: each child takes its knobs from two of the fittest, and some
 * mutate. Each template breeds by itself, the ones with fit members more often. */
#include "tuner/moves.h"
#include "tuner/strategy.h"

#include <math.h>

enum { POPULATION = 20, ATTEMPTS = 50 };

static const double mutation_rate = 0.4;

typedef struct {
    at_config *config;
    double loss;
} member;

typedef struct {
    member members[POPULATION + 1]; /* the fittest first */
    guint count;
} population;

static void *start(at_field *field) {
    (void)field;
    return g_new0(population, 1);
}

static void finish(void *state) {
    population *p = state;
    for (guint i = 0; i < p->count; i++)
        g_free(p->members[i].config);
    g_free(p);
}

static void learn(void *state, const at_config *config, double loss) {
    population *p = state;
    member child = {at_config_copy(config), isnan(loss) ? INFINITY : loss};
    guint place = p->count++;
    for (; place > 0 && p->members[place - 1].loss > child.loss; place--)
        p->members[place] = p->members[place - 1];
    p->members[place] = child;
    if (p->count > POPULATION)
        g_free(p->members[--p->count].config);
}

static const at_config *select_parent(const population *p, GRand *rand) {
    return p->members[(guint)(pow(g_rand_double(rand), 2) * p->count)].config;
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
    if (at_field_propose_openings(field) || p->count < POPULATION)
        return;
    for (guint i = 0; i < ATTEMPTS * field->width && field->round->len < field->width; i++)
        at_field_propose(field, breed(p, field->rand));
}

const at_strategy at_strategy_ga = {"ga",  start,  propose,
                                    learn, finish, (const char *const[]){"genetic", NULL}};
