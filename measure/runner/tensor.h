/* The elements of a harness's arguments. */
#pragma once

#include "measure/runner/abi.h"
#include "templates/element.h"

#include <stdint.h>

typedef struct at_harness_argument tensor;

size_t tensor_count(const tensor *t);
size_t tensor_element_size(const tensor *t);
double tensor_get(const tensor *t, const void *data, size_t index);
void tensor_set(const tensor *t, void *data, size_t index, double value);

/* The same seed gives the same values on every machine. */
void tensor_fill(const tensor *t, void *data, uint64_t seed);

/* Writes "[1][20][3]". */
void tensor_name_element(const tensor *t, size_t index, char *text, size_t size);

/* Steps a generator, whose state may start anywhere, and returns 64 random bits. */
uint64_t next_random(uint64_t *state);
