"""Work whose path depends on results. Usage: control_flow.py NAME..."""

import sys
from types import SimpleNamespace

import torch


def selection():
    x = torch.arange(1000, device="cuda")
    torch.tensor([1.5, 2.5, 3.5], device="cuda")  # its bytes stay behind in the allocator's cache
    print(len((x % 7 == 0).nonzero()), len(x[x > 899]), len((x % 13).unique()))
    staged = (x[:3] * 2).to("cpu", non_blocking=True)
    torch.cuda.synchronize()
    print(staged.tolist(), torch.dot(x[:4].float(), x[:4].float()).item())


def generate():
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=500,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    model = LlamaForCausalLM(config).half().cuda().eval()
    prompt = torch.tensor([[5, 6, 7, 8]], device="cuda")
    streamer = SimpleNamespace(put=lambda tokens: print(tokens.tolist()), end=lambda: print("end"))
    model.generate(prompt, max_new_tokens=12, do_sample=False, pad_token_id=0, streamer=streamer)


def solver():
    x = torch.eye(6, device="cuda") * 4
    print(torch.linalg.cholesky(x).trace().item(), torch.linalg.eigvalsh(x).sum().item())
    print(torch.linalg.solve(x, x[0]).tolist())


def training():
    model = torch.nn.Linear(8, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.amp.GradScaler()
    x = torch.ones(4, 8, device="cuda")
    for _ in range(5):
        loss = model(x).square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        print(loss.item())


torch.manual_seed(0)
for name in sys.argv[1:]:
    globals()[name]()
