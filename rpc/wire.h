/* The lab's messages: JSON objects, each with a version. A job is errands of one subject, and its
 * reply has the results of the first so many, a reason to send them again, or a refusal. */
#pragma once

#include "measure/errand.h"
#include "measure/runner/abi.h"
#include "rpc/blobs.h"

/* The libraries that a user builds must suit the worker's runner too. */
enum { AT_LAB_VERSION = 100 + AT_RUNNER_PROTOCOL };

enum { AT_MOST_ERRANDS = 128 };

/* Takes over `members`, an object, and adds the version. */
json_t *at_wire_stamp(json_t *members);

/* NULL unless it is an object within the limit of size. Its version may be any. */
json_t *at_wire_parse(natsMsg *message);

int at_wire_version(const json_t *message);

/* Uploads the libraries too. NULL if that failed. */
json_t *at_wire_write_job(const GPtrArray *errands, at_blobs *blobs);

typedef struct {
    at_subject subject;
    GPtrArray *errands;
    gboolean lacks_blob; /* then it cannot be run */
} at_lab_job;

void at_lab_job_clear(at_lab_job *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_lab_job, at_lab_job_clear)

/* `json` may be NULL. Downloads the libraries too. */
gboolean at_wire_read_job(json_t *json, at_blobs *blobs, const at_waiter *waiter, at_lab_job *job,
                          GError **error);

json_t *at_wire_write_results(const at_errand *errand);
gboolean at_wire_read_results(const json_t *json, at_errand *errand, GError **error);
