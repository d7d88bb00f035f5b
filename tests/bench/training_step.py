"""GPT-2 training steps that each read their loss. Usage: training_step.py BATCH

For each number on its input it makes that many steps, and prints the median step's seconds. With a
batch of 0 it only builds the model, and needs no GPU.
"""

import statistics
import sys
import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel

batch = int(sys.argv[1])
model = GPT2LMHeadModel(GPT2Config())
if not batch:
    sys.exit()
model.cuda()
optimizer = torch.optim.AdamW(model.parameters())
ids = torch.randint(0, 50257, (batch, 1024), device="cuda")
for line in sys.stdin:
    seconds = []
    for _ in range(int(line)):
        start = time.perf_counter()
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        seconds.append(time.perf_counter() - start)
    print(statistics.median(seconds), flush=True)
