"""Models of different kinds, with random weights, whose memory a dry run must predict.

Usage: memory_models.py FOLDER NAME... Each model runs in a process of its own, whose launches are
traced to FOLDER/NAME. It reads a line, runs, and prints PyTorch's peaks. After a second line it
prints how much of the device's memory is in use. tests/memory_table.py says why.
"""

import os
import sys

import torch
import torch.nn.functional as F
import transformers
import transformers.modeling_utils
from torch import nn
from torchvision import models


def train(model, loss_of, amp=None, optimizer=torch.optim.AdamW):
    model.cuda().train()
    step = optimizer(model.parameters(), lr=1e-4)
    for _ in range(2):
        with torch.autocast("cuda", dtype=amp, enabled=amp is not None):
            loss = loss_of(model)
        loss.backward()
        step.step()
        step.zero_grad()
    loss.item()


def noise(*shape, dtype=None):
    return torch.randn(*shape, device="cuda", dtype=dtype)


def tokens(count, *shape):
    return torch.randint(3, count, shape, device="cuda")


def sort():
    x = noise(8192, 8192)
    (x.softmax(1) + x.cumsum(0)).sort().values.topk(5).values.sum().item()


def mlp():
    layers = [part for _ in range(6) for part in (nn.Linear(3072, 3072), nn.GELU())]
    x = noise(4096, 3072)
    train(nn.Sequential(*layers), lambda model: model(x).square().mean())


def resnet50():
    x, labels = noise(64, 3, 224, 224), tokens(1000, 64)
    network = models.resnet50()
    train(network, lambda model: F.cross_entropy(model(x), labels), torch.float16, torch.optim.SGD)


def mobilenet():
    model = models.mobilenet_v3_large().cuda().eval()
    with torch.inference_mode():
        model(noise(256, 3, 224, 224)).argmax(1).cpu()


def unet3d():
    def block(inputs, outputs, stride):
        convolution = nn.Conv3d(inputs, outputs, 3, stride, 1)
        return [convolution, nn.GroupNorm(8, outputs), nn.SiLU()]

    up = [nn.ConvTranspose3d(64, 32, 2, 2), *block(32, 32, 1), nn.Conv3d(32, 4, 1)]
    x = noise(2, 8, 96, 96, 96)
    network = nn.Sequential(*block(8, 32, 1), *block(32, 64, 2), *block(64, 64, 1), *up)
    train(network, lambda model: model(x).square().mean(), torch.bfloat16)


def lstm():
    x = noise(256, 64, 512)
    train(nn.LSTM(512, 1024, 2), lambda model: model(x)[0].square().mean())


def recommender():
    tables = nn.ModuleList(nn.EmbeddingBag(500_000, 64) for _ in range(4))
    top = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 1))
    ids = tokens(500_000, 8192, 20)

    def loss_of(_):
        return top(torch.cat([table(ids) for table in tables], 1)).square().mean()

    train(nn.ModuleList([tables, top]), loss_of, optimizer=torch.optim.Adagrad)


def gpt2():
    ids = tokens(50257, 8, 1024)
    network = transformers.GPT2LMHeadModel(transformers.GPT2Config())
    train(network, lambda model: model(ids, labels=ids).loss, torch.bfloat16)


def bert():
    ids = tokens(30522, 16, 512)
    network = transformers.BertForMaskedLM(transformers.BertConfig(num_hidden_layers=6))
    train(network, lambda model: model(ids, labels=ids).loss)


def t5():
    ids, labels = tokens(32128, 16, 512), tokens(32128, 16, 128)
    network = transformers.T5ForConditionalGeneration(
        transformers.T5Config(decoder_start_token_id=0)
    )
    train(network, lambda model: model(ids, labels=labels).loss, torch.bfloat16)


def llama():
    config = transformers.LlamaConfig(
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=8,
        num_attention_heads=16,
        num_key_value_heads=4,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).half().eval()
    prompt = tokens(32000, 16, 512)
    model.generate(prompt, max_new_tokens=8, min_new_tokens=8, do_sample=False, pad_token_id=0)


def classify(network, batch, amp=None, layout=torch.contiguous_format):
    x, labels = noise(batch, 3, 224, 224).to(memory_format=layout), tokens(1000, batch)
    train(network, lambda model: F.cross_entropy(model(x), labels), amp)


def convnext():
    last = torch.channels_last
    classify(models.convnext_tiny().to(memory_format=last), 48, torch.float16, last)


def densenet():
    classify(models.densenet121(), 32)


def swin():
    classify(models.swin_t(), 32, torch.bfloat16)


def vit():
    classify(models.vit_b_16(), 32, torch.bfloat16)


def gru():
    x = noise(128, 32, 256)
    network = nn.GRU(256, 512, 3, bidirectional=True, dropout=0.1)
    train(network, lambda model: model(x)[0].float().square().mean(), torch.float16)


def whisper():
    x, labels = noise(8, 80, 3000), tokens(50000, 8, 64)
    network = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig())
    train(network, lambda model: model(x, labels=labels).loss, torch.bfloat16)


def smallcnn():
    x, labels = noise(64, 1, 28, 28), tokens(10, 64)
    features = [nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)]
    top = [nn.Dropout(), nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Linear(128, 10)]
    train(nn.Sequential(*features, *top), lambda model: F.cross_entropy(model(x), labels))


def measure(name):
    os.environ["LAUNCH_TRACE"] = os.path.join(sys.argv[1], name)
    sys.stdin.readline()
    torch.manual_seed(0)
    globals()[name]()
    torch.cuda.synchronize()
    print(torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved(), flush=True)
    sys.stdin.readline()
    free, capacity = torch.cuda.mem_get_info()
    print(capacity - free, torch.cuda.memory_reserved(), flush=True)


# Forking saves the time that imports take.
for name in sys.argv[2:-1]:
    if not os.fork():
        measure(name)
        os._exit(0)
    assert os.wait()[1] == 0, name
measure(sys.argv[-1])
