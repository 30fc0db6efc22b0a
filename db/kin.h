/* Which of the log's problems are most like a given key. */
#pragma once

#include "db/sql.h"
#include "templates/key.h"

typedef enum {
    AT_PART_WORKLOAD,
    AT_PART_TARGET,
    AT_PART_THREADS,
    AT_PART_CACHE,
    AT_PART_CPU,
    AT_PART_COMPILER,
    AT_PART_CFLAGS,
    AT_PART_METRIC,
    AT_PART_TEMPLATE,
    AT_PARTS
} at_key_part;

const char *at_key_part_name(at_key_part part);

typedef struct {
    gint64 id;
    guint differences;    /* a bit for each part */
    double distance;      /* 1 is like a factor of 2 in one size */
    double apart;         /* the workloads' part of that; infinite if they are of different kinds */
    const char *workload; /* the log's, where it differs from the key's */
} at_kin;

/* Each returns an array of at_kin, the closest first. The first is quick, and has those of the same
 * workload. The second has up to `most` of the same task. */
GArray *at_log_relatives(at_log *log, const at_key *key);
GArray *at_log_kin(at_log *log, const at_key *key, guint most);
