/* Steps from valid configurations to others. Each result is new and valid, or NULL. */
#pragma once

#include "templates/config.h"

/* Changes one or more of the knobs in `free`. Others give way where a constraint makes them. */
at_config *at_mutate(const at_config *parent, at_knob_set free, GRand *rand);

/* Takes each knob from one of two configurations of the same space. */
at_config *at_cross(const at_config *mother, const at_config *father, GRand *rand);
