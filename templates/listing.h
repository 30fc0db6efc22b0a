/* The valid configurations of a space that is given as a list, not by rules. */
#pragma once

#include <glib.h>

/* Rows of `width` choices, in grid order and distinct. */
typedef struct {
    guint width, count;
    guint32 *choices;
} at_listing;

typedef struct {
    guint first, end;
} at_rows;

static inline const guint32 *at_listing_row(const at_listing *listing, guint row) {
    return listing->choices + (gsize)row * listing->width;
}

/* Those of `rows`, which agree on all earlier knobs, that have `choice` for knob `index`. */
at_rows at_listing_narrow(const at_listing *listing, at_rows rows, guint index, guint choice);
