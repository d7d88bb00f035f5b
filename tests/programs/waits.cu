/*
 * Kernels that wait for other blocks. Those named barrier_* need the whole grid to be resident, and
 * those named sound_* do not. Every wait gives up in the end, so that none can hang a GPU.
 *
 * Usage: waits BLOCKS [NAME...]. Each block takes 40 KiB of shared memory. With no name, all run.
 */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/atomic>

struct state {
    unsigned count, generation, lock, next, gave_up;
    int total;
    unsigned in[8192], out[8192];
};

#ifdef UNBOUNDED /* only to be read, never to be run */
#define WAIT_WHILE(condition) while (condition)
#else
#define WAIT_WHILE(condition)                                                                      \
    for (long long start = clock64(); (condition) && !(late = clock64() - start > 40000000);)
#endif

#define KERNEL(name)                                                                               \
    static __device__ __forceinline__ void name##_body(state *s, unsigned n, bool &late);          \
    extern "C" __global__ void name(state *s, unsigned n)                                          \
    {                                                                                              \
        bool late = false;                                                                         \
        name##_body(s, n, late);                                                                   \
        __syncthreads();                                                                           \
        if (late)                                                                                  \
            s->gave_up = 1;                                                                        \
    }                                                                                              \
    static __device__ __forceinline__ void name##_body(state *s, unsigned n, bool &late)

static __device__ __forceinline__ volatile unsigned &fresh(unsigned &word)
{
    return word;
}

KERNEL(barrier_counter)
{
    if (threadIdx.x == 0) {
        atomicAdd(&s->count, 1);
        WAIT_WHILE(fresh(s->count) < gridDim.x);
    }
}

__device__ unsigned arrivals;

KERNEL(barrier_variable)
{
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        s->out[i] = i;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(&arrivals, 1);
        WAIT_WHILE(atomicAdd(&arrivals, 0) < gridDim.x * gridDim.y);
    }
}

KERNEL(barrier_argument)
{
    if (threadIdx.x == 0) {
        atomicAdd(&s->next, 1);
        WAIT_WHILE(atomicCAS(&s->next, n, n) != n);
    }
}

KERNEL(barrier_every_thread)
{
    atomicAdd(&s->count, 1);
    WAIT_WHILE(fresh(s->count) != gridDim.x * blockDim.x) __nanosleep(20);
}

KERNEL(barrier_all_poll)
{
    if (threadIdx.x == 0)
        atomicAdd(&s->count, 1);
    WAIT_WHILE(fresh(s->count) < gridDim.x);
}

KERNEL(barrier_rounds)
{
    cuda::atomic_ref<unsigned, cuda::thread_scope_device> count(s->count);
    for (unsigned round = 1; round <= n % 2 + 1; round++) {
        s->out[blockIdx.x] += round;
        __syncthreads();
        if (threadIdx.x == 0) {
            count.fetch_add(1, cuda::memory_order_release);
            WAIT_WHILE(count.load(cuda::memory_order_acquire) < round * gridDim.x);
        }
        __syncthreads();
    }
}

KERNEL(barrier_ticket)
{
    if (threadIdx.x == 0) {
        const unsigned goal = (atomicAdd(&s->count, 1) / gridDim.x + 1) * gridDim.x;
        WAIT_WHILE(fresh(s->count) < goal);
    }
}

KERNEL(barrier_generation)
{
    if (threadIdx.x == 0) {
        const unsigned generation = fresh(s->generation);
        __threadfence();
        if (atomicInc(&s->count, gridDim.x - 1) == gridDim.x - 1)
            atomicAdd(&s->generation, 1);
        else
            WAIT_WHILE(fresh(s->generation) == generation);
    }
}

KERNEL(barrier_last_sets_flag)
{
    if (threadIdx.x == 0) {
        if (atomicAdd(&s->count, 1) == n - 1)
            fresh(s->lock) = 1;
        WAIT_WHILE(!fresh(s->lock));
    }
}

KERNEL(barrier_top_bit)
{
    if (threadIdx.x == 0) {
        const unsigned old = atomicAdd(&s->count, blockIdx.x ? 1 : 0x80000000 - (gridDim.x - 1));
        WAIT_WHILE(!((old ^ fresh(s->count)) & 0x80000000));
    }
}

KERNEL(barrier_flags)
{
    if (threadIdx.x == 0)
        fresh(s->in[blockIdx.x]) = 1;
    for (unsigned i = threadIdx.x; i < gridDim.x && !late; i += blockDim.x)
        WAIT_WHILE(!fresh(s->in[i]));
}

KERNEL(barrier_leader)
{
    if (threadIdx.x == 0)
        fresh(s->in[blockIdx.x]) = 1;
    if (blockIdx.x == 0) {
        for (unsigned i = threadIdx.x; i < gridDim.x && !late; i += blockDim.x)
            WAIT_WHILE(!fresh(s->in[i]));
        __syncthreads();
        for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x)
            fresh(s->out[i]) = 1;
    } else if (threadIdx.x == 0) {
        WAIT_WHILE(!fresh(s->out[blockIdx.x]));
    }
}

static __device__ __noinline__ bool meet(unsigned *count)
{
    bool late = false;
    atomicAdd(count, 1);
    WAIT_WHILE(fresh(*count) < gridDim.x);
    return late;
}

KERNEL(barrier_in_callee)
{
    if (threadIdx.x == 0)
        late = meet(&s->count);
}

KERNEL(sound_lock)
{
    if (threadIdx.x == 0) {
        atomicAdd(&s->count, 1);
        WAIT_WHILE(atomicCAS(&s->lock, 0, 1) != 0);
        fresh(s->next) = fresh(s->next) + gridDim.x;
        __threadfence();
        atomicExch(&s->lock, 0);
    }
}

KERNEL(sound_ticket_lock)
{
    if (threadIdx.x == 0) {
        const unsigned ticket = atomicAdd(&s->next, 1) % gridDim.x;
        WAIT_WHILE(fresh(s->count) != ticket);
        atomicAdd(&s->count, 1);
    }
}

KERNEL(sound_readers_lock)
{
    if (threadIdx.x == 0) {
        atomicAdd(&s->lock, 2);
        WAIT_WHILE(fresh(s->lock) & 1);
        s->out[blockIdx.x] = s->total;
        atomicSub(&s->lock, 2);
    }
}

KERNEL(sound_look_back)
{
    if (threadIdx.x == 0) {
        const unsigned tile = atomicAdd(&s->next, 1);
        if (tile)
            WAIT_WHILE(!fresh(s->in[tile - 1]));
        fresh(s->in[tile]) = 1;
    }
}

KERNEL(sound_earlier_blocks)
{
    if (threadIdx.x == 0)
        fresh(s->in[blockIdx.x]) = 1;
    for (unsigned i = threadIdx.x; i < min(blockIdx.x, gridDim.x) && !late; i += blockDim.x)
        WAIT_WHILE(!fresh(s->in[i]));
}

KERNEL(sound_in_order)
{
    if (threadIdx.x == 0) {
        WAIT_WHILE(fresh(s->count) < blockIdx.y * gridDim.x + blockIdx.x);
        atomicAdd(&s->count, 1);
    }
}

KERNEL(sound_queue)
{
    if (threadIdx.x == 0) {
        for (unsigned item; (item = atomicAdd(&s->next, 1)) < n;) {
            s->out[item] = item;
            atomicAdd(&s->count, 1);
        }
        WAIT_WHILE(fresh(s->count) < n);
    }
}

KERNEL(sound_one_waits)
{
    if (threadIdx.x == 0) {
        atomicAdd(&s->count, 1);
        if (blockIdx.x == 0)
            WAIT_WHILE(fresh(s->count) < gridDim.x);
    }
}

KERNEL(sound_last_few_wait)
{
    if (threadIdx.x == 0 && atomicAdd(&s->count, 1) + 4 >= gridDim.x)
        WAIT_WHILE(fresh(s->count) < gridDim.x);
}

KERNEL(sound_one_ticket_waits)
{
    if (threadIdx.x == 0 && atomicAdd(&s->count, 1) == n - 2)
        WAIT_WHILE(fresh(s->count) < gridDim.x);
}

KERNEL(sound_one_gathers)
{
    if (threadIdx.x == 0)
        fresh(s->in[blockIdx.x]) = 1;
    for (unsigned i = threadIdx.x; blockIdx.x == 0 && i < gridDim.x && !late; i += blockDim.x)
        WAIT_WHILE(!fresh(s->in[i]));
}

KERNEL(sound_first_prepares)
{
    if (threadIdx.x == 0) {
        if (atomicAdd(&s->count, 1) == 0)
            fresh(s->lock) = gridDim.x;
        WAIT_WHILE(!fresh(s->lock));
    }
}

KERNEL(sound_producers)
{
    if (threadIdx.x == 0) {
        if (blockIdx.x < n / 64)
            atomicAdd(&s->count, 1);
        WAIT_WHILE(fresh(s->count) < n / 64);
    }
}

KERNEL(sound_pairs)
{
    if (threadIdx.x == 0) {
        atomicAdd(&s->in[blockIdx.x / 2], 1);
        WAIT_WHILE(fresh(s->in[blockIdx.x / 2]) < min(2U, gridDim.x - (blockIdx.x & ~1U)));
    }
}

KERNEL(sound_maximum)
{
    atomicAdd(&s->count, 1);
    unsigned seen = fresh(s->count), expected;
    WAIT_WHILE((expected = seen, seen = atomicCAS(&s->count, expected, max(expected, gridDim.x)),
                seen != expected));
}

#define ROW(name) {#name, name}
static const struct {
    const char *name;
    void (*kernel)(state *, unsigned);
} kernels[] = {
    ROW(barrier_counter),
    ROW(barrier_variable),
    ROW(barrier_argument),
    ROW(barrier_every_thread),
    ROW(barrier_all_poll),
    ROW(barrier_rounds),
    ROW(barrier_ticket),
    ROW(barrier_generation),
    ROW(barrier_last_sets_flag),
    ROW(barrier_top_bit),
    ROW(barrier_flags),
    ROW(barrier_leader),
    ROW(barrier_in_callee),
    ROW(sound_lock),
    ROW(sound_ticket_lock),
    ROW(sound_readers_lock),
    ROW(sound_look_back),
    ROW(sound_earlier_blocks),
    ROW(sound_in_order),
    ROW(sound_queue),
    ROW(sound_one_waits),
    ROW(sound_last_few_wait),
    ROW(sound_one_ticket_waits),
    ROW(sound_one_gathers),
    ROW(sound_first_prepares),
    ROW(sound_producers),
    ROW(sound_pairs),
    ROW(sound_maximum),
};

int main(int count, char **words)
{
    state *s;
    cudaMalloc(&s, sizeof *s);
    for (const auto &row : kernels) {
        bool wanted = count == 2;
        for (int i = 2; i < count; i++)
            wanted |= strcmp(words[i], row.name) == 0;
        if (!wanted)
            continue;
        /* A small grid first, so that the second launch is a warm one. */
        for (const unsigned blocks : {2U, (unsigned)strtoul(words[1], nullptr, 10)}) {
            const unsigned zero = 0;
            cudaMemset(s, 0, sizeof *s);
            cudaMemcpyToSymbol(arrivals, &zero, sizeof zero);
            row.kernel<<<blocks, 32, 40 << 10>>>(s, blocks);
        }
        unsigned gave_up = 0;
        const int status = cudaMemcpy(&gave_up, &s->gave_up, 4, cudaMemcpyDeviceToHost);
        printf("%s %s\n", row.name, status ? "failed" : gave_up ? "gave-up" : "finished");
    }
}
