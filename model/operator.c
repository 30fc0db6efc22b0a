#include "model/operator.h"

static const at_operator *const tables[] = {at_elementwise_operators, at_product_operators,
                                            at_shape_operators,       at_part_operators,
                                            at_pool_operators,        at_resampling_operators,
                                            at_reduction_operators,   at_quantising_operators};

const at_operator *at_operator_find(const char *name) {
    for (guint i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const at_operator *row = tables[i]; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    return NULL;
}

gboolean at_keeps_shape(const char *name) {
    static const char *const names[] = {"Atan",
                                        "Celu",
                                        "Cos",
                                        "CumSum",
                                        "GroupNormalization",
                                        "Hardmax",
                                        "LRN",
                                        "LpNormalization",
                                        "MeanVarianceNormalization",
                                        "RMSNormalization",
                                        "Round",
                                        "Shrink",
                                        "Sign",
                                        "Sin",
                                        "Softsign",
                                        "Tan",
                                        "ThresholdedRelu",
                                        "Trilu",
                                        NULL};
    return g_strv_contains(names, name);
}
