#include "templates/target.h"

#include "templates/cpu_names.h"
#include "templates/error.h"

typedef struct {
    const char *triple, *cpu, *attributes;
    gboolean is_plain_c;
} target_options;

static gboolean is_listed(const char *words, const char *word) {
    gsize length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return TRUE;
    return FALSE;
}

static at_feature_set feature_bit(const char *name) {
    for (int i = 0; name && at_features[i].name; i++)
        if (strcmp(at_features[i].name, name) == 0)
            return (at_feature_set)1 << i;
    return 0;
}

static gboolean has(const at_target *target, const char *name) {
    return (target->features & feature_bit(name)) != 0;
}

/* The named features, with those that they need. */
static at_feature_set features_named(const char *names) {
    at_feature_set set = 0;
    for (int i = 0; at_features[i].name; i++)
        if (is_listed(names, at_features[i].name))
            set |= (at_feature_set)1 << i |
                   (at_features[i].needs ? features_named(at_features[i].needs) : 0);
    return set;
}

static at_feature_set without(at_feature_set set, at_feature_set removed) {
    for (int i = 0; at_features[i].name; i++)
        if (feature_bit(at_features[i].needs) & removed)
            removed |= (at_feature_set)1 << i;
    return set & ~removed;
}

static char *feature_list(at_feature_set set, const char *prefix, const char *separator) {
    GString *list = g_string_new(NULL);
    for (int i = 0; at_features[i].name; i++)
        if (set >> i & 1)
            g_string_append_printf(list, "%s%s%s", list->len ? separator : "", prefix,
                                   at_features[i].name);
    return g_string_free(list, FALSE);
}

static gboolean apply_cpu(at_target *target, const char *name, GError **error) {
    for (const at_named_cpu *cpu = at_named_cpus; cpu->names; cpu++)
        if (is_listed(cpu->names, name)) {
            target->platform = cpu->platform;
            target->features |= features_named(cpu->features);
            return !cpu->like || apply_cpu(target, cpu->like, error);
        }
    return at_refuse(error,
                     "unknown CPU '%s'; name one that is like it (core-avx2, skylake-avx512, "
                     "znver4, cortex-a76, cortex-m4, ...) or list its features with -mattr. "
                     "--target c serves any CPU",
                     name);
}

static gboolean apply_triple(at_target *target, const char *triple, GError **error) {
    for (at_platform platform = 0; platform < AT_PLATFORMS; platform++)
        if (strcmp(triple, at_platforms[platform].triple) == 0) {
            target->platform = platform;
            return TRUE;
        }
    g_autoptr(GString) known = g_string_new(NULL);
    for (target->platform = 0; target->platform < AT_PLATFORMS; target->platform++) {
        if (g_regex_match_simple(at_platforms[target->platform].spellings, triple, G_REGEX_RAW, 0))
            return TRUE;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", at_target_triple(target));
    }
    return at_refuse(error, "unknown triple '%s'; there are: %s", triple, known->str);
}

static gboolean apply_attributes(at_target *target, const char *attributes, GError **error) {
    at_feature_set known = 0;
    for (int i = 0; at_features[i].name; i++)
        known |= (at_feature_set)(at_features[i].platform == at_instruction_set(target->platform))
                 << i;
    g_auto(GStrv) list = g_strsplit(attributes, ",", -1);
    for (char **attribute = list; *attribute; attribute++) {
        const char *name = *attribute + strspn(*attribute, "+-");
        if (target->platform == AT_LINUX_AARCH64 && g_str_has_prefix(name, "v8"))
            continue; /* a version such as v8.2a adds nothing that a kernel uses */
        if (!(feature_bit(name) & known)) {
            g_autofree char *names = feature_list(known, "", ", ");
            return at_refuse(error, "unknown feature '%s' for %s; there are: %s", name,
                             at_target_triple(target), *names ? names : "none");
        }
        target->features = **attribute == '-' ? without(target->features, feature_bit(name))
                                              : target->features | features_named(name);
    }
    return TRUE;
}

static gboolean read_options(char **words, target_options *options, GError **error) {
    for (char **word = words; *word; word++) {
        const char *option = *word + strspn(*word, "-"), *equals = strchr(option, '=');
        if (g_str_has_prefix(option, "mtriple="))
            options->triple = equals + 1;
        else if (g_str_has_prefix(option, "mcpu="))
            options->cpu = equals + 1;
        else if (g_str_has_prefix(option, "mattr="))
            options->attributes = equals + 1;
        else if (**word && !g_str_has_prefix(option, "keys=") &&
                 !g_str_has_prefix(option, "device=") && /* TVM's choice of schedules */
                 !g_str_has_prefix(option, "model=") && !g_str_has_prefix(option, "march=armv"))
            return at_refuse(error,
                             "unknown target option '%s'; there are -mcpu=, -mattr= and "
                             "-mtriple=",
                             *word);
    }
    return TRUE;
}

static gboolean apply_options(at_target *target, target_options options, const at_cpu *cpu,
                              GError **error) {
    *target = (at_target){cpu->platform, 0};
    if (options.triple && !apply_triple(target, options.triple, error))
        return FALSE;
    at_platform asked = target->platform;
    if (options.cpu ? strcmp(options.cpu, "native") == 0 : !options.triple && !options.is_plain_c)
        *target = (at_target){cpu->platform, cpu->features};
    else if (options.cpu && strcmp(options.cpu, "generic") != 0 &&
             !apply_cpu(target, options.cpu, error))
        return FALSE;
    if (at_instruction_set(target->platform) == at_instruction_set(asked))
        target->platform = asked;
    else if (options.triple)
        return at_refuse(error, "-mcpu=%s is no CPU for -mtriple=%s", options.cpu, options.triple);
    target->is_plain_c = options.is_plain_c || at_is_bare_metal(target->platform);
    if (options.attributes && !apply_attributes(target, options.attributes, error))
        return FALSE;
    target->features |= features_named(at_platforms[target->platform].baseline);
    return TRUE;
}

gboolean at_target_parse(const char *text, const at_cpu *cpu, at_target *target, GError **error) {
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    g_auto(GStrv) words = g_strsplit_set(lower, " \t\n", -1);
    at_gpu_api api = at_gpu_api_of(lower);
    if (api) {
        *target = (at_target){at_own_platform};
        return at_gpu_parse(api, words + 1, &cpu->gpu, &target->gpu, error);
    }
    target_options options = {.is_plain_c = g_strcmp0(words[0], "c") == 0};
    if (!options.is_plain_c && g_strcmp0(words[0], "llvm") != 0)
        return at_refuse(
            error, "unknown target '%s'; use llvm, c, cuda or opencl, as in 'llvm -mcpu=core-avx2'",
            words[0] ? words[0] : "");
    return read_options(words + 1, &options, error) && apply_options(target, options, cpu, error);
}

char *at_target_text(const at_target *target) {
    if (target->gpu.api)
        return at_gpu_text(&target->gpu);
    g_autofree char *features = feature_list(target->features, "+", ",");
    return g_strdup_printf("%s -mtriple=%s%s%s",
                           target->is_plain_c || at_is_bare_metal(target->platform) ? "c" : "llvm",
                           at_target_triple(target), *features ? " -mattr=" : "", features);
}

gboolean at_target_check_cpu(const at_target *target, const at_cpu *cpu, GError **error) {
    if (target->gpu.api || cpu->gpu.api)
        return at_gpu_check_device(&target->gpu, &cpu->gpu, error);
    if (target->platform != cpu->platform)
        return at_refuse(error,
                         "this CPU cannot run code for %s; reach one that can with %s or --lab",
                         at_target_triple(target),
                         at_is_bare_metal(target->platform) ? "--board" : "--launcher");
    g_autofree char *missing = feature_list(target->features & ~cpu->features, "", ", ");
    return !*missing ||
           at_refuse(
               error,
               "this CPU lacks %s; use --target llvm, or a CPU that has the target's features",
               missing);
}

const char *at_target_triple(const at_target *target) {
    return at_platforms[target->platform].triple;
}

char *at_target_attribute(const at_target *target, gboolean for_clang) {
    at_feature_set extensions = target->features & ~feature_bit("neon");
    if (target->platform != AT_LINUX_AARCH64 || for_clang || !extensions)
        return feature_list(extensions, "", ",");
    g_autofree char *list = feature_list(extensions, "+", "");
    GString *text = g_string_new("arch=armv8.2-a");
    g_string_replace(g_string_append(text, list), "fullfp16", "fp16", 1);
    return g_string_free(text, FALSE);
}

void at_target_add_flags(const at_target *target, GStrvBuilder *flags) {
    g_autofree char *attribute = at_target_attribute(target, FALSE);
    g_auto(GStrv) options = g_strsplit(attribute, ",", -1);
    g_auto(GStrv) always = g_strsplit(at_platforms[target->platform].flags, " ", -1);
    g_strv_builder_addv(flags, (const char **)always);
    for (char **option = options; *option; option++) {
        g_autofree char *flag = g_strconcat("-m", *option, NULL);
        g_strv_builder_add(flags, flag);
    }
    if (has(target, "avx512f"))
        g_strv_builder_add(flags, "-mprefer-vector-width=512");
}

at_target at_target_with_flags(const at_target *target, const at_cpu *cpu, const char *flags) {
    at_target result = *target, named;
    g_auto(GStrv) words = g_strsplit(flags ? flags : "", " ", -1);
    for (char **word = words; *word; word++) {
        gboolean names_cpu =
            g_str_has_prefix(*word, "-march=") || g_str_has_prefix(*word, "-mcpu=");
        target_options options = {at_target_triple(target),
                                  names_cpu ? strchr(*word, '=') + 1 : NULL,
                                  names_cpu ? NULL : *word + MIN(2, strlen(*word))};
        if (g_str_has_prefix(*word, "-m") && apply_options(&named, options, cpu, NULL))
            result.features |= named.features;
    }
    return result;
}

static char *in_capitals(const char *feature) {
    return g_strdelimit(g_ascii_strup(feature, -1), ".", '_');
}

char *at_feature_macro(const at_feature *feature) {
    static const char *const unlike[][2] = {{"neon", "__ARM_NEON"},
                                            {"fullfp16", "__ARM_FEATURE_FP16_VECTOR_ARITHMETIC"},
                                            {"i8mm", "__ARM_FEATURE_MATMUL_INT8"},
                                            {"bf16", "__ARM_FEATURE_BF16_VECTOR_ARITHMETIC"}};
    for (guint i = 0; i < G_N_ELEMENTS(unlike); i++)
        if (strcmp(feature->name, unlike[i][0]) == 0)
            return g_strdup(unlike[i][1]);
    g_autofree char *name = in_capitals(feature->name);
    return g_strdup_printf(feature->platform == AT_LINUX_X86_64 ? "__%s__" : "__ARM_FEATURE_%s",
                           name);
}

/* Without vector registers, the compiler's vectors take four of those for floats. */
void at_target_add_facts(const at_target *target, at_scope *facts) {
    at_gpu_add_facts(&target->gpu, facts);
    if (target->gpu.api)
        return;
    const at_platform_facts *platform = &at_platforms[target->platform];
    gboolean wide = has(target, "avx512f"),
             is_scalar = target->is_plain_c && !platform->has_vectors;
    at_scope_set_integer(facts, "VECTOR_LANES",
                         wide                 ? 16
                         : has(target, "avx") ? 8
                         : is_scalar          ? 1
                                              : 4);
    at_scope_set_integer(facts, "VECTOR_REGISTERS",
                         wide ? 32
                              : platform->registers / (platform->has_vectors || is_scalar ? 1 : 4));
    at_scope_set_integer(facts, "HAS_VECTOR_TYPES", !target->is_plain_c);
    for (int i = 0; at_features[i].name; i++) {
        g_autofree char *upper = in_capitals(at_features[i].name);
        g_autofree char *name = g_strconcat("HAS_", upper, NULL);
        at_scope_set_integer(facts, name, (gint64)(target->features >> i & 1));
    }
}
