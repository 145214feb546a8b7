# From a clone:  docker build -f configs/cluster/Dockerfile -t rad .
FROM python:3.14.8-slim

# KubeRay's health probes use wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

COPY setup.cfg pyproject.toml constraints.txt README.md /src/
COPY rad /src/rad
COPY configs /src/configs
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --create-home --uid 1000 ray
USER ray
WORKDIR /home/ray
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
