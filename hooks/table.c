#include "hooks/table.h"

static const char stem_cudart[] = "libcudart";
static const char stem_cupti[] = "libcupti";

const struct hook hooks[HOOK_COUNT] = {
#define ROW(symbol, name, version, for_recording, is_watched)                                      \
    {symbol,        name,       version,                                                           \
     for_recording, is_watched, (symbol)[sizeof(symbol) - sizeof "_ptsz"] == '_'},
#define DRIVER(symbol, name, version, handler) ROW(#symbol, #name, version, false, false)
#define RECORDED(symbol, name, version, handler) ROW(#symbol, #name, version, true, false)
#define WATCHED(symbol, name, version, handler) ROW(#symbol, #name, version, false, true)
#define LINKED(library, symbol, handler) ROW(#symbol, stem_##library, 0, false, false)
#include "hooks/hooks.def"
};

THREAD_LOCAL uint32_t hook_stub;
