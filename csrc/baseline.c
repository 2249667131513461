/* What the compiler may assume of every CPU of its target: SSE2 on x86-64, NEON on 64-bit Arm. */
#define NAME "baseline"
#define TABLE lbl_baseline
#define LANES 4
#if defined(__aarch64__)
#define REGISTERS 32
#else
#define REGISTERS 16
#endif
#define TARGET
#include "build.h"
