/* Calls an emitted kernel in a loop, so that Python's overhead is paid once. */
enum { ARGUMENTS = 8 };

/* Every parameter of a kernel is a pointer, and the calling conventions ignore surplus ones. */
typedef void kernel(void *, void *, void *, void *, void *, void *, void *, void *);

void repeat(kernel *call, void *const a[ARGUMENTS], int calls);

void repeat(kernel *call, void *const a[ARGUMENTS], int calls) {
    for (int i = 0; i < calls; i++)
        call(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}
