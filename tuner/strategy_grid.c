#include "tuner/strategy.h"

/* Neighbours on the grid mostly share a build, so a round can be long. */
static void propose(void *state, at_field *field) {
    (void)state;
    at_field_propose_draws(field, 8 * field->width, FALSE);
}

const at_strategy at_strategy_grid = {"gridsearch", .propose = propose,
                                      .aliases = (const char *const[]){"grid", NULL}};
