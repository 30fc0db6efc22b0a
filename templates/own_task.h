/* A task that a user's template declares for itself: its shape, its arguments and its metric. */
#pragma once

#include "templates/task.h"
#include "templates/template.h"

/* Whether a pragma with this keyword is a part of such a declaration. */
gboolean at_own_task_has_keyword(at_token keyword);

/* Sets the template's `own_task`, if it declares one. */
gboolean at_own_task_read(at_template *template, GError **error);
void at_own_task_free(at_task *task);
