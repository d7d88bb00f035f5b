#include "shim/dryrun/libraries/x86_64/entry.h"

/* Offsets in `struct frame`. */
#define INTEGERS 0
#define STACK 112
#define STATUS 120
#define FRAME_SIZE 136 /* with the return address, a multiple of 16 */

    .text
    .globl thunks
    .hidden thunks
    .balign THUNK_SIZE
thunks:
    .set number, 0
    .rept THUNK_COUNT
    movl $number, %r11d
    jmp library_entry
    .balign THUNK_SIZE
    .set number, number + 1
    .endr

    .type library_entry, @function
library_entry:
    .cfi_startproc
    subq $FRAME_SIZE, %rsp
    .cfi_adjust_cfa_offset FRAME_SIZE
    .set at, INTEGERS
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    movq %\register, at(%rsp)
    .set at, at + 8
    .endr
    leaq FRAME_SIZE + 8(%rsp), %rax
    movq %rax, STACK(%rsp)

    movl %r11d, %edi
    movq %rsp, %rsi
    call library_call
    movq %rax, %r11

    .set at, INTEGERS
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    movq at(%rsp), %\register
    .set at, at + 8
    .endr
    movl STATUS(%rsp), %eax
    addq $FRAME_SIZE, %rsp
    .cfi_adjust_cfa_offset -FRAME_SIZE
    testq %r11, %r11
    jnz 1f
    ret
1:  jmp *%r11
    .cfi_endproc
    .size library_entry, . - library_entry
