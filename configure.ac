AC_INIT([autotune], [0.1.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16
#error
#endif
]])], [], [AC_MSG_ERROR([autotune needs GCC 16 or later; name it with CC=])])
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

PKG_CHECK_MODULES([CORE], [glib-2.0 >= 2.68 sqlite3 >= 3.34 jansson >= 2.13 zlib])
PKG_CHECK_MODULES([TOOLS], [libgit2 >= 1.1 libpcre2-8 >= 10.34])
AC_CHECK_HEADER([csv.h], [TOOLS_LIBS="$TOOLS_LIBS -lcsv"],
    [AC_MSG_ERROR([libcsv is missing (on Debian: apt install libcsv-dev)])])
AC_ARG_WITH([lab], AS_HELP_STRING([--without-lab], [leave out the device lab, which needs NATS]))
AS_IF([test "$with_lab" != no], [PKG_CHECK_MODULES([LAB], [libnats >= 3.4 libcrypto >= 3], [with_lab=yes],
    [AS_IF([test "$with_lab" = yes], [AC_MSG_ERROR([$LAB_PKG_ERRORS])])
     AC_MSG_WARN([no device lab (on Debian: apt install libnats-dev libssl-dev)])])])
AM_CONDITIONAL([LAB], [test "$with_lab" = yes])
AC_ARG_WITH([onnx], AS_HELP_STRING([--without-onnx], [leave out networks, which need protobuf-c]))
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test "$with_onnx" != no], [
    PKG_CHECK_MODULES([ONNX], [libprotobuf-c >= 1.3], [has_onnx=${PROTOC_C:+yes}], [has_onnx=])
    AS_IF([test -z "$has_onnx"], [
        onnx_advice="(on Debian: apt install libprotobuf-c-dev protobuf-c-compiler)"
        AS_IF([test "$with_onnx" = yes], [AC_MSG_ERROR([protobuf-c is missing $onnx_advice])])
        AC_MSG_WARN([no ONNX models $onnx_advice])])])
AM_CONDITIONAL([ONNX], [test -n "$has_onnx"])
LIBS="-lm $LIBS"
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([shm_open], [rt])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
