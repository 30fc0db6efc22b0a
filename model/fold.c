#include "model/fold.h"

#include <math.h>

#define FUNCTIONS(X)                                                                               \
    X(add, a + b)                                                                                  \
    X(subtract, a - b)                                                                             \
    X(multiply, (a * b))                                                                           \
    X(divide, a / b)                                                                               \
    X(negate, -a)                                                                                  \
    X(least, b < a || isnan(b) ? b : a)                                                            \
    X(most, b > a || isnan(b) ? b : a)                                                             \
    X(square_root, sqrt(a))                                                                        \
    X(power, pow(a, b))                                                                            \
    X(round_down, floor(a))                                                                        \
    X(round_up, ceil(a))                                                                           \
    X(quantise, fmin(fmax(nearbyintf((float)(a / b)) + c, INT8_MIN), INT8_MAX))                    \
    X(dequantise, (a - c) * b)                                                                     \
    X(equal, a == b)                                                                               \
    X(where, a != 0 ? b : c)

#define DEFINE(name, formula)                                                                      \
    static double fold_##name(double a, double b, double c) {                                      \
        (void)b, (void)c;                                                                          \
        return formula;                                                                            \
    }
FUNCTIONS(DEFINE)

typedef double function_of_three(double a, double b, double c);

static function_of_three *find(const char *function) {
#define ROW(name, formula) {#name, fold_##name},
    static const struct {
        const char *name;
        function_of_three *call;
    } table[] = {FUNCTIONS(ROW)};
    for (guint i = 0; function && i < G_N_ELEMENTS(table); i++)
        if (strcmp(table[i].name, function) == 0)
            return table[i].call;
    return NULL;
}

gboolean at_folds(const char *function) {
    return find(function) != NULL;
}

gboolean at_only_folds(const char *function) {
    return find(function) == fold_equal || find(function) == fold_where;
}

void at_fold(at_graph *graph, at_tensor output, const char *function, int count,
             const at_tensor *operands) {
    at_type type = output.store->type;
    at_tensor wide[3];
    for (int i = 0; i < count; i++)
        wide[i] = at_broadcast(graph, operands[i], &output);
    if (!function && operands->store->type == type) {
        at_tensor_copy(&output, wide);
        return;
    }
    function_of_three *call = find(function);
    for (gint64 index = 0, end = at_tensor_count(&output); index < end; index++) {
        double x[3] = {0};
        for (int i = 0; i < count; i++)
            x[i] = at_tensor_get(&wide[i], index);
        double value = call ? call(x[0], x[1], x[2]) : x[0];
        /* Slices end at the largest int64, which no double is. */
        if (type == AT_I64 && ABS(value) == 0x1p63)
            value = copysign(0x1p62, value);
        if (at_type_is_whole(type) && !at_type_holds(type, trunc(value)))
            at_unsupported(graph, "a constant of %g as %s", value, at_types[type].c_name);
        at_element_set(type, (void *)output.store->values, at_tensor_place(&output, index), value);
    }
}
