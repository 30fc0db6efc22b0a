/* What the commands do for --model. A build without protobuf-c has only `read`, which refuses. */
#pragma once

#include "cli/findings.h"
#include "cli/tuning.h"
#include "measure/station.h"

extern const struct at_model_calls {
    /* Sets the request's network and workloads, unless that has been done. */
    gboolean (*read)(at_request *request, GError **error);
    void (*free)(struct at_network *network);

    /* Chooses the cache mode, and leaves the layers what the tensors do not take of the workspace.
     */
    gboolean (*adjust)(const at_request *request, at_destination_options *options, GError **error);

    /* For commands that need the layers alone. */
    void (*note_unsupported)(const at_request *request);

    gboolean (*emit)(const at_request *request, const at_findings *findings, const char *name,
                     const char *path, GError **error);

    /* Whether the network can be emitted for there, and not just its layers. */
    gboolean (*is_whole)(const at_request *request, const at_station *station);

    /* Takes the final's time out of a budget, and tells whether that allows only a brief one. */
    gboolean (*reserve)(const at_request *request, const at_station *station, at_budget *budget);

    /* Adds the final's results to `json`; without that, prints them. */
    gboolean (*hold_final)(const at_request *request, const at_tuning *tuning, at_station *station,
                           gboolean is_brief, json_t *json, GError **error);
} at_models;
