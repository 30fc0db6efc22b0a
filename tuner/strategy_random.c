#include "tuner/strategy.h"

static void propose(void *state, at_field *field) {
    (void)state;
    at_field_propose_draws(field, 2 * field->width, TRUE);
}

const at_strategy at_strategy_random = {"random", .propose = propose};
