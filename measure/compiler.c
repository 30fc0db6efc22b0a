#include "measure/compiler.h"

#include "host/files.h"
#include "measure/diagnosis.h"
#include "measure/gpu_program.h"
#include "templates/error.h"

#include <stdlib.h>

enum { IDENTIFY_SECONDS = 30 };

char **at_words_split(const char *text) {
    char **words = NULL;
    return g_shell_parse_argv(text, NULL, &words, NULL) ? words : g_new0(char *, 1);
}

char *at_shell_word(const char *word) {
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-_=/.,:@%";
    return *word && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

static char *join_words(char **words) {
    GString *text = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *word = at_shell_word(*words);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", word);
    }
    return g_string_free(text, FALSE);
}

char *at_words_normalize(const char *what, const char *text, GError **error) {
    g_auto(GStrv) words = at_words_split(text);
    if (!g_utf8_validate(text, -1, NULL) || (!words[0] && text[strspn(text, " \t")])) {
        at_refuse(error, "%s cannot be split into words; check its quotes", what);
        return NULL;
    }
    return join_words(words);
}

/* GCC's macros are looked for last, since other compilers define them too. */
static char *identity_from_macros(const char *macros) {
    static const char *const families[][2] = {{"clang", "#define __clang_major__ "},
                                              {"tcc", "#define __TINYC__ "},
                                              {"gcc", "#define __GNUC__ "}};
    for (guint i = 0; i < G_N_ELEMENTS(families); i++) {
        const char *line = strstr(macros, families[i][1]);
        if (line)
            return g_strdup_printf("%s %ld", families[i][0],
                                   strtol(line + strlen(families[i][1]), NULL, 10));
    }
    return NULL;
}

gboolean at_compiler_identify(const char *cc, at_scratch *scratch, const at_waiter *waiter,
                              char **identity, char **fingerprint, GError **error) {
    g_autofree char *command = g_strconcat(cc, " -dM -E -x c /dev/null", NULL);
    g_auto(GStrv) argv = at_words_split(command);
    if (!at_require_program(argv[0], error))
        return FALSE;
    g_autoptr(at_process) process = at_process_run(
        scratch, &(at_process_options){(const char *const *)argv}, IDENTIFY_SECONDS, waiter, error);
    if (!process)
        return FALSE;
    *identity = identity_from_macros(process->said->str);
    if (!*identity) {
        g_autofree char *complaint = at_compiler_complaint(process);
        return at_refuse(error, "'%s' does not act like a C compiler (%s); name one with --cc", cc,
                         complaint);
    }
    *fingerprint = g_compute_checksum_for_string(G_CHECKSUM_SHA256, process->said->str, -1);
    return TRUE;
}

char *at_compiler_guess(const char *cc) {
    g_auto(GStrv) words = at_words_split(cc);
    for (char **word = words; *word; word++) {
        g_autofree char *program = g_find_program_in_path(*word);
        g_autofree char *path = program ? at_host_real_path(program) : NULL;
        g_autofree char *names = g_strconcat(path ? path : "", "\n", *word, NULL);
        g_autoptr(GRegex) pattern = g_regex_new("(?:llvm-(\\d+)/bin/)?\\b(clang|gcc)(?:-(\\d+))?$",
                                                G_REGEX_MULTILINE, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(pattern, names, 0, &match))
            return g_strstrip(g_match_info_expand_references(
                match, g_match_info_get_match_count(match) > 3 ? "\\2 \\3" : "\\2 \\1", NULL));
    }
    return g_strdup("");
}

static gboolean is_clang_crossing(const at_setting *setting) {
    return setting->target.platform != at_own_platform &&
           setting->target.platform != AT_OTHER_BOARD &&
           g_str_has_prefix(setting->compiler, "clang");
}

/* GNU's comes first, since lld before 15 cannot link the C library of RISC-V. */
const char *at_cross_linker_flag(at_platform platform) {
    g_autofree char *name = g_strconcat(at_platforms[platform].triple, "-ld", NULL);
    g_autofree char *path = g_find_program_in_path(name);
    return path || platform == AT_LINUX_RISCV64 ? "" : "-fuse-ld=lld";
}

static void add_from_templates(const at_setting *setting, gboolean companions,
                               GStrvBuilder *words) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint t = 0; setting->templates && t < setting->templates->len; t++) {
        const at_template *template = g_ptr_array_index(setting->templates, t);
        const GPtrArray *list = companions ? template->companions : template->flags;
        for (guint i = 0; i < list->len; i++)
            if (g_hash_table_add(seen, g_ptr_array_index(list, i)))
                g_strv_builder_add(words, g_ptr_array_index(list, i));
    }
}

char *at_compiler_companions(const at_setting *setting) {
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    add_from_templates(setting, TRUE, files);
    g_auto(GStrv) words = g_strv_builder_end(files);
    return join_words(words);
}

char *at_compiler_flags(const at_setting *setting) {
    if (setting->target.gpu.api) {
        g_auto(GStrv) for_nvcc = at_gpu_flags(setting);
        return setting->target.gpu.api == AT_CUDA ? join_words(for_nvcc) : g_strdup("-O2 -lOpenCL");
    }
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
    g_autofree char *target = g_strconcat("--target=", at_target_triple(&setting->target), NULL);
    if (is_clang_crossing(setting))
        g_strv_builder_add(flags, target);
    g_strv_builder_add_many(flags, "-O2", "-ffp-contract=fast", NULL);
    at_target_add_flags(&setting->target, flags);
    /* gcc spills wide vectors to a stack that Windows aligns to 16 bytes only. */
    if (at_platforms[setting->target.platform].system == AT_WINDOWS &&
        !g_str_has_prefix(setting->compiler, "clang"))
        g_strv_builder_add(flags, "-Wa,-muse-unaligned-vector-move");
    if (setting->threads > 1)
        g_strv_builder_add(flags, "-fopenmp");
    g_auto(GStrv) own = at_words_split(setting->cflags);
    g_strv_builder_addv(flags, (const char **)own);
    add_from_templates(setting, FALSE, flags);
    if (setting->templates && setting->templates->len)
        g_strv_builder_add(flags, "-lm");
    g_auto(GStrv) words = g_strv_builder_end(flags);
    return join_words(words);
}

/* A library is then found at run time where it was at link time. */
static void add_search_paths(const char *flags, GString *command) {
    g_auto(GStrv) words = at_words_split(flags);
    for (char **word = words; *word; word++) {
        const char *folder = !g_str_has_prefix(*word, "-L") ? NULL
                             : (*word)[2]                   ? *word + 2
                                                            : word[1];
        g_autofree char *whole = folder ? g_canonicalize_filename(folder, NULL) : NULL;
        g_autofree char *quoted = whole ? g_shell_quote(whole) : NULL;
        if (quoted)
            g_string_append_printf(command, " -Xlinker -rpath -Xlinker %s", quoted);
    }
}

/* A missing symbol must fail the link, where the search for the culprit in a batch sees it. */
static const char *linking_flags(const at_setting *setting) {
    switch (at_platforms[setting->target.platform].system) {
    case AT_WINDOWS: return "-shared -static-libgcc";
    case AT_BARE_METAL:
        return setting->templates && setting->templates->len ? "-r -nostdlib" : "-c";
    default:
        return g_str_has_prefix(setting->compiler, "tcc")
                   ? "-shared -lm"
                   : "-shared -Wl,-z,defs -Wl,--as-needed -lm";
    }
}

char **at_compiler_command(const at_setting *setting, const char *source, const char *output,
                           gboolean shared) {
    static const char *const code_flags[] = {[AT_LINUX] = "-fPIC",
                                             [AT_WINDOWS] = "",
                                             [AT_BARE_METAL] =
                                                 "-ffunction-sections -fdata-sections"};
    at_system system = at_platforms[setting->target.platform].system;
    g_autofree char *flags = at_compiler_flags(setting),
                    *companions = at_compiler_companions(setting);
    g_autofree char *quoted_source = g_shell_quote(source), *quoted_output = g_shell_quote(output);
    g_autoptr(GString) command = g_string_new(NULL);
    if (setting->target.gpu.api) {
        g_string_printf(command, "%s %s -o %s %s -fPIC %s %s", at_compiler_for(setting),
                        quoted_source, quoted_output,
                        setting->target.gpu.api == AT_CUDA ? "-Xcompiler" : "", flags,
                        shared ? "-shared" : "-c");
        return at_words_split(command->str);
    }
    g_string_printf(command,
                    "%s %s %s %s -o %s %s -Werror=vla -Werror=implicit-function-declaration %s %s",
                    setting->cc,
                    shared && system != AT_BARE_METAL && is_clang_crossing(setting)
                        ? at_cross_linker_flag(setting->target.platform)
                        : "",
                    quoted_source, shared ? companions : "", quoted_output, code_flags[system],
                    flags, shared ? linking_flags(setting) : "-c");
    if (shared && system == AT_LINUX)
        add_search_paths(flags, command);
    return at_words_split(command->str);
}

char *at_compiler_complaint(const at_process *process) {
    static const char *const marks[] = {"undefined reference",    "cannot find", "overflowed by",
                                        "unrecognised emulation", "cannot open", "error"};
    const char *said = process->said->str;
    for (guint i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *line = strstr(said, marks[i]);
        while (line && line > said && line[-1] != '\n')
            line--;
        if (line)
            return g_strndup(line, strcspn(line, "\n"));
    }
    g_autofree char *end = at_process_describe_end(process);
    return g_strdup_printf("%s%s%.*s", end, *said ? ": " : "", (int)strcspn(said, "\n"), said);
}
