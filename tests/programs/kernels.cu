// The test kernels as a module of their own, for the driver API.
#include "tests/programs/kernels.cuh"
