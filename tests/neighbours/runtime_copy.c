/* With COPY, one of two renamed copies of a runtime, as wheels carry; without, a plug-in using it.
 */
#include <stddef.h>

int cudaMalloc(void **out, size_t size);

#ifdef COPY
int cudaMalloc(void **out, size_t size)
{
    (void)size;
    *out = (void *)COPY;
    return 0;
}
#else
int plugin(void)
{
    void *which = NULL;
    cudaMalloc(&which, 4);
    return (int)(size_t)which;
}
#endif
