#include "templates/error.h"

GQuark at_error_quark(void) {
    return g_quark_from_static_string("autotune-error");
}
