#include "templates/signature.h"

static const struct {
    const char *c_name;
    int bytes;
} types[] = {[AT_F32] = {"float", 4}, [AT_I8] = {"int8_t", 1}, [AT_I32] = {"int32_t", 4}};

const char *at_type_c_name(at_type type) {
    return types[type].c_name;
}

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

const char *const *at_signature_entry_points(const at_signature *signature) {
    static const char *const names[] = {"pack", "packed_size", "workspace_size", "kernel", NULL};
    return at_signature_find(signature, AT_WEIGHTS) ? names : names + 2;
}

static void write_tensor_note(const at_argument *argument, GString *out) {
    g_string_append_printf(out, " *   %-10s ", argument->name);
    for (int axis = 0; argument->role != AT_IGNORED && axis < AT_MAX_RANK; axis++)
        if (argument->extents[axis])
            g_string_append_printf(out, "[%" G_GINT64_FORMAT "]", argument->extents[axis]);
    g_string_append(out, argument->role == AT_IGNORED ? "ignored\n" : "\n");
}

void at_signature_write_prototypes(const at_signature *signature, const char *name, GString *out) {
    const at_argument *weights = at_signature_find(signature, AT_WEIGHTS);
    g_string_append(out,
                    "/* Sizes are in bytes. Align those buffers to 64; tensors need only their "
                    "type's alignment.\n");
    for (guint i = 0; i < signature->count; i++)
        write_tensor_note(&signature->arguments[i], out);
    g_string_append(out, " */\n");
    if (weights)
        g_string_append_printf(out,
                               "size_t %s_packed_size(void);\n"
                               "void %s_pack(const %s *%s, void *packed);\n",
                               name, name, at_type_c_name(weights->type), weights->name);
    g_string_append_printf(out, "size_t %s_workspace_size(void);\nvoid %s(", name, name);
    for (guint i = 0; i < signature->count; i++) {
        const at_argument *argument = &signature->arguments[i];
        if (argument == weights)
            g_string_append(out, "const void *packed, ");
        else
            g_string_append_printf(out, "%s%s *%s, ", argument->role == AT_OUTPUT ? "" : "const ",
                                   at_type_c_name(argument->type), argument->name);
    }
    g_string_append(out, "void *workspace);\n");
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
                 types[signature->arguments[i].type].bytes;
    return bytes;
}

double at_signature_flops(const at_signature *signature) {
    return 2 * signature->depth * at_argument_elements(at_signature_find(signature, AT_OUTPUT));
}
