#include "shim/preload/base/generation.h"

struct shared_counts shared_counts = {1, 1};
