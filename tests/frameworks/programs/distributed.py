"""One rank of a DDP job. Start it with torchrun."""

import json
import os

import torch
import torch.distributed as dist
from torch import nn

device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
torch.cuda.set_device(device)
# Gloo carries the pickled objects, whose sizes PyTorch would otherwise work out in kernels.
dist.init_process_group("cpu:gloo,cuda:nccl", device_id=device)
rank = dist.get_rank()

layers = nn.Sequential(nn.Conv2d(3, 8, 3), nn.SyncBatchNorm(8), nn.Flatten(), nn.Linear(288, 2048))
model = nn.parallel.DistributedDataParallel(layers.to(device), device_ids=[device])
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    model(torch.randn(4, 3, 8, 8, device=device)).sum().backward()
    optimizer.step()

everyone = torch.empty(dist.get_world_size(), dtype=torch.long, device=device)
dist.all_gather_into_tensor(everyone, torch.tensor([10 + rank], device=device))
gathered = everyone.tolist()
told = [f"from {rank}"]
dist.broadcast_object_list(told, src=1)
alone = [dist.new_group([member]) for member in range(dist.get_world_size())]
dist.barrier(alone[rank])
dist.barrier()
dist.destroy_process_group()
os.write(1, f"{json.dumps([rank, gathered, told])}\n".encode())
