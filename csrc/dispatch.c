#include <stddef.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "kernels.h"

extern const lbl_kernels lbl_baseline, lbl_avx2, lbl_avx512;

const lbl_kernels *lbl_supported_kernels(int i) {
    const lbl_kernels *supported[3];
    int n = 0;
#if defined(__x86_64__)
    /* These also check that the operating system saves the wide registers. */
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl")) {
            supported[n++] = &lbl_avx512;
        }
        supported[n++] = &lbl_avx2;
    }
#endif
    supported[n++] = &lbl_baseline;
    return i < n ? supported[i] : NULL;
}

int lbl_can_claim_rows(void) {
#if defined(__x86_64__)
    unsigned a, b, c, d;
    return __get_cpuid(0x80000001, &a, &b, &c, &d) && c & bit_PRFCHW;
#else
    return 1;
#endif
}
