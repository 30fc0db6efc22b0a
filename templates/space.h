/* A knob space: knobs, quantities derived from them, and constraints. Nothing lists it. Every
 * rule runs as soon as the last knob that it needs has a value, so a walk through the knobs in
 * their declared order leaves a dead end at once. */
#pragma once

#include "templates/knob.h"
#include "templates/listing.h"

typedef struct at_template at_template;

typedef struct {
    at_expr *expr;
    int slot;   /* where a derived quantity goes; -1 for a constraint */
    char *text; /* as declared */
    at_knob_set knobs;
} at_rule;

typedef struct {
    char *name;
    const at_template *template; /* NULL where there is nothing to render */
    const char *digest;          /* of what its trials' results depend on */
    at_scope *scope;
    GPtrArray *knobs;
    GPtrArray *rules;             /* all, as declared */
    GPtrArray *due[AT_MAX_KNOBS]; /* the rules whose last knob is knob i */
    const at_rule *ruled_out_by;  /* a constraint that fails whatever the knobs are */
    at_knob_set runtime_knobs;
    GArray *features;    /* the slots of the derived quantities meant for the cost model */
    at_expr *estimate;   /* a rough cost, comparable between a task's templates; or NULL */
    GPtrArray *launches; /* see launch.h; NULL if it has none */
    at_listing listing;  /* if it has rows, no other configuration is valid */
} at_space;

/* `facts` is copied, and may be NULL. */
at_space *at_space_new(const char *name, const at_scope *facts);
void at_space_free(at_space *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_space, at_space_free)

/* Takes over `knob`, even if it fails. */
gboolean at_space_take_knob(at_space *space, at_knob *knob, GError **error);

/* Each takes the text that follows its keyword in a template. */
gboolean at_space_add_knob(at_space *space, const char *text, GError **error);
gboolean at_space_add_constraint(at_space *space, const char *text, GError **error);
gboolean at_space_add_derived(at_space *space, const char *text, GError **error);
gboolean at_space_add_feature(at_space *space, const char *text, GError **error);
gboolean at_space_set_estimate(at_space *space, const char *text, GError **error);

static inline const at_knob *at_space_knob(const at_space *space, guint index) {
    return g_ptr_array_index(space->knobs, index);
}

/* The value of every name, for one configuration or the first knobs of one. It may go on to other
 * configurations of its space, and then runs only the rules whose knobs have changed. */
typedef struct {
    at_value slots[AT_MAX_NAMES];
    at_rows rows[AT_MAX_KNOBS + 1]; /* of a listing: those that agree with the first i knobs */
    guint choices[AT_MAX_KNOBS];
    at_knob_set changed[AT_MAX_KNOBS]; /* since the rules due at knob i last held */
} at_frame;

void at_frame_start(at_frame *frame, const at_space *space);

/* Gives knob `index` its value, after all earlier knobs have theirs. Returns the rule that this
 * breaks, or NULL. */
const at_rule *at_frame_assign(at_frame *frame, const at_space *space, guint index, guint choice);
