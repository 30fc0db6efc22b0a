/* The number of ways to finish a partial configuration depends only on those of its knobs that a
 * later constraint reads. Remembering it by their values counts loosely coupled spaces of any
 * size. Tightly coupled ones fall back on Knuth's estimator: the mean, over random paths, of the
 * product of the numbers of valid choices along the path. */
#include "templates/count.h"

enum { MAX_STEPS = 20000000, MAX_REMEMBERED = 500000, MIN_PATHS = 20 };

typedef struct {
    const at_space *space;
    at_knob_set read_from[AT_MAX_KNOBS + 1]; /* by the rules due at this depth or later */
    gboolean is_revisited[AT_MAX_KNOBS]; /* paths meet here, and there are rules still to come */
    guint32 choices[AT_MAX_KNOBS];
    GHashTable *remembered;
    gint64 steps_left;
    at_frame frame;
} counter;

static double count_from(counter *c, guint depth);

static double count_choices(counter *c, guint depth) {
    guint values = at_space_knob(c->space, depth)->values->len;
    if (!(c->read_from[depth] >> depth & 1))
        return values * count_from(c, depth + 1);
    double total = 0;
    for (guint choice = 0; choice < values && c->steps_left-- > 0; choice++) {
        c->choices[depth] = choice;
        if (!at_frame_assign(&c->frame, c->space, depth, choice))
            total += count_from(c, depth + 1);
    }
    return total;
}

static double count_from(counter *c, guint depth) {
    if (depth == c->space->knobs->len)
        return 1;
    if (!c->is_revisited[depth])
        return count_choices(c, depth);
    guint32 state[AT_MAX_KNOBS + 1] = {depth};
    guint length = 1;
    for (guint i = 0; i < depth; i++)
        if (c->read_from[depth] >> i & 1)
            state[length++] = c->choices[i];
    g_autoptr(GBytes) key = g_bytes_new(state, length * sizeof *state);
    const double *known = g_hash_table_lookup(c->remembered, key);
    if (known)
        return *known;
    double total = count_choices(c, depth);
    if (g_hash_table_size(c->remembered) < MAX_REMEMBERED)
        g_hash_table_insert(c->remembered, g_steal_pointer(&key), g_memdup2(&total, sizeof total));
    return total;
}

static double follow_random_path(counter *c, GRand *rand) {
    double product = 1;
    for (guint depth = 0; product > 0 && depth < c->space->knobs->len; depth++) {
        guint values = at_space_knob(c->space, depth)->values->len, taken = 0;
        gint32 valid = 0;
        for (guint choice = 0; choice < values; choice++)
            if (!at_frame_assign(&c->frame, c->space, depth, choice) &&
                g_rand_int_range(rand, 0, ++valid) == 0)
                taken = choice;
        at_frame_assign(&c->frame, c->space, depth, taken);
        c->steps_left -= values;
        product *= valid;
    }
    return product;
}

static double estimate(counter *c) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(0);
    double total = 0;
    int paths = 0;
    for (c->steps_left = MAX_STEPS / 4; c->steps_left > 0 || paths < MIN_PATHS; paths++)
        total += follow_random_path(c, rand);
    return total / paths;
}

double at_space_count(const at_space *space, gboolean *exact) {
    *exact = TRUE;
    if (space->listing.count)
        return space->listing.count;
    g_autoptr(GHashTable) remembered =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    counter c = {.space = space, .remembered = remembered, .steps_left = MAX_STEPS};
    for (guint depth = space->knobs->len; depth-- > 0;) {
        c.read_from[depth] = c.read_from[depth + 1];
        for (guint i = 0; i < space->due[depth]->len; i++)
            c.read_from[depth] |=
                at_expr_knobs(((at_rule *)g_ptr_array_index(space->due[depth], i))->expr);
    }
    for (guint depth = 1; depth < space->knobs->len; depth++) {
        at_knob_set earlier = ((at_knob_set)1 << depth) - 1;
        c.is_revisited[depth] =
            c.read_from[depth] && c.read_from[depth - 1] & ~c.read_from[depth] & earlier;
    }
    at_frame_start(&c.frame, space);
    double total = space->ruled_out_by ? 0 : count_from(&c, 0);
    *exact = c.steps_left >= 0 && total <= 0x1p53;
    return c.steps_left >= 0 ? total : estimate(&c);
}
