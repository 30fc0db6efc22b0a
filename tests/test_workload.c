#include "templates/cpu_names.h"
#include "templates/workload_list.h"
#include "tests/suite.h"

static const char *spell(const char *shape, const char *epilogue) {
    g_autoptr(GError) error = NULL;
    g_autoptr(at_workload) workload =
        at_workload_new(&(at_workload_spec){"Conv2D", shape, .epilogue = epilogue}, &error);
    return format("%s", workload ? workload->text : error->message);
}

TEST(workload, equal_ones_have_one_spelling) {
    const char *plain = "h=8,w=9,ci=4,co=4,k=3,pad=1";
    g_assert_cmpstr(spell("n=1, CO = 4,ci=4,kw=3,kh=3,w=9,h=8,pad=1:1:1:1,stride=1:1,", "none"), ==,
                    plain);
    g_assert_cmpstr(spell("h=8,w=9,ci=4,co=4,kh=1,kw=7,pad=0:3,stride=2:1", "Bias, clamp=0:inf"),
                    ==, "h=8,w=9,ci=4,co=4,kh=1,kw=7,stride=2:1,pad=0:3:0:3 epilogue=bias,relu");
    g_assert_cmpstr(spell(plain, "add,clamp=-0.10:6.0"), ==,
                    format("%s epilogue=add,clamp=-0.1:6", plain));
    assert_contains(spell("h=8,w=9,ci=4,co=4,kh=3", NULL), "lacks kw");
    assert_contains(spell("h=8,w=9,ci=4,co=4,k=3,kh=3", NULL), "twice");
    assert_contains(spell(plain, "relu,bias"), "in the order");
    assert_contains(spell(plain, "clamp=6:0"), "LOW below HIGH");
}

static const char *list(const char *text) {
    write_file("w.txt", text);
    const outcome *result = shell("autotune tasks --workloads w.txt");
    return result->status ? result->err : result->out;
}

TEST(workload, files_as_people_save_them) {
    const char *clean =
        "conv2d h=8,w=8,ci=4,co=4,k=3 epilogue=bias,relu count=3\ndense m=1,n=2,k=3 count=1\n";
    g_assert_cmpstr(list(clean), ==, clean);
    g_assert_cmpstr(
        list("\xEF\xBB\xBF# layers\r\n\r\n CONV2D\th=8, w=8; ci=4 co=4,k = 3 Epilogue=bias, relu "
             "count=2 # twice\r\ndense "
             "m=1,n=2,k=3\rconv2d,k=3,h=8,w=8,ci=4,co=4,epilogue=bias,relu"),
        ==, clean);
    assert_contains(list("dense m=1,n=2,k=3\ndense m=1,n=2\n"), "w.txt:2: the shape lacks k");
    assert_contains(list("dense m=1,n=2,k=3 count=0\n"), "count must be");
    assert_contains(list("dense m=1,n=2,k=3 name=a();\n"), "C identifier");
    assert_contains(list("dense m=1,n=2,k=3 name=a\ndense m=2,n=2,k=3 name=a\n"),
                    "has the name a too");
    assert_contains(list("# nothing\n"), "names no workload");
}

static const at_cpu old_x86 = {AT_LINUX_X86_64, 0, "test"};

static const char *target_text(const char *text) {
    at_target target;
    g_autoptr(GError) error = NULL;
    g_autofree char *result =
        at_target_parse(text, &old_x86, &target, &error) ? at_target_text(&target) : NULL;
    return format("%s", result ? result : error->message);
}

TEST(target, equal_ones_have_one_spelling) {
    const char *avx2 = target_text("llvm -mcpu=core-avx2");
    g_assert_cmpstr(target_text(" LLVM  -mtriple=x86_64-pc-linux-gnu --mcpu=Haswell"), ==, avx2);
    g_assert_cmpstr(target_text("llvm -mcpu=cascadelake -mattr=-avx512f"), ==, avx2);
    g_assert_cmpstr(target_text(avx2), ==, avx2);
    g_assert_cmpstr(target_text("llvm -device=arm_cpu -mtriple=aarch64-linux-gnu"), ==,
                    "llvm -mtriple=aarch64-linux-gnu -mattr=+neon");
    assert_contains(target_text("llvm -mattr=+neon"), "unknown feature 'neon'");
    assert_contains(target_text("llvm -mtriple=aarch64-linux-gnu -mcpu=haswell"), "no CPU for");
    g_assert_cmpstr(target_text(" C "), ==, "c -mtriple=x86_64-linux-gnu");
    g_assert_cmpstr(target_text("llvm -mcpu=cortex-m4"), ==, "c -mtriple=thumbv7em-none-eabihf");
    g_assert_cmpstr(target_text("llvm -mtriple=x86_64-pc-windows-gnu"), ==,
                    "llvm -mtriple=x86_64-w64-mingw32");
    assert_contains(target_text("c -mtriple=sparc-sun-solaris"), "unknown triple");
}

/* A feature wrongly given to a CPU would make kernels that crash on it. */
TEST(target, named_cpus_have_the_features_that_clang_knows) {
    int compared = 0;
    for (const at_named_cpu *cpu = at_named_cpus; cpu->names; cpu++) {
        g_auto(GStrv) names = g_strsplit(cpu->names, " ", -1);
        for (char **name = names; *name; name++) {
            at_target target;
            g_assert_true(at_target_parse(format("llvm -mcpu=%s", *name), &old_x86, &target, NULL));
            const outcome *clang = shell(
                "clang --target=%s -m%s=%s -S -emit-llvm -o - -x c - <<END\nvoid f(void) {}\nEND",
                at_target_triple(&target), cpu->platform == AT_LINUX_X86_64 ? "arch" : "cpu",
                *name);
            compared += clang->status == 0;
            for (int i = 0; clang->status == 0 && at_features[i].name; i++)
                if (target.features >> i & 1)
                    assert_contains(clang->out, format("+%s", at_features[i].name));
        }
    }
    g_assert_cmpint(compared, >, 30);
}
