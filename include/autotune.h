/* Look-up in autotune's log, for compilers that ask while they compile.
 *
 * Any function may be called from any thread, also on one handle or answer at once, until
 * that is closed or freed. None measures,
 * starts a compiler, prints or exits. Build with `pkg-config --cflags --libs autotune`. */
#ifndef AUTOTUNE_H
#define AUTOTUNE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    AUTOTUNE_FAILED = 1, /* the request was sound, but could not be carried out */
    AUTOTUNE_BAD_INPUT = 2
} autotune_error_code;

/* A function that fails returns NULL, and fills this in unless it was given NULL for it. */
typedef struct {
    autotune_error_code code;
    char message[512]; /* one line: the cause, and the fix where there is one */
} autotune_error;

/* Start from AUTOTUNE_OPTIONS_INIT. Each is the command's option of that name, and NULL or 0 takes
 * its default. */
typedef struct {
    int version;
    const char *db;
    const char *target, *device;
    int threads;
    const char *cc, *cflags, *cache;
    double tolerance;
    const char *const *templates; /* paths, ending with NULL */
    const char *max_workspace, *max_packed;
} autotune_options;

#define AUTOTUNE_OPTIONS_INIT {1, NULL, NULL, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL}

/* A log, and the place where kernels are to run. */
typedef struct autotune autotune;

/* `options` may be NULL, and is not needed after the call. The log is only read, and tuners may
 * write to it meanwhile. It is no error if the default place has none. */
autotune *autotune_open(const autotune_options *options, autotune_error *error);

/* Its answers stay valid. Takes NULL too. */
void autotune_close(autotune *handle);

typedef enum { AUTOTUNE_TUNED, AUTOTUNE_NEAREST, AUTOTUNE_DEFAULT } autotune_origin;

typedef struct {
    const char *name;
    const char *text; /* its value, of whatever kind */
    int is_integer;
    int64_t integer;
} autotune_knob;

/* It owns all that it points to. Later versions may add members at its end. */
typedef struct {
    autotune_origin origin;
    const char *differs; /* parts of the key in which the closest record differs: "threads,cpu" */
    double time_ms;      /* NAN unless tuned by its time */
    const char *template_name;
    const autotune_knob *knobs;
    size_t knob_count;
    const char *cflags; /* all that compiling and linking its source needs, quoted for a shell */
    double cost;        /* in its metric; NAN unless tuned */
    const char *metric; /* "time", or as in "min cycles" and "max GB/s" */
} autotune_answer;

/* `workload` is written as in a file of them: "conv2d h=56,w=56,ci=64,co=64,k=3 epilogue=relu".
 * A program is "program NAME".
 * Free the answer with autotune_answer_free, which takes NULL too. */
const autotune_answer *autotune_lookup(autotune *handle, const char *workload,
                                       autotune_error *error);
void autotune_answer_free(const autotune_answer *answer);

/* The knob with this name, or NULL. */
const autotune_knob *autotune_answer_knob(const autotune_answer *answer, const char *name);

/* The .c and the .h that `autotune emit --name NAME` would write. Free each with free(). */
char *autotune_answer_source(const autotune_answer *answer, const char *name,
                             autotune_error *error);
char *autotune_answer_header(const autotune_answer *answer, const char *name,
                             autotune_error *error);

#ifdef __cplusplus
}
#endif

#endif
