/* The exported symbols, for x86-64. stubs.h says how they work. */
#include "hooks/stubs.h"

    .text
    .set number, 0

    .macro stub handler, label
    .balign HOOK_STUB_BYTES
    .ifnb \label
    .globl \label
    .type \label, @function
\label:
    .endif
    endbr64
    movq hook_stub@gottpoff(%rip), %r11
    movl $number, %fs:(%r11)
    jmp \handler
    .ifnb \label
    .size \label, . - \label
    .endif
    .set number, number + 1
    .endm

    .macro driver_row symbol, handler
    stub \handler, \symbol
    .rept HOOK_WAYS - 1
    stub \handler
    .endr
    .endm

    /* No default version: that would let dlsym(RTLD_DEFAULT) find CUDA where there is none. */
    .macro linked_row library, symbol, handler
    stub \handler, hook_12_\symbol
    stub \handler, hook_13_\symbol
    .symver hook_12_\symbol, \symbol@lib\library\().so.12
    .symver hook_13_\symbol, \symbol@lib\library\().so.13
    .rept HOOK_WAYS - 2
    stub \handler
    .endr
    .endm

    .balign HOOK_STUB_BYTES
    .globl hook_stubs
    .hidden hook_stubs
hook_stubs:
    .cfi_startproc
#define DRIVER(symbol, name, version, handler) driver_row symbol, handler;
#define LINKED(library, symbol, handler) linked_row library, symbol, handler;
#include "hooks/hooks.def"
    .cfi_endproc

/*
 * RTLD_NEXT and RTLD_DEFAULT depend on the return address, so dlsym must end in a jump, which C
 * does not promise.
 */
    .balign 16
    .globl dlsym
    .type dlsym, @function
dlsym:
    .cfi_startproc
    endbr64
    pushq %rdi
    .cfi_adjust_cfa_offset 8
    pushq %rsi
    .cfi_adjust_cfa_offset 8
    pushq %rdx
    .cfi_adjust_cfa_offset 8
    movq 24(%rsp), %rdx
    call hook_route_dlsym
    popq %rdx
    .cfi_adjust_cfa_offset -8
    popq %rsi
    .cfi_adjust_cfa_offset -8
    popq %rdi
    .cfi_adjust_cfa_offset -8
    jmp *%rax
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", @progbits
