#include "measure/probe.h"

#include "measure/diagnosis.h"

/* Starts the probe's own errors. */
#define MARK "the compiler "

static void check_platform(at_platform wanted, GString *out) {
    const char *triple = at_platforms[wanted].triple;
    g_string_append_printf(out, "#if %s\n", at_platforms[wanted].condition);
    for (at_platform other = AT_UNLISTED + 1; other < AT_OTHER_BOARD; other++)
        g_string_append_printf(out,
                               "#elif %s\n#error " MARK
                               "builds for %s, and the device is %s; change --cc or --cflags\n",
                               at_platforms[other].condition, at_platforms[other].triple, triple);
    g_string_append_printf(
        out,
        "#elif __SIZEOF_POINTER__ == 4\n#error " MARK
        "builds 32-bit code that is not for %s; change --cc or --cflags\n"
        "#else\n#error " MARK
        "builds for another architecture than %s; change --cc or --cflags\n#endif\n",
        triple, triple);
}

static void check_features(const at_cpu *cpu, GString *out) {
    for (const at_feature *f = at_features; f->name; f++) {
        g_autofree char *macro = at_feature_macro(f);
        if (f->platform == at_instruction_set(cpu->platform) &&
            !(cpu->features >> (f - at_features) & 1))
            g_string_append_printf(out,
                                   "#ifdef %s\n#error " MARK
                                   "uses %s, which the device lacks; take the option that turns it "
                                   "on out of --cflags\n#endif\n",
                                   macro, f->name);
    }
}

char *at_probe_source(const at_setting *setting) {
    GString *source = g_string_new(NULL);
    check_platform(setting->target.platform, source);
    check_features(&setting->cpu, source);
    if (!setting->target.is_plain_c)
        g_string_append(source, "#ifndef __GNUC__\n#error " MARK
                                "has no vector types; use --target c\n#endif\n");
    g_string_append(source, "void probe(float *x);\nvoid probe(float *x) {\n");
    if (setting->threads > 1)
        g_string_append(
            source,
            "#ifndef _OPENMP\n#error " MARK
            "has no OpenMP; name one that has with --cc\n#endif\n#pragma omp parallel for\n");
    return g_string_free(
        g_string_append(source, "for (int i = 0; i < 64; i++)\n    x[i] += 1;\n}\n"), FALSE);
}

char *at_probe_explain(const char *complaint, const at_setting *setting) {
    char *text = strstr(complaint, MARK) ? g_strdup(strstr(complaint, MARK))
                                         : at_diagnose(complaint, setting->target.platform);
    return text ? text
                : g_strconcat(complaint, "; check --cc, --cflags and what templates link", NULL);
}
