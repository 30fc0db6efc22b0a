/* The types of tensors' elements. The runner uses this too, so it needs libc alone. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* With the letter by which NumPy knows its kind. */
#define AT_EACH_TYPE(X)                                                                            \
    X(AT_F32, float, 'f')                                                                          \
    X(AT_I8, int8_t, 'i')                                                                          \
    X(AT_F64, double, 'f')                                                                         \
    X(AT_I16, int16_t, 'i')                                                                        \
    X(AT_I32, int32_t, 'i')                                                                        \
    X(AT_I64, int64_t, 'i')                                                                        \
    X(AT_U8, uint8_t, 'u')                                                                         \
    X(AT_U16, uint16_t, 'u')                                                                       \
    X(AT_U32, uint32_t, 'u')                                                                       \
    X(AT_U64, uint64_t, 'u')

#define AT_TYPE_NAME(name, c_type, kind) name,
typedef enum { AT_EACH_TYPE(AT_TYPE_NAME) AT_TYPES } at_type;

#define AT_TYPE_FACTS(name, c_type, kind) {#c_type, sizeof(c_type), kind},
static const struct {
    const char *c_name;
    size_t bytes;
    char kind;
} at_types[AT_TYPES] = {AT_EACH_TYPE(AT_TYPE_FACTS)};

static inline int at_type_is_whole(at_type type) {
    return type != AT_F32 && type != AT_F64;
}

/* Whether at_element_set keeps `value`, but for a float's rounding. */
static inline int at_type_holds(at_type type, double value) {
    double half = (double)((uint64_t)1 << (8 * at_types[type].bytes - 1));
    if (!at_type_is_whole(type))
        return type == AT_F64 || !(value > 0x1.fffffep127 || value < -0x1.fffffep127);
    return at_types[type].kind == 'i'
               ? value >= -half && value < half && value == (double)(int64_t)value
               : value >= 0 && value < 2 * half && value == (double)(uint64_t)value;
}

#define AT_TYPE_GET(name, c_type, kind)                                                            \
    case name: return (double)((const c_type *)data)[index];

static inline double at_element_get(at_type type, const void *data, size_t index) {
    switch (type) {
        AT_EACH_TYPE(AT_TYPE_GET)
    default: return 0;
    }
}

#define AT_TYPE_SET(name, c_type, kind)                                                            \
    case name: ((c_type *)data)[index] = (c_type)value; break;

static inline void at_element_set(at_type type, void *data, size_t index, double value) {
    switch (type) {
        AT_EACH_TYPE(AT_TYPE_SET)
    default: break;
    }
}
