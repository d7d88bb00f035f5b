"""Small PyTorch models of each kind, trained and evaluated."""

import os
from ctypes import CDLL, byref, c_long, c_void_p

import torch
import torch.nn.functional as F
from cases import run_cases
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel


def rand(*shape, **options):
    return torch.randn(*shape, device="cuda", **options)


def exercise(model, *inputs, amp=None, output=lambda result: result):
    """Trains for two steps, and returns the shape of the model's output in inference."""
    model.cuda().train()
    optimizer = torch.optim.AdamW(model.parameters())
    scaler = torch.amp.GradScaler(enabled=amp is torch.float16)
    for _ in range(2):
        with torch.autocast("cuda", dtype=amp, enabled=amp is not None):
            loss = output(model(*inputs)).float().square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
    with torch.inference_mode():
        return list(output(model.eval()(*inputs)).shape)


def case_device():
    return [
        os.environ["CUVET_DRY_RUN"],
        torch.cuda.device_count(),
        torch.cuda.is_initialized(),
        list(torch.cuda.get_device_capability()),
        torch.backends.cudnn.version() // 10000,
    ]


def case_resnet():
    import torchvision

    return exercise(torchvision.models.resnet18(), rand(4, 3, 64, 64), amp=torch.float16)


def case_convolutions():
    model = nn.Sequential(
        nn.Conv3d(4, 8, 3), nn.BatchNorm3d(8), nn.Flatten(1, 2),
        nn.Conv2d(16, 16, 3, groups=16), nn.InstanceNorm2d(16), nn.ConvTranspose2d(16, 8, 4, 2),
        nn.GroupNorm(2, 8), nn.Flatten(2), nn.Conv1d(8, 8, 5, dilation=2),
    )  # fmt: skip
    return exercise(model, rand(2, 4, 4, 12, 12))


def case_benchmarked():
    model = nn.Sequential(nn.Conv2d(8, 16, 3), nn.BatchNorm2d(16))
    layout = {"memory_format": torch.channels_last}
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        return exercise(model.to(**layout), rand(2, 8, 9, 9).to(**layout), amp=torch.float16)


def case_gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(n_layer=2, n_embd=128, n_head=2, vocab_size=512))
    ids = torch.randint(512, (2, 128), device="cuda")
    return exercise(model, ids, amp=torch.bfloat16, output=lambda result: result.logits)


def case_encoder():
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    return exercise(nn.TransformerEncoder(layer, 2), rand(2, 32, 64))


def case_recurrent():
    models = [
        nn.LSTM(8, 16, 2, dropout=0.1, bidirectional=True),
        nn.LSTM(8, 16, 2, proj_size=4),
        nn.GRU(8, 16, bias=False),
        nn.RNN(8, 16, 3),
    ]
    return [exercise(model, rand(5, 3, 8), output=lambda result: result[0]) for model in models]


def case_flat_weights():
    """PyTorch moves a network's weights to where cuDNN says they lie. No value may be lost."""
    model = nn.LSTM(8, 16, 2, proj_size=4, bidirectional=True).cuda()
    spans = sorted((p.data_ptr(), p.data_ptr() + p.nbytes) for p in model.parameters())
    return all(end == start for (_, end), (start, _) in zip(spans, spans[1:], strict=False))


def case_packed():
    packed = nn.utils.rnn.pack_padded_sequence(rand(5, 3, 8), [5, 3, 2])
    return exercise(nn.GRU(8, 16), packed, amp=torch.float16, output=lambda result: result[0].data)


def case_ctc():
    logits = rand(20, 2, 10, requires_grad=True)
    targets = torch.ones(8, dtype=torch.int32)
    loss = F.ctc_loss(logits.log_softmax(2), targets, [20, 20], [4, 4], reduction="none")
    loss.sum().backward()
    return type(loss.grad_fn).__name__


def case_attention():
    """The backward node that each back end leaves, or None where PyTorch refuses it."""
    nodes = {}
    for name in ("MATH", "EFFICIENT_ATTENTION", "FLASH_ATTENTION", "CUDNN_ATTENTION"):
        q, k, v = (rand(2, 4, 256, 64, dtype=torch.float16, requires_grad=True) for _ in range(3))
        try:
            with sdpa_kernel(getattr(SDPBackend, name)):
                result = F.scaled_dot_product_attention(q, k, v, dropout_p=0.1, is_causal=True)
        except RuntimeError as error:
            assert "No available kernel" in str(error), error
            nodes[name] = None
            continue
        result.sum().backward()
        nodes[name] = type(result.grad_fn).__name__
    return nodes


def case_saved_plan():
    """A plan of cuDNN's as JSON, as XLA keeps it: the status of loading it, and its workspace."""
    cudnn = CDLL("libcudnn.so.9")
    plan_kind, json_attribute, workspace_attribute, char, int64 = 5, 405, 402, 24, 3
    plan, workspace, one = c_void_p(), c_long(), c_long(1)
    saved = b'{"cuvet_dry_run_plan":[4096,7]}'
    cudnn.cudnnBackendCreateDescriptor(plan_kind, byref(plan))
    cudnn.cudnnBackendSetAttribute(plan, json_attribute, char, c_long(len(saved)), saved)
    status = cudnn.cudnnBackendFinalize(plan)
    cudnn.cudnnBackendGetAttribute(plan, workspace_attribute, int64, one, None, byref(workspace))
    return [status, workspace.value]


def case_graph():
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.Flatten(), nn.Linear(288, 4)).cuda()
    graphed = torch.cuda.make_graphed_callables(model, (rand(2, 3, 8, 8),))
    for _ in range(3):
        graphed(rand(2, 3, 8, 8)).sum().backward()
    return list(model[0].weight.grad.shape)


def case_linear_algebra():
    a, many = rand(40, 40), rand(20, 8, 8)
    linalg = torch.linalg
    results = [
        linalg.svd(a).S, linalg.qr(a).R, linalg.eigh(a).eigenvalues, linalg.cholesky(a),
        linalg.solve(a, a), linalg.inv(many), linalg.det(many), linalg.lstsq(a, a).solution,
        linalg.svd(many).S, linalg.eigh(many).eigenvalues, a[0] @ a[1], a @ a[0], many @ many,
    ]  # fmt: skip
    return [result.numel() for result in results]


def case_fft():
    x = rand(4, 30, 64)
    return [list(y.shape) for y in (torch.fft.rfft(x), torch.fft.ifft2(torch.fft.fft2(x)))]


def case_sparse():
    matrix = torch.eye(16).to_sparse_csr().cuda()
    return [list(y.shape) for y in (matrix @ rand(16, 4), matrix @ rand(16), matrix @ matrix)]


if __name__ == "__main__":
    run_cases(globals())
