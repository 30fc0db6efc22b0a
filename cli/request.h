/* The options that commands share: which workloads, for what, and with which log. */
#pragma once

#include "db/exchange/intake.h"
#include "emit/destination.h"

/* Sets of options. Every command has --db and --json. */
typedef enum {
    AT_TAKES_WORKLOAD = 1,
    AT_TAKES_FILTER = 4,
    AT_TAKES_LAB = 8,
    AT_TAKES_DEVICE = 16,
    AT_TAKES_BUILD = 32, /* the part of a setting that only kernels have */
    AT_TAKES_PLACE = 64, /* and the rest */
    AT_TAKES_SETTING = AT_TAKES_BUILD | AT_TAKES_PLACE,
    AT_TAKES_KNOBS = 2,
    AT_TAKES_PROGRAM = 128,
    AT_TAKES_NAME = 256,
    AT_TAKES_T1_KERNEL = 1024,
    AT_TAKES_ANYTHING = 512, /* and ignores it */
} at_option_set;

typedef struct {
    /* As given; NULL where not. */
    char *task, *shape, *layout, *dtype, *epilogue, *workloads_file, *model, *input_shapes;
    char *threads, *cpus, *cc, *cflags, *cache, *tolerance, *db, *filter, *where;
    char *max_workspace, *max_packed;
    char *lab, *tracker, *rpc_key, *launcher, *runner, *board, *gpu;
    char *name, *t1, *build, *build_timeout, *run, *check, *metric, *unit;
    char **targets, **devices, **templates, **inputs, **knobs, **constraints;
    char *const *operands; /* ends with NULL */
    gboolean json, maximize;

    GPtrArray *workloads;       /* from at_request_read_workloads */
    struct at_network *network; /* from that too, or from at_request_read_options */
    GPtrArray *own;             /* the templates, from that or at_request_read_options */
    guint gpu_apis;             /* a bit for each that the targets need, from the latter */
} at_request;

void at_request_add_options(at_request *request, at_option_set sets, GOptionContext *context);
void at_request_clear(at_request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_request, at_request_clear)

/* With no program to run, --t1 names a template. */
void at_request_adopt_t1(at_request *request);

gboolean at_request_read_workloads(at_request *request, GError **error);

static inline gboolean at_request_names_list(const at_request *request) {
    return request->workloads_file || request->model;
}

/* With the first target and device. Unless `may_be_many`, a second is refused. */
gboolean at_request_read_options(at_request *request, gboolean may_be_many,
                                 at_destination_options *options, GError **error);

typedef enum { AT_SELECT_ALL, AT_SELECT_BEST, AT_SELECT_TO_CHANGE } at_select_mode;

/* Opens the log, with the trials chosen that the options name. */
at_log *at_request_select(at_request *request, at_select_mode mode, GError **error);

/* Refuses to have an output written over a log. */
gboolean at_check_not_a_log(const char *path, GError **error);

/* Counts records, and reports those that are skipped. */
at_tally at_tally_for_terminal(void);

/* The options that were given, quoted for a shell, each after a space. */
char *at_request_spelling(const at_request *request);

/* The name of an option of these sets that was given, or NULL. */
const char *at_request_first_option(const at_request *request, at_option_set sets);

/* Each leaves `*value` alone if `text` is NULL. */
gboolean at_read_count(const char *option, const char *text, gint64 least, gint64 most,
                       gint64 *value, GError **error);
gboolean at_read_amount(const char *option, const char *text, gboolean may_be_zero, double *value,
                        GError **error);
