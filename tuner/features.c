#include "tuner/features.h"

#include <math.h>

enum { MOST_WORDS = 8 };

static guint knob_width(const at_knob *knob) {
    guint values = knob->values->len;
    if (values <= 2)
        return values - 1;
    if (knob->loops)
        return g_strv_length(knob->loops);
    return at_knob_is_numeric(knob) ? 2 : MIN(values, MOST_WORDS);
}

guint at_features_count(const at_space *space) {
    guint count = space->features->len + (space->estimate != NULL);
    for (guint i = 0; i < space->knobs->len; i++)
        count += knob_width(at_space_knob(space, i));
    return count;
}

/* Sizes act by their ratios, and hardware favours powers of two. */
static void fill_number(const at_knob *knob, guint choice, float *point) {
    at_value value = at_knob_value(knob, choice);
    double least = at_value_number(at_knob_value(knob, 0));
    double most = at_value_number(at_knob_value(knob, knob->values->len - 1));
    double rank = (double)choice / (knob->values->len - 1);
    point[0] =
        (float)(least > 0 ? (rank + log(at_value_number(value) / least) / log(most / least)) / 2
                          : rank);
    point[1] =
        value.kind == AT_VALUE_INTEGER && __builtin_popcountll(value.integer) == 1 ? 0.3F : 0;
}

static void fill_order(const at_knob *knob, guint choice, float *point) {
    g_auto(GStrv) order = g_strsplit(at_knob_value(knob, choice).word, ",", -1);
    guint loops = g_strv_length(order);
    for (guint loop = 0; loop < loops; loop++)
        for (guint place = 0; place < loops; place++)
            if (strcmp(order[place], knob->loops[loop]) == 0)
                point[loop] = 0.5F * (float)place / (float)(loops - 1);
}

static void fill_knob(const at_knob *knob, guint choice, float *point) {
    guint width = knob_width(knob);
    if (width == 1)
        point[0] = (float)choice;
    else if (width && knob->loops)
        fill_order(knob, choice, point);
    else if (width && at_knob_is_numeric(knob))
        fill_number(knob, choice, point);
    else /* a coordinate for each word; more words than that share them, as binary digits */
        for (guint i = 0; i < width; i++)
            point[i] = (knob->values->len > width ? choice >> i & 1 : choice == i) ? 0.7F : 0;
}

double at_features_fill(const at_config *config, float *point) {
    const at_space *space = config->space;
    for (guint i = 0; i < space->knobs->len; i++) {
        fill_knob(at_space_knob(space, i), config->choices[i], point);
        point += knob_width(at_space_knob(space, i));
    }
    at_frame frame;
    at_config_evaluate(config, &frame);
    for (guint i = 0; i < space->features->len; i++) {
        at_value value = frame.slots[g_array_index(space->features, int, i)];
        *point++ =
            value.kind == AT_VALUE_WORD ? 0 : (float)(asinh(10 * at_value_number(value)) / 4);
    }
    double estimate = at_config_estimate(config, &frame);
    if (space->estimate)
        *point = isnan(estimate) ? 0 : (float)log(estimate);
    return estimate;
}
