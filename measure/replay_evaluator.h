/* The evaluator for a recording: it looks up the rows that it is asked for. */
#pragma once

#include "measure/evaluator.h"
#include "templates/recording.h"

/* `width` is how many workers to stand in for. The recording must outlive it. */
at_evaluator *at_replay_evaluator_new(const at_recording *recording, guint width);
