// Reads results back in every way that a recording knows, and checks them.
// Usage: readback PART...   It exits with 1 if a result was wrong.
// With PRETEND set, the host does the kernels' work, which only a dry run's memory allows.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace
{

const bool pretend = getenv("PRETEND") != nullptr;
const int seed = getenv("RANK") ? 1000 * (int)strtol(getenv("RANK"), nullptr, 10) : 0;
std::atomic<int> wrong;

__device__ int total;

struct Pointers {
    int *first, *unused;
};

__global__ void write_first(Pointers pointers)
{
    *pointers.first = 1;
}

__global__ void count_up(int *out, int count, int first)
{
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        out[i] = first + i;
}

__global__ void set_total(int value)
{
    total = value;
}

__global__ void write_through(int **table)
{
    **table = 5;
}

__global__ void spin(long long cycles)
{
    for (const long long start = clock64(); clock64() - start < cycles;)
        continue;
}

void compute(int *out, int count, int first, cudaStream_t stream = nullptr)
{
    for (int i = 0; pretend && i < count; i++)
        out[i] = seed + first + i;
    if (!pretend)
        count_up<<<1, 128, 0, stream>>>(out, count, seed + first);
}

void check(const char *what, const int *values, int count, int first)
{
    bool right = true;
    for (int i = 0; i < count; i++)
        right &= values[i] == seed + first + i;
    printf("%s: %s\n", what, right ? "right" : "WRONG");
    wrong += !right;
}

int *on_device(size_t count)
{
    int *memory = nullptr;
    cudaMalloc(&memory, count * sizeof(int));
    return memory;
}

int *pinned(size_t count)
{
    int *memory = nullptr;
    cudaMallocHost(&memory, count * sizeof(int));
    return memory;
}

cudaStream_t new_stream()
{
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

int read_one(const int *memory)
{
    int value = -1;
    cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

void pageable()
{
    int *memory = on_device(256), host[256];
    compute(memory, 256, 10);
    cudaMemcpy(host, memory, sizeof host, cudaMemcpyDeviceToHost);
    check("whole", host, 256, 10);
    cudaMemcpy(host, memory + 7, 8, cudaMemcpyDefault);
    check("default", host, 2, 17);
    cudaMemcpyAsync(host, memory + 20, 12, cudaMemcpyDeviceToHost);
    cudaStreamSynchronize(nullptr);
    check("asynchronous", host, 3, 30);
    cudaMemcpy(memory, memory + 128, 16, cudaMemcpyDefault); // neither of these is a read
    cudaMemcpy(host + 128, host, 16, cudaMemcpyHostToHost);
    cudaMemcpy2D(host, 32, memory + 16, 64, 12, 4, cudaMemcpyDeviceToHost);
    check("last row", host + 24, 3, 74);
    check("between rows", host + 3, 5, 13);
}

void shapes()
{
    int *memory = on_device(256), host[64] = {};
    compute(memory, 256, 0);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(memory, 32, 32, 8);
    copy.dstPtr = make_cudaPitchedPtr(host, 16, 16, 4);
    copy.dstPos = make_cudaPos(4, 1, 1);
    copy.extent = make_cudaExtent(8, 2, 2);
    copy.kind = cudaMemcpyDeviceToHost;
    cudaMemcpy3D(&copy);
    check("last slice", &host[2 * 16 + 2 * 4 + 1], 2, 72);

    int *address = nullptr;
    cudaGetSymbolAddress((void **)&address, total);
    if (pretend)
        *address = seed + 42;
    else
        set_total<<<1, 1>>>(seed + 42);
    cudaMemcpyFromSymbol(host, total, sizeof total);
    check("variable", host, 1, 42);
}

// The values are there only after the wait, and gone soon after it.
template <typename Wait>
void copy_and_wait(const char *what, int first, Wait wait)
{
    int *memory = on_device(4), *host = pinned(4);
    cudaStream_t stream = new_stream();
    if (!pretend)
        compute(memory, 4, first, stream);
    cudaMemcpyAsync(host, memory, 16, cudaMemcpyDeviceToHost, stream);
    if (pretend)
        compute(host, 4, first);
    wait(stream);
    check(what, host, 4, first);
    std::fill_n(host, 4, -1);
    cudaFreeHost(host);
}

void waits()
{
    cudaEvent_t event;
    cudaEventCreate(&event);
    copy_and_wait("stream", 100, cudaStreamSynchronize);
    copy_and_wait("device", 110, [](cudaStream_t) { cudaDeviceSynchronize(); });
    copy_and_wait("stream query", 120, [](cudaStream_t stream) {
        while (cudaStreamQuery(stream) == cudaErrorNotReady)
            continue;
    });
    copy_and_wait("event", 130, [event](cudaStream_t stream) {
        cudaEventRecord(event, stream);
        cudaEventSynchronize(event);
    });
    copy_and_wait("event query", 140, [event](cudaStream_t stream) {
        cudaEventRecord(event, stream);
        while (cudaEventQuery(event) == cudaErrorNotReady)
            continue;
    });
    copy_and_wait("other stream", 150, [event](cudaStream_t stream) {
        cudaStream_t other = new_stream();
        cudaEventRecord(event, stream);
        cudaStreamWaitEvent(other, event);
        cudaStreamSynchronize(other);
    });
}

void reused()
{
    int *memory = on_device(256), *host = pinned(256);
    for (int i = 0; i < 20; i++) {
        compute(memory, 256, i);
        cudaMemcpyAsync(host, memory, 1024, cudaMemcpyDeviceToHost);
    }
    cudaDeviceSynchronize();
    check("last of many", host, 256, 19);
}

void callbacks()
{
    static int *host = pinned(4);
    int *memory = on_device(4);
    cudaStream_t stream = new_stream();
    const cudaHostFn_t consume = [](void *first) {
        check("in a host function", host, 4, (int)(intptr_t)first);
        std::fill_n(host, 4, -1);
    };
    for (intptr_t first : {200, 210}) {
        compute(memory, 4, (int)first, stream);
        cudaMemcpyAsync(host, memory, 16, cudaMemcpyDeviceToHost, stream);
        cudaLaunchHostFunc(stream, consume, (void *)first);
    }
    cudaStreamSynchronize(stream);
}

void graphs()
{
    int *memory = on_device(8), *host = pinned(8);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t executable = nullptr;
    for (int *to : {host, host + 4}) {
        cudaGraph_t graph;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        cudaMemcpyAsync(to, memory, 8, cudaMemcpyDeviceToHost, stream);
        cudaMemcpyAsync(to + 2, memory + 2, 4, cudaMemcpyDeviceToHost, stream);
        cudaStreamEndCapture(stream, &graph);
        cudaGraphExecUpdateResultInfo outcome;
        if (executable)
            cudaGraphExecUpdate(executable, graph, &outcome);
        else
            cudaGraphInstantiate(&executable, graph);
        cudaGraphDestroy(graph);
        for (int first : {300, 310}) {
            compute(memory, 8, first, stream);
            cudaGraphLaunch(executable, stream);
            cudaStreamSynchronize(stream);
            check("graph", to, 3, first);
        }
    }
}

// A wait on one stream, with a copy in flight, must not spoil the capture of another.
void capture()
{
    cudaStream_t captured = new_stream();
    copy_and_wait("beside a capture", 400, [captured](cudaStream_t stream) {
        cudaGraph_t graph;
        cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal);
        std::thread([stream] {
            cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
            cudaThreadExchangeStreamCaptureMode(&mode);
            cudaStreamSynchronize(stream);
        }).join();
        wrong += cudaStreamEndCapture(captured, &graph) != cudaSuccess;
    });
}

void work_in_threads(bool alike)
{
    std::vector<std::thread> workers;
    for (int i = 1; i <= 3; i++)
        workers.emplace_back([=] {
            const int count = alike ? 4 : 4 + i;
            int *memory = on_device(count), host[8];
            for (int round = 0; round < 3; round++) {
                usleep(std::random_device()() % 2000);
                compute(memory, count, 100 * i + round);
                cudaMemcpy(host, memory, count * sizeof(int), cudaMemcpyDeviceToHost);
                check("thread", host, count, 100 * i + round);
            }
        });
    for (std::thread &worker : workers)
        worker.join();
}

// Must be the first part. The child ends as Python's workers do, with no exit handlers.
void forked()
{
    const pid_t child = fork();
    int *memory = on_device(2), host[2], status = 0;
    const int count = child ? 1 : 2;
    compute(memory, count, child ? 500 : 600);
    cudaMemcpy(host, memory, count * sizeof(int), cudaMemcpyDeviceToHost);
    check(child ? "parent" : "child", host, count, child ? 500 : 600);
    fflush(stdout);
    if (!child)
        _exit(wrong);
    waitpid(child, &status, 0);
    wrong += status != 0;
}

void reset()
{
    copy_and_wait("before a reset", 700, cudaStreamSynchronize);
    cudaMemcpyAsync(pinned(1), on_device(1), 4, cudaMemcpyDeviceToHost); // never waited for
    cudaDeviceReset();
    copy_and_wait("after a reset", 710, cudaStreamSynchronize);
}

// Only a GPU can say that the stream is still busy.
void unhurried()
{
    int *memory = on_device(1), *host = pinned(1);
    cudaStream_t stream = new_stream();
    compute(memory, 1, 800, stream);
    spin<<<1, 1, 0, stream>>>(500'000'000);
    cudaMemcpyAsync(host, memory, 4, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(new_stream());
    printf("busy: %d\n", cudaStreamQuery(stream) == cudaErrorNotReady);
    cudaStreamSynchronize(stream);
    check("late", host, 1, 800);
}

void noise()
{
    std::vector<int> values(1 << 19);
    std::generate(values.begin(), values.end(), std::mt19937(seed));
    int *memory = on_device(values.size());
    cudaMemcpy(memory, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice);
    count_up<<<1, 1>>>(memory, 0, 0);
    cudaMemcpy(values.data(), memory, values.size() * sizeof(int), cudaMemcpyDeviceToHost);
}

void many()
{
    int *memory = on_device(1);
    for (int i = 0; i < 30000; i++) {
        compute(memory, 1, i);
        read_one(memory);
    }
}

// On a GPU it ends after 7 rounds. Each may keep some memory, or print.
void wait_for_flag(size_t kept, bool chatty)
{
    int *flag = on_device(1), rounds = 0;
    do {
        if (kept && !on_device(kept)) {
            puts("out of memory");
            exit(1);
        }
        if (chatty)
            putchar('.');
        compute(flag, 1, ++rounds == 7 ? 1 - seed : -seed);
    } while (!read_one(flag));
    printf("rounds: %d\n", rounds);
}

void wait_for_managed_flag()
{
    int *flag = nullptr;
    cudaMallocManaged(&flag, sizeof *flag);
    for (*flag = 0; !*flag; cudaDeviceSynchronize())
        compute(flag, 1, 1);
}

void managed()
{
    int *memory = nullptr;
    cudaMallocManaged(&memory, 16);
    compute(memory, 4, 900);
    cudaDeviceSynchronize();
    cudaDeviceSynchronize();
    check("managed", memory, 4, 900);
}

// Only the second launch can write host memory. The first gets a stale address in its structure.
void mapped()
{
    int *staging = nullptr, *output = nullptr;
    cudaMallocHost(&staging, sizeof *staging);
    cudaMallocHost(&output, sizeof *output);
    int *memory = on_device(1);
    cudaMemcpy(memory, staging, sizeof *staging, cudaMemcpyHostToDevice);
    for (const Pointers pointers : {Pointers{memory, staging}, Pointers{output, nullptr}}) {
        write_first<<<1, 1>>>(pointers);
        cudaDeviceSynchronize();
    }
}

// Lasts longer than a loop that waits is allowed to.
void train(bool prints)
{
    const std::vector<int> batch(1024);
    int *input = on_device(batch.size()), *loss = on_device(1);
    for (int step = 0; step < 100; step++) {
        if (!prints)
            cudaMemcpy(input, batch.data(), batch.size() * sizeof(int), cudaMemcpyHostToDevice);
        compute(loss, 1, step);
        const int value = read_one(loss);
        if (prints)
            printf("step %d: loss %d\n", step, value);
        usleep(50'000);
    }
}

void counted_launch()
{
    int *count = on_device(1);
    compute(count, 1, 3);
    set_total<<<read_one(count), 1>>>(0);
    wrong += cudaGetLastError() != cudaSuccess;
}

void true_values()
{
    const int value = 7;
    int *kept = on_device(1), *copied = on_device(1), *output = on_device(1);
    cudaMemcpy(kept, &value, sizeof value, cudaMemcpyHostToDevice);
    compute(output, 1, 0);
    cudaMemcpy(copied, kept, sizeof value, cudaMemcpyDeviceToDevice);
    cudaMemset(output, 1, sizeof value);
    printf("values: %d %d %x\n", read_one(kept), read_one(copied), read_one(output));
}

void indirect()
{
    int *target = on_device(1), *copied = on_device(1), **table = (int **)on_device(2);
    cudaMemset(target, 0, sizeof *target);
    cudaMemcpy(table, (const void *)&target, sizeof target, cudaMemcpyHostToDevice);
    write_through<<<1, 1>>>(table);
    cudaMemcpy(copied, target, sizeof *target, cudaMemcpyDeviceToDevice);
    printf("values: %d\n", read_one(copied));
}

// As a caching allocator does: a kernel's count goes where some floats were.
void stale()
{
    const float floats[4] = {1, 2, 3, 4};
    int *pool = on_device(1 << 19), *input = on_device(1);
    cudaMemcpy(pool + 128, floats, sizeof floats, cudaMemcpyHostToDevice);
    cudaMemset(input, 1, sizeof *input);
    compute(pool + 128, 1, 0);
    compute(input, 0, 0);
    printf("values: %d %x\n", read_one(pool + 128), read_one(input));
}

void launched_graph()
{
    int *memory = on_device(1);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    compute(memory, 1, 1, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaMemset(memory, 0, sizeof *memory);
    read_one(memory);
    cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);
    read_one(memory);
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> parts = {
        {"pageable", pageable},
        {"shapes", shapes},
        {"waits", waits},
        {"reused", reused},
        {"callbacks", callbacks},
        {"graphs", graphs},
        {"capture", capture},
        {"threads", [] { work_in_threads(false); }},
        {"twins", [] { work_in_threads(true); }},
        {"forked", forked},
        {"reset", reset},
        {"unhurried", unhurried},
        {"noise", noise},
        {"many", many},
        {"flag", [] { wait_for_flag(0, false); }},
        {"growing", [] { wait_for_flag(16 << 20, false); }},
        {"chatty", [] { wait_for_flag(0, true); }},
        {"managed-flag", wait_for_managed_flag},
        {"managed", managed},
        {"mapped", mapped},
        {"train-printing", [] { train(true); }},
        {"train-loading", [] { train(false); }},
        {"counted", counted_launch},
        {"true", true_values},
        {"indirect", indirect},
        {"stale", stale},
        {"launched-graph", launched_graph},
    };
    for (int i = 1; i < argc; i++)
        parts.at(argv[i])();
    puts(wrong ? "failed" : "passed");
    return wrong != 0;
}
