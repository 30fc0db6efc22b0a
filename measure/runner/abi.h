/* What the runner expects of the libraries that it loads. Generated code includes this file too. */
#ifndef AT_RUNNER_ABI_H
#define AT_RUNNER_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { AT_RUNNER_PROTOCOL = 4, AT_RUNNER_ARGUMENTS = 16, AT_RUNNER_RANK = 6 };

enum at_use { AT_USE_INPUT, AT_USE_IGNORED, AT_USE_WEIGHTS, AT_USE_OUTPUT, AT_USE_UPDATED };

struct at_harness_argument {
    const char *name;
    int element;                    /* an at_type */
    int use;                        /* an at_use, whose size differs between compilers for Arm */
    size_t extents[AT_RUNNER_RANK]; /* 0 ends a shorter list */
    double low, high;               /* of its random values */
    int is_given;                   /* or else its values are sent */
};

/* Code for a GPU comes as a bundle of programs. Each is a line "source|binary ID BYTES KERNEL...",
 * a line of compiler flags, and so many bytes. It runs by a plan: these numbers, with those of a
 * launch for each of its kernels. If there are weights, the first kernel packs them. */
enum {
    AT_PLAN_WORKSPACE, /* bytes; -1 if the kernels take none */
    AT_PLAN_PACKED,
    AT_PLAN_CONSTANTS, /* a bit for each argument that also fills a variable of its name */
    AT_PLAN_LAUNCHES
};
enum {
    AT_LAUNCH_GRID,
    AT_LAUNCH_BLOCK = 3,
    AT_LAUNCH_SHARED = 6,
    AT_LAUNCH_EARLY,
    AT_LAUNCH_SIZES
};
enum { AT_GPU_LAUNCHES = 8, AT_PLAN_VALUES = AT_PLAN_LAUNCHES + AT_GPU_LAUNCHES * AT_LAUNCH_SIZES };

/* A program whose results serve where there is no reference. */
struct at_stand_in {
    const char *id, *bundle;
    size_t size;
    int64_t plan[AT_PLAN_VALUES];
};

/* A workload, exported as `at_harness`. */
struct at_harness {
    int count;
    struct at_harness_argument arguments[AT_RUNNER_ARGUMENTS];
    double depth; /* multiply-adds in one call of `reference` */
    /* One of these: the first gives an element of the one output, and the others all results.
     * With none, results are not judged. */
    double (*reference)(const void *const *arguments, size_t index);
    void (*whole_reference)(void *const *arguments);
    const struct at_stand_in *stand_in;
};

/* A compiled configuration, or a family of them that differ in `runtime`. */
struct at_variant {
    ptrdiff_t *runtime;
    size_t runtime_count;
    size_t (*workspace_size)(void); /* NULL without a workspace */
    size_t (*packed_size)(void);    /* NULL without weights */
    void (*pack)(const void *weights, void *packed);
    void (*call)(void *const *arguments, void *workspace);
    double (*cost)(void);   /* of the last call, where less is better; NULL to time it */
    double (**clock)(void); /* if not NULL, the runner puts its own there, in units of cost */
};

#endif
