/* Lists of values as Python writes them: brackets, comprehensions, range, list and +. */
#pragma once

#include "templates/expr.h"

/* An array of at_value. Its expressions know no names but their loops' variables. */
GArray *at_list_parse(const char *text, GError **error);
