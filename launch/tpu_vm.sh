#!/usr/bin/env bash
# Installs the committed checkout on every worker of a TPU VM, and runs an experiment or a sweep:
#
#   launch/tpu_vm.sh my-tpu us-central2-b \
#     jaxcrowd.main --config=configs/cifar10_corr_h.py --workdir=runs/cifar10
#
# The workers need Python 3.11 or later (set REMOTE_PYTHON). The workdir is on the first process's
# host, under ~/jaxcrowd; the same command resumes from it.
set -euo pipefail

if [ $# -lt 3 ]; then
  echo "usage: launch/tpu_vm.sh NAME ZONE MODULE [FLAGS...]" >&2
  exit 2
fi
name=$1 zone=$2
shift 2

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
git -C "$(dirname "$0")/.." archive --prefix=jaxcrowd/ --output="$scratch/jaxcrowd.tar" HEAD
gcloud compute tpus tpu-vm scp "$scratch/jaxcrowd.tar" "$name:" --zone="$zone" --worker=all
gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all --command="
  set -e
  tar -xf jaxcrowd.tar && cd jaxcrowd
  ${REMOTE_PYTHON:-python3} -m venv .venv
  .venv/bin/pip install --quiet '.[tpu,tfds]'
  .venv/bin/python -m $(printf '%q ' "$@") --distributed"
