# An image for container workspaces: sh, python3, node and git.
#   export WORKSPACE_SANDBOX_IMAGE=$(docker build --quiet - < conf/Dockerfile)
# Declare no VOLUME: sandboxd refuses a container with a writable mount besides the workspace.
ARG BASE=debian:stable-slim
FROM $BASE
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      ca-certificates git less make nodejs npm procps python3 python3-pytest python3-venv vim-tiny \
 && rm -rf /var/lib/apt/lists/*
