"""Measures the workspaces that cuDNN and cuFFT ask for, on a GPU or in a dry run.

Usage: library_sizes.py FILE. Each line of FILE is [kind, arguments, sizes]. Prints the same lines,
with the sizes that it has measured.
"""

import json
import sys
from ctypes import CDLL, byref, c_float, c_int, c_long, c_size_t, c_void_p
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

# Autograd's own thread frees tensors late, which would count in the next measurement.
torch.autograd.set_multithreading_enabled(False)
torch.empty(1, device="cuda")
cudnn, cufft = CDLL("libcudnn.so.9"), CDLL("libcufft.so.12")


def new(create):
    made = c_void_p()
    assert create(byref(made)) == 0
    return made


def ints(values):
    return (c_int * len(values))(*values)


def sizes(call, *arguments, count=1):
    results = [c_size_t() for _ in range(count)]
    assert call(*arguments, *map(byref, results)) == 0
    return [result.value for result in results]


def temporary_bytes(call, *arguments, **options):
    """What the call holds at its peak, beyond its result."""
    torch.cuda.reset_peak_memory_stats()
    result = call(*arguments, **options)
    stats = torch.cuda.memory_stats()
    del result
    return stats["requested_bytes.all.peak"] - stats["requested_bytes.all.current"]


def convolution(input_shape, filter_shape, stride, element, channels_last):
    """Forward, backward for the data, and backward for the filter."""
    rank = len(input_shape) - 2
    last = torch.channels_last if rank == 2 else torch.channels_last_3d
    options = {
        "device": "cuda",
        "dtype": torch.float16 if element == 2 else torch.float32,
        "memory_format": last if channels_last else torch.contiguous_format,
    }
    x, w = torch.empty(input_shape, **options), torch.empty(filter_shape, **options)
    strides = [stride if size > 1 else 1 for size in input_shape[2:]]
    padding = [taps // 2 if taps % 2 else 0 for taps in filter_shape[2:]]
    groups = input_shape[1] // filter_shape[1]
    operands = (x, w, None, strides, padding, [1] * rank, False, [0] * rank, groups)
    y = torch.convolution(*operands)
    return [temporary_bytes(torch.convolution, *operands)] + [
        temporary_bytes(torch.ops.aten.convolution_backward, y, *operands, wanted)
        for wanted in ([True, False, False], [False, True, False])
    ]


def attention(batch, heads, key_heads, queries, keys, size, dropout, causal, masked):
    """Backward."""
    options = {"device": "cuda", "dtype": torch.bfloat16}
    q = torch.empty(batch, heads, queries, size, **options).requires_grad_()
    k, v = (torch.empty(batch, key_heads, keys, size, **options).requires_grad_() for _ in "kv")
    mask = torch.empty(batch, 1, queries, keys, **options) if masked else None
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        y = torch.nn.functional.scaled_dot_product_attention(
            q, k, v, mask, dropout, bool(causal), enable_gqa=heads != key_heads
        )
    gradient = torch.empty_like(y)
    return [temporary_bytes(torch.autograd.grad, y, (q, k, v), gradient, retain_graph=True)]


handle = new(cudnn.cudnnCreate)
states = torch.empty(
    sizes(cudnn.cudnnDropoutGetStatesSize, handle), dtype=torch.uint8, device="cuda"
)


def recurrent(cell, kind, both_ways, layers, inputs, hidden, projected, drops, steps, batch):
    """The weights, the workspaces in inference and in training, and the reserve."""
    dropout, rnn = new(cudnn.cudnnCreateDropoutDescriptor), new(cudnn.cudnnCreateRNNDescriptor)
    x = new(cudnn.cudnnCreateRNNDataDescriptor)
    room = c_void_p(states.data_ptr()), c_size_t(states.nbytes)
    cudnn.cudnnSetDropoutDescriptor(dropout, handle, c_float(drops / 2), *room, c_long(0))
    shape = inputs, hidden, projected, layers
    cudnn.cudnnSetRNNDescriptor_v8(
        rnn, 0, cell, 2, both_ways, 0, kind, 0, kind // 2, *shape, dropout, 1
    )
    cudnn.cudnnSetRNNDataDescriptor(x, kind, 0, steps, batch, inputs, ints([steps] * batch), None)
    return [
        *sizes(cudnn.cudnnGetRNNWeightSpaceSize, handle, rnn),
        sizes(cudnn.cudnnGetRNNTempSpaceSizes, handle, rnn, 0, x, count=2)[0],
        *sizes(cudnn.cudnnGetRNNTempSpaceSizes, handle, rnn, 1, x, count=2),
    ]


def fft(lengths, batch, kind):
    plan = c_int()
    cufft.cufftCreate(byref(plan))
    cufft.cufftSetAutoAllocation(plan, 0)
    packed = None, 1, 0
    return sizes(
        cufft.cufftMakePlanMany, plan, len(lengths), ints(lengths), *packed, *packed, kind, batch
    )


for line in Path(sys.argv[1]).read_text().splitlines():
    kind, arguments, _ = json.loads(line)
    print(json.dumps([kind, arguments, globals()[kind](*arguments)], separators=(",", ":")))
    torch.cuda.empty_cache()
