"""One phase of a fine-tune, in miniature: load a checkpoint, train on a data file, save. Put your trainer here.

A base model or data file that does not exist is made up, so that the job runs on empty volumes.
"""

import argparse
import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

parser = argparse.ArgumentParser(description=__doc__)
for flag in ("--checkpoint", "--data", "--save"):
    parser.add_argument(flag, required=True)
arguments = parser.parse_args()

on_gpu = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
dist.init_process_group("nccl" if on_gpu else "gloo")
rank, ranks = dist.get_rank(), dist.get_world_size()

torch.manual_seed(0)
network = torch.nn.Linear(16, 1)
resumed = os.path.exists(arguments.checkpoint)
if resumed:
    network.load_state_dict(torch.load(arguments.checkpoint, map_location="cpu"))
inputs = torch.randn(1024, 16)
inputs, targets = torch.load(arguments.data) if os.path.exists(arguments.data) else (inputs, inputs.sum(1, True))
inputs, targets = inputs[rank::ranks].to(device), targets[rank::ranks].to(device)

model = DistributedDataParallel(network.to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
for _ in range(50):
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

if rank == 0:
    torch.save(network.state_dict(), arguments.save)
    start = os.path.basename(arguments.checkpoint) if resumed else "scratch"
    print(f"saved {os.path.basename(arguments.save)} from {start}: loss {loss.item():.6f} ranks {ranks}", flush=True)
dist.barrier()
os._exit(0)  # now and then, Gloo's threads abort a process while Python shuts down
