#include "hooks/table.h"

static const char stem_cudart[] = "libcudart";
static const char stem_cupti[] = "libcupti";

const struct hook hooks[HOOK_COUNT] = {
#define DRIVER(symbol, name, version, handler) {#symbol, #name, version, false},
#define RECORDED(symbol, name, version, handler) {#symbol, #name, version, true},
#define LINKED(library, symbol, handler) {#symbol, stem_##library, 0, false},
#include "hooks/hooks.def"
};

THREAD_LOCAL uint32_t hook_stub;
