// Each argument is one launch: SHARED,CLUSTER[,ATTRIBUTE=VALUE]. Prints the status of each.
#include <cstdio>
#include <cstring>

extern "C" __global__ void fill(char *out)
{
    extern __shared__ char tile[];
    if (out)
        out[threadIdx.x] = tile[threadIdx.x];
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        unsigned shared = 0, cluster = 0, id = cudaLaunchAttributeIgnore, value = 0;
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
        if (sscanf(arguments[i], "%u,%u,%u=%u", &shared, &cluster, &id, &value) < 2)
            return 2;
        cudaLaunchAttribute attributes[2] = {};
        attributes[0].id = cudaLaunchAttributeID(id);
        memcpy(&attributes[0].val, &value, sizeof value);
        attributes[1].id = cudaLaunchAttributeClusterDimension;
        attributes[1].val.clusterDim = {cluster, 1, 1};
        const cudaLaunchConfig_t config = {dim3(16), dim3(32),   shared,
                                           nullptr,  attributes, cluster ? 2U : 1U};
        printf("launch %d\n", cudaLaunchKernelEx(&config, fill, nullptr));
    }
}
