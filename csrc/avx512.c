#if defined(__x86_64__)
#define NAME "avx512"
#define TABLE lbl_avx512
#define LANES 16
#define REGISTERS 32
#define TARGET __attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma")))
#include "build.h"
#endif
