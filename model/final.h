/* The last heat of a network's tuning. Each layer's winner meets its closest rivals inside the
 * whole network, where caches and neighbours are real, and the log learns of those that are better
 * there.
 */
#pragma once

#include "db/recorder.h"
#include "model/race.h"

typedef struct {
    double cost;      /* of the whole network, as it will be emitted */
    double predicted; /* the layers' records, and the other steps as they were timed */
    double error;     /* against kernels that round least, as a share of the largest output */
    double tolerance; /* of each layer */
    guint overturned; /* winners */
} at_network_verdict;

/* About what the final takes beyond the tuning, for planning. */
double at_network_final_seconds(const at_network *network, const at_station *station);

/* With `is_brief`, the winners have no rivals. */
gboolean at_network_hold_final(at_station *station, const at_network *network, at_log *log,
                               const at_run_info *info, gboolean is_brief,
                               at_network_verdict *verdict, GError **error);
