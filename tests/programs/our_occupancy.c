/* Prints seeded cases for nvidia_occupancy.cpp on every architecture, each followed by our answer.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/device/occupancy.h"

int main(void)
{
    srand48(1);
    for (size_t i = 0; arch_at(i); i++) {
        struct device device;
        device_for_arch(arch_at(i), &device);
        for (int round = 0; round < 3000; round++) {
            const int64_t threads = 1 + lrand48() % (round % 2 ? 1024 : 128);
            const int64_t registers = 1 + lrand48() % (round % 3 ? 64 : 255);
            const int64_t shared = lrand48() % (round % 5 ? 9000 : device.shared_opt_in + 4096);
            const int64_t line[] = {device.arch / 10,
                                    device.arch % 10,
                                    device.threads_per_sm,
                                    device.registers_per_block,
                                    device.shared_per_sm,
                                    device.shared_opt_in,
                                    device.shared_reserved,
                                    threads,
                                    registers,
                                    shared};
            for (size_t j = 0; j < COUNT_OF(line); j++)
                printf("%" PRId64 " ", line[j]);
            printf("%" PRId64 "\n", occupancy_of(&device, threads, registers, shared).blocks);
        }
    }
    return 0;
}
