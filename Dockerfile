# docs/deployment.md explains the arguments. Any Debian-like base with Python 3.11 or later will do.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV UV_CONSTRAINT=constraints.txt UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/newsvec
WORKDIR /src

# Dependencies come first, so that a change to the code does not fetch them again. The optional
# secret `ca` is for networks that inspect TLS, and leaves no trace in a layer.
COPY pyproject.toml constraints.txt ./
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca SSL_CERT_FILE=/run/secrets/ca; fi \
    && python3 -m venv /opt/uv \
    && /opt/uv/bin/pip install --quiet --constraint constraints.txt uv \
    && python3 -m venv --without-pip /opt/newsvec \
    && /opt/uv/bin/uv pip install --requirements pyproject.toml --extra cluster

COPY . .
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export SSL_CERT_FILE=/run/secrets/ca; fi \
    && /opt/uv/bin/uv pip install --no-deps .

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /data newsvec \
    && install --directory --owner newsvec --group newsvec /data
COPY --from=build /opt/newsvec /opt/newsvec

# Numba's cache is keyed by the CPU. Naming one makes the kernels fit every node.
ARG CPU=generic
ENV PATH=/opt/newsvec/bin:/usr/local/bin:/usr/bin:/bin \
    NUMBA_CPU_NAME=${CPU} NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/tmp/kernels \
    NEWSVEC_HOST=0.0.0.0
WORKDIR /data
RUN NUMBA_CACHE_DIR=/opt/kernels python -m newsvec.workers.warm_up

USER 10001:10001
EXPOSE 8000
# Numba will not even read a cache that it cannot write to, so each container takes a copy.
ENTRYPOINT ["sh", "-c", "cp -R /opt/kernels /tmp && exec newsvec \"$@\"", "newsvec"]
CMD ["demo", "--public"]
