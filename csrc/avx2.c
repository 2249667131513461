#if defined(__x86_64__)
#define NAME "avx2"
#define TABLE lbl_avx2
#define LANES 8
#define REGISTERS 16
#define TARGET __attribute__((target("avx2,fma")))
#include "build.h"
#endif
