/* What the runner expects of the libraries that it loads. Generated code includes this file too. */
#ifndef AT_RUNNER_ABI_H
#define AT_RUNNER_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { AT_RUNNER_PROTOCOL = 1, AT_RUNNER_ARGUMENTS = 8, AT_RUNNER_RANK = 4 };

enum at_element { AT_ELEMENT_F32, AT_ELEMENT_I8, AT_ELEMENT_I32 };
enum at_use { AT_USE_INPUT, AT_USE_IGNORED, AT_USE_WEIGHTS, AT_USE_OUTPUT };

struct at_harness_argument {
    const char *name;
    enum at_element element;
    enum at_use use;
    size_t extents[AT_RUNNER_RANK]; /* 0 ends a shorter list */
    double low, high;               /* of its random values */
};

/* A workload, exported as `at_harness`. */
struct at_harness {
    int count;
    struct at_harness_argument arguments[AT_RUNNER_ARGUMENTS];
    double depth; /* multiply-adds in one call of `reference` */
    double (*reference)(const void *const *arguments, size_t index);
};

/* A compiled configuration, or a family of them that differ in `runtime`. */
struct at_variant {
    ptrdiff_t *runtime;
    size_t runtime_count;
    size_t (*workspace_size)(void);
    size_t (*packed_size)(void); /* NULL without weights */
    void (*pack)(const void *weights, void *packed);
    void (*call)(void *const *arguments, void *workspace);
};

#endif
