// A plug-in that launches badly: when it is loaded, when it is called, and when the process ends.
#include <cstdio>

namespace
{

__global__ void idle()
{
}

int launch(unsigned grid_y, unsigned block)
{
    idle<<<dim3(1, grid_y), block>>>();
    return cudaGetLastError();
}

struct Lifetime {
    Lifetime()
    {
        printf("loaded %d\n", launch(0, 32));
    }
    ~Lifetime()
    {
        launch(1, 32);
    }
} lifetime;

} // namespace

extern "C" int plugin()
{
    return launch(1, CUDART_VERSION / 10);
}
