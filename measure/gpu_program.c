#include "measure/gpu_program.h"

#include "measure/compiler.h"
#include "measure/runner/abi.h"
#include "templates/launch.h"
#include "templates/render.h"
#include "templates/t1_kernel.h"

static_assert((int)AT_MAX_LAUNCHES == AT_GPU_LAUNCHES && (int)AT_BLOCK == AT_LAUNCH_BLOCK &&
              (int)AT_SHARED == AT_LAUNCH_SHARED && (int)AT_SIZES == AT_LAUNCH_SIZES);

enum { ID_DIGITS = 16 };

char **at_gpu_flags(const at_setting *setting) {
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
    g_autofree char *arch = g_strdup_printf("-arch=sm_%d", setting->target.gpu.arch);
    g_auto(GStrv) own = at_words_split(setting->cflags);
    if (setting->target.gpu.api == AT_CUDA)
        g_strv_builder_add(flags, arch);
    for (guint t = 0; setting->templates && t < setting->templates->len; t++) {
        const at_template *template = g_ptr_array_index(setting->templates, t);
        for (guint i = 0; i < template->gpu_flags->len; i++)
            g_strv_builder_add(flags, g_ptr_array_index(template->gpu_flags, i));
        for (guint i = 0; i < template->flags->len; i++)
            if (g_str_has_prefix(g_ptr_array_index(template->flags, i), "-I"))
                g_strv_builder_add(flags, g_ptr_array_index(template->flags, i));
    }
    g_strv_builder_addv(flags, (const char **)own);
    return g_strv_builder_end(flags);
}

char *at_gpu_source(const at_config *config, const char *const *kernels, gboolean with_places,
                    GError **error) {
    static const char *const widths[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"};
    g_autoptr(GString) code = g_string_new(NULL);
    if (!at_render(config,
                   &(at_render_options){NULL, kernels, .with_places = with_places, AT_DEVICE_SIDE},
                   code, error))
        return NULL;
    GString *source = g_string_new(NULL);
    for (at_type type = 0; type < AT_TYPES; type++)
        if (at_type_is_whole(type) && strstr(code->str, at_types[type].c_name))
            g_string_append_printf(source, "typedef %s %s %s;\n",
                                   at_types[type].kind == 'i' ? "signed" : "unsigned",
                                   widths[at_types[type].bytes], at_types[type].c_name);
    return g_string_free(g_string_append(source, code->str), FALSE);
}

/* CUDA's driver cannot tell what a kernel takes, so the compiler is asked. */
static void check_parameters(const at_plan *plan, const at_signature *signature, GString *out) {
    g_string_append(
        out,
        "#line 1 \"launch\"\ntemplate <int...> struct at_sizes {};\n"
        "template <class... A> __device__ at_sizes<sizeof(A)...> at_sizes_of(void (*)(A...));\n"
        "template <class A, class B> struct at_same { enum { holds }; };\n"
        "template <class A> struct at_same<A, A> { enum { holds = 1 }; };\n");
    for (const char *const *kernel = plan->kernels; *kernel; kernel++) {
        const char *entry = strcmp(*kernel, "pack") == 0 ? "pack" : "kernel";
        at_argument parameters[AT_MAX_ARGUMENTS + 1];
        g_string_append_printf(out, "static_assert(at_same<decltype(at_sizes_of(%s)), at_sizes<",
                               *kernel);
        for (guint i = 0, count = at_signature_parameters(signature, entry, parameters); i < count;
             i++)
            g_string_append_printf(out, "%s%zu", i ? ", " : "",
                                   parameters[i].extents[0] ? sizeof(gint64)
                                                            : at_types[parameters[i].type].bytes);
        g_string_append_printf(out, ">>::holds, \"%s must take ", *kernel);
        at_signature_write_parameters(signature, entry, TRUE, out);
        g_string_append(out, "\");\n");
    }
}

char *at_gpu_program(const at_config *config, const at_problem *problem, char **symbol,
                     GError **error) {
    const at_signature *signature = &problem->workload->signature;
    gboolean is_cuda = problem->setting.target.gpu.api == AT_CUDA;
    at_plan plan;
    g_autofree char *code = at_plan_make(config, signature, &plan, error)
                                ? at_gpu_source(config, plan.kernels, TRUE, error)
                                : NULL;
    if (!code)
        return NULL;
    g_autoptr(GString) source = g_string_new(code);
    if (is_cuda)
        check_parameters(&plan, signature, source);
    g_auto(GStrv) words = at_gpu_flags(&problem->setting);
    g_autofree char *flags = g_strdelimit(g_strjoinv(is_cuda ? "\t" : " ", words), "\n", ' ');
    g_autofree char *kernels = g_strjoinv(" ", (char **)plan.kernels);
    g_autofree char *rest =
        g_strdup_printf("%zu %s\n%s\n%s", source->len, kernels, flags, source->str);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA1, rest, -1);
    *symbol = g_strdup_printf("k%.*s", ID_DIGITS, sum);
    return g_strjoin(" ", "source", *symbol, rest, NULL);
}

GArray *at_gpu_plan(const at_config *config, const at_signature *signature, GError **error) {
    at_plan plan;
    if (!at_plan_make(config, signature, &plan, error))
        return NULL;
    const gint64 head[AT_PLAN_LAUNCHES] = {
        [AT_PLAN_WORKSPACE] = signature->lacks_workspace ? -1 : plan.workspace_bytes,
        [AT_PLAN_PACKED] = plan.packed_bytes,
        [AT_PLAN_CONSTANTS] = at_t1_kernel_constants(config->space->template->t1)};
    GArray *values =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(gint64)), head, AT_PLAN_LAUNCHES);
    return g_array_append_vals(values, plan.sizes, plan.count * AT_SIZES);
}
