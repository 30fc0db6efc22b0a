/* Measures a program's configurations by building and running them. */
#pragma once

#include "measure/evaluator.h"
#include "measure/process.h"
#include "measure/site.h"
#include "templates/program.h"

typedef struct {
    const at_program *program;
    at_site *site;
    guint parallel;       /* builds at once */
    double timeout;       /* seconds for one run; 0 goes by the runs so far */
    double build_timeout; /* 0 goes by that */
    at_waiter waiter;
} at_program_options;

/* What the options point to must outlive the evaluator. */
at_evaluator *at_program_evaluator_new(const at_program_options *options, GError **error);
