/* Libraries and users' files cross the wire once, in chunks, under a name that is their hash and
 * their size. */
#pragma once

#include "measure/process.h"
#include "rpc/link.h"

enum { AT_MOST_BLOB_BYTES = 64 << 20 };

/* What one end remembers of them, within a bound. */
typedef struct at_blobs at_blobs;

at_blobs *at_blobs_new(const at_link *link);
void at_blobs_free(at_blobs *blobs);

/* Uploads `bytes` unless that has been done, and returns the name, or NULL if the tracker does not
 * take it now. */
json_t *at_blobs_put(at_blobs *blobs, GBytes *bytes);

/* Downloads a blob unless that has been done. NULL if it is not there whole, or the wait is
 * cancelled. Equal names give the same pointer, for as long as it is remembered. */
GBytes *at_blobs_get(at_blobs *blobs, const char *name, const at_waiter *waiter);

void at_blobs_forget(at_blobs *blobs);
