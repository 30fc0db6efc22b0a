#include "emit/bundle.h"

#include "templates/embedded.h"

void at_bundle_write_probe(GString *out) {
    g_string_append(g_string_append_c(out, '\n'), at_embedded_text("cpu_probe.h"));
}

/* gcc's pragma defines the macros of x86's features, and clang's does not. */
static void write_feature_macros(const at_target *target, gboolean enters, GString *out) {
    for (int i = 0; at_instruction_set(target->platform) == AT_LINUX_X86_64 && at_features[i].name;
         i++) {
        g_autofree char *name = at_feature_macro(&at_features[i]);
        if (target->features >> i & 1 && enters)
            g_string_append_printf(out, "#pragma push_macro(\"%s\")\n#define %s 1\n", name, name);
        else if (target->features >> i & 1)
            g_string_append_printf(out, "#pragma pop_macro(\"%s\")\n", name);
    }
}

void at_bundle_enter_target(const at_target *target, GString *out) {
    g_autofree char *clang = at_target_attribute(target, TRUE),
                    *gcc = at_target_attribute(target, FALSE);
    if (!*gcc)
        return;
    g_string_append_printf(out,
                           "#if defined(__clang__)\n#pragma clang attribute "
                           "push(__attribute__((target(\"%s\"))), apply_to = function)\n",
                           clang);
    write_feature_macros(target, TRUE, out);
    g_string_append_printf(
        out, "#else\n#pragma GCC push_options\n#pragma GCC target(\"%s\")\n#endif\n", gcc);
}

void at_bundle_leave_target(const at_target *target, GString *out) {
    g_autofree char *gcc = at_target_attribute(target, FALSE);
    if (!*gcc)
        return;
    g_string_append(out, "\n#if defined(__clang__)\n#pragma clang attribute pop\n");
    write_feature_macros(target, FALSE, out);
    g_string_append(out, "#else\n#pragma GCC pop_options\n#endif\n");
}

char *at_bundle_variant_name(const char *name, guint index) {
    return g_strdup_printf("%s_variant%u", name, index + 1);
}

static void write_choice(const char *name, const at_target *targets, guint count, GString *out) {
    g_string_append_printf(out, "\nstatic int %s_find_variant(void) {\n", name);
    for (guint t = 0; t + 1 < count; t++) {
        g_string_append(out, "    if (1");
        for (const at_feature *f = at_features; f->name; f++)
            if (targets[t].features >> (f - at_features) & 1)
                g_string_append_printf(
                    out, "\n        && autotune_cpu_has(%u, %u, %u, %u, %#x) /* %s */", f->leaf,
                    f->subleaf, f->word, f->bit, f->state, f->name);
        g_string_append_printf(out, ")\n        return %u;\n", t + 1);
    }
    g_string_append_printf(
        out,
        "    return %u;\n}\n\n/* Asking the CPU is slow, so it is done once. */\n"
        "int %s_variant(void) {\n    static int known;\n    if (!__atomic_load_n(&known, "
        "__ATOMIC_RELAXED))\n"
        "        __atomic_store_n(&known, %s_find_variant(), __ATOMIC_RELAXED);\n"
        "    return __atomic_load_n(&known, __ATOMIC_RELAXED);\n}\n",
        count, name, name);
}

void at_bundle_write_dispatch(const char *name, const at_signature *signature,
                              const at_target *targets, guint count, GString *out) {
    write_choice(name, targets, count, out);
    for (const char *const *entry = at_signature_entry_points(signature); *entry; entry++) {
        at_signature_write_head(signature, name, *entry, g_string_append_c(out, '\n'));
        g_string_append_printf(out, " {\n    int variant = %s_variant();\n    %s(", name,
                               g_str_has_suffix(*entry, "_size") ? "return " : "");
        for (guint t = 0; t < count; t++) {
            g_autofree char *variant = at_bundle_variant_name(name, t);
            if (t + 1 < count)
                g_string_append_printf(out, "variant == %u ? ", t + 1);
            at_signature_write_name(variant, *entry, out);
            g_string_append(out, t + 1 < count ? " : " : ")");
        }
        at_signature_write_parameters(signature, *entry, FALSE, out);
        g_string_append(out, ";\n}\n");
    }
}
