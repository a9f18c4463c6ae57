/* Makes an x86-64 CPU look as if it had neither AVX-512 nor VNNI, so that every engine in the
 * process picks its AVX2 kernels. It needs a CPU and kernel that can trap CPUID (the flag
 * "cpuid_fault").
 *
 *   cc -shared -fPIC tools/bench/avx2_only.c -o build/avx2_only.so
 *   LD_PRELOAD=$PWD/build/avx2_only.so python -m tools.bench
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long TrapCpuid(int traps) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, !traps); }

static void AnswerCpuid(int number, siginfo_t* info, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  if (info->si_code != SI_KERNEL || memcmp((void*)registers[REG_RIP], "\x0f\xa2", 2) != 0) {
    signal(number, SIG_DFL);
    return;
  }

  const unsigned leaf = registers[REG_RAX];
  const unsigned subleaf = registers[REG_RCX];
  unsigned a, b, c, d;
  TrapCpuid(0);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  TrapCpuid(1);

  if (leaf == 7 && subleaf == 0) {
    b &=
        ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    c &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI);
    d &= ~(bit_AVX512FP16 | bit_AMX_TILE | bit_AMX_INT8 | bit_AMX_BF16);
  }
  if (leaf == 7 && subleaf == 1) a = d = 0;

  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void Start(void) {
  const struct sigaction action = {.sa_sigaction = AnswerCpuid, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  if (TrapCpuid(1) != 0) {
    perror("cannot trap CPUID");
    exit(1);
  }
}
