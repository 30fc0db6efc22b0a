#include "templates/signature.h"

void at_signature_add(at_signature *signature, at_argument argument) {
    g_return_if_fail(signature->count < AT_MAX_ARGUMENTS);
    signature->arguments[signature->count++] = argument;
}

const at_argument *at_signature_find(const at_signature *signature, at_role role) {
    for (guint i = 0; i < signature->count; i++)
        if (signature->arguments[i].role == role)
            return &signature->arguments[i];
    return NULL;
}

const at_argument *at_signature_named(const at_signature *signature, const char *name) {
    for (guint i = 0; i < signature->count; i++)
        if (strcmp(signature->arguments[i].name, name) == 0)
            return &signature->arguments[i];
    return NULL;
}

const char *const *at_signature_entry_points(const at_signature *signature) {
    static const char *const names[][5] = {{"packed_size", "pack", "workspace_size", "kernel"},
                                           {"packed_size", "pack", "kernel"}};
    return names[signature->lacks_workspace] + (at_signature_find(signature, AT_WEIGHTS) ? 0 : 2);
}

static void write_tensor_note(const at_argument *argument, GString *out) {
    g_string_append_printf(out, " *   %-11s ", argument->name);
    for (int axis = 0; argument->role != AT_IGNORED && axis < AT_MAX_RANK; axis++)
        if (argument->extents[axis])
            g_string_append_printf(out, "[%" G_GINT64_FORMAT "]", argument->extents[axis]);
    g_string_append(out, argument->role == AT_IGNORED ? "ignored\n" : "\n");
}

void at_signature_write_notes(const at_signature *signature, GString *out) {
    for (guint i = 0; i < signature->count; i++)
        write_tensor_note(&signature->arguments[i], out);
    g_string_append(out, " */\n");
}

void at_signature_write_name(const char *name, const char *entry_point, GString *out) {
    g_string_append(out, name);
    if (strcmp(entry_point, "kernel") != 0)
        g_string_append_printf(out, "_%s", entry_point);
}

guint at_signature_parameters(const at_signature *signature, const char *entry_point,
                              at_argument *parameters) {
    gboolean packs = strcmp(entry_point, "pack") == 0,
             is_kernel = strcmp(entry_point, "kernel") == 0;
    guint count = 0;
    if (g_str_has_suffix(entry_point, "_size"))
        return 0;
    for (const at_argument *a = signature->arguments; a < signature->arguments + signature->count;
         a++)
        if (a->role == AT_WEIGHTS && is_kernel)
            parameters[count++] = (at_argument){"packed", AT_TYPES, AT_INPUT, {1}};
        else if (!packs || a->role == AT_WEIGHTS)
            parameters[count++] = *a;
    if (packs || (is_kernel && !signature->lacks_workspace))
        parameters[count++] =
            (at_argument){packs ? "packed" : "workspace", AT_TYPES, AT_OUTPUT, {1}};
    return count;
}

void at_argument_write_type(const at_argument *a, GString *out) {
    gboolean is_read = a->role != AT_OUTPUT && a->role != AT_UPDATED;
    g_string_append_printf(out, "%s%s %s", a->extents[0] && is_read ? "const " : "",
                           a->type == AT_TYPES ? "void" : at_types[a->type].c_name,
                           a->extents[0] ? "*" : "");
}

void at_signature_write_parameters(const at_signature *signature, const char *entry_point,
                                   gboolean with_types, GString *out) {
    at_argument parameters[AT_MAX_ARGUMENTS + 1];
    guint count = at_signature_parameters(signature, entry_point, parameters);
    g_string_append(out, count || !with_types ? "(" : "(void");
    for (guint i = 0; i < count; i++) {
        g_string_append(out, i ? ", " : "");
        if (with_types)
            at_argument_write_type(&parameters[i], out);
        g_string_append(out, parameters[i].name);
    }
    g_string_append_c(out, ')');
}

void at_signature_write_head(const at_signature *signature, const char *name,
                             const char *entry_point, GString *out) {
    at_signature_write_name(
        name, entry_point,
        g_string_append(out, g_str_has_suffix(entry_point, "_size") ? "size_t " : "void "));
    at_signature_write_parameters(signature, entry_point, TRUE, out);
}

void at_signature_write_prototypes(const at_signature *signature, const char *name, GString *out) {
    g_string_append(out,
                    at_signature_entry_points(signature)[1]
                        ? "/* Sizes are in bytes. Align those buffers to 64; tensors need only "
                          "their type's alignment.\n"
                        : "/* Tensors need only their type's alignment.\n");
    at_signature_write_notes(signature, out);
    for (const char *const *entry = at_signature_entry_points(signature); *entry; entry++) {
        at_signature_write_head(signature, name, *entry, out);
        g_string_append(out, ";\n");
    }
}

double at_argument_elements(const at_argument *argument) {
    double elements = 1;
    for (int axis = 0; axis < AT_MAX_RANK && argument->extents[axis]; axis++)
        elements *= (double)argument->extents[axis];
    return elements;
}

double at_signature_bytes(const at_signature *signature) {
    double bytes = 0;
    for (guint i = 0; i < signature->count; i++)
        bytes += at_argument_elements(&signature->arguments[i]) *
                 (double)at_types[signature->arguments[i].type].bytes;
    return bytes;
}

double at_signature_flops(const at_signature *signature) {
    const at_argument *output = at_signature_find(signature, AT_OUTPUT);
    return output ? 2 * signature->depth * at_argument_elements(output) : 0;
}
