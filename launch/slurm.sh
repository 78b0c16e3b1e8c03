#!/usr/bin/env bash
# Runs an experiment or a sweep on every GPU of a Slurm allocation, one process a GPU:
#
#   sbatch --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 launch/slurm.sh \
#     jaxcrowd.main --config=configs/cifar10_corr_h.py --workdir=runs/cifar10
#
# A requeued job resumes from the workdir's checkpoint.
#SBATCH --job-name=jaxcrowd
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if [ $# -lt 1 ]; then
  echo "usage: sbatch [OPTIONS] launch/slurm.sh MODULE [FLAGS...]" >&2
  exit 2
fi
srun --kill-on-bad-exit=1 "${PYTHON:-.venv/bin/python}" -m "$@" --distributed
