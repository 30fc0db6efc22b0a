#include "templates/limit.h"

#include "templates/error.h"
#include "templates/template.h"

#include <math.h>

static const struct {
    const char *option, *name, *function;
} buffers[AT_BUFFERS] = {{"--max-workspace", "WORKSPACE_BYTES", "workspace_size"},
                         {"--max-packed", "PACKED_BYTES", "packed_size"}};

gboolean at_limits_read(at_limits *limits, at_buffer buffer, const char *text, GError **error) {
    static const char prefixes[] = "kmg";
    if (!text)
        return TRUE;
    if (!g_regex_match_simple("^ *\\d{1,15}(\\.\\d+)? *([kmg]i?)?b? *$", text,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return at_refuse(error, "%s takes bytes, as in 4096, 64K or 2M, not '%.40s'",
                         buffers[buffer].option, text);
    char *unit = NULL;
    double number = g_ascii_strtod(text, &unit);
    char letter = g_ascii_tolower(unit[strspn(unit, " ")]);
    const char *prefix = letter ? strchr(prefixes, letter) : NULL;
    limits->is_set[buffer] = TRUE;
    limits->bytes[buffer] =
        (gint64)fmin(ldexp(number, prefix ? 10 * (int)(prefix - prefixes + 1) : 0), 0x1p62);
    return TRUE;
}

gboolean at_limits_constrain(const at_limits *limits, const at_signature *signature,
                             at_space *space, GError **error) {
    for (at_buffer b = 0; b < AT_BUFFERS; b++) {
        if (!limits->is_set[b] ||
            !g_strv_contains(at_signature_entry_points(signature), buffers[b].function))
            continue;
        if (at_scope_find(space->scope, buffers[b].name) < 0)
            return at_refuse(
                error,
                "%s needs %s to declare what %s returns; add '#pragma autotune let %s = ...'",
                buffers[b].option, space->template->main->path, buffers[b].function,
                buffers[b].name);
        g_autofree char *rule =
            g_strdup_printf("%s <= %" G_GINT64_FORMAT, buffers[b].name, limits->bytes[b]);
        if (!at_space_add_constraint(space, rule, error))
            return FALSE;
    }
    return TRUE;
}

void at_trial_check_sizes(at_trial *trial) {
    const gint64 taken[AT_BUFFERS] = {trial->workspace_bytes, trial->packed_bytes};
    at_frame frame;
    at_config_evaluate(trial->config, &frame);
    for (at_buffer b = 0; trial->status == AT_OK && b < AT_BUFFERS; b++) {
        int slot = at_scope_find(trial->config->space->scope, buffers[b].name);
        if (slot >= 0 && (double)taken[b] > at_value_number(frame.slots[slot]))
            at_trial_fail(trial, AT_WRONG_RESULT, "%s gives %" G_GINT64_FORMAT ", but %s is %.0f",
                          buffers[b].function, taken[b], buffers[b].name,
                          at_value_number(frame.slots[slot]));
    }
}
